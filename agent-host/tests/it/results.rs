use agent_host::llm_backend::Location;
use agent_host::mcp_core::ServerSpec;
use agent_host::mcp_core::rmcp::model::*;
use agent_host::mcp_core::rmcp::service::RequestContext;
use agent_host::mcp_core::rmcp::{ErrorData, RoleServer, ServerHandler};
use agent_host::{Event, Failure};
use base64::prelude::*;
use fs_server::ErrorKind;
use serde_json::{Value, json};

use crate::rig::{Rig, Run, call, png};

/// Its one tool replies with this result, or with this error.
#[derive(Clone)]
struct Canned(Value);

impl ServerHandler for Canned {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![Tool::new("get", "Gets.", std::sync::Arc::default())]))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match serde_json::from_value(self.0.clone()) {
            Ok(error) => Err(error),
            Err(_) => Ok(serde_json::from_value::<CallToolResult>(self.0.clone()).unwrap().into()),
        }
    }
}

async fn get(reply: Value) -> Run {
    let mut rig = Rig::new(Location::Elsewhere, &[]).await;
    rig.connect([ServerSpec::embedded("canned", Canned(reply))]).await;
    rig.run("Go", &[&call("get", json!({})), "Got."]).await
}

#[tokio::test]
async fn structured_content_is_added_unless_the_text_says_the_same() {
    for (texts, data, seen) in [
        (vec!["4 boats"], json!({"berth": 4}), "4 boats\n{\"berth\":4}"),
        (vec![], json!({"berth": 4}), "{\"berth\":4}"),
        (vec!["{ \"berth\": 4 }"], json!({"berth": 4}), "{\"berth\":4}"),
        (vec!["Tern"], json!({"result": "Tern"}), "Tern"),
        (vec!["Tern", "7"], json!({"result": ["Tern", 7]}), "Tern\n7"),
    ] {
        let content: Vec<_> = texts.into_iter().map(ContentBlock::text).collect();
        assert_eq!(get(json!({"content": content, "structuredContent": data})).await.last(1), seen);
    }
}

#[tokio::test]
async fn a_blob_is_read_by_what_it_holds() {
    let blob = |kind: &str, bytes: &[u8]| json!({"content": [{"type": "resource", "resource": {"uri": "a://b", "mimeType": kind, "blob": BASE64_STANDARD.encode(bytes)}}]});
    assert!(get(blob("application/json", b"{\"tide\": 6}")).await.last(1).ends_with("{\"tide\": 6}"));
    assert!(get(blob("text/csv; charset=ISO-8859-1", b"caf\xe9")).await.last(1).ends_with("café"));
    assert!(get(blob("application/pdf", b"%PDF-1.4 stream")).await.last(1).contains("15 bytes of binary"));
    let run = get(blob("application/octet-stream", &png(9))).await;
    assert_eq!(run.requests[1].messages.last().unwrap().pictures().next().unwrap().size(), (9, 9));
}

#[tokio::test]
async fn a_picture_is_not_repeated_as_base64_and_a_broken_one_is_named() {
    let image = json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png(600))});
    let run = get(json!({"content": [image], "structuredContent": {"content": [image], "page": 3}})).await;
    assert!(run.last(1).len() < 200 && run.last(1).contains("\"page\":3"), "{}", run.last(1));
    let run = get(json!({"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]})).await;
    assert!(run.last(1).contains("cannot read the picture from get") && run.failures() == [None]);
}

#[tokio::test]
async fn an_errors_data_reaches_the_model() {
    let run = get(json!({"code": -32000, "message": "Too soon", "data": {"retryAfter": 30}})).await;
    assert!(run.last(1).contains("Too soon\n{\"retryAfter\":30}") && run.failures() == [Some(Failure::Server)]);
}

#[tokio::test]
async fn a_front_end_gets_the_diff_and_the_kind_of_a_failure() {
    let mut rig = Rig::new(Location::Elsewhere, &[("a.txt", "one\n")]).await;
    let edit = call("edit_file", json!({"path": "a.txt", "edits": [{"oldText": "one", "newText": "two"}]}));
    let run = rig.run("Go", &[&edit, &edit, "Done."]).await;
    assert!(matches!(run.failures()[..], [None, Some(Failure::Tool { file_error: Some(ErrorKind::NoMatch), .. })]));
    let has_diff =
        |event: &Event| matches!(event, Event::ToolResult { diff: Some(diff), .. } if diff.ends_with("-one\n+two\n"));
    assert!(run.events.iter().any(has_diff));
}

#[tokio::test]
async fn a_small_model_that_reads_a_picture_is_shown_it() {
    let mut rig = Rig::new(Location::InProcess, &[]).await;
    std::fs::write(rig.root.join("Map.PNG"), png(9)).unwrap();
    let run = rig.run("Look", &[&call("read_media_file", json!({"path": "Map.PNG"})), "Grey."]).await;
    assert_eq!(run.requests[1].messages.last().unwrap().pictures().count(), 1);
}
