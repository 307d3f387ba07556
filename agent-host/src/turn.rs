//! The state of one run. The loop's parts are methods on it, each in the file of its job.

use llm_backend::ToolChoice;
use tokio_util::sync::CancellationToken;

use crate::changes::Ledger;
use crate::error::{Error, Result};
use crate::event::Sink;
use crate::setup::Setup;
use crate::{Conversation, Event, Help, Outcome};

/// One run of an agent on a conversation.
pub(crate) struct Turn<'a> {
    pub setup: &'a Setup,
    pub conversation: &'a mut Conversation,
    pub emit: Sink<'a>,
    pub cancel: &'a CancellationToken,
    pub outcome: Outcome,
    /// The last call that was refused, or failed to change something, unless one has succeeded in that since.
    pub setback: Option<String>,
    /// The changes that were refused and have not been made since, each by its paths or else its tool, with the tool.
    pub refused: Vec<(Vec<String>, String)>,
    pub ledger: Ledger,
    pub recovery: Recovery,
    /// What memory has for this request. It is not stored, so that a forgotten fact is gone.
    pub recalled: Option<String>,
    /// The files in results that the model has yet to be sent.
    pub newly_seen: Vec<(String, String)>,
}

impl<'a> Turn<'a> {
    pub fn new(
        setup: &'a Setup,
        conversation: &'a mut Conversation,
        emit: Sink<'a>,
        cancel: &'a CancellationToken,
    ) -> Self {
        Self {
            setup,
            conversation,
            emit,
            cancel,
            outcome: Outcome::default(),
            setback: None,
            refused: Vec::new(),
            ledger: Ledger::default(),
            recovery: Recovery::default(),
            recalled: None,
            newly_seen: Vec::new(),
        }
    }

    /// Waits until the conversation is stored. Only another program's lock on the database makes it wait.
    pub async fn save(&mut self) -> Result<()> {
        let Some(recorder) = self.conversation.recorder.as_mut().filter(|recorder| !recorder.waiting.is_empty()) else {
            return Ok(());
        };
        (self.emit)(Event::Progress { text: "waiting for another program to unlock the conversations".into() });
        self.cancel.run_until_cancelled(recorder.flush()).await.unwrap_or_else(|| {
            self.notice(
                "the latest part of the conversation is not stored, since another program has the database locked",
            );
            Err(Error::Cancelled)
        })
    }

    /// Whether nothing has been changed for the current request.
    pub fn is_idle(&self) -> bool {
        self.ledger.activity() == self.recovery.activity
    }

    /// Whether the model is a small one, which is kept from repeating itself.
    pub fn is_guided(&self) -> bool {
        self.setup.is_local() && self.setup.gives(Help::Recovery)
    }

    pub fn notice(&self, text: impl Into<String>) {
        (self.emit)(Event::Notice { text: text.into() });
    }

    pub fn progress(&self, text: impl Into<String>) {
        (self.emit)(Event::Progress { text: text.into() });
    }
}

/// What has gone wrong with the current request.
#[derive(Default)]
pub(crate) struct Recovery {
    /// What the next reply must be: an answer if the model is going in circles, a call if it has only claimed a change.
    pub next_choice: ToolChoice,
    /// Whether some file's text matched the request.
    pub has_passages: bool,
    pub was_forbidden: bool,
    /// The model has been told that a file which the request names is not there.
    pub knows_of_absence: bool,
    /// The last call named a missing path, and others were suggested.
    pub has_lead: bool,
    pub has_objected: bool,
    pub has_asked_for_run: bool,
    /// The ledger's activity when work on the request began.
    pub activity: usize,
}

impl Recovery {
    pub fn starting_from(ledger: &Ledger) -> Self {
        Self { activity: ledger.activity(), ..Self::default() }
    }
}
