use serde_json::{Value, json};

use crate::harness::{Client, World};

#[test]
fn the_tool_list_is_short_portable_and_annotated() {
    let list = World::new().serve().request("tools/list", json!({}));
    let tools = list["result"]["tools"].as_array().unwrap();
    let offered = |tool: &Value| json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]});
    let text = tools.iter().map(offered).collect::<Value>().to_string();
    assert!(text.len() < 12_000, "{}", text.len());
    assert!(
        ["$ref", "$schema", "anyOf", "null", "uint", "\"read_file\""].iter().all(|word| !text.contains(word)),
        "{text}"
    );
    assert!(tools.iter().all(|tool| tool["annotations"]["openWorldHint"] == false));
}

#[test]
fn files_are_resources() {
    let world = World::new();
    (0..100).for_each(|index| drop(world.put(&format!("d/note {index}"), "text")));
    let mut client = world.serve_with(&["root", "--reply-kb", "4"]);
    let mut uris = Vec::new();
    let mut params = json!({});
    while {
        let page = client.request("resources/list", params)["result"].take();
        uris.extend(page["resources"].as_array().unwrap().iter().map(|resource| resource["uri"].clone()));
        params = json!({"cursor": page["nextCursor"]});
        page["nextCursor"].is_string()
    } {}
    assert_eq!(uris.len(), 100);
    let typed = json!({"ref": {"type": "ref/resource", "uri": "file://{+path}"}, "argument": {"name": "path", "value": "d/note 9"}});
    assert_eq!(
        client.request("completion/complete", typed)["result"]["completion"]["values"].as_array().unwrap().len(),
        11
    );
    assert_eq!(client.request("resources/read", json!({"uri": uris[7]}))["result"]["contents"][0]["text"], "text");
    let binary = format!("file://{}", world.put("b", [0, 1]).display());
    assert_eq!(client.request("resources/read", json!({"uri": binary}))["result"]["contents"][0]["blob"], "AAE=");
    assert_eq!(client.request("resources/read", json!({"uri": format!("{binary}x")}))["error"]["code"], -32002);
}

#[test]
fn client_roots_count_only_where_they_are_invited() {
    let world = World::new();
    world.put("sub/f", "");
    world.put("../other/f", "");
    let other = world.home.join("other");
    let sub = world.root.join("sub");
    let start = |arguments| Client::start(world.command(arguments), json!({"roots": {"listChanged": true}}));
    let call_with_roots = |client: &mut Client, roots: Value| {
        client.begin_call("list_allowed_directories", json!({}));
        let question = client.receive();
        assert_eq!(question["method"], "roots/list");
        client.send(json!({"id": question["id"], "result": {"roots": roots}}));
        client.reply().text
    };
    start(&["root"]).refused("read_text_file", json!({"path": other.join("f")}), "outside");

    let mut client = start(&[]);
    assert!(call_with_roots(&mut client, json!([{"uri": other}])).ends_with("other"));
    client.send(json!({"method": "notifications/roots/list_changed"}));
    client.request("ping", json!({}));
    assert!(call_with_roots(&mut client, json!([{"uri": format!("file://{}", sub.display())}])).ends_with("sub"));
    client.refused("read_text_file", json!({"path": other.join("f")}), "outside");

    let mut client = start(&["root:ro", "--trust-roots"]);
    call_with_roots(&mut client, json!([{"uri": other}, {"uri": sub}]));
    client.ok("write_file", json!({"path": other.join("f"), "content": "x"}));
    client.refused("write_file", json!({"path": "sub/f", "content": "x"}), "read-only");
}

#[test]
fn the_stateless_era_is_asked_for_roots_in_the_result() {
    let world = World::new();
    let mut client = Client::spawn(world.command(&[]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    });
    let mut call = json!({"name": "list_allowed_directories", "_meta": meta});
    assert_eq!(client.request("tools/call", call.clone())["result"]["inputRequests"]["roots"]["method"], "roots/list");
    call["inputResponses"] = json!({"roots": {"roots": [{"uri": world.root}]}});
    assert!(
        client.request("tools/call", call)["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains(world.root.to_str().unwrap())
    );
}

#[cfg(target_os = "linux")]
#[cfg(target_os = "linux")]
#[test]
fn a_long_walk_reports_progress_and_stops_when_cancelled() {
    let world = World::new();
    // Searching this takes hours, nearly all of it in a hole.
    let mut file = std::fs::File::options().write(true).open(world.put("endless", "line\n".repeat(100_000))).unwrap();
    std::io::Seek::seek(&mut file, std::io::SeekFrom::Start(1 << 40)).unwrap();
    std::io::Write::write_all(&mut file, b"\n").unwrap();
    let mut client = world.serve();
    let arguments = json!({"path": ".", "pattern": "absent"});
    client.send(json!({"id": "walk", "method": "tools/call", "params": {"name": "grep_files", "arguments": arguments, "_meta": {"progressToken": 5}}}));
    assert_eq!(client.receive()["params"]["progressToken"], 5);
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": "walk"}}));
    let is_open = || {
        let mut descriptors = std::fs::read_dir(format!("/proc/{}/fd", client.child.id())).unwrap().flatten();
        descriptors.any(|entry| entry.path().read_link().is_ok_and(|path| path.ends_with("endless")))
    };
    assert!((0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        !is_open()
    }));
}

#[test]
fn a_result_has_its_diff_and_the_kind_of_its_error_as_data() {
    let world = World::new();
    world.put("a.txt", "one\none\ntwo\n");
    world.put("b.bin", [0, 1, 2, 0, 255]);
    let mut client = world.serve();
    let edited = client.ok("edit_file", crate::harness::edit("a.txt", "two", "three"));
    assert!(edited.meta["diff"]["text"].as_str().unwrap().ends_with("-two\n+three\n"));
    assert_eq!(edited.meta["changes"], json!([{"path": "a.txt", "action": "modified"}]));
    client.ok("undo_change", json!({}));
    for (tool, arguments, kind) in [
        ("read_text_file", json!({"path": "../x"}), "denied"),
        ("read_text_file", json!({"path": "x"}), "not_found"),
        ("read_text_file", json!({"path": "b.bin"}), "not_text"),
        ("read_text_file", json!({"path": "a.txt", "head": 1, "tail": 1}), "refused"),
        ("move_file", json!({"source": "a.txt", "destination": "b.bin"}), "exists"),
        ("edit_file", crate::harness::edit("a.txt", "four", "x"), "no_match"),
        ("edit_file", crate::harness::edit("a.txt", "one", "x"), "ambiguous"),
        ("undo_change", json!({"id": edited.id}), "already_undone"),
    ] {
        assert_eq!(client.call(tool, arguments).meta, json!({"errorKind": kind}));
    }
}
