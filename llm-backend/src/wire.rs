//! Messages and tools in OpenAI's JSON form, which chat templates take too.

use serde_json::{Value, json};

use crate::template::python_json;
use crate::{Content, Message, Part, Tool};

/// How a call's arguments are written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Arguments {
    /// As an object, which most templates take.
    #[cfg_attr(not(feature = "embedded"), expect(dead_code))]
    Object,
    /// As the text of one, which the API takes.
    Text,
}

/// Schemas are simplified, since one unusual keyword can fail a whole request. Calls are checked against the originals.
pub(crate) fn tools(tools: &[Tool]) -> Vec<Value> {
    let tool = |tool: &Tool| {
        let parameters = tool_schema::offered(&tool.schema);
        json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": parameters}})
    };
    tools.iter().map(tool).collect()
}

fn parts(content: &Content) -> Value {
    let part = |part: &Part| match part {
        Part::Text(text) if text.is_empty() => None,
        Part::Text(text) => Some(json!({"type": "text", "text": text})),
        Part::Picture(picture) => Some(json!({"type": "image_url", "image_url": {"url": picture.data_url()}})),
    };
    content.parts.iter().filter_map(part).collect()
}

pub(crate) fn message(message: &Message, form: Arguments) -> Value {
    let mut value = json!({"role": message.role(), "content": message.text()});
    match message {
        Message::User(content) if content.pictures().next().is_some() => value["content"] = parts(content),
        Message::Tool { call_id, .. } => value["tool_call_id"] = json!(call_id),
        Message::Assistant(turn) if !turn.calls.is_empty() => {
            let calls = turn.calls.iter().map(|call| {
                let arguments = Value::from(call.arguments.clone());
                let arguments = if form == Arguments::Text { python_json(&arguments).into() } else { arguments };
                json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
            });
            value["tool_calls"] = calls.collect();
        }
        _ => {}
    }
    value
}
