//! Taking back a turn's file changes, through fs-server's journal.

use crate::Failure;
use crate::entry::{Change, Entry};
use crate::error::{Error, Result};
use crate::output::Output;
use crate::turn::Turn;
use fs_server::ErrorKind;

/// What came of undoing one change.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Undo {
    /// The change's id in fs-server's journal. It is empty for a call of another server's tool.
    pub id: String,
    /// False if the server refused, as it does when the file has changed since.
    pub undone: bool,
    /// What the server said.
    pub text: String,
}

/// Something that a call did.
enum Deed {
    Change(Change),
    /// A call of another server's tool, which no journal has.
    Untracked {
        id: String,
        tool: String,
    },
}

/// What the latest turn that has any left has done, newest first.
fn deeds(entries: &[Entry]) -> Vec<Deed> {
    let mut undone = Vec::new();
    let mut settled = Vec::new();
    let mut found = Vec::new();
    for entry in entries.iter().rev() {
        match entry {
            Entry::Undone { change } => undone.push(change),
            Entry::PassedOver { id } | Entry::Result { id, failure: Some(Failure::Server), .. } => settled.push(id),
            Entry::Result { id, change: Some(change), .. } => {
                settled.push(id);
                found.extend((!undone.contains(&change)).then(|| Deed::Change(change.clone())));
            }
            Entry::Started { id, untracked: Some(tool) } if !settled.contains(&id) => {
                found.push(Deed::Untracked { id: id.clone(), tool: tool.clone() });
            }
            Entry::User { .. } if !found.is_empty() => break,
            _ => {}
        }
    }
    found
}

impl Turn<'_> {
    pub async fn undo(&mut self) -> Result<Vec<Undo>> {
        self.close_open_calls()?;
        let mut reports = Vec::new();
        let mut outcome = Ok(());
        // A change in flight is awaited, or nobody would know what came of it.
        for deed in deeds(&self.conversation.entries).into_iter().take_while(|_| !self.cancel.is_cancelled()) {
            let change = match deed {
                Deed::Change(change) => change,
                Deed::Untracked { id, tool } => {
                    let text =
                        format!("What {tool} did in that turn cannot be undone, since it is another server's tool.");
                    let report = Undo { id: String::new(), undone: false, text };
                    if !reports.contains(&report) {
                        reports.push(report);
                    }
                    self.conversation.push(Entry::PassedOver { id })?;
                    continue;
                }
            };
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
