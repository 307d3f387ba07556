//! Finds where a client keeps its servers.

use std::path::Path;

use serde_json::Value;

/// The differences that cannot be told from an entry alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// The client has no variables, so `${X}` is meant for a shell.
    Literal,
    Gemini,
    /// `$X` is plain text.
    Cline,
    OpenCode,
    Common,
}

type Entries<'a> = Vec<(&'a str, &'a Value)>;

pub(super) fn find_servers<'a>(
    path: &Path,
    here: &Path,
    document: &'a Value,
) -> Result<(Dialect, Entries<'a>), String> {
    let expected = "found no servers; expected {\"mcpServers\": {\"NAME\": {\"command\": ...}}}";
    let root = document.as_object().ok_or(expected)?;
    let is_in = |name| path.parent().is_some_and(|folder| folder.ends_with(name));
    let by_path = if path.ends_with("claude_desktop_config.json") {
        Dialect::Literal
    } else if path.ends_with("cline_mcp_settings.json") {
        Dialect::Cline
    } else if is_in(".gemini") {
        Dialect::Gemini
    } else {
        Dialect::Common
    };
    let nested = &document["mcp"]["servers"];
    let tables = [
        ("mcpServers", &document["mcpServers"], by_path),
        ("mcpServers", &project(document, here)["mcpServers"], by_path),
        ("servers", &document["servers"], by_path),
        ("context_servers", &document["context_servers"], Dialect::Literal),
        ("mcp_servers", &document["mcp_servers"], Dialect::Literal),
        match nested.is_object() {
            true => ("mcp.servers", nested, by_path),
            // Gemini keeps other settings under this key.
            false if root.contains_key("mcpServers") || by_path == Dialect::Gemini => ("mcp", &Value::Null, by_path),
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
    } else if is_in(".codex") || is_in(".gemini") {
        return Err(expected.to_owned());
    }
    // llmbasedos has one server at the root, and humanus.cpp a table for each.
    if let (Some(name), true) = (document["name"].as_str(), is_entry(document)) {
        return Ok((by_path, vec![(name, document)]));
    }
    let entries: Entries<'a> =
        root.iter().filter(|(_, entry)| is_entry(entry)).map(|(name, entry)| (name.as_str(), entry)).collect();
    if entries.is_empty() { Err(expected.to_owned()) } else { Ok((by_path, entries)) }
}

/// Claude Code keeps the settings of each project under its folder.
fn project<'a>(document: &'a Value, here: &Path) -> &'a Value {
    let projects = &document["projects"];
    let name = here.to_string_lossy();
    // On Windows it writes the folder with either slash.
    projects.get(name.replace(std::path::MAIN_SEPARATOR, "/")).unwrap_or(&projects[&*name])
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Whether a list outside the server's entry turns it off, as Claude Code's and Gemini's can.
pub(super) fn is_turned_off(document: &Value, here: &Path, server: &str) -> bool {
    let names = |list| texts(list).any(|name| name == server);
    let allowed = &document["mcp"]["allowed"];
    names(&project(document, here)["disabledMcpServers"])
        || names(&document["mcp"]["excluded"])
        || (allowed.is_array() && !names(allowed))
}

/// The server's tools that are turned off outside its entry, as Gemini and opencode do it.
pub(super) fn tools_turned_off(document: &Value, server: &str) -> Vec<String> {
    let switches = document["tools"].as_object().into_iter().flatten().filter(|(_, on)| **on == false);
    let denials = document["permission"].as_object().into_iter().flatten().filter(|(_, rule)| **rule == "deny");
    let switched = switches.chain(denials).filter_map(|(name, _)| {
        name.strip_prefix(server).and_then(|rest| rest.strip_prefix('_').or((rest == "*").then_some(rest)))
    });
    let listed = texts(&document["excludeTools"]).chain(texts(&document["tools"]["exclude"]));
    let listed = listed.map(|name| name.strip_prefix(server).and_then(|rest| rest.strip_prefix("__")).unwrap_or(name));
    switched.chain(listed).map(str::to_owned).collect()
}

fn is_entry(value: &Value) -> bool {
    ["command", "url", "host"].iter().any(|key| value.get(key).is_some())
}
