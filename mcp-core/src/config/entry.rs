//! Reads one server's entry, under any of the names that clients give its fields.

use std::time::Duration;

use serde_json::Value;

use super::dialect::Dialect;
use super::filter::Filter;
use super::variables::Variables;
use super::{Endpoint, OAuthClient, OwnCredentials, Program, Remote, RemoteKind, ServerSpec};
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
        for variable in self.list(&["required_env"])?.unwrap_or_default() {
            self.variables.required(&variable)?;
        }
        let mut spec = ServerSpec::new(name, self.endpoint()?);
        spec.filter = Filter::of(self.value)?;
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
            _ if kind == "builtin" => Err("it is built into another client, and is no MCP server".to_owned()),
            _ => Err("its entry needs a `command` or a `url`".to_owned()),
        }
    }

    fn program(self, command: &'a Value) -> Result<Program, String> {
        // Zed's older form nests path, args and env.
        let entry = if command.is_object() { Entry { value: command, ..self } } else { self };
        let cwd =
            self.text(&["cwd"])?.map(|cwd| self.variables.path(&cwd)).or_else(|| self.variables.default_folder.clone());
        let mut words = match command {
            Value::String(line) => {
                let whole = self.variables.expand(line)?;
                match super::command_line::split(line, &whole, cwd.as_deref().unwrap_or(&self.variables.here))? {
                    Some(words) => words.iter().map(|word| self.variables.expand(word)).collect::<Result<_, _>>()?,
                    None => vec![whole],
                }
            }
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
        Ok(Program { command, args: words, env, cwd })
    }

    fn remote(self, url: &str, kind: &str) -> Result<Remote, String> {
        let mut remote = Remote::parse(url)?;
        if kind == "sse" && remote.kind == RemoteKind::Streamable {
            remote.kind = RemoteKind::Sse;
        }
        remote.headers = self.headers()?;
        for (name, variable) in self.table(&["env_http_headers"])? {
            remote.headers.push((name, self.variables.required(&variable.unwrap_or_default())?));
        }
        if let Some(variable) = self.text(&["bearer_token_env_var"])? {
            let token = self.variables.required(&variable)?;
            remote.headers.push(("Authorization".to_owned(), format!("Bearer {token}")));
        }
        if let Some((_, value)) = self.field(&["oauth", "auth"]) {
            remote.oauth = Entry { value, ..self }.oauth()?;
        }
        if remote.oauth.scopes.is_empty() {
            remote.oauth.scopes = self.scopes()?;
        }
        Ok(remote)
    }

    /// A table, or mcphost's list of `Name: value`.
    fn headers(self) -> Result<Vec<(String, String)>, String> {
        let keys = &["headers", "http_headers"];
        if self.field(keys).is_none_or(|(_, value)| !value.is_array()) {
            return Ok(self.table(keys)?.into_iter().filter_map(|(name, value)| Some((name, value?))).collect());
        }
        let header = |line: &String| {
            let (name, value) =
                line.split_once(':').ok_or("each of its `headers` must be written as \"Name: value\"")?;
            Ok((name.trim().to_owned(), value.trim().to_owned()))
        };
        self.list(keys)?.unwrap_or_default().iter().map(header).collect()
    }

    fn scopes(self) -> Result<Vec<String>, String> {
        let keys = &["scopes", "scope"];
        if self.field(keys).is_some_and(|(_, value)| value.is_array()) {
            return Ok(self.list(keys)?.unwrap_or_default());
        }
        Ok(self.text(keys)?.unwrap_or_default().replace(',', " ").split_whitespace().map(str::to_owned).collect())
    }

    fn oauth(self) -> Result<OAuthClient, String> {
        let id = self.text(&["clientId", "CLIENT_ID", "client_id"])?;
        let secret = self.text(&["clientSecret", "CLIENT_SECRET", "client_secret"])?;
        let is_own = self.text(&["grantType", "grant_type"])?.is_some_and(|grant| grant == "client_credentials");
        let own = match self.text(&["privateKey"])? {
            _ if !is_own => None,
            Some(pem) if id.is_some() => Some(OwnCredentials::Key {
                pem,
                algorithm: self.text(&["algorithm"])?.unwrap_or_else(|| "RS256".into()),
            }),
            None if id.is_some() && secret.is_some() => Some(OwnCredentials::Secret),
            _ => return Err("client_credentials needs `clientId`, and `clientSecret` or `privateKey`".to_owned()),
        };
        // A client that was registered for Claude Code has this address.
        let by_port = self.text(&["callbackPort"])?.map(|port| format!("http://localhost:{port}/callback"));
        let redirect = self.text(&["redirectUri", "redirect_uri"])?.or(by_port);
        Ok(OAuthClient { id, secret, scopes: self.scopes()?, redirect, own })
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
