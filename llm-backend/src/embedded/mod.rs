//! llama.cpp in this process.

mod advice;
mod cores;
mod decoder;
mod draft;
mod embeddings;
mod engine;
mod grammar;
mod guide;
mod listener;
mod llama;
mod loading;
mod pace;
mod placement;
mod placing;
mod prefix_cache;
mod prompt;
mod sampler;
mod scheduler;
mod sequence;
mod serving;
mod settings;
mod sight;
mod slots;
mod step;
mod tokenizer;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub use embeddings::EmbeddedEmbedder;
use engine::Job;
use futures::StreamExt;
use futures::future::BoxFuture;
use listener::Listener;
pub use loading::quantize;
use parking_lot::Mutex;
use serving::Facts;
pub use settings::EmbeddedBuilder;
use worker::Worker;

use crate::{Device, Error, Event, EventStream, Location, Message, Model, ModelFile, Request, history};

/// A GGUF model that runs on a thread of this process. It answers several requests at once.
#[derive(Clone)]
pub struct Embedded {
    worker: Arc<Worker<Job>>,
    facts: Facts,
    /// It changes if a GPU fails.
    device: Arc<Mutex<Option<Device>>>,
    projector: Option<ModelFile>,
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
            loading::check(&path).map_err(|reason| Error::Load { model: path.display().to_string(), reason })?;
        }
        let device = Arc::default();
        let shown = Arc::clone(&device);
        let (worker, facts) =
            Worker::start(&self.path.clone(), self.queue, move |inbox| serving::serve(&self, inbox, &shown)).await?;
        Ok(Embedded { worker: Arc::new(worker), facts, device, projector })
    }

    /// Loads the file as an embedding model.
    pub async fn load_embedder(self) -> Result<EmbeddedEmbedder, Error> {
        EmbeddedEmbedder::load(self).await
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
            if let Err(error) = model.worker.submit(Job {
                request,
                projector,
                reads_ahead,
                listener: listener.clone(),
                sent: Default::default(),
            }) {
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

    fn device(&self) -> Option<Device> {
        self.device.lock().clone()
    }

    fn is_blind(&self) -> bool {
        self.projector.is_none()
    }

    fn context_size(&self) -> Option<usize> {
        Some(self.facts.context)
    }

    fn parameters(&self) -> Option<u64> {
        Some(self.facts.parameters)
    }
}
