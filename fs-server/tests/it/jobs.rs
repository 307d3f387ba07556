use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::harness::{World, snapshot, transfer};

fn names(world: &World) -> Vec<String> {
    let files = snapshot(&world.root).into_keys().filter(|path| !path.is_dir());
    files.map(|path| path.strip_prefix(&world.root).unwrap().to_string_lossy().replace('\\', "/")).collect()
}

#[test]
fn a_replacement_keeps_each_files_other_bytes_and_one_undo_takes_it_back() {
    let world = World::new();
    let wide = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    world.put("a.py", "f(x)\r\nf(x) $1\r\n");
    world.put("sub/b.py", wide("é f(x)\n"));
    world.put("c.txt", b"caf\xe9 f(x)");
    fs::hard_link(world.root.join("a.py"), world.root.join("twin.py")).unwrap();
    world.put(".env", "f(x)");
    world.put("blob", "\0f(x)");
    let before = snapshot(&world.root);
    let mut client = world.serve();
    let mut arguments = json!({"path": ".", "pattern": "f(x)", "replacement": "$1\ng", "dryRun": true});
    let reply = client.ok("replace_in_files", arguments.clone());
    assert!(
        reply.text.starts_with("Would replace 6 occurrences in 4 files:\na.py: 2\n") && reply.id.is_none(),
        "{}",
        reply.text
    );
    assert!(reply.notes.contains("secrets: .env") && reply.notes.contains("binary files: blob"));
    arguments["dryRun"] = false.into();
    client.ok("replace_in_files", arguments);
    assert_eq!(world.text("twin.py"), "$1\r\ng\r\n$1\r\ng $1\r\n");
    assert_eq!((world.get("sub/b.py"), world.get("c.txt")), (wide("é $1\ng\n"), b"caf\xe9 $1\ng".to_vec()));
    client.ok("undo_change", json!({}));
    assert_eq!(snapshot(&world.root), before);

    client.refused("replace_in_files", json!({"path": ".", "pattern": "f(x)", "replacement": "茶"}), "c.txt");
    let regex = |replacement| json!({"path": ".", "pattern": r"f\((\w)\)", "replacement": replacement, "regex": true, "glob": "b.py"});
    client.refused("replace_in_files", regex("$2"), "no group 2");
    client.refused("replace_in_files", regex(r"\1"), "$1");
    assert_eq!(snapshot(&world.root), before);
    client.ok("replace_in_files", regex("$1st $$ $"));
    assert_eq!(world.get("sub/b.py"), wide("é xst $ $\n"));
}

#[test]
fn a_glob_moves_copies_and_deletes_as_one_change() {
    let world = World::new();
    for name in ["a.jpg", "B.JPG", ".hidden.jpg", "c.txt", "sub/a.jpg", "[id]/d.jpg", ".git/e.jpg"] {
        world.put(name, name);
    }
    let before = snapshot(&world.root);
    let mut client = world.serve();
    client.refused("move_file", transfer("**/*.jpg", "all"), "have one name");
    client.refused("copy_file", transfer("*.jpg", "sub"), "already exists");
    client.refused("move_file", transfer("*.jpg", "c.txt"), "is a folder");
    client.refused("delete_path", json!({"path": "*"}), "recursive");
    client.refused("delete_path", json!({"path": "*.gif"}), "Nothing matches");
    assert_eq!(snapshot(&world.root), before);
    for (tool, arguments, after) in [
        (
            "move_file",
            transfer("*.jpg", "new/er"),
            ".git/e.jpg .hidden.jpg [id]/d.jpg c.txt new/er/B.JPG new/er/a.jpg sub/a.jpg",
        ),
        (
            "copy_file",
            transfer("[id]/*", "sub"),
            ".git/e.jpg .hidden.jpg B.JPG [id]/d.jpg a.jpg c.txt sub/a.jpg sub/d.jpg",
        ),
        ("delete_path", json!({"path": "**/*.jpg"}), ".git/e.jpg .hidden.jpg c.txt"),
    ] {
        let reply = client.ok(tool, arguments);
        assert_eq!(names(&world).join(" "), after);
        assert_eq!(reply.notes.contains("2 more match in subfolders"), tool == "move_file");
        client.ok("undo_change", json!({}));
        assert_eq!(snapshot(&world.root), before);
    }
    let like_a_glob = if cfg!(windows) { "[c].txt" } else { "*.txt" };
    world.put(like_a_glob, "");
    client.ok("delete_path", json!({"path": like_a_glob}));
    assert_eq!(snapshot(&world.root), before);
}

#[test]
fn edits_take_all_or_one_of_several_and_many_at_once_mean_what_they_do_in_turn() {
    let world = World::new();
    let mut client = world.serve();
    world.put("f", "x\r\nx\r\nx");
    client.ok("edit_file", json!({"path": "f", "edits": [{"oldText": "x", "newText": "y\nz", "line": 3}]}));
    client.ok("edit_file", json!({"path": "f", "edits": [{"oldText": "x\n", "newText": "w\n", "replaceAll": true}]}));
    assert_eq!(world.text("f"), "w\r\nw\r\ny\r\nz");
    client.refused("edit_file", json!({"path": "f", "edits": [{"oldText": "w", "newText": "", "line": 3}]}), "line 3");

    let pairs = |pairs: [(&str, &str); 3]| pairs.map(|(old, new)| json!({"oldText": old, "newText": new}));
    for (edits, after) in [
        (pairs([("d", "4"), ("a\nb", "1\n2\n+"), ("c", "3")]), Some("1\r\n2\r\n+\r\n3\r\n4")),
        (pairs([("a", "e"), ("e", "f"), ("d", "")]), Some("f\r\nb\r\nc\r\n")),
        (pairs([("a", "b"), ("b", "x"), ("d", "")]), None),
    ] {
        world.put("f", "a\r\nb\r\nc\r\nd");
        let reply = client.call("edit_file", json!({"path": "f", "edits": edits}));
        assert_eq!((!reply.failed).then(|| world.text("f")).as_deref(), after);
    }
}

#[test]
fn searches_count_and_sort_by_date() {
    let world = World::new();
    for (name, days) in [("a", 2), ("b", 1), ("sub/c", 3)] {
        let file =
            fs::File::options().write(true).open(world.put(&format!("{name}.txt"), "hit\n".repeat(days))).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400 * (365 * 10 + 100 - days as u64)))
            .unwrap();
    }
    let mut client = world.serve();
    let mut text = |tool, arguments| {
        client.ok(tool, arguments).text.replace(world.root.join("").to_str().unwrap(), "").replace('\\', "/")
    };
    let grep = |output| json!({"path": ".", "pattern": "hit", "output": output, "glob": "[ab].txt"});
    assert_eq!(text("grep_files", grep("lines")), "a.txt\n1:hit\n2:hit\nb.txt\n1:hit");
    assert_eq!(text("grep_files", grep("files")), "a.txt\nb.txt");
    assert_eq!(text("grep_files", grep("count")), "a.txt: 2\nb.txt: 1\nTotal: 3 lines in 2 files");
    let found = text("search_files", json!({"path": ".", "pattern": "*.txt", "sortBy": "modified"}));
    assert_eq!(
        found.lines().map(|row| row.split_once("  1980-").unwrap().0).collect::<Vec<_>>(),
        ["b.txt", "a.txt", "sub/c.txt"]
    );
    let listed = text("list_directory_with_sizes", json!({"path": ".", "sortBy": "modified"}));
    assert!(listed.starts_with("[DIR] sub") && listed.find("b.txt") < listed.find("a.txt") && listed.contains("1980-"));
}

#[test]
fn names_that_look_alike_are_told_apart_and_make_no_twin() {
    let world = World::new();
    let mut client = world.serve();
    world.put("it’s.txt", "old");
    client.ok("write_file", json!({"path": "it's.txt\n", "content": "new"}));
    assert_eq!(names(&world), ["it’s.txt"]);
    client.ok("move_file", transfer("it’s.txt", "it's.txt"));
    assert_eq!(names(&world), ["it's.txt"]);
    world.put("“a”", "");
    world.put("”a”", "");
    client.refused("write_file", json!({"path": "\"a\"", "content": ""}), "could mean");
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::ffi::OsStrExt;
        for name in [b"caf\xe9", b"caf\xe8"] {
            fs::write(world.root.join(std::ffi::OsStr::from_bytes(name)), "x").unwrap();
        }
        assert!(client.ok("list_directory", json!({"path": "."})).text.contains("caf\\xE8\n[FILE] caf\\xE9"));
        client.ok("edit_file", crate::harness::edit("caf\\xE9", "x", "y"));
        assert_eq!(fs::read(world.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9"))).unwrap(), b"y");
    }
}

#[test]
fn a_glob_matches_no_more_than_it_says() {
    let world = World::new();
    for name in
        ["build.rs", "build-out/x", "photo1.jpg", "app/[id]/p", "lib/d/q", "报告.txt", "报告 2.txt", "day1", "day7"]
    {
        world.put(name, "");
    }
    let mut client = world.serve();
    client.refused("delete_path", json!({"path": "photo[1].jpg"}), "Not found");
    for glob in ["build*/", "**/[id]", "报告 *.txt", "day[1-3]"] {
        client.ok("delete_path", json!({"path": glob, "recursive": true}));
    }
    assert_eq!(names(&world), ["build.rs", "day7", "lib/d/q", "photo1.jpg", "报告.txt"]);
    (0..4).for_each(|_| drop(client.ok("undo_change", json!({}))));
    world.serve().ok("write_file", json!({"path": "theirs", "content": ""}));
    client.refused("undo_change", json!({}), "no change of yours");
}

#[test]
fn a_line_break_in_a_replacement_is_one_whole_line_break() {
    let world = World::new();
    let mut client = world.serve();
    for (before, pattern, regex, replacement, after) in [
        ("a\r\nb\r\n\r\nc", "\n\n", false, "\n-\n", "a\r\nb\r\n-\r\nc"),
        ("a\rb\r\rc", "\n\n", false, "\n-\n", "a\rb\r-\rc"),
        ("a\r\nb\r\n", r"\n", true, ";\n", "a;\r\nb;\r\n"),
        ("a\r\nb", r"\n", true, " ", "a b"),
        ("a,b\nc,d\r\n", ",", false, "\n", "a\nb\nc\r\nd\r\n"),
    ] {
        world.put("f", before);
        client.ok(
            "replace_in_files",
            json!({"path": "f", "pattern": pattern, "regex": regex, "replacement": replacement}),
        );
        assert_eq!(world.text("f"), after);
    }
}
