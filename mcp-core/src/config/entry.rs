//! Reads one server's entry, under any of the names that clients give its fields.

use std::time::Duration;

use serde_json::Value;

use super::dialect::Dialect;
use super::variables::Variables;
use super::{Endpoint, OAuthClient, Program, Remote, RemoteKind, ServerSpec};
use plumbing::text::read_settings;

/// `None` for a disabled server.
pub(super) fn read(name: &str, entry: &Value, variables: &Variables<'_>) -> Option<ServerSpec> {
    if entry["disabled"] == true || entry["disabled"] == "true" || entry["enabled"] == false {
        return None;
    }
    let spec = Entry { value: entry, variables }.spec(name);
    Some(spec.unwrap_or_else(|reason| ServerSpec::new(name, Endpoint::Broken(reason))))
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    value: &'a Value,
    variables: &'a Variables<'a>,
}

impl<'a> Entry<'a> {
    fn spec(self, name: &str) -> Result<ServerSpec, String> {
        let mut spec = ServerSpec::new(name, self.endpoint()?);
        spec.include = self.list(&["includeTools", "enabled_tools"])?;
        spec.exclude = self.list(&["excludeTools", "disabled_tools", "disabledTools"])?.unwrap_or_default();
        spec.trusted = self.value["trust"].as_bool();
        spec.start_timeout = self.seconds("startup_timeout_sec", 1.0)?.or(self.seconds("startup_timeout_ms", 0.001)?);
        // Cline counts `timeout` in seconds, up to an hour, and the others in milliseconds.
        let cline = self.field(&["autoApprove", "alwaysAllow", "disabled"]).is_some();
        let in_seconds = self.value["timeout"].as_f64().is_some_and(|n| n < 1000.0 || (cline && n <= 3600.0));
        let timeout = self.seconds("timeout", if in_seconds { 1.0 } else { 0.001 })?;
        // For opencode it is the time to list the tools.
        let (for_start, for_calls) =
            if self.variables.dialect == Dialect::OpenCode { (timeout, None) } else { (None, timeout) };
        spec.start_timeout = spec.start_timeout.or(for_start);
        spec.call_timeout = self.seconds("tool_timeout_sec", 1.0)?.or(for_calls);
        Ok(spec)
    }

    fn endpoint(self) -> Result<Endpoint, String> {
        let kind = self.text(&["type", "transportType", "protocol"])?.unwrap_or_default().to_lowercase();
        let url = match (self.text(&["httpUrl", "url", "serverUrl"])?, self.text(&["host"])?, self.text(&["port"])?) {
            (None, Some(host), Some(port)) => Some(format!("http://{host}:{port}/sse")),
            (url, ..) => url,
        };
        match (self.field(&["command"]), url) {
            (Some((_, command)), url) if url.is_none() || matches!(&*kind, "" | "stdio" | "local") => {
                self.program(command).map(Endpoint::Program)
            }
            (_, Some(url)) => self.remote(&url, &kind).map(Endpoint::Remote),
            _ => Err("its entry needs a `command` or a `url`".to_owned()),
        }
    }

    fn program(self, command: &'a Value) -> Result<Program, String> {
        // Zed's older form nests path, args and env.
        let entry = if command.is_object() { Entry { value: command, ..self } } else { self };
        let mut words = match command {
            Value::Array(_) => self.list(&["command"])?.unwrap_or_default(),
            _ => Vec::from_iter(entry.text(&["command", "path"])?),
        };
        // A program such as mcp-remote fills in by itself what its entry's `env` defines.
        let own = |name: &str| {
            self.variables.optional(name).or_else(|| entry.value["env"].get(name).map(|_| format!("${{{name}}}")))
        };
        words.extend(
            Entry { variables: &self.variables.with_lookup(&own), ..entry }.list(&["args"])?.unwrap_or_default(),
        );
        if words.first().is_none_or(|command| command.trim().is_empty()) {
            return Err("its `command` is empty".to_owned());
        }
        // No shell starts the program, so none does this.
        for word in words.iter_mut().filter(|word| word.starts_with('~')) {
            *word = plumbing::home::expand(&word).to_string_lossy().into_owned();
        }
        let command = words.remove(0);
        let mut env = Vec::new();
        for passed in self.value["env_vars"].as_array().into_iter().flatten() {
            let name = self.scalar("env_vars", passed.get("name").unwrap_or(passed))?;
            env.extend(self.variables.optional(&name).map(|value| (name, Some(value))));
        }
        if let Some(file) = self.text(&["envFile"])? {
            let text =
                read_settings(&self.variables.path(&file)).map_err(|error| format!("cannot read {file}: {error}"))?;
            env.extend(super::env_file::parse(&text).into_iter().map(|(name, value)| (name, Some(value))));
        }
        env.extend(entry.table(&["env", "environment"])?);
        let cwd =
            self.text(&["cwd"])?.map(|cwd| self.variables.path(&cwd)).or_else(|| self.variables.default_folder.clone());
        Ok(Program { command, args: words, env, cwd })
    }

    fn remote(self, url: &str, kind: &str) -> Result<Remote, String> {
        let mut remote = Remote::parse(url)?;
        if kind == "sse" && remote.kind == RemoteKind::Streamable {
            remote.kind = RemoteKind::Sse;
        }
        let headers = self.table(&["headers", "http_headers"])?;
        remote.headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        for (name, variable) in self.table(&["env_http_headers"])? {
            remote.headers.push((name, self.variables.required(&variable.unwrap_or_default())?));
        }
        if let Some(variable) = self.text(&["bearer_token_env_var"])? {
            let token = self.variables.required(&variable)?;
            remote.headers.push(("Authorization".to_owned(), format!("Bearer {token}")));
        }
        if let Some((_, value)) = self.field(&["oauth", "auth"]) {
            let oauth = Entry { value, ..self };
            remote.oauth = OAuthClient {
                id: oauth.text(&["clientId", "CLIENT_ID", "client_id"])?,
                secret: oauth.text(&["clientSecret", "CLIENT_SECRET", "client_secret"])?,
                scopes: oauth.list(&["scopes"])?.unwrap_or_default(),
                callback_port: value["callbackPort"].as_u64().and_then(|port| port.try_into().ok()),
            };
        }
        Ok(remote)
    }

    fn field(self, keys: &[&'static str]) -> Option<(&'static str, &'a Value)> {
        keys.iter().find_map(|key| Some((*key, self.value.get(key).filter(|value| !value.is_null())?)))
    }

    fn scalar(self, key: &str, value: &Value) -> Result<String, String> {
        match value {
            Value::String(text) => self.variables.expand(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("`{key}` holds a value that is not text")),
        }
    }

    fn text(self, keys: &[&'static str]) -> Result<Option<String>, String> {
        self.field(keys).map(|(key, value)| self.scalar(key, value)).transpose()
    }

    fn list(self, keys: &[&'static str]) -> Result<Option<Vec<String>>, String> {
        let Some((key, value)) = self.field(keys) else { return Ok(None) };
        let items = value.as_array().ok_or_else(|| format!("`{key}` must be a list, such as [\"a\", \"b\"]"))?;
        items.iter().map(|item| self.scalar(key, item)).collect::<Result<_, _>>().map(Some)
    }

    fn table(self, keys: &[&'static str]) -> Result<Vec<(String, Option<String>)>, String> {
        let Some((key, value)) = self.field(keys) else { return Ok(Vec::new()) };
        let table = value.as_object().ok_or_else(|| format!("`{key}` must map names to values"))?;
        let value = |value: &Value| (!value.is_null()).then(|| self.scalar(key, value)).transpose();
        table.iter().map(|(name, member)| Ok((name.clone(), value(member)?))).collect()
    }

    fn seconds(self, key: &'static str, unit: f64) -> Result<Option<Duration>, String> {
        const YEAR: f64 = 365.0 * 86_400.0;
        let Some(text) = self.text(&[key])? else { return Ok(None) };
        let number = text.parse::<f64>().ok().filter(|number| *number >= 0.0);
        let seconds = number.ok_or_else(|| format!("`{key}` must be a positive number"))? * unit;
        Ok((seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(YEAR))))
    }
}
