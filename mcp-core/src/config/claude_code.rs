//! What Claude Code's settings files, which lie apart from its lists of servers, turn off.

use std::path::Path;

use serde_json::Value;

use super::document;
use super::error::ConfigError;

/// The user's and the project's settings. For any other client's config there are none.
pub(super) struct Settings(Vec<Value>);

impl Settings {
    pub fn beside(config: &Path, here: &Path) -> Result<Self, ConfigError> {
        let project = match config.file_name().and_then(|name| name.to_str()) {
            Some(".claude.json") => here,
            Some(".mcp.json") => config.parent().unwrap_or(here),
            _ => return Ok(Self(Vec::new())),
        };
        let own = std::env::home_dir().map(|home| home.join(".claude/settings.json"));
        let paths = ["settings.json", "settings.local.json"].map(|name| project.join(".claude").join(name));
        let found = own.into_iter().chain(paths).filter(|path| path.is_file());
        Ok(Self(found.map(|path| document::read(&path)).collect::<Result<_, _>>()?))
    }

    fn listed(&self, pointer: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |file| file.pointer(pointer)?.as_array()).flatten().filter_map(Value::as_str)
    }

    pub fn turns_off(&self, server: &str) -> bool {
        self.listed("/disabledMcpjsonServers").any(|name| name == server)
    }

    /// Globs for the server's tools that are denied.
    pub fn denied_tools(&self, server: &str) -> Vec<String> {
        let tools = |rule: &str| match rule.strip_prefix("mcp__")? {
            rest if rest == server || rest == "*" => Some("*".to_owned()),
            rest => Some(rest.strip_prefix(server)?.strip_prefix("__")?.to_owned()),
        };
        self.listed("/permissions/deny").filter_map(tools).collect()
    }
}
