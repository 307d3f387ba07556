//! The body of a chat request.

use serde_json::{Value, json};

use super::api::{Api, ITEMS};
use super::dialect::Dialect;
use super::{names, opaque};
use crate::wire::{self, Arguments};
use crate::{Message, Request, Thinking, ToolChoice, described, history};

/// The endpoint that a request is written for.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub host: &'a str,
    pub model: &'a str,
    pub dialect: &'a Dialect,
}

/// Whether OpenAI can hold a model to `schema`: each of its objects is closed, and requires all that it names.
fn is_strict(schema: &Value) -> bool {
    let properties = schema["properties"].as_object();
    let is_closed = schema["additionalProperties"] == false
        && schema["required"].as_array().map_or(0, Vec::len) == properties.map_or(0, |properties| properties.len());
    let named =
        ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object()).flat_map(|map| map.values());
    let mut inner = named.chain(schema["anyOf"].as_array().into_iter().flatten()).chain(schema.get("items"));
    (is_closed || (properties.is_none() && schema["type"] != "object")) && inner.all(is_strict)
}

pub(super) fn chat(request: &Request, Target { host, model, dialect }: Target) -> Value {
    let (mut messages, tools) = if dialect.describes_tools {
        (described::messages(&request.messages, &request.tools), Vec::new())
    } else {
        let Request { messages, tools, .. } = names::replaced(request);
        (dialect.repairs.apply(history::regular(messages)), tools)
    };
    if let Some(schema) = request.response_schema.as_ref().filter(|_| !dialect.takes("response_format")) {
        messages.push(Message::system(format!("Reply with only JSON that follows this schema: {schema}")));
        messages = history::regular(messages);
    }
    let reasoning_field = dialect.reasoning_field.filter(|field| dialect.takes(field));
    let turn = |message: &Message| {
        let mut value = wire::message(message, Arguments::Text);
        let Message::Assistant(turn) = message else { return value };
        // A model goes on from the reasoning behind its calls, and the server's cache holds only if that comes back.
        if let Some(field) = reasoning_field.filter(|_| !turn.calls.is_empty() && !turn.reasoning.is_empty()) {
            value[field] = json!(turn.reasoning);
        }
        opaque::restore(&mut value, turn.opaque.as_ref(), host);
        if let Some(fields) = value.as_object_mut().filter(|_| dialect.api != Api::Responses) {
            fields.shift_remove(ITEMS);
        }
        for (index, call) in turn.calls.iter().enumerate() {
            opaque::restore(&mut value["tool_calls"][index], call.opaque.as_ref(), host);
        }
        value
    };
    let messages: Value = messages.iter().map(turn).collect();
    let sampling = &request.sampling;
    let mut body = json!({
        "model": model, "messages": messages, "stream": true, "stream_options": {"include_usage": true},
        "temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": sampling.top_k, "min_p": sampling.min_p,
        "repeat_penalty": sampling.repeat_penalty, "presence_penalty": sampling.presence_penalty,
        "frequency_penalty": sampling.frequency_penalty, "seed": sampling.seed,
        "stop": (!request.stop.is_empty()).then_some(&request.stop),
    });
    body[if dialect.takes("max_tokens") { "max_tokens" } else { "max_completion_tokens" }] = json!(request.max_tokens);
    if !tools.is_empty() {
        body["tools"] = wire::tools(&tools).into();
        // A named tool is the only one left, and more servers understand "required".
        body["tool_choice"] = match request.tool_choice {
            ToolChoice::Auto => Value::Null,
            ToolChoice::Answer => "none".into(),
            _ => "required".into(),
        };
    }
    if let Some(schema) = &request.response_schema {
        let format = json!({"name": "answer", "strict": is_strict(schema), "schema": schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    // There is no standard for this: OpenAI reads the first field, llama-server and vLLM the others.
    if request.thinking == Thinking::Off || (dialect.needs_no_effort && !tools.is_empty()) {
        body["reasoning_effort"] = "none".into();
    }
    if request.thinking != Thinking::Auto {
        body["chat_template_kwargs"] = json!({"enable_thinking": request.thinking != Thinking::Off});
    }
    if let Thinking::Budget(tokens) = request.thinking {
        body["thinking_budget_tokens"] = tokens.into();
    }
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|field, value| !value.is_null() && dialect.takes(field));
    }
    body
}
