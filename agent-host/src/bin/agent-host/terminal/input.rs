//! Reading lines from the user, and asking for approval.

use std::io::{IsTerminal, stderr, stdin};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use agent_host::{Approval, ApprovalRequest, Approver, CancellationToken};
use futures::future::BoxFuture;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Cmd, Config, DefaultEditor, KeyCode, KeyEvent, Modifiers};
use serde_json::Value;

use super::{BOLD, DIM, GREEN, RED, Status, clean, styled, write};

const HISTORY_LINES: usize = 2000;

pub enum Typed {
    Line(String),
    Interrupt,
    End,
}

#[derive(Clone)]
pub struct Input(Arc<Shared>);

struct Shared {
    /// Held for a whole question, so that two never share the screen.
    editor: Arc<tokio::sync::Mutex<DefaultEditor>>,
    history: Option<PathBuf>,
    status: Status,
    /// While a line is read, Ctrl-C is a key and not a signal, so it is passed on from here.
    cancel: Mutex<CancellationToken>,
}

impl Input {
    /// `None` if nobody is at a terminal.
    pub fn if_terminal(status: Status, history: Option<PathBuf>, cancel: CancellationToken) -> Option<Self> {
        if !stdin().is_terminal() || !stderr().is_terminal() {
            return None;
        }
        let config = Config::builder()
            .behavior(Behavior::PreferTerm)
            .max_history_size(HISTORY_LINES)
            .ok()?
            .history_ignore_space(true)
            .build();
        let mut editor = DefaultEditor::with_config(config).ok()?;
        for key in [KeyEvent(KeyCode::Enter, Modifiers::ALT), KeyEvent::ctrl('J')] {
            editor.bind_sequence(key, Cmd::Newline);
        }
        // There is none before the first chat.
        let _ = history.as_ref().map(|path| editor.load_history(path));
        Some(Self(Arc::new(Shared { editor: Arc::new(editor.into()), history, status, cancel: cancel.into() })))
    }

    pub fn cancels(&self, cancel: CancellationToken) {
        *self.0.cancel.lock().unwrap_or_else(PoisonError::into_inner) = cancel;
    }

    pub async fn read(&self, preface: String, prompt: &str) -> Typed {
        let (mut editor, prompt) = (self.0.editor.clone().lock_owned().await, clean(prompt));
        self.0.status.hide();
        write(stderr(), &preface);
        match tokio::task::spawn_blocking(move || editor.readline(&prompt)).await {
            Ok(Ok(line)) => Typed::Line(line),
            Ok(Err(ReadlineError::Interrupted)) => Typed::Interrupt,
            _ => Typed::End,
        }
    }

    pub async fn remember(&self, line: &str) {
        let mut editor = self.0.editor.lock().await;
        let saved = editor
            .add_history_entry(line)
            .and_then(|_| self.0.history.iter().try_for_each(|path| editor.append_history(path)));
        if let Err(error) = saved {
            tracing::warn!("cannot save the input history: {error}");
        }
    }

    /// Asks during a run. `None` means that the user interrupted it.
    pub(super) async fn ask(&self, preface: String, prompt: &str) -> Option<String> {
        let Typed::Line(line) = self.read(preface, prompt).await else {
            self.0.cancel.lock().unwrap_or_else(PoisonError::into_inner).cancel();
            return None;
        };
        Some(line.trim().to_owned())
    }
}

/// Shows every argument whole, since the user vouches for all of it.
fn describe(request: &ApprovalRequest) -> String {
    let mut text = styled(BOLD, &format!("{} (from {}) wants to run with:", request.name, request.server)) + "\n";
    for (key, value) in request.arguments.iter().filter(|(key, _)| *key != "edits" || request.diff.is_none()) {
        let value = match value {
            Value::String(text) if text.contains('\n') => text.lines().map(|line| format!("\n  │ {line}")).collect(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        text.push_str(&clean(&format!("  {}: {value}\n", key.replace('\n', " "))));
    }
    for line in request.diff.iter().flat_map(|diff| diff.lines()) {
        let style =
            [('+', GREEN), ('-', RED)].iter().find(|(sign, _)| line.starts_with(*sign)).map_or(DIM, |(_, style)| style);
        text.push_str(&format!("  {}\n", styled(style, line)));
    }
    text
}

impl Approver for Input {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Approval> {
        Box::pin(async move {
            let mut preface = describe(&request);
            while let Some(line) = self
                .ask(std::mem::take(&mut preface), "Allow? [y] once, [a] always, [n] no (add a reason if you like): ")
                .await
            {
                let (word, rest) = line.split_once([' ', ',', ':']).unwrap_or((&line, ""));
                let approval = match word.to_lowercase().as_str() {
                    "y" | "yes" | "o" | "once" if rest.is_empty() => Approval::Once,
                    "a" | "always" if rest.is_empty() => Approval::Always,
                    "n" | "no" => Approval::Deny(rest.trim().to_owned()),
                    _ => continue,
                };
                self.0.status.show(&request.name);
                return approval;
            }
            Approval::Deny(String::new())
        })
    }
}
