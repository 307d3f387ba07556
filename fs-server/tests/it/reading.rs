use std::io::{Seek, SeekFrom, Write};

use serde_json::{Value, json};

use crate::harness::{Client, World};

/// Follows the cursor of each cut reply, which its note must name too, and returns the pieces.
fn pages(client: &mut Client, tool: &str, first: Value, limit: usize) -> Vec<String> {
    let mut arguments = first.clone();
    let mut pieces = Vec::new();
    loop {
        let reply = client.ok(tool, arguments);
        assert!(reply.text.len() + reply.notes.len() <= limit);
        pieces.push(reply.text);
        let Some((key, value)) = reply.meta["next"].as_object().and_then(|next| next.iter().next()) else {
            return pieces;
        };
        assert!(reply.notes.ends_with(&format!(" with {key}={value}]")), "{}", reply.notes);
        arguments = first.clone();
        arguments[key] = value.clone();
    }
}

#[test]
fn cut_replies_lead_to_all_of_the_rest() {
    let world = World::new();
    let mut client = world.serve_with(&["root", "--reply-kb", "4"]);
    let lines: String = (0..3000).map(|line| format!("línea {line} 茶\r\n")).collect();
    for text in [lines.clone(), format!("short\n{}\n{lines}", "é😀".repeat(9000))] {
        let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            world.put("f", bytes);
            assert_eq!(pages(&mut client, "read_text_file", json!({"path": "f"}), 4000).concat(), text);
            assert_eq!(client.ok("read_text_file", json!({"path": "f", "tail": 1})).text, "línea 2999 茶");
            let cut = client.ok("read_text_file", json!({"path": "f", "tail": 2000}));
            assert!(cut.text.starts_with("línea") && text.ends_with(&cut.text) && cut.notes.contains("Cut"));
        }
    }
    world.put("f", &lines);
    assert_eq!(
        client.ok("read_text_file", json!({"path": "f", "startLine": 3, "endLine": 4})).text,
        "línea 2 茶\r\nlínea 3 茶"
    );
    client.refused("read_text_file", json!({"path": "f", "startLine": 3001}), "3000");

    (0..700).for_each(|index| drop(world.put(&format!("many/{}/file{index}", index % 2), "hit\nhit\n")));
    for (tool, arguments, count) in [
        ("list_directory", json!({"path": "many/0"}), 350),
        ("search_files", json!({"path": "many", "pattern": "FILE"}), 700),
        ("search_files", json!({"path": "many", "pattern": "FILE", "sortBy": "modified"}), 700),
        ("grep_files", json!({"path": "many", "pattern": "hit", "output": "files"}), 700),
    ] {
        let all = pages(&mut client, tool, arguments, 4000).join("\n");
        assert_eq!((all.lines().count(), all.lines().collect::<std::collections::HashSet<_>>().len()), (count, count));
    }
    for (arguments, count) in
        [(json!({"path": "many", "pattern": "hit"}), 1400), (json!({"path": "f", "pattern": "茶$"}), 3000)]
    {
        let mut found = Vec::new();
        for page in pages(&mut client, "grep_files", arguments, 4000) {
            let mut path = "";
            for line in page.lines() {
                if std::path::Path::new(line).is_absolute() {
                    path = line
                } else {
                    found.push(format!("{path}:{line}"))
                }
            }
        }
        assert_eq!((found.len(), found.iter().collect::<std::collections::HashSet<_>>().len()), (count, count));
    }
    let tree = client.ok("directory_tree", json!({"path": "."}));
    assert!(tree.text.len() < 4000 && tree.notes.contains("Cut") && serde_json::from_str::<Value>(&tree.text).is_ok());
}

#[test]
fn files_read_together_share_the_reply() {
    let world = World::new();
    world.put("a", "α\n".repeat(200_000));
    world.put("b", "β\n".repeat(200_000));
    world.put("c", "the small one");
    let text = world.serve().ok("read_multiple_files", json!({"paths": ["a", "b", "missing", "c"]})).text;
    assert!(text.len() <= 100_000 && text.contains("the small one") && text.contains("missing: Error"));
    assert!(text.matches('α').count() > 15_000 && text.matches('β').count() > 15_000);
}

#[test]
fn the_tail_of_a_huge_file_is_read_without_the_rest() {
    let world = World::new();
    let mut file = std::fs::File::options().write(true).open(world.put("log", "line\n".repeat(20_000))).unwrap();
    // A hole of a terabyte, which no reader could cross before the deadline.
    file.seek(SeekFrom::Start(1 << 40)).unwrap();
    file.write_all(b"\nalmost\ncaf\xe9 ferm\xe9\n").unwrap();
    assert_eq!(world.serve().ok("read_text_file", json!({"path": "log", "tail": 2})).text, "almost\ncafé fermé");
}

#[test]
fn names_are_found_as_they_are_typed() {
    let world = World::new();
    world.put("Re\u{301}sume\u{301}/Shot 9.41\u{202f}AM #1.png", b"GIF89a\x01\x00\x01\x00");
    let mut client = world.serve();
    for path in [
        "Résumé/Shot 9.41 AM #1.png".to_owned(),
        format!("file://{}/R%C3%A9sum%C3%A9/Shot%209.41%20AM #1.png", world.root.display()),
    ] {
        let reply = client.request("tools/call", json!({"name": "read_media_file", "arguments": {"path": path}}));
        assert_eq!(reply["result"]["content"][0]["mimeType"], "image/gif");
    }
    assert!(client.ok("search_files", json!({"path": ".", "pattern": "résumé"})).text.ends_with("e\u{301}"));
}

#[test]
fn walks_honour_ignore_rules_and_say_so() {
    let world = World::new();
    world.put(".gitignore", "\u{feff}*.log\r\n!keep.log\r\n/build/\r\n");
    for name in ["a.log", "src/b.log", "src/keep.log", "build/out", "src/build/in", ".git/config", "src/[id].tsx"] {
        world.put(name, "needle");
    }
    let mut client = world.serve();
    let mut found = |arguments| {
        let reply = client.ok("grep_files", arguments);
        (
            reply.text.replace(world.root.to_str().unwrap(), "").replace("\n1:needle", "").replace('\\', "/"),
            reply.notes.contains("includeIgnored"),
        )
    };
    let visible = ("/src/[id].tsx\n/src/build/in\n/src/keep.log".to_owned(), true);
    assert_eq!(found(json!({"path": ".", "pattern": "needle"})), visible);
    assert_eq!(found(json!({"path": "src", "pattern": "needle"})), visible);
    assert_eq!(found(json!({"path": "build", "pattern": "needle"})), ("/build/out".into(), false));
    assert_eq!(found(json!({"path": ".", "pattern": "needle", "includeIgnored": true})).0.lines().count(), 7);
    assert!(client.ok("search_files", json!({"path": ".", "pattern": "[id].tsx"})).text.ends_with("[id].tsx"));
    let tree: Value =
        serde_json::from_str(&client.ok("directory_tree", json!({"path": ".", "depth": 1})).text).unwrap();
    assert_eq!(tree, json!([{"name": ".gitignore", "type": "file"}, {"name": "src", "type": "directory"}]));
}

#[test]
fn grep_reads_any_encoding_and_shows_context() {
    let world = World::new();
    world.put("gbk", encoding_rs::GBK.encode("前一行的内容\n我们今天喝绿茶 f(x)\n后一行的内容\n").0);
    world.put("long", format!("{}绿茶{}", "a".repeat(400_000), "b".repeat(400_000)));
    world.put("binary", "\0绿茶");
    let mut client = world.serve();
    let text = client.ok("grep_files", json!({"path": ".", "pattern": "绿茶", "context": 1})).text;
    assert!(text.contains("gbk\n1-前一行的内容\n2:我们") && text.contains("a绿茶b") && text.len() < 1000, "{text}");
    world.put("late", ["line\n".repeat(100_000).as_bytes(), b"caf\xe9 cr\xe8me\n"].concat());
    assert!(client.ok("grep_files", json!({"path": ".", "pattern": "café"})).text.ends_with("100001:café crème"));
    assert!(client.ok("write_file", json!({"path": "binary", "content": ""})).notes.is_empty());
    client.refused("grep_files", json!({"path": ".", "pattern": "f(x"}), "literal");
    let plain = json!({"path": ".", "pattern": "F(X", "literal": true, "ignoreCase": true, "glob": "g*"});
    assert_eq!(client.ok("grep_files", plain).text.lines().count(), 2);
    assert!(client.ok("write_file", json!({"path": "gbk", "content": ""})).notes.contains("was GBK"));
}

#[cfg(unix)]
#[test]
fn wide_and_deep_trees_need_few_descriptors() {
    let world = World::new();
    (0..600).for_each(|index| drop(world.put(&format!("top/{index}/f"), "x")));
    world.put(&format!("top/{}f", "d/".repeat(150)), "x");
    let mut client = Client::start(world.command_after("ulimit -n 48", &["root"]), json!({}));
    let reply = client.ok("grep_files", json!({"path": ".", "pattern": "x", "output": "files"}));
    assert_eq!((reply.text.lines().count(), &*reply.notes), (601, ""));
    client.ok("delete_path", json!({"path": "top", "recursive": true}));
}

#[test]
fn tail_reads_past_the_hole_in_a_rotated_log() {
    let world = World::new();
    let mut client = world.serve();
    world.put("log", "\0".repeat(100_000) + "one\ntwo\n");
    assert_eq!(client.ok("read_text_file", json!({"path": "log", "tail": 5})).text, "one\ntwo");
    world.put("data", "a\0b\0\0\x01text\n");
    client.refused("read_text_file", json!({"path": "data", "tail": 1}), "binary");
}

#[test]
fn globs_come_in_lists_and_can_be_negated() {
    let world = World::new();
    let mut client = world.serve();
    ["a.py", "b.log", "test_c.py", "d.txt"].iter().for_each(|name| drop(world.put(name, "word")));
    let found =
        client.ok("grep_files", json!({"path": ".", "pattern": "word", "glob": "*.{py,c}, *.log,!test_*"})).text;
    assert!(found.lines().count() == 4 && found.contains("a.py") && found.contains("b.log"), "{found}");
    assert_eq!(client.ok("search_files", json!({"path": ".", "pattern": "**/*.@(log|txt)"})).text.lines().count(), 2);
}

#[test]
fn a_document_is_read_by_a_copy_of_the_program_that_embeds_the_library() {
    let rtf = br"{\rtf1 The {\b to}tal}";
    assert_eq!(fs_server::text_of("a", rtf).unwrap().unwrap(), "The total\n");
    let world = World::new();
    world.put("a", rtf);
    assert!(world.serve().ok("grep_files", json!({"path": ".", "pattern": "total"})).text.ends_with("1:The total"));
}
