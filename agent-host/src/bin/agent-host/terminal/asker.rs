//! Questions in the middle of a run.

use parking_lot::{Mutex, MutexGuard};
use std::io::{IsTerminal, stderr};
use std::sync::Arc;

use agent_host::CancellationToken;

use super::os::Keyboard;
use super::{Status, clean, write};

#[derive(Clone)]
pub struct Asker(Arc<Shared>);

struct Shared {
    /// Held for a whole question, so that two never share the screen.
    keyboard: tokio::sync::Mutex<Keyboard>,
    status: Status,
    /// The work that the questions belong to.
    work: Mutex<CancellationToken>,
}

impl Asker {
    /// `None` if nobody is at a terminal.
    pub fn if_terminal(status: Status, work: CancellationToken) -> Option<Self> {
        let keyboard = stderr().is_terminal().then(Keyboard::open)??;
        Some(Self(Arc::new(Shared { keyboard: keyboard.into(), status, work: work.into() })))
    }

    fn work(&self) -> MutexGuard<'_, CancellationToken> {
        self.0.work.lock()
    }

    pub fn serves(&self, work: CancellationToken) {
        *self.work() = work;
    }

    pub(super) fn status(&self) -> &Status {
        &self.0.status
    }

    /// A question to which anything but yes means no.
    pub async fn confirms(&self, question: &str) -> bool {
        let answer = self.ask(String::new(), &format!("{question} [y/N] ")).await;
        answer.is_some_and(|answer| matches!(answer.to_lowercase().as_str(), "y" | "yes"))
    }

    /// `None` means that the user interrupted the work, or that it is over.
    pub async fn ask(&self, preface: String, prompt: &str) -> Option<String> {
        let work = self.work().clone();
        let answer = async {
            let mut keyboard = self.0.keyboard.lock().await;
            // What was typed before the question was seen is no answer to it.
            keyboard.discard();
            self.status().hide();
            write(stderr(), &(preface + &clean(prompt)));
            let mut open_line = OpenLine(true);
            let line = keyboard.line().await;
            open_line.0 = line.is_none();
            line
        };
        let line = work.run_until_cancelled(answer).await.flatten();
        line.is_none().then(|| work.cancel());
        line.map(|line| line.trim().to_owned())
    }
}

/// Ends the line of a question that gets no answer.
struct OpenLine(bool);

impl Drop for OpenLine {
    fn drop(&mut self) {
        self.0.then(|| write(stderr(), "\n"));
    }
}
