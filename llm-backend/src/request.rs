//! What goes to a model.

use serde_json::{Map, Value};

use crate::{Error, Message};

/// A tool that the model may call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Tool {
    /// The name that calls use.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Map<String, Value>,
}

impl Tool {
    /// A tool whose arguments follow `schema`.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Map<String, Value>) -> Self {
        Self { name: name.into(), description: description.into(), schema }
    }
}

/// Whether the model must call a tool.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// It decides.
    #[default]
    Auto,
    /// It must answer in words.
    None,
    /// It must answer in words, but the tools stay in the prompt, so that a cached prefix still holds.
    Answer,
    /// It must call some tool.
    Required,
    /// It must call this tool.
    Named(String),
}

/// How tools reach the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolMode {
    /// Natively where the template or endpoint can, else described in the prompt.
    #[default]
    Auto,
    /// Through the chat template, or the endpoint's `tools` field.
    Native,
    /// Described in the system prompt.
    Prompt,
}

impl std::str::FromStr for ToolMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "auto" => Ok(Self::Auto),
            "native" => Ok(Self::Native),
            "prompt" => Ok(Self::Prompt),
            _ => Err(Error::Invalid(format!("unknown tool mode `{text}`; use auto, native or prompt"))),
        }
    }
}

/// How much a reasoning model may think before it replies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Thinking {
    /// As the model's template has it. An embedded model keeps a quarter of its room for the answer.
    #[default]
    Auto,
    /// Not at all.
    Off,
    /// Like `Auto`, but also where its template's default is not to.
    On,
    /// For at most this many tokens.
    Budget(u32),
}

impl std::str::FromStr for Thinking {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text, text.parse()) {
            ("auto", _) => Ok(Self::Auto),
            ("on", _) => Ok(Self::On),
            ("off", _) | (_, Ok(0)) => Ok(Self::Off),
            (_, Ok(tokens)) => Ok(Self::Budget(tokens)),
            _ => Err(Error::Invalid(format!(
                "unknown thinking setting `{text}`; use auto, on, off or a number of tokens"
            ))),
        }
    }
}

/// How tokens are chosen. `None` leaves a setting to the model or endpoint.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// 0 always takes the likeliest token.
    pub temperature: Option<f64>,
    /// Keeps the likeliest tokens up to this share of the probability.
    pub top_p: Option<f64>,
    /// Keeps this many tokens; 0 keeps all.
    pub top_k: Option<u32>,
    /// Drops tokens less likely than this share of the likeliest.
    pub min_p: Option<f64>,
    /// Divides the score of recent tokens; 1 is off.
    pub repeat_penalty: Option<f64>,
    /// Lowers the score of recent tokens once.
    pub presence_penalty: Option<f64>,
    /// Lowers the score of recent tokens for each use.
    pub frequency_penalty: Option<f64>,
    /// Makes a run repeatable.
    pub seed: Option<u64>,
}

/// A conversation, and how to continue it.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The tools on offer.
    pub tools: Vec<Tool>,
    /// Tools that the prompt leaves out, but that may be called: a message has described them, or the model may
    /// know them. Where one has the name of a tool on offer, calls are checked against this one.
    pub unlisted_tools: Vec<Tool>,
    /// Whether one must be called.
    pub tool_choice: ToolChoice,
    /// A JSON Schema that the answer must follow.
    pub response_schema: Option<Value>,
    /// A regular expression that all of an embedded model's answer must match, in place of a schema. An endpoint is
    /// not told of it.
    pub response_pattern: Option<String>,
    /// How tokens are chosen.
    pub sampling: Sampling,
    /// How much the model may think.
    pub thinking: Thinking,
    /// The longest reply, reasoning included.
    pub max_tokens: Option<u32>,
    /// Texts that end the reply, and are left out of it.
    pub stop: Vec<String>,
    /// Places up to which later conversations are likely to be the same, each a message's index and a length of its
    /// text, in order. An embedded model keeps its state there. With none, it does after the tools and the system prompt.
    pub shared: Vec<(usize, usize)>,
    /// Whether the messages tell the model the date, if it needs that, so that a chat template's own is left out. If
    /// not, and there are tools, that is moved to the first user message.
    pub states_date: bool,
    /// Whether no later request goes on from this one's last message, so that its state is not worth keeping.
    pub is_aside: bool,
    /// Whether a reply that keeps repeating itself ends in [`Error::Looping`].
    pub stop_loops: bool,
    /// Whether a call that is the same as the one before it stays in the reply. By default it is taken for a stutter,
    /// and dropped.
    pub keeps_repeats: bool,
    /// Ends an embedded model's reply after this many calls, or at one that it has made already.
    pub max_calls: Option<usize>,
}

impl Request {
    /// The most pictures in one request.
    pub const MAX_PICTURES: usize = 100;

    /// A request with no tools and the default settings.
    pub fn new(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }

    /// Checks the request, and drops the tools that `tool_choice` rules out.
    pub(crate) fn checked(mut self) -> Result<Self, Error> {
        let invalid = |why: String| Err(Error::Invalid(why));
        let Sampling { temperature, top_p, min_p, repeat_penalty, presence_penalty, frequency_penalty, .. } =
            self.sampling;
        for (name, value, range) in [
            ("temperature", temperature, 0.0..=10.0),
            ("top_p", top_p, 0.0..=1.0),
            ("min_p", min_p, 0.0..=1.0),
            ("repeat_penalty", repeat_penalty, 0.01..=10.0),
            ("presence_penalty", presence_penalty, -2.0..=2.0),
            ("frequency_penalty", frequency_penalty, -2.0..=2.0),
        ] {
            if value.is_some_and(|value| !range.contains(&value)) {
                return invalid(format!("{name} must be between {} and {}", range.start(), range.end()));
            }
        }
        if matches!(self.tool_choice, ToolChoice::None | ToolChoice::Named(_)) {
            self.unlisted_tools.clear();
        }
        match &self.tool_choice {
            ToolChoice::None => self.tools.clear(),
            ToolChoice::Named(name) => self.tools.retain(|tool| tool.name == *name),
            ToolChoice::Auto | ToolChoice::Answer | ToolChoice::Required => {}
        }
        self.stop.retain(|stop| !stop.is_empty());
        if self.messages.is_empty() {
            invalid("the request has no messages".into())
        } else if self.must_call() && self.tools.is_empty() {
            invalid("tool_choice asks for a tool that is not among the tools".into())
        } else if self.messages.iter().flat_map(Message::pictures).count() > Self::MAX_PICTURES {
            invalid(format!("a request takes at most {} pictures", Self::MAX_PICTURES))
        } else if self.max_tokens == Some(0) {
            invalid("max_tokens must be at least 1".into())
        } else if self.stop.len() > 64 || self.stop.iter().any(|stop| stop.len() > 1024) {
            invalid("stop takes at most 64 texts of at most 1024 bytes".into())
        } else {
            Ok(self)
        }
    }

    /// Every tool that a reply may call, once each.
    pub(crate) fn callable(&self) -> Vec<Tool> {
        let listed = self.tools.iter().map(|tool| {
            let fuller = self.unlisted_tools.iter().find(|other| other.name == tool.name);
            fuller.unwrap_or(tool)
        });
        listed.chain(self.only_unlisted()).cloned().collect()
    }

    /// The unlisted tools whose name is not on offer.
    pub(crate) fn only_unlisted(&self) -> impl Iterator<Item = &Tool> {
        self.unlisted_tools.iter().filter(|tool| self.tools.iter().all(|listed| listed.name != tool.name))
    }

    pub(crate) fn must_call(&self) -> bool {
        matches!(self.tool_choice, ToolChoice::Required | ToolChoice::Named(_))
    }
}
