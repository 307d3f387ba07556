//! Taking back a turn's file changes, through the journals that have them, and making them again.

use fs_server::ErrorKind;
use mcp_core::ClientError;
use mcp_core::rmcp::model::{ErrorCode, JsonObject};

use super::entry::{Change, Entry, Journal};
use crate::agent::setup::Setup;
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::tools::output::Output;
use crate::tools::own::RUN_COMMAND;
use crate::tools::results::close_open_calls;
use crate::{Conversation, Failure, Prompt};

/// What came of undoing one change.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Undo {
    /// The change's id in its journal. It is empty for a call that no journal has.
    pub id: String,
    /// False if the server refused, as it does when the file has changed since.
    pub undone: bool,
    /// What the server said.
    pub text: String,
    /// What it did to files.
    pub changes: Vec<crate::FileChange>,
}

/// Something that a call did.
enum Work {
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
fn latest_work(entries: &[Entry]) -> Vec<Work> {
    let mut undone = Vec::new();
    let mut settled = Vec::new();
    let mut found = Vec::new();
    for entry in entries.iter().rev() {
        let is_turn = matches!(entry, Entry::User { .. } | Entry::Redone { .. });
        if is_turn && !found.is_empty() {
            break;
        }
        found.extend(
            changes_of(entry).iter().rev().filter(|change| !undone.contains(change)).cloned().map(Work::Change),
        );
        match entry {
            Entry::Undone { change, .. } => undone.push(change),
            Entry::PassedOver { id }
            | Entry::Changed { id, .. }
            | Entry::Result { id, failure: Some(Failure::Server), .. }
            | Entry::Result { id, change: Some(_), .. } => settled.push(id),
            Entry::Started { id, untracked: Some(tool) } if !settled.contains(&id) => {
                found.push(Work::Untracked { id: id.clone(), tool: tool.clone() });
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

pub(crate) async fn undo(setup: &Setup, conversation: &mut Conversation, reporter: &Reporter<'_>) -> Result<Vec<Undo>> {
    undo_from(setup, conversation, reporter, 0).await
}

/// Looks no further back than the entry at `start`.
async fn undo_from(
    setup: &Setup,
    conversation: &mut Conversation,
    reporter: &Reporter<'_>,
    start: usize,
) -> Result<Vec<Undo>> {
    close_open_calls(conversation, reporter)?;
    let mut reports = Vec::new();
    let mut outcome = Ok(());
    // A change in flight is awaited, or nobody would know what came of it.
    for work in latest_work(&conversation.entries[start..]).into_iter().take_while(|_| reporter.check().is_ok()) {
        let change = match work {
            Work::Change(change) => change,
            Work::Untracked { id, tool } => {
                let why = if tool == RUN_COMMAND { "it was not recorded" } else { "it is another server's tool" };
                let text = format!("What {tool} did in that turn cannot be undone, since {why}.");
                let report = Undo { id: String::new(), undone: false, text, changes: Vec::new() };
                if !reports.contains(&report) {
                    reports.push(report);
                }
                conversation.push(Entry::PassedOver { id })?;
                continue;
            }
        };
        match undo_one(setup, &change).await {
            Ok((report, by)) => {
                reports.push(report);
                conversation.push(Entry::Undone { change, by })?;
            }
            Err(error) => {
                outcome = Err(error);
                break;
            }
        }
    }
    let undone: Vec<_> = reports.iter().filter(|report| report.undone).map(|report| report.text.as_str()).collect();
    if !undone.is_empty() {
        conversation.push(Entry::Note { text: format!("I undid these changes of yours:\n{}", undone.join("\n")) })?;
    }
    outcome.map(|()| reports)
}

pub(crate) async fn redo(setup: &Setup, conversation: &mut Conversation) -> Result<Vec<Undo>> {
    let undos = undos(&conversation.entries);
    let mut reports = Vec::new();
    let mut changes = Vec::new();
    for undo in &undos {
        let failed = |error: Error| {
            (Undo { id: undo.id.clone(), undone: false, text: error.to_string(), changes: Vec::new() }, None)
        };
        let (report, by) = undo_one(setup, undo).await.unwrap_or_else(failed);
        reports.push(report);
        changes.extend(by);
    }
    if !changes.is_empty() {
        conversation.push(Entry::Redone { undos, changes })?;
        conversation.push(Entry::note("I have made the changes again that I had undone last."))?;
    }
    Ok(reports)
}

pub(crate) async fn take_back(
    setup: &Setup,
    conversation: &mut Conversation,
    reporter: &Reporter<'_>,
) -> Result<(Prompt, Vec<Undo>)> {
    let dropped = conversation.dropped();
    let last = conversation.entries.iter().enumerate().rev().find_map(|(index, entry)| match entry {
        Entry::User { text, context, pictures } if !dropped.contains(&index) => {
            let attachments = Vec::from_iter((!context.is_empty()).then(|| context.clone()));
            Some((index, Prompt { attachments, pictures: pictures.clone(), ..Prompt::quoted(text) }))
        }
        _ => None,
    });
    let (from, prompt) = last.ok_or_else(|| Error::Invalid("there is no turn to try again".into()))?;
    let reports = undo_from(setup, conversation, reporter, from).await?;
    conversation.push(Entry::Dropped { from })?;
    // The model has no longer seen what that turn read.
    conversation.seen = Default::default();
    conversation.described.clear();
    Ok((prompt, reports))
}

/// Whether asking again later could give another answer. A gateway says so of a limit, and of a server that is down.
fn may_pass(error: &ClientError) -> bool {
    let ClientError::Rpc { error, .. } = error else { return true };
    error.code == ErrorCode::INTERNAL_ERROR || error.data.as_ref().is_some_and(|data| data["retry_after"].is_number())
}

/// Also gives the undo itself, if there was one. A refusal is a report. After an error, the change can be tried again.
async fn undo_one(setup: &Setup, Change { journal, id }: &Change) -> Result<(Undo, Option<Change>)> {
    let reply = match (journal, &setup.watch) {
        (Journal::Host, None) => return Err(Error::Invalid("this agent has no folder with a journal".into())),
        (Journal::Host, Some(watch)) => {
            let id = id.clone();
            Ok(watch.with(move |watcher| Ok(watcher.undo(&id))).await?)
        }
        // A filter of tools says what the model may call, and this is the user's own wish.
        (Journal::Server { name, undo_tool }, _) => {
            let arguments = JsonObject::from_iter([("id".to_owned(), id.as_str().into())]);
            match setup.hub.call_on(name, undo_tool, arguments, |_| {}).await {
                Err(ClientError::UnknownServer(_)) => {
                    return Err(Error::Invalid(format!(
                        "the server `{name}`, which made the change, is not connected"
                    )));
                }
                Err(error) if may_pass(&error) => return Err(error.into()),
                reply => reply,
            }
        }
    };
    let mut output = Output::of("an undo", reply).await;
    if output.failure == Some(Failure::Server) {
        output.text = format!("Change {id} was not undone: {}.", output.text.lines().next().unwrap_or_default());
    }
    let undone = !output.is_error() || output.details.error_kind == Some(ErrorKind::AlreadyUndone);
    let by = output.details.change_id.map(|id| Change { journal: journal.clone(), id });
    Ok((Undo { id: id.clone(), undone, text: output.text, changes: output.details.changes }, by))
}
