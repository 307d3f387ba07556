//! The audit log and the metrics. Neither holds an argument, a prompt or a key.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;

const MAX_LOG_BYTES: u64 = 100 << 20;

pub struct Audit {
    path: PathBuf,
    state: Mutex<State>,
}

struct State {
    file: File,
    bytes: u64,
    /// The count and the seconds of each kind of request and outcome.
    requests: BTreeMap<(&'static str, &'static str), (u64, f64)>,
    tokens: u64,
}

/// One request. It is logged when it is dropped, so one that is cancelled is logged too.
pub struct Entry<'a> {
    audit: &'a Audit,
    pub user: String,
    pub key: Option<String>,
    kind: &'static str,
    name: String,
    pub outcome: &'static str,
    pub tokens: u64,
    start: Instant,
}

fn append(path: &Path) -> std::io::Result<File> {
    store::private_file(path).and_then(|_| File::options().append(true).open(path))
}

impl Audit {
    pub fn open(path: &Path) -> Result<Self> {
        let file = append(path).with_context(|| path.display().to_string())?;
        Ok(Self {
            path: path.to_owned(),
            state: Mutex::new(State { bytes: file.metadata()?.len(), file, requests: BTreeMap::new(), tokens: 0 }),
        })
    }

    pub fn begin(&self, kind: &'static str, name: &str) -> Entry<'_> {
        // A URI's query, user and password may be secrets.
        let name = name.split('?').next().unwrap_or(name);
        let public = name.split_once("://").and_then(|(scheme, rest)| {
            let (user, _) = rest.split('/').next()?.rsplit_once('@')?;
            Some(format!("{scheme}://{}", &rest[user.len() + 1..]))
        });
        let name = plumbing::text::abridged(public.as_deref().unwrap_or(name), 200);
        Entry {
            audit: self,
            user: String::new(),
            key: None,
            kind,
            name,
            outcome: "cancelled",
            tokens: 0,
            start: Instant::now(),
        }
    }

    /// Prometheus's text format.
    pub fn metrics(&self, servers: &[mcp_core::ServerStatus]) -> String {
        let state = self.state.lock();
        let series = |name: &str, value: fn(&(u64, f64)) -> String| {
            let lines = state.requests.iter().map(|((kind, outcome), totals)| {
                format!("{name}{{kind=\"{kind}\",outcome=\"{outcome}\"}} {}\n", value(totals))
            });
            format!("# TYPE {name} counter\n{}", lines.collect::<String>())
        };
        let up = servers.iter().filter(|server| server.error.is_none() && server.info.is_some()).count();
        format!(
            "{}{}# TYPE gateway_tokens_total counter\ngateway_tokens_total {}\n# TYPE gateway_servers gauge\n\
             gateway_servers{{state=\"up\"}} {up}\ngateway_servers{{state=\"down\"}} {}\n",
            series("gateway_requests_total", |totals| totals.0.to_string()),
            series("gateway_request_seconds_total", |totals| totals.1.to_string()),
            state.tokens,
            servers.len() - up
        )
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let Self { audit, user, key, kind, name, outcome, tokens, start } = &*self;
        let time = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true);
        let seconds = start.elapsed().as_secs_f64();
        let line = json!({"time": time, "user": user, "key": key, "kind": kind, "name": name, "outcome": outcome, "ms": (seconds * 1e4).round() / 10.0, "tokens": tokens}).to_string() + "\n";
        let mut state = audit.state.lock();
        let totals = state.requests.entry((kind, outcome)).or_default();
        *totals = (totals.0 + 1, totals.1 + seconds);
        state.tokens += tokens;
        state.bytes += line.len() as u64;
        let mut written = state.file.write_all(line.as_bytes());
        if state.bytes > MAX_LOG_BYTES {
            state.bytes = 0;
            written = std::fs::rename(&audit.path, audit.path.with_added_extension("1"))
                .and_then(|()| append(&audit.path))
                .map(|file| state.file = file);
        }
        if let Err(error) = written {
            tracing::warn!("cannot write {}: {error}", audit.path.display());
        }
    }
}
