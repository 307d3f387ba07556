//! Tools for a model whose template or endpoint has none: described in the prompt, and called in plain JSON.

use serde_json::{Value, json};

use crate::template::python_json;
use crate::{Message, Tool, history};

/// How an answer in words begins. It gives a small model a clear fork between calling and answering.
pub(crate) const ANSWER: &str = "Answer:";

const LIMITS: [&str; 6] = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];

/// A type in the style of TypeScript, which takes a third of the tokens of its JSON Schema.
fn outline(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        return branches.iter().map(outline).collect::<Vec<_>>().join(" | ");
    }
    let kind = match schema["type"].as_str() {
        Some("array") => format!("[{}]", outline(&schema["items"])),
        Some("object") => {
            let field = |(name, property, required)| {
                format!("\"{name}\"{}: {}", if required { "" } else { "?" }, outline(property))
            };
            let extras = schema.get("additionalProperties").map(|extra| format!("any key: {}", outline(extra)));
            format!("{{{}}}", fields(schema).map(field).chain(extras).collect::<Vec<_>>().join(", "))
        }
        kind => kind.unwrap_or("any").to_owned(),
    };
    let limits = LIMITS.iter().filter_map(|key| Some(format!("{key} {}", schema.get(key)?))).collect::<Vec<_>>();
    if limits.is_empty() { kind } else { format!("{kind} ({})", limits.join(", ")) }
}

/// Each property, and whether it is required.
fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value, bool)> {
    let required = |name| schema["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
    schema["properties"].as_object().into_iter().flatten().map(move |(name, property)| (name, property, required(name)))
}

/// A tool as the call to copy. A small model fills in whatever the call shows, so optional arguments come after it.
fn line(tool: &Tool) -> String {
    let schema = Value::from(tool_schema::offered(&tool.schema));
    let mut shown = Vec::new();
    let mut notes = String::new();
    let mut optional = Vec::new();
    for (name, property, required) in fields(&schema) {
        let note = property["description"].as_str();
        if required {
            shown.push(format!("\"{name}\": {}", outline(property)));
            notes.extend(note.map(|note| format!(" {name}: {}.", note.trim_end_matches('.'))));
        } else {
            optional.push(format!(
                "{name}: {}{}",
                outline(property),
                note.map(|note| format!(" ({note})")).unwrap_or_default()
            ));
        }
    }
    let optional = if optional.is_empty() { String::new() } else { format!(" Optional: {}", optional.join(", ")) };
    format!(
        "{{\"name\": \"{}\", \"arguments\": {{{}}}}} {}{notes}{optional}\n",
        tool.name,
        shown.join(", "),
        tool.description
    )
}

/// The tools and the rules, then three turns that show them. Without those a small model never calls, or always does.
fn preface(tools: &[Tool]) -> Vec<Message> {
    let rules = format!(
        "You can use these tools:\n{}\n\
         To use a tool, reply with only JSON: {{\"name\": \"tool name\", \"arguments\": {{...}}}}\n\
         Otherwise reply with \"{ANSWER}\" and your answer.\n\
         The first three requests are only examples.",
        tools.iter().map(line).collect::<String>()
    );
    let answer = |text| Message::assistant(format!("{ANSWER} {text}"));
    vec![
        Message::system(rules),
        Message::user("What is 2 + 2?"),
        answer("4."),
        Message::user("Open the album holiday"),
        Message::assistant(r#"{"name": "open_album", "arguments": {"name": "holiday"}}"#),
        Message::user("Result of open_album:\nbeach, hills"),
        answer("The album has beach and hills."),
        Message::user("Who wrote Hamlet?"),
        answer("Shakespeare."),
    ]
}

/// The conversation with its tools, calls and results as plain turns.
pub(crate) fn messages(messages: &[Message], tools: &[Tool]) -> Vec<Message> {
    let plain = messages.iter().enumerate().map(|(index, message)| match message {
        Message::Tool { call_id, content } => {
            let mut content = content.clone();
            content.prepend(&format!("Result of {}:\n", history::tool_name(&messages[..index], call_id)));
            Message::User(content)
        }
        Message::Assistant(turn) if !turn.calls.is_empty() => {
            let calls =
                turn.calls.iter().map(|call| python_json(&json!({"name": call.name, "arguments": call.arguments})));
            Message::assistant(calls.collect::<Vec<_>>().join("\n"))
        }
        Message::Assistant(turn) if !tools.is_empty() => Message::assistant(format!("{ANSWER} {}", turn.text)),
        _ => message.clone(),
    });
    // The tools come first, so that conversations which share them share a cached prefix.
    let preface = if tools.is_empty() { Vec::new() } else { preface(tools) };
    history::regular(preface.into_iter().chain(plain).collect())
}
