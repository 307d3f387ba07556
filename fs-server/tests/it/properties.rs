use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::harness::{World, edit, snapshot, transfer};

fn runner(cases: u32) -> TestRunner {
    // Under wine each case takes many times as long.
    let cases = if cfg!(windows) { cases.div_ceil(5) } else { cases };
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })
}

fn text(most: usize) -> impl Strategy<Value = String> {
    let pieces = select(vec!["a", "b", "é", "茶", "😀", " ", "  ", "\t", "\n", "\r\n", "\r", "word"]);
    prop::collection::vec(pieces, 0..most).prop_map(|pieces| pieces.concat())
}

fn saved(text: &str, form: u8) -> Vec<u8> {
    match form {
        0 => text.into(),
        1 => format!("\u{feff}{text}").into(),
        2 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        3 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        4 => encoding_rs::GBK.encode(text).0.into(),
        _ => encoding_rs::WINDOWS_1252.encode(text).0.into(),
    }
}

#[test]
fn an_edit_keeps_the_bytes_around_it_and_undo_restores_them_all() {
    let world = World::new();
    let client = RefCell::new(world.serve());
    let check = |(head, tail, new, form): (String, String, String, u8)| {
        let mut client = client.borrow_mut();
        let before = saved(&format!("{head}<<X>>{tail}"), form);
        world.put("f", &before);
        let reply = client.call("edit_file", edit("f", "<X>", &new));
        prop_assert!(!reply.failed || (form > 3 && reply.text.contains("encoding")), "{}", reply.text);
        let after = world.get("f");
        let bom = saved("", form).len();
        let head = saved(&format!("{head}<"), form);
        let tail = saved(&format!(">{tail}"), form);
        prop_assert!(after.starts_with(&head) && after.ends_with(&tail[bom..]));
        if !reply.failed {
            client.ok("undo_change", json!({}));
        }
        prop_assert_eq!(world.get("f"), before);
        Ok(())
    };
    runner(200).run(&(text(30), text(30), text(8), 0..6u8), check).unwrap();
}

#[test]
fn any_edit_of_any_text_gets_an_answer() {
    let world = World::new();
    let client = RefCell::new(world.serve());
    let check = |(content, old, new, form): (String, String, String, u8)| {
        world.put("f", saved(&content, form));
        let mut arguments = edit("f", &old, &new);
        arguments["dryRun"] = true.into();
        let reply = client.borrow_mut().call("edit_file", arguments);
        prop_assert!(
            reply.text.starts_with("```") || reply.text.contains("oldText") || reply.text.contains("encoding"),
            "{}",
            reply.text
        );
        Ok(())
    };
    runner(2000).run(&(text(16), text(5), text(6), 0..6u8), check).unwrap();
}

#[test]
fn no_path_leaves_the_folders() {
    let world = World::new();
    world.put("../outside/secret", "SECRET");
    world.put("../root-twin/secret", "SECRET");
    world.put("d/f", "plain");
    #[cfg(unix)]
    for (name, target) in [
        ("up", ".."),
        ("out", "../outside"),
        ("d/file", "../../outside/secret"),
        ("new", "../outside/new"),
        ("in", "d"),
    ] {
        world.link(name, target);
    }
    let outside = || {
        (
            snapshot(&world.home.join("outside")),
            snapshot(&world.home.join("root-twin")),
            world.home.read_dir().unwrap().count(),
        )
    };
    let client = RefCell::new(world.serve());
    client.borrow_mut().ok("write_file", json!({"path": "first", "content": ""}));
    let before = outside();
    let inside = snapshot(&world.root);
    let home = world.home.display().to_string();
    let uri = format!("file://{}", world.root.display());
    let starts = select(vec![".".to_owned(), "~".to_owned(), home, uri]);
    let parts = vec![
        "..",
        ".",
        "",
        "%2e%2e",
        "d",
        "f",
        "up",
        "out",
        "file",
        "new",
        "in",
        "root",
        "root-twin",
        "outside",
        "secret",
    ];
    let path = (starts, prop::collection::vec(select(parts), 0..5))
        .prop_map(|(start, parts)| format!("{start}/{}", parts.join("/")));
    let check = |(path, other): (String, String)| {
        let mut client = client.borrow_mut();
        for (tool, arguments) in [
            ("read_text_file", json!({"path": path})),
            ("grep_files", json!({"path": path, "pattern": "SEC"})),
            ("write_file", json!({"path": path, "content": "x"})),
            ("create_directory", json!({"path": path})),
            ("copy_file", transfer(&path, "copy")),
            ("move_file", transfer(&path, &other)),
            ("delete_path", json!({"path": path, "recursive": true})),
        ] {
            let reply = client.call(tool, arguments);
            prop_assert!(!reply.text.contains("SECRET") && outside() == before, "{tool}");
            prop_assert!(snapshot(&world.root).values().all(|(_, content)| content != b"SECRET"));
            if reply.id.is_some() {
                client.ok("undo_change", json!({}));
            }
            prop_assert!(snapshot(&world.root) == inside, "{tool}: {}", reply.text);
        }
        Ok(())
    };
    runner(if cfg!(unix) { 300 } else { 40 }).run(&(path.clone(), path), check).unwrap();
}

/// Lines that repeat, hold each other and stand under headings.
fn outline() -> impl Strategy<Value = Vec<&'static str>> {
    let lines = select(vec!["[a]", "[b]", "x = 1", "x = 11", "  x = 1", "y, x = 1", "- x", "x", "", "# a", "b:"]);
    prop::collection::vec(lines, 1..12)
}

#[test]
fn a_plain_edit_without_all_changes_one_place_in_its_scope_or_nothing() {
    let world = World::new();
    let client = RefCell::new(world.serve());
    let check = |(lines, old, heading, number, ending): (Vec<&str>, &str, &str, usize, &str)| {
        let before: String = lines.iter().map(|line| format!("{line}{ending}")).collect();
        world.put("f", &before);
        let arguments = json!({"path": "f", "old": old, "new": "NEW", "heading": heading, "lineNumber": number});
        if client.borrow_mut().call("replace_text", arguments).failed {
            prop_assert_eq!(world.text("f"), before);
            return Ok(());
        }
        let after = world.text("f");
        prop_assert_eq!(after.matches("NEW").count(), 1);
        prop_assert_eq!(after.replace("NEW", old), before);
        let index = after[..after.find("NEW").unwrap()].matches(ending).count();
        prop_assert!(number == 0 || number == index + 1);
        let is_named = |line: &&str| line.trim_matches(|letter: char| !letter.is_alphabetic()) == heading;
        prop_assert!(heading.is_empty() || lines[..=index].iter().any(is_named));
        Ok(())
    };
    let old = select(vec!["x = 1", "x", "1", "= 11"]);
    let scope = (select(vec!["", "a", "b"]), select(vec![0, 0, 0, 1, 2, 5]));
    runner(600).run(&(outline(), old, scope.0, scope.1, select(vec!["\n", "\r\n", "\r"])), check).unwrap();
}

#[test]
fn remove_line_takes_one_whole_line_with_those_words_or_nothing() {
    let world = World::new();
    let client = RefCell::new(world.serve());
    let check = |(lines, wanted, number, ending): (Vec<&str>, &str, usize, &str)| {
        let text = |lines: &[&str]| lines.iter().map(|line| format!("{line}{ending}")).collect::<String>();
        world.put("f", text(&lines));
        let failed =
            client.borrow_mut().call("remove_line", json!({"path": "f", "line": wanted, "lineNumber": number})).failed;
        let fits = |index: &usize| {
            lines[*index].trim().trim_start_matches("- ") == wanted && (number == 0 || number == index + 1)
        };
        let without = |index: usize| text(&[&lines[..index], &lines[index + 1..]].concat());
        let allowed: Vec<_> =
            if failed { vec![text(&lines)] } else { (0..lines.len()).filter(fits).map(without).collect() };
        prop_assert!(allowed.contains(&world.text("f")), "{:?}", world.text("f"));
        Ok(())
    };
    let cases =
        (outline(), select(vec!["x = 1", "x", "y"]), select(vec![0, 0, 1, 2, 3]), select(vec!["\n", "\r\n", "\r"]));
    runner(600).run(&cases, check).unwrap();
}
