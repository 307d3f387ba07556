//! Where a model's call goes: to a server, to the shell, or to one of the host's own answers.

use llm_backend::ToolCall;
use mcp_core::HubTool;
use mcp_core::rmcp::model::JsonObject;
use serde_json::Value;

use super::catalog::Catalog;
use super::command::Command;
use super::offer;
use super::output::Output;
use super::own::{READ_RESULT, RUN_COMMAND, SEARCH_TOOLS, USE_TOOL};
use crate::Conversation;
use crate::agent::setup::RunContext;
use crate::conversation::entry::page;

pub(super) enum Target<'a> {
    /// The arguments are those that the model wrote.
    Server {
        tool: &'a HubTool,
        arguments: JsonObject,
    },
    Command(Command<'a>),
}

impl Target<'_> {
    pub fn name(&self) -> &str {
        match self {
            Self::Server { tool, .. } => &tool.name,
            Self::Command(_) => RUN_COMMAND,
        }
    }

    /// Whether it may change files, and has no journal of its own.
    pub fn is_untracked(&self) -> bool {
        match self {
            Self::Server { tool, .. } => !tool.reads_only() && tool.hints.undo.is_none(),
            Self::Command(_) => true,
        }
    }
}

/// The error is the host's own answer, which need not be a failure. A result may take `room` bytes.
pub(super) fn resolve<'a>(
    cx: &RunContext<'a>,
    catalog: &'a Catalog,
    conversation: &mut Conversation,
    call: &ToolCall,
    room: usize,
) -> Result<Target<'a>, Output> {
    if let Some(tool) = catalog.find(&call.name) {
        return Ok(Target::Server { tool, arguments: call.arguments.clone() });
    }
    let text = |key| call.arguments.get(key).and_then(Value::as_str).unwrap_or_default();
    Err(match (call.name.as_str(), &cx.setup.shell) {
        (RUN_COMMAND, Some(shell)) if catalog.has_commands() => {
            return Command::new(shell, &call.arguments, room.min(cx.profile.command_output_bytes))
                .map(Target::Command);
        }
        (USE_TOOL, _) => return named(catalog, text("name"), text("arguments")),
        (SEARCH_TOOLS, _) => offer::search_tools(cx, catalog, conversation, text("query")),
        (READ_RESULT, _) => {
            let offset = call.arguments.get("offset").and_then(Value::as_u64).unwrap_or(0) as usize;
            read_result(conversation, text("id"), offset, room)
        }
        (name, _) => Output::impossible(format!("The tool {name} is no longer available.")),
    })
}

fn named<'a>(catalog: &'a Catalog, name: &str, arguments: &str) -> Result<Target<'a>, Output> {
    let Some(tool) = catalog.usable().iter().find(|tool| tool.name == name) else {
        return Err(Output::impossible("There is no tool of that name. Find one with search_tools."));
    };
    let checked = serde_json::from_str(arguments).map_err(|error| error.to_string()).and_then(|arguments| {
        tool_schema::Checker::new(&tool.tool.input_schema).check(arguments).map_err(|error| error.to_string())
    });
    let arguments = checked.map_err(|why| Output::impossible(format!("invalid arguments for {name}: {why}")))?;
    Ok(Target::Server { tool, arguments })
}

fn read_result(conversation: &mut Conversation, id: &str, offset: usize, room: usize) -> Output {
    let Some(whole) = conversation.result(id) else { return Output::impossible("There is no result with that id.") };
    if offset >= whole.len() {
        return Output::impossible(format!("offset is past the end: the result has {} bytes.", whole.len()));
    }
    let output = Output::text(page(id, whole, offset, offset + room));
    if whole.len() <= offset + room {
        conversation.seen.finish_reading(id);
    }
    output
}
