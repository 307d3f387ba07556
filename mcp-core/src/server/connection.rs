//! One long-lived connection (stdio, SSE or WebSocket), as a transport that keeps JSON-RPC's promises.

use std::collections::{HashMap, HashSet, VecDeque};
use std::convert::Infallible;

use futures::StreamExt;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, JsonRpcRequest, ProtocolVersion,
    RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Limits;
use super::decode::{self, Decoded, Input, error_json};
use super::guard::Guarded;
use super::outbox::Outbox;
use crate::frame::{Frame, Frames};

/// Requests read ahead while all slots are taken, so that a cancellation behind them is still seen.
const READ_AHEAD: usize = 256;
/// Beyond this many, the questions that a client never answered are forgotten when nothing is running.
const MAX_UNANSWERED: usize = 1024;

pub(super) async fn serve<H: ServerHandler>(handler: Guarded<H>, frames: Frames, outbox: Outbox) {
    let stop = CancellationToken::new();
    let connection = Connection {
        frames,
        outbox,
        limits: handler.shared.limits.clone(),
        stop: stop.clone(),
        open: HashMap::new(),
        waiting: VecDeque::new(),
        waiting_bytes: 0,
        passing: VecDeque::new(),
        batches: HashMap::new(),
        batch_count: 0,
        batches_allowed: false,
        asked: HashSet::new(),
        drain_until: None,
    };
    match handler.serve_with_ct(connection, stop).await {
        Ok(running) => drop(running.waiting().await),
        Err(error) => tracing::debug!("the connection ended before its first request: {error}"),
    }
}

/// A request that is owed a reply.
struct Owed {
    batch: Option<u64>,
    /// A subscription never ends by itself, so a drain does not wait for it.
    endless: bool,
}

#[derive(Default)]
struct Batch {
    outstanding: usize,
    replies: Vec<String>,
}

struct Connection {
    frames: Frames,
    outbox: Outbox,
    limits: Limits,
    stop: CancellationToken,
    /// Both running and waiting requests.
    open: HashMap<RequestId, Owed>,
    waiting: VecDeque<(JsonRpcRequest<ClientRequest>, usize)>,
    waiting_bytes: usize,
    /// Notifications and replies, which need no slot.
    passing: VecDeque<ClientJsonRpcMessage>,
    batches: HashMap<u64, Batch>,
    batch_count: u64,
    batches_allowed: bool,
    /// The server's own requests that await a reply. No other reply passes: rmcp ends a connection that opens with one.
    asked: HashSet<RequestId>,
    drain_until: Option<Instant>,
}

impl Connection {
    fn read(&mut self, frame: Frame) {
        let bytes = match frame {
            Frame::Whole(bytes) => bytes,
            Frame::Oversized(outline) => {
                return self.admit(decode::oversized(outline, self.limits.message_bytes), None, 0);
            }
        };
        match decode::input(&bytes, self.batches_allowed) {
            Input::Single(decoded) => self.admit(*decoded, None, bytes.len()),
            Input::Batch(items) => {
                self.batch_count += 1;
                let batch = Some(self.batch_count);
                // One extra count holds the batch open until all its items are read.
                self.owe(batch);
                for item in items {
                    self.admit(decode::batch_item(item), batch, item.get().len());
                }
                self.deliver(batch, None);
            }
        }
    }

    fn admit(&mut self, decoded: Decoded, batch: Option<u64>, size: usize) {
        match decoded {
            Decoded::Ignored => {}
            Decoded::Refused(error) => {
                self.owe(batch);
                self.deliver(batch, Some(error));
            }
            Decoded::Message(JsonRpcMessage::Request(request)) if self.open.contains_key(&request.id) => {
                let error = ErrorData::invalid_request("a request with this id is still running", None);
                self.admit(Decoded::Refused(error_json(&request.id, &error)), batch, 0);
            }
            Decoded::Message(JsonRpcMessage::Request(request)) if batch.is_none() && !self.has_room() => {
                let error =
                    ErrorData::internal_error("the server is busy with this connection's requests; retry", None);
                self.admit(Decoded::Refused(error_json(&request.id, &error)), batch, 0);
            }
            Decoded::Message(JsonRpcMessage::Request(request)) => {
                self.owe(batch);
                let endless = matches!(request.request, ClientRequest::SubscriptionsListenRequest(_));
                self.open.insert(request.id.clone(), Owed { batch, endless });
                self.waiting_bytes += size;
                self.waiting.push_back((request, size));
            }
            Decoded::Message(JsonRpcMessage::Notification(message)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    if let Some(at) = self.waiting.iter().position(|(request, _)| request.id == *id) {
                        self.take_waiting(at);
                    }
                    self.settle(id, None);
                }
                self.passing.push_back(JsonRpcMessage::Notification(message));
            }
            Decoded::Message(reply) => {
                let id = match &reply {
                    JsonRpcMessage::Response(reply) => Some(&reply.id),
                    JsonRpcMessage::Error(error) => error.id.as_ref(),
                    _ => None,
                };
                // Some clients give a number back as a string, which rmcp tolerates.
                let as_number = id.and_then(|id| id.to_string().parse().ok()).map(RequestId::Number);
                if id.into_iter().chain(&as_number).any(|id| self.asked.remove(id)) {
                    self.passing.push_back(reply);
                }
            }
        }
    }

    fn has_room(&self) -> bool {
        self.waiting.len() < READ_AHEAD && self.waiting_bytes < self.limits.message_bytes
    }

    fn take_waiting(&mut self, at: usize) -> Option<JsonRpcRequest<ClientRequest>> {
        let (request, size) = self.waiting.remove(at)?;
        self.waiting_bytes -= size;
        Some(request)
    }

    fn owe(&mut self, batch: Option<u64>) {
        if let Some(batch) = batch {
            self.batches.entry(batch).or_default().outstanding += 1;
        }
    }

    /// Closes a request, with its reply unless it was cancelled.
    fn settle(&mut self, id: &RequestId, reply: Option<String>) {
        if let Some(owed) = self.open.remove(id) {
            self.deliver(owed.batch, reply);
        }
        if self.asked.len() > MAX_UNANSWERED && self.open.is_empty() {
            self.asked.clear();
        }
    }

    fn deliver(&mut self, batch: Option<u64>, reply: Option<String>) {
        let Some(number) = batch else { return reply.into_iter().for_each(|reply| self.outbox.push(reply)) };
        let batch = self.batches.entry(number).or_default();
        batch.replies.extend(reply);
        batch.outstanding = batch.outstanding.saturating_sub(1);
        if batch.outstanding == 0
            && let Some(batch) = self.batches.remove(&number)
            && !batch.replies.is_empty()
        {
            self.outbox.push(format!("[{}]", batch.replies.join(",")));
        }
    }

    fn end(&mut self) {
        let error = ErrorData::internal_error("the server is shutting down", None);
        for id in self.open.keys().cloned().collect::<Vec<_>>() {
            self.settle(&id, Some(error_json(&id, &error)));
        }
        self.stop.cancel();
    }
}

impl Transport<RoleServer> for Connection {
    type Error = Infallible;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let json = serde_json::to_string(&message);
        let mut unsolicited = None;
        match message {
            JsonRpcMessage::Response(reply) => {
                if let ServerResult::InitializeResult(result) = &reply.result {
                    self.batches_allowed = result.protocol_version == ProtocolVersion::V_2025_03_26;
                }
                let failed = |error| error_json(&reply.id, &ErrorData::internal_error(format!("{error}"), None));
                self.settle(&reply.id, Some(json.unwrap_or_else(failed)));
            }
            JsonRpcMessage::Error(error) => error.id.iter().for_each(|id| {
                self.settle(id, Some(error_json(id, &error.error)));
            }),
            other => {
                if let JsonRpcMessage::Request(request) = other {
                    self.asked.insert(request.id);
                }
                self.deliver(None, json.ok());
                unsolicited = Some(self.outbox.clone());
            }
        }
        async move {
            if let Some(outbox) = unsolicited {
                outbox.room().await;
            }
            Ok(())
        }
    }

    // rmcp drops this future whenever it has something to send, and then calls again. So all state lives in
    // `self`, and a slot that a reply frees needs no signal.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(message) = self.passing.pop_front() {
                return Some(message);
            }
            let drained = self.drain_until.is_some() && self.open.values().all(|owed| owed.endless);
            if drained || self.outbox.is_closed() {
                break;
            }
            let blocked = self.outbox.is_full();
            if !blocked
                && self.open.len() - self.waiting.len() < self.limits.calls_per_connection.max(1)
                && let Some(request) = self.take_waiting(0)
            {
                return Some(JsonRpcMessage::Request(request));
            }
            // An answer that running requests wait for may be behind any number of new ones.
            let may_read = !blocked && self.drain_until.is_none() && (self.has_room() || !self.asked.is_empty());
            let drain_until = self.drain_until;
            let drain_over = async move {
                match drain_until {
                    Some(until) => tokio::time::sleep_until(until).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                frame = self.frames.next(), if may_read => match frame {
                    Some(frame) => self.read(frame),
                    None => self.drain_until = Some(Instant::now() + self.limits.drain),
                },
                () = self.outbox.room(), if blocked => {}
                () = self.outbox.closed() => {}
                () = drain_over => break,
            }
        }
        self.end();
        None
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
