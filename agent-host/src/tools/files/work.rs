//! What the tools for files share: their names, and how their work ends.

use mcp_core::HubTool;
use mcp_core::rmcp::model::JsonObject;

use crate::Error;
use crate::tools::output::Output;

pub(crate) const FOR_EACH_FILE: &str = "for_each_file";
pub(crate) const FIND_PASSAGES: &str = "find_passages";
pub(crate) const READ_IN_PIECES: &str = "read_in_pieces";
pub(crate) const NAMES: [&str; 3] = [FOR_EACH_FILE, FIND_PASSAGES, READ_IN_PIECES];
/// How many requests go to the model at once. An embedded model has this many slots.
pub(super) const AT_ONCE: usize = 4;

/// Why work on files did not go on.
pub(crate) enum Halt {
    /// The model is told this, and may try something else.
    Refused(Output),
    /// The run ends.
    Failed(Error),
}

impl Halt {
    pub fn because(why: impl Into<String>) -> Self {
        Self::Refused(Output::impossible(why))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<tables::Error> for Halt {
    fn from(error: tables::Error) -> Self {
        match error {
            tables::Error::Cancelled => Self::Failed(Error::Cancelled),
            error => Self::because(error.to_string()),
        }
    }
}

/// What came of one of these tools.
pub(crate) struct Worked<'a> {
    pub output: Output,
    /// The call of a server's tool that it has become, which is yet to be approved and run.
    pub call: Option<(&'a HubTool, JsonObject)>,
}
