//! Opening the models that the settings name.

use std::sync::Arc;

use agent_host::Memory;
use anyhow::{Context, Result, bail};
use llm_backend::{Embedder, Model, ModelFile, Remote, RemoteBuilder};

use crate::Usage;
use crate::settings::{Named, Settings};
use crate::terminal::{Status, print};

const DEFAULT_MODEL: &str = "unsloth/Qwen3.5-4B-GGUF:Qwen3.5-4B-Q4_K_M.gguf";

fn remote(named: &Named, base_url: &str) -> Result<RemoteBuilder> {
    let is_openai =
        url::Url::parse(base_url).is_ok_and(|url| url.scheme() == "https" && url.host_str() == Some("api.openai.com"));
    let key = match &named.api_key_env {
        // A key given here by mistake must not be echoed.
        Some(name) if name.len() > 40 || name.contains('-') => {
            bail!(Usage("--api-key-env takes the name of a variable, not the key itself".into()))
        }
        Some(name) => Some(
            std::env::var(name)
                .ok()
                .filter(|key| !key.is_empty())
                .with_context(|| format!("the variable {name}, for the API key, is not set"))?,
        ),
        None => std::env::var("OPENAI_API_KEY").ok().filter(|_| is_openai),
    };
    // A server that has one model takes any name.
    let builder = Remote::builder(base_url, if named.model.is_empty() { "default" } else { &named.model });
    Ok(key.into_iter().fold(builder, RemoteBuilder::api_key))
}

#[cfg(feature = "embedded")]
async fn embedded(settings: &Settings, name: &str, status: &Status) -> Result<llm_backend::EmbeddedBuilder> {
    use llm_backend::{Embedded, EmbeddedBuilder};
    let path = fetch(name, status).await?;
    status.show("loading the model");
    let builder = settings
        .flags
        .threads
        .or(settings.file.threads)
        .into_iter()
        .fold(Embedded::builder(path), EmbeddedBuilder::threads);
    Ok(settings.file.gpu_layers.into_iter().fold(builder, EmbeddedBuilder::gpu_layers))
}

#[cfg(not(feature = "embedded"))]
fn not_embedded<T>(_: &Status) -> Result<T> {
    bail!(Usage("this build has no embedded llama.cpp; give --base-url".into()))
}

/// The model called `name` in the settings, or the default one.
pub async fn chat_model(settings: &Settings, name: Option<&str>, status: &Status) -> Result<Arc<dyn Model>> {
    let named = settings.model(name);
    let (mode, context) = (settings.tool_mode(&named)?, settings.flags.context.or(named.context));
    if let Some(base_url) = &named.base_url {
        let builder = context
            .into_iter()
            .fold(remote(&named, base_url)?, |builder, tokens| builder.context_size(tokens.max(64) as usize));
        return Ok(Arc::new(builder.tool_mode(mode).build()?));
    }
    #[cfg(not(feature = "embedded"))]
    return not_embedded(status);
    #[cfg(feature = "embedded")]
    {
        let builder = embedded(settings, &named.model, status).await?;
        Ok(Arc::new(
            context
                .into_iter()
                .fold(builder, llm_backend::EmbeddedBuilder::context_size)
                .tool_mode(mode)
                .load()
                .await?,
        ))
    }
}

async fn embedder(settings: &Settings, status: &Status) -> Result<Arc<dyn Embedder>> {
    let Some(name) = settings.flags.embedding_model.as_ref().or(settings.file.embedding_model.as_ref()) else {
        bail!(Usage(format!(
            "memory needs an embedding model: give --embedding-model, or set embedding_model in {}",
            settings.path.display()
        )));
    };
    let named = settings.model(Some(name));
    if let Some(base_url) = named.base_url.as_ref().filter(|_| !named.model.ends_with(".gguf")) {
        return Ok(Arc::new(remote(&named, base_url)?.build()?));
    }
    #[cfg(not(feature = "embedded"))]
    return not_embedded(status);
    #[cfg(feature = "embedded")]
    Ok(Arc::new(embedded(settings, &named.model, status).await?.truncate(true).load_embedder().await?))
}

pub async fn memory(settings: &Settings, status: &Status) -> Result<Memory> {
    let memory = Memory::open(&settings.data_folder()?)?.embedder(embedder(settings, status).await?);
    Ok(settings.file.memory_tokens.into_iter().fold(memory, Memory::budget_tokens))
}

async fn fetch(name: &str, status: &Status) -> Result<std::path::PathBuf> {
    let name = if name.is_empty() { DEFAULT_MODEL } else { name };
    let path = ModelFile::new(name).fetch(|done, total| status.download(name, done, total)).await;
    status.hide();
    Ok(path?)
}

/// A model behind an endpoint has nothing to fetch.
pub async fn download(settings: &Settings) -> Result<u8> {
    let named = settings.model(None);
    if named.base_url.is_none() {
        let path = fetch(&named.model, &Status::new()).await?;
        path.metadata().with_context(|| path.display().to_string())?;
        print(&path.to_string_lossy());
    }
    Ok(0)
}
