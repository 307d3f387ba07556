//! Bounding the replies that a session keeps for a client that resumes a broken stream.
//!
//! rmcp keeps every reply for a minute and walks them all at each message, so a busy session grows ever slower.

use parking_lot::Mutex;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

/// How many of a session's sent replies can be asked for again. One that is not yet sent does not count.
const KEPT: usize = 32;

pub(super) struct Replays {
    sessions: Arc<LocalSessionManager>,
    sent: Mutex<HashMap<String, VecDeque<u64>>>,
}

/// The stream that an event belongs to. Its id is `INDEX/STREAM`.
pub(super) fn stream_of(event: &[u8]) -> Option<u64> {
    let id = event.rsplit(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"id: "))?;
    str::from_utf8(id).ok()?.split_once('/')?.1.parse().ok()
}

impl Replays {
    pub fn new(sessions: Arc<LocalSessionManager>) -> Self {
        Self { sessions, sent: Mutex::default() }
    }

    /// Notes that a stream was sent to its end, and drops the oldest such.
    pub async fn sent(self: Arc<Self>, session: String, stream: u64) {
        let (handle, oldest) = {
            let live = self.sessions.sessions.read().await;
            let mut sent = self.sent.lock();
            if sent.len() > 2 * live.len() {
                sent.retain(|session, _| live.contains_key(session.as_str()));
            }
            let handle = live.get(session.as_str()).cloned();
            let streams = sent.entry(session).or_default();
            streams.push_back(stream);
            (handle, (streams.len() > KEPT).then(|| streams.pop_front()).flatten())
        };
        if let Some((handle, oldest)) = handle.zip(oldest) {
            // It fails only if the session has ended, and its replies with it.
            let _ = handle.close_request_wise_channel(oldest).await;
        }
    }
}
