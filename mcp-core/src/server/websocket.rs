//! `/ws`: one JSON-RPC message in each WebSocket message.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use futures::{SinkExt, StreamExt, stream};
use rmcp::ServerHandler;
use tokio::sync::mpsc;

use super::access::Expiry;
use super::outbox::Outgoing;
use super::site::{Site, too_many_sessions};
use crate::frame::Frame;

pub(super) fn route<H: ServerHandler>(site: Arc<Site<H>>) -> MethodRouter {
    get(upgrade::<H>).with_state(site)
}

async fn upgrade<H: ServerHandler>(
    State(site): State<Arc<Site<H>>>,
    extensions: http::Extensions,
    upgrade: WebSocketUpgrade,
) -> Response {
    let (inbox, mut frames) = mpsc::channel(1);
    let expiry = extensions.get::<Expiry>().copied();
    let is_admitted = move |_: &Frame| std::future::ready(expiry.is_none_or(|Expiry(end)| SystemTime::now() < end));
    let frames = stream::poll_fn(move |context| frames.poll_recv(context)).take_while(is_admitted);
    let Some(outgoing) = site.connect(frames.boxed()) else {
        return too_many_sessions();
    };
    // A message is buffered whole. Up to twice the limit it gets an error; beyond, the connection is closed.
    let limit = site.handlers.shared.limits.message_bytes;
    upgrade
        .protocols(["mcp"])
        .read_buffer_size(8 * 1024)
        .max_message_size(limit.saturating_mul(2))
        .max_frame_size(limit.saturating_mul(2))
        .on_upgrade(move |socket| site.lifecycle.track(relay(socket, inbox, outgoing, limit)))
}

async fn relay(socket: WebSocket, inbox: mpsc::Sender<Frame>, mut outgoing: Outgoing, limit: usize) {
    let (mut sink, mut messages) = socket.split();
    let reading = async {
        while let Some(Ok(message)) = messages.next().await {
            if matches!(message, Message::Text(_) | Message::Binary(_)) {
                let _ = inbox.send(Frame::limited(message.into_data(), limit)).await;
            }
        }
    };
    let writing = async {
        while let Some(message) = outgoing.next().await {
            if sink.send(Message::text(message)).await.is_err() {
                return;
            }
        }
        let _ = sink.close().await;
    };
    tokio::select! { () = reading => {}, () = writing => {} }
}
