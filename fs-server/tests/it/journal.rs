use std::fs;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::time::Instant;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::harness::{World, edit, snapshot, transfer};

#[test]
fn a_recent_change_is_never_dropped_for_room_and_an_old_one_is() {
    let world = World::new();
    for name in ["a", "b", "c"] {
        world.put(name, vec![b'x'; 700_000]);
    }
    let mut client = world.serve_with(&["root", "--journal-max-mb", "1"]);
    let first = client.ok("delete_path", json!({"path": "a"})).id.unwrap();
    client.refused("delete_path", json!({"path": "b"}), "fs-server prune");
    let aged = format!("{:x}", u64::from_str_radix(&first, 16).unwrap() - 8 * 86_400_000);
    fs::rename(world.journal().join("changes").join(first), world.journal().join("changes").join(aged)).unwrap();
    client.ok("delete_path", json!({"path": "b"}));
    assert_eq!(world.cli(&["history"]).unwrap().lines().count(), 1);

    client.refused("delete_path", json!({"path": "c"}), "fs-server prune");
    assert!(world.cli(&["prune"]).unwrap_err().contains("--yes"));
    assert!(world.cli(&["prune", "--older-than", "1h", "--yes"]).unwrap().contains("no change"));
    assert!(world.cli(&["prune", "--yes"]).unwrap().contains("Dropped 1"));
    client.ok("delete_path", json!({"path": "c"}));
    #[cfg(unix)]
    assert!(snapshot(&world.journal()).values().all(|(mode, content)| mode & 0o077 == 0 || content.len() == 700_000));
}

#[cfg(unix)]
#[test]
fn a_delete_is_a_rename_whatever_its_size() {
    let world = World::new();
    let mut client = world.serve();
    let inodes = ["a", "b"].map(|name| {
        let file = fs::File::create(world.root.join(name)).unwrap();
        file.set_len(1 << 40).unwrap();
        client.ok("delete_path", json!({"path": name}));
        file.metadata().unwrap().ino()
    });
    (0..2).for_each(|_| drop(client.ok("undo_change", json!({}))));
    assert_eq!(["a", "b"].map(|name| world.root.join(name).metadata().unwrap().ino()), inodes);
}

#[test]
fn a_blocked_undo_changes_nothing_and_names_the_change_before() {
    let world = World::new();
    world.put("a", "x");
    world.put("b", "x");
    let mut client = world.serve();
    let earlier = client.ok("write_file", json!({"path": "c", "content": ""})).id.unwrap();
    client.ok("replace_in_files", json!({"path": ".", "pattern": "x", "replacement": "y"}));
    world.put("a", "mine");
    client.refused("undo_change", json!({}), &earlier);
    assert_eq!([world.text("a"), world.text("b")], ["mine", "y"]);
    let listed = client.ok("list_changes", json!({})).text;
    assert!(listed.find("replace_in_files 2 files") < listed.find(&earlier) && listed.contains("2 files"));
}

#[test]
fn diff_and_undo_take_a_span_of_the_current_folder() {
    let world = World::new();
    world.put("here/a", "one\n");
    world.put("here/gone", "bye\n");
    world.put("there/b", "one\n");
    let before = snapshot(&world.root.join("here"));
    let mut client = world.serve();
    client.ok("edit_file", edit("here/a", "one", "two"));
    client.ok("edit_file", edit("here/a", "two", "three"));
    client.ok("move_file", transfer("here/a", "here/new/a"));
    client.ok("delete_path", json!({"path": "here/gone"}));
    client.ok("edit_file", edit("there/b", "one", "other"));
    let run = |arguments: &[&str]| world.command(arguments).current_dir(world.root.join("here")).output().unwrap();
    let diff = String::from_utf8(run(&["diff", "--since", "10m"]).stdout).unwrap();
    assert!(
        ["-one\n+two", "-two\n+three", "moved", "-bye"].iter().all(|part| diff.contains(part))
            && !diff.contains("other"),
        "{diff}"
    );
    let unasked = run(&["undo", "--since", "10m"]);
    assert!(!unasked.status.success() && String::from_utf8(unasked.stderr).unwrap().contains("4 changes"));
    assert!(run(&["undo", "--since", "10m", "--yes"]).status.success());
    assert_eq!((snapshot(&world.root.join("here")), world.text("there/b")), (before, "other\n".into()));
}

#[test]
fn random_changes_of_many_files_survive_random_kills_whole_or_not_at_all() {
    let config = Config {
        cases: if cfg!(unix) { 40 } else { 5 },
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let files = prop::collection::vec((0..4u8, 0..8u8), 20..60);
    let kills = prop::collection::vec(0.0..1.1f64, 4);
    let interrupted = std::cell::Cell::new(0);
    let check = |(files, kind, journal_is_far, kills): (Vec<(u8, u8)>, usize, bool, Vec<f64>)| {
        let world = World::new();
        let far = crate::harness::far_folder();
        let far_folder = far.path().join("files");
        let journal = if journal_is_far { far.path().join("journal") } else { world.journal() };
        fs::create_dir(&far_folder).unwrap();
        for (index, (folder, form)) in files.iter().enumerate() {
            let name = if *form == 0 { format!("{folder}/n{index}/inner") } else { format!("{folder}/n{index}") };
            let path = world.put(&name, format!("{index} word\n").repeat(1 + usize::from(*form) * 100));
            if *form == 1 {
                fs::hard_link(path, world.root.join(format!("twin{index}"))).unwrap();
            }
        }
        let jobs: [(&str, Value); 5] = [
            ("replace_in_files", json!({"path": ".", "pattern": "word", "replacement": "other"})),
            ("move_file", transfer("*/n*", "new/place")),
            ("move_file", transfer("*/n*", &format!("{}/new", far_folder.display()))),
            ("copy_file", transfer("*/n*", "new/place")),
            ("delete_path", json!({"path": "*/n*", "recursive": true})),
        ];
        let (tool, arguments) = &jobs[kind];
        let state = || (snapshot(&world.root), snapshot(&far_folder));
        let serve =
            || world.serve_with(&["root", far_folder.to_str().unwrap(), "--journal", journal.to_str().unwrap()]);
        let old = state();
        let mut client = serve();
        let start = Instant::now();
        client.ok(tool, arguments.clone());
        let span = start.elapsed();
        let new = state();
        // The change and its undo are killed by turns, whichever is due.
        for share in kills {
            match state() == new {
                true => client.begin_call("undo_change", json!({})),
                false => client.begin_call(tool, arguments.clone()),
            }
            std::thread::sleep(span.mul_f64(share));
            drop(client);
            interrupted.set(interrupted.get() + usize::from(state() != old && state() != new));
            client = serve();
            prop_assert!(state() == old || state() == new, "{tool} left a mixed state");
        }
        if state() == new {
            client.ok("undo_change", json!({}));
        }
        prop_assert!(state() == old, "{tool} was not undone");
        Ok(())
    };
    TestRunner::new(config).run(&(files, 0..5usize, any::<bool>(), kills), check).unwrap();
    assert!(interrupted.get() > 0, "no kill came in the middle of a change");
}
