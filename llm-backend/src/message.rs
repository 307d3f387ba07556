//! The turns of a conversation.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Picture;

/// One turn of a conversation. Each speaker's turn holds only what that speaker can give.
#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    /// Instructions for the whole conversation.
    System(String),
    /// What the person says and shows.
    User(Content),
    /// What the model said and called.
    Assistant(AssistantTurn),
    /// The result of a call.
    Tool {
        /// The id of the call.
        call_id: String,
        /// What the tool gave.
        content: Content,
    },
}

/// Text and pictures, in order. Make one from a string, or collect it from parts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Content {
    /// The parts.
    pub parts: Vec<Part>,
}

/// A piece of [`Content`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Part {
    /// Text.
    Text(String),
    /// A picture. A model that cannot see is told that it was there.
    Picture(Picture),
}

/// The model's turn.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct AssistantTurn {
    /// What it said.
    pub text: String,
    /// What it thought first.
    pub reasoning: String,
    /// The calls that it made.
    pub calls: Vec<ToolCall>,
    /// What the endpoint sent with the turn, such as OpenRouter's `reasoning_details`.
    pub opaque: Option<Opaque>,
}

/// A call to a tool. One that comes from a model is complete, and fits its tool's schema.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// What the result refers to.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments.
    pub arguments: Map<String, Value>,
    /// What the endpoint sent with the call, such as Gemini's thought signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Opaque>,
}

/// A provider's own data. It goes back as it came, to the host that it came from and to no other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opaque {
    host: String,
    fields: Box<Map<String, Value>>,
}

impl Opaque {
    /// `None` if there are no fields.
    pub(crate) fn new(host: &str, fields: Map<String, Value>) -> Option<Self> {
        (!fields.is_empty()).then(|| Self { host: host.to_owned(), fields: fields.into() })
    }

    pub(crate) fn fields_for(&self, host: &str) -> Option<&Map<String, Value>> {
        (self.host == host).then_some(&*self.fields)
    }
}

impl ToolCall {
    /// A call, as part of a conversation's history.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Map<String, Value>) -> Self {
        Self { id: id.into(), name: name.into(), arguments, opaque: None }
    }
}

impl AssistantTurn {
    /// A turn with this text and these calls.
    pub fn new(text: impl Into<String>, calls: Vec<ToolCall>) -> Self {
        Self { text: text.into(), calls, ..Self::default() }
    }
}

impl<T: Into<String>> From<T> for Content {
    fn from(text: T) -> Self {
        Self { parts: vec![Part::Text(text.into())] }
    }
}

impl FromIterator<Part> for Content {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        Self { parts: parts.into_iter().collect() }
    }
}

impl Content {
    /// Adds pictures at the end.
    #[must_use]
    pub fn with_pictures(mut self, pictures: impl IntoIterator<Item = Picture>) -> Self {
        self.parts.extend(pictures.into_iter().map(Part::Picture));
        self
    }

    /// Its texts, with a newline between two.
    pub fn text(&self) -> Cow<'_, str> {
        let texts: Vec<_> = self.parts.iter().filter_map(Part::text).collect();
        if let [only] = texts[..] { only.into() } else { texts.join("\n").into() }
    }

    /// Its pictures.
    pub fn pictures(&self) -> impl Iterator<Item = &Picture> {
        self.parts.iter().filter_map(|part| if let Part::Picture(picture) = part { Some(picture) } else { None })
    }

    /// Puts text in the place of each picture for which `stand_in` gives one.
    pub fn replace_pictures(&mut self, mut stand_in: impl FnMut(&Picture) -> Option<String>) {
        for part in &mut self.parts {
            if let Part::Picture(picture) = part
                && let Some(text) = stand_in(picture)
            {
                *part = Part::Text(text);
            }
        }
    }

    /// Puts `text` before all else, as part of the first text if it begins with one.
    pub fn prepend(&mut self, text: &str) {
        match self.parts.first_mut() {
            _ if text.is_empty() => {}
            Some(Part::Text(first)) => first.insert_str(0, text),
            _ => self.parts.insert(0, Part::Text(text.to_owned())),
        }
    }
}

impl Part {
    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl Message {
    /// Instructions for the whole conversation.
    pub fn system(text: impl Into<String>) -> Self {
        Self::System(text.into())
    }

    /// What the person says.
    pub fn user(content: impl Into<Content>) -> Self {
        Self::User(content.into())
    }

    /// What the model said.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(AssistantTurn::new(text, Vec::new()))
    }

    /// The result of the call with this id.
    pub fn tool(call_id: impl Into<String>, content: impl Into<Content>) -> Self {
        Self::Tool { call_id: call_id.into(), content: content.into() }
    }

    /// Who speaks, in OpenAI's word: `system`, `user`, `assistant` or `tool`.
    pub fn role(&self) -> &'static str {
        match self {
            Self::System(_) => "system",
            Self::User(_) => "user",
            Self::Assistant(_) => "assistant",
            Self::Tool { .. } => "tool",
        }
    }

    /// What is said, without reasoning, calls or pictures.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::System(text) | Self::Assistant(AssistantTurn { text, .. }) => text.into(),
            Self::User(content) | Self::Tool { content, .. } => content.text(),
        }
    }

    /// The calls that it makes.
    pub fn calls(&self) -> &[ToolCall] {
        if let Self::Assistant(turn) = self { &turn.calls } else { &[] }
    }

    /// The pictures that it shows.
    pub fn pictures(&self) -> impl Iterator<Item = &Picture> {
        let content = match self {
            Self::User(content) | Self::Tool { content, .. } => Some(content),
            Self::System(_) | Self::Assistant(_) => None,
        };
        content.into_iter().flat_map(Content::pictures)
    }

    /// The content of a user's or a tool's turn.
    pub fn content_mut(&mut self) -> Option<&mut Content> {
        match self {
            Self::User(content) | Self::Tool { content, .. } => Some(content),
            Self::System(_) | Self::Assistant(_) => None,
        }
    }
}
