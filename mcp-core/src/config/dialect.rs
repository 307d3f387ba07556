//! Finds where a client keeps its servers.

use std::path::Path;

use serde_json::Value;

/// The differences that cannot be told from an entry alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// The client has no variables, so `${X}` is meant for a shell.
    Literal,
    Gemini,
    OpenCode,
    Common,
}

type Entries<'a> = Vec<(&'a str, &'a Value)>;

pub(super) fn find_servers<'a>(path: &Path, document: &'a Value) -> Result<(Dialect, Entries<'a>), String> {
    let expected = "found no servers; expected {\"mcpServers\": {\"NAME\": {\"command\": ...}}}";
    let root = document.as_object().ok_or(expected)?;
    let by_path = if path.ends_with("claude_desktop_config.json") {
        Dialect::Literal
    } else if path.parent().is_some_and(|folder| folder.ends_with(".gemini")) {
        Dialect::Gemini
    } else {
        Dialect::Common
    };
    // Claude Code keeps the servers of each project under its folder.
    let here = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
    let project = here.map_or(&Value::Null, |here| &document["projects"][here]["mcpServers"]);
    let nested = &document["mcp"]["servers"];
    let tables = [
        ("mcpServers", &document["mcpServers"], by_path),
        ("mcpServers", project, by_path),
        ("servers", &document["servers"], by_path),
        ("context_servers", &document["context_servers"], by_path),
        ("mcp_servers", &document["mcp_servers"], Dialect::Literal),
        match nested.is_object() {
            true => ("mcp.servers", nested, by_path),
            // Gemini keeps other settings under this key.
            false if root.contains_key("mcpServers") => ("mcp", &Value::Null, by_path),
            false => ("mcp", &document["mcp"], Dialect::OpenCode),
        },
    ];
    let mut found: Option<(Dialect, Entries<'a>)> = None;
    for (key, table, dialect) in tables.into_iter().filter(|(_, table, _)| !table.is_null()) {
        let table = table.as_object().ok_or_else(|| format!("`{key}` must be an object that maps names to servers"))?;
        found.get_or_insert((dialect, Vec::new())).1.extend(table.iter().map(|(name, entry)| (name.as_str(), entry)));
    }
    if let Some(found) = found {
        return Ok(found);
    }
    // llmbasedos has one server at the root, and humanus.cpp a table for each.
    if let (Some(name), true) = (document["name"].as_str(), is_entry(document)) {
        return Ok((by_path, vec![(name, document)]));
    }
    let entries: Entries<'a> =
        root.iter().filter(|(_, entry)| is_entry(entry)).map(|(name, entry)| (name.as_str(), entry)).collect();
    if entries.is_empty() { Err(expected.to_owned()) } else { Ok((by_path, entries)) }
}

fn is_entry(value: &Value) -> bool {
    ["command", "url", "host"].iter().any(|key| value.get(key).is_some())
}
