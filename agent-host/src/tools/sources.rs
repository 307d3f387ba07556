//! What a server's result gives an answer to rest on.

use mcp_core::HubTool;
use mcp_core::extension::{Access, Preview};
use mcp_core::rmcp::model::JsonObject;
use serde_json::Value;

use super::output::Output;
use crate::Source;

/// A tool that says nothing may do either.
pub(crate) fn is_declared_to_write(tool: &HubTool) -> bool {
    tool.tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(false))
}

/// Each file that a call has read, with the part of the result that came from it.
pub(crate) fn of(tool: &HubTool, arguments: &JsonObject, preview: &Preview, output: &Output) -> Vec<(Source, String)> {
    let Output { text, details, .. } = output;
    if let Some(query) = details.query.as_ref().filter(|query| !query.sql.is_empty()) {
        let paths =
            arguments.get("paths").map(|paths| paths.as_array().map_or(std::slice::from_ref(paths), Vec::as_slice));
        let source = |path| (Source::query(path, &query.sql, query.matched.unwrap_or(query.rows)), String::new());
        return paths.unwrap_or_default().iter().filter_map(Value::as_str).map(source).collect();
    } else if !tool.hints.preview && preview.files.is_empty() && !is_declared_to_write(tool) {
        return vec![(Source::call(tool, arguments), text.clone())];
    } else if !tool.reads_only() {
        return Vec::new();
    } else if details.origins.is_empty() {
        let read = preview.files.iter().filter(|file| file.access == Access::Read);
        return read.map(|file| (Source::file(&file.path, []), text.clone())).collect();
    }
    let ends = details.origins.iter().skip(1).map(|next| next.start).chain([text.len()]);
    let stretch = |(origin, end): (&fs_server::Origin, usize)| {
        (Source::file(&origin.path, origin.place.clone()), text.get(origin.start..end).unwrap_or_default().to_owned())
    };
    details.origins.iter().zip(ends).map(stretch).collect()
}
