//! Embeddings from a GGUF file.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::{LlamaContextParams, LlamaPoolingType};
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;
use tokio::sync::oneshot;

use super::EmbeddedBuilder;
use super::context::Context;
use super::cores::thread_count;
use super::llama;
use super::tokenizer::Tokenizer;
use super::worker::{Inbox, Worker, stopped};
use crate::{Embedder, Embeddings, Error};

/// Texts share a batch up to this many tokens. Attention over the batch makes a larger one slower.
const BATCH_TOKENS: usize = 128;
const BATCH_TEXTS: usize = 16;

type Job = (Vec<String>, oneshot::Sender<Result<Embeddings, Error>>);

/// An embedding model that runs in this process. [`EmbeddedBuilder::load_embedder`] makes one.
#[derive(Clone)]
pub struct EmbeddedEmbedder {
    worker: Arc<Worker<Job>>,
    identity: String,
}

impl EmbeddedEmbedder {
    pub(super) async fn load(settings: EmbeddedBuilder) -> Result<Self, Error> {
        let path: PathBuf = settings.path.clone();
        let (worker, identity) = Worker::start(&path, settings.queue, move |inbox| serve(&settings, inbox)).await?;
        Ok(Self { worker: Arc::new(worker), identity })
    }
}

fn serve(settings: &EmbeddedBuilder, inbox: Inbox<Job, String>) -> Result<(), String> {
    let (model, identity) = llama::load(&settings.path, settings.gpu_layers)?;
    let size = settings.context_size.unwrap_or(2048).min(model.n_ctx_train()).max(8);
    let mut parameters = LlamaContextParams::default().with_embeddings(true).with_n_ctx(NonZeroU32::new(size));
    parameters =
        parameters.with_n_batch(size).with_n_ubatch(size).with_n_seq_max(BATCH_TEXTS as u32).with_kv_unified(true);
    let architecture = model.meta_val_str("general.architecture").unwrap_or_default();
    if !model
        .meta_val_str(&format!("{architecture}.pooling_type"))
        .is_ok_and(|kind| matches!(kind.as_str(), "1" | "2" | "3"))
    {
        parameters = parameters.with_pooling_type(LlamaPoolingType::Mean);
    }
    let mut context = Context::new(&model, parameters, thread_count(settings.threads))?;
    let tokenizer = Tokenizer::new(&model)?;
    let size = size as usize;
    let tokenize = |mut text: String| {
        text.truncate(text.floor_char_boundary(size * 256));
        let mut tokens = tokenizer.plain(text);
        if tokens.len() > size && !settings.truncate {
            return Err(Error::ContextOverflow(format!(
                "a text has {} tokens, and the model takes {size}",
                tokens.len()
            )));
        } else if tokens.is_empty() {
            return Err(Error::Invalid("an empty text has no embedding".into()));
        }
        // The last token stays, since it may be the model's end marker.
        tokens.drain(size.min(tokens.len()) - 1..tokens.len() - 1);
        Ok(tokens)
    };
    for (texts, reply) in inbox.open(identity) {
        let texts: Result<Vec<_>, _> = texts.into_iter().map(tokenize).collect();
        let outcome = texts.and_then(|texts| embed(&mut context, &texts, size, || reply.is_closed()));
        let _ = reply.send(outcome);
    }
    Ok(())
}

fn embed(
    context: &mut LlamaContext,
    texts: &[Vec<LlamaToken>],
    size: usize,
    cancelled: impl Fn() -> bool,
) -> Result<Embeddings, Error> {
    let mut batch = LlamaBatch::new(size, 1);
    let mut vectors = Vec::new();
    let failed = |error: &dyn std::fmt::Display| Error::Inference(llama::cause(error));
    while vectors.len() < texts.len() && !cancelled() {
        batch.clear();
        context.clear_kv_cache();
        let mut count = 0;
        for tokens in texts[vectors.len()..].iter().take(BATCH_TEXTS) {
            if count > 0 && batch.n_tokens() as usize + tokens.len() > BATCH_TOKENS.min(size) {
                break;
            }
            batch.add_sequence(tokens, count, true).map_err(|error| failed(&error))?;
            count += 1;
        }
        context.decode(&mut batch).map_err(|error| failed(&error))?;
        for index in 0..count {
            vectors.push(context.embeddings_seq_ith(index).map_err(|error| failed(&error))?.to_vec());
        }
    }
    Ok(Embeddings::new(vectors, texts.iter().map(|tokens| tokens.len() as u64).sum()))
}

impl Embedder for EmbeddedEmbedder {
    fn embed(&self, texts: Vec<String>) -> BoxFuture<'static, Result<Embeddings, Error>> {
        let worker = self.worker.clone();
        Box::pin(async move {
            let (reply, outcome) = oneshot::channel();
            worker.submit((texts, reply))?;
            outcome.await.map_err(|_| stopped())?
        })
    }

    fn identity(&self) -> String {
        format!("gguf {}", self.identity)
    }
}
