//! Lists of moves and deletions, searches by size, age and content, and files that are only in the cloud.

use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::harness::{World, snapshot, transfer};

fn moves(pairs: &[(&str, &str)]) -> Value {
    json!({"moves": pairs.iter().map(|(from, to)| transfer(from, to)).collect::<Vec<_>>()})
}

/// The names of the files in a reply, in order.
fn names(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.split("  ").next()?.rsplit_once(['/', '\\'])).map(|(_, name)| name).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 25, ..Default::default() })]

    #[test]
    fn any_chains_and_circles_land_and_are_undone(order in Just((0..8).collect::<Vec<u8>>()).prop_shuffle()) {
        let world = World::new();
        let name = |index: u8| format!("{}/{index}", index % 2);
        (0..6).for_each(|index| drop(world.put(&name(index), [index])));
        prop_assume!(order[..6] != [0, 1, 2, 3, 4, 5]);
        let before = snapshot(&world.root);
        let mut client = world.serve();
        client.ok("move_files", json!({"moves": (0..6).map(|index| transfer(&name(index), &name(order[index as usize]))).collect::<Vec<_>>()}));
        prop_assert!((0..6).all(|index| world.get(&name(order[index as usize])) == [index]));
        let after = snapshot(&world.root);
        prop_assert_eq!(after.len(), before.len());
        let undo = client.ok("undo_change", json!({})).id;
        prop_assert_eq!(snapshot(&world.root), before);
        client.ok("undo_change", json!({"id": undo}));
        prop_assert_eq!(snapshot(&world.root), after);
    }
}

#[test]
fn one_bad_move_and_nothing_moves() {
    let world = World::new();
    ["a", "b", "kept", "d/e"].iter().for_each(|name| drop(world.put(name, name)));
    let before = snapshot(&world.root);
    let mut client = world.serve();
    for (last, reason) in [
        (("b", "kept"), "already exists"),
        (("b", "new/a"), "Two entries"),
        (("a", "c"), "moved twice"),
        (("missing", "c"), "Not found"),
        (("b", "new/a/b"), "lies inside"),
        (("b", "../out"), "outside"),
    ] {
        client.refused("move_files", moves(&[("a", "new/a"), last]), reason);
        assert_eq!(snapshot(&world.root), before, "{reason}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_swap_that_fails_half_way_is_taken_back() {
    let (world, far) = (World::new(), crate::harness::far_folder());
    ["a", "b", "c"].iter().for_each(|name| drop(world.put(name, name)));
    let there = far.path().join("d");
    std::fs::write(&there, "d").unwrap();
    let before = snapshot(&world.root);
    let there = there.to_str().unwrap();
    let mut client = world.serve_with(&["root", far.path().to_str().unwrap()]);
    client.refused("move_files", moves(&[("a", "b"), ("b", "a"), ("c", there), (there, "c")]), "cross-device");
    assert_eq!(snapshot(&world.root), before);
}

#[test]
fn a_list_of_paths_and_globs_is_deleted_as_one_change() {
    let world = World::new();
    ["a.tmp", "b.tmp", "c", "kept"].iter().for_each(|name| drop(world.put(name, name)));
    let before = snapshot(&world.root);
    let mut client = world.serve();
    for key in ["path", "paths"] {
        client.ok("delete_path", json!({key: ["*.tmp", "c", "a.tmp"]}));
        assert_eq!(snapshot(&world.root).len(), 1);
        client.ok("undo_change", json!({}));
        client.refused("delete_path", json!({key: ["c", "missing"]}), "Not found");
        assert_eq!(snapshot(&world.root), before);
    }
}

#[test]
fn a_glob_reads_each_file_but_those_with_secrets() {
    let world = World::new();
    ["a.json", "b.json", "credentials.json"].iter().for_each(|name| drop(world.put(name, format!("in {name}"))));
    let reply = world.serve().ok("read_multiple_files", json!({"paths": "*.json"}));
    assert_eq!(reply.text, "a.json:\nin a.json\n\n---\nb.json:\nin b.json\n");
    assert!(reply.notes.contains("secrets, which are read only by name: credentials.json"));
}

#[test]
fn a_search_goes_by_size_and_age() {
    let world = World::new();
    for (name, size, days) in [("small", 1, 0), ("d/large", 3000, 40), ("middle", 20, 400)] {
        let file = std::fs::File::options().write(true).open(world.put(name, vec![0; size])).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    }
    let mut client = world.serve();
    for (more, wanted) in [
        (json!({"sortBy": "size"}), &["large", "middle", "small"][..]),
        (json!({"minSize": 20, "maxSize": 2999}), &["middle"]),
        (json!({"olderThanDays": 30, "newerThanDays": 365, "minSize": 0}), &["large"]),
    ] {
        let mut arguments = json!({"path": ".", "pattern": "*"});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        assert_eq!(names(&client.ok("search_files", arguments).text), wanted);
    }
}

#[test]
fn duplicates_are_told_by_all_of_their_content() {
    let world = World::new();
    let long = |end: &str| "x".repeat(100_000) + end;
    for (name, content) in [
        ("a", &*long("1")),
        ("d/b", &long("1")),
        ("c", &long("2")),
        ("e", "s"),
        ("f", "s"),
        ("g", "t"),
        ("h", ""),
        ("i", ""),
    ] {
        world.put(name, content);
    }
    let reply = world.serve().ok("search_files", json!({"path": ".", "pattern": "*", "duplicates": true}));
    assert!(reply.text.starts_with("2 groups among 8 files, with 2 spare copies"), "{}", reply.text);
    assert_eq!(names(&reply.text), ["a", "b", "e", "f"]);
    assert!(reply.notes.contains("2 empty files"));
}

#[test]
fn two_files_are_compared_by_their_texts() {
    let world = World::new();
    for (name, content) in [
        ("a", "one\ntwo\n"),
        ("same", "one\ntwo\n"),
        ("windows", "\u{feff}one\r\ntwo"),
        ("other", "one\n2\n"),
        ("binary", "\0\0\0"),
    ] {
        world.put(name, content);
    }
    let mut client = world.serve();
    for (b, said) in [
        ("same", "byte for byte"),
        ("windows", "only in their form"),
        ("other", "-two\n+2\n"),
        ("binary", "not both text"),
    ] {
        assert!(client.ok("compare_files", json!({"a": "a", "b": b})).text.contains(said), "{b}");
    }
}

#[test]
fn a_clouds_stub_is_neither_searched_nor_taken_for_the_file() {
    let world = World::new();
    world.put("d/.Thesis.docx.icloud", "bplist00 needle");
    let before = snapshot(&world.root);
    let mut client = world.serve();
    for (tool, arguments) in [
        ("grep_files", json!({"path": ".", "pattern": "needle"})),
        ("search_files", json!({"path": ".", "pattern": "*", "duplicates": true})),
    ] {
        assert!(client.ok(tool, arguments).notes.contains("1 files that are only in the cloud"), "{tool}");
    }
    for (tool, arguments) in [
        ("copy_file", transfer("d", "e")),
        ("move_file", transfer("d", "e")),
        ("delete_path", json!({"path": "d", "recursive": true})),
        ("create_archive", json!({"paths": ["d"], "destination": "d.zip"})),
    ] {
        client.refused(tool, arguments, "is only in the cloud");
    }
    assert_eq!(snapshot(&world.root), before);
}

#[test]
fn a_preview_names_each_secret_in_a_list() {
    let world = World::new();
    [".env", "a"].iter().for_each(|name| drop(world.put(name, name)));
    let call = json!({"name": "move_files", "arguments": moves(&[("a", "b"), (".env", "c")]), "effect": true});
    let preview = &world.serve().request("mcp-hearth/preview", call)["result"];
    assert_eq!((&preview["files"][1]["path"], &preview["files"][1]["isSecret"]), (&json!(".env"), &json!(true)));
    assert_eq!(preview["effect"], "move a -> b\nmove .env -> c\n");
}
