//! Any OpenAI-compatible endpoint.

mod body;
mod chunks;
mod frames;
mod http;
mod names;
mod opaque;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::channel::mpsc;
use futures::future::BoxFuture;
use futures::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use self::chunks::Assembly;
use self::http::{Transport, rejects_tools};
use crate::loops::Loops;
use crate::parse::Parser;
use crate::{
    Embedder, Embeddings, Error, Event, EventStream, Location, Message, Model, Reply, Request, ToolMode, history,
};

const EMBEDDING_BATCH: usize = 64;
const MAX_REPLY_TIME: Duration = Duration::from_secs(3600);

/// A chat or embedding model behind an OpenAI-compatible endpoint.
#[derive(Clone)]
pub struct Remote(Arc<Shared>);

struct Shared {
    transport: Arc<Transport>,
    model: String,
    mode: ToolMode,
    context_size: Option<usize>,
    /// What llama-server says about itself; null for any other server.
    properties: OnceCell<Value>,
    describes_tools: AtomicBool,
    has_called: AtomicBool,
    has_seen: AtomicBool,
    is_blind: AtomicBool,
    /// The field in which the endpoint has sent reasoning, and so will take it back.
    reasoning_field: OnceLock<&'static str>,
}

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

    /// States the model's context size, which most endpoints do not tell.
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
        let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        base.set_path(if path.is_empty() { "/v1" } else { &path });
        Ok(Remote(Arc::new(Shared {
            transport: Arc::new(Transport::new(base, self.key, self.retries, self.stall)?),
            model: self.model,
            mode: self.mode,
            context_size: self.context_size,
            properties: OnceCell::new(),
            describes_tools: (self.mode == ToolMode::Prompt).into(),
            has_called: false.into(),
            has_seen: false.into(),
            is_blind: false.into(),
            reasoning_field: OnceLock::new(),
        })))
    }
}

impl Remote {
    /// The model called `model` at a base URL such as `http://localhost:11434/v1`.
    pub fn builder(base_url: impl Into<String>, model: impl Into<String>) -> RemoteBuilder {
        let base_url = base_url.into();
        let model = model.into();
        let stall = Duration::from_secs(300);
        RemoteBuilder { base_url, model, key: None, mode: ToolMode::Auto, context_size: None, retries: 4, stall }
    }
}

type Sender = mpsc::Sender<Result<Event, Error>>;

async fn send(sender: &mut Sender, events: impl IntoIterator<Item = Event>) {
    for event in events {
        // The receiver and this future are dropped together.
        let _ = sender.send(Ok(event)).await;
    }
}

impl Shared {
    async fn ask_properties(&self) -> Option<Value> {
        let base = Some(&self.transport.base).filter(|base| base.scheme() == "http" && base.path() == "/v1")?;
        let mut request =
            self.transport.client.get(base.join("/props").ok()?).timeout(Duration::from_secs(1)).build().ok()?;
        self.transport.authorize(&mut request);
        let response = self.transport.client.execute(request).await.ok()?;
        response.content_length().filter(|length| *length < 4 << 20)?;
        response.json().await.ok()
    }

    fn host(&self) -> &str {
        self.transport.base.host_str().unwrap_or_default()
    }

    async fn properties(&self) -> &Value {
        self.properties.get_or_init(async || self.ask_properties().await.unwrap_or_default()).await
    }

    /// Few endpoints say whether their model sees. One that refuses a request, and takes it without its pictures, does not.
    async fn reply(&self, request: Request, sender: &mut Sender) -> Result<Reply, Error> {
        let mut request = request.checked()?;
        if request.messages.iter().flat_map(Message::pictures).next().is_none() {
            return self.reply_with_tools(&request, sender).await;
        }
        if !self.is_blind.load(Ordering::Relaxed) && self.properties().await["modalities"]["vision"] != false {
            match self.reply_with_tools(&request, sender).await {
                Err(Error::Endpoint { status: Some(400 | 404 | 413 | 415 | 422 | 500 | 501), reason, .. }) => {
                    send(sender, [Event::Warning(format!("the endpoint refused a request with a picture: {reason}"))])
                        .await;
                }
                outcome => {
                    self.has_seen.fetch_or(outcome.is_ok(), Ordering::Relaxed);
                    return outcome;
                }
            }
        }
        send(sender, history::blindfold(&mut request.messages)).await;
        let reply = self.reply_with_tools(&request, sender).await?;
        self.is_blind.store(!self.has_seen.load(Ordering::Relaxed), Ordering::Relaxed);
        Ok(reply)
    }

    /// Describes the tools in the prompt if the endpoint turns out to have none of its own.
    async fn reply_with_tools(&self, request: &Request, sender: &mut Sender) -> Result<Reply, Error> {
        let may_switch = self.mode == ToolMode::Auto && !request.tools.is_empty();
        if may_switch {
            let properties = self.properties().await;
            self.describes_tools
                .fetch_or(properties["chat_template_caps"]["supports_tools"] == false, Ordering::Relaxed);
        }
        let mut spent = crate::Usage::default();
        loop {
            let native = !self.describes_tools.load(Ordering::Relaxed);
            let reasoning_field = self.reasoning_field.get().copied();
            let target = body::Target { host: self.host(), model: &self.model, native_tools: native, reasoning_field };
            let body = body::chat(request, &target);
            let size = body::Size::of(&body);
            let mut parser = Parser::new(&names::with_stand_ins(&request.callable()));
            if !native && !request.tools.is_empty() {
                parser.strip_answer_label();
            }
            let streaming = self.stream(body, Assembly::new(parser), request.stop_loops, sender);
            let overdue = |_| Err(self.transport.failure(None, "the reply did not end within an hour"));
            let outcome = tokio::time::timeout(MAX_REPLY_TIME, streaming).await.unwrap_or_else(overdue);
            self.has_called.fetch_or(outcome.as_ref().is_ok_and(|reply| !reply.calls.is_empty()), Ordering::Relaxed);
            let unproven = may_switch && native && !self.has_called.load(Ordering::Relaxed);
            let verb = match outcome {
                Err(error) if unproven && rejects_tools(&error) => "refuses",
                Ok(reply) if unproven && reply.failure.is_none() && size.lacks_tools(reply.usage.prompt_tokens) => {
                    spent = reply.usage;
                    send(sender, (!reply.text.is_empty()).then_some(Event::Retract)).await;
                    "ignores"
                }
                outcome => {
                    let mut reply = outcome?;
                    names::restore(&mut reply.calls, &request.callable());
                    let read = reply.usage.prompt_tokens;
                    let warning = format!(
                        "the endpoint read only {read} tokens, so it has probably cut the prompt. Raise its context size"
                    );
                    send(sender, size.is_cut(read).then_some(Event::Warning(warning))).await;
                    reply.usage += spent;
                    return Ok(reply);
                }
            };
            self.describes_tools.store(true, Ordering::Relaxed);
            send(sender, [Event::Warning(format!("the endpoint {verb} tools, so they are described in the prompt"))])
                .await;
        }
    }

    async fn stream(
        &self,
        body: Value,
        mut assembly: Assembly,
        stop_loops: bool,
        sender: &mut Sender,
    ) -> Result<Reply, Error> {
        let transport = &self.transport;
        let chunks = transport.openai().chat().create_stream_byot::<_, Value>(body).await;
        let mut chunks = chunks.map_err(|error| transport.convert(error))?;
        let mut loops = Loops::default();
        while !assembly.ended
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|error| transport.convert(error))?;
            send(sender, assembly.push(&chunk).map_err(|why| transport.failure(None, &why))?).await;
            if stop_loops {
                loops.push(assembly.latest.as_bytes(), Instant::now())?;
            }
        }
        assembly.reasoning_field.inspect(|field| _ = self.reasoning_field.set(field));
        let (events, reply) = assembly.finish(self.host()).map_err(|why| transport.failure(None, &why))?;
        send(sender, events).await;
        Ok(reply)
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
        // Ollama passes requests for these models on to its own servers.
        let is_forwarded = self.0.model.ends_with(":cloud") || self.0.model.ends_with("-cloud");
        if is_loopback && !is_forwarded { Location::ThisMachine } else { Location::Elsewhere }
    }

    fn context_size(&self) -> Option<usize> {
        let told =
            || self.0.properties.get()?["default_generation_settings"]["n_ctx"].as_u64().filter(|size| *size > 0);
        self.0.context_size.or_else(|| told()?.try_into().ok())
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
