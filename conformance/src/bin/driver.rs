//! The client that the official conformance suite runs, built on mcp-core's public API.
//!
//! usage: driver URL. It connects, and uses everything that the server offers.
#![expect(clippy::print_stdout, reason = "tests read what it prints")]
#![expect(deprecated, reason = "the suite covers features that 2026-07-28 deprecates")]

use anyhow::{Context, Result};
use mcp_core::rmcp::model::*;
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{ClientHandler, ErrorData, RoleClient};
use mcp_core::{Config, Hub, Login, ServerSpec};
use serde_json::{Value, json};

/// The address that the suite's authorization server expects.
const CLIENT_METADATA: &str = "https://conformance-test.local/client-metadata.json";

struct User;

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

/// A value for each required property.
fn filled(schema: &Value) -> JsonObject {
    let value = |name: &str| match schema["properties"][name]["type"].as_str() {
        Some("number" | "integer") => json!(2),
        Some("boolean") => json!(true),
        _ => json!("text"),
    };
    schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(|name| (name.to_owned(), value(name)))
        .collect()
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            typed(json!({"elicitation": {}, "sampling": {}, "roots": {}})).unwrap_or_default(),
            Implementation::new("driver", "1"),
        )
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let form = &json!(request)["requestedSchema"];
        let mut content = filled(form);
        let fields = form["properties"].as_object().into_iter().flatten();
        content.extend(fields.filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))));
        typed(json!({"action": "accept", "content": content}))
    }

    async fn create_message(
        &self,
        _: CreateMessageRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<CreateMessageResult, ErrorData> {
        typed(json!({"role": "assistant", "content": {"type": "text", "text": "sampled"}, "model": "driver"}))
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        typed(json!({"roots": [{"uri": "file:///driver"}]}))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    mcp_core::log_to_stderr();
    let url = std::env::args().nth(1).context("usage: driver URL")?;
    let context: Value = serde_json::from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into()))?;
    let mut spec = ServerSpec::url("suite", &url);
    if let Some(id) = context["client_id"].as_str() {
        let text = |key: &str| context[key].as_str().map(str::to_owned);
        let has_no_user = text("name").is_some_and(|scenario| scenario.contains("client-credentials"));
        spec = match (text("private_key_pem").zip(text("signing_algorithm")), text("client_secret")) {
            (Some((pem, algorithm)), _) => spec.oauth_key(id, pem, algorithm),
            (None, Some(secret)) if has_no_user => spec.oauth_credentials(id, secret),
            (None, secret) => spec.oauth_client(id, secret),
        };
    }
    // The suite's sign-in page redirects at once, so fetching it is all that a browser would do.
    let login = Login::new("driver", |url| drop(tokio::spawn(reqwest::get(url.to_owned()))))
        .client_metadata_url(CLIENT_METADATA);
    let hub = Hub::builder().handler(User).login(login).connect(&Config::from_iter([spec])).await;
    hub.status().into_iter().find_map(|server| server.error).map_or(Ok(()), Err)?;

    let offered = hub
        .tools()
        .into_iter()
        .map(|tool| json!({"name": tool.name, "arguments": filled(&json!(tool.tool.input_schema))}))
        .collect();
    let mut subscription = None;
    if let Some(uri) = context["subscribe"].as_str() {
        subscription = Some(hub.subscribe("suite", uri).await?);
    }
    if !context["complete"].is_null() {
        println!(
            "completion: {:?}",
            hub.complete("suite", typed(context["complete"].clone())?).await?.completion.values
        );
    }
    for call in context["toolCalls"].as_array().unwrap_or(&offered) {
        let name = call["name"].as_str().unwrap_or_default();
        let arguments = call["arguments"].as_object().cloned().unwrap_or_default();
        let result = hub.call_with_progress(name, arguments, |step| println!("progress {}", step.progress)).await;
        println!(
            "{name}: {}",
            result.map_or_else(|error| error.to_string(), |result| json!(result.content).to_string())
        );
    }
    if let Some(subscription) = &mut subscription {
        println!("changed: {}", subscription.changed().await);
    }
    if context["awaitTool"].is_string() {
        while let changed = hub.changed()
            && hub.tools().iter().all(|tool| context["awaitTool"] != *tool.name)
        {
            changed.await;
        }
    }
    for resource in hub.resources("suite").await.unwrap_or_default() {
        println!("{}: {}", resource.uri, hub.read_resource("suite", &resource.uri).await.is_ok());
    }
    for prompt in hub.prompts("suite").await.unwrap_or_default() {
        println!("{}: {}", prompt.name, hub.get_prompt("suite", &prompt.name, JsonObject::new()).await.is_ok());
    }
    hub.close().await;
    Ok(())
}
