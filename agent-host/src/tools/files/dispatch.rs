//! The tools as the model is offered them, and from a call to the one that it is for.

use llm_backend::{Tool, ToolCall};
use serde::de::DeserializeOwned;

use super::server::Files;
use super::{FIND_PASSAGES, FOR_EACH_FILE, Halt, READ_IN_PIECES, Worked, each, passages, pieces};
use crate::Conversation;
use crate::agent::setup::RunContext;
use crate::tools::catalog::Catalog;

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
pub(crate) async fn run<'a>(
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
