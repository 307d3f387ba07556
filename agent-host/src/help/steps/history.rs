//! The turns before a request, in short.

use plumbing::text::abridged;
use serde_json::Value;

use crate::Conversation;
use crate::conversation::entry::Entry;
use crate::tools::items;

const BYTES: usize = 3500;
const LINE_BYTES: usize = 500;
const LAST_ANSWER_BYTES: usize = 1500;

/// The latest requests, calls, results and answers.
#[derive(Default)]
pub(super) struct History {
    pub text: String,
    /// The user's words in it, and the results.
    pub said: String,
    pub shown: String,
}

pub(super) fn of(conversation: &Conversation, request: &str) -> History {
    let (mut history, dropped) = (History::default(), conversation.dropped());
    let (mut lines, mut size) = (Vec::new(), 0);
    let before = conversation.entries[..conversation.turn_start()].iter().enumerate().rev();
    for (_, entry) in before.filter(|(index, _)| !dropped.contains(index)) {
        let line = match entry {
            _ if size > BYTES => break,
            Entry::User { text, .. } => {
                history.said.extend([text, "\n"]);
                format!("Earlier request: {}", abridged(text, LINE_BYTES))
            }
            Entry::Assistant { text, calls, .. } if calls.is_empty() => {
                format!("Answer: {}", abridged(text, if lines.is_empty() { LAST_ANSWER_BYTES } else { LINE_BYTES }))
            }
            Entry::Assistant { calls, .. } => {
                let called = calls.iter().map(|call| format!("{} {}", call.name, Value::from(call.arguments.clone())));
                format!("Called: {}", abridged(&called.collect::<Vec<_>>().join("; "), LINE_BYTES))
            }
            Entry::Result { text, failure, .. } => {
                let fitted = items::fitted(text, request, LINE_BYTES);
                history.shown.extend([&fitted, "\n"]);
                format!("{}: {fitted}", if failure.is_some() { "Failed" } else { "Result" })
            }
            Entry::Summary { text, .. } => format!("Before that: {}", abridged(text, LAST_ANSWER_BYTES)),
            _ => continue,
        };
        size += line.len();
        lines.push(line + "\n");
    }
    history.text = lines.into_iter().rev().collect();
    history
}
