//! Stand-ins for the tool names that MCP allows and OpenAI's API refuses, such as `files.read`.

use crate::{Message, Request, Tool, ToolCall};

const MAX_NAME: usize = 64;

fn plain(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

/// The name under which an endpoint knows a tool. It stays the same from one request to the next.
fn stand_in(name: &str, tools: &[Tool]) -> String {
    let simple = plain(name);
    let is_clear = simple == name || tools.iter().all(|other| other.name == name || plain(&other.name) != simple);
    if is_clear && simple.len() <= MAX_NAME {
        return simple;
    }
    format!("{}_{}", &simple[..simple.len().min(MAX_NAME - 9)], &blake3::hash(name.as_bytes()).to_hex()[..8])
}

pub(super) fn replaced(request: &Request) -> Request {
    let mut sent = request.clone();
    let callable = request.callable();
    let turns = sent
        .messages
        .iter_mut()
        .filter_map(|message| if let Message::Assistant(turn) = message { Some(turn) } else { None });
    let called = turns.flat_map(|turn| &mut turn.calls).map(|call| &mut call.name);
    for name in sent.tools.iter_mut().map(|tool| &mut tool.name).chain(called) {
        *name = stand_in(name, &callable);
    }
    sent
}

/// The tools under both names, since a model may also have read the real one in a message.
pub(super) fn with_stand_ins(tools: &[Tool]) -> Vec<Tool> {
    let renamed = tools.iter().filter_map(|tool| {
        Some(stand_in(&tool.name, tools)).filter(|name| *name != tool.name).map(|name| Tool { name, ..tool.clone() })
    });
    renamed.chain(tools.iter().cloned()).collect()
}

pub(super) fn restore(calls: &mut [ToolCall], tools: &[Tool]) {
    for call in calls {
        if let Some(tool) = tools.iter().find(|tool| stand_in(&tool.name, tools) == call.name) {
            call.name.clone_from(&tool.name);
        }
    }
}
