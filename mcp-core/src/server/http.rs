//! The HTTP routes, their listener, and the drain at shutdown.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use axum::routing::get;
use axum::serve::ListenerExt;
use futures::StreamExt;
use http::StatusCode;
use rmcp::ServerHandler;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::access::{self, refusal};
use super::guard::Shared;
use super::outbox::{self, Outgoing};
use super::{Handlers, ServeError, Server, connection, legacy_sse, streamable, websocket};
use crate::frame::{Frame, Frames, Outline};

const BODY_TIMEOUT: Duration = Duration::from_secs(120);
/// Time for the last replies to leave, once no request is running.
const FLUSH: Duration = Duration::from_millis(250);

/// The stages of a shutdown.
#[derive(Clone)]
pub(super) struct Lifecycle {
    shared: Arc<Shared>,
    /// No new request is read.
    draining: CancellationToken,
    /// Streams that never end by themselves are closed.
    pub closing: CancellationToken,
    connections: TaskTracker,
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
    connection_slots: Arc<Semaphore>,
}

impl<H: ServerHandler> Site<H> {
    /// Starts serving a long-lived connection, and returns its output. `None` if there are too many.
    pub fn connect(&self, frames: Frames) -> Option<Outgoing> {
        let slot = self.connection_slots.clone().try_acquire_owned().ok()?;
        let (outbox, outgoing) = outbox::channel(self.handlers.shared.limits.unread_bytes);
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
            let (mut kept, mut outline) = (Vec::new(), None::<Outline>);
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

pub(super) fn routes<H: ServerHandler>(server: Server<H>) -> (Router, Lifecycle) {
    let handlers = server.handlers();
    let lifecycle = Lifecycle {
        shared: handlers.shared.clone(),
        draining: CancellationToken::new(),
        closing: CancellationToken::new(),
        connections: TaskTracker::new(),
    };
    let connection_slots = Arc::new(Semaphore::new(server.limits.sessions.min(Semaphore::MAX_PERMITS)));
    let site = Arc::new(Site { handlers, lifecycle: lifecycle.clone(), connection_slots });
    let router = Router::new()
        .route("/mcp", streamable::route(site.clone(), server.sessions))
        .route("/sse", legacy_sse::route(site.clone()))
        .route("/ws", websocket::route(site))
        .route_layer(axum::middleware::from_fn_with_state(Arc::new(server.access), access::check))
        .route("/healthz", get(async || "ok\n"));
    (router, lifecycle)
}

/// A [`Server`] that has its address and is ready to serve.
pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    lifecycle: Lifecycle,
}

impl HttpServer {
    pub(super) async fn bind<H: ServerHandler>(server: Server<H>, given: &str) -> Result<Self, ServeError> {
        let failed = |cause| ServeError::Listen { address: given.to_owned(), cause };
        let full = match given.trim_start_matches(':').parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}"),
            Err(_) => given.to_owned(),
        };
        let addresses: Vec<SocketAddr> = tokio::net::lookup_host(full).await.map_err(failed)?.collect();
        if server.access.tokens.is_empty()
            && let Some(public) = addresses.iter().find(|address| !address.ip().is_loopback())
        {
            return Err(ServeError::Unprotected(*public));
        }
        let listener = TcpListener::bind(addresses.as_slice()).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let (router, lifecycle) = routes(server);
        Ok(Self { listener, address, router, lifecycle })
    }

    /// The address in use, which tells the port if 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `shutdown` resolves. Requests that are running then get [`Limits::drain`](super::Limits::drain)
    /// to finish.
    pub async fn serve_until(self, shutdown: impl Future<Output = ()>) -> Result<(), ServeError> {
        let Lifecycle { shared, draining, closing, connections } = self.lifecycle;
        tracing::info!("listening on http://{}/mcp", self.address);
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = async {
            let stop_accepting = draining.clone().cancelled_owned();
            axum::serve(listener, self.router).with_graceful_shutdown(stop_accepting).await?;
            connections.close();
            connections.wait().await;
            Ok(())
        };
        let draining = async {
            shutdown.await;
            draining.cancel();
            let until = tokio::time::Instant::now() + shared.limits.drain;
            while !shared.is_idle() && tokio::time::Instant::now() < until {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            tokio::time::sleep(FLUSH).await;
            closing.cancel();
            tokio::time::sleep_until(until.max(tokio::time::Instant::now() + FLUSH)).await;
        };
        let _close = closing.clone().drop_guard();
        tokio::select! {
            result = serving => result.map_err(ServeError::Io),
            () = draining => Ok(()),
        }
    }
}
