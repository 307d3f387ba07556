//! One live connection, and one request on it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientRequest, ClientResult, GetExtensions, ProgressNotificationParam, RequestId,
    ServerRequest, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestContext, RunningService};
use rmcp::{ErrorData, Peer, RoleClient, ServiceError};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::child::Child;
use super::handler::Handler;
use super::tap::{ProgressSink, Signals};

/// However much progress a call reports, it ends after this many times its timeout.
pub(super) const MAX_TIMEOUTS: u32 = 100;
const CLOSE_WAIT: Duration = Duration::from_secs(2);

pub(super) type OnProgress<'a> = &'a (dyn Fn(ProgressNotificationParam) + Send + Sync);

pub(super) struct Session {
    pub peer: Peer<RoleClient>,
    pub signals: Arc<Signals>,
    pub transport: &'static str,
    /// It sends OAuth tokens.
    pub authorized: bool,
    pub opened: Instant,
    /// The cancellations on their way, which closing waits for.
    pub farewells: TaskTracker,
    handler: Handler,
    service: tokio::sync::Mutex<RunningService<RoleClient, Handler>>,
    child: Option<Child>,
}

/// Tells the server when a request is given up, by a timeout or by its caller.
struct CancelOnDrop(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some((peer, id)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

impl Session {
    pub fn new(
        service: RunningService<RoleClient, Handler>,
        signals: Arc<Signals>,
        transport: &'static str,
        authorized: bool,
    ) -> Self {
        let peer = service.peer().clone();
        let handler = service.service().clone();
        Self {
            peer,
            signals,
            transport,
            authorized,
            opened: Instant::now(),
            farewells: TaskTracker::new(),
            handler,
            service: service.into(),
            child: None,
        }
    }

    pub fn with_child(self, child: Option<Child>) -> Self {
        Self { child, ..self }
    }

    pub fn era(&self) -> Era {
        let modern = self.peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize());
        if modern { Era::Modern } else { Era::Legacy }
    }

    pub fn is_alive(&self) -> bool {
        !self.signals.ended.load(Ordering::SeqCst) && !self.peer.is_transport_closed()
    }

    /// Sends a request. `timeout` starts again with each report of progress.
    pub async fn request(
        &self,
        mut request: ClientRequest,
        timeout: Duration,
        on_progress: OnProgress<'_>,
    ) -> Result<ServerResult, ServiceError> {
        let (sink, mut progress) = mpsc::channel(256);
        request.extensions_mut().insert(ProgressSink(sink));
        let mut handle = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let mut cancel = CancelOnDrop(Some((self.peer.clone(), handle.id.clone())));
        let started = Instant::now();
        let longest = timeout.saturating_mul(MAX_TIMEOUTS);
        while started.elapsed() < longest {
            tokio::select! {
                biased;
                Some(report) = progress.recv() => on_progress(report),
                reply = &mut handle.rx => {
                    cancel.0 = None;
                    std::iter::from_fn(|| progress.try_recv().ok()).for_each(on_progress);
                    return reply.unwrap_or(Err(ServiceError::TransportClosed));
                }
                () = tokio::time::sleep(timeout) => if !self.handler.is_answering() {
                    return Err(ServiceError::Timeout { timeout });
                },
            }
        }
        Err(ServiceError::Timeout { timeout: longest })
    }

    /// Has the handler answer what a modern server asks for inside a result.
    pub async fn answer(&self, key: &str, request: ServerRequest, tag: u64) -> Result<ClientResult, ErrorData> {
        let context = RequestContext::new(RequestId::String(key.into()), self.peer.clone());
        self.handler.answer(request, context, vec![tag]).await
    }

    /// Closes the connection, and tells how a child process ended.
    pub async fn close(&self) -> Option<String> {
        self.farewells.close();
        let _ = tokio::time::timeout(CLOSE_WAIT, self.farewells.wait()).await;
        self.signals.ended.store(true, Ordering::SeqCst);
        let _ = self.service.lock().await.close_with_timeout(CLOSE_WAIT).await;
        Some(self.child.as_ref()?.finish().await)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Era {
    Unknown,
    /// Opens with `initialize`.
    Legacy,
    /// Opens with `server/discover`.
    Modern,
}
