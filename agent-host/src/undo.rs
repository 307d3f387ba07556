//! Taking back a turn's file changes, through fs-server's journal, and making them again.

use crate::entry::{Change, Entry};
use crate::error::{Error, Result};
use crate::output::Output;
use crate::own_tools::RUN_COMMAND;
use crate::turn::Turn;
use crate::{Failure, Prompt};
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
    /// What it did to files.
    pub changes: Vec<crate::FileChange>,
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

/// The changes of an entry, oldest first.
fn changes_of(entry: &Entry) -> &[Change] {
    match entry {
        Entry::Result { change, .. } => change.as_slice(),
        Entry::Changed { changes, .. } | Entry::Redone { changes, .. } => changes,
        _ => &[],
    }
}

/// The changes that have not been undone, oldest first.
pub(crate) fn standing(entries: &[Entry]) -> Vec<Change> {
    let mut standing = Vec::new();
    for entry in entries {
        standing.extend(changes_of(entry).iter().cloned());
        if let Entry::Undone { change, by: Some(_) } = entry {
            standing.retain(|other| other != change);
        }
    }
    standing
}

/// What the latest turn that has any left has done, newest first.
fn deeds(entries: &[Entry]) -> Vec<Deed> {
    let mut undone = Vec::new();
    let mut settled = Vec::new();
    let mut found = Vec::new();
    for entry in entries.iter().rev() {
        let is_turn = matches!(entry, Entry::User { .. } | Entry::Redone { .. });
        if is_turn && !found.is_empty() {
            break;
        }
        found.extend(
            changes_of(entry).iter().rev().filter(|change| !undone.contains(change)).cloned().map(Deed::Change),
        );
        match entry {
            Entry::Undone { change, .. } => undone.push(change),
            Entry::PassedOver { id }
            | Entry::Changed { id, .. }
            | Entry::Result { id, failure: Some(Failure::Server), .. }
            | Entry::Result { id, change: Some(_), .. } => settled.push(id),
            Entry::Started { id, untracked: Some(tool) } if !settled.contains(&id) => {
                found.push(Deed::Untracked { id: id.clone(), tool: tool.clone() });
            }
            _ if is_turn && !found.is_empty() => break,
            _ => {}
        }
    }
    found
}

/// The undos of the latest `undo` that has not been redone, newest first.
fn undos(entries: &[Entry]) -> Vec<Change> {
    let mut redone = Vec::new();
    let mut found = Vec::new();
    for entry in entries.iter().rev() {
        match entry {
            Entry::Redone { undos, .. } => redone.extend(undos),
            Entry::Undone { by: Some(by), .. } if !redone.contains(&by) => found.push(by.clone()),
            // Each undo ends with a note.
            Entry::Note { .. } if !found.is_empty() => break,
            Entry::User { .. } => break,
            _ => {}
        }
    }
    found
}

impl Turn<'_> {
    pub async fn undo(&mut self) -> Result<Vec<Undo>> {
        self.undo_from(0).await
    }

    /// Looks no further back than the entry at `start`.
    async fn undo_from(&mut self, start: usize) -> Result<Vec<Undo>> {
        self.close_open_calls()?;
        let mut reports = Vec::new();
        let mut outcome = Ok(());
        // A change in flight is awaited, or nobody would know what came of it.
        for deed in deeds(&self.conversation.entries[start..]).into_iter().take_while(|_| !self.cancel.is_cancelled()) {
            let change = match deed {
                Deed::Change(change) => change,
                Deed::Untracked { id, tool } => {
                    let why = if tool == RUN_COMMAND { "it was not recorded" } else { "it is another server's tool" };
                    let text = format!("What {tool} did in that turn cannot be undone, since {why}.");
                    let report = Undo { id: String::new(), undone: false, text, changes: Vec::new() };
                    if !reports.contains(&report) {
                        reports.push(report);
                    }
                    self.conversation.push(Entry::PassedOver { id })?;
                    continue;
                }
            };
            match self.undo_one(&change).await {
                Ok((report, by)) => {
                    reports.push(report);
                    self.conversation.push(Entry::Undone { change, by })?;
                }
                Err(error) => {
                    outcome = Err(error);
                    break;
                }
            }
        }
        let undone: Vec<_> = reports.iter().filter(|report| report.undone).map(|report| report.text.as_str()).collect();
        if !undone.is_empty() {
            self.conversation
                .push(Entry::Note { text: format!("I undid these changes of yours:\n{}", undone.join("\n")) })?;
        }
        outcome.map(|()| reports)
    }

    pub async fn redo(&mut self) -> Result<Vec<Undo>> {
        let undos = undos(&self.conversation.entries);
        let mut reports = Vec::new();
        let mut changes = Vec::new();
        for undo in &undos {
            let failed = |error: Error| {
                (Undo { id: undo.id.clone(), undone: false, text: error.to_string(), changes: Vec::new() }, None)
            };
            let (report, by) = self.undo_one(undo).await.unwrap_or_else(failed);
            reports.push(report);
            changes.extend(by);
        }
        if !changes.is_empty() {
            self.conversation.push(Entry::Redone { undos, changes })?;
            self.conversation.push(Entry::note("I have made the changes again that I had undone last."))?;
        }
        Ok(reports)
    }

    pub async fn take_back(&mut self) -> Result<(Prompt, Vec<Undo>)> {
        let dropped = self.conversation.dropped();
        let last = self.conversation.entries.iter().enumerate().rev().find_map(|(index, entry)| match entry {
            Entry::User { text, context, pictures } if !dropped.contains(&index) => {
                let attachments = Vec::from_iter((!context.is_empty()).then(|| context.clone()));
                Some((index, Prompt { attachments, pictures: pictures.clone(), ..Prompt::quoted(text) }))
            }
            _ => None,
        });
        let (from, prompt) = last.ok_or_else(|| Error::Invalid("there is no turn to try again".into()))?;
        let reports = self.undo_from(from).await?;
        self.conversation.push(Entry::Dropped { from })?;
        // The model has no longer seen what that turn read.
        self.conversation.seen.clear();
        self.conversation.described.clear();
        Ok((prompt, reports))
    }

    /// Also gives the undo itself, if there was one.
    async fn undo_one(&self, Change { server, id }: &Change) -> Result<(Undo, Option<Change>)> {
        let output = match self.setup.watch.as_ref().filter(|_| server.is_empty()) {
            Some(watch) => {
                let id = id.clone();
                watch.with(move |watcher| Ok(watcher.undo(&id))).await?
            }
            None => {
                let hub = &self.setup.hub;
                let tool =
                    hub.tools().into_iter().find(|tool| tool.server == *server && tool.tool.name == "undo_change");
                let tool = tool.ok_or_else(|| {
                    Error::Invalid(format!("the server `{server}`, which made the change, is not connected"))
                })?;
                hub.call_tool(&tool, [("id".to_owned(), id.as_str().into())].into_iter().collect(), |_| {}).await?
            }
        };
        let output = Output::of("undo_change", Ok(output)).await;
        let undone = !output.is_error() || output.details.error_kind == Some(ErrorKind::AlreadyUndone);
        let by = output.details.change_id.map(|id| Change { server: server.clone(), id });
        Ok((Undo { id: id.clone(), undone, text: output.text, changes: output.details.changes }, by))
    }
}
