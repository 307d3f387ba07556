//! What an endpoint's list of models says of one.

use serde_json::Value;

use super::api::{Api, items};
use super::http::Transport;

/// Where each provider has the size of the context. The limit on the input alone comes first.
const CONTEXT: [&str; 10] = [
    // Anthropic, LiteLLM
    "/max_input_tokens",
    // GitHub Copilot
    "/capabilities/limits/max_prompt_tokens",
    // Gemini
    "/inputTokenLimit",
    // vLLM, SGLang
    "/max_model_len",
    // OpenRouter, Together, Fireworks
    "/top_provider/context_length",
    "/context_length",
    // DeepInfra
    "/metadata/context_length",
    // Groq, Vercel
    "/context_window",
    // Mistral
    "/max_context_length",
    // llm-server
    "/meta/n_ctx",
];

/// The entry of `model`, which is null if there is none.
pub(super) async fn entry(transport: &Transport, model: &str) -> Value {
    let base = transport.base.path();
    let name: String = url::form_urlencoded::byte_serialize(model.trim_start_matches("models/").as_bytes()).collect();
    if transport.base.host_str() == Some("api.openai.com") {
        // Its list tells nothing of a model.
        return Value::Null;
    } else if let Some(own) = transport.gemini_base() {
        return transport.inquire(&format!("{own}/models/{name}"), None).await.unwrap_or_default();
    } else if transport.api == Api::Messages
        // This also finds a model by its alias.
        && let Some(entry @ Value::Object(_)) = transport.inquire(&format!("{base}/models/{name}"), None).await
    {
        return entry;
    }
    let list = transport.inquire(&format!("{base}/models"), None).await.unwrap_or_default();
    let entries: Vec<_> = items(list.get("data").unwrap_or(&list)).collect();
    let is_named = |entry: &&&Value| entry["id"] == model || items(&entry["aliases"]).any(|alias| alias == model);
    // A server with one model answers to any name.
    let found = entries.iter().find(is_named).or(entries.first().filter(|_| entries.len() == 1));
    found.map_or(Value::Null, |entry| (*entry).clone())
}

pub(super) fn context(entry: &Value) -> Option<u64> {
    CONTEXT.iter().find_map(|place| entry.pointer(place)?.as_u64().filter(|tokens| *tokens > 0))
}
