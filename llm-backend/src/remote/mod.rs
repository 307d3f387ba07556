//! Any endpoint that speaks one of OpenAI's APIs, or Anthropic's.

mod api;
mod arguments;
mod body;
mod chat;
mod chunks;
mod complaint;
mod dialect;
mod frames;
mod http;
mod listing;
mod messages;
mod names;
mod ollama;
mod opaque;
mod responses;
mod server;
mod size;

use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc;
use futures::future::BoxFuture;
use futures::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use url::Url;

use self::api::Api;
use self::chat::Endpoint;
use self::http::Transport;
use crate::{Embedder, Embeddings, Error, Event, EventStream, Location, Model, Request, ToolMode};

const EMBEDDING_BATCH: usize = 64;

/// A chat or embedding model behind an endpoint.
#[derive(Clone)]
pub struct Remote(Arc<Endpoint>);

/// Sets up a [`Remote`].
#[must_use]
pub struct RemoteBuilder {
    base_url: String,
    model: String,
    key: Option<String>,
    mode: ToolMode,
    context_size: Option<usize>,
    retries: u32,
    stall: Duration,
}

impl RemoteBuilder {
    /// Sends this key. No key is ever taken from the environment.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into().trim().to_owned()), ..self }
    }

    /// Sets how tools reach the model.
    pub fn tool_mode(self, mode: ToolMode) -> Self {
        Self { mode, ..self }
    }

    /// States the model's context size, for an endpoint that does not tell it. Ollama is asked for this size.
    pub fn context_size(self, tokens: usize) -> Self {
        Self { context_size: Some(tokens), ..self }
    }

    /// Sets how often a 429 or 5xx is tried again: 4 times by default.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Sets how long the endpoint may send nothing: 5 minutes by default, as a CPU reads a long prompt slowly.
    pub fn stall_timeout(self, stall: Duration) -> Self {
        Self { stall, ..self }
    }

    /// Checks the settings. It does not contact the endpoint.
    pub fn build(self) -> Result<Remote, Error> {
        let base = Url::parse(&self.base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base =
            base.ok_or_else(|| Error::Invalid("the base URL must look like http://localhost:11434/v1".into()))?;
        let api = Api::split_from(&mut base);
        let transport = Transport::new(base, api, self.key, self.retries, self.stall)?;
        Ok(Remote(Arc::new(Endpoint::new(transport, self.model, self.mode, self.context_size))))
    }
}

impl Remote {
    /// The model called `model` at a base URL such as `http://localhost:11434/v1`.
    ///
    /// OpenAI is asked through its Responses API, Anthropic through its Messages API, and any other through Chat Completions.
    /// A URL that ends in `/responses`, `/messages` or `/chat/completions` picks that one.
    pub fn builder(base_url: impl Into<String>, model: impl Into<String>) -> RemoteBuilder {
        let base_url = base_url.into();
        let model = model.into();
        let stall = Duration::from_secs(300);
        RemoteBuilder { base_url, model, key: None, mode: ToolMode::Auto, context_size: None, retries: 4, stall }
    }

    /// The names of all the models that its endpoint offers.
    pub async fn models(&self) -> Result<Vec<String>, Error> {
        self.0.transport.models().await
    }
}

impl Model for Remote {
    fn generate(&self, request: Request) -> EventStream {
        let shared = self.0.clone();
        let (mut sender, events) = mpsc::channel(64);
        let work = async move {
            let outcome = shared.reply(request, &mut sender).await;
            let _ = sender.send(outcome.map(Event::Done)).await;
        };
        // The work is polled as part of the stream, so dropping the stream ends it.
        futures::stream::select(events, work.into_stream().filter_map(async |()| None)).boxed()
    }

    fn location(&self) -> Location {
        let is_loopback = plumbing::loopback::is_url(&self.0.transport.base);
        if is_loopback && !self.0.is_forwarded() { Location::ThisMachine } else { Location::Elsewhere }
    }

    fn is_known_to_be_local(&self) -> bool {
        self.location() == Location::ThisMachine && self.0.runs_the_model()
    }

    fn is_blind(&self) -> bool {
        self.0.is_blind()
    }

    fn prepare(&self) -> BoxFuture<'_, ()> {
        self.0.prepare().boxed()
    }

    fn context_size(&self) -> Option<usize> {
        self.0.context_size()
    }

    fn parameters(&self) -> Option<u64> {
        self.0.parameters()
    }
}

impl Embedder for Remote {
    fn embed(&self, texts: Vec<String>) -> BoxFuture<'static, Result<Embeddings, Error>> {
        let shared = self.0.clone();
        Box::pin(async move {
            let transport = &shared.transport;
            let mut vectors = Vec::<Vec<f32>>::new();
            let mut tokens = 0;
            for batch in texts.chunks(EMBEDDING_BATCH) {
                let body = json!({"model": shared.model, "input": batch, "encoding_format": "float"});
                let mut reply: Value = transport
                    .openai()
                    .embeddings()
                    .create_byot(body)
                    .await
                    .map_err(|error| transport.convert(error))?;
                let mut rows: Vec<Value> =
                    serde_json::from_value(reply.get_mut("data").map(Value::take).unwrap_or_default())
                        .unwrap_or_default();
                rows.sort_by_key(|row| row["index"].as_u64());
                let expected = vectors.len() + batch.len();
                vectors.extend(rows.iter().filter_map(|row| serde::Deserialize::deserialize(&row["embedding"]).ok()));
                if vectors.len() != expected
                    || vectors.iter().any(|vector| vector.is_empty() || vector.len() != vectors[0].len())
                {
                    return Err(transport.failure(None, "the reply does not hold one vector for each text"));
                }
                tokens += reply["usage"]["prompt_tokens"].as_u64().unwrap_or(0);
            }
            Ok(Embeddings::new(vectors, tokens))
        })
    }

    fn identity(&self) -> String {
        format!("{} at {}", self.0.model, self.0.transport.base.origin().ascii_serialization())
    }
}
