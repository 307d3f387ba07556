//! The tool `run_command`: its approval, its run, and the record of what it changed.

use std::path::PathBuf;
use std::time::Duration;

use llm_backend::ToolCall;
use serde_json::Value;

use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::output::Output;
use crate::own_tools::RUN_COMMAND;
use crate::shell::{Ending, Order, Ran, Shell};
use crate::turn::Turn;
use crate::watch::Watching;
use crate::watching::{caution, some_of};
use crate::{Event, Failure};

const DEFAULT_SECONDS: u64 = 120;
const MAX_SECONDS: u64 = 3600;
/// Linux takes no longer argument, and Windows far less.
const MAX_LINE_BYTES: usize = 100_000;
/// A CPU reads about 300 bytes a second.
const LOCAL_OUTPUT_BYTES: usize = 2000;
const MAX_OUTPUT_BYTES: usize = 30_000;

/// How a command would run now.
pub(crate) struct Prospect {
    /// What the user must know first.
    pub cautions: Vec<String>,
    /// Whether the sandbox keeps it from every secret that is known.
    pub is_kept_from_secrets: bool,
    /// The secrets in the folder that the sandbox cannot cover.
    pub exposed: Vec<String>,
    guarded: Vec<PathBuf>,
}

fn prospect(shell: &Shell, watching: &Result<Watching>) -> Prospect {
    let mut cautions = Vec::from_iter(caution(watching));
    let mut guarded: Vec<_> = shell.private_inside().collect();
    match watching {
        Ok(Watching { outlook, .. }) => guarded.extend(outlook.guarded.iter().cloned()),
        Err(_) => cautions.push("It can read any secret in the folder.".into()),
    }
    let has_sandbox = Shell::has_sandbox();
    let mut exposed = Vec::new();
    if !has_sandbox {
        cautions.insert(
            0,
            "There is no sandbox here. It has all of your rights, and only its changes in the folder can be undone."
                .into(),
        );
        guarded.clear();
    } else if !guarded.is_empty() && !shell.has_own_mounts() {
        let name = |path: PathBuf| path.strip_prefix(shell.folder()).unwrap_or(&path).to_string_lossy().into_owned();
        exposed.extend(guarded.drain(..).map(name));
    }
    Prospect { cautions, is_kept_from_secrets: has_sandbox && watching.is_ok() && exposed.is_empty(), exposed, guarded }
}

/// A failed command's result, with the reason why it could not read a file that it names.
fn explained(ran: &Ran, guarded: &[PathBuf]) -> String {
    let names = guarded.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
    match &names.filter(|name| ran.output.contains(name)).collect::<Vec<_>>()[..] {
        [] => ran.to_string(),
        named => format!("{ran}\nCommands cannot read {}, which may hold secrets.", some_of(named)),
    }
}

impl Turn<'_> {
    /// An interrupt ends the command, and its result says so.
    pub async fn run_command(&mut self, shell: &Shell, call: &ToolCall, room: usize) -> Result<Output> {
        let line = call.arguments.get("command").and_then(Value::as_str).unwrap_or_default().trim();
        let seconds = call.arguments.get("timeout").and_then(Value::as_f64).filter(|seconds| *seconds > 0.0);
        let seconds = seconds.map_or(DEFAULT_SECONDS, |seconds| seconds.ceil() as u64).min(MAX_SECONDS);
        if line.is_empty() || line.len() > MAX_LINE_BYTES || line.contains('\0') {
            return Ok(Output::impossible(format!("command must have 1 to {MAX_LINE_BYTES} bytes, and no NUL.")));
        }
        self.progress("noting how the folder is");
        let mut watching = self.start_watching().await;
        let mut now = prospect(shell, &watching);
        if self.needs_approval_for(line, &now) {
            // Others may work while the user decides, and the user may edit.
            drop(watching);
            let refusal = self.cancel.run_until_cancelled(self.command_refusal(call, line, &now)).await;
            if let Some(refusal) = refusal.ok_or(Error::Cancelled)? {
                self.setback = Some(format!("its call of {RUN_COMMAND} was refused"));
                self.recovery.was_forbidden = true;
                return Ok(refusal);
            }
            watching = self.start_watching().await;
            self.conversation.warned.extend(now.cautions);
            now = prospect(shell, &watching);
        }
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        self.warn_before(RUN_COMMAND, now.cautions);
        self.conversation.push(Entry::Started { id: call.id.clone(), untracked: Some(RUN_COMMAND.into()) })?;
        self.save().await?;

        let emit = self.emit;
        let show = |text: &str| emit(Event::CommandOutput { id: call.id.clone(), text: text.to_owned() });
        let output_bytes = room.min(if self.setup.is_local() { LOCAL_OUTPUT_BYTES } else { MAX_OUTPUT_BYTES });
        let order = Order { line, timeout: Duration::from_secs(seconds), output_bytes, guarded: &now.guarded };
        self.progress(RUN_COMMAND);
        let ran = shell.run(order, &show, self.cancel).await;
        let changes = match watching {
            Ok(watching) => self.stop_watching(watching, &call.id, RUN_COMMAND).await?,
            Err(_) => None,
        };
        self.ledger.take_in(changes);
        Ok(match ran {
            Err(error) => Output::failed(Failure::Server, error.to_string()),
            Ok(ran) => match ran.ending {
                Ending::Exited(0) => Output::text(ran.to_string()),
                Ending::TimedOut(_) => Output::failed(Failure::Timeout, ran.to_string()),
                Ending::Cancelled => Output::failed(Failure::Interrupted, ran.to_string()),
                _ => Output::failed(Failure::Tool { file_error: None }, explained(&ran, &now.guarded)),
            },
        })
    }
}
