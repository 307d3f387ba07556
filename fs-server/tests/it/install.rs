use std::fs;

use serde_json::json;

use crate::harness::{Client, World, snapshot};

#[test]
fn install_keeps_the_rest_and_is_safe_to_repeat() {
    let world = World::new();
    let original = "\u{feff}{\r\n  // mine\r\n  \"mcpServers\": {\r\n    \"other\": { \"command\": \"x\" }, /* too */\r\n  },\r\n}\r\n";
    let config = world.put("../.cursor/mcp.json", original);
    world.cli(&["install", "cursor", "root:ro"]).unwrap();
    let text = fs::read_to_string(&config).unwrap();
    for kept in [
        "\u{feff}{\r\n  // mine",
        "\"other\": { \"command\": \"x\" }, /* too */",
        "fs-server",
        &json!(format!("{}:ro", world.root.display())).to_string(),
    ] {
        assert!(text.contains(kept), "{text}");
    }
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert_eq!(fs::read_to_string(config.with_added_extension("bak")).unwrap(), original);

    let installed = snapshot(&world.home);
    assert!(world.cli(&["install", "cursor", "root:ro"]).unwrap().contains("up to date"));
    assert_eq!(snapshot(&world.home), installed);
    world.cli(&["uninstall", "cursor"]).unwrap();
    assert_eq!(fs::read_to_string(&config).unwrap(), original);
}

#[test]
fn each_client_gets_its_own_file_and_key() {
    for (client, app, key) in [
        ("claude-desktop", "Claude/claude_desktop_config.json", "mcpServers"),
        ("claude-code", ".claude.json", "mcpServers"),
        ("vscode", "Code/User/mcp.json", "servers"),
        ("zed", "settings.json", "context_servers"),
        ("windsurf", ".codeium/windsurf/mcp_config.json", "mcpServers"),
        ("gemini", ".gemini/settings.json", "mcpServers"),
    ] {
        let world = World::new();
        world.cli(&["install", client, "~/root"]).unwrap();
        let (_, (_, bytes)) = snapshot(&world.home).into_iter().find(|(path, _)| path.ends_with(app)).unwrap();
        let config: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(config[key]["fs-server"]["args"][0], world.root.to_str().unwrap());
        let command = config[key]["fs-server"]["command"].as_str().unwrap();
        assert_eq!(fs::canonicalize(command).unwrap(), fs::canonicalize(crate::harness::BINARY).unwrap());
    }
}

#[test]
fn a_broken_config_is_named_and_left_alone() {
    let world = World::new();
    for (text, reason) in [("{\n \"mcpServers\": {", "line 2"), ("{\"mcpServers\": []}", "not an object")] {
        let config = world.put("../.cursor/mcp.json", text);
        let error = world.cli(&["install", "cursor", "root"]).unwrap_err();
        assert!(error.contains("mcp.json") && error.contains(reason), "{error}");
        assert_eq!(fs::read_to_string(config).unwrap(), text);
    }
    assert!(world.cli(&["install", "cursor", "absent"]).unwrap_err().contains("not a folder"));
}

#[test]
fn installing_again_keeps_the_guards() {
    let world = World::new();
    let config =
        world.put("../.cursor/mcp.json", r#"{"mcpServers": {"fs-server": {"args": ["/old", "--deny", ".env"]}}}"#);
    assert!(world.cli(&["install", "cursor", "root", "--deny", "["]).unwrap_err().contains("Cannot deny"));
    for _ in 0..2 {
        assert!(
            world.cli(&["install", "cursor", "root", "--journal-days", "7"]).unwrap().contains("keeps --deny=.env")
        );
    }
    let config: serde_json::Value = serde_json::from_slice(&fs::read(config).unwrap()).unwrap();
    assert_eq!(
        config["mcpServers"]["fs-server"]["args"],
        serde_json::json!([world.root, "--journal-days=7", "--deny=.env"])
    );
}

#[test]
fn the_official_servers_npx_arguments_can_stay() {
    let world = World::new();
    world.put("a", "alpha");
    let mut client =
        Client::start(world.command(&["-y", "@modelcontextprotocol/server-filesystem@latest", "root"]), json!({}));
    assert_eq!(client.ok("read_text_file", json!({"path": "a"})).text, "alpha");
}

#[test]
fn codexs_file_keeps_its_comments_and_line_endings() {
    let world = World::new();
    let original = "# mine\r\nmodel = 'x'\r\n\r\n[mcp_servers.other] # too\r\ncommand = 'y'\r\n";
    let config = world.put("../.codex/config.toml", original);
    assert!(world.cli(&["install", "codex", "root", "--read-only"]).unwrap().contains("with 14 tools"));
    let text = fs::read_to_string(&config).unwrap();
    assert!(text.starts_with(original) && text.contains("[mcp_servers.fs-server]\r\n"), "{text}");
    assert!(world.cli(&["install", "codex", "root"]).unwrap().contains("up to date. It keeps --read-only"));
    world.cli(&["uninstall", "codex"]).unwrap();
    assert_eq!(fs::read_to_string(&config).unwrap(), original);
}

#[test]
fn claude_desktop_gets_no_byte_order_mark_and_an_entry_that_does_not_start_is_not_written() {
    let world = World::new();
    assert!(world.cli(&["install", "claude-desktop", "root"]).unwrap().contains("quit it"));
    let config = snapshot(&world.home).into_keys().find(|path| path.ends_with("claude_desktop_config.json")).unwrap();
    let plain = fs::read_to_string(&config).unwrap();
    fs::write(&config, format!("\u{feff}{plain}")).unwrap();
    world.cli(&["install", "claude-desktop", "root"]).unwrap();
    assert_eq!(fs::read_to_string(&config).unwrap(), plain);

    let broken = r#"{"mcpServers": {"fs-server": {"args": ["--reply-kb=0"]}}}"#;
    fs::write(&config, broken).unwrap();
    assert!(world.cli(&["install", "claude-desktop", "root"]).unwrap_err().contains("reply size"));
    assert_eq!(fs::read_to_string(&config).unwrap(), broken);
}
