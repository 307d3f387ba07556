use serde_json::{Value, json};

use crate::harness::{Client, World, snapshot, transfer};

const ROLES: &str = "Ann,user\nBob,user\nCy,user\n";
const INI: &str = "[dev]\nport = 80\n# the live one\n[prod]\nhost = a\n# as above\nport = 80\n[preprod]\nport = 80\n";

fn with(files: &[(&str, &str)]) -> (World, Client) {
    let world = World::new();
    files.iter().for_each(|(name, text)| drop(world.put(name, text)));
    let client = world.serve_with(&["root", "--tools", "plain"]);
    (world, client)
}

/// The call fails for this reason, and leaves every byte as it was.
#[track_caller]
fn changes_nothing(files: &[(&str, &str)], tool: &str, arguments: Value, reason: &str) {
    let (world, mut client) = with(files);
    let before = snapshot(&world.root);
    client.refused(tool, arguments, reason);
    assert_eq!(snapshot(&world.root), before);
}

/// The text of the file `f` after the call.
#[track_caller]
fn edited(text: &str, tool: &str, mut arguments: Value) -> String {
    let (world, mut client) = with(&[("f", text)]);
    arguments["path"] = "f".into();
    assert_eq!(client.ok(tool, arguments).text, "Done: modified f.");
    world.text("f")
}

fn names(client: &mut Client) -> Vec<String> {
    let listed = client.request("tools/list", json!({}));
    listed["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

#[test]
fn the_flag_chooses_which_set_is_listed() {
    let (world, mut plain) = with(&[]);
    let has = |names: Vec<String>| ["replace_text", "edit_file"].map(|name| names.contains(&name.to_owned()));
    assert_eq!(has(names(&mut plain)), [true, false]);
    assert_eq!(has(names(&mut world.serve())), [false, true]);
}

#[test]
fn a_read_only_server_has_no_plain_tool_that_writes() {
    let world = World::new();
    let mut client = world.serve_with(&["root", "--tools", "plain", "--read-only"]);
    assert_eq!(names(&mut client), ["read_file", "read_media_file", "list_directory", "search_text"]);
    let call = json!({"name": "create_file", "arguments": {"path": "a", "content": "x"}});
    assert!(client.request("tools/call", call)["error"]["message"].as_str().unwrap().contains("read-only"));
}

#[test]
fn a_text_in_several_lines_is_not_replaced_without_a_scope() {
    let arguments = json!({"path": "f", "old": "user", "new": "admin"});
    changes_nothing(&[("f", ROLES)], "replace_text", arguments, "\"lineNumber\": 2 for: Bob,user");
}

#[test]
fn the_choices_are_headings_where_those_tell_the_lines_apart() {
    let arguments = json!({"path": "f", "old": "port = 80", "new": "port = 81"});
    changes_nothing(&[("f", INI)], "replace_text", arguments, "\"heading\": \"prod\" for: port = 80");
}

#[test]
fn a_text_that_is_twice_in_its_line_is_not_replaced() {
    let arguments = json!({"path": "f", "old": "1", "new": "2", "lineNumber": 1});
    changes_nothing(&[("f", "1 + 1\n1\n")], "replace_text", arguments, "2 times in this line");
}

#[test]
fn a_line_number_picks_one_occurrence() {
    let arguments = json!({"old": "user", "new": "admin", "lineNumber": 2});
    assert_eq!(edited(ROLES, "replace_text", arguments), "Ann,user\nBob,admin\nCy,user\n");
}

#[test]
fn all_takes_every_occurrence() {
    let arguments = json!({"old": "user", "new": "admin", "all": true});
    assert_eq!(edited(ROLES, "replace_text", arguments), ROLES.replace("user", "admin"));
}

#[test]
fn a_heading_picks_the_occurrence_under_it_in_any_format() {
    for (before, after) in [
        ("[dev]\nx=1\n[prod]\n# note\nx=1\n[preprod]\nx=1\n", "[dev]\nx=1\n[prod]\n# note\nx=2\n[preprod]\nx=1\n"),
        ("dev:\r\n  x=1\r\nprod:\r\n  db:\r\n    x=1\r\n", "dev:\r\n  x=1\r\nprod:\r\n  db:\r\n    x=2\r\n"),
        ("# Prod\n## Notes\nx=1\n# Dev\nx=1\n", "# Prod\n## Notes\nx=2\n# Dev\nx=1\n"),
        (
            "{\n \"prod\": {\n  x=1\n },\n \"dev\": {\n  x=1\n }\n}",
            "{\n \"prod\": {\n  x=2\n },\n \"dev\": {\n  x=1\n }\n}",
        ),
        ("dev,x=1,prod\nprod,x=1\nproduct,x=1\n", "dev,x=1,prod\nprod,x=2\nproduct,x=1\n"),
        ("Dev:\nx=1\nProd:\nx=1\n\nx=1", "Dev:\nx=1\nProd:\nx=2\n\nx=1"),
    ] {
        assert_eq!(edited(before, "replace_text", json!({"old": "x=1", "new": "x=2", "heading": "prod"})), after);
    }
}

#[test]
fn all_under_a_heading_stays_under_it() {
    let arguments = json!({"old": "1", "new": "2", "heading": "[b]", "all": true});
    assert_eq!(
        edited("[a]\n1\n[b]\n1 1\nx\n1\n[c]\n1\n", "replace_text", arguments),
        "[a]\n1\n[b]\n2 2\nx\n2\n[c]\n1\n"
    );
}

#[test]
fn an_edit_never_lands_outside_its_scope() {
    let file = [("f", "[dev]\nport = 80\n[prod]\nhost = a\n")];
    let edit = |more: Value| {
        let mut arguments = json!({"path": "f", "old": "port = 80", "new": "port = 81"});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        arguments
    };
    changes_nothing(&file, "replace_text", edit(json!({"heading": "prod"})), "line 2, under [dev]");
    changes_nothing(&file, "replace_text", edit(json!({"heading": "staging"})), "line 2, under [dev]");
    changes_nothing(&file, "replace_text", edit(json!({"lineNumber": 4})), "line 2, under [dev]");
    changes_nothing(&file, "replace_text", edit(json!({"heading": "prod", "old": "port  = 80"})), "does not have");
    changes_nothing(&file, "replace_text", edit(json!({"old": "[prod]\nport = 80"})), "does not have");
}

#[test]
fn nothing_but_a_heading_of_that_very_name_is_a_scope() {
    for (name, text, heading) in [
        ("f", "[prod]\nhost=a\n[dev]\n# prod\nx=1\n", "[prod]"),
        ("f.yaml", "# prod\ndev:\n  x=1\n", "prod"),
        ("f", "[non-prod]\nx=1\n[production]\n", "prod"),
        ("f", "[prod]\nhost=a\n  [dev]\n  x=1\n", "prod"),
        ("f.md", "## C#\nx=1\n## C++\nnone\n", "## C++"),
        ("f.md", "Prod\n====\nnone\n\nDev\n===\nx=1\n", "Prod"),
        ("f", "# Team Bob\nBob,none\nAl,x=1\n", "Bob"),
        ("f", "Ann-Marie,x=1\n", "Ann"),
    ] {
        let arguments = json!({"path": name, "heading": heading, "old": "x=1", "new": "x=2"});
        changes_nothing(&[(name, text)], "replace_text", arguments, "It is only here");
    }
}

#[test]
fn a_comment_in_a_code_block_ends_no_section() {
    let text = "# Prod\n```sh\n# install\nx=1\n```\n# Dev\nx=1\n";
    let arguments = json!({"heading": "prod", "old": "x=1", "new": "x=2"});
    assert_eq!(edited(text, "replace_text", arguments), text.replacen("x=1", "x=2", 1));
}

#[test]
fn a_text_that_runs_on_into_the_next_section_is_outside_its_heading() {
    let file = [("f", "[prod]\nhost=a\n[dev]\nport=1\n")];
    let both = "host=a\n[dev]\nport=1";
    changes_nothing(&file, "remove_line", json!({"path": "f", "heading": "prod", "line": both}), "not at that");
    let arguments = json!({"path": "f", "heading": "prod", "old": both, "new": ""});
    changes_nothing(&file, "replace_text", arguments, "not at that");
}

#[test]
fn a_part_of_a_number_is_not_replaced() {
    let arguments = json!({"path": "f", "old": "port=1", "new": "port=2"});
    changes_nothing(&[("f", "port=10\n")], "replace_text", arguments.clone(), "1: port=10");
    assert_eq!(edited("port=10\nport=1\n", "replace_text", arguments), "port=10\nport=2\n");
}

#[test]
fn miscounted_blanks_are_forgiven_within_the_scope() {
    let arguments = json!({"old": "a b", "new": "a c", "lineNumber": 2});
    assert_eq!(edited("a  b\na  b\n", "replace_text", arguments), "a  b\na  c\n");
}

#[test]
fn a_marker_that_is_given_must_be_the_lines_own() {
    for (text, line) in [("+ 50 rent\n", "- 50 rent"), ("1. Mai\n", "15. Mai"), ("- [ ] pay\n", "- [x] pay")] {
        changes_nothing(&[("f", text)], "remove_line", json!({"path": "f", "line": line}), "does not have");
    }
}

#[test]
fn unused_arguments_that_a_model_fills_in_set_no_scope() {
    let arguments = json!({"old": "a", "new": "b", "heading": "", "lineNumber": 0, "all": false});
    assert_eq!(edited("x\na\n", "replace_text", arguments), "x\nb\n");
}

#[test]
fn a_line_is_removed_by_all_of_its_words() {
    for (before, line, after) in [
        ("oat milk\r\nMilk\r\ntea", "milk", "oat milk\r\ntea"),
        ("- [ ] pay rent\n- [ ] sweep\n", "pay rent", "- [ ] sweep\n"),
        ("1. tea\n2. jam", "jam", "1. tea\n"),
        ("b\r\na \r\n  A", "  A", "b\r\na \r\n"),
        ("a\nb\nc\n", "a\nb\n", "c\n"),
        ("- Tea\ntea\n", "tea", "- Tea\n"),
    ] {
        assert_eq!(edited(before, "remove_line", json!({"line": line})), after);
    }
}

#[test]
fn a_part_of_a_line_removes_nothing() {
    let milk = json!({"path": "f", "line": "milk"});
    changes_nothing(&[("f", "eggs, milk, bread\n")], "remove_line", milk.clone(), "only a part of a line");
    changes_nothing(&[("f", "buttermilk\n")], "remove_line", milk, "does not have");
}

#[test]
fn one_of_two_equal_lines_is_removed_only_by_a_scope() {
    changes_nothing(&[("f", "a\nb\na\n")], "remove_line", json!({"path": "f", "line": "a"}), "in 2 lines");
    assert_eq!(edited("a\nb\na\n", "remove_line", json!({"line": "a", "lineNumber": 3})), "a\nb\n");
}

#[test]
fn an_appended_line_is_a_line_of_its_own_with_the_files_ending() {
    for (before, after) in [("a\r\nb", "a\r\nb\r\nc\r\n"), ("a\n", "a\nc\n"), ("", "c\n"), ("\u{feff}", "\u{feff}c\n")]
    {
        assert_eq!(edited(before, "append_line", json!({"line": "c"})), after);
    }
}

#[test]
fn a_missing_file_is_not_made_by_an_append_or_found_elsewhere() {
    let files = [("2024/invoice.txt", "7731\n")];
    changes_nothing(&files, "append_line", json!({"path": "invoice.txt", "line": "x"}), "invoice.txt does not exist");
    changes_nothing(&files, "read_file", json!({"path": "2025/invoice.txt"}), "2025/invoice.txt does not exist");
}

#[test]
fn create_file_never_overwrites() {
    changes_nothing(&[("f", "mine")], "create_file", json!({"path": "f", "content": "x"}), "already exists");
}

#[test]
fn a_replacement_in_all_files_takes_whole_words_alone() {
    let (world, mut client) = with(&[("a", "load(download) loadé 用load函数 load_all\n"), ("b", "unloaded\n")]);
    assert_eq!(client.ok("replace_in_all_files", json!({"old": "load", "new": "$1"})).text, "Done: modified a.");
    assert_eq!(world.text("a"), "$1(download) loadé 用$1函数 load_all\n");
    client.refused("replace_in_all_files", json!({"old": "load", "new": "x"}), "no file has that as a whole word");
}

#[test]
fn a_move_into_a_missing_folder_makes_the_folder() {
    let (world, mut client) = with(&[("a.pdf", "x")]);
    let reply = client.ok("move_into_folder", json!({"path": "a.pdf", "folder": "Receipts"}));
    assert_eq!(
        (reply.text.as_str(), world.text("Receipts/a.pdf").as_str()),
        ("Done: moved a.pdf to Receipts/a.pdf.", "x")
    );
}

#[test]
fn a_pattern_is_copied_into_a_folder() {
    let (world, mut client) = with(&[("a.pdf", "a"), ("b.pdf", "b"), ("c.txt", "c")]);
    client.ok("copy_into_folder", json!({"path": "*.pdf", "folder": "old/"}));
    assert_eq!(["a.pdf", "old/a.pdf", "old/b.pdf"].map(|name| world.text(name)), ["a", "a", "b"]);
    assert!(!world.root.join("old/c.txt").exists());
}

#[test]
fn a_files_path_is_not_taken_for_a_folder() {
    let files = [("a.pdf", "x"), ("notes", "y"), ("in/b.pdf", "z")];
    for folder in ["Receipts/a.pdf", "b.PDF", "notes"] {
        changes_nothing(
            &files,
            "move_into_folder",
            json!({"path": "a.pdf", "folder": folder}),
            "not the name of a folder",
        );
    }
    changes_nothing(&files, "move_into_folder", json!({"path": "in/b.pdf", "folder": "in"}), "in that folder already");
}

#[test]
fn a_renamed_or_duplicated_file_stays_in_its_folder() {
    let (world, mut client) = with(&[("docs/a.txt", "x")]);
    client.ok("rename_file", json!({"path": "docs/a.txt", "newName": "b.txt"}));
    client.ok("duplicate_file", json!({"path": "docs/b.txt", "newName": "docs/c.md"}));
    client.ok("rename_file", json!({"path": "docs", "newName": "papers"}));
    let all: Vec<_> = snapshot(&world.root).into_keys().collect();
    assert_eq!(all, ["papers", "papers/b.txt", "papers/c.md"].map(|name| world.root.join(name)));
}

#[test]
fn a_rename_that_could_mean_something_else_is_refused() {
    for (name, reason) in [
        ("Receipts", "newName \"Receipts.pdf\""),
        ("scan v1.2", "newName \"scan v1.2.pdf\""),
        ("other/b.pdf", "no folder before it"),
        ("Receipts/", "call move_into_folder"),
        ("a.pdf", "its name already"),
        ("b.pdf", "already exists"),
        ("", "must be a name"),
    ] {
        changes_nothing(
            &[("a.pdf", "a"), ("b.pdf", "b")],
            "rename_file",
            json!({"path": "a.pdf", "newName": name}),
            reason,
        );
    }
}

#[test]
fn an_extension_is_dropped_when_the_call_says_so() {
    let (world, mut client) = with(&[("Dockerfile.txt", "x")]);
    let arguments = json!({"path": "Dockerfile.txt", "newName": "Dockerfile", "noExtension": true});
    assert_eq!(client.ok("rename_file", arguments).notes, "");
    assert_eq!(world.text("Dockerfile"), "x");
}

#[test]
fn a_preview_names_the_new_name_too() {
    let (_world, mut client) = with(&[("app/n.txt", "x")]);
    let call = json!({"name": "duplicate_file", "arguments": {"path": "app/n.txt", "newName": ".env"}});
    let file = client.request("mcp-hearth/preview", call)["result"]["files"][1].take();
    assert_eq!((&file["path"], &file["isSecret"]), (&json!("app/.env"), &json!(true)));
}

#[test]
fn the_standard_move_says_when_it_has_dropped_an_extension() {
    let (_world, mut client) = with(&[("a.pdf", "a"), ("b.pdf", "b")]);
    assert!(client.ok("move_file", transfer("a.pdf", "Receipts")).notes.contains("has lost the extension .pdf"));
    assert_eq!(client.ok("move_file", transfer("b.pdf", "c.pdf")).notes, "");
}

#[test]
fn no_refused_move_advises_a_delete() {
    let (_world, mut client) = with(&[("a.txt", "a"), ("b.txt", "b")]);
    for (destination, reason) in [("a.txt", "both the source and the destination"), ("b.txt", "Give another name")] {
        let text = client.call("move_file", transfer("a.txt", destination)).text;
        assert!(text.contains(reason), "{text}");
        assert!(!text.contains("delete"), "{text}");
    }
}

#[test]
fn a_full_folder_is_deleted_only_with_recursive() {
    changes_nothing(&[("photos/a.jpg", "a")], "delete_file", json!({"path": "photos"}), "is not empty");
    let (world, mut client) = with(&[("photos/a.jpg", "a")]);
    client.ok("delete_file", json!({"path": "photos", "recursive": true}));
    assert!(!world.root.join("photos").exists());
    client.ok("undo_change", json!({}));
    assert_eq!(world.text("photos/a.jpg"), "a");
}

#[test]
fn a_search_shortens_its_own_paths_and_none_in_a_file() {
    let (world, mut client) = with(&[]);
    let line = format!("DEST={}/out", world.root.display());
    world.put("bin/backup.sh", &line);
    assert_eq!(client.ok("search_text", json!({"query": "dest"})).text, format!("bin/backup.sh\n1:{line}"));
}

#[test]
fn a_search_for_a_whole_question_gives_the_nearest_passage_and_says_so() {
    let (_world, mut client) = with(&[("boat.txt", "The berth is number 14.\n"), (".env", "berth=heron")]);
    let text = client.ok("search_text", json!({"query": "Which berth is mine?"})).text;
    assert_eq!(text, "No line has just that. The nearest are:\nboat.txt\nThe berth is number 14.");
}

#[test]
fn a_search_covers_every_folder() {
    let world = World::new();
    std::fs::create_dir(world.home.join("second")).unwrap();
    std::fs::write(world.home.join("second/b.txt"), "tide").unwrap();
    let text = world.serve_with(&["root", "second"]).ok("search_text", json!({"query": "tide"})).text;
    assert!(text.ends_with("second/b.txt\n1:tide"), "{text}");
}

#[test]
fn a_cut_read_goes_on_with_an_argument_that_is_listed() {
    let world = World::new();
    let whole = "a line of text\n".repeat(100);
    world.put("f", &whole);
    let mut client = world.serve_with(&["root", "--tools", "plain", "--reply-kb", "1"]);
    let first = client.ok("read_file", json!({"path": "f"}));
    let rest = client.ok("read_file", json!({"path": "f", "offset": first.meta["next"]["offset"]}));
    assert_eq!(first.text + &rest.text, whole);
}

#[test]
fn every_example_is_a_valid_call_of_its_tool() {
    let (_world, mut client) = with(&[]);
    let listed = client.request("tools/list", json!({}));
    let mut count = 0;
    for tool in listed["result"]["tools"].as_array().unwrap() {
        let checker = tool_schema::Checker::new(tool["inputSchema"].as_object().unwrap());
        for example in tool["_meta"]["mcp-hearth/host"]["examples"].as_array().into_iter().flatten() {
            checker.check(example["arguments"].as_object().unwrap().clone()).unwrap();
            count += 1;
        }
    }
    assert!(count > 0);
}
