//! Reads results one item at a time, so that one bad tool or content block does not fail the rest.

use rmcp::model::{CallToolResult, ContentBlock, ServerResult};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) fn as_json(result: ServerResult) -> Value {
    serde_json::to_value(result).unwrap_or_default()
}

/// The readable items under `key`, and a note for each other one.
pub(super) fn items<T: DeserializeOwned>(page: &mut Value, key: &str, notes: &mut Vec<String>) -> Vec<T> {
    let Some(Value::Array(items)) = page.get_mut(key).map(Value::take) else {
        notes.push(format!("its list has no `{key}`"));
        return Vec::new();
    };
    let read = |mut item: Value| {
        if key == "tools"
            && let Some(tool) = item.as_object_mut()
            && tool.get("inputSchema").is_none_or(Value::is_null)
        {
            tool.insert("inputSchema".to_owned(), json!({"type": "object"}));
        }
        let name = item["name"].to_string();
        serde_json::from_value(item).map_err(|error| notes.push(format!("left {name} out of its {key}: {error}"))).ok()
    };
    items.into_iter().filter_map(read).collect()
}

/// Makes an `initialize` result of one that lacks a version, or says `true` for a capability.
pub(super) fn greeting(result: &mut ServerResult) {
    let ServerResult::CustomResult(custom) = result else { return };
    let Some(mut value) = Some(&custom.0).filter(|value| value["protocolVersion"].is_string()).cloned() else { return };
    let offered = value["capabilities"].as_object().into_iter().flatten().filter(|(_, offer)| **offer != false);
    value["capabilities"] =
        offered.map(|(name, offer)| (name.clone(), if *offer == true { json!({}) } else { offer.clone() })).collect();
    let text = |key: &str| value["serverInfo"][key].as_str().unwrap_or_default().to_owned();
    value["serverInfo"] = json!({"name": text("name"), "version": text("version")});
    if let Ok(repaired) = serde_json::from_value(value) {
        *result = ServerResult::InitializeResult(repaired);
    }
}

/// A block of an unknown type is passed on as its JSON text.
pub(super) fn call_result(result: ServerResult) -> Result<CallToolResult, serde_json::Error> {
    if let ServerResult::CallToolResult(result) = result {
        return Ok(result);
    }
    let mut value = as_json(result);
    if let Some(result) = value.as_object_mut() {
        let blocks = match result.remove("content") {
            Some(Value::Array(blocks)) => blocks,
            // A result in no known shape is passed on whole.
            None if !result.is_empty() && !result.contains_key("structuredContent") => vec![result.clone().into()],
            None | Some(Value::Null) => Vec::new(),
            Some(block) => vec![block],
        };
        let readable = blocks.into_iter().map(|block| {
            let text = || block.as_str().map_or_else(|| block.to_string(), str::to_owned);
            serde_json::from_value(block.clone()).unwrap_or_else(|_| ContentBlock::text(text()))
        });
        result.insert("content".to_owned(), serde_json::to_value(readable.collect::<Vec<_>>())?);
    }
    serde_json::from_value(value)
}
