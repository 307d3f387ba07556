//! Serving HTTP on a listener, with limits on how long a client may dawdle.

use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use crate::peer::Peer;

/// For a request's header, and so also for an idle connection.
const HEADER_WAIT: Duration = Duration::from_secs(10);
/// For a client that takes nothing of its reply.
const WRITE_WAIT: Duration = Duration::from_secs(60);

/// Whom a server has to tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callers {
    /// They show a token, so who runs them does not matter.
    ByToken,
    /// Each request carries a [`Peer`].
    ByUser,
}

/// Serves until `shutdown` resolves, and then until the requests in hand are answered.
pub async fn serve(mut listener: TcpListener, router: Router, callers: Callers, shutdown: impl Future<Output = ()>) {
    if listener.local_addr().is_ok_and(|address| !address.ip().to_canonical().is_loopback()) {
        tracing::warn!("other machines can reach this server, and it has no TLS: put a proxy with TLS in front of it");
    }
    let connections = TaskTracker::new();
    let stopping = CancellationToken::new();
    let mut shutdown = std::pin::pin!(shutdown);
    loop {
        tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => {
                connections.spawn(connection(stream, router.clone(), callers, stopping.clone()));
            }
            () = &mut shutdown => break,
        }
    }
    drop(listener);
    stopping.cancel();
    connections.close();
    connections.wait().await;
}

async fn connection(stream: TcpStream, router: Router, callers: Callers, stopping: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let peer = if callers == Callers::ByUser { Some(Peer::of(&stream).await) } else { None };
    let service = hyper::service::service_fn(move |mut request: http::Request<hyper::body::Incoming>| {
        if let Some(peer) = peer {
            request.extensions_mut().insert(peer);
        }
        router.clone().oneshot(request)
    });
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_WAIT));
    let serving = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_WAIT)
        .serve_connection(TokioIo::new(Box::pin(stream)), service)
        .with_upgrades();
    let mut serving = std::pin::pin!(serving);
    if stopping.run_until_cancelled(&mut serving).await.is_none() {
        serving.as_mut().graceful_shutdown();
        let _ = serving.await;
    }
}
