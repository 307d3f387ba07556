//! Sits between rmcp's client and any transport, to do what needs the messages in their true order.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, GetExtensions, GetMeta, JsonRpcMessage,
    ProgressNotificationParam, ProgressToken, RequestId, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::Instant;

/// How long a server may stay silent on `server/discover` before it is taken for an older one.
const PROBE_WAIT: Duration = Duration::from_millis(1500);

/// Put in a request's extensions, this receives its progress.
#[derive(Clone)]
pub(super) struct ProgressSink(pub mpsc::Sender<ProgressNotificationParam>);

/// What a connection's tap has seen.
#[derive(Default)]
pub(super) struct Signals {
    /// The server answered the probe after all, so it is modern and merely slow to start.
    pub answered_late: AtomicBool,
    pub ended: AtomicBool,
    pub list_changed: Notify,
    /// Who waits for a change to which resource.
    pub watchers: parking_lot::Mutex<Vec<(String, watch::Sender<()>)>>,
}

enum Probe {
    Unwatched,
    Expected,
    Sent(RequestId, Instant),
    GivenUp(RequestId),
}

pub(super) struct Tap<T> {
    inner: T,
    signals: Arc<Signals>,
    probe: Probe,
    progress: HashMap<RequestId, (ProgressToken, ProgressSink)>,
}

impl<T> Tap<T> {
    /// With `cut_probe_short`, silence on the probe is turned into "method not found" after [`PROBE_WAIT`].
    pub fn new(inner: T, signals: Arc<Signals>, cut_probe_short: bool) -> Self {
        let probe = if cut_probe_short { Probe::Expected } else { Probe::Unwatched };
        Self { inner, signals, probe, progress: HashMap::new() }
    }

    /// Returns whether rmcp should see the message.
    fn observe(&mut self, message: &ServerJsonRpcMessage) -> bool {
        let id = match message {
            JsonRpcMessage::Response(reply) => Some(&reply.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) => return true,
            JsonRpcMessage::Notification(message) => {
                self.notice(&message.notification);
                return true;
            }
        };
        match &self.probe {
            Probe::GivenUp(probe) if id == Some(probe) => {
                self.signals.answered_late.store(matches!(message, JsonRpcMessage::Response(_)), Ordering::SeqCst);
                return false;
            }
            Probe::Sent(..) => self.probe = Probe::Unwatched,
            _ => {}
        }
        id.and_then(|id| self.progress.remove(id));
        true
    }

    fn notice(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ProgressNotification(progress) => {
                let params = &progress.params;
                if let Some((_, sink)) = self.progress.values().find(|(token, _)| *token == params.progress_token) {
                    let _ = sink.0.try_send(params.clone());
                }
            }
            ServerNotification::ResourceUpdatedNotification(updated) => {
                // A server may name a part of the resource that was subscribed to.
                let is_within = |uri: &str| {
                    let rest = updated.params.uri.strip_prefix(uri.trim_end_matches('/'));
                    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '#', '?']))
                };
                for (_, sender) in self.signals.watchers.lock().iter().filter(|(uri, _)| is_within(uri)) {
                    sender.send_replace(());
                }
            }
            ServerNotification::ToolListChangedNotification(_)
            | ServerNotification::PromptListChangedNotification(_)
            | ServerNotification::ResourceListChangedNotification(_) => self.signals.list_changed.notify_one(),
            _ => {}
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn name() -> std::borrow::Cow<'static, str> {
        "MCP".into()
    }

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(sent) => {
                if matches!((&self.probe, &sent.request), (Probe::Expected, ClientRequest::DiscoverRequest(_))) {
                    self.probe = Probe::Sent(sent.id.clone(), Instant::now() + PROBE_WAIT);
                }
                let sink = sent.request.extensions().get::<ProgressSink>().cloned();
                if let Some(route) = sent.request.get_meta().get_progress_token().zip(sink) {
                    self.progress.insert(sent.id.clone(), route);
                }
            }
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    cancelled.params.request_id.as_ref().and_then(|id| self.progress.remove(id));
                }
            }
            _ => {}
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = match &self.probe {
                Probe::Sent(id, deadline) => match tokio::time::timeout_at(*deadline, self.inner.receive()).await {
                    Ok(message) => message,
                    Err(_) => {
                        let id = id.clone();
                        self.probe = Probe::GivenUp(id.clone());
                        let error = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "no reply to server/discover", None);
                        return Some(JsonRpcMessage::error(error, Some(id)));
                    }
                },
                _ => self.inner.receive().await,
            };
            let Some(mut message) = message else {
                self.signals.ended.store(true, Ordering::SeqCst);
                return None;
            };
            if let JsonRpcMessage::Response(reply) = &mut message {
                super::repair::greeting(&mut reply.result);
            }
            if self.observe(&message) {
                return Some(message);
            }
        }
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
