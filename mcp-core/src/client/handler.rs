//! Answering a server's own requests, through the user's handler.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rmcp::model::{ClientConfig, ClientResult, ProtocolVersion, ServerNotification, ServerRequest, TASKS_EXTENSION_ID};
use rmcp::service::{DynService, NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleClient};

/// Who is asking. A hub's handler finds it in each request's `context.extensions`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Origin {
    /// The server's name in the config.
    pub server: String,
    /// The [tags](super::Hub::tagged) of the calls that the request may belong to, 0 for a call with none. Before
    /// 2026-07-28 a server does not say which, so these are all of its calls in flight.
    pub tags: Vec<u64>,
}

/// The user's [`ClientHandler`](rmcp::ClientHandler), for one server.
#[derive(Clone)]
pub(super) struct Handler {
    inner: Arc<dyn DynService<RoleClient>>,
    server: String,
    /// Requests being answered, perhaps by a person. A call does not time out meanwhile.
    answering: Arc<AtomicUsize>,
    in_flight: Arc<Mutex<Vec<u64>>>,
}

/// Counts a call as in flight.
pub(super) struct InFlight<'a>(&'a Handler, u64);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut tags = self.0.in_flight.lock();
        if let Some(position) = tags.iter().position(|tag| *tag == self.1) {
            tags.remove(position);
        }
    }
}

impl Handler {
    pub fn new(inner: Arc<dyn DynService<RoleClient>>, server: &str) -> Self {
        Self { inner, server: server.to_owned(), answering: Arc::default(), in_flight: Arc::default() }
    }

    pub fn is_answering(&self) -> bool {
        self.answering.load(Ordering::SeqCst) > 0
    }

    pub fn begin(&self, tag: u64) -> InFlight<'_> {
        self.in_flight.lock().push(tag);
        InFlight(self, tag)
    }

    pub async fn answer(
        &self,
        request: ServerRequest,
        mut context: RequestContext<RoleClient>,
        tags: Vec<u64>,
    ) -> Result<ClientResult, ErrorData> {
        context.extensions.insert(Origin { server: self.server.clone(), tags });
        self.inner.handle_request(request, context).await
    }
}

impl rmcp::Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        struct Answering<'a>(&'a AtomicUsize);
        impl Drop for Answering<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::SeqCst);
            }
        }
        self.answering.fetch_add(1, Ordering::SeqCst);
        let _answering = Answering(&self.answering);
        let cancelled = context.ct.clone();
        let tags = self.in_flight.lock().clone();
        let answer = cancelled.run_until_cancelled(self.answer(request, context, tags)).await;
        answer.unwrap_or_else(|| Err(ErrorData::internal_error("the request was cancelled", None)))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        context: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.inner.handle_notification(notification, context).await
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = self.inner.get_info();
        // This is the version offered in `initialize`, which the modern era does not have.
        if !info.protocol_version.has_initialize() {
            info.protocol_version = ProtocolVersion::V_2025_11_25;
        }
        info.capabilities.extensions.get_or_insert_default().entry(TASKS_EXTENSION_ID.to_owned()).or_default();
        info
    }
}
