//! A conversation as a log of entries, from which the model's messages are derived.

use std::collections::{BTreeMap, HashSet};

use llm_backend::{Message, ToolCall};
use mcp_core::rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sessions::Recorder;
use crate::{Step, StepState, clip};

/// The part of the first request, and of the current one's attachments, that stays beside a summary.
const KEPT_BYTES: usize = 2000;

/// `docs/formats.md` describes this format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub(crate) enum Entry {
    /// `context` is attached or recalled text, which the user did not say.
    User {
        text: String,
        context: String,
    },
    Assistant {
        text: String,
        reasoning: String,
        calls: Vec<Call>,
    },
    /// Written before a call runs, so that a kill never makes it run twice.
    Started {
        id: String,
    },
    /// The model sees the first `shown` bytes, and can ask for the rest. `advice` is what the host adds.
    Result {
        id: String,
        text: String,
        is_error: bool,
        shown: usize,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        advice: String,
        change: Option<Change>,
    },
    /// The host's own words to the model.
    Note {
        text: String,
    },
    /// Stands in for the entries before `covers`.
    Summary {
        text: String,
        covers: usize,
    },
    /// It has no steps until the model has written them.
    Plan {
        goal: String,
        steps: Vec<Step>,
    },
    /// The request for one step of a plan. The whole plan is one turn.
    Step {
        text: String,
    },
    /// The change was undone, or passed over because it could not be.
    Undone {
        change: Change,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: JsonObject,
}

/// An earlier result.
#[derive(PartialEq)]
pub(crate) struct Past<'a> {
    pub text: &'a str,
    pub is_error: bool,
}

/// A change in fs-server's journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub server: String,
    pub id: String,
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
    /// What the host put before the request at each index. It is not stored, since the folder changes.
    pub(crate) briefings: BTreeMap<usize, Briefing>,
    /// Each server's files whose text the model has seen.
    pub(crate) seen: HashSet<(String, String)>,
    /// By the id of a result, the files that the model will have seen once it has had the end of that.
    pub(crate) being_read: BTreeMap<String, Vec<(String, String)>>,
    /// The size in bytes and tokens of the last request, to estimate the next.
    pub(crate) measured: Option<(usize, u64)>,
    /// The folder in which it began, if it is resumed in another.
    pub(crate) moved_from: Option<std::path::PathBuf>,
}

/// The host's words before a request.
#[derive(Default, PartialEq)]
pub(crate) struct Briefing {
    /// The date, the folder and its names.
    pub names: String,
    /// Text from the files, each passage by itself.
    pub passages: Vec<String>,
    /// What is particular to this request.
    pub hints: String,
}

/// The part of a result from `start`, and how to go on if it does not end there.
pub(crate) fn page(id: &str, text: &str, start: usize, end: usize) -> String {
    let (start, end) = (text.floor_char_boundary(start), text.floor_char_boundary(end));
    let (part, size) = (&text[start.min(end)..end], text.len());
    match end < size {
        true => format!(
            "{part}\n[Cut at byte {end} of {size}. For the rest, call read_result with id={id:?} and offset={end}]"
        ),
        false => part.to_owned(),
    }
}

impl Entry {
    /// The words of a request, if it is one.
    pub fn task(&self) -> Option<&str> {
        match self {
            Self::User { text, .. } | Self::Step { text } => Some(text),
            _ => None,
        }
    }

    pub fn message(&self) -> Option<Message> {
        Some(match self {
            Self::User { text, context } if context.is_empty() => Message::user(text),
            Self::User { text, context } => Message::user(format!("{context}\n\n{text}")),
            Self::Note { text } | Self::Step { text } => Message::user(text),
            // Strict endpoints refuse an empty turn.
            Self::Assistant { text, calls, .. } if text.is_empty() && calls.is_empty() => {
                Message::assistant("(No answer.)")
            }
            Self::Assistant { text, reasoning, calls } => {
                let mut message = Message::assistant(text);
                message.reasoning.clone_from(reasoning);
                message.calls =
                    calls.iter().map(|call| ToolCall::new(&call.id, &call.name, call.arguments.clone())).collect();
                message
            }
            Self::Result { id, text, is_error, shown, advice, .. } => {
                let label = if *is_error { "Error: " } else { "" };
                Message::tool(id, format!("{label}{}{advice}", page(id, text, 0, *shown)))
            }
            Self::Started { .. } | Self::Summary { .. } | Self::Plan { .. } | Self::Undone { .. } => return None,
        })
    }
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

    /// Everything that was said, summarised parts included.
    pub fn transcript(&self) -> Vec<Message> {
        self.entries.iter().filter_map(Entry::message).collect()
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

    /// The latest summary, and the first entry that it does not cover.
    pub(crate) fn summary(&self) -> (Option<&str>, usize) {
        let found = self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Summary { text, covers } => Some((Some(text.as_str()), (*covers).min(self.entries.len()))),
            _ => None,
        });
        found.unwrap_or_default()
    }

    /// Where the current request is.
    pub(crate) fn turn_start(&self) -> usize {
        self.entries.iter().rposition(|entry| entry.task().is_some()).unwrap_or(0)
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

    /// The calls of each reply, oldest first.
    pub(crate) fn calls_from(&self, start: usize) -> impl DoubleEndedIterator<Item = &Vec<Call>> {
        self.entries[start..].iter().filter_map(|entry| match entry {
            Entry::Assistant { calls, .. } => Some(calls),
            _ => None,
        })
    }

    /// What the model sees. The first and the current task stay word for word beside a summary.
    pub(crate) fn messages(&self, brief: impl Fn(&Briefing) -> String) -> Vec<Message> {
        let briefed = |index: usize, mut message: Message| {
            message.text.insert_str(0, &self.briefings.get(&index).map(&brief).unwrap_or_default());
            message
        };
        let ((summary, covers), current) = (self.summary(), self.turn_start());
        let preface = summary.map(|summary| {
            let said = |index: usize| self.entries[..covers].get(index)?.task();
            let attached = match self.entries[..covers].get(current) {
                Some(Entry::User { context, .. }) if !context.is_empty() => {
                    let rest = if context.len() > KEPT_BYTES { "\n[The rest is in the summary.]" } else { "" };
                    format!("\nIt came with:\n{}{rest}", clip(context, KEPT_BYTES))
                }
                _ => String::new(),
            };
            let first = said(0)
                .filter(|_| current > 0)
                .map(|text| format!("My first request was: {}\n\n", clip(text, KEPT_BYTES)));
            let task = said(current).map(|text| format!("\n\nMy current request is: {text}{attached}"));
            Message::user(format!(
                "{}Summary of our conversation so far:\n{summary}{}",
                first.unwrap_or_default(),
                task.unwrap_or_default()
            ))
        });
        let preface = preface.map(|preface| if current < covers { briefed(current, preface) } else { preface });
        let said = self.entries.iter().enumerate().skip(covers);
        let said = said.filter_map(|(index, entry)| Some(briefed(index, entry.message()?)));
        let mut messages: Vec<_> = preface.into_iter().chain(said).collect();
        // Parallel calls end in any order, and templates without ids match results to calls by position.
        for index in 0..messages.len() {
            let (before, after) = messages.split_at_mut(index + 1);
            let calls = &before[index].calls;
            let results = after.iter().take(calls.len()).take_while(|message| !message.call_id.is_empty()).count();
            after[..results].sort_by_key(|result| calls.iter().position(|call| call.id == result.call_id));
        }
        messages
    }

    /// The calls of the last reply that have no result, each with whether it had started.
    pub(crate) fn open_calls(&self) -> Vec<(Call, bool)> {
        let last = self.entries.iter().enumerate().rev().find_map(|(index, entry)| match entry {
            Entry::Assistant { calls, .. } => Some((calls, &self.entries[index..])),
            _ => None,
        });
        let Some((calls, since)) = last else { return Vec::new() };
        let open = calls
            .iter()
            .filter(|call| !since.iter().any(|entry| matches!(entry, Entry::Result { id, .. } if *id == call.id)));
        open.map(|call| {
            (call.clone(), since.iter().any(|entry| matches!(entry, Entry::Started { id } if *id == call.id)))
        })
        .collect()
    }

    /// The calls of the last reply that have failed.
    pub(crate) fn failures(&self) -> Vec<&Call> {
        let mut failed = Vec::new();
        for entry in self.entries.iter().rev() {
            match entry {
                Entry::Result { id, is_error: true, .. } => failed.push(id),
                Entry::Assistant { calls, .. } => {
                    return calls.iter().filter(|call| failed.contains(&&call.id)).collect();
                }
                _ => {}
            }
        }
        Vec::new()
    }

    pub(crate) fn result(&self, wanted: &str) -> Option<&str> {
        self.past(wanted).map(|past| past.text)
    }

    fn past(&self, wanted: &str) -> Option<Past<'_>> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Result { id, text, is_error, .. } if id == wanted => Some(Past { text, is_error: *is_error }),
            _ => None,
        })
    }

    /// The results that a call of the last reply gave in the replies just before it that made the very same calls,
    /// newest first. Any other call in between may have changed what it does.
    pub(crate) fn repeats(&self, call: &Call) -> Vec<Past<'_>> {
        let mut replies = self.calls_from(self.turn_start()).rev();
        let Some(last) = replies.next() else { return Vec::new() };
        let same = |a: &Call, b: &Call| a.name == b.name && a.arguments == b.arguments;
        let earlier =
            replies.take_while(|calls| calls.len() == last.len() && calls.iter().zip(last).all(|(a, b)| same(a, b)));
        let index = last.iter().position(|other| other.id == call.id);
        earlier.filter_map(|calls| self.past(&calls[index?].id)).collect()
    }

    /// The changes of the latest turn that still has any, newest first.
    pub(crate) fn undoable(&self) -> Vec<Change> {
        let (mut undone, mut found) = (Vec::new(), Vec::new());
        for entry in self.entries.iter().rev() {
            match entry {
                Entry::Undone { change } => undone.push(change),
                Entry::Result { change: Some(change), .. } if !undone.contains(&change) => found.push(change.clone()),
                Entry::User { .. } if !found.is_empty() => break,
                _ => {}
            }
        }
        found
    }
}
