use std::fs;
use std::io::{Seek, SeekFrom, Write};

use serde_json::json;

use crate::harness::{World, edit, snapshot, transfer};

fn furnish(world: &World) {
    world.put("a.txt", "alpha\n");
    world.put("tree/deep/b%20.bin", [0, 1, 2, 255]);
    let frozen = world.put("tree/frozen", "x");
    let mut permissions = frozen.metadata().unwrap().permissions();
    // Wine deletes no read-only file, where Windows does.
    permissions.set_readonly(cfg!(unix));
    fs::set_permissions(frozen, permissions).unwrap();
    fs::create_dir(world.root.join("tree/empty")).unwrap();
    #[cfg(unix)]
    {
        world.link("tree/link", "../a.txt");
        world.link("shortcut", world.root.join("tree"));
    }
    #[cfg(windows)]
    world.put("shortcut", "");
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::ffi::OsStrExt;
        fs::write(world.root.join("tree").join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "y").unwrap();
    }
}

#[test]
fn every_kind_of_change_is_undone_in_turn_after_a_restart() {
    let world = World::new();
    furnish(&world);
    let mut states = Vec::new();
    for (tool, arguments) in [
        ("write_file", json!({"path": "new/er/c.txt", "content": "c"})),
        ("write_file", json!({"path": "a.txt", "content": "beta\n", "append": true})),
        ("edit_file", edit("a.txt", "alpha", "gamma")),
        ("create_directory", json!({"path": "x/y/z"})),
        ("copy_file", transfer("tree", "copies/tree")),
        ("move_file", transfer("shortcut", "renamed")),
        ("delete_path", json!({"path": "renamed"})),
        ("move_file", transfer("tree", "x/moved")),
        ("write_file", json!({"path": "x/moved/deep/b%20.bin", "content": "text"})),
        ("delete_path", json!({"path": "x", "recursive": true})),
    ] {
        states.push(snapshot(&world.root));
        assert!(world.serve().ok(tool, arguments).id.is_some(), "{tool}");
        assert_ne!(states.last(), Some(&snapshot(&world.root)), "{tool}");
    }
    assert_eq!(world.cli(&["history"]).unwrap().lines().count(), states.len());
    while let Some(state) = states.pop() {
        if states.len() % 2 == 0 {
            world.serve().ok("undo_change", json!({}));
        } else {
            world.cli(&["undo"]).unwrap();
        }
        assert_eq!(snapshot(&world.root), state);
    }
    world.serve().refused("undo_change", json!({}), "no change");
}

#[test]
fn undo_refuses_after_later_work_and_can_itself_be_undone() {
    let world = World::new();
    furnish(&world);
    let mut client = world.serve();
    for (tool, arguments, touched) in [
        ("edit_file", edit("a.txt", "alpha", "beta"), "a.txt"),
        ("copy_file", transfer("tree", "copy"), "copy/extra"),
        ("move_file", transfer("a.txt", "b.txt"), "b.txt"),
        ("delete_path", json!({"path": "b.txt"}), "b.txt"),
    ] {
        let id = client.ok(tool, arguments).id;
        world.put(touched, tool);
        client.refused("undo_change", json!({"id": id}), "has changed since");
        assert_eq!(world.text(touched), tool);
    }
    let id = client.ok("write_file", json!({"path": "n", "content": "kept"})).id;
    let undo = client.ok("undo_change", json!({"id": id})).id;
    client.refused("undo_change", json!({"id": id}), "already");
    client.ok("undo_change", json!({"id": undo}));
    assert_eq!(world.text("n"), "kept");
}

#[test]
fn undo_stays_inside_this_servers_writable_folders() {
    let world = World::new();
    world.put("mine/f", "1");
    world.put("theirs/f", "1");
    let mut all = world.serve();
    let ids = ["mine/f", "theirs/f", "mine/key.pem"]
        .map(|path| all.ok("write_file", json!({"path": path, "content": "2"})).id);
    drop(all);
    let mut narrow = world.serve_with(&["root/mine", "root/theirs:ro", "--deny", "*.pem"]);
    narrow.refused("undo_change", json!({"id": ids[1]}), "outside");
    narrow.refused("undo_change", json!({"id": ids[2]}), "outside");
    narrow.ok("undo_change", json!({}));
    assert_eq!(["mine/f", "theirs/f", "mine/key.pem"].map(|path| world.text(path)), ["1", "2", "2"]);
}

#[test]
fn a_change_larger_than_the_journal_is_refused_but_an_undo_never_is() {
    let world = World::new();
    let mut client = world.serve_with(&["root", "--journal-max-mb", "1"]);
    world.put("big", vec![b'x'; 3 << 20]);
    client.refused("delete_path", json!({"path": "big"}), "--journal-max-mb 4");
    client.refused("write_file", json!({"path": "big", "content": ""}), "--journal-max-mb 4");
    client.ok("write_file", json!({"path": "f", "content": "x".repeat(2 << 20)}));
    client.ok("undo_change", json!({}));
    assert!(world.get("big").len() == 3 << 20 && !world.root.join("f").exists());
}

#[test]
fn each_change_is_kept_by_the_limits_that_it_was_made_under() {
    let world = World::new();
    world.put("big", vec![b'x'; 3 << 20]);
    world.serve().ok("delete_path", json!({"path": "big"}));
    world
        .serve_with(&["root", "--journal-max-mb", "1", "--journal-days", "0"])
        .ok("write_file", json!({"path": "brief", "content": ""}));
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let mut client = world.serve();
    assert!(!world.cli(&["history"]).unwrap().contains("brief"));
    client.ok("undo_change", json!({}));
    assert_eq!(world.get("big").len(), 3 << 20);
}

#[test]
fn a_name_that_is_too_long_leaves_nothing_behind() {
    let world = World::new();
    let long = "x".repeat(300);
    for path in [format!("new/{long}"), format!("new/{long}/file"), format!("new/er/{long}/deep/file")] {
        world.serve().refused(
            "write_file",
            json!({"path": path, "content": ""}),
            if cfg!(unix) { "too long" } else { "xxx" },
        );
        assert!(
            snapshot(&world.root).is_empty()
                && ["changes", "pending"].iter().all(|part| snapshot(&world.journal().join(part)).is_empty()),
            "{path}"
        );
    }
}

#[test]
fn a_missing_first_folder_does_not_pass_its_relative_paths_on() {
    let world = World::new();
    world.serve_with(&["unplugged", "root"]).refused("write_file", json!({"path": "a", "content": ""}), "unplugged");
}

#[test]
fn nothing_is_overwritten_and_allowed_folders_stay() {
    let world = World::new();
    furnish(&world);
    #[cfg(unix)]
    world.link("dangling", "nowhere");
    #[cfg(windows)]
    world.put("DANGLING", "");
    let before = snapshot(&world.root);
    let mut client = world.serve_with(&["root", "root/tree/deep:ro"]);
    for tool in ["move_file", "copy_file"] {
        for taken in ["tree/frozen", "tree/empty", "dangling"] {
            client.refused(tool, transfer("a.txt", taken), "already exists");
        }
        client.refused(tool, transfer("a.txt", "tree/empty"), if cfg!(unix) { "tree/empty/a.txt" } else { "a.txt" });
        client.refused(tool, transfer("tree/empty", "tree/empty/inner"), "inside itself");
    }
    client.refused("delete_path", json!({"path": ".", "recursive": true}), "allowed directory");
    client.refused("delete_path", json!({"path": "tree", "recursive": true}), "allowed directory");
    client.refused("move_file", transfer("tree", "elsewhere"), "allowed directory");
    client.refused(
        "write_file",
        json!({"path": if cfg!(unix) { "shortcut/deep/x" } else { "Tree/DEEP/x" }, "content": ""}),
        "read-only",
    );
    world.serve().refused("delete_path", json!({"path": "tree"}), "recursive");
    assert_eq!(snapshot(&world.root), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_move_crosses_file_systems_and_comes_back() {
    use std::os::unix::fs::MetadataExt;
    let world = World::new();
    let other = tempfile::tempdir_in("/dev/shm").unwrap();
    assert_ne!(other.path().metadata().unwrap().dev(), world.root.metadata().unwrap().dev());
    furnish(&world);
    let before = snapshot(&world.root);
    let inside = snapshot(&world.root.join("tree"));
    let far = other.path().to_str().unwrap();
    let mut client = world.serve_with(&["root", far]);
    client.ok("move_file", transfer("tree", &format!("{far}/tree")));
    assert!(!world.root.join("tree").exists());
    assert!(snapshot(&other.path().join("tree")).values().eq(inside.values()));
    client.ok("undo_change", json!({}));
    assert_eq!((snapshot(&world.root), snapshot(other.path()).len()), (before, 0));
}

#[test]
fn a_format_2_journal_is_undone() {
    let world = with_journal("journal-2");
    world.put("new/a.txt", "one\nnew\n");
    world.put("new/b.txt", "new\n");
    let mut client = world.serve();
    (0..4).for_each(|_| drop(client.ok("undo_change", json!({}))));
    assert_eq!(
        ["a.txt", "b.txt", "gone/inner", "packed"].map(|name| world.text(name)),
        ["one\nold\n", "old\n", "kept\n", "far\n"]
    );
    assert_eq!(snapshot(&world.root).len(), 5);
}

#[cfg(unix)]
#[test]
fn a_commands_change_in_a_format_3_journal_is_undone() {
    let world = with_journal("journal-3");
    let key = blake3::hash(world.root.as_os_str().as_encoded_bytes()).to_hex();
    let store = world.journal().join("snapshots").join(&key[..32]);
    fs::create_dir_all(&store).unwrap();
    let dump = fs::read_to_string(world.journal().join("store.sql")).unwrap();
    rusqlite::Connection::open(store.join("store.sqlite")).unwrap().execute_batch(&dump).unwrap();
    for (name, text) in [("a.txt", "new\n"), ("c.txt", "moved\n"), ("d.txt", "made\n")] {
        fs::set_permissions(world.put(name, text), std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    }
    world.serve().ok("undo_change", json!({}));
    assert_eq!(["link", "b.txt", "gone/inner"].map(|name| world.text(name)), ["old\n", "moved\n", "kept\n"]);
    assert_eq!(snapshot(&world.root).len(), 5);
}

fn with_journal(fixture: &str) -> World {
    let world = World::new();
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture);
    for (path, (_, content)) in snapshot(&fixture).into_iter().filter(|(path, _)| path.is_file()) {
        let copy = world.journal().join(path.strip_prefix(&fixture).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(
            copy,
            String::from_utf8(content).unwrap().replace("/ROOT", &world.root.to_str().unwrap().replace('\\', "/")),
        )
        .unwrap();
    }
    world
}

#[test]
fn a_format_1_journal_is_undone_and_a_newer_one_refused() {
    let world = with_journal("journal-1");
    world.put("moved.txt", "new\n");
    world.put("copy.txt", "new\n");
    let mut client = world.serve_with(&["root"]);
    (0..4).for_each(|_| drop(client.ok("undo_change", json!({}))));
    assert_eq!(world.text("a.txt"), "old\n");
    #[cfg(unix)]
    assert_eq!((&*world.text("gone/link"), snapshot(&world.root).len()), ("inner\n", 4));

    fs::write(world.journal().join("format"), "4\n").unwrap();
    client.refused("write_file", json!({"path": "a.txt", "content": ""}), "newer fs-server");
    client.ok("read_text_file", json!({"path": "a.txt"}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_change_that_gives_way_to_another_program_is_not_recorded() {
    let world = World::new();
    let log = world.put("build/log", "");
    // On the journal's own disk a delete is a rename, which has nothing to give way to.
    let far = tempfile::tempdir_in("/dev/shm").unwrap();
    let mut client = world.serve_with(&["root", "--journal", far.path().to_str().unwrap()]);
    client.ok("write_file", json!({"path": "earlier", "content": "x"}));
    let (stop, stopped) = std::sync::mpsc::channel::<()>();
    let writer = std::thread::spawn(move || {
        while stopped.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty) {
            let _ = fs::File::options().append(true).open(&log).and_then(|mut file| file.write_all(b"x"));
        }
    });
    let gave_way = (0..200).any(|_| {
        let gave_way =
            client.call("delete_path", json!({"path": "build", "recursive": true})).text.contains("meanwhile");
        if !gave_way {
            client.ok("undo_change", json!({}));
        }
        gave_way
    });
    drop(stop);
    writer.join().unwrap();
    assert!(gave_way);
    client.ok("undo_change", json!({}));
    assert!(!world.root.join("earlier").exists() && world.root.join("build/log").exists());
}

#[test]
fn undo_notices_work_deep_in_a_large_copy() {
    let world = World::new();
    let open = |name| fs::File::options().write(true).open(world.root.join(name)).unwrap();
    world.put("image", "");
    open("image").set_len(257 << 20).unwrap();
    let mut client = world.serve();
    client.ok("copy_file", transfer("image", "copy"));
    let mut copy = open("copy");
    copy.seek(SeekFrom::Start(256 << 20)).and_then(|_| copy.write_all(b"work")).unwrap();
    drop(copy);
    client.refused("undo_change", json!({}), "has changed since");
}
