use std::fs;
#[cfg(unix)]
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::harness::{World, snapshot, transfer};

#[test]
fn gits_hooks_and_settings_are_written_only_with_the_flag() {
    let world = World::new();
    world.put(".git/config", "old");
    world.put("planted/hooks/pre-commit", "x");
    let hook = json!({"path": ".git/hooks/pre-commit", "content": "x"});
    let mut client = world.serve();
    client.refused("write_file", hook.clone(), "--allow-git-hooks");
    client.refused("edit_file", crate::harness::edit(".git/config", "old", "new"), "--allow-git-hooks");
    client.refused("move_file", transfer("planted/hooks", ".git/hooks"), "--allow-git-hooks");
    client.refused("move_file", transfer("planted", "app/.git"), "--allow-git-hooks");
    world.serve_with(&["root", "--allow-git-hooks"]).ok("write_file", hook);
}

#[cfg(unix)]
#[test]
fn links_that_stay_inside_work() {
    let world = World::new();
    world.put("real/f", "old");
    world.put("../second/g", "far");
    world.link("absolute", world.root.join("real"));
    world.link("relative", "../root/real/f");
    world.link("across", "../second/g");
    world.link("../alias", "root");
    world.link("loop", "loop");
    let mut client = world.serve_with(&["alias", "second"]);
    client.ok("edit_file", crate::harness::edit("relative", "old", "new"));
    assert!(world.root.join("relative").is_symlink());
    for path in ["absolute/f", "~/alias/real/f", "~/root/real/f"] {
        assert_eq!(client.ok("read_text_file", json!({"path": path})).text, "new");
    }
    assert_eq!(client.ok("read_text_file", json!({"path": "across"})).text, "far");
    client.refused("read_text_file", json!({"path": "loop"}), "loop");
}

#[cfg(unix)]
#[test]
fn a_folder_swapped_for_a_link_mid_call_never_leads_outside() {
    let world = World::new();
    world.put("d/f", "inside");
    world.put("../outside/f", "SECRET");
    world.link("spare", "../outside");
    let before = snapshot(&world.home.join("outside"));
    let stop = AtomicBool::new(false);
    let mut client = world.serve();
    let seen = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Ordering::Relaxed) {
                let cwd = rustix::fs::CWD;
                let flags = rustix::fs::RenameFlags::EXCHANGE;
                rustix::fs::renameat_with(cwd, world.root.join("d"), cwd, world.root.join("spare"), flags).unwrap();
            }
        });
        let calls = [
            ("read_text_file", json!({"path": "d/f"})),
            ("grep_files", json!({"path": ".", "pattern": "."})),
            ("write_file", json!({"path": "d/f", "content": "inside"})),
        ];
        let replies = calls.iter().cycle().take(600).map(|(tool, arguments)| {
            client.begin_call(tool, arguments.clone());
            client.receive().to_string()
        });
        let seen: String = replies.collect();
        stop.store(true, Ordering::Relaxed);
        seen
    });
    assert!(seen.contains("inside") && !seen.contains("SECRET"));
    assert_eq!(snapshot(&world.home.join("outside")), before);
}

#[test]
fn a_denied_file_is_hidden_from_every_tool() {
    let world = World::new();
    world.put("app/.env", "SECRET");
    world.put("app/main", "plain");
    world.put("keys/private/id", "SECRET");
    world.put("stage/private/x", "plain");
    let mut paths = vec!["app/.env", "app/.ENV", "keys/private"];
    #[cfg(unix)]
    {
        world.link("peek", "app/.env");
        world.link("side", "keys");
        paths.extend(["peek", "side/private/id"]);
    }
    #[cfg(windows)]
    paths.extend([r"KEYS\Private\id", "app/.env.", "app/.env "]);
    let mut client = world.serve_with(&["root", "--deny", ".env", "--deny", "keys/private/**", "--deny", "root"]);
    let before = snapshot(&world.root);
    for path in paths {
        for tool in ["read_text_file", "read_media_file", "get_file_info", "list_directory"] {
            client.refused(tool, json!({"path": path}), "hidden");
        }
        client.refused("write_file", json!({"path": path, "content": ""}), "hidden");
        client.refused("copy_file", transfer(path, "out"), "hidden");
    }
    client.refused("move_file", transfer("keys", "open"), "hide");
    client.refused("move_file", transfer("stage", "new/keys"), "hide");
    client.refused("delete_path", json!({"path": "app", "recursive": true}), "hide");
    assert_eq!(snapshot(&world.root), before);

    client.ok("copy_file", transfer("keys", "open"));
    assert_eq!(fs::read_dir(world.root.join("open")).unwrap().count(), 0);
    let seen = [
        client.ok("grep_files", json!({"path": ".", "pattern": ".", "includeIgnored": true})).text,
        client.ok("search_files", json!({"path": ".", "pattern": "*"})).text,
        client.ok("directory_tree", json!({"path": "."})).text,
        client.ok("list_directory_with_sizes", json!({"path": "app"})).text,
        client.request("resources/list", json!({})).to_string(),
    ];
    assert!(
        seen.iter().all(|text| text.contains("main") && !text.contains(".env") && !text.contains("SECRET")),
        "{seen:?}"
    );
}

#[test]
fn the_journal_is_hidden_when_the_home_folder_is_served() {
    let world = World::new();
    let mut client = world.serve_with(&["~"]);
    client.ok("write_file", json!({"path": "f", "content": "x"}));
    client.refused("list_directory", json!({"path": world.journal()}), "hidden");
    client.refused("delete_path", json!({"path": ".local", "recursive": true}), "hide");
}

#[test]
fn a_read_only_server_has_no_writing_tools() {
    let world = World::new();
    let mut client = world.serve_with(&["root", "--read-only"]);
    let list = client.request("tools/list", json!({}));
    let tools = list["result"]["tools"].as_array().unwrap();
    assert!(tools.len() == 14 && tools.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
    let reply = client.request("tools/call", json!({"name": "write_file", "arguments": {"path": "f", "content": ""}}));
    assert!(reply["error"]["message"].as_str().unwrap().contains("read-only"));
    assert!(snapshot(&world.root).is_empty());
}

#[cfg(unix)]
#[test]
fn a_folder_that_is_made_again_goes_on_working() {
    let world = World::new();
    let mut client = world.serve();
    fs::rename(&world.root, world.home.join("old")).unwrap();
    std::os::unix::fs::symlink(&world.home, &world.root).unwrap();
    assert!(client.call("list_directory", json!({"path": "."})).failed);
    fs::remove_file(&world.root).unwrap();
    world.put("f", "again");
    assert_eq!(client.ok("read_text_file", json!({"path": "f"})).text, "again");
}

#[test]
fn a_deny_rule_holds_however_it_was_meant() {
    let world = World::new();
    let hidden = ["secrets/key", "[id]/page", "envs/prod", "up"];
    hidden.iter().chain(&["open/secrets"]).for_each(|name| drop(world.put(name, "x")));
    #[cfg(unix)]
    world.link(".env", "envs/prod");
    let through_link = if cfg!(unix) { "--deny=.env" } else { r"--deny=ENVS\prod" };
    let up = format!("--deny=../{}/root/up", world.home.file_name().unwrap().display());
    let mut client = world.serve_with(&["root", "--deny=/secrets", "--deny=[id]/page", through_link, &up]);
    hidden.iter().for_each(|path| client.refused("read_text_file", json!({"path": path}), "hidden"));
    client.ok("read_text_file", json!({"path": "open/secrets"}));
    client.ok("create_directory", json!({"path": "open/new/deep"}));
    client.refused("create_directory", json!({"path": "secrets/new"}), "hidden");
}
