//! What a local model server says of itself, beyond OpenAI's API.

use serde_json::{Value, json};

use super::http::Transport;
use super::ollama::{self, Ollama};

pub(super) enum Server {
    Unknown,
    /// llm-server or LM Studio, on this machine.
    Local,
    /// llama.cpp's, with its `/props`.
    Llama(Value),
    Ollama(Ollama),
}

/// Its own list of models says how it runs each.
async fn is_lm_studio(transport: &Transport) -> bool {
    plumbing::loopback::is_url(&transport.base)
        && transport
            .inquire("api/v0/models", None)
            .await
            .is_some_and(|list| list["data"][0]["compatibility_type"].is_string())
}

impl Server {
    /// `None` if it did not answer, so that it is asked again.
    pub async fn ask(transport: &Transport, model: &str) -> Option<Self> {
        // Ollama's own cloud sets the context itself.
        if !transport.base.path().ends_with("/v1") || transport.base.host_str() == Some("ollama.com") {
            return Some(Self::Unknown);
        }
        let (properties, running) = tokio::join!(transport.inquire("props", None), transport.inquire("api/ps", None));
        let properties = properties?;
        let running = running?;
        if properties["default_generation_settings"].is_object() || properties["chat_template_caps"].is_object() {
            return Some(Self::Llama(properties));
        } else if properties["server"] == "llm-server" {
            return Some(Self::Local);
        } else if running.get("models").is_none() {
            return Some(if is_lm_studio(transport).await { Self::Local } else { Self::Unknown });
        }
        let shown = transport.inquire("api/show", Some(json!({"model": model}))).await?;
        Some(Self::Ollama(Ollama { shown, running_context: ollama::running_context(&running, model) }))
    }

    /// How many parameters `model` has. A hosted service is not asked, since none tells.
    pub async fn parameters(&self, transport: &Transport, model: &str) -> Option<u64> {
        match self {
            Self::Ollama(model) => return model.shown["model_info"]["general.parameter_count"].as_u64(),
            Self::Unknown if !plumbing::loopback::is_url(&transport.base) => return None,
            Self::Llama(_) | Self::Local | Self::Unknown => {}
        }
        let listed = transport.inquire("v1/models", None).await?;
        // A server with one model answers to any name.
        let entry = match &listed["data"].as_array()?[..] {
            [only] => only,
            several => several.iter().find(|entry| entry["id"] == model)?,
        };
        entry["meta"]["n_params"].as_u64()
    }

    pub fn lacks_tools(&self) -> bool {
        match self {
            Self::Llama(properties) => properties["chat_template_caps"]["supports_tools"] == false,
            Self::Ollama(model) => model.can("tools") == Some(false),
            Self::Local | Self::Unknown => false,
        }
    }

    pub fn is_blind(&self) -> bool {
        match self {
            Self::Llama(properties) => properties["modalities"]["vision"] == false,
            Self::Ollama(model) => model.can("vision") == Some(false),
            Self::Local | Self::Unknown => false,
        }
    }

    pub fn takes_single_calls(&self) -> bool {
        matches!(self, Self::Llama(properties) if properties["chat_template_caps"]["supports_parallel_tool_calls"] == false)
    }
}
