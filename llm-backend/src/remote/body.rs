//! The body of a chat request, and what the reported usage says about how it was read.

use serde_json::{Value, json};

use super::{names, opaque};
use crate::wire::{self, Arguments};
use crate::{Message, Request, Thinking, ToolChoice, described, history};

/// What is known of the endpoint that a request is written for.
pub(super) struct Target<'a> {
    pub host: &'a str,
    pub model: &'a str,
    pub native_tools: bool,
    /// The field in which it has sent reasoning, and so will take it back.
    pub reasoning_field: Option<&'static str>,
}

pub(super) fn chat(request: &Request, target: &Target) -> Value {
    let Target { host, model, native_tools, reasoning_field } = *target;
    let is_openai = host == "api.openai.com";
    let (messages, tools) = if native_tools {
        let Request { messages, tools, .. } = names::replaced(request);
        (history::regular(messages), tools)
    } else {
        (described::messages(&request.messages, &request.tools), Vec::new())
    };
    let turn = |message: &Message| {
        let mut value = wire::message(message, Arguments::Text);
        let Message::Assistant(turn) = message else { return value };
        // A model goes on from the reasoning behind its calls, and the server's cache holds only if that comes back.
        if let Some(field) = reasoning_field.filter(|_| !turn.calls.is_empty() && !turn.reasoning.is_empty()) {
            value[field] = json!(turn.reasoning);
        }
        opaque::restore(&mut value, turn.opaque.as_ref(), host);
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
    body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = json!(request.max_tokens);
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
        body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
    }
    // There is no standard for this: Ollama and OpenAI read the first field, llama-server and vLLM the others.
    body["reasoning_effort"] = json!((request.thinking == Thinking::Off).then_some("none"));
    if request.thinking != Thinking::Auto && !is_openai {
        body["chat_template_kwargs"] = json!({"enable_thinking": request.thinking != Thinking::Off});
        if let Thinking::Budget(tokens) = request.thinking {
            body["thinking_budget_tokens"] = tokens.into();
        }
    }
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    body
}

/// The sizes of a request's parts in characters, with a run of one character counted once as tokenisers nearly do.
pub(super) struct Size {
    messages: u64,
    tools: u64,
}

impl Size {
    pub fn of(body: &Value) -> Self {
        fn weight(text: &str) -> u64 {
            text.chars().zip(text.chars().skip(1)).filter(|(letter, next)| letter != next).count() as u64
        }
        let texts = body["messages"].as_array().into_iter().flatten().filter_map(|message| message["content"].as_str());
        Self {
            messages: texts.map(weight).sum(),
            tools: body.get("tools").map_or(0, |tools| weight(&tools.to_string())),
        }
    }

    /// Whether the count fits the messages alone, and is too small for the tools as well. A token is 3 to 6 characters.
    pub fn lacks_tools(&self, prompt_tokens: u64) -> bool {
        self.tools > 0
            && (self.messages / 6..=self.messages / 3 + 40).contains(&prompt_tokens)
            && self.is_cut(prompt_tokens)
    }

    /// Whether the count is too small for the request, or stops at a round context size that the request passes.
    pub fn is_cut(&self, prompt_tokens: u64) -> bool {
        let total = self.messages + self.tools;
        let round = prompt_tokens.saturating_add(4) % 2048 <= 4;
        prompt_tokens > 0 && total > 1000 && (prompt_tokens < total / 8 || (round && prompt_tokens < total / 4))
    }
}
