//! Passing a server's questions to the caller whose request it is working on, and the answers back.
//!
//! A client of 2026-07-28 is asked in a result, and sends its request again with the answer. The server's own request
//! waits here meanwhile.
#![expect(deprecated, reason = "servers still ask for sampling")]

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use mcp_core::Origin;
use mcp_core::rmcp::model::*;
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{ClientHandler, ErrorData, RoleClient, RoleServer, ServiceError};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::caller::Caller;

const ANSWER_WAIT: Duration = Duration::from_secs(600);
/// For each caller.
const MAX_WAITING: usize = 64;
/// The name of a result's one question.
const KEY: &str = "question";

type Reply<T> = Result<T, ErrorData>;
type Context = RequestContext<RoleServer>;

struct Question {
    /// Its `method` and `params`.
    request: Value,
    answer: oneshot::Sender<Reply<Value>>,
}

/// The hub's handler, and the requests that are on their way through it.
#[derive(Clone, Default)]
pub struct Relay(Arc<Shared>);

#[derive(Default)]
struct Shared {
    last_tag: AtomicU64,
    routes: Mutex<HashMap<u64, (Caller, mpsc::Sender<Question>)>>,
    waiting: Mutex<HashMap<String, Waiting>>,
}

/// A request whose caller has been sent a question.
struct Waiting {
    caller: Caller,
    /// A [`Passage`].
    passage: Box<dyn Any + Send>,
    answer: oneshot::Sender<Reply<Value>>,
    _expiry: AbortOnDropHandle<()>,
}

/// A caller's request on its way through a server.
pub struct Passage<T> {
    relay: Relay,
    caller: Caller,
    tag: u64,
    work: BoxFuture<'static, Reply<T>>,
    questions: mpsc::Receiver<Question>,
    progress: mpsc::Receiver<ProgressNotificationParam>,
}

impl<T> Drop for Passage<T> {
    fn drop(&mut self) {
        self.relay.0.routes.lock().remove(&self.tag);
    }
}

fn unanswerable(why: &str) -> ErrorData {
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("the gateway cannot pass this on: {why}"), None)
}

impl Relay {
    /// `work` is given the tag for its request, and where to send its progress.
    pub fn begin<T, F: Future<Output = Reply<T>> + Send + 'static>(
        &self,
        caller: &Caller,
        work: impl FnOnce(u64, mpsc::Sender<ProgressNotificationParam>) -> F,
    ) -> Passage<T> {
        let tag = self.0.last_tag.fetch_add(1, Ordering::Relaxed) + 1;
        let (asker, questions) = mpsc::channel(1);
        let (steps, progress) = mpsc::channel(64);
        self.0.routes.lock().insert(tag, (caller.clone(), asker));
        Passage {
            relay: self.clone(),
            caller: caller.clone(),
            tag,
            work: work(tag, steps).boxed(),
            questions,
            progress,
        }
    }

    /// Goes on with the request that `state` names.
    pub fn resume<T: 'static>(
        &self,
        caller: &Caller,
        state: &str,
        answers: Option<InputResponses>,
    ) -> Reply<Passage<T>> {
        let mut all = self.0.waiting.lock();
        let is_own =
            all.get(state).is_some_and(|waiting| waiting.caller == *caller && waiting.passage.is::<Passage<T>>());
        let unknown = || ErrorData::invalid_params("this requestState is unknown here, or has expired", None);
        let Waiting { passage, answer, .. } = is_own.then(|| all.remove(state)).flatten().ok_or_else(unknown)?;
        let given = answers.and_then(|mut answers| answers.remove(KEY));
        let _ = answer.send(given.ok_or_else(|| unanswerable("the caller gave no answer")));
        passage.downcast().map(|passage| *passage).map_err(|_| unknown())
    }

    async fn ask<T: DeserializeOwned>(&self, request: Value, context: RequestContext<RoleClient>) -> Reply<T> {
        let tags = context.extensions.get::<Origin>().map_or(&[][..], |origin| &origin.tags);
        let route = {
            let routes = self.0.routes.lock();
            let latest =
                tags.last().and_then(|tag| routes.get(tag)).ok_or_else(|| unanswerable("no caller is waiting"))?;
            // An older server does not say which call it is asking about, and one caller must not get another's question.
            if !tags.iter().all(|tag| routes.get(tag).is_some_and(|(caller, _)| *caller == latest.0)) {
                return Err(unanswerable("several callers are using this server at once"));
            }
            latest.1.clone()
        };
        let (answer, answered) = oneshot::channel();
        let _ = route.send(Question { request, answer }).await;
        let answer = answered.await.map_err(|_| unanswerable("the caller has gone"))??;
        serde_json::from_value(answer)
            .map_err(|error| unanswerable(&format!("the caller's answer is not valid: {error}")))
    }
}

impl ClientHandler for Relay {
    fn get_info(&self) -> ClientConfig {
        let capabilities = serde_json::from_value(json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}}));
        ClientConfig::new(capabilities.unwrap_or_default(), Implementation::new("gateway", env!("CARGO_PKG_VERSION")))
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Reply<ElicitResult> {
        self.ask(json!({"method": "elicitation/create", "params": params}), context).await
    }

    async fn create_message(
        &self,
        params: CreateMessageRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Reply<CreateMessageResult> {
        self.ask(json!({"method": "sampling/createMessage", "params": params}), context).await
    }
}

/// Whether the caller has said that it answers such a request.
fn can_answer(context: &Context, request: &Value) -> bool {
    let offers = json!(context.client_capabilities());
    match (request["method"].as_str(), request["params"]["mode"].as_str()) {
        (Some("sampling/createMessage"), _) => offers["sampling"].is_object(),
        (_, Some("url")) => offers["elicitation"]["url"].is_object(),
        _ => offers["elicitation"].is_object(),
    }
}

/// Before 2026-07-28, a client is asked in a request of its own.
async fn ask_directly(context: &Context, Question { request, answer }: Question) {
    let asking = async {
        let request = serde_json::from_value(request).map_err(|error| unanswerable(&error.to_string()))?;
        match context.peer.send_request(request).await {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(error)) => Err(error),
            Err(error) => Err(unanswerable(&error.to_string())),
        }
    };
    let _ = answer.send(asking.await);
}

impl<T: 'static> Passage<T> {
    /// Runs until the server replies, or until the caller must be asked in a result.
    pub async fn run<R: From<T> + From<InputRequiredResult>>(mut self, context: &Context) -> Reply<R> {
        let mut asking = FuturesUnordered::new();
        let token = context.meta.get_progress_token();
        let report = async |mut step: ProgressNotificationParam| {
            if let Some(token) = &token {
                step.progress_token = token.clone();
                let _ = context.peer.notify_progress(step).await;
            }
        };
        loop {
            tokio::select! {
                biased;
                Some(step) = self.progress.recv() => report(step).await,
                outcome = &mut self.work => {
                    while let Ok(step) = self.progress.try_recv() {
                        report(step).await;
                    }
                    return outcome.map(R::from);
                }
                Some(()) = asking.next() => {}
                Some(question) = self.questions.recv() => {
                    if !can_answer(context, &question.request) {
                        let _ = question.answer.send(Err(unanswerable("the caller does not answer such requests")));
                    } else if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
                        return self.wait_for_answer(question).map(R::from);
                    } else {
                        asking.push(ask_directly(context, question));
                    }
                }
            }
        }
    }

    fn wait_for_answer(self, Question { request, answer }: Question) -> Reply<InputRequiredResult> {
        let requests =
            serde_json::from_value(json!({KEY: request})).map_err(|error| unanswerable(&error.to_string()))?;
        let state = uuid::Uuid::new_v4().simple().to_string();
        let relay = self.relay.clone();
        let mut all = relay.0.waiting.lock();
        if all.values().filter(|waiting| waiting.caller == self.caller).count() >= MAX_WAITING {
            return Err(ErrorData::internal_error(
                format!("{MAX_WAITING} of your requests wait for an answer already"),
                None,
            ));
        }
        let expire = {
            let relay = relay.clone();
            let state = state.clone();
            async move {
                tokio::time::sleep(ANSWER_WAIT).await;
                relay.0.waiting.lock().remove(&state);
            }
        };
        let caller = self.caller.clone();
        let _expiry = AbortOnDropHandle::new(tokio::spawn(expire));
        all.insert(state.clone(), Waiting { caller, passage: Box::new(self), answer, _expiry });
        Ok(InputRequiredResult::new(Some(requests), Some(state)))
    }
}
