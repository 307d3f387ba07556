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
mod settings;
mod sight;
mod tokenizer;
mod worker;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

pub use embeddings::EmbeddedEmbedder;
use engine::{Engine, Listener};
use futures::StreamExt;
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

struct Job {
    request: Request,
    /// The projector's file, if the request has pictures.
    projector: Option<PathBuf>,
    listener: Listener,
}

/// A GGUF model that runs on a thread of this process. Requests are answered in turn.
#[derive(Clone)]
pub struct Embedded {
    worker: Arc<Worker<Job>>,
    context_size: usize,
    projector: Option<ModelFile>,
}

impl Embedded {
    /// The model in this GGUF file. [`ModelFile`](crate::ModelFile) downloads one.
    pub fn builder(path: impl Into<PathBuf>) -> EmbeddedBuilder {
        EmbeddedBuilder::new(path.into())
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
        let (worker, context_size) =
            Worker::start(&self.path.clone(), self.queue, move |inbox| self.serve(inbox)).await?;
        Ok(Embedded { worker: Arc::new(worker), context_size, projector })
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
            drafts: self.drafts,
            model: &model,
            prompter: prompt::Prompter { template, tokenizer, native_tools, context_size: size as usize },
            projector: None,
        };
        let threads = llama::thread_count(self.threads);
        for Job { request, projector, listener } in inbox.open(size as usize).filter(|job| !job.listener.is_closed()) {
            let reply = || {
                if let Some(path) = projector.filter(|_| engine.projector.is_none()) {
                    engine.projector = Some(sight::Projector::load(&path, &model, threads, on_gpu)?);
                }
                engine.reply(request, &listener)
            };
            let _ = listener.send(reply().map(Event::Done));
        }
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
}

impl Model for Embedded {
    fn generate(&self, mut request: Request) -> EventStream {
        let (listener, events) = tokio::sync::mpsc::unbounded_channel();
        let model = self.clone();
        let submit = async move {
            let projector = model.projector_for(&mut request, &listener).await;
            if let Err(error) = model.worker.submit(Job { request, projector, listener: listener.clone() }) {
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

    fn location(&self) -> Location {
        Location::InProcess
    }

    fn context_size(&self) -> Option<usize> {
        Some(self.context_size)
    }
}
