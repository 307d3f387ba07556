//! What a call would change in a file, for the user who is asked to approve it.

use std::time::Duration;

use mcp_core::rmcp::model::JsonObject;
use mcp_core::{Hub, HubTool};
use serde_json::Value;

use crate::approval::reads_only;
use crate::calls::text_of;

pub(crate) async fn diff(hub: &Hub, tool: &HubTool, arguments: &JsonObject) -> Option<String> {
    let Some(edits) = arguments.get("edits").and_then(Value::as_array) else {
        return of_overwrite(hub, tool, arguments).await;
    };
    let side = |edit: &Value, key, sign| {
        Some(edit[key].as_str()?.lines().map(|line| format!("{sign}{line}\n")).collect::<String>())
    };
    let as_given = |edit| Some(format!("@@\n{}{}", side(edit, "oldText", '-')?, side(edit, "newText", '+')?));
    of_dry_run(hub, tool, arguments).await.or_else(|| edits.iter().map(as_given).collect())
}

/// Only our own server's dry run is known to write nothing.
async fn of_dry_run(hub: &Hub, tool: &HubTool, arguments: &JsonObject) -> Option<String> {
    let info = hub.status().into_iter().find(|status| status.name == tool.server)?.info?;
    if info.server_info.as_ref()?.name != "fs-server" || !tool.trusted || tool.tool.name != "edit_file" {
        return None;
    }
    let mut arguments = arguments.clone();
    arguments.insert("dryRun".into(), true.into());
    let (diff, failed) = text_of(hub.call_tool(tool, arguments, |_| {}).await);
    (!failed).then(|| diff.lines().filter(|line| !line.starts_with("```")).collect::<Vec<_>>().join("\n"))
}

/// `None` for a new file.
async fn of_overwrite(hub: &Hub, tool: &HubTool, arguments: &JsonObject) -> Option<String> {
    if tool.tool.name != "write_file" || arguments.get("append").is_some_and(|append| append == true) {
        return None;
    }
    let (path, new) = (arguments.get("path")?, arguments.get("content")?.as_str()?);
    let is_reader =
        |other: &HubTool| other.server == tool.server && other.tool.name == "read_text_file" && reads_only(other);
    let reader = hub.tools().into_iter().find(is_reader)?;
    let read = hub.call_tool(&reader, JsonObject::from_iter([("path".to_owned(), path.clone())]), |_| {}).await;
    let (old, false) = text_of(read) else { return None };
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old.as_str(), new);
    Some(format!("The file exists, and is replaced.\n{}", diff.unified_diff()))
}
