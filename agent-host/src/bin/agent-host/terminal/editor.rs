//! Reading the user's messages, with line editing and history.

use std::io::{IsTerminal, stderr, stdin};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};
use rustyline::{Behavior, Cmd, CompletionType, Config, KeyCode, KeyEvent, Modifiers};
use tokio::sync::Mutex;

use super::completion::Completion;

const HISTORY: &str = "history";
const HISTORY_LINES: usize = 2000;

pub enum Typed {
    Line(String),
    Interrupt,
    End,
}

pub struct Editor {
    editor: Arc<Mutex<rustyline::Editor<Completion, FileHistory>>>,
    history: PathBuf,
}

impl Editor {
    /// `None` if the input is not a terminal.
    pub fn if_terminal(data_folder: &Path) -> Option<Self> {
        let history = data_folder.join(HISTORY);
        if !stdin().is_terminal() || !stderr().is_terminal() {
            return None;
        }
        let config = Config::builder().behavior(Behavior::PreferTerm).max_history_size(HISTORY_LINES).ok()?;
        let mut editor = rustyline::Editor::with_config(
            config.history_ignore_space(true).completion_type(CompletionType::List).build(),
        )
        .ok()?;
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        // There is none before the first chat.
        let _ = editor.load_history(&history);
        Some(Self { editor: Arc::new(editor.into()), history })
    }

    /// Takes `prompts` out of the stored history.
    pub fn forget(data_folder: &Path, prompts: &[&str]) -> rustyline::Result<()> {
        let path = data_folder.join(HISTORY);
        if !path.exists() {
            return Ok(());
        }
        let config = Config::builder().max_history_size(HISTORY_LINES)?.build();
        let mut all = FileHistory::with_config(&config);
        all.load(&path)?;
        let mut kept = FileHistory::with_config(&config);
        for line in all.iter().filter(|line| !prompts.contains(&line.trim().trim_start_matches("/plan ").trim_start()))
        {
            kept.add(line)?;
        }
        if kept.is_empty() { Ok(std::fs::remove_file(path)?) } else { kept.save(&path) }
    }

    /// Sets the commands that Tab completes.
    pub async fn offer(&self, commands: Vec<String>) {
        self.editor.lock().await.set_helper(Some(Completion { commands }));
    }

    pub async fn read(&self, prompt: &'static str) -> Typed {
        let mut editor = self.editor.clone().lock_owned().await;
        match tokio::task::spawn_blocking(move || editor.readline(prompt)).await {
            Ok(Ok(line)) => Typed::Line(line),
            Ok(Err(ReadlineError::Interrupted)) => Typed::Interrupt,
            _ => Typed::End,
        }
    }

    pub async fn remember(&self, line: &str) {
        let mut editor = self.editor.lock().await;
        if let Err(error) = editor.add_history_entry(line).and_then(|_| editor.append_history(&self.history)) {
            tracing::warn!("cannot save the input history: {error}");
        }
    }
}
