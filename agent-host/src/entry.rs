//! One event of a conversation, as it is stored.

use llm_backend::{AssistantTurn, Content, Message, Opaque, Part, Picture, ToolCall};
use serde::{Deserialize, Serialize};

use crate::{Failure, Step};

/// `docs/formats.md` describes this format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub(crate) enum Entry {
    /// `context` is attached or recalled text, which the user did not say.
    User {
        text: String,
        context: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pictures: Vec<Picture>,
    },
    Assistant {
        text: String,
        reasoning: String,
        calls: Vec<ToolCall>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opaque: Option<Opaque>,
    },
    /// Written before a call runs, so that a kill never makes it run twice.
    Started {
        id: String,
        /// The tool, if it can change something and is not fs-server's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        untracked: Option<String>,
    },
    /// The model sees the first `shown` bytes, and can ask for the rest. `advice` is what the host adds.
    Result {
        id: String,
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pictures: Vec<Picture>,
        failure: Option<Failure>,
        shown: usize,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        advice: String,
        change: Option<Change>,
    },
    /// What the host put before the request at the index `of`. A later one for the same request replaces it.
    Briefing { of: usize, briefing: Briefing },
    /// The host's own words to the model.
    Note { text: String },
    /// Stands in for the entries before `covers`.
    Summary { text: String, covers: usize },
    /// It has no steps until the model has written them.
    Plan { goal: String, steps: Vec<Step> },
    /// The request for one step of a plan. The whole plan is one turn.
    Step { text: String },
    /// The change was undone, or passed over because it could not be.
    Undone {
        change: Change,
        /// The undo, which is a change too.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Change>,
    },
    /// The `undos` were taken back, by the `changes`. It counts as a turn of its own.
    Redone { undos: Vec<Change>, changes: Vec<Change> },
    /// All that the call `id`, of a command or another server's tool, did to the folder.
    Changed { id: String, changes: Vec<Change> },
    /// The model no longer sees the entries from this index up to here.
    Dropped { from: usize },
    /// The MCP configs that were in use from here on.
    Servers { configs: Vec<String> },
    /// The user has been told that this call cannot be undone.
    PassedOver { id: String },
}

/// The host's words before a request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Briefing {
    /// The date, the folder and its names.
    pub names: String,
    /// Text from the files, each passage by itself.
    pub passages: Vec<String>,
    /// What is particular to this request.
    pub hints: String,
    /// What memory has for it. It is not stored, so that a forgotten fact is gone.
    #[serde(skip)]
    pub recalled: String,
}

/// A change in fs-server's journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    /// Empty if the host itself has recorded it.
    pub server: String,
    pub id: String,
}

impl Change {
    pub fn of_folder(id: String) -> Self {
        Self { server: String::new(), id }
    }
}

/// The part of a result from `start`, and how to go on if it does not end there.
pub(crate) fn page(id: &str, text: &str, start: usize, end: usize) -> String {
    let start = text.floor_char_boundary(start);
    let end = text.floor_char_boundary(end);
    let part = &text[start.min(end)..end];
    let size = text.len();
    match end < size {
        true => format!(
            "{part}\n[Cut at byte {end} of {size}. For the rest, call read_result with id={id:?} and offset={end}]"
        ),
        false => part.to_owned(),
    }
}

/// Models answer better when the pictures come before the question. Several go by their names.
pub(crate) fn shown_with(pictures: &[Picture], text: String) -> Content {
    let mut content = Content::default();
    for picture in pictures {
        if pictures.len() > 1 {
            content.parts.push(Part::Text(format!("{}:", picture.name())));
        }
        content.parts.push(Part::Picture(picture.clone()));
    }
    content.parts.push(Part::Text(text));
    content
}

impl Entry {
    /// The model's turn, with nothing but these words.
    pub fn said(text: impl Into<String>) -> Self {
        Self::Assistant { text: text.into(), reasoning: String::new(), calls: Vec::new(), opaque: None }
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::Note { text: text.into() }
    }

    /// The words of a request, if it is one.
    pub fn task(&self) -> Option<&str> {
        match self {
            Self::User { text, .. } | Self::Step { text } => Some(text),
            _ => None,
        }
    }

    pub fn message(&self) -> Option<Message> {
        Some(match self {
            Self::User { text, context, pictures } if context.is_empty() => {
                Message::User(shown_with(pictures, text.clone()))
            }
            Self::User { text, context, pictures } => {
                Message::User(shown_with(pictures, format!("{context}\n\n{text}")))
            }
            Self::Note { text } | Self::Step { text } => Message::user(text),
            // Strict endpoints refuse an empty turn.
            Self::Assistant { text, calls, .. } if text.is_empty() && calls.is_empty() => {
                Message::assistant("(No answer.)")
            }
            Self::Assistant { text, reasoning, calls, opaque } => {
                let mut turn = AssistantTurn::new(text, calls.clone());
                turn.reasoning.clone_from(reasoning);
                turn.opaque.clone_from(opaque);
                Message::Assistant(turn)
            }
            Self::Result { id, text, pictures, failure, shown, advice, .. } => {
                let label = if failure.is_some() { "Error: " } else { "" };
                let content = Content::from(format!("{label}{}{advice}", page(id, text, 0, *shown)));
                Message::tool(id, content.with_pictures(pictures.iter().cloned()))
            }
            Self::Started { .. }
            | Self::Briefing { .. }
            | Self::Summary { .. }
            | Self::Plan { .. }
            | Self::Undone { .. }
            | Self::Redone { .. }
            | Self::Changed { .. }
            | Self::Dropped { .. }
            | Self::Servers { .. }
            | Self::PassedOver { .. } => return None,
        })
    }
}
