//! Why a call gave no good result.

use mcp_core::ClientError;
use serde::{Deserialize, Serialize};

/// How a valid call failed. The result's text has the words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Failure {
    /// The tool ran, and reported an error.
    #[non_exhaustive]
    Tool {
        /// Which one, if the tool is fs-server's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file_error: Option<fs_server::ErrorKind>,
    },
    /// The server could not be reached, or refused the request. The tool did not run.
    Server,
    /// The connection ended before the reply, so the tool may have run.
    Lost,
    /// No reply came in time, so the tool may have run.
    Timeout,
    /// The rules or the user did not allow it.
    Forbidden,
    /// It would replace a file that the model has not read.
    Unseen,
    /// It would change a file in a folder with instructions of its own. The result has them, and the same call may follow.
    Uninstructed,
    /// The host could tell that it cannot work, as for a tool that is gone.
    Impossible,
    /// It repeats a call, or may rest on one that failed. The model can insist on it.
    Barred,
    /// The run was interrupted before it started.
    NotRun,
    /// The run was interrupted while it ran, so it may have taken effect.
    Interrupted,
}

impl From<&ClientError> for Failure {
    fn from(error: &ClientError) -> Self {
        match error {
            ClientError::Timeout { .. } => Self::Timeout,
            ClientError::Lost { .. } => Self::Lost,
            _ => Self::Server,
        }
    }
}
