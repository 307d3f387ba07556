//! Ollama's own API. Its OpenAI route takes no context size, and drops the oldest messages of a longer prompt.

use futures::StreamExt;
use serde_json::{Value, json};

use super::api::{items, without_nulls};
use super::http::Transport;
use crate::Thinking;

/// Asked for where Ollama's own choice is smaller, as it is on all but the largest GPUs.
const WANTED_CONTEXT: u64 = 16_384;
const SAMPLING: [&str; 9] = [
    "temperature",
    "top_p",
    "top_k",
    "min_p",
    "repeat_penalty",
    "presence_penalty",
    "frequency_penalty",
    "seed",
    "stop",
];

/// One of an Ollama's models.
pub(super) struct Ollama {
    /// From `/api/show`.
    pub shown: Value,
    /// The context that it is running with, from `/api/ps`.
    pub running_context: Option<u64>,
}

/// The context of `model` in a reply from `/api/ps`.
pub(super) fn running_context(running: &Value, model: &str) -> Option<u64> {
    let is_model =
        |name: &str| [name, name.trim_end_matches(":latest")].iter().any(|name| name.eq_ignore_ascii_case(model));
    let entry = running["models"].as_array()?.iter().find(|entry| entry["name"].as_str().is_some_and(is_model))?;
    entry["context_length"].as_u64().filter(|tokens| *tokens > 0)
}

impl Ollama {
    /// Whether Ollama passes its requests on to another machine.
    pub fn is_forwarded(&self) -> bool {
        self.shown["remote_host"].is_string()
    }

    /// `None` if this Ollama is too old to say.
    pub fn can(&self, capability: &str) -> Option<bool> {
        Some(self.shown["capabilities"].as_array()?.iter().any(|known| known == capability))
    }

    pub fn trained_context(&self) -> Option<u64> {
        let facts = &self.shown["model_info"];
        facts[format!("{}.context_length", facts["general.architecture"].as_str()?)].as_u64()
    }

    fn context_in_modelfile(&self) -> Option<u64> {
        let mut parameters = self.shown["parameters"].as_str().unwrap_or_default().lines();
        parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
    }

    /// Ollama's own choice may be larger than ours, and shows only once it has loaded the model with that.
    pub async fn learn_own_context(&mut self, transport: &Transport, model: &str) {
        let needed = WANTED_CONTEXT.min(self.trained_context().unwrap_or(u64::MAX));
        let is_settled =
            self.context_in_modelfile().is_some() || self.running_context.is_some_and(|size| size >= needed);
        if is_settled || !self.shown.is_object() || self.is_forwarded() {
            return;
        }
        // With no prompt, this only loads it. A failure shows again in the first real request.
        if let Ok(lines) = transport.lines("api/generate", &json!({"model": model})).await {
            lines.take(1).count().await;
            let running = transport.inquire("api/ps", None).await.unwrap_or_default();
            self.running_context = running_context(&running, model).or(self.running_context);
        }
    }

    /// The context to ask for: the user's, or the Modelfile's, or Ollama's own, raised to leave room for work.
    pub fn context(&self, stated: Option<usize>) -> usize {
        let chosen = stated.map(|tokens| tokens as u64).or(self.context_in_modelfile());
        let wanted = chosen.unwrap_or(WANTED_CONTEXT.max(self.running_context.unwrap_or(0)));
        wanted.min(self.trained_context().unwrap_or(u64::MAX)) as usize
    }

    /// The same request as `body`, which is in OpenAI's form.
    pub fn request(&self, body: &Value, thinking: Thinking, context: usize) -> Value {
        let mut options = json!({"num_ctx": context, "num_predict": body["max_tokens"]});
        for key in SAMPLING {
            options[key] = body[key].clone();
        }
        let messages = body["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let think = match thinking {
            Thinking::Auto => None,
            Thinking::Off => Some(false),
            _ => self.can("thinking"),
        };
        without_nulls(json!({
            "model": body["model"], "tools": body["tools"], "think": think, "options": without_nulls(options),
            "messages": (0..messages.len()).map(|index| message(&messages[..index], &messages[index])).collect::<Value>(),
            "format": body["response_format"]["json_schema"]["schema"],
            "stream": true, "truncate": false, "shift": false,
        }))
    }
}

fn message(earlier: &[Value], message: &Value) -> Value {
    let parts = &message["content"];
    let texts: Vec<_> = items(parts).filter_map(|part| part["text"].as_str()).chain(parts.as_str()).collect();
    let images = items(parts).filter_map(|part| Some(part["image_url"]["url"].as_str()?.split_once(',')?.1));
    let call = |call: &Value| {
        let arguments =
            call["function"]["arguments"].as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        json!({"id": call["id"], "function": {"name": call["function"]["name"], "arguments": arguments}})
    };
    let id = &message["tool_call_id"];
    let answered = id
        .as_str()
        .and_then(|id| earlier.iter().rev().flat_map(|turn| items(&turn["tool_calls"])).find(|call| call["id"] == id));
    without_nulls(json!({
        "role": message["role"], "content": texts.join("\n"), "thinking": message["reasoning"],
        "images": parts.is_array().then(|| images.collect::<Value>()),
        "tool_calls": message["tool_calls"].as_array().map(|calls| calls.iter().map(call).collect::<Value>()),
        "tool_call_id": id, "tool_name": answered.map(|call| &call["function"]["name"]),
    }))
}

/// A line of a reply, as a chunk in OpenAI's form. An error has the same form in both.
pub(super) fn chunk(line: Value) -> Value {
    let Some(message) = line.get("message").filter(|message| message.is_object()) else { return line };
    let delta =
        json!({"content": message["content"], "reasoning": message["thinking"], "tool_calls": message["tool_calls"]});
    let mut chunk = json!({"choices": [{"delta": delta, "finish_reason": line["done_reason"]}], "done": line["done"]});
    if line["done"] == true {
        chunk["usage"] = json!({"prompt_tokens": line["prompt_eval_count"], "completion_tokens": line["eval_count"]});
    }
    chunk
}
