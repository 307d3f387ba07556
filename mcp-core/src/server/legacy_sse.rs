//! `/sse`: the HTTP+SSE transport of revision 2024-11-05. GET opens the stream, and POST sends to it.

use parking_lot::{Mutex, MutexGuard};
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{OriginalUri, Query, State};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use futures::{StreamExt, stream};
use http::StatusCode;
use rmcp::ServerHandler;
use tokio::sync::mpsc;

use super::access::refusal;
use super::site::{Site, too_many_sessions};
use crate::frame::Frame;

struct Endpoint<H> {
    site: Arc<Site<H>>,
    inboxes: Mutex<HashMap<String, mpsc::Sender<Frame>>>,
}

impl<H> Endpoint<H> {
    fn inboxes(&self) -> MutexGuard<'_, HashMap<String, mpsc::Sender<Frame>>> {
        self.inboxes.lock()
    }
}

/// Forgets a session when its stream is dropped.
struct Registration<H>(Arc<Endpoint<H>>, String);

impl<H> Drop for Registration<H> {
    fn drop(&mut self) {
        self.0.inboxes().remove(&self.1);
    }
}

pub(super) fn route<H: ServerHandler>(site: Arc<Site<H>>) -> MethodRouter {
    get(open::<H>).post(post::<H>).with_state(Arc::new(Endpoint { site, inboxes: Mutex::default() }))
}

async fn open<H: ServerHandler>(State(endpoint): State<Arc<Endpoint<H>>>, OriginalUri(uri): OriginalUri) -> Response {
    let (inbox, mut frames) = mpsc::channel(1);
    let Some(outgoing) = endpoint.site.connect(stream::poll_fn(move |context| frames.poll_recv(context)).boxed())
    else {
        return too_many_sessions();
    };
    let id = uuid::Uuid::new_v4().simple().to_string();
    endpoint.inboxes().insert(id.clone(), inbox);
    let greeting = Event::default().event("endpoint").data(format!("{}?sessionId={id}", uri.path()));
    let messages = stream::unfold((outgoing, Registration(endpoint, id)), async |(mut outgoing, registration)| {
        Some((Event::default().event("message").data(outgoing.next().await?), (outgoing, registration)))
    });
    let events = stream::iter([greeting]).chain(messages).map(Ok::<_, Infallible>);
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}

async fn post<H: ServerHandler>(
    State(endpoint): State<Arc<Endpoint<H>>>,
    Query(query): Query<HashMap<String, String>>,
    body: Body,
) -> Response {
    let frame = match endpoint.site.read_body(body).await {
        Ok(frame) => frame,
        Err(response) => return *response,
    };
    // Clients that try streamable HTTP first fall back on this status.
    let Some(id) = query.get("sessionId") else {
        return refusal(StatusCode::METHOD_NOT_ALLOWED, "open this address with GET, or use /mcp");
    };
    let inbox = endpoint.inboxes().get(id).cloned();
    match inbox {
        Some(inbox) if inbox.send(frame).await.is_ok() => StatusCode::ACCEPTED.into_response(),
        _ => refusal(StatusCode::NOT_FOUND, "this session has ended; open a new one with GET"),
    }
}
