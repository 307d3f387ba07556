//! llama.cpp in this process.

mod advice;
mod decoder;
mod draft;
mod embeddings;
mod engine;
mod grammar;
mod guide;
mod llama;
mod prefix_cache;
mod prompt;
mod sampler;
mod sequence;
mod tokenizer;
mod worker;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

pub use embeddings::EmbeddedEmbedder;
use engine::{Engine, Listener};
use etcetera::BaseStrategy;
use futures::StreamExt;
pub use llama::quantize;
use llama_cpp_2::context::params::LlamaContextParams;
use worker::{Inbox, Worker};

use crate::template::ChatTemplate;
use crate::{Error, Event, EventStream, Location, Model, Request, ToolMode};

const DEFAULT_CONTEXT: u32 = 16_384;
/// On a CPU the context starts at this size and doubles, since llama.cpp takes and clears all of its memory at once.
const FIRST_CONTEXT: u32 = 4096;
const BATCH: u32 = 512;

type Job = (Request, Listener);

/// A GGUF model that runs on a thread of this process. Requests are answered in turn.
#[derive(Clone)]
pub struct Embedded {
    worker: Arc<Worker<Job>>,
    context_size: usize,
}

/// Sets up an [`Embedded`] model or an [`EmbeddedEmbedder`].
#[derive(Debug, Clone)]
#[must_use]
pub struct EmbeddedBuilder {
    path: PathBuf,
    context_size: Option<u32>,
    threads: Option<u32>,
    gpu_layers: Option<u32>,
    tool_mode: ToolMode,
    template: Option<String>,
    cache_folder: Option<PathBuf>,
    cache_bytes: u64,
    drafts: bool,
    queue: usize,
    truncate: bool,
}

impl Embedded {
    /// The model in this GGUF file. [`ModelFile`](crate::ModelFile) downloads one.
    pub fn builder(path: impl Into<PathBuf>) -> EmbeddedBuilder {
        EmbeddedBuilder {
            path: path.into(),
            context_size: None,
            threads: None,
            gpu_layers: None,
            tool_mode: ToolMode::Auto,
            template: None,
            cache_folder: etcetera::choose_base_strategy()
                .ok()
                .map(|base| base.cache_dir().join("llm-backend").join("prefixes")),
            cache_bytes: 4 << 30,
            drafts: true,
            queue: 64,
            truncate: false,
        }
    }
}

impl EmbeddedBuilder {
    /// Sets the context size. The default is the model's own, up to 16,384 tokens (2,048 for embeddings).
    pub fn context_size(self, tokens: u32) -> Self {
        Self { context_size: Some(tokens), ..self }
    }

    /// Sets the number of threads. The default is one for each core.
    pub fn threads(self, threads: u32) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Sets how many layers go to the GPU. In a build with a GPU feature, the default is all.
    pub fn gpu_layers(self, layers: u32) -> Self {
        Self { gpu_layers: Some(layers), ..self }
    }

    /// Sets how tools reach the model.
    pub fn tool_mode(self, tool_mode: ToolMode) -> Self {
        Self { tool_mode, ..self }
    }

    /// Uses this Jinja source instead of the file's own chat template.
    pub fn chat_template(self, source: impl Into<String>) -> Self {
        Self { template: Some(source.into()), ..self }
    }

    /// Keeps evaluated prefixes here instead of in the user's cache folder.
    pub fn prefix_cache_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_folder: Some(folder.into()), ..self }
    }

    /// Sets the prefix cache's size on disk: 4 GiB by default. 0 turns it off.
    pub fn prefix_cache_bytes(self, cache_bytes: u64) -> Self {
        Self { cache_bytes, ..self }
    }

    /// Sets whether likely tokens are guessed and checked in one batch. It is on by default.
    pub fn drafts(self, drafts: bool) -> Self {
        Self { drafts, ..self }
    }

    /// Sets how many requests may wait before the next gets [`Error::Busy`]: 64 by default.
    pub fn queue(self, queue: usize) -> Self {
        Self { queue: queue.min(1 << 16), ..self }
    }

    /// Embeds the start of a text that is too long, instead of failing.
    pub fn truncate(self, truncate: bool) -> Self {
        Self { truncate, ..self }
    }

    /// Loads the file as a chat model.
    pub async fn load(self) -> Result<Embedded, Error> {
        let (worker, context_size) =
            Worker::start(&self.path.clone(), self.queue, move |inbox| self.serve(inbox)).await?;
        Ok(Embedded { worker: Arc::new(worker), context_size })
    }

    /// Loads the file as an embedding model.
    pub async fn load_embedder(self) -> Result<EmbeddedEmbedder, Error> {
        EmbeddedEmbedder::load(self).await
    }

    fn serve(self, inbox: Inbox<Job, usize>) -> Result<(), String> {
        let (model, identity) = llama::load(&self.path, self.gpu_layers)?;
        let tokenizer = tokenizer::Tokenizer::new(&model)?;
        let own = |name| model.chat_template(name).ok()?.to_string().ok();
        let source = self.template.or_else(|| own(Some("tool_use"))).or_else(|| own(None));
        let source =
            source.ok_or("it has no chat template, so it is a base or embedding model. Use an instruct model")?;
        let [bos, eos] = [model.vocab().bos(), model.vocab().eos()]
            .map(|token| String::from_utf8_lossy(&tokenizer.piece(token)).into_owned());
        let template = ChatTemplate::new(source.trim_start_matches('\u{feff}'), bos, eos)?;
        let native_tools = match self.tool_mode {
            ToolMode::Auto => template.calls.is_some() && template.describes_tools,
            mode => mode == ToolMode::Native,
        };
        if native_tools && !template.describes_tools {
            tracing::warn!("the model's chat template has no tools, so in the native tool mode it will not see them");
        }
        let size = self.context_size.unwrap_or(model.n_ctx_train().min(DEFAULT_CONTEXT));
        if !(64..=model.n_ctx_train().saturating_mul(8)).contains(&size) {
            return Err(format!(
                "a context of {size} tokens does not suit it; it was trained on {}",
                model.n_ctx_train()
            ));
        }
        let on_gpu = llama::backend()?.supports_gpu_offload() && self.gpu_layers != Some(0);
        let contexts = |needed: usize| {
            let tokens = if on_gpu { size } else { (needed as u32).next_power_of_two().max(FIRST_CONTEXT).min(size) };
            let parameters = LlamaContextParams::default().with_n_ctx(NonZeroU32::new(tokens));
            llama::context(&model, parameters.with_n_batch(BATCH).with_n_ubatch(BATCH), self.threads)
        };
        let sequence = sequence::Sequence::new(Box::new(contexts), model.is_recurrent() || model.is_hybrid())?;
        // A file that is replaced in place keeps most of its samples, so its time counts too.
        let scope = format!(
            "{identity} {:?} {on_gpu} {:?}",
            self.path.metadata().and_then(|meta| meta.modified()).ok(),
            self.gpu_layers
        );
        let cache = self.cache_folder.filter(|_| self.cache_bytes > 0);
        let mut engine = Engine {
            chunk: sequence.batch_size().min(if on_gpu || model.n_params() < 500_000_000 {
                BATCH as usize
            } else {
                128
            }),
            sequence,
            grammars: guide::Grammars::new(&model),
            cache: cache.map(|folder| prefix_cache::PrefixCache::new(folder, self.cache_bytes, scope)),
            context_size: size as usize,
            drafts: self.drafts,
            model: &model,
            tokenizer,
            template,
            native_tools,
        };
        for (request, listener) in inbox.open(size as usize).filter(|(_, listener)| !listener.is_closed()) {
            let _ = listener.send(engine.reply(request, &listener).map(Event::Done));
        }
        Ok(())
    }
}

impl Model for Embedded {
    fn generate(&self, request: Request) -> EventStream {
        let (listener, events) = tokio::sync::mpsc::unbounded_channel();
        if let Err(error) = self.worker.submit((request, listener)) {
            return futures::stream::iter([Err(error)]).boxed();
        }
        // The stream keeps the worker, and drops it only after the receiver, which is what stops the reply.
        let next = async |state: Option<(tokio::sync::mpsc::UnboundedReceiver<_>, Arc<_>)>| {
            let mut state = state?;
            let event = state.0.recv().await.unwrap_or_else(|| Err(worker::stopped()));
            let goes_on = !matches!(event, Ok(Event::Done(_)) | Err(_));
            Some((event, goes_on.then_some(state)))
        };
        futures::stream::unfold(Some((events, self.worker.clone())), next).boxed()
    }

    fn location(&self) -> Location {
        Location::InProcess
    }

    fn context_size(&self) -> Option<usize> {
        Some(self.context_size)
    }
}
