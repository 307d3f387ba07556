//! The streams of a session's requests, and the replies that it keeps for a client that resumes a broken one.
//!
//! rmcp keeps every reply for a minute and walks them all at each message, so a busy session would grow ever slower.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::task::{Poll, ready};

use axum::body::{Body, BodyDataStream};
use bytes::Bytes;
use futures::StreamExt;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

/// How many of a session's sent replies can be asked for again. One that is not yet sent does not count.
const KEPT: usize = 32;
/// All sessions' replies that are larger than this, sent or not, share [`KEPT_BYTES`].
const LARGE_BYTES: usize = 4096;
const KEPT_BYTES: usize = 32 << 20;

pub(super) struct Replays {
    sessions: Arc<LocalSessionManager>,
    /// Each session's requests that have no reply yet.
    running: Mutex<HashSet<(String, RequestId)>>,
    sent: Mutex<HashMap<String, VecDeque<u64>>>,
    large: Mutex<Large>,
}

#[derive(Default)]
struct Large {
    /// Each one's session, stream and size, the oldest first.
    replies: VecDeque<(String, u64, usize)>,
    bytes: usize,
}

/// Keeps a request's id taken, since rmcp would give its reply to a second request with the same one.
pub(super) struct Running {
    replays: Arc<Replays>,
    key: (String, RequestId),
}

impl Drop for Running {
    fn drop(&mut self) {
        self.replays.running.lock().remove(&self.key);
    }
}

/// A stream whose reply is still to come. If its client goes away, it is read on, so that the reply is counted.
struct Awaited(Option<(BodyDataStream, Running)>);

impl Drop for Awaited {
    fn drop(&mut self) {
        if let (Some((mut chunks, running)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move {
                while let Some(Ok(chunk)) = chunks.next().await {
                    running.note(&chunk);
                }
            });
        }
    }
}

/// The stream that an event belongs to. Its id is `INDEX/STREAM`.
fn stream_of(event: &[u8]) -> Option<u64> {
    let id = event.rsplit(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"id: "))?;
    str::from_utf8(id).ok()?.split_once('/')?.1.parse().ok()
}

impl Running {
    /// If `chunk` is the reply, counts it and returns its stream.
    fn note(&self, chunk: &Bytes) -> Option<u64> {
        let is_reply =
            [&b"\"result\":"[..], b"\"error\":"].iter().any(|key| memchr::memmem::find(chunk, key).is_some());
        let stream = is_reply.then(|| stream_of(chunk))??;
        if chunk.len() > LARGE_BYTES {
            let mut large = self.replays.large.lock();
            large.bytes += chunk.len();
            while large.bytes > KEPT_BYTES
                && let Some((session, oldest, bytes)) = large.replies.pop_front()
            {
                large.bytes -= bytes;
                tokio::spawn(self.replays.clone().forget(session, oldest));
            }
            large.replies.push_back((self.key.0.clone(), stream, chunk.len()));
        }
        Some(stream)
    }

    /// Frees the request's id as soon as its reply is on the way, and notes when that has been sent.
    pub fn follow(self, body: Body) -> Body {
        let replays = self.replays.clone();
        let session = self.key.0.clone();
        let mut awaited = Awaited(Some((body.into_data_stream(), self)));
        let mut answered = None;
        Body::from_stream(futures::stream::poll_fn(move |context| {
            if let Some((chunks, running)) = &mut awaited.0 {
                let chunk = ready!(chunks.poll_next_unpin(context));
                if let Some(stream) = chunk.as_ref().and_then(|chunk| running.note(chunk.as_ref().ok()?)) {
                    answered = awaited.0.take().map(|(chunks, _)| (chunks, stream));
                }
                return Poll::Ready(chunk);
            }
            let Some((chunks, stream)) = &mut answered else { return Poll::Ready(None) };
            let chunk = ready!(chunks.poll_next_unpin(context));
            if chunk.is_none() {
                tokio::spawn(replays.clone().sent(session.clone(), *stream));
                answered = None;
            }
            Poll::Ready(chunk)
        }))
    }
}

impl Replays {
    pub fn new(sessions: Arc<LocalSessionManager>) -> Self {
        Self { sessions, running: Mutex::default(), sent: Mutex::default(), large: Mutex::default() }
    }

    /// `None` if the session has a request with this id running.
    pub fn begin(self: &Arc<Self>, session: &str, id: &RequestId) -> Option<Running> {
        let key = (session.to_owned(), id.clone());
        let is_new = self.running.lock().insert(key.clone());
        is_new.then(|| Running { replays: self.clone(), key })
    }

    /// Notes that a stream was sent to its end, and drops the oldest such.
    async fn sent(self: Arc<Self>, session: String, stream: u64) {
        let oldest = {
            let live = self.sessions.sessions.read().await;
            let mut sent = self.sent.lock();
            if sent.len() > 2 * live.len() {
                sent.retain(|session, _| live.contains_key(session.as_str()));
            }
            let streams = sent.entry(session.clone()).or_default();
            streams.push_back(stream);
            (streams.len() > KEPT).then(|| streams.pop_front()).flatten()
        };
        if let Some(oldest) = oldest {
            self.forget(session, oldest).await;
        }
    }

    async fn forget(self: Arc<Self>, session: String, stream: u64) {
        let handle = self.sessions.sessions.read().await.get(session.as_str()).cloned();
        if let Some(handle) = handle {
            // It fails only if the session or the stream has ended, and the reply with it.
            let _ = handle.close_request_wise_channel(stream).await;
        }
    }
}
