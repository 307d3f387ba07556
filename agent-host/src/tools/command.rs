//! A call of `run_command`: what the user must know of it, and its run.

use std::path::PathBuf;
use std::time::Duration;

use mcp_core::rmcp::model::JsonObject;
use serde_json::Value;

use super::output::Output;
use super::shell::{Ending, Order, Ran, Shell};
use super::watch::{Watching, some_of};
use crate::error::Result;
use crate::event::Reporter;
use crate::{Event, Failure};

const DEFAULT_SECONDS: u64 = 120;
const MAX_SECONDS: u64 = 3600;
/// Linux takes no longer argument, and Windows far less.
const MAX_LINE_BYTES: usize = 100_000;

pub(super) struct Command<'a> {
    shell: &'a Shell,
    pub line: String,
    timeout: Duration,
    output_bytes: usize,
}

/// How far a command would be confined now.
pub(super) struct Confinement {
    /// What the user must know first.
    pub cautions: Vec<String>,
    /// Whether the sandbox keeps it from every secret that is known.
    pub is_kept_from_secrets: bool,
    /// The secrets in the folder that the sandbox cannot cover.
    pub exposed: Vec<String>,
    guarded: Vec<PathBuf>,
}

impl<'a> Command<'a> {
    pub fn new(shell: &'a Shell, arguments: &JsonObject, output_bytes: usize) -> Result<Self, Output> {
        let line = arguments.get("command").and_then(Value::as_str).unwrap_or_default().trim();
        let seconds = arguments.get("timeout").and_then(Value::as_f64).filter(|seconds| *seconds > 0.0);
        let seconds = seconds.map_or(DEFAULT_SECONDS, |seconds| seconds.ceil() as u64).min(MAX_SECONDS);
        if line.is_empty() || line.len() > MAX_LINE_BYTES || line.contains('\0') {
            return Err(Output::impossible(format!("command must have 1 to {MAX_LINE_BYTES} bytes, and no NUL.")));
        }
        Ok(Self { shell, line: line.to_owned(), timeout: Duration::from_secs(seconds), output_bytes })
    }

    /// `watching` is `None` where the folder could not be looked at.
    pub fn confinement(&self, watching: Option<&Watching>) -> Confinement {
        let shell = self.shell;
        let mut cautions = Vec::new();
        let mut guarded: Vec<_> = shell.private_inside().collect();
        let has_sandbox = Shell::has_sandbox();
        if !has_sandbox {
            let rights = "It has all of your rights, and only its changes in the folder can be undone.";
            cautions.push(format!("There is no sandbox here. {rights}"));
        }
        match watching {
            Some(Watching { baseline, .. }) => guarded.extend(baseline.guarded.iter().cloned()),
            None => cautions.push("It can read any secret in the folder.".into()),
        }
        let mut exposed = Vec::new();
        if !has_sandbox {
            guarded.clear();
        } else if !guarded.is_empty() && !shell.has_own_mounts() {
            let name =
                |path: PathBuf| path.strip_prefix(shell.folder()).unwrap_or(&path).to_string_lossy().into_owned();
            exposed.extend(guarded.drain(..).map(name));
        }
        let is_kept_from_secrets = has_sandbox && watching.is_some() && exposed.is_empty();
        Confinement { cautions, is_kept_from_secrets, exposed, guarded }
    }

    /// An interrupt ends the command, and its result says so.
    pub async fn run(&self, id: &str, watching: Option<&Watching>, reporter: &Reporter<'_>) -> Output {
        let Confinement { guarded, .. } = self.confinement(watching);
        let show = |text: &str| reporter.emit(Event::CommandOutput { id: id.to_owned(), text: text.to_owned() });
        let order =
            Order { line: &self.line, timeout: self.timeout, output_bytes: self.output_bytes, guarded: &guarded };
        reporter.progress(super::own::RUN_COMMAND);
        match self.shell.run(order, &show, reporter.cancel).await {
            Err(error) => Output::failed(Failure::Server, error.to_string()),
            Ok(ran) => match ran.ending {
                Ending::Exited(0) => Output::text(ran.to_string()),
                Ending::TimedOut(_) => Output::failed(Failure::Timeout, ran.to_string()),
                Ending::Cancelled => Output::failed(Failure::Interrupted, ran.to_string()),
                _ => Output::failed(Failure::Tool { file_error: None }, explained(&ran, &guarded)),
            },
        }
    }
}

/// A failed command's result, with the reason why it could not read a file that it names.
fn explained(ran: &Ran, guarded: &[PathBuf]) -> String {
    let names = guarded.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
    match &names.filter(|name| ran.output.contains(name)).collect::<Vec<_>>()[..] {
        [] => ran.to_string(),
        named => format!("{ran}\nCommands cannot read {}, which may hold secrets.", some_of(named)),
    }
}
