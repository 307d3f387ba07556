//! Why a model's attempt at a call cannot run.

/// Why no call of a reply can run. Its text is in words for the model.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidCall {
    /// No tool has this name.
    #[error("there is no tool called `{name}`. The tools are: {}", known.join(", "))]
    #[non_exhaustive]
    UnknownTool {
        /// The name that the model wrote.
        name: String,
        /// The first of the names that it could have written.
        known: Vec<String>,
    },
    /// The arguments do not fit the tool's schema.
    #[error("invalid arguments for {tool}: {reason}")]
    #[non_exhaustive]
    Arguments {
        /// The tool.
        tool: String,
        /// The field, and what is wrong with it.
        reason: String,
    },
    /// The call's syntax is broken, in this way.
    #[error("{0}")]
    Malformed(String),
    /// The reply ends inside the call.
    #[error("the call was cut off before its end")]
    CutOff,
    /// The reply reached its limit of tokens.
    #[error("the reply reached its length limit; write less at a time")]
    Length,
    /// The only call was a draft in the reasoning.
    #[error("the call was inside your reasoning; repeat it after the reasoning ends")]
    InReasoning,
    /// Some of the calls may be only examples.
    #[error("there was text between your calls, so it is unclear which were meant; send the calls alone")]
    Unclear,
    /// The reply has more calls than this.
    #[error("one reply can make at most {0} calls")]
    TooMany(usize),
}

impl InvalidCall {
    /// The variant's name in snake case, for programs in other languages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::UnknownTool { .. } => "unknown_tool",
            Self::Arguments { .. } => "arguments",
            Self::Malformed(_) => "malformed",
            Self::CutOff => "cut_off",
            Self::Length => "length",
            Self::InReasoning => "in_reasoning",
            Self::Unclear => "unclear",
            Self::TooMany(_) => "too_many",
        }
    }
}
