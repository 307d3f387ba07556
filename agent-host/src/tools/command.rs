//! A call of `run_command`: what the user must know of it, and its run.

use std::path::PathBuf;
use std::time::Duration;

use fs_server::watch::Baseline;
use mcp_core::rmcp::model::JsonObject;
use serde_json::Value;

use super::output::Output;
use super::shell::{Access, Ending, Hindrance, Order, Shell};
use crate::event::Reporter;
use crate::{Event, Failure};

const DEFAULT_SECONDS: u64 = 120;
const MAX_SECONDS: u64 = 3600;
/// Linux takes no longer argument, and Windows far less.
const MAX_LINE_BYTES: usize = 100_000;
const ALL_RIGHTS: &str = "It has all of your rights, and only its changes in the folder can be undone.";

pub(super) struct Command<'a> {
    shell: &'a Shell,
    pub line: String,
    /// Where there is no sandbox, it is always the usual one.
    pub access: Access,
    timeout: Duration,
    output_bytes: usize,
}

/// What a command could do, as the user must know it.
#[derive(Default)]
pub(super) struct Exposure {
    /// If it has no sandbox, the first says so.
    pub cautions: Vec<String>,
    /// Whether the sandbox keeps it from every secret that is known.
    pub is_kept_from_secrets: bool,
    /// The secrets in the folder that it could read although it has a sandbox.
    pub secrets: Vec<String>,
}

impl<'a> Command<'a> {
    pub fn new(shell: &'a Shell, arguments: &JsonObject, output_bytes: usize) -> Result<Self, Output> {
        let line = arguments.get("command").and_then(Value::as_str).unwrap_or_default().trim();
        let seconds = arguments.get("timeout").and_then(Value::as_f64).filter(|seconds| *seconds > 0.0);
        let seconds = seconds.map_or(DEFAULT_SECONDS, |seconds| seconds.ceil() as u64).min(MAX_SECONDS);
        if line.is_empty() || line.len() > MAX_LINE_BYTES || line.contains('\0') {
            return Err(Output::impossible(format!("command must have 1 to {MAX_LINE_BYTES} bytes, and no NUL.")));
        }
        let access = match arguments.get("access").and_then(Value::as_str).filter(|_| shell.sandbox().is_ok()) {
            Some("secrets") => Access::Secrets,
            Some("outside") => Access::Outside,
            _ => Access::Sandbox,
        };
        Ok(Self { shell, line: line.to_owned(), access, timeout: Duration::from_secs(seconds), output_bytes })
    }

    pub fn is_confined(&self) -> bool {
        self.shell.sandbox().is_ok() && self.access != Access::Outside
    }

    pub fn has_network(&self) -> bool {
        !self.is_confined() || self.shell.has_network()
    }

    /// `baseline` is `None` where the folder could not be looked at.
    pub fn exposure(&self, baseline: Option<&Baseline>) -> Exposure {
        let shell = self.shell;
        let only = |caution: String| Exposure { cautions: vec![caution], ..Exposure::default() };
        let sandbox = match shell.sandbox() {
            Err(_) => return only(format!("There is no sandbox here. {ALL_RIGHTS}")),
            Ok(_) if self.access == Access::Outside => {
                return only(format!("It is to run outside the sandbox. {ALL_RIGHTS}"));
            }
            Ok(sandbox) => sandbox,
        };
        let mut exposed = Vec::<&PathBuf>::new();
        let mut cautions = Vec::new();
        let private: Vec<_> = shell.private_inside().collect();
        if self.access == Access::Secrets || !sandbox.guards_single_paths() {
            exposed.extend(baseline.iter().flat_map(|baseline| &baseline.secrets));
        }
        if !sandbox.guards_single_paths() {
            let hidden = baseline.iter().flat_map(|baseline| &baseline.hidden).chain(&private);
            exposed.extend(hidden.filter(|path| path.is_file() || path.is_dir()));
            if baseline.is_none_or(|baseline| !baseline.git.is_empty()) {
                cautions.push("It can change git's hooks and settings, which later run with all of your rights.");
            }
        }
        cautions.extend(baseline.is_none().then_some("It can read any secret in the folder."));
        cautions
            .extend(shell.shares_caches().then_some("It can change your package caches, which your own builds use."));
        cautions.extend(shell.has_network().then_some("It can send what it reads over the network."));
        let name = |path: &&PathBuf| path.strip_prefix(shell.folder()).unwrap_or(path).to_string_lossy().into_owned();
        Exposure {
            cautions: cautions.into_iter().map(str::to_owned).collect(),
            is_kept_from_secrets: baseline.is_some() && exposed.is_empty(),
            secrets: exposed.iter().map(name).collect(),
        }
    }

    /// An interrupt ends the command, and its result says so. With `can_ask`, someone could approve more access.
    pub async fn run(&self, id: &str, baseline: Option<&Baseline>, can_ask: bool, reporter: &Reporter<'_>) -> Output {
        let show = |text: &str| reporter.emit(Event::CommandOutput { id: id.to_owned(), text: text.to_owned() });
        let Self { timeout, output_bytes, access, .. } = *self;
        let order = Order { line: &self.line, timeout, output_bytes, access, baseline };
        reporter.progress(super::own::RUN_COMMAND);
        let (ran, hindrances) = match self.shell.run(order, &show, reporter.cancel).await {
            Ok(outcome) => outcome,
            Err(error) => return Output::failed(Failure::Server, error.to_string()),
        };
        let mut text = ran.to_string();
        for hindrance in &hindrances {
            text += &format!("\n{hindrance}");
            reporter.notice(hindrance.to_string());
        }
        let failure = match ran.ending {
            Ending::Exited(0) => return Output::text(text),
            Ending::TimedOut(_) => Failure::Timeout,
            Ending::Cancelled => return Output::failed(Failure::Interrupted, text),
            _ => Failure::Tool { file_error: None },
        };
        Output::failed(failure, text + &way_on(&hindrances, can_ask))
    }
}

/// What the model can do about a failure that may be the sandbox's.
fn way_on(hindrances: &[Hindrance], can_ask: bool) -> String {
    let access = match hindrances {
        [] => return String::new(),
        _ if !can_ask => return "\nIf that is why it failed, do not change the code for it. Tell the user.".to_owned(),
        [Hindrance::Secrets(_)] => "secrets",
        _ => "outside",
    };
    format!(
        "\nIf that is why it failed, do not change the code for it. Call again with access \"{access}\", and the user is asked."
    )
}
