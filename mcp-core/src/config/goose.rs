//! goose's `config.yaml`, rewritten in the form that the other clients have.

use std::path::Path;

use serde_json::{Value, json};

use super::{document, error::ConfigError};

pub(super) fn is_its_config(document: &Value) -> bool {
    let mut extensions = document["extensions"].as_object().into_iter().flat_map(|table| table.values());
    extensions.any(|entry| entry["type"].is_string())
}

/// A document with `mcpServers`. The extensions that are built into goose are no servers, and are left out.
pub(super) fn servers(
    path: &Path,
    document: &Value,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Value, ConfigError> {
    let permissions = path.with_file_name("permission.yaml");
    let permissions = if permissions.is_file() { document::read(&permissions)? } else { Value::Null };
    let extensions = document["extensions"].as_object().into_iter().flatten();
    let servers = extensions.filter(|(_, entry)| !entry["cmd"].is_null() || !entry["uri"].is_null());
    let servers: Value = servers.map(|(name, entry)| (name.clone(), server(entry, variable))).collect();
    Ok(json!({"mcpServers": servers, "excludeTools": permissions["user"]["never_allow"]}))
}

fn server(entry: &Value, variable: &dyn Fn(&str) -> Option<String>) -> Value {
    let mut env = entry["envs"].as_object().cloned().unwrap_or_default();
    let mut missing = Vec::new();
    // goose keeps these in the system's keyring, where they are not looked for.
    for name in entry["env_keys"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        match variable(name) {
            Some(value) => drop(env.insert(name.to_owned(), value.into())),
            None if env.contains_key(name) => {}
            None => missing.push(name),
        }
    }
    let filled = |text: &Value| {
        let mut text = text.as_str()?.to_owned();
        for (name, value) in env.iter().filter_map(|(name, value)| Some((name, value.as_str()?))) {
            text = text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value);
        }
        Some(text)
    };
    let headers = entry["headers"].as_object().into_iter().flatten();
    json!({
        "enabled": entry["enabled"], "type": entry["type"], "command": entry["cmd"], "args": entry["args"], "cwd": entry["cwd"],
        "url": filled(&entry["uri"]), "headers": headers.map(|(name, value)| (name.clone(), filled(value))).collect::<Value>(),
        "env": env, "required_env": missing, "tool_timeout_sec": entry["timeout"], "available_tools": entry["available_tools"],
    })
}
