//! What an agent reports while it works.

use llm_backend::{InvalidCall, Picture, Usage};
use mcp_core::rmcp::model::JsonObject;

use crate::{Failure, FileChange, Step};

/// Receives events. It is called from the loop, so it must not wait.
pub(crate) type Sink<'a> = &'a (dyn Fn(Event) + Sync);

/// A step of a run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The model has been asked.
    #[non_exhaustive]
    Asking {
        /// This run's requests so far, this one included.
        step: usize,
    },
    /// Progress through a long prompt or a tool's work.
    #[non_exhaustive]
    Progress {
        /// In words.
        text: String,
    },
    /// More of what the model says. [`Outcome::answer`] is final; this is not.
    Text(String),
    /// More of its reasoning.
    Reasoning(String),
    /// The text of this step so far was not the answer.
    Retract,
    /// The model made a valid call, which is about to be approved and run.
    #[non_exhaustive]
    ToolCall {
        /// The id that its result will have.
        id: String,
        /// The tool.
        name: String,
        /// The arguments.
        arguments: JsonObject,
    },
    /// More of what a command prints.
    #[non_exhaustive]
    CommandOutput {
        /// The call's id.
        id: String,
        /// As it came, with any escape codes.
        text: String,
    },
    /// A call ended, or was refused.
    #[non_exhaustive]
    ToolResult {
        /// The call's id.
        id: String,
        /// Whether it failed.
        is_error: bool,
        /// How it failed, if it did.
        failure: Option<Failure>,
        /// The result as the model sees it.
        text: String,
        /// The pictures in it.
        pictures: Vec<Picture>,
        /// What an edit through fs-server did, as a unified diff.
        diff: Option<String>,
    },
    /// The model's attempt at a call was not valid. It is asked again.
    #[non_exhaustive]
    InvalidCall {
        /// The reason, as the model is told it.
        reason: String,
        /// The same as data.
        cause: InvalidCall,
    },
    /// The tokens of one reply.
    Used(Usage),
    /// The plan, whenever it or the state of a step changes.
    Plan(Vec<Step>),
    /// Something that the user should know.
    #[non_exhaustive]
    Notice {
        /// In words.
        text: String,
    },
}

/// How a run ended.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The final answer. It is empty if there was none.
    pub answer: String,
    /// Why it ended.
    pub stop_reason: StopReason,
    /// What went wrong, unless it answered or was cancelled.
    pub error: Option<String>,
    /// How many replies the model gave.
    pub steps: usize,
    /// The tokens of all its requests.
    pub usage: Usage,
    /// The files that its calls changed, whatever the model says.
    pub changes: Vec<FileChange>,
    /// Whether it changed nothing, although a change may have been asked for, or the model tried or claimed one.
    pub lacks_change: bool,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The model answered.
    #[default]
    Answered,
    /// It reached the step limit.
    MaxSteps,
    /// The answer was cut off at the token limit, or because the model was repeating itself.
    Length,
    /// The model kept making calls that cannot run.
    InvalidCalls,
    /// A step of a plan is blocked.
    Blocked,
    /// It was cancelled.
    Interrupted,
    /// Something failed.
    Error,
}

impl Outcome {
    pub(crate) fn stop(&mut self, reason: StopReason, error: impl Into<String>) {
        self.stop_reason = reason;
        self.error = Some(error.into());
    }

    pub(crate) fn settle(mut self, result: crate::error::Result<()>) -> Self {
        match result {
            Ok(()) => {}
            Err(crate::Error::Cancelled) => self.stop_reason = StopReason::Interrupted,
            Err(error @ crate::Error::Model(llm_backend::Error::Looping)) => {
                self.stop(StopReason::Length, error.to_string())
            }
            Err(error) => self.stop(StopReason::Error, error.to_string()),
        }
        self
    }
}
