use serde_json::{Value, json};

use crate::harness::{Client, World, edit, snapshot};

fn context(client: &mut Client, tools: &[&str], query: &str) -> Value {
    let params = json!({"tools": tools, "query": query, "nameBytes": 500, "passageBytes": 500});
    client.request("mcp-hearth/context", params)["result"]["sources"].clone()
}

fn preview(client: &mut Client, name: &str, arguments: Value) -> Value {
    client.request("mcp-hearth/preview", json!({"name": name, "arguments": arguments, "effect": true}))["result"]
        .clone()
}

#[test]
fn it_is_declared_with_its_version() {
    let world = World::new();
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let reply = Client::spawn(world.command(&["root"])).request("initialize", hello);
    assert_eq!(reply["result"]["capabilities"]["extensions"], json!({"mcp-hearth/host": {"version": 1}}));
}

#[test]
fn the_plain_set_is_the_one_that_the_flag_lists() {
    let world = World::new();
    let by_flag = world.serve_with(&["root", "--tools", "plain"]).request("tools/list", json!({}));
    assert_eq!(world.serve().request("mcp-hearth/tools", json!({}))["result"]["tools"], by_flag["result"]["tools"]);
}

#[test]
fn context_shows_only_what_the_named_tools_could() {
    let world = World::new();
    world.put("boat.txt", "The berth is 14.\n");
    let mut client = world.serve();
    assert_eq!(context(&mut client, &["write_file", "nothing"], "berth"), json!([]));
    let names = &context(&mut client, &["list_directory"], "berth")[0];
    assert_eq!((&names["entries"], &names["passages"]), (&json!([{"path": "boat.txt"}]), &json!([])));
    let both = &context(&mut client, &["list_directory", "read_file"], "berth")[0];
    assert_eq!(both["passages"][0]["text"], "The berth is 14.\n");
}

#[test]
fn a_name_is_called_absent_only_where_the_query_names_no_file_that_exists() {
    let world = World::new();
    world.put("a.txt", "");
    let mut client = world.serve();
    let mut absent = |query| context(&mut client, &["list_directory"], query)[0]["absent"].clone();
    assert_eq!([absent("Read b.txt"), absent("Rename a.txt to b.txt")], [json!(["b.txt"]), json!([])]);
}

#[test]
fn a_missing_path_gives_those_like_it() {
    let world = World::new();
    for name in ["2024/invoice.txt", "invoices.txt", "other.txt"] {
        world.put(name, "");
    }
    let params = json!({"tools": ["list_directory"], "missing": "2025/invoice.txt"});
    let source = &world.serve().request("mcp-hearth/context", params)["result"]["sources"][0];
    assert_eq!((&source["sameName"], &source["similar"]), (&json!(["2024/invoice.txt"]), &json!(["invoices.txt"])));
}

#[test]
fn a_preview_has_the_effect_and_changes_nothing() {
    let world = World::new();
    world.put("a.txt", "one\n");
    let before = snapshot(&world.root);
    let mut client = world.serve();
    for (name, arguments, effect) in [
        ("edit_file", edit("a.txt", "one", "two"), "-one\n+two"),
        ("replace_text", json!({"path": "a.txt", "old": "one", "new": "two"}), "-one\n+two"),
        ("write_file", json!({"path": "a.txt", "content": "two\n"}), "-one\n+two"),
        ("delete_file", json!({"path": "*.txt"}), "delete a.txt"),
        ("move_into_folder", json!({"path": "a.txt", "folder": "new"}), "move a.txt -> new/a.txt"),
        ("move_file", json!({"source": "a.txt", "destination": "new"}), "has lost the extension"),
    ] {
        let preview = preview(&mut client, name, arguments);
        assert!(preview["effect"].as_str().unwrap().contains(effect), "{name}: {preview}");
    }
    assert_eq!(snapshot(&world.root), before);
}

#[test]
fn a_preview_tells_an_overwrite_from_other_writes() {
    let world = World::new();
    world.put("full", "x");
    world.put("empty", "");
    let mut client = world.serve();
    for (path, append, access) in [
        ("full", json!(false), "overwrite"),
        ("full", json!("true"), "change"),
        ("empty", json!(false), "change"),
        ("new", json!(false), "change"),
    ] {
        let preview = preview(&mut client, "write_file", json!({"path": path, "content": "y", "append": append}));
        assert_eq!(preview["files"][0]["access"], access, "{path} {append}");
    }
}

#[test]
fn a_preview_finds_a_secret_in_any_form_that_a_call_takes() {
    let world = World::new();
    world.put("deploy", "-----BEGIN RSA PRIVATE KEY-----\n");
    let mut client = world.serve();
    for paths in [json!(["/outside", "deploy"]), json!("[\"deploy\"]")] {
        let files = &preview(&mut client, "read_multiple_files", json!({"paths": paths}))["files"];
        assert_eq!((files.as_array().unwrap().len(), &files[0]["isSecret"]), (1, &json!(true)), "{paths}");
    }
}

#[test]
fn a_result_names_the_files_that_it_shows_whole() {
    let world = World::new();
    world.put("a.txt", "one\ntwo\n");
    let mut client = world.serve();
    let uri = preview(&mut client, "read_text_file", json!({"path": "./a.txt"}))["files"][0]["uri"].clone();
    assert_eq!(client.ok("read_text_file", json!({"path": "a.txt"})).meta["wholeFiles"], json!([uri]));
    assert_eq!(client.ok("read_text_file", json!({"path": "a.txt", "head": 1})).meta["wholeFiles"], Value::Null);
}

#[test]
fn a_bad_request_gets_an_error_that_names_the_cause() {
    let world = World::new();
    let mut client = world.serve();
    for (method, params, code, cause) in [
        ("mcp-hearth/other", json!({}), -32601, "mcp-hearth/other"),
        ("mcp-hearth/preview", json!({}), -32602, "name"),
        ("mcp-hearth/preview", json!({"name": "teleport"}), -32602, "teleport"),
        ("mcp-hearth/context", json!({"nameBytes": 1 << 30}), -32602, "at most"),
    ] {
        let error = &client.request(method, params)["error"];
        assert_eq!(error["code"], code);
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
}
