//! The steps of a plan.

use serde::{Deserialize, Serialize};

/// One step of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// What to do.
    pub text: String,
    /// How far it is.
    pub state: StepState,
    /// What came of it, or what blocks it.
    pub note: String,
    /// Whether the planner says that it changes files. It is then done only once one has changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_files: bool,
}

/// How far a [`Step`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepState {
    /// Its turn has not come.
    NotStarted,
    /// It is being worked on, or was when the run stopped.
    InProgress,
    /// It is finished.
    Done,
    /// It could not be finished.
    Blocked,
}

impl std::fmt::Display for StepState {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(match self {
            Self::NotStarted => "not started",
            Self::InProgress => "in progress",
            Self::Done => "done",
            Self::Blocked => "blocked",
        })
    }
}
