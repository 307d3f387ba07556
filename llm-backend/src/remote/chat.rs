//! One reply from an endpoint: asking, and asking again in a form that it takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::channel::mpsc;
use futures::stream::BoxStream;
use futures::{SinkExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::api::Api;
use super::chunks::Assembly;
use super::dialect::Dialect;
use super::http::Transport;
use super::ollama::{self, Ollama};
use super::server::Server;
use super::size::{Reading, Size};
use super::{body, complaint, listing, messages, names, responses};
use crate::loops::Loops;
use crate::parse::Parser;
use crate::{Error, Event, InvalidCall, Message, Reply, Request, ToolMode, Usage, history};

const MAX_REPLY_TIME: Duration = Duration::from_secs(3600);
/// Ollama's context on most machines.
const OLLAMA_CONTEXT: u64 = 4096;
/// OpenAI does not tell. Its models since GPT-4 Turbo hold at least this, and an overflow shows a smaller one's size.
const OPENAI_CONTEXT: u64 = 128_000;

pub(super) type Sender = mpsc::Sender<Result<Event, Error>>;

/// An endpoint's model, and what has been learnt of it.
pub(super) struct Endpoint {
    pub transport: Arc<Transport>,
    pub model: String,
    mode: ToolMode,
    stated_context: Option<usize>,
    /// What an overflow or a cut prompt has shown.
    found_context: Mutex<Option<usize>>,
    last_reading: Mutex<Option<Reading>>,
    server: OnceCell<Server>,
    /// The model's entry in the endpoint's list.
    listed: OnceCell<Value>,
    dialect: Mutex<Dialect>,
    has_called: AtomicBool,
    has_seen: AtomicBool,
    is_blind: AtomicBool,
    /// A proxy before an Ollama passes on only its OpenAI route.
    lacks_ollamas_route: AtomicBool,
}

async fn send(sender: &mut Sender, events: impl IntoIterator<Item = Event>) {
    for event in events {
        // The receiver and this future are dropped together.
        let _ = sender.send(Ok(event)).await;
    }
}

impl Endpoint {
    pub fn new(transport: Transport, model: String, mode: ToolMode, stated_context: Option<usize>) -> Self {
        let mut dialect = Dialect::new(transport.api, transport.base.host_str().unwrap_or_default(), &model);
        dialect.describes_tools = mode == ToolMode::Prompt;
        Self {
            transport: Arc::new(transport),
            model,
            mode,
            stated_context,
            found_context: Mutex::default(),
            last_reading: Mutex::default(),
            server: OnceCell::new(),
            listed: OnceCell::new(),
            dialect: Mutex::new(dialect),
            has_called: false.into(),
            has_seen: false.into(),
            is_blind: false.into(),
            lacks_ollamas_route: false.into(),
        }
    }

    fn host(&self) -> &str {
        self.transport.base.host_str().unwrap_or_default()
    }

    /// Asks the server about itself, once it answers.
    pub async fn prepare(&self) {
        let ask = async || {
            let server = Server::ask(&self.transport, &self.model, self.stated_context).await.ok_or(())?;
            let mut dialect = self.dialect.lock();
            dialect.describes_tools |= self.mode == ToolMode::Auto && server.lacks_tools();
            dialect.repairs.single_calls |= server.takes_single_calls();
            Ok::<_, ()>(server)
        };
        let list = async || {
            let entry = listing::entry(&self.transport, &self.model).await;
            // A server that has no such output ignores the schema, and then the model would never see it.
            if self.transport.api == Api::Messages && messages::can(&entry, "structured_outputs") != Some(true) {
                self.dialect.lock().leave_out(["response_format"]);
            }
            entry
        };
        if self.server.get_or_try_init(ask).await.is_ok() {
            self.listed.get_or_init(list).await;
        }
    }

    fn listed(&self) -> &Value {
        self.listed.get().unwrap_or(&Value::Null)
    }

    pub fn parameters(&self) -> Option<u64> {
        match self.server.get()? {
            Server::Ollama(model) => model.shown["model_info"]["general.parameter_count"].as_u64(),
            _ => self.listed()["meta"]["n_params"].as_u64(),
        }
    }

    /// Whether the endpoint is one of the servers that run models themselves.
    pub fn runs_the_model(&self) -> bool {
        self.server.get().is_some_and(|server| !matches!(server, Server::Unknown))
    }

    pub fn is_blind(&self) -> bool {
        self.is_blind.load(Ordering::Relaxed) || self.server.get().is_some_and(Server::is_blind)
    }

    /// Whether an Ollama passes the model's requests on to its own servers.
    pub fn is_forwarded(&self) -> bool {
        self.model.ends_with(":cloud")
            || self.model.ends_with("-cloud")
            || matches!(self.server.get(), Some(Server::Ollama(model)) if model.is_forwarded())
    }

    /// The model, if it is reached through Ollama's own API.
    fn ollama(&self) -> Option<&Ollama> {
        let Some(Server::Ollama(model)) = self.server.get() else { return None };
        let is_usable = self.transport.api == Api::Chat
            && model.shown.is_object()
            && !self.lacks_ollamas_route.load(Ordering::Relaxed);
        (is_usable && !self.is_forwarded()).then_some(model)
    }

    pub fn context_size(&self) -> Option<usize> {
        let told = match self.server.get() {
            _ if let Some(model) = self.ollama() => Some(model.context(self.stated_context) as u64),
            Some(Server::Ollama(model)) if self.is_forwarded() => model.trained_context(),
            Some(Server::Ollama(model)) => {
                model.running_context.or(self.stated_context.is_none().then_some(OLLAMA_CONTEXT))
            }
            Some(Server::Llama(properties)) => properties["default_generation_settings"]["n_ctx"].as_u64(),
            _ if self.host() == "api.openai.com" => self.stated_context.is_none().then_some(OPENAI_CONTEXT),
            Some(Server::Local(Some(loaded))) => Some(*loaded),
            Some(Server::Local(None) | Server::Unknown) | None => listing::context(self.listed()),
        };
        let told = told.filter(|tokens| *tokens > 0).and_then(|tokens| tokens.try_into().ok());
        [self.stated_context, told, *self.found_context.lock()].into_iter().flatten().min()
    }

    /// Few endpoints say whether their model sees. One that refuses a request, and takes it without its pictures, does not.
    pub async fn reply(&self, request: Request, sender: &mut Sender) -> Result<Reply, Error> {
        let mut request = request.checked()?;
        self.prepare().await;
        if request.messages.iter().flat_map(Message::pictures).next().is_none() {
            return self.negotiate(&request, sender).await.map_err(|error| match error {
                Error::Endpoint { status: Some(413), reason, .. } => Error::ContextOverflow(reason),
                error => error,
            });
        }
        if !self.is_blind() {
            match self.negotiate(&request, sender).await {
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
        let reply = self.negotiate(&request, sender).await?;
        self.is_blind.store(!self.has_seen.load(Ordering::Relaxed), Ordering::Relaxed);
        Ok(reply)
    }

    fn body(&self, request: &Request, dialect: &Dialect) -> Value {
        body::chat(request, body::Target { host: self.host(), model: &self.model, dialect })
    }

    /// The chat request `body` as it is sent.
    fn translated(&self, request: &Request, body: &Value, dialect: &Dialect) -> Value {
        match dialect.api {
            Api::Responses => responses::request(body, request.thinking, dialect),
            Api::Messages => messages::request(body, request, dialect, self.listed()),
            Api::Chat => body.clone(),
        }
    }

    /// Whether the endpoint has yet to show that it has tools of its own.
    fn may_lack_tools(&self, request: &Request, dialect: &Dialect) -> bool {
        self.mode == ToolMode::Auto
            && !request.tools.is_empty()
            && !dialect.describes_tools
            && !self.has_called.load(Ordering::Relaxed)
    }

    /// The dialect to try after `error`, if some other one gives another body.
    fn adapted(&self, request: &Request, dialect: &Dialect, body: &Value, error: &Error) -> Option<Dialect> {
        let mut next = dialect.clone();
        // A proxy has passed on the advice to use the Responses API, and does not have that.
        if dialect.api != self.transport.api && matches!(error, Error::Endpoint { status: Some(403..=405), .. }) {
            next.api = self.transport.api;
            next.leave_out(["responses"]);
            return Some(next);
        }
        let reason = complaint::refusal(error)?;
        next.learn(reason, body);
        if next == *dialect && !reason.contains("reasoning_effort") {
            if self.may_lack_tools(request, dialect) && complaint::is_about_tools(reason) {
                next.describes_tools = true;
            } else if matches!(error, Error::Endpoint { status: Some(400 | 422), .. }) {
                next.be_plain();
            }
        }
        (self.translated(request, &self.body(request, &next), &next) != self.translated(request, body, dialect))
            .then_some(next)
    }

    /// Asks until the endpoint takes the request. Each try gives something up for good, so this ends. Only the
    /// dialect that works is remembered.
    async fn negotiate(&self, request: &Request, sender: &mut Sender) -> Result<Reply, Error> {
        let mut dialect = self.dialect.lock().clone();
        let mut spent = Usage::default();
        let mut warnings = Vec::new();
        loop {
            let body = self.body(request, &dialect);
            if dialect.api.lacks().iter().any(|field| !body[field].is_null()) {
                dialect.leave_out(dialect.api.lacks().iter().copied().filter(|field| !body[field].is_null()));
                warnings.extend(dialect.warnings(&dialect, &body));
                continue;
            }
            let size = Size::of(&body);
            let overdue = |_| Err(self.transport.failure(None, "the reply did not end within an hour"));
            let streaming = self.stream(request, &body, &size, &mut dialect, sender);
            let mut reply = match tokio::time::timeout(MAX_REPLY_TIME, streaming).await.unwrap_or_else(overdue) {
                Ok(reply) => reply,
                Err(Error::Endpoint { reason, .. }) if complaint::is_about_an_unreadable_call(&reason) => {
                    let why = format!("the server could not read it: {}", plumbing::text::clip(&reason, 300));
                    Reply { failure: Some(InvalidCall::Malformed(why)), ..Reply::default() }
                }
                Err(error) => {
                    let next = self.adapted(request, &dialect, &body, &error).ok_or(error)?;
                    warnings.extend(next.warnings(&dialect, &body));
                    dialect = next;
                    continue;
                }
            };
            self.has_called.fetch_or(!reply.calls.is_empty(), Ordering::Relaxed);
            let read = reply.usage.prompt_tokens;
            if self.may_lack_tools(request, &dialect) && reply.failure.is_none() && size.lacks_tools(read) {
                spent = reply.usage;
                send(sender, (!reply.text.is_empty()).then_some(Event::Retract)).await;
                warnings.push("the endpoint ignores tools, so they are described in the prompt".to_owned());
                dialect.describes_tools = true;
                continue;
            }
            *self.dialect.lock() = dialect;
            send(sender, warnings.into_iter().map(Event::Warning)).await;
            self.check_reading(size, &reply, sender).await?;
            names::restore(&mut reply.calls, &request.callable());
            reply.usage += spent;
            return Ok(reply);
        }
    }

    /// A reply to a prompt that the endpoint has cut is no answer to it.
    async fn check_reading(&self, size: Size, reply: &Reply, sender: &mut Sender) -> Result<(), Error> {
        let tokens = reply.usage.prompt_tokens;
        let cut_to = size.cut_to(tokens, self.last_reading.lock().as_ref());
        let Some(context) = cut_to else {
            if size.is_doubtful(tokens) {
                let warning = format!("the endpoint counted only {tokens} tokens, so it may have cut the prompt");
                send(sender, [Event::Warning(warning)]).await;
            }
            *self.last_reading.lock() = Some(Reading { size, tokens });
            return Ok(());
        };
        *self.found_context.lock() = Some(context);
        let why = format!("the endpoint cut the prompt, so its context is taken to hold {context} tokens");
        send(sender, (!reply.text.is_empty()).then_some(Event::Retract)).await;
        send(sender, [Event::Warning(why.clone())]).await;
        Err(Error::ContextOverflow(why))
    }

    async fn chunks(
        &self,
        request: &Request,
        body: &Value,
        dialect: &Dialect,
    ) -> Result<BoxStream<'_, Result<Value, Error>>, Error> {
        let transport = &self.transport;
        if let Some(model) = self.ollama() {
            let body = model.request(body, request.thinking, model.context(self.stated_context));
            match transport.lines("api/chat", &body).await {
                Err(Error::Endpoint { status: Some(403..=405), .. }) => {
                    self.lacks_ollamas_route.store(true, Ordering::Relaxed)
                }
                lines => return Ok(lines?.map(ollama::chunk).map(Ok).boxed()),
            }
        }
        let body = self.translated(request, body, dialect);
        let convert = |error| transport.convert(error);
        Ok(match dialect.api {
            Api::Chat => {
                transport.openai().chat().create_stream_byot(body).await.map_err(convert)?.map_err(convert).boxed()
            }
            Api::Responses => {
                let events = transport.openai().responses().create_stream_byot(body).await.map_err(convert)?;
                events.map_ok(responses::chunk).map_err(convert).boxed()
            }
            Api::Messages => {
                let mut events = messages::Events::default();
                transport.events("messages", &body).await?.map(move |event| Ok(events.chunk(event))).boxed()
            }
        })
    }

    async fn stream(
        &self,
        request: &Request,
        body: &Value,
        size: &Size,
        dialect: &mut Dialect,
        sender: &mut Sender,
    ) -> Result<Reply, Error> {
        let mut parser =
            Parser::new(&names::with_stand_ins(&request.callable())).keeping_repeats(request.keeps_repeats);
        if dialect.describes_tools && !request.tools.is_empty() {
            parser.strip_answer_label();
        }
        let mut assembly = Assembly::new(parser);
        let failure = |why: String| self.transport.failure(None, &why);
        let reading = async {
            let mut chunks = self.chunks(request, body, dialect).await?;
            let mut loops = Loops::default();
            while !assembly.ended
                && let Some(chunk) = chunks.next().await
            {
                send(sender, assembly.push(&chunk?).map_err(failure)?).await;
                if request.stop_loops {
                    loops.push(assembly.latest.as_bytes(), Instant::now())?;
                }
            }
            Ok(())
        };
        reading.await.inspect_err(|error| self.learn_context(error, request, body, dialect))?;
        if !assembly.has_content && assembly.usage().completion_tokens == 0 && size.may_overflow() {
            let why = "the endpoint sent an empty reply, as LM Studio does when its context is full";
            return Err(Error::ContextOverflow(why.into()));
        }
        dialect.reasoning_field = dialect.reasoning_field.or(assembly.reasoning_field);
        let (events, reply) = assembly.finish(self.host()).map_err(failure)?;
        send(sender, events).await;
        Ok(reply)
    }

    fn learn_context(&self, error: &Error, request: &Request, body: &Value, dialect: &Dialect) {
        let Error::ContextOverflow(reason) = error else { return };
        let sent = self.translated(request, body, dialect);
        let most = sent["max_tokens"].as_u64().and_then(|most| most.try_into().ok()).or(request.max_tokens);
        if let Some(context) = complaint::context_in(reason, most) {
            *self.found_context.lock() = Some(context);
        }
    }
}
