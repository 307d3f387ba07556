//! llama.cpp in this process.

mod advice;
mod context;
mod cores;
mod decoder;
mod draft;
mod embeddings;
mod engine;
mod grammar;
mod guide;
#[cfg(target_arch = "x86_64")]
mod hook;
mod listener;
mod llama;
mod pace;
mod placing;
mod prefix_cache;
mod prompt;
mod sampler;
mod scheduler;
mod sequence;
mod settings;
mod sight;
mod slots;
mod step;
mod tokenizer;
mod worker;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

pub use embeddings::EmbeddedEmbedder;
use engine::{Engine, Job};
use futures::StreamExt;
use futures::future::BoxFuture;
use listener::Listener;
pub use llama::quantize;
use llama_cpp_2::context::params::LlamaContextParams;
pub use settings::EmbeddedBuilder;
use worker::{Inbox, Worker};

use crate::template::ChatTemplate;
use crate::{Error, Event, EventStream, Location, Message, Model, ModelFile, Request, ToolMode, history};

const DEFAULT_CONTEXT: u32 = 16_384;
/// On a CPU the context starts at this size and doubles, since llama.cpp takes and clears all of its memory at once.
const FIRST_CONTEXT: u32 = 4096;
const BATCH: u32 = 512;
const CPU_SLOTS: usize = 4;

/// A GGUF model that runs on a thread of this process. It answers several requests at once.
#[derive(Clone)]
pub struct Embedded {
    worker: Arc<Worker<Job>>,
    size: Size,
    projector: Option<ModelFile>,
}

/// What is known once a model is loaded.
#[derive(Clone, Copy)]
struct Size {
    context: usize,
    parameters: u64,
}

impl Embedded {
    /// The model in this GGUF file. [`ModelFile`](crate::ModelFile) downloads one.
    pub fn builder(path: impl Into<PathBuf>) -> EmbeddedBuilder {
        EmbeddedBuilder::new(path.into())
    }

    /// Deletes what [`EmbeddedBuilder::keep_conversations`] has stored in the user's cache folder, for every model.
    pub fn forget_conversations() -> std::io::Result<()> {
        settings::cache_folder().map_or(Ok(()), |folder| prefix_cache::forget_conversations(&folder))
    }
}

impl EmbeddedBuilder {
    /// Loads the file as a chat model.
    pub async fn load(self) -> Result<Embedded, Error> {
        let projector = self.projector.clone();
        // A mistyped path should not wait for the first picture.
        if let Some(file) = projector.as_ref().filter(|file| file.on_hub().is_none()) {
            let path = file.fetch(|_, _| {}).await?;
            llama::check(&path).map_err(|reason| Error::Load { model: path.display().to_string(), reason })?;
        }
        let (worker, size) = Worker::start(&self.path.clone(), self.queue, move |inbox| self.serve(inbox)).await?;
        Ok(Embedded { worker: Arc::new(worker), size, projector })
    }

    /// Loads the file as an embedding model.
    pub async fn load_embedder(self) -> Result<EmbeddedEmbedder, Error> {
        EmbeddedEmbedder::load(self).await
    }

    fn serve(self, inbox: Inbox<Job, Size>) -> Result<(), String> {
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
        let threads = cores::thread_count(self.threads);
        let slots = self.slots.unwrap_or(if on_gpu { 1 } else { CPU_SLOTS });
        let most = size as usize * slots;
        // A state cannot move between contexts that rotate differently, so none may be on the short side of that limit.
        let least = llama::short_rope_limit(&model).filter(|limit| *limit < most).map_or(0, |limit| limit + 1);
        let contexts = |needed: usize| {
            if needed > most {
                return Err(format!("{needed} tokens do not fit in the context"));
            }
            let first = FIRST_CONTEXT.min(size) as usize;
            // Beyond one request's context it grows by quarters, since twice that may not fit in memory.
            let tokens = match needed {
                _ if on_gpu => most,
                _ if needed > size as usize => needed.next_multiple_of(size as usize / 4),
                _ => needed.next_power_of_two().clamp(first, size as usize),
            };
            let parameters = LlamaContextParams::default().with_n_ctx(NonZeroU32::new(tokens.max(least) as u32));
            let parameters = parameters.with_n_seq_max(slots as u32).with_kv_unified(true);
            context::Context::new(&model, parameters.with_n_batch(BATCH).with_n_ubatch(BATCH), threads)
        };
        // A file that is replaced in place keeps most of its samples, so its time counts too.
        let scope = format!(
            "{identity} {:?} {on_gpu} {least} {:?}",
            self.path.metadata().and_then(|meta| meta.modified()).ok(),
            self.gpu_layers
        );
        let cache = self.cache_folder.filter(|_| self.cache_bytes > 0);
        let slots = slots::Slots {
            context: contexts(0)?,
            contexts: Box::new(contexts),
            all: (0..slots).map(|_| slots::Slot::default()).collect(),
            is_recurrent: model.is_recurrent() || model.is_hybrid(),
            window: llama::window(&model),
            chunk: if on_gpu || model.n_params() < 500_000_000 { BATCH as usize } else { 128 },
            batches: 0,
            cache: cache.map(|folder| {
                prefix_cache::PrefixCache::new(folder, self.cache_bytes, scope, self.keeps_conversations)
            }),
        };
        let engine = Engine {
            slots: slots.into(),
            grammars: guide::Grammars::new(&model).into(),
            drafts: self.drafts,
            model: &model,
            prompter: prompt::Prompter { template, tokenizer, native_tools, context_size: size as usize },
            projector: None.into(),
            threads,
            on_gpu,
        };
        scheduler::run(
            &engine,
            &inbox.open(Size { context: size as usize, parameters: model.n_params() }),
            pace::Pace::new(threads, !on_gpu),
        );
        Ok(())
    }
}

impl Embedded {
    /// Whether it has a projector.
    pub fn sees(&self) -> bool {
        self.projector.is_some()
    }

    /// The projector's file. Without one, the request's pictures are only named.
    async fn projector_for(&self, request: &mut Request, listener: &Listener) -> Option<PathBuf> {
        request.messages.iter().flat_map(Message::pictures).next()?;
        let send = |event| drop(listener.send(Ok(event)));
        if let Some(file) = &self.projector {
            match file.fetch(|done, total| send(Event::Fetching { done, total })).await {
                Ok(path) => return Some(path),
                Err(error) => send(Event::Warning(error.to_string())),
            }
        }
        history::blindfold(&mut request.messages).into_iter().for_each(send);
        None
    }

    fn submit(&self, mut request: Request, reads_ahead: bool) -> EventStream {
        let (listener, events) = tokio::sync::mpsc::unbounded_channel();
        let model = self.clone();
        let submit = async move {
            let projector = model.projector_for(&mut request, &listener).await;
            if let Err(error) = model.worker.submit(Job { request, projector, reads_ahead, listener: listener.clone() })
            {
                let _ = listener.send(Err(error));
            }
        };
        // The stream keeps the worker, and drops it only after the receiver, which is what stops the reply.
        let next = async |state: Option<(tokio::sync::mpsc::UnboundedReceiver<_>, Arc<_>)>| {
            let mut state = state?;
            let event = state.0.recv().await.unwrap_or_else(|| Err(worker::stopped()));
            let goes_on = !matches!(event, Ok(Event::Done(_)) | Err(_));
            Some((event, goes_on.then_some(state)))
        };
        let events = futures::stream::unfold(Some((events, self.worker.clone())), next);
        futures::stream::select(futures::stream::once(submit).filter_map(async |()| None), events).boxed()
    }
}

impl Model for Embedded {
    fn generate(&self, request: Request) -> EventStream {
        self.submit(request, false)
    }

    fn read_ahead(&self, request: Request) -> BoxFuture<'static, ()> {
        Box::pin(self.submit(request, true).for_each(async |_| {}))
    }

    fn location(&self) -> Location {
        Location::InProcess
    }

    fn is_blind(&self) -> bool {
        self.projector.is_none()
    }

    fn context_size(&self) -> Option<usize> {
        Some(self.size.context)
    }

    fn parameters(&self) -> Option<u64> {
        Some(self.size.parameters)
    }
}
