//! A conversation as a log of entries, from which the model's messages are derived.

mod chains;
pub(crate) mod entry;
pub(crate) mod history;
pub(crate) mod ledger;
pub(crate) mod past;
mod recorder;
pub(crate) mod seen;
pub(crate) mod sessions;
pub(crate) mod undo;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use entry::{Briefing, Entry, Guidance, shown_with};
use llm_backend::{Message, ToolCall};
use plumbing::text::clip;
use recorder::Recorder;
use seen::SeenFiles;

use crate::error::Result;
use crate::event::Reporter;
use crate::tools::blocks::MAX_PICTURES;
use crate::{Failure, Step, StepState};

/// The part of the first request, and of the current one's attachments, that stays beside a summary.
const KEPT_BYTES: usize = 2000;

/// A call of the last reply that has no result.
pub(crate) struct OpenCall {
    pub call: ToolCall,
    pub has_started: bool,
}

/// The size of a request, by which that of the next is estimated.
#[derive(Clone, Copy)]
pub(crate) struct Measure {
    pub bytes: usize,
    pub tokens: u64,
}

/// What has been said and done. [`Sessions`](crate::Sessions) gives one that is stored as it happens.
#[derive(Default)]
pub struct Conversation {
    pub(crate) entries: Vec<Entry>,
    pub(crate) recorder: Option<Recorder>,
    /// The tools that were picked at its start, if there are too many to offer.
    pub(crate) picked: Option<Vec<String>>,
    /// The tools that are not on offer, but have been described in a message.
    pub(crate) described: Vec<String>,
    /// The index of the last request that was briefed since the conversation was opened.
    pub(crate) briefed: Option<usize>,
    pub(crate) seen: SeenFiles,
    pub(crate) measured: Option<Measure>,
    /// The model's warnings that the user has had.
    pub(crate) warned: HashSet<String>,
    /// The folder in which it began, if it is resumed in another.
    pub(crate) moved_from: Option<PathBuf>,
}

impl Conversation {
    /// An empty conversation that is not stored.
    pub fn new() -> Self {
        Self::default()
    }

    /// The id under which it is stored, once it has an entry.
    pub fn id(&self) -> Option<&str> {
        self.recorder.as_ref().filter(|_| !self.entries.is_empty()).map(|recorder| recorder.id.as_str())
    }

    /// Whether it has had more than greetings. Until then, [`Agent::read_ahead`](crate::Agent::read_ahead) is of use.
    pub fn has_begun_work(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Briefing { .. } | Entry::Result { .. }))
    }

    /// The folder that its work is in, if it is a stored one.
    pub fn folder(&self) -> Option<&Path> {
        self.recorder.as_ref().map(|recorder| recorder.folder.as_path())
    }

    /// Lets another program go on with it. Call [`Sessions::hold`](crate::Sessions::hold) before this one does again.
    pub fn release(&mut self) {
        self.recorder.iter_mut().for_each(|recorder| recorder.lock = None);
    }

    /// Everything that was said, summarised parts included.
    pub fn transcript(&self) -> Vec<Message> {
        self.entries.iter().filter_map(Entry::message).collect()
    }

    /// What the user and the model said and did, without attachments, the host's notes and turns that were taken back.
    pub fn dialogue(&self) -> Vec<Message> {
        let dropped = self.dropped();
        let said = |(index, entry): (usize, &Entry)| match entry {
            _ if dropped.contains(&index) => None,
            Entry::User { text, pictures, .. } => Some(Message::User(shown_with(pictures, text.clone()))),
            Entry::Assistant { .. } | Entry::Result { .. } => entry.message(),
            _ => None,
        };
        self.entries.iter().enumerate().filter_map(said).collect()
    }

    /// Whether the call with this id failed.
    pub fn has_failed(&self, call: &str) -> bool {
        self.past(call).is_none_or(|(_, failure)| failure.is_some())
    }

    /// What the user asked, without what was attached.
    pub fn prompts(&self) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .filter_map(|entry| if let Entry::User { text, .. } = entry { Some(text.as_str()) } else { None })
    }

    /// The steps of its latest plan.
    pub fn plan(&self) -> Option<&[Step]> {
        self.latest_plan().map(|(_, steps)| steps)
    }

    pub(crate) fn latest_plan(&self) -> Option<(&str, &[Step])> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Plan { goal, steps } => Some((goal.as_str(), steps.as_slice())),
            _ => None,
        })
    }

    pub(crate) fn push(&mut self, entry: Entry) -> Result<()> {
        if let Some(recorder) = &mut self.recorder {
            recorder.append(self.entries.len(), &entry)?;
        }
        self.entries.push(entry);
        Ok(())
    }

    /// Waits until it is stored. Only another program's lock on the database makes it wait.
    pub(crate) async fn save(&mut self, reporter: &Reporter<'_>) -> Result<()> {
        let Some(recorder) = self.recorder.as_mut().filter(|recorder| !recorder.waiting.is_empty()) else {
            return Ok(());
        };
        reporter.progress("waiting for another program to unlock the conversations");
        reporter.unless_cancelled(recorder.flush()).await.inspect_err(|_| {
            let cause = "another program has the database locked";
            reporter.notice(format!("the latest part of the conversation is not stored, since {cause}"));
        })?
    }

    /// What the host put before the request at each index.
    pub(crate) fn briefings(&self) -> BTreeMap<usize, &Briefing> {
        let briefings = self.entries.iter().filter_map(|entry| match entry {
            Entry::Briefing { of, briefing } => Some((*of, briefing)),
            _ => None,
        });
        let dropped = self.dropped();
        briefings.filter(|(of, _)| !dropped.contains(of)).collect()
    }

    /// The skills and subfolders' instructions that the model has been given, each with its index, the latest first.
    pub(crate) fn guidance(&self) -> impl Iterator<Item = (usize, &Guidance)> {
        let dropped = self.dropped();
        self.entries.iter().enumerate().rev().filter_map(move |(index, entry)| match entry {
            Entry::Guidance(guidance) if !dropped.contains(&index) => Some((index, guidance)),
            _ => None,
        })
    }

    /// The guidance that stands beside the latest summary.
    pub(crate) fn kept_guidance(&self) -> &str {
        let kept = self
            .entries
            .iter()
            .rev()
            .find_map(|entry| if let Entry::Summary { kept, .. } = entry { Some(kept) } else { None });
        kept.map_or("", String::as_str)
    }

    /// The indices of the entries that have been taken back.
    pub(crate) fn dropped(&self) -> HashSet<usize> {
        let range =
            |(index, entry): (usize, &Entry)| if let Entry::Dropped { from } = entry { *from..index } else { 0..0 };
        self.entries.iter().enumerate().flat_map(range).collect()
    }

    /// The MCP configs that it last ran with.
    pub fn configs(&self) -> Vec<PathBuf> {
        let last = self
            .entries
            .iter()
            .rev()
            .find_map(|entry| if let Entry::Servers { configs } = entry { Some(configs) } else { None });
        last.into_iter().flatten().map(PathBuf::from).collect()
    }

    /// The tokens of its latest request, if one has been made since it was opened.
    pub fn tokens(&self) -> Option<u64> {
        self.measured.map(|measure| measure.tokens)
    }

    /// The id under which it is stored, or will be.
    pub fn future_id(&self) -> Option<&str> {
        self.recorder.as_ref().map(|recorder| recorder.id.as_str())
    }

    /// Forgets what was settled for one model or set of servers.
    pub(crate) fn unsettle(&mut self) {
        self.picked = None;
        self.measured = None;
        self.described.clear();
    }

    /// The latest summary, and the first entry that it does not cover.
    pub(crate) fn summary(&self) -> (Option<&str>, usize) {
        let found = self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Summary { text, covers, .. } => Some((Some(text.as_str()), (*covers).min(self.entries.len()))),
            _ => None,
        });
        found.unwrap_or_default()
    }

    /// Where the current request is.
    pub(crate) fn turn_start(&self) -> usize {
        self.entries.iter().rposition(|entry| entry.task().is_some()).unwrap_or(0)
    }

    /// The current request and its index, if nothing has come of it yet.
    pub(crate) fn unanswered(&self) -> Option<(usize, &Entry)> {
        let last = self.entries.iter().enumerate().rfind(|(_, entry)| {
            !matches!(entry, Entry::Briefing { .. } | Entry::Guidance(_) | Entry::Servers { .. } | Entry::Ended(_))
        });
        last.filter(|(_, entry)| entry.task().is_some())
    }

    pub(crate) fn task(&self) -> Option<&str> {
        self.entries.get(self.turn_start())?.task()
    }

    /// What is to be done now, without the host's words around a step of a plan.
    pub(crate) fn request(&self) -> &str {
        let steps = self.plan().filter(|_| self.is_planning()).unwrap_or_default();
        let step = steps.iter().find(|step| step.state == StepState::InProgress);
        step.map_or(self.task().unwrap_or_default(), |step| &step.text)
    }

    /// Whether the latest work was on a plan.
    pub(crate) fn is_planning(&self) -> bool {
        let latest = self.entries.iter().rfind(|entry| entry.task().is_some() || matches!(entry, Entry::Plan { .. }));
        matches!(latest, Some(Entry::Plan { .. } | Entry::Step { .. }))
    }

    /// The model's calls, oldest first.
    pub(crate) fn calls(&self) -> impl DoubleEndedIterator<Item = &ToolCall> {
        self.entries.iter().flat_map(|entry| if let Entry::Assistant { calls, .. } = entry { &calls[..] } else { &[] })
    }

    /// What the model sees. The first and the current task stay word for word beside a summary.
    pub(crate) fn messages(&self, brief: impl Fn(&Briefing) -> String) -> Vec<Message> {
        let briefings = self.briefings();
        let briefed = |index: usize, mut message: Message| {
            if let (Some(content), Some(briefing)) = (message.content_mut(), briefings.get(&index)) {
                content.prepend(&brief(briefing));
            }
            message
        };
        let (summary, covers) = self.summary();
        let current = self.turn_start();
        let preface = summary.map(|summary| {
            let said = |index: usize| self.entries[..covers].get(index)?.task();
            let attached = match self.entries[..covers].get(current) {
                Some(Entry::User { context, .. }) if !self.kept_guidance().contains(context.as_str()) => {
                    let rest = if context.len() > KEPT_BYTES { "\n[The rest is in the summary.]" } else { "" };
                    format!("\nIt came with:\n{}{rest}", clip(context, KEPT_BYTES))
                }
                _ => String::new(),
            };
            let first = said(0)
                .filter(|_| current > 0)
                .map(|text| format!("My first request was: {}\n\n", clip(text, KEPT_BYTES)));
            let task = said(current).map(|text| format!("\n\nMy current request is: {text}{attached}"));
            let pictures = match self.entries[..covers].get(current) {
                Some(Entry::User { pictures, .. }) => &pictures[..],
                _ => &[],
            };
            let text = format!(
                "{}{}Summary of our conversation so far:\n{summary}{}",
                self.kept_guidance(),
                first.unwrap_or_default(),
                task.unwrap_or_default()
            );
            Message::User(shown_with(pictures, text))
        });
        let preface = preface.map(|preface| if current < covers { briefed(current, preface) } else { preface });
        let dropped = self.dropped();
        let said = self.entries.iter().enumerate().skip(covers).filter(|(index, _)| !dropped.contains(index));
        let said = said.filter_map(|(index, entry)| Some(briefed(index, entry.message()?)));
        let mut messages: Vec<_> = preface.into_iter().chain(said).collect();
        order_results(&mut messages);
        drop_older_pictures(&mut messages);
        messages
    }

    pub(crate) fn open_calls(&self) -> Vec<OpenCall> {
        let last = self.entries.iter().enumerate().rev().find_map(|(index, entry)| match entry {
            Entry::Assistant { calls, .. } => Some((calls, &self.entries[index..])),
            _ => None,
        });
        let Some((calls, since)) = last else { return Vec::new() };
        let open = calls
            .iter()
            .filter(|call| !since.iter().any(|entry| matches!(entry, Entry::Result { id, .. } if *id == call.id)));
        let has_started =
            |call: &ToolCall| since.iter().any(|entry| matches!(entry, Entry::Started { id, .. } if *id == call.id));
        open.map(|call| OpenCall { call: call.clone(), has_started: has_started(call) }).collect()
    }

    pub(crate) fn result(&self, wanted: &str) -> Option<&str> {
        self.past(wanted).map(|(text, _)| text)
    }

    fn past(&self, wanted: &str) -> Option<(&str, Option<Failure>)> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Result { id, text, failure, .. } if id == wanted => Some((text.as_str(), *failure)),
            _ => None,
        })
    }
}

/// Parallel calls end in any order, and templates without ids match results to calls by position.
fn order_results(messages: &mut [Message]) {
    for index in 0..messages.len() {
        let (before, after) = messages.split_at_mut(index + 1);
        let calls = before[index].calls();
        let position = |message: &Message| match message {
            Message::Tool { call_id, .. } => calls.iter().position(|call| call.id == *call_id),
            _ => None,
        };
        let results = after.iter().take_while(|message| position(message).is_some()).count();
        after[..results].sort_by_key(position);
    }
}

fn drop_older_pictures(messages: &mut [Message]) {
    let mut excess = messages.iter().flat_map(Message::pictures).count().saturating_sub(MAX_PICTURES);
    for content in messages.iter_mut().filter_map(Message::content_mut) {
        content.replace_pictures(|picture| {
            excess = excess.checked_sub(1)?;
            Some(format!("[The picture {picture} is no longer shown.]"))
        });
    }
}
