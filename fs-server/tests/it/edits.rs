use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};
use serde_json::json;

use crate::harness::{World, edit};

#[test]
fn only_the_named_text_changes() {
    let world = World::new();
    let mut client = world.serve();
    for (before, old, new, after) in [
        ("a\r\nb\nc\r\nd", "a\nb\nc\n", "a\nB\nc\nx\n", "a\r\nB\nc\r\nx\r\nd"),
        ("one\r\ntwo", "two", "two\nthree", "one\r\ntwo\r\nthree"),
        ("a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\rb\rc\r", "a\nb", "a\nx\nb", "a\rx\rb\rc\r"),
        ("  for x: \n    a()\n", "for x:\n    a()", "for x:\n    a()\n  b()", "  for x: \n    a()\n  b()\n"),
        ("if a:\n    b()\n", "  b()", "  z()\n  b()", "if a:\n    z()\n    b()\n"),
        ("f:\n    a()\n    b()\n", "a()\nb()", "if x:\n    a()\n    b()", "f:\n    if x:\n        a()\n        b()\n"),
        ("a()\nf:\n    a() # x\n", "  a()", "  z()\n  y()", "a()\nf:\n    z()\n  y() # x\n"),
        ("price\n", "price", "$& $1 \\1", "$& $1 \\1\n"),
        (
            "\tif a:\n\t\tb()\n",
            "if a:\n    b()",
            "if a:\n    if c:\n        b()\nd()",
            "\tif a:\n\t\tif c:\n\t\t\tb()\n\td()\n",
        ),
        (
            "    if a:\n        b()\n",
            "if a:\n  b()\n",
            "if a:\n  b()\n  c()\n",
            "    if a:\n        b()\n        c()\n",
        ),
        ("  if a:\n    b()\n  c()", "if a:\nb()\nc()\n", "if a:\nB()\nc()\n", "  if a:\n    B()\n  c()"),
        ("f:\n\ta()\n", "    a()", "\tb()", "f:\n\tb()\n"),
        ("f:\n        a()\n        b()\n", "a()\nb()", "        a()\n        c()", "f:\n        a()\n        c()\n"),
        ("f:\n    if a:\n        b()\n", "\tif a:\n\t\tb()", "    if a:\n        c()", "f:\n    if a:\n        c()\n"),
        (
            "f:\n    if a:\n        b()\n    c()\n",
            "if a:\nb()",
            "if a:\n    z()",
            "f:\n    if a:\n        z()\n    c()\n",
        ),
        ("  if a:\n    b()\n    x()\n  c()\n", "  x()\n", "", "  if a:\n    b()\n  c()\n"),
        ("  a()\n  b()\n  c()\n", "a()\nb()\n", "z()", "  z()\n  c()\n"),
        ("x = 1  \r\n  y\r\n", "x = 1\ny", "x = 1\nz", "x = 1  \r\n  z\r\n"),
    ] {
        world.put("f", before);
        client.ok("edit_file", edit("f", old, new));
        assert_eq!(world.text("f"), after, "{before:?}");
    }
}

#[test]
fn legacy_encodings_survive_and_refuse_what_they_cannot_hold() {
    let world = World::new();
    let mut client = world.serve();
    for (encoding, text, old, new, misfit) in [
        (WINDOWS_1252, "Le café est très bon à Zürich.\n", "très bon", "délicieux", "茶"),
        (WINDOWS_1252, "price £5\n", "£5", "£6", "茶"),
        (WINDOWS_1252, "déjà vu\n", "vu", "lu", "€"),
        (WINDOWS_1252, "It’s “free”\n", "free", "€5", "茶"),
        (GBK, "# 数据库\nx=1\n", "数据库", "服务器", "😀"),
        (WINDOWS_1252, "the 1990’s\n", "1990’s", "1980’s", "茶"),
        (WINDOWS_1252, "rock’n’roll\n", "’n’", "’N’", "茶"),
        (encoding_rs::EUC_KR, "안녕하세요\n", "하세요", "하십니까", "😀"),
        (GBK, "你好", "你好", "再见", "😀"),
        (SHIFT_JIS, "// 表示\n", "表示", "日本語", "😀"),
        (GBK, "// 位置\n", "位置", "模型", "😀"),
        (GBK, "今天的天气很好，我们一起去公园散步。\n", "公园", "河边", "😀"),
        (SHIFT_JIS, "今日はとても良い天気ですね。公園へ行きましょう。\n", "公園", "学校", "¥"),
    ] {
        world.put("f", encoding.encode(text).0);
        let named = |mut arguments: serde_json::Value| {
            arguments["encoding"] = encoding.name().into();
            arguments
        };
        assert_eq!(client.ok("read_text_file", named(json!({"path": "f"}))).text, text);
        client.refused("edit_file", named(edit("f", old, misfit)), "cannot hold");
        client.refused("write_file", named(json!({"path": "f", "content": misfit, "append": true})), "cannot hold");
        client.ok("edit_file", named(edit("f", old, new)));
        client.ok("write_file", named(json!({"path": "f", "content": old, "append": true})));
        assert_eq!(world.get("f"), &*encoding.encode(&(text.replace(old, new) + old)).0);
    }
}

#[test]
fn only_a_sure_guess_takes_text_outside_ascii() {
    let world = World::new();
    let mut client = world.serve();
    world.put("short", b"f\x81r x\n");
    assert!(client.ok("edit_file", edit("short", "x", "y")).notes.contains("guessed"));
    client.refused("edit_file", edit("short", "y", "ü"), "encoding");
    client.refused("write_file", json!({"path": "short", "content": "ü", "append": true}), "encoding");
    client.refused("read_text_file", json!({"path": "short", "encoding": "klingon"}), "not supported");
    assert_eq!(world.get("short"), b"f\x81r y\n");
    world.put("long", GBK.encode("今天的天气很好，我们一起去公园散步。\n").0);
    assert!(client.ok("edit_file", edit("long", "公园", "河边")).notes.contains("GBK"));
    assert_eq!(world.get("long"), &*GBK.encode("今天的天气很好，我们一起去河边散步。\n").0);
}

#[test]
fn bytes_that_do_not_round_trip_are_kept() {
    let world = World::new();
    let mut client = world.serve();
    // 0x8790 is a second code for a character that encodes as 0x81E0.
    let japanese =
        |last: &str| [&*SHIFT_JIS.encode("これは日本語の文章です。").0, b"\x87\x90", last.as_bytes()].concat();
    let damaged = |last: &str| ["ünïcödé ".as_bytes(), b"\xff \xe2\x82 \xc3\xa9\xc3\xa9", last.as_bytes()].concat();
    for (before, after) in [(japanese(" old"), japanese(" new")), (damaged(" old"), damaged(" new"))] {
        world.put("f", before);
        client.ok("edit_file", edit("f", "old", "new"));
        assert_eq!(world.get("f"), after);
    }
}

#[test]
fn doubtful_edits_are_refused() {
    let world = World::new();
    let mut client = world.serve();
    world.put("f", "aaa\nlet total = price * count;\n");
    client.refused("edit_file", edit("f", "aa", "b"), "more than once");
    client.refused("edit_file", edit("f", "", "b"), "empty");
    client.refused("edit_file", edit("f", "let total = price + count;", "b"), "2: let total = price * count;");
    client.refused("edit_file", json!({"path": "f", "edits": [{"oldText": "aaa", "newText": "", "all": true}]}), "all");
    client.refused("write_file", json!({"path": "f", "content": "", "mode": "append"}), "mode");
    client.refused("edit_file", edit("f", "aaa", "a\0"), "NUL");
    for (binary, reason) in [("\x01\x02\x03\x04IEND\x0e", "binary"), ("%PDF-1.4\nIEND\n", "document")] {
        world.put("b", binary);
        client.refused("edit_file", edit("b", "IEND", "x"), reason);
    }
    client.refused("move_file", json!({"source": "f", "destination": "new/"}), "names a directory");
    client.refused("create_directory", json!({"path": "d", "mode": 448}), "mode");
    assert_eq!(world.text("f"), "aaa\nlet total = price * count;\n");
}

#[cfg(unix)]
#[test]
fn mode_owner_attributes_and_hard_links_survive() {
    let world = World::new();
    let mut client = world.serve();
    for (name, linked) in [("plain", false), ("linked", true)] {
        let path = world.put(name, "old");
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&path, Some(1234), Some(4321)).unwrap();
        }
        fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
        rustix::fs::setxattr(&path, "user.colour", b"teal", rustix::fs::XattrFlags::empty()).unwrap();
        if linked {
            fs::hard_link(&path, world.root.join("twin")).unwrap();
        }
        let state = || {
            let meta = path.metadata().unwrap();
            let mut colour = [0; 4];
            rustix::fs::getxattr(&path, "user.colour", &mut colour).unwrap();
            (meta.mode(), meta.uid(), meta.gid(), meta.nlink(), colour)
        };
        let before = state();
        client.ok("edit_file", edit(name, "old", "newer"));
        assert_eq!((state(), world.text(name)), (before, "newer".into()));
        if !linked {
            client.ok("delete_path", json!({"path": name}));
            client.ok("undo_change", json!({}));
            assert_eq!(state(), before);
        }
    }
    assert_eq!(world.text("twin"), "newer");
}

#[test]
fn parallel_edits_from_several_processes_all_land() {
    let world = World::new();
    let lines = |word: &str| (0..90).map(|line| format!("<{word} {line}>\n")).collect::<String>();
    world.put("f", lines("old"));
    // Windows cannot lock a folder, which is what orders servers with different journals.
    let third: &[_] = if cfg!(unix) { &["root", "--journal", "other"] } else { &["root"] };
    let mut clients = [world.serve(), world.serve(), world.serve_with(third)];
    for line in 0..90 {
        clients[line % 3].begin_call("edit_file", edit("f", &format!("<old {line}>"), &format!("<new {line}>")));
    }
    for line in 0..90 {
        let reply = clients[line % 3].reply();
        assert!(!reply.failed, "{}", reply.text);
    }
    assert_eq!(world.text("f"), lines("new"));
}

#[test]
fn appends_land_in_order_and_a_logs_writer_keeps_its_file() {
    use std::io::Write;
    let world = World::new();
    let mut writer = fs::File::options().append(true).open(world.put("log", "")).unwrap();
    let mut client = world.serve();
    (0..20).for_each(|n| {
        client.begin_call("write_file", json!({"path": "log", "content": format!("{n},"), "append": true}))
    });
    client.begin_call("read_text_file", json!({"path": "log"}));
    let (replies, all): (Vec<_>, String) =
        ((0..21).map(|_| client.reply().text).collect(), (0..20).map(|n| format!("{n},")).collect());
    writer.write_all(b"end").unwrap();
    assert!(replies.contains(&all));
    assert_eq!(world.text("log"), all + "end");
}

#[test]
fn a_logs_writer_keeps_its_file_when_an_append_is_undone() {
    use std::io::Write;
    let world = World::new();
    let mut writer = fs::File::options().append(true).open(world.put("log", "")).unwrap();
    let mut client = world.serve();
    client.ok("write_file", json!({"path": "log", "content": "ours", "append": true}));
    client.ok("undo_change", json!({}));
    writer.write_all(b"theirs").unwrap();
    assert_eq!(world.text("log"), "theirs");
}
