//! `/ws`, which carries both MCP and the methods of llmbasedos. Those have no handshake, and start with `mcp.`.

use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use futures::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinSet;

use crate::caller::Caller;
use crate::gate::Gateway;
use crate::outbox::Outbox;
use crate::{llmbasedos, proxy};

const MAX_IN_FLIGHT: usize = 64;

#[derive(serde::Deserialize)]
struct Method<'a> {
    method: std::borrow::Cow<'a, str>,
}

pub async fn serve(socket: WebSocket, gateway: Arc<Gateway>, caller: Caller) {
    let (mut sink, mut frames) = socket.split();
    let (outbox, mut outgoing) = Outbox::new(gateway.backlog(&caller));
    let writing = async {
        while let Some((text, _unread)) = outgoing.recv().await
            && sink.send(Message::text(text)).await.is_ok()
        {}
    };
    let reading = async {
        // Dropping these ends the connection's calls.
        let mut calls = JoinSet::new();
        let mut session = JoinSet::new();
        let mut to_mcp = None;
        while let Some(Ok(frame)) = frames.next().await {
            if !matches!(frame, Message::Text(_) | Message::Binary(_)) {
                continue;
            }
            let bytes = frame.into_data();
            if serde_json::from_slice(&bytes).is_ok_and(|Method { method }| method.starts_with("mcp.")) {
                while calls.try_join_next().is_some()
                    || (calls.len() >= MAX_IN_FLIGHT && calls.join_next().await.is_some())
                {}
                let request: Value = serde_json::from_slice(&bytes).unwrap_or_default();
                calls.spawn(llmbasedos::answer(gateway.clone(), caller.clone(), request, outbox.clone()));
                continue;
            }
            let pipe = to_mcp.get_or_insert_with(|| {
                let (requests, server_reads) = tokio::io::duplex(64 << 10);
                let (server_writes, replies) = tokio::io::duplex(64 << 10);
                let outbox = outbox.clone();
                let server = proxy::server(&gateway, &caller);
                session.spawn(async { drop(server.serve_io(server_reads, server_writes).await) });
                session.spawn(async move {
                    let mut lines = BufReader::with_capacity(1024, replies).lines();
                    while let Ok(Some(line)) = lines.next_line().await
                        && outbox.send(line).await
                    {}
                });
                requests
            });
            // In valid JSON a newline is only white space.
            let line: Vec<_> =
                bytes.iter().map(|byte| if *byte == b'\n' { b'\t' } else { *byte }).chain([b'\n']).collect();
            if pipe.write_all(&line).await.is_err() {
                break;
            }
        }
    };
    tokio::select! { () = reading => {}, () = writing => {} }
}
