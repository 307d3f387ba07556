//! The HTTP routes, their listener, and the drain at shutdown.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use plumbing::listen::{self, Callers};
use rmcp::ServerHandler;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::access::{self, Admission};
use super::guard::Handlers;
use super::site::{Lifecycle, Site};
use super::{ServeError, legacy_sse, streamable, websocket};

/// Time for the last replies to leave, once no request is running.
const FLUSH: Duration = Duration::from_millis(250);

/// What the routes are made from.
pub(super) struct Routes<H> {
    pub handlers: Handlers<H>,
    pub admission: Admission,
    pub sessions: bool,
}

pub(super) fn routes<H: ServerHandler>(Routes { handlers, admission, sessions }: Routes<H>) -> (Router, Lifecycle) {
    let lifecycle = Lifecycle {
        shared: handlers.shared.clone(),
        draining: CancellationToken::new(),
        closing: CancellationToken::new(),
        connections: TaskTracker::new(),
    };
    let connection_slots = Arc::new(Semaphore::new(handlers.shared.limits.sessions.min(Semaphore::MAX_PERMITS)));
    let site = Arc::new(Site { handlers, lifecycle: lifecycle.clone(), connection_slots });
    let (access, admission) = (Arc::new(admission.access.clone()), Arc::new(admission));
    let router = Router::new()
        .route("/mcp", streamable::route(site.clone(), sessions))
        .route("/sse", legacy_sse::route(site.clone()))
        .route("/ws", websocket::route(site))
        .route_layer(axum::middleware::from_fn_with_state(admission.clone(), access::check))
        .route_layer(axum::middleware::from_fn_with_state(access, plumbing::cors::answer))
        .route("/healthz", get(async || "ok\n"));
    #[cfg(feature = "oauth")]
    if let Some(resource) = admission.oauth.clone() {
        let (path, metadata) = (super::oauth::METADATA_PATH, get(async move || resource.metadata()));
        return (router.route(path, metadata.clone()).route(&format!("{path}/{{*resource}}"), metadata), lifecycle);
    }
    (router, lifecycle)
}

/// A [`Server`](super::Server) that has its address and is ready to serve.
pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    callers: Callers,
    lifecycle: Lifecycle,
}

impl HttpServer {
    pub(super) async fn bind<H: ServerHandler>(server: Routes<H>, given: &str) -> Result<Self, ServeError> {
        let failed = |cause| ServeError::Listen { address: given.to_owned(), cause };
        let full = match given.trim_start_matches(':').parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}"),
            Err(_) => given.to_owned(),
        };
        let addresses: Vec<SocketAddr> = tokio::net::lookup_host(full).await.map_err(failed)?.collect();
        if !server.admission.access.needs_token()
            && let Some(public) = addresses.iter().find(|address| !address.ip().is_loopback())
        {
            return Err(ServeError::Unprotected(*public));
        }
        let listener = TcpListener::bind(addresses.as_slice()).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let callers = server.admission.access.callers();
        let (router, lifecycle) = routes(server);
        Ok(Self { listener, address, router, callers, lifecycle })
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
        let serving = async {
            let stop_accepting = draining.clone().cancelled_owned();
            listen::serve(self.listener, self.router, self.callers, stop_accepting).await;
            connections.close();
            connections.wait().await;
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
            () = serving => Ok(()),
            () = draining => Ok(()),
        }
    }
}
