//! OpenAI's Responses API. Nothing is stored there, so the model's reasoning comes sealed, and goes back with each step.

use serde_json::{Value, json};

use super::api::{ITEMS, items, without_nulls};
use super::dialect::Dialect;
use crate::Thinking;

/// The API refuses a lower limit.
const MIN_OUTPUT_TOKENS: u64 = 16;

/// The same request as `chat`.
pub(super) fn request(chat: &Value, thinking: Thinking, dialect: &Dialect) -> Value {
    let effort = match thinking {
        Thinking::Auto => None,
        Thinking::Off => Some("none"),
        Thinking::Budget(..=2048) => Some("low"),
        Thinking::On | Thinking::Budget(..=16_384) => Some("medium"),
        Thinking::Budget(_) => Some("high"),
    };
    let summary = (thinking != Thinking::Off && dialect.takes("summary")).then_some("auto");
    let reasoning = without_nulls(json!({"effort": effort.filter(|_| dialect.takes("effort")), "summary": summary}));
    // Unless it is told otherwise, this API makes every optional argument a required one.
    let tool = |tool: &Value| merged(json!({"type": "function", "strict": false}), &tool["function"]);
    let format =
        chat["response_format"].get("json_schema").map(|format| merged(json!({"type": "json_schema"}), format));
    let most = chat["max_tokens"].as_u64().or(chat["max_completion_tokens"].as_u64());
    without_nulls(json!({
        "model": chat["model"], "stream": true, "store": false,
        "input": items(&chat["messages"]).flat_map(|message| input(message, dialect)).collect::<Value>(),
        "include": dialect.takes("include").then_some(["reasoning.encrypted_content"]),
        "reasoning": (reasoning != json!({})).then_some(reasoning),
        "tools": chat.get("tools").map(|tools| items(tools).map(tool).collect::<Value>()),
        "tool_choice": chat["tool_choice"],
        "text": format.map(|format| json!({"format": format})),
        "max_output_tokens": most.map(|most| most.max(MIN_OUTPUT_TOKENS)),
        "temperature": chat["temperature"], "top_p": chat["top_p"],
    }))
}

fn merged(mut first: Value, second: &Value) -> Value {
    second.as_object().into_iter().flatten().for_each(|(key, value)| first[key] = value.clone());
    first
}

fn input(message: &Value, dialect: &Dialect) -> Vec<Value> {
    let content = &message["content"];
    match message["role"].as_str() {
        Some("tool") => {
            vec![json!({"type": "function_call_output", "call_id": message["tool_call_id"], "output": content})]
        }
        Some("assistant") => {
            let kept = || items(&message[ITEMS]);
            let reasoning = kept().filter(|item| item["type"] == "reasoning" && dialect.may_carry(item)).cloned();
            let phase = kept().rev().find_map(|item| item.get("phase"));
            let said = json!({"type": "message", "role": "assistant", "content": content, "phase": phase});
            let call =
                |call: &Value| merged(json!({"type": "function_call", "call_id": call["id"]}), &call["function"]);
            let calls = items(&message["tool_calls"]).map(call);
            reasoning.chain((content != "").then(|| without_nulls(said))).chain(calls).collect()
        }
        role => {
            let part = |part: &Value| match part.get("image_url") {
                Some(image) => json!({"type": "input_image", "image_url": image["url"], "detail": "auto"}),
                None => json!({"type": "input_text", "text": part["text"]}),
            };
            let content = if content.is_array() { items(content).map(part).collect() } else { content.clone() };
            vec![json!({"type": "message", "role": role, "content": content})]
        }
    }
}

/// What a finished item of the reply adds to its turn.
fn of_item(item: &Value) -> Value {
    match item["type"].as_str() {
        Some("function_call") => {
            let function = json!({"name": item["name"], "arguments": item["arguments"]});
            json!({"tool_calls": [{"id": item["call_id"], "function": function}]})
        }
        // An id would be looked up among the stored items, and there are none.
        Some("reasoning") if item["encrypted_content"].is_string() || items(&item["content"]).next().is_some() => {
            let kept = json!({
                "type": "reasoning", "summary": items(&item["summary"]).collect::<Vec<_>>(),
                "content": item["content"], "encrypted_content": item["encrypted_content"],
            });
            json!({ITEMS: [without_nulls(kept)]})
        }
        Some("message") if item["phase"].is_string() => json!({ITEMS: [{"type": "message", "phase": item["phase"]}]}),
        _ => json!({}),
    }
}

fn last_chunk(response: &Value) -> Value {
    let reason = match response["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => "content_filter",
        Some(_) => "length",
        None => "stop",
    };
    let usage = &response["usage"];
    let usage = json!({
        "prompt_tokens": usage["input_tokens"], "completion_tokens": usage["output_tokens"],
        "prompt_tokens_details": usage["input_tokens_details"],
    });
    json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage, "done": true})
}

/// An event of a reply, as a chunk.
pub(super) fn chunk(event: Value) -> Value {
    let delta = match event["type"].as_str() {
        None => return event,
        Some("error") => return json!({"error": event}),
        Some("response.failed") => {
            return json!({"error": event["response"].get("error").filter(|error| error.is_object()).unwrap_or(&event)});
        }
        Some("response.completed" | "response.incomplete") => return last_chunk(&event["response"]),
        Some("response.output_text.delta" | "response.refusal.delta") => json!({"content": event["delta"]}),
        Some("response.reasoning_summary_text.delta" | "response.reasoning_text.delta") => {
            json!({"reasoning_content": event["delta"]})
        }
        Some("response.reasoning_summary_part.done") => json!({"reasoning_content": "\n\n"}),
        Some("response.output_item.done") => of_item(&event["item"]),
        Some(_) => json!({}),
    };
    json!({"choices": [{"delta": delta}]})
}
