//! Anthropic's Messages API, with its prompt cache and its signed thinking.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::api::{BLOCKS, items, without_nulls};
use super::dialect::Dialect;
use crate::{Request, Thinking};

/// The API needs a limit. This is the most that is asked for unbidden, and the limit for a model that does not tell its own.
const OUTPUT_TOKENS: (u64, u64) = (32_000, 8192);
const MIN_THINKING_TOKENS: u64 = 1024;

/// Whether the model's entry in the endpoint's list says that it can do this. `None` if it does not say.
pub(super) fn can(listed: &Value, capability: &str) -> Option<bool> {
    listed.pointer(&format!("/capabilities/{capability}/supported"))?.as_bool()
}

fn thinking(wanted: Thinking, listed: &Value, most: u64) -> Value {
    let adapts = can(listed, "thinking/types/adaptive") == Some(true);
    let takes_budget = can(listed, "thinking/types/enabled") != Some(false);
    let budget = |tokens: u64| json!({"type": "enabled", "budget_tokens": tokens.max(MIN_THINKING_TOKENS)});
    match wanted {
        _ if can(listed, "thinking") == Some(false) => Value::Null,
        Thinking::Off => json!({"type": "disabled"}),
        Thinking::Budget(tokens) if takes_budget => budget(tokens.into()),
        _ if adapts => json!({"type": "adaptive", "display": "summarized"}),
        Thinking::On => budget(most / 2),
        _ => Value::Null,
    }
}

/// The same request as `chat`. `listed` is the model's entry in the endpoint's list.
pub(super) fn request(chat: &Value, request: &Request, dialect: &Dialect, listed: &Value) -> Value {
    let mut system = Vec::new();
    let mut turns = Vec::<(&str, Vec<Value>)>::new();
    for message in items(&chat["messages"]) {
        let role = if message["role"] == "assistant" { "assistant" } else { "user" };
        match turns.last_mut() {
            _ if message["role"] == "system" => system.extend(blocks(message, dialect)),
            Some((last, content)) if *last == role => content.extend(blocks(message, dialect)),
            _ => turns.push((role, blocks(message, dialect))),
        }
    }
    if dialect.takes("cache_control") {
        // The marks are on what all requests share, on the end of the last request, and on the end of this one, unless
        // nothing goes on from it. Writing to the cache costs more than plain input.
        let users = turns.iter_mut().rev().filter(|(role, _)| *role == "user").map(|(_, content)| content);
        let marked = users.take(2).skip(request.is_aside.into()).chain([&mut system]);
        marked
            .flat_map(|content| content.last_mut())
            .for_each(|block| block["cache_control"] = json!({"type": "ephemeral"}));
    }
    let tool = |tool: &Value| {
        let function = &tool["function"];
        json!({"name": function["name"], "description": function["description"], "input_schema": function["parameters"]})
    };
    let choice = chat["tool_choice"].as_str().map(|choice| if choice == "required" { "any" } else { choice });
    let own_limit = listed["max_tokens"].as_u64().filter(|most| *most > 0);
    let most =
        request.max_tokens.map_or(own_limit.map_or(OUTPUT_TOKENS.1, |most| most.min(OUTPUT_TOKENS.0)), u64::from);
    // A model that is made to call a tool may not think.
    let wanted = if choice == Some("any") { Thinking::Off } else { request.thinking };
    // Some models always think.
    let may_set = dialect.takes("thinking") && (wanted != Thinking::Off || dialect.takes("disabled"));
    let thinking = if may_set { thinking(wanted, listed, most) } else { Value::Null };
    // The limit counts the thinking too.
    let most = thinking["budget_tokens"].as_u64().filter(|budget| *budget >= most).map_or(most, |budget| budget + most);
    let schema = chat.pointer("/response_format/json_schema/schema");
    without_nulls(json!({
        "model": chat["model"], "stream": true, "max_tokens": most, "thinking": thinking,
        "system": (!system.is_empty()).then_some(system),
        "messages": turns.iter().map(|(role, content)| json!({"role": role, "content": content})).collect::<Value>(),
        "tools": chat.get("tools").map(|tools| items(tools).map(tool).collect::<Value>()),
        "tool_choice": choice.map(|choice| json!({"type": choice})),
        "output_config": schema.map(|schema| json!({"format": {"type": "json_schema", "schema": schema}})),
        "temperature": chat["temperature"], "top_p": chat["top_p"], "top_k": chat["top_k"], "stop_sequences": chat["stop"],
    }))
}

/// An id that another provider gave may have characters which this API refuses.
fn call_id(id: &Value) -> String {
    id.as_str().unwrap_or_default().replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

/// The API refuses a blank text.
fn text(text: &Value) -> Option<Value> {
    text.as_str().filter(|text| !text.trim().is_empty()).map(|text| json!({"type": "text", "text": text}))
}

fn blocks(message: &Value, dialect: &Dialect) -> Vec<Value> {
    let content = &message["content"];
    if message["role"] == "tool" {
        return vec![
            json!({"type": "tool_result", "tool_use_id": call_id(&message["tool_call_id"]), "content": content}),
        ];
    }
    let part = |part: &Value| {
        let Some(url) = part["image_url"]["url"].as_str() else { return text(&part["text"]) };
        let (media_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
        Some(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}))
    };
    let call = |call: &Value| {
        let arguments = call["function"]["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
        let input: Value = arguments.unwrap_or_else(|| json!({}));
        json!({"type": "tool_use", "id": call_id(&call["id"]), "name": call["function"]["name"], "input": input})
    };
    let thinking = items(&message[BLOCKS]).filter(|block| dialect.may_carry(block)).cloned();
    let said = items(content).filter_map(part).chain(text(content));
    let blocks: Vec<_> = thinking.chain(said).chain(items(&message["tool_calls"]).map(call)).collect();
    // It refuses an empty turn too.
    if blocks.is_empty() && message["role"] != "system" {
        vec![json!({"type": "text", "text": "(empty)"})]
    } else {
        blocks
    }
}

/// Turns the events of one reply into chunks.
#[derive(Default)]
pub(super) struct Events {
    /// The open blocks by their indexes, as they began. Some servers close them all at the end.
    /// A thinking block grows, since it is valid only whole.
    open: HashMap<u64, Value>,
    /// The tokens that were new, read from the cache, written to it, and written by the model.
    tokens: [u64; 4],
}

fn index(event: &Value) -> u64 {
    event["index"].as_u64().unwrap_or(0)
}

impl Events {
    pub fn chunk(&mut self, event: Value) -> Value {
        let delta = match event["type"].as_str() {
            None | Some("error") => return event,
            Some("message_start") => return json!({"usage": self.usage(&event["message"]["usage"])}),
            Some("message_delta") => {
                let reason = &event["delta"]["stop_reason"];
                let reason = if reason == "refusal" { &json!("content_filter") } else { reason };
                return json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": self.usage(&event["usage"])});
            }
            Some("message_stop") => return json!({"done": true}),
            Some("content_block_start") => self.open(&event),
            Some("content_block_delta") => self.grow(&event),
            Some("content_block_stop") => self.close(&event),
            Some(_) => json!({}),
        };
        json!({"choices": [{"delta": delta}]})
    }

    fn usage(&mut self, usage: &Value) -> Value {
        let keys = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        for (count, key) in self.tokens.iter_mut().zip(keys) {
            *count = usage[key].as_u64().filter(|given| *given > 0).unwrap_or(*count);
        }
        let [new, read, stored, written] = self.tokens;
        let prompt = new.saturating_add(read).saturating_add(stored);
        json!({"prompt_tokens": prompt, "completion_tokens": written, "prompt_tokens_details": {"cached_tokens": read}})
    }

    fn open(&mut self, event: &Value) -> Value {
        let block = &event["content_block"];
        self.open.insert(index(event), block.clone());
        if block["type"] != "tool_use" {
            return json!({"content": block["text"], "reasoning_content": block["thinking"]});
        }
        json!({"tool_calls": [{"index": event["index"], "id": block["id"], "function": {"name": block["name"]}}]})
    }

    fn grow(&mut self, event: &Value) -> Value {
        let delta = &event["delta"];
        for key in ["thinking", "signature"] {
            let block = self.open.get_mut(&index(event)).and_then(Value::as_object_mut);
            if let (Some(more), Some(block)) = (delta[key].as_str(), block) {
                match block.entry(key).or_insert(Value::Null) {
                    Value::String(text) => text.push_str(more),
                    other => *other = more.into(),
                }
            }
        }
        let Some(piece) = delta["partial_json"].as_str().filter(|piece| !piece.is_empty()) else {
            return json!({"content": delta["text"], "reasoning_content": delta["thinking"]});
        };
        // The pieces stand in for the arguments with which the block began.
        self.open.remove(&index(event));
        json!({"tool_calls": [{"index": event["index"], "function": {"arguments": piece}}]})
    }

    fn close(&mut self, event: &Value) -> Value {
        let block = self.open.remove(&index(event)).unwrap_or_default();
        match block["type"].as_str() {
            Some("thinking" | "redacted_thinking") => json!({BLOCKS: [block]}),
            Some("tool_use") => {
                json!({"tool_calls": [{"index": event["index"], "function": {"arguments": block["input"]}}]})
            }
            _ => json!({}),
        }
    }
}
