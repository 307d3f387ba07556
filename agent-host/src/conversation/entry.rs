//! One event of a conversation, as it is stored.

use llm_backend::{AssistantTurn, Content, Message, Opaque, Part, Picture, ToolCall};
use mcp_core::HubTool;
use serde::{Deserialize, Serialize};

use crate::{Failure, FileChange, ServerCall, Source, Step, StopReason, Table};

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
        /// The tool, if it can change something and has no journal of its own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        untracked: Option<String>,
        /// By this, what it did to the folder is found in the journal, if that was recorded only later.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        token: Option<String>,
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
        /// What the model has read in each of many files.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        table: Option<Box<Table>>,
    },
    /// What the host put before the request at the index `of`. A later one for the same request replaces it.
    Briefing { of: usize, briefing: Briefing },
    /// The host's own words to the model.
    Note { text: String },
    /// Instructions that the model has been given, with a request or in a result.
    Guidance(Guidance),
    /// Stands in for the entries before `covers`. `kept` is their guidance, word for word.
    Summary {
        text: String,
        covers: usize,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        kept: String,
    },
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
        /// What was left of it may yet go back, so the next undo tries it first.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_open: bool,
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
    /// What the model said of one file. `key` stands for the file's text and the questions.
    Answers { key: String, values: Vec<serde_json::Value> },
    /// What the answer before it rests on. `files` are those that the turn found or changed, which the next may speak of.
    Grounds { sources: Vec<Source>, files: Vec<String> },
    /// How a run ended.
    Ended(Box<Ended>),
}

/// What the user was told at the end of a run, but for its sources. The other members are those of an [`Outcome`](crate::Outcome).
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ended {
    /// How many of the entries before it are the run's own. An earlier run of the turn may have been killed.
    pub entries: usize,
    pub answer: String,
    pub stop_reason: StopReason,
    pub error: Option<String>,
    pub changes: Vec<FileChange>,
    pub lacks_change: bool,
    pub expects_change: bool,
    pub not_found: Vec<String>,
    pub not_done: Vec<String>,
    pub calls: Vec<ServerCall>,
}

/// A skill, or a subfolder's instructions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guidance {
    /// The skill's name, or the file's path.
    pub name: String,
    pub text: String,
    /// The one that the skill came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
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

/// A change that a journal can take back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredChange", into = "StoredChange")]
pub(crate) struct Change {
    pub journal: Journal,
    pub id: String,
}

/// Whose journal has a change.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Journal {
    /// The host saw it happen in the folder.
    Host,
    /// `undo_tool` takes it back by its id.
    Server { name: String, undo_tool: String },
}

/// The tool of a server that names none.
const USUAL_UNDO_TOOL: &str = "undo_change";

/// The host's own journal has neither a server nor a tool.
#[derive(Serialize, Deserialize)]
struct StoredChange {
    server: String,
    id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    undo_tool: Option<String>,
}

impl Change {
    pub fn of_host(id: String) -> Self {
        Self { journal: Journal::Host, id }
    }

    /// One that a call of `tool` made.
    pub fn of_server(tool: &HubTool, id: String) -> Self {
        let undo_tool = tool.hints.undo.as_deref().unwrap_or(USUAL_UNDO_TOOL).to_owned();
        Self { journal: Journal::Server { name: tool.server.clone(), undo_tool }, id }
    }
}

impl From<StoredChange> for Change {
    fn from(StoredChange { server, id, undo_tool }: StoredChange) -> Self {
        if server.is_empty() && undo_tool.is_none() {
            return Self::of_host(id);
        }
        let undo_tool = undo_tool.unwrap_or_else(|| USUAL_UNDO_TOOL.to_owned());
        Self { journal: Journal::Server { name: server, undo_tool }, id }
    }
}

impl From<Change> for StoredChange {
    fn from(Change { journal, id }: Change) -> Self {
        match journal {
            Journal::Host => Self { server: String::new(), id, undo_tool: None },
            Journal::Server { name, undo_tool } => Self { server: name, id, undo_tool: Some(undo_tool) },
        }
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

    /// Follows an answer that did not reach its end, so that a resumed run does not take it for one.
    pub fn cut_off() -> Self {
        Self::note("(Your answer was cut off there.)")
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
            | Self::Guidance(_)
            | Self::Summary { .. }
            | Self::Plan { .. }
            | Self::Undone { .. }
            | Self::Redone { .. }
            | Self::Changed { .. }
            | Self::Dropped { .. }
            | Self::Servers { .. }
            | Self::Answers { .. }
            | Self::Grounds { .. }
            | Self::Ended(_)
            | Self::PassedOver { .. } => return None,
        })
    }
}
