//! Messages and tools in OpenAI's JSON form, which chat templates take too.

use serde_json::{Value, json};

use crate::{Message, Role, Tool};

/// Schemas are simplified, since one unusual keyword can fail a whole request. Calls are checked against the originals.
pub(crate) fn tools(tools: &[Tool]) -> Vec<Value> {
    let tool = |tool: &Tool| {
        let mut parameters = tool_schema::portable(&tool.schema);
        simplify(&mut parameters);
        json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": parameters}})
    };
    tools.iter().map(tool).collect()
}

fn simplify(schema: &mut tool_schema::Object) {
    schema.retain(|key, _| {
        matches!(key.as_str(), "type" | "description" | "properties" | "required" | "items" | "enum" | "default")
    });
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().filter_map(Value::as_object_mut).for_each(simplify);
    }
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        simplify(items);
    }
}

/// The name of the tool whose result is the message at `index`.
pub(crate) fn tool_name(messages: &[Message], index: usize) -> &str {
    let mut calls = messages[..index].iter().rev().flat_map(|message| &message.calls);
    calls.find(|call| call.id == messages[index].call_id).map_or("tool", |call| &call.name)
}

pub(crate) fn message(message: &Message, arguments_as_text: bool) -> Value {
    let role = match message.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
    };
    let mut value = json!({"role": role, "content": message.text});
    if message.role == Role::Tool {
        value["tool_call_id"] = json!(message.call_id);
    }
    if !message.calls.is_empty() {
        let calls = message.calls.iter().map(|call| {
            let arguments = Value::from(call.arguments.clone());
            let arguments = if arguments_as_text { crate::template::python_json(&arguments).into() } else { arguments };
            json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
        });
        value["tool_calls"] = calls.collect();
    }
    value
}

/// The conversation in the shape that strict templates need: one system message, first, and no two like turns in a row.
pub(crate) fn regular(messages: Vec<Message>) -> Vec<Message> {
    let (system, others): (Vec<_>, Vec<_>) = messages.into_iter().partition(|message| message.role == Role::System);
    let mut merged: Vec<Message> = Vec::new();
    for message in system.into_iter().chain(others) {
        match merged.last_mut() {
            Some(last) if last.role == message.role && last.role != Role::Tool && last.calls.is_empty() => {
                last.text = [last.text.as_str(), &message.text]
                    .into_iter()
                    .filter(|text| !text.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n\n");
                last.calls = message.calls;
            }
            _ => merged.push(message),
        }
    }
    merged
}
