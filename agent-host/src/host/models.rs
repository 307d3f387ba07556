//! Opening the models that the settings name.

use std::path::PathBuf;
use std::sync::Arc;

use llm_backend::{Embedder, Model, ModelFile, Remote, RemoteBuilder};

use super::settings::{Choice, Key, Settings, Source};
use crate::error::{Error, Result};
use crate::model::LazyEmbedder;

/// What a [`Host`](crate::Host) is doing while it gets ready.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Startup {
    /// A model's file is being fetched.
    #[non_exhaustive]
    Downloading {
        /// The model.
        name: String,
        /// Bytes so far.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// No model was named, and this one is about to be fetched.
    #[non_exhaustive]
    Picked {
        /// The model.
        name: String,
        /// The machine's memory, by which it was picked.
        memory_bytes: u64,
    },
    /// The model will be given these files' instructions.
    Instructions(Vec<PathBuf>),
    /// A model is being read into memory.
    Loading,
    /// A server did not start, or something in it was worked round.
    Warning(String),
}

/// A model, before it is opened.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// Its name in the settings' `[models]`, if it has one.
    pub listed_as: Option<String>,
    /// Its file, or its name at the endpoint.
    pub name: String,
    /// The origin of its endpoint. There is none for a model that runs in this process.
    pub endpoint: Option<String>,
    /// Whether it has yet to be downloaded.
    pub needs_download: bool,
    /// Whether it is the default one.
    pub is_in_use: bool,
}

impl Settings {
    /// The default model, the others of the file, and the one that suits this machine.
    pub fn models(&self) -> Vec<ModelInfo> {
        let info = |listed_as: Option<&String>, source: &Source| {
            let (name, endpoint) = match source {
                Source::Gguf { file, .. } => (file.clone(), None),
                Source::Endpoint { base_url, model, .. } => {
                    let origin = url::Url::parse(base_url).map(|url| url.origin().ascii_serialization());
                    (model.clone(), Some(origin.unwrap_or_default()))
                }
            };
            let needs_download = endpoint.is_none() && ModelFile::new(&name).needs_download();
            ModelInfo { listed_as: listed_as.cloned(), name, endpoint, needs_download, is_in_use: false }
        };
        let own = self.models.iter().find(|(_, choice)| choice.source == self.model.source).map(|(name, _)| name);
        let mut all = vec![ModelInfo { is_in_use: true, ..info(own, &self.model.source) }];
        let others = self.models.iter().filter(|(name, _)| Some(*name) != own);
        all.extend(others.map(|(name, choice)| info(Some(name), &choice.source)));
        let file = super::defaults::model();
        if cfg!(feature = "embedded") && all.iter().all(|model| model.name != file) {
            all.push(info(None, &Source::Gguf { file, projector: None, is_picked: true }));
        }
        all
    }
}

pub(super) type Report = dyn Fn(Startup) + Send + Sync;

fn remote(base_url: &str, model: &str, Key { variable, file }: &Key) -> Result<RemoteBuilder> {
    let builder = Remote::builder(base_url, model);
    let key = |name: &str| std::env::var(name).ok().filter(|key| !key.is_empty());
    let usual_variable = match url::Url::parse(base_url).ok().filter(|url| url.scheme() == "https") {
        Some(url) if url.host_str() == Some("api.openai.com") => Some("OPENAI_API_KEY"),
        Some(url) if url.host_str() == Some("api.anthropic.com") => Some("ANTHROPIC_API_KEY"),
        _ => None,
    };
    let key = match variable {
        // A key given here by mistake must not be echoed.
        Some(name) if name.len() > 40 || name.contains('-') => {
            return Err(Error::Usage("--api-key-env takes the name of a variable, not the key itself".into()));
        }
        Some(name) => {
            Some(key(name).ok_or_else(|| Error::Invalid(format!("the variable {name}, for the API key, is not set")))?)
        }
        None if let Some(path) = file => Some(plumbing::text::read_settings(path).map_err(|error| {
            Error::Invalid(format!("{}, which should have the API key, cannot be read: {error}", path.display()))
        })?),
        None => usual_variable.and_then(key),
    };
    Ok(match key {
        Some(key) => builder.api_key(key),
        None => builder,
    })
}

pub(super) async fn fetch(name: &str, report: &Report) -> Result<PathBuf> {
    let progress = |done, total| report(Startup::Downloading { name: name.to_owned(), done, total });
    Ok(ModelFile::new(name).fetch(progress).await?)
}

#[cfg(feature = "embedded")]
async fn embedded(file: &str, settings: &Settings, report: &Report) -> Result<llm_backend::EmbeddedBuilder> {
    let mut builder = llm_backend::Embedded::builder(fetch(file, report).await?).own_kernels(settings.own_kernels);
    report(Startup::Loading);
    if let Some(threads) = settings.threads {
        builder = builder.threads(threads);
    }
    if let Some(layers) = settings.gpu_layers {
        builder = builder.gpu_layers(layers);
    }
    Ok(builder)
}

#[cfg(not(feature = "embedded"))]
fn not_embedded<T>(_: &Settings, _: &Report) -> Result<T> {
    Err(Error::Usage("this build has no embedded llama.cpp; give --base-url".into()))
}

pub(super) async fn chat_model(choice: &Choice, settings: &Settings, report: &Report) -> Result<Arc<dyn Model>> {
    match &choice.source {
        Source::Endpoint { base_url, model, key } => {
            let mut builder = remote(base_url, model, key)?.tool_mode(choice.tool_mode);
            if let Some(tokens) = choice.context {
                builder = builder.context_size(tokens.max(64) as usize);
            }
            Ok(Arc::new(builder.build()?))
        }
        #[cfg(feature = "embedded")]
        Source::Gguf { file, projector, is_picked } => {
            if *is_picked && ModelFile::new(file).needs_download() {
                report(Startup::Picked { name: file.clone(), memory_bytes: super::defaults::memory_bytes() });
            }
            let mut builder = embedded(file, settings, report).await?.tool_mode(choice.tool_mode);
            builder = builder.keep_conversations(true);
            if let Some(tokens) = choice.context {
                builder = builder.context_size(tokens);
            }
            if let Some(projector) = projector {
                builder = builder.projector(ModelFile::new(projector));
            }
            let model = builder.load().await?;
            model.device().and_then(|device| device.warning()).into_iter().map(Startup::Warning).for_each(report);
            Ok(Arc::new(model))
        }
        #[cfg(not(feature = "embedded"))]
        Source::Gguf { .. } => not_embedded(settings, report),
    }
}

pub(super) async fn embedder(settings: &Settings, report: &Report) -> Result<Arc<dyn Embedder>> {
    let Some(choice) = &settings.embedding_model else {
        return Err(Error::Usage(format!(
            "memory needs an embedding model: give --embedding-model, or set embedding_model in {}",
            settings.path.display()
        )));
    };
    open_embedder(&choice.source, settings, report).await
}

/// The embedding model for passages. The user's own serves only if the files' text goes nowhere with it that the chat
/// model's does not. With `may_fetch`, someone who runs a GGUF gets a small one beside it.
pub(super) fn for_passages(settings: &Arc<Settings>, may_fetch: bool, report: Arc<Report>) -> Option<LazyEmbedder> {
    let source = match (settings.embedding_model.as_ref().map(|choice| &choice.source), &settings.model.source) {
        (Some(own @ Source::Gguf { .. }), _) => own.clone(),
        (Some(own @ Source::Endpoint { base_url, .. }), Source::Endpoint { base_url: chat, .. })
            if base_url == chat =>
        {
            own.clone()
        }
        (_, Source::Gguf { .. }) if may_fetch => {
            Source::Gguf { file: super::defaults::EMBEDDING_MODEL.to_owned(), projector: None, is_picked: true }
        }
        _ => return None,
    };
    let settings = settings.clone();
    Some(LazyEmbedder::new(move || {
        let (source, settings, report) = (source.clone(), settings.clone(), report.clone());
        Box::pin(async move { open_embedder(&source, &settings, &*report).await })
    }))
}

async fn open_embedder(source: &Source, settings: &Settings, report: &Report) -> Result<Arc<dyn Embedder>> {
    match source {
        Source::Endpoint { base_url, model, key } => Ok(Arc::new(remote(base_url, model, key)?.build()?)),
        #[cfg(feature = "embedded")]
        Source::Gguf { file, .. } => {
            Ok(Arc::new(embedded(file, settings, report).await?.truncate(true).load_embedder().await?))
        }
        #[cfg(not(feature = "embedded"))]
        Source::Gguf { .. } => not_embedded(settings, report),
    }
}
