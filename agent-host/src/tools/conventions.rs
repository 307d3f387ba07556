//! What a call does to files, for a server that offers no preview, where its tool is like the official filesystem
//! server's.

use std::time::Duration;

use fs_server::{Action, FileChange};
use mcp_core::extension::{Access, Preview, PreviewedFile};
use mcp_core::rmcp::model::JsonObject;
use mcp_core::{Hub, HubTool};
use serde_json::Value;

use super::output::Output;

/// The values of the arguments that file tools take paths in.
fn paths(arguments: &JsonObject) -> impl Iterator<Item = &str> {
    let single = ["path", "source", "destination"].into_iter().filter_map(|key| arguments.get(key));
    let several = arguments.get("paths").and_then(Value::as_array).into_iter().flatten();
    single.chain(several).filter_map(Value::as_str)
}

/// The file whose whole content the call sets, if it does.
fn written<'a>(tool: &HubTool, arguments: &'a JsonObject) -> Option<&'a str> {
    let appends = arguments.get("append").is_some_and(|append| append == true);
    arguments.get("path")?.as_str().filter(|_| tool.tool.name == "write_file" && !appends)
}

/// The text that the call would overwrite, if the same server can read it.
async fn overwritten(hub: &Hub, tool: &HubTool, arguments: &JsonObject) -> Option<String> {
    let path = written(tool, arguments)?;
    let is_reader =
        |other: &HubTool| other.server == tool.server && other.tool.name == "read_text_file" && other.reads_only();
    let reader = hub.tools().into_iter().find(is_reader)?;
    let arguments = JsonObject::from_iter([("path".to_owned(), path.into())]);
    let read = Output::of(&reader.name, hub.call_tool(&reader, arguments, |_| {}).await).await;
    (!read.is_error()).then_some(read.text)
}

/// A file's path stands for its URI.
pub(super) async fn preview(hub: &Hub, tool: &HubTool, arguments: &JsonObject) -> Preview {
    let old = overwritten(hub, tool, arguments).await;
    let access = match &old {
        Some(old) if !old.is_empty() => Access::Overwrite,
        _ if tool.reads_only() => Access::Read,
        _ => Access::Change,
    };
    let mut preview = Preview::default();
    preview.files = paths(arguments).map(|path| PreviewedFile::new(path, path, access)).collect();
    preview.effect = old.map_or_else(|| of_edits(arguments), |old| of_overwrite(&old, arguments));
    preview
}

fn of_overwrite(old: &str, arguments: &JsonObject) -> Option<String> {
    let content = arguments.get("content")?;
    let new = content.as_str().map_or_else(|| format!("{content:#}\n"), str::to_owned);
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, &new);
    Some(format!("The file exists, and is replaced.\n{}", diff.unified_diff()))
}

/// The edits as they are given.
pub(super) fn of_edits(arguments: &JsonObject) -> Option<String> {
    let side = |edit: &Value, key, sign| {
        Some(edit[key].as_str()?.lines().map(|line| format!("{sign}{line}\n")).collect::<String>())
    };
    let as_given = |edit| Some(format!("@@\n{}{}", side(edit, "oldText", '-')?, side(edit, "newText", '+')?));
    arguments.get("edits")?.as_array()?.iter().map(as_given).collect()
}

/// The files whose whole text is in a call that has succeeded, or in its result.
pub(super) fn whole_files(tool: &HubTool, arguments: &JsonObject, output: &Output) -> Vec<String> {
    let is_set = |key| arguments.get(key).and_then(Value::as_u64).is_some_and(|number| number > 0);
    let reads_all = matches!(&*tool.tool.name, "read_text_file" | "read_file" | "read_multiple_files")
        && !["head", "tail", "startLine", "endLine", "offset"].into_iter().any(is_set)
        && output.details.next.is_none();
    let is_whole = reads_all || written(tool, arguments).is_some();
    paths(arguments).filter(|_| is_whole).map(str::to_owned).collect()
}

/// What a call that has succeeded did.
pub(super) fn change(tool: &HubTool, arguments: &JsonObject) -> Option<FileChange> {
    let text = |key| arguments.get(key).and_then(Value::as_str);
    match &*tool.tool.name {
        "write_file" | "edit_file" if arguments.get("dryRun") != Some(&Value::Bool(true)) => {
            Some(FileChange::new(text("path")?, Action::Modified))
        }
        "create_directory" => Some(FileChange::new(text("path")?, Action::Created)),
        "move_file" => Some(FileChange::moved(text("source")?, text("destination")?)),
        _ => None,
    }
}
