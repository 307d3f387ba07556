//! What only Windows has.

use std::fs;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};

use serde_json::json;

use crate::harness::{World, edit, snapshot};

#[test]
fn a_path_is_judged_by_its_file_in_any_spelling() {
    let world = World::new();
    world.put("Ref/r.txt", "old");
    world.put("Privé/a long name.txt", "SECRET");
    let mut client = world.serve_with(&["root", "root/Ref:ro", "--deny", "Privé"]);
    let whole = world.root.join(r"Ref\r.txt").display().to_string();
    for path in [whole.to_lowercase(), whole.replace('\\', "/"), format!(r"\\?\{whole}"), "ref/R.TXT".to_owned()] {
        assert_eq!(client.ok("read_text_file", json!({"path": path})).text, "old");
        client.refused("write_file", json!({"path": path, "content": ""}), "read-only");
    }
    client.refused("delete_path", json!({"path": "ref", "recursive": true}), "read-only");
    client.refused("read_text_file", json!({"path": "PRIVÉ/a long name.txt"}), "hidden");
    client.refused("read_text_file", json!({"path": "Ref/r.txt::$DATA"}), "colon");
}

#[test]
fn a_rule_or_a_folder_works_as_windows_spells_it() {
    let world = World::new();
    world.put("src/deep/a.txt", "SECRET");
    let verbatim = format!(r"\\?\{}", world.root.display());
    for rule in [r".\src\", r"src\", r"src\**", r"\src", r".\src\deep", &format!(r"{verbatim}\src")] {
        let mut client = world.serve_with(&["root", "--deny", rule]);
        client.refused("read_text_file", json!({"path": "src/deep/a.txt"}), "hidden");
    }
    assert_eq!(world.serve_with(&[&verbatim]).ok("read_text_file", json!({"path": "src/deep/a.txt"})).text, "SECRET");
    assert!(world.cli(&["root", "--deny", "my folder\""]).unwrap_err().contains("backslash"));
}

#[test]
fn a_pattern_may_have_backslashes() {
    let world = World::new();
    world.put("src/a.txt", "quince");
    world.put("b.txt", "quince");
    let mut client = world.serve();
    for (tool, arguments) in [
        ("search_files", json!({"path": ".", "pattern": r"src\*.txt"})),
        ("search_files", json!({"path": ".", "pattern": r"src\a.txt"})),
        ("grep_files", json!({"path": ".", "pattern": "quince", "glob": r".\src\*.txt"})),
        ("search_files", json!({"path": ".", "pattern": "*.txt", "excludePatterns": [r".\b*"]})),
    ] {
        let text = client.ok(tool, arguments).text;
        assert!(text.contains("a.txt") && !text.contains("b.txt") && !text.contains("No match"), "{text}");
    }
}

#[test]
fn a_name_that_windows_cannot_open_is_not_made() {
    let world = World::new();
    let mut client = world.serve();
    for (path, reason) in
        [("NUL", "device"), ("con.txt", "device"), ("Com1/a", "device"), ("a.", "dot"), ("b /a", "dot")]
    {
        client.refused("write_file", json!({"path": path, "content": "a"}), reason);
    }
    assert!(snapshot(&world.root).is_empty());
    for path in ["console.txt", "com10", "a.nul"] {
        client.ok("write_file", json!({"path": path, "content": "a"}));
    }
}

#[test]
fn a_short_name_does_not_get_past_a_rule() {
    let world = World::new();
    world.put("secret-notes.text", "SECRET");
    let mut asked = std::process::Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(&mut asked, "/C for %f in (secret-notes.text) do @echo %~sf");
    let short = String::from_utf8(asked.current_dir(&world.root).output().unwrap().stdout).unwrap();
    assert_eq!(fs::read_to_string(short.trim()).unwrap(), "SECRET");
    world.serve_with(&["root", "--deny", "secret-*"]).refused(
        "read_text_file",
        json!({"path": short.trim()}),
        "hidden",
    );
}

#[test]
fn an_edit_keeps_flags_and_hard_links_and_reaches_a_file_that_is_open() {
    const HIDDEN: u32 = 2;
    const SHARE_READ_AND_WRITE: u32 = 3;
    let world = World::new();
    let hidden = world.root.join("hidden");
    std::io::Write::write_all(
        &mut fs::File::options().write(true).create_new(true).attributes(HIDDEN).open(&hidden).unwrap(),
        b"old",
    )
    .unwrap();
    let flags = hidden.metadata().unwrap().file_attributes();
    fs::hard_link(world.put("linked", "old"), world.root.join("twin")).unwrap();
    let _held = fs::File::options().read(true).share_mode(SHARE_READ_AND_WRITE).open(world.put("open", "old")).unwrap();
    let mut client = world.serve();
    for name in ["hidden", "linked", "open"] {
        client.ok("edit_file", edit(name, "old", "new"));
    }
    assert_eq!(["hidden", "twin", "open"].map(|name| world.text(name)), ["new"; 3]);
    assert_eq!((hidden.metadata().unwrap().file_attributes(), snapshot(&world.root).len()), (flags, 4));
}

#[test]
fn a_journal_in_app_data_moves_to_the_home_folder() {
    let world = World::new();
    let old = world.home.join(r"Local\fs-server\journal");
    world.put("a", "old");
    world.serve_with(&["root", "--journal", old.to_str().unwrap()]).ok("edit_file", edit("a", "old", "new"));
    world.serve().ok("undo_change", json!({}));
    assert!(world.text("a") == "old" && !old.exists() && world.journal().exists());
}

#[test]
fn the_stores_claude_gets_the_file_that_it_reads() {
    let world = World::new();
    let config = world.put("../Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json", "{}");
    world.cli(&["install", "claude-desktop", "root"]).unwrap();
    assert!(fs::read_to_string(config).unwrap().contains("fs-server"));
}
