//! What a call would change, for the user who is asked to approve it.

use std::time::Duration;

use fs_server::host::Question;
use mcp_core::rmcp::model::JsonObject;
use mcp_core::{Hub, HubTool};
use serde_json::Value;

use crate::output::Output;
use crate::target::Target;

pub(crate) async fn diff(hub: &Hub, target: &Target) -> Option<String> {
    if overwritten_path(target).is_some() {
        return of_overwrite(hub, target).await;
    }
    if let Some(files) = &target.files
        && let Some(effect) = files.rehearse(&target.tool, &target.arguments).await
    {
        return Some(effect);
    }
    let side = |edit: &Value, key, sign| {
        Some(edit[key].as_str()?.lines().map(|line| format!("{sign}{line}\n")).collect::<String>())
    };
    let as_given = |edit| Some(format!("@@\n{}{}", side(edit, "oldText", '-')?, side(edit, "newText", '+')?));
    target.arguments.get("edits")?.as_array()?.iter().map(as_given).collect()
}

/// The file whose whole content the call sets, if it does.
pub(crate) fn overwritten_path(target: &Target) -> Option<&str> {
    let appends = target.arguments.get("append").is_some_and(|append| append == true);
    target.arguments.get("path")?.as_str().filter(|_| target.tool.tool.name == "write_file" && !appends)
}

/// The text that an overwrite would replace, if the same server can read it.
pub(crate) async fn present_text(hub: &Hub, target: &Target) -> Option<String> {
    let path = overwritten_path(target)?;
    if let Some(files) = &target.files {
        return files.inspect(Question::about(path).with_text()).await?.text;
    }
    let is_reader = |other: &HubTool| {
        other.server == target.tool.server && other.tool.name == "read_text_file" && other.reads_only()
    };
    let reader = hub.tools().into_iter().find(is_reader)?;
    let arguments = JsonObject::from_iter([("path".to_owned(), path.into())]);
    let read = Output::of(&reader.name, hub.call_tool(&reader, arguments, |_| {}).await).await;
    (!read.is_error()).then_some(read.text)
}

/// `None` for a new file.
async fn of_overwrite(hub: &Hub, target: &Target) -> Option<String> {
    let content = target.arguments.get("content")?;
    let new = content.as_str().map_or_else(|| format!("{content:#}\n"), str::to_owned);
    let (heading, old) = match present_text(hub, target).await {
        Some(old) => ("The file exists, and is replaced.".to_owned(), old),
        None => {
            let size = target.places.first().filter(|place| place.is_file())?.size;
            (
                format!("The file exists, with {size} bytes that are binary or too many to show, and is replaced."),
                String::new(),
            )
        }
    };
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
    Some(format!("{heading}\n{}", diff.unified_diff()))
}
