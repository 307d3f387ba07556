//! What the HTTP routes share.

use super::access::refusal;
use super::connection;
use super::guard::Handlers;
use super::guard::Shared;
use super::outbox::{self, Outgoing};
use crate::frame::{Frame, Frames, Outline};
use axum::body::Body;
use axum::response::Response;
use futures::StreamExt;
use http::StatusCode;
use rmcp::ServerHandler;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const BODY_TIMEOUT: Duration = Duration::from_secs(120);

/// The stages of a shutdown.
#[derive(Clone)]
pub(super) struct Lifecycle {
    pub(super) shared: Arc<Shared>,
    /// No new request is read.
    pub(super) draining: CancellationToken,
    /// Streams that never end by themselves are closed.
    pub closing: CancellationToken,
    pub(super) connections: TaskTracker,
}

impl Lifecycle {
    /// Makes a shutdown wait for `work`.
    pub fn track<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        self.connections.track_future(work)
    }
}

/// What the routes share.
pub(super) struct Site<H> {
    pub handlers: Handlers<H>,
    pub lifecycle: Lifecycle,
    pub(super) connection_slots: Arc<Semaphore>,
}

impl<H: ServerHandler> Site<H> {
    /// Starts serving a long-lived connection, and returns its output. `None` if there are too many.
    pub fn connect(&self, frames: Frames) -> Option<Outgoing> {
        let slot = self.connection_slots.clone().try_acquire_owned().ok()?;
        let (outbox, outgoing) = outbox::channel(&self.handlers.shared.limits);
        let frames = frames.take_until(self.lifecycle.draining.clone().cancelled_owned()).boxed();
        let handler = self.handlers.make();
        self.lifecycle.connections.spawn(async move {
            connection::serve(handler, frames, outbox).await;
            drop(slot);
        });
        Some(outgoing)
    }

    /// Reads a request's body. An oversized one is read to its end too, to find its id.
    pub async fn read_body(&self, body: Body) -> Result<Frame, Box<Response>> {
        let limit = self.handlers.shared.limits.message_bytes;
        let read = async {
            let mut kept = Vec::new();
            let mut outline = None::<Outline>;
            let mut chunks = body.into_data_stream();
            while let Some(chunk) = chunks.next().await {
                kept.extend_from_slice(&chunk.ok()?);
                if outline.is_some() || kept.len() > limit {
                    outline.get_or_insert_default().feed(&std::mem::take(&mut kept));
                }
            }
            Some(outline.map_or_else(|| Frame::Whole(kept.into()), Frame::Oversized))
        };
        let frame = tokio::time::timeout(BODY_TIMEOUT, read).await.ok().flatten();
        frame.ok_or_else(|| Box::new(refusal(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in full")))
    }
}

pub(super) fn too_many_sessions() -> Response {
    refusal(StatusCode::SERVICE_UNAVAILABLE, "the server has reached its limit of sessions; retry later")
}
