//! The host's own tools for work on many or long files: `for_each_file`, `find_passages` and `read_in_pieces`.
//!
//! They are here, and not in a server, because they need a model. They reach files only through a server's tools, by the
//! roles that those declare.

pub(crate) mod each;
pub(crate) mod passages;
pub(crate) mod pieces;
pub(crate) mod server;
pub(crate) mod text;

use llm_backend::{Tool, ToolCall};
use mcp_core::HubTool;
use mcp_core::rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use server::Files;

use super::catalog::Catalog;
use super::output::Output;
use crate::agent::setup::RunContext;
use crate::{Conversation, Error};

pub(crate) const FOR_EACH_FILE: &str = "for_each_file";
pub(crate) const FIND_PASSAGES: &str = "find_passages";
pub(crate) const READ_IN_PIECES: &str = "read_in_pieces";
pub(crate) const NAMES: [&str; 3] = [FOR_EACH_FILE, FIND_PASSAGES, READ_IN_PIECES];
/// How many requests go to the model at once. An embedded model has this many slots.
const AT_ONCE: usize = 4;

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

fn tool<A: schemars::JsonSchema>(name: &str, description: &str) -> Tool {
    let schema = schemars::schema_for!(A);
    Tool::new(name, description, tool_schema::portable(&schema.as_object().cloned().unwrap_or_default()))
}

pub(crate) fn tools() -> [Tool; 3] {
    [
        tool::<each::Arguments>(FOR_EACH_FILE, each::DESCRIPTION),
        tool::<passages::Arguments>(
            FIND_PASSAGES,
            "Find the passages of long or many documents that answer a question, by meaning as well as by words.",
        ),
        tool::<pieces::Arguments>(
            READ_IN_PIECES,
            "Read ALL of long documents, piece by piece, and return notes on a question. Use it for a summary.",
        ),
    ]
}

fn parse<A: DeserializeOwned>(call: &ToolCall) -> Result<A, Halt> {
    serde_json::from_value(call.arguments.clone().into())
        .map_err(|error| Halt::because(format!("invalid arguments for {}: {error}", call.name)))
}

/// `call` is one that [`Catalog::is_for_files`].
pub(super) async fn run<'a>(
    cx: &'a RunContext<'a>,
    catalog: &'a Catalog,
    conversation: &mut Conversation,
    call: &ToolCall,
) -> Result<Worked<'a>, Halt> {
    #[derive(serde::Deserialize)]
    struct Paths {
        paths: Vec<String>,
    }
    let files = Files::holding(cx, catalog, &parse::<Paths>(call)?.paths).await?;
    let output = match call.name.as_str() {
        FOR_EACH_FILE => return each::run(files, conversation, parse(call)?).await,
        FIND_PASSAGES => passages::run(files, parse(call)?).await?,
        _ => pieces::run(files, parse(call)?).await?,
    };
    Ok(Worked { output, call: None })
}
