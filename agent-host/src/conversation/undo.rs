//! Taking back a turn's file changes, through the journals that have them, and making them again.

use fs_server::watch::Watcher;
use fs_server::{ErrorKind, Left};
use mcp_core::rmcp::model::{ErrorCode, JsonObject};
use mcp_core::{ClientError, Hub};

use super::chains::Chains;
use super::entry::{Change, Entry, Journal};
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::tools::output::Output;
use crate::tools::own::RUN_COMMAND;
use crate::tools::results::close_open_calls;
use crate::tools::watch::{blocking, watcher};
use crate::{Conversation, Failure, Prompt};

/// What came of undoing one change.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Undo {
    /// The change's id in its journal. It is empty for a call that no journal has.
    pub id: String,
    /// False if nothing of it was undone, as when its file has changed since.
    pub undone: bool,
    /// What the server said.
    pub text: String,
    /// What it did to files.
    pub changes: Vec<crate::FileChange>,
    /// What it has left as it is. Only a command's change is ever undone in part, and the text says the same.
    pub left: Vec<Left>,
}

impl Undo {
    /// Whether all of the change was undone, but for what can be made again.
    pub fn is_whole(&self) -> bool {
        self.undone && Left::are_harmless(&self.left)
    }

    /// From what a journal has answered.
    pub(super) fn of(id: &str, output: Output) -> Self {
        let undone = !output.is_error() || output.details.error_kind == Some(ErrorKind::AlreadyUndone);
        Self {
            id: id.to_owned(),
            undone,
            text: output.text,
            changes: output.details.changes,
            left: output.details.left,
        }
    }

    fn refused(id: &str, text: String) -> Self {
        Self { id: id.to_owned(), undone: false, text, changes: Vec::new(), left: Vec::new() }
    }
}

/// The ways to the journals that may have a conversation's changes.
#[derive(Clone, Copy)]
pub(crate) struct Journals<'a> {
    pub hub: &'a Hub,
    pub watch: Option<&'a Watcher>,
}

/// Something that a call did.
enum Work {
    Change(Change),
    /// A call whose change the conversation does not have.
    Untracked {
        id: String,
        tool: String,
        token: Option<String>,
    },
}

/// The changes of an entry, oldest first.
pub(super) fn changes_of(entry: &Entry) -> &[Change] {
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
        if let Entry::Undone { change, by: Some(_), .. } = entry {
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
            Entry::Started { id, untracked: Some(tool), token } if !settled.contains(&id) => {
                found.push(Work::Untracked { id: id.clone(), tool: tool.clone(), token: token.clone() });
            }
            _ if is_turn && !found.is_empty() => break,
            _ => {}
        }
    }
    found
}

/// What the turn at the start of `entries` has done and still stands, newest first. A redo after it may be another turn's.
fn work_of_turn(entries: &[Entry]) -> Vec<Work> {
    let own = entries.split(|entry| matches!(entry, Entry::Redone { .. })).next().unwrap_or_default();
    let mut work = latest_work(own);
    if own.len() < entries.len() {
        let chains = Chains::new(&[], entries);
        work.retain(|work| matches!(work, Work::Untracked { .. }));
        for Change { journal, id } in own.iter().flat_map(changes_of).rev() {
            let standing = chains.ends(id).standing.into_iter().rev();
            work.extend(standing.map(|id| Work::Change(Change { journal: journal.clone(), id: id.to_owned() })));
        }
    }
    work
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

/// The changes of which the last undo has left something that may yet go back, newest first.
fn still_open(entries: &[Entry]) -> Vec<Change> {
    let start = entries.iter().rposition(|entry| matches!(entry, Entry::User { .. } | Entry::Redone { .. }));
    let mut open = Vec::new();
    for entry in &entries[start.unwrap_or(0)..] {
        if let Entry::Undone { change, is_open, .. } = entry {
            open.retain(|other| other != change);
            open.extend(is_open.then(|| change.clone()));
        }
    }
    open
}

/// Finishes the last undo if that can now get further, and otherwise takes back the latest turn that has anything left.
pub(crate) async fn undo(
    journals: Journals<'_>,
    conversation: &mut Conversation,
    reporter: &Reporter<'_>,
) -> Result<Vec<Undo>> {
    close_open_calls(conversation, reporter)?;
    let open = still_open(&conversation.entries);
    let again = undo_all(journals, conversation, reporter, open.iter().cloned().map(Work::Change).collect()).await?;
    let work = latest_work(&conversation.entries);
    if work.is_empty() || again.iter().any(|report| report.undone) {
        return Ok(again);
    }
    // Once an earlier turn has gone, they would come in the wrong order.
    open.into_iter().try_for_each(|change| conversation.push(Entry::Undone { change, by: None, is_open: false }))?;
    undo_all(journals, conversation, reporter, work).await
}

/// The change of a call that was cut short, which the journal may have by now. The error is the report that it has none.
async fn recovered(journals: Journals<'_>, tool: &str, token: Option<String>) -> Result<Result<Change, Undo>> {
    let found = match token.zip(journals.watch.cloned()) {
        Some((token, watcher)) => blocking(move || watcher.find(&token)).await?,
        None => None,
    };
    let why = if tool == RUN_COMMAND { "no change of it is on record" } else { "it is another server's tool" };
    Ok(found
        .map(Change::of_host)
        .ok_or_else(|| Undo::refused("", format!("What {tool} did in that turn cannot be undone, since {why}."))))
}

async fn undo_all(
    journals: Journals<'_>,
    conversation: &mut Conversation,
    reporter: &Reporter<'_>,
    work: Vec<Work>,
) -> Result<Vec<Undo>> {
    let mut reports = Vec::new();
    let undo_each = async {
        // A change in flight is awaited, or nobody would know what came of it.
        for work in work.into_iter().take_while(|_| reporter.check().is_ok()) {
            let (found, call) = match work {
                Work::Change(change) => (Ok(change), None),
                Work::Untracked { id, tool, token } => (recovered(journals, &tool, token).await?, Some(id)),
            };
            match found {
                Ok(change) => {
                    let (report, by) = undo_one(journals, &change).await?;
                    let may_pass = !report.undone || report.left.iter().any(|left| left.reason.may_pass());
                    let is_open = may_pass && change.journal == Journal::Host;
                    reports.push(report);
                    conversation.push(Entry::Undone { change, by, is_open })?;
                }
                Err(report) if reports.contains(&report) => {}
                Err(report) => reports.push(report),
            }
            call.map_or(Ok(()), |id| conversation.push(Entry::PassedOver { id }))?;
        }
        Ok(())
    };
    let outcome: Result<()> = undo_each.await;
    let undone: Vec<_> = reports.iter().filter(|report| report.undone).map(|report| report.text.as_str()).collect();
    if !undone.is_empty() {
        conversation.push(Entry::Note { text: format!("I undid these changes of yours:\n{}", undone.join("\n")) })?;
    }
    outcome.map(|()| reports)
}

pub(crate) async fn redo(journals: Journals<'_>, conversation: &mut Conversation) -> Result<Vec<Undo>> {
    let undos = undos(&conversation.entries);
    redo_all(journals, conversation, undos).await
}

/// Takes back `changes`, in that order.
pub(super) async fn undo_changes(
    journals: Journals<'_>,
    conversation: &mut Conversation,
    reporter: &Reporter<'_>,
    changes: Vec<Change>,
) -> Result<Vec<Undo>> {
    undo_all(journals, conversation, reporter, changes.into_iter().map(Work::Change).collect()).await
}

pub(super) async fn redo_all(
    journals: Journals<'_>,
    conversation: &mut Conversation,
    undos: Vec<Change>,
) -> Result<Vec<Undo>> {
    let mut reports = Vec::new();
    let mut changes = Vec::new();
    for undo in &undos {
        let failed = |error: Error| (Undo::refused(&undo.id, error.to_string()), None);
        let (report, by) = undo_one(journals, undo).await.unwrap_or_else(failed);
        reports.push(report);
        changes.extend(by);
    }
    if !changes.is_empty() {
        conversation.push(Entry::Redone { undos, changes })?;
        conversation.push(Entry::note("I have made changes again that I had undone."))?;
    }
    Ok(reports)
}

pub(crate) async fn take_back(
    journals: Journals<'_>,
    conversation: &mut Conversation,
    reporter: &Reporter<'_>,
) -> Result<(Prompt, Vec<Undo>)> {
    let dropped = conversation.dropped();
    let last = conversation.entries.iter().enumerate().rev().find_map(|(index, entry)| match entry {
        Entry::User { text, context, pictures } if !dropped.contains(&index) => {
            let attachments = Vec::from_iter((!context.is_empty()).then(|| context.clone()));
            let skill = conversation.guidance().find(|(at, _)| *at == index + 1).map(|(_, skill)| skill.clone());
            Some((index, Prompt { attachments, skill, pictures: pictures.clone(), ..Prompt::quoted(text) }))
        }
        _ => None,
    });
    let (from, prompt) = last.ok_or_else(|| Error::Invalid("there is no turn to try again".into()))?;
    close_open_calls(conversation, reporter)?;
    let work = work_of_turn(&conversation.entries[from..]);
    let reports = undo_all(journals, conversation, reporter, work).await?;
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
async fn undo_one(journals: Journals<'_>, change: &Change) -> Result<(Undo, Option<Change>)> {
    let (report, by) = ask_to_undo(journals, change).await?;
    let Some(watcher) = journals.watch.filter(|_| report.undone && by.is_none()).cloned() else {
        return Ok((report, by));
    };
    // It may have been undone elsewhere, and then made again.
    let id = change.id.clone();
    match blocking(move || watcher.redo_of(&id)).await? {
        Some(id) => ask_to_undo(journals, &Change { journal: change.journal.clone(), id }).await,
        None => Ok((report, by)),
    }
}

async fn ask_to_undo(journals: Journals<'_>, Change { journal, id }: &Change) -> Result<(Undo, Option<Change>)> {
    let reply = match journal {
        Journal::Host => {
            let (watcher, id) = (watcher(journals.watch)?, id.clone());
            Ok(blocking(move || Ok(watcher.undo(&id))).await?)
        }
        // A filter of tools says what the model may call, and this is the user's own wish.
        Journal::Server { name, undo_tool } => {
            let arguments = JsonObject::from_iter([("id".to_owned(), id.as_str().into())]);
            match journals.hub.call_on(name, undo_tool, arguments, |_| {}).await {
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
    let by = output.details.change_id.take().map(|id| Change { journal: journal.clone(), id });
    Ok((Undo::of(id, output), by))
}
