//! Tools for a model whose template or endpoint has none: described in the prompt, and called in plain JSON.

use serde_json::{Value, json};

use crate::template::python_json;
use crate::{Message, Role, Tool, wire};

/// How an answer in words begins. It gives a small model a clear fork between calling and answering.
pub(crate) const ANSWER: &str = "Answer:";

/// A type in the style of TypeScript, which takes a third of the tokens of its JSON Schema.
fn outline(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
    }
    match schema["type"].as_str() {
        Some("array") => format!("[{}]", outline(&schema["items"])),
        Some("object") => format!("{{{}}}", fields(schema)),
        kind => kind.unwrap_or("any").to_owned(),
    }
}

fn fields(schema: &Value) -> String {
    let field = |(name, property): (&String, &Value)| {
        let required = schema["required"].as_array().is_some_and(|required| required.iter().any(|entry| entry == name));
        let note = property["description"].as_str().map(|text| format!(" ({text})")).unwrap_or_default();
        format!("{name}{}: {}{note}", if required { "" } else { "?" }, outline(property))
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect::<Vec<_>>().join(", ")
}

fn instructions(tools: &[Tool]) -> String {
    let line = |tool: &Tool| {
        format!("- {}({}): {}\n", tool.name, fields(&tool_schema::portable(&tool.schema).into()), tool.description)
    };
    format!(
        "You can use these tools:\n{}\n\
         To use a tool, reply with only this JSON, then wait for the result:\n\
         {{\"name\": \"tool name\", \"arguments\": {{\"argument name\": \"value\"}}}}\n\
         When you have the result, or need no tool, reply with \"{ANSWER}\" and your answer.",
        tools.iter().map(line).collect::<String>()
    )
}

/// The conversation with its tools, calls and results as plain turns.
pub(crate) fn messages(messages: &[Message], tools: &[Tool]) -> Vec<Message> {
    let plain = messages.iter().enumerate().map(|(index, message)| match message.role {
        Role::Tool => Message::user(format!("Result of {}:\n{}", wire::tool_name(messages, index), message.text)),
        Role::Assistant if !message.calls.is_empty() => {
            let calls =
                message.calls.iter().map(|call| python_json(&json!({"name": call.name, "arguments": call.arguments})));
            Message::assistant(calls.collect::<Vec<_>>().join("\n"))
        }
        Role::Assistant if !tools.is_empty() => Message::assistant(format!("{ANSWER} {}", message.text)),
        _ => message.clone(),
    });
    // The tools come first, so that conversations which share them share a cached prefix.
    let preface = (!tools.is_empty()).then(|| Message::system(instructions(tools)));
    wire::regular(preface.into_iter().chain(plain).collect())
}
