//! What a local model server says of itself, beyond OpenAI's API.

use serde_json::{Value, json};

use super::api::items;
use super::http::Transport;
use super::ollama::{self, Ollama};

pub(super) enum Server {
    Unknown,
    /// llm-server or LM Studio, on this machine, with the context that LM Studio has loaded the model with.
    Local(Option<u64>),
    /// llama.cpp's, with its `/props`.
    Llama(Value),
    Ollama(Ollama),
}

/// Its own list of models says how it runs each.
async fn lm_studio(transport: &Transport, model: &str) -> Option<Server> {
    if !plumbing::loopback::is_url(&transport.base) {
        return None;
    }
    let list = transport.inquire("api/v0/models", None).await?;
    let context = items(&list["data"])
        .find(|entry| entry["id"] == model)
        .and_then(|entry| entry["loaded_context_length"].as_u64());
    list["data"][0]["compatibility_type"].is_string().then_some(Server::Local(context))
}

impl Server {
    /// `None` if it did not answer, so that it is asked again. `stated` is the context size that the user has given.
    pub async fn ask(transport: &Transport, model: &str, stated: Option<usize>) -> Option<Self> {
        // Ollama's own cloud sets the context itself.
        let is_hosted =
            matches!(transport.base.host_str(), Some("ollama.com" | "api.openai.com" | "api.anthropic.com"));
        if is_hosted || !transport.base.path().ends_with("/v1") {
            return Some(Self::Unknown);
        }
        let (properties, running) = tokio::join!(transport.inquire("props", None), transport.inquire("api/ps", None));
        let properties = properties?;
        let running = running?;
        if properties["default_generation_settings"].is_object() || properties["chat_template_caps"].is_object() {
            return Some(Self::Llama(properties));
        } else if properties["server"] == "llm-server" {
            return Some(Self::Local(None));
        } else if running.get("models").is_none() {
            return Some(lm_studio(transport, model).await.unwrap_or(Self::Unknown));
        }
        let shown = transport.inquire("api/show", Some(json!({"model": model}))).await?;
        let mut found = Ollama { shown, running_context: ollama::running_context(&running, model) };
        if stated.is_none() {
            found.learn_own_context(transport, model).await;
        }
        Some(Self::Ollama(found))
    }

    pub fn lacks_tools(&self) -> bool {
        match self {
            Self::Llama(properties) => properties["chat_template_caps"]["supports_tools"] == false,
            Self::Ollama(model) => model.can("tools") == Some(false),
            Self::Local(_) | Self::Unknown => false,
        }
    }

    pub fn is_blind(&self) -> bool {
        match self {
            Self::Llama(properties) => properties["modalities"]["vision"] == false,
            Self::Ollama(model) => model.can("vision") == Some(false),
            Self::Local(_) | Self::Unknown => false,
        }
    }

    pub fn takes_single_calls(&self) -> bool {
        matches!(self, Self::Llama(properties) if properties["chat_template_caps"]["supports_parallel_tool_calls"] == false)
    }
}
