//! A conversation as a log of entries, from which the model's messages are derived.

use llm_backend::{Message, ToolCall};
use mcp_core::rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sessions::Recorder;
use crate::{Step, clip};

/// The part of the first request that stays beside a summary.
const FIRST_TASK_BYTES: usize = 2000;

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
    /// The model sees the first `shown` bytes, and can ask for the rest.
    Result {
        id: String,
        text: String,
        is_error: bool,
        shown: usize,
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
    Plan {
        goal: String,
        steps: Vec<Step>,
    },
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
    /// The tools picked so far when there are too many to offer, oldest first.
    pub(crate) picked: Vec<String>,
    /// The size in bytes and tokens of the last request, to estimate the next.
    pub(crate) measured: Option<(usize, u64)>,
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
    pub fn message(&self) -> Option<Message> {
        Some(match self {
            Self::User { text, context } if context.is_empty() => Message::user(text),
            Self::User { text, context } => Message::user(format!("{context}\n\n{text}")),
            Self::Note { text } => Message::user(text),
            Self::Assistant { text, reasoning, calls } => {
                let mut message = Message::assistant(text);
                message.reasoning.clone_from(reasoning);
                message.calls =
                    calls.iter().map(|call| ToolCall::new(&call.id, &call.name, call.arguments.clone())).collect();
                message
            }
            Self::Result { id, text, is_error, shown, .. } => {
                Message::tool(id, format!("{}{}", if *is_error { "Error: " } else { "" }, page(id, text, 0, *shown)))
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

    pub(crate) fn turn_start(&self) -> usize {
        self.entries.iter().rposition(|entry| matches!(entry, Entry::User { .. })).unwrap_or(0)
    }

    /// What the model sees. The first and the current task stay word for word beside a summary.
    pub(crate) fn messages(&self) -> Vec<Message> {
        let ((summary, covers), current) = (self.summary(), self.turn_start());
        let preface = summary.map(|summary| {
            let said = |index: usize| match self.entries.get(index) {
                Some(Entry::User { text, .. }) if index < covers => Some(text.as_str()),
                _ => None,
            };
            let first = said(0)
                .filter(|_| current > 0)
                .map(|text| format!("My first request was: {}\n\n", clip(text, FIRST_TASK_BYTES)));
            let task = said(current).map(|text| format!("\n\nMy current request is: {text}"));
            Message::user(format!(
                "{}Summary of our conversation so far:\n{summary}{}",
                first.unwrap_or_default(),
                task.unwrap_or_default()
            ))
        });
        let mut messages: Vec<_> =
            preface.into_iter().chain(self.entries[covers..].iter().filter_map(Entry::message)).collect();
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

    pub(crate) fn result(&self, wanted: &str) -> Option<&str> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Result { id, text, .. } if id == wanted => Some(text.as_str()),
            _ => None,
        })
    }

    pub(crate) fn has_cut_results(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Result { text, shown, .. } if *shown < text.len()))
    }

    /// The results that the same call gave in an unbroken run of replies before the last, newest first.
    pub(crate) fn repeats(&self, call: &Call) -> Vec<&str> {
        let replies = self.entries[self.turn_start()..].iter().rev().filter_map(|entry| match entry {
            Entry::Assistant { calls, .. } => Some(calls),
            _ => None,
        });
        let same = replies
            .skip(1)
            .map_while(|calls| calls.iter().find(|other| other.name == call.name && other.arguments == call.arguments));
        same.filter_map(|other| self.result(&other.id)).collect()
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
