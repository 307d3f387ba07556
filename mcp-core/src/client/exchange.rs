//! A request that takes several: the server asks for input first, or answers with a task to wait for.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{
    CancelTaskParams, ClientRequest, CustomResult, ErrorCode, GetMeta, GetTaskParams, InputRequest, InputRequests,
    InputResponses, JsonObject, NumberOrString, ProgressNotificationParam, ProgressToken, Request, ServerRequest,
    ServerResult, Task, TaskPayload, UpdateTaskParams,
};
use tokio::time::Instant;

use super::error::ClientError;
use super::link::Link;
use super::session::{MAX_TIMEOUTS, OnProgress, Session};

const MAX_INPUT_ROUNDS: u32 = 16;
/// With this, a server of 2025-11-25 refuses a request until the user has been to a web page.
const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);
const POLL_MILLISECONDS: std::ops::RangeInclusive<u64> = 50..=10_000;

/// What goes with each request of a hub.
#[derive(Default)]
pub(super) struct Errand {
    pub meta: JsonObject,
    pub tag: u64,
}

pub(super) struct Exchange<'a> {
    pub link: &'a Arc<Link>,
    pub errand: &'a Errand,
    pub on_progress: OnProgress<'a>,
}

/// Cancels a task that is given up, by a timeout or by its caller.
struct CancelOnDrop(Option<(Arc<Session>, String)>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some((session, id)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            let request = ClientRequest::CancelTaskRequest(Request::new(CancelTaskParams::new(id)));
            let farewells = session.farewells.clone();
            farewells
                .spawn_on(async move { session.request(request, Duration::from_secs(10), &|_| {}).await }, &runtime);
        }
    }
}

impl Exchange<'_> {
    fn failure(&self, error: ErrorData) -> ClientError {
        ClientError::Rpc { server: self.link.name(), error: Box::new(error) }
    }

    async fn send(&self, mut request: ClientRequest) -> Result<(Arc<Session>, ServerResult), ClientError> {
        if !self.errand.meta.is_empty() {
            request.get_meta_mut().0.0.extend(self.errand.meta.clone());
        }
        self.link.request(request, self.on_progress).await
    }

    /// Sends the request that `build` makes, and again with the answers while the server asks for input.
    pub async fn run(
        &self,
        build: impl Fn(Option<InputResponses>, Option<String>) -> ClientRequest,
    ) -> Result<ServerResult, ClientError> {
        let _in_flight = self.link.handler.begin(self.errand.tag);
        let mut request = build(None, None);
        for round in 0..MAX_INPUT_ROUNDS {
            let (session, needed) = match self.send(request).await {
                Ok((session, ServerResult::InputRequiredResult(needed))) => (session, needed),
                Ok((session, ServerResult::CreateTaskResult(created))) => {
                    return self.wait(session, created.task).await;
                }
                Ok((_, result)) => return Ok(result),
                Err(error) => {
                    self.visit_pages(&error).await.ok_or(error)?;
                    request = build(None, None);
                    continue;
                }
            };
            let answers = self.answers(&session, needed.input_requests.unwrap_or_default()).await?;
            if answers.is_empty() {
                // The server only wants to be asked again later.
                tokio::time::sleep(Duration::from_millis(50) * (round + 1)).await;
            }
            request = build(Some(answers).filter(|answers| !answers.is_empty()), needed.request_state);
        }
        Err(self.link.unreadable(format!("it still asks for input after {MAX_INPUT_ROUNDS} rounds")))
    }

    /// `Some` if `error` asks the user to visit some pages, and they have agreed to each.
    async fn visit_pages(&self, error: &ClientError) -> Option<()> {
        let ClientError::Rpc { error, .. } = error else { return None };
        let data = error.data.as_ref().filter(|_| error.code == URL_ELICITATION_REQUIRED)?;
        let session = self.link.session().await.ok()?;
        for page in data["elicitations"].as_array().filter(|pages| !pages.is_empty())? {
            let asked = ServerRequest::ElicitRequest(Request::new(serde_json::from_value(page.clone()).ok()?));
            let answer = session.answer("url", asked, self.errand.tag).await.ok()?;
            serde_json::to_value(answer).ok().filter(|answer| answer["action"] == "accept")?;
        }
        Some(())
    }

    async fn answers(&self, session: &Session, requests: InputRequests) -> Result<InputResponses, ClientError> {
        let mut answers = InputResponses::new();
        for (key, asked) in requests {
            let asked = match asked {
                InputRequest::CreateMessage(asked) => ServerRequest::CreateMessageRequest(asked),
                InputRequest::Elicitation(asked) => ServerRequest::ElicitRequest(asked),
                InputRequest::ListRoots(asked) => ServerRequest::ListRootsRequest(asked),
                _ => return Err(self.link.unreadable("it asks for an unknown kind of input")),
            };
            let answer = session.answer(&key, asked, self.errand.tag).await.map_err(|error| self.failure(error))?;
            answers.insert(key, serde_json::to_value(answer).map_err(|error| self.link.unreadable(error))?);
        }
        Ok(answers)
    }

    /// Polls a task to its end. Each update of the task counts as progress.
    async fn wait(&self, session: Arc<Session>, mut task: Task) -> Result<ServerResult, ClientError> {
        let mut cancel = CancelOnDrop(Some((session, task.task_id.clone())));
        let timeout = self.link.call_timeout;
        let started = Instant::now();
        let mut updated = started;
        let mut answered = Vec::new();
        while updated.elapsed() < timeout && started.elapsed() < timeout.saturating_mul(MAX_TIMEOUTS) {
            let pause =
                task.poll_interval_ms.unwrap_or(1000).clamp(*POLL_MILLISECONDS.start(), *POLL_MILLISECONDS.end());
            tokio::time::sleep(Duration::from_millis(pause)).await;
            let request = ClientRequest::GetTaskRequest(Request::new(GetTaskParams::new(&task.task_id)));
            let (session, ServerResult::GetTaskResult(latest)) = self.send(request).await? else {
                return Err(self.link.unreadable("it did not give the state of its task"));
            };
            let earlier = std::mem::replace(&mut task, latest.task.task);
            if earlier.last_updated_at != task.last_updated_at {
                updated = Instant::now();
            }
            if let Some(message) =
                task.status_message.as_ref().filter(|_| earlier.status_message != task.status_message)
            {
                let token = ProgressToken(NumberOrString::String(task.task_id.as_str().into()));
                (self.on_progress)(
                    ProgressNotificationParam::new(token, started.elapsed().as_secs_f64()).with_message(message),
                );
            }
            cancel.0.take_if(|_| task.status.is_terminal());
            match latest.task.payload {
                TaskPayload::Completed { result } => {
                    return Ok(ServerResult::CustomResult(CustomResult::new(result.into())));
                }
                TaskPayload::Failed { error } => {
                    return Err(serde_json::from_value(error.into())
                        .map_or_else(|why| self.link.unreadable(why), |error| self.failure(error)));
                }
                TaskPayload::Cancelled => {
                    return Err(self.failure(ErrorData::internal_error("its task was cancelled", None)));
                }
                TaskPayload::InputRequired { mut input_requests } => {
                    // A request may still be listed for a while after its answer.
                    input_requests.retain(|key, _| !answered.contains(key));
                    answered.extend(input_requests.keys().cloned());
                    let answers = self.answers(&session, input_requests).await?;
                    if !answers.is_empty() {
                        let params = UpdateTaskParams::new(&task.task_id, answers);
                        self.send(ClientRequest::UpdateTaskRequest(Request::new(params))).await?;
                        updated = Instant::now();
                    }
                }
                _ => {}
            }
        }
        Err(ClientError::Timeout { server: self.link.name(), after: timeout })
    }
}
