//! Taking back a turn's file changes, through fs-server's journal.

use crate::entry::{Change, Entry};
use crate::error::{Error, Result};
use crate::output::Output;
use crate::turn::Turn;
use fs_server::ErrorKind;

/// What came of undoing one change.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Undo {
    /// The change's id in fs-server's journal.
    pub id: String,
    /// False if the server refused, as it does when the file has changed since.
    pub undone: bool,
    /// What the server said.
    pub text: String,
}

impl Turn<'_> {
    pub async fn undo(&mut self) -> Result<Vec<Undo>> {
        self.close_open_calls()?;
        let mut reports = Vec::new();
        let mut outcome = Ok(());
        // A change in flight is awaited, or nobody would know what came of it.
        for change in self.conversation.undoable().into_iter().take_while(|_| !self.cancel.is_cancelled()) {
            match self.undo_one(&change).await {
                Ok(report) => reports.push(report),
                Err(error) => {
                    outcome = Err(error);
                    break;
                }
            }
            self.conversation.push(Entry::Undone { change })?;
        }
        let undone: Vec<_> = reports.iter().filter(|report| report.undone).map(|report| report.text.as_str()).collect();
        if !undone.is_empty() {
            self.conversation
                .push(Entry::Note { text: format!("I undid these changes of yours:\n{}", undone.join("\n")) })?;
        }
        outcome.map(|()| reports)
    }

    async fn undo_one(&self, Change { server, id }: &Change) -> Result<Undo> {
        let hub = &self.setup.hub;
        let tool = hub.tools().into_iter().find(|tool| tool.server == *server && tool.tool.name == "undo_change");
        let tool = tool
            .ok_or_else(|| Error::Invalid(format!("the server `{server}`, which made the change, is not connected")))?;
        let result = hub.call_tool(&tool, [("id".to_owned(), id.as_str().into())].into_iter().collect(), |_| {}).await;
        let output = Output::of(&tool.name, Ok(result?)).await;
        let undone = !output.is_error() || output.details.error_kind == Some(ErrorKind::AlreadyUndone);
        Ok(Undo { id: id.clone(), undone, text: output.text })
    }
}
