//! The bounds on what a client can make a server hold or wait for.

use std::time::Duration;

use super::backlog::Backlog;

/// A server's limits. Start from [`Limits::default`] and change the fields that you need.
///
/// Besides these, JSON may nest 127 levels deep and a batch may hold 1,000 messages.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Limits {
    /// The largest incoming message. Default: 32 MiB.
    pub message_bytes: usize,
    /// How long a handler may take over one request. Default: 10 minutes.
    pub deadline: Duration,
    /// Requests running at once on one stdio, SSE or WebSocket connection. Further ones wait. Default: 128.
    pub calls_per_connection: usize,
    /// Requests running at once in the whole server. Further ones are refused. Default: 2,048.
    pub calls: usize,
    /// Output that a connection's client has not read. Beyond it, no request is started. Default: 4 MiB.
    pub unread_bytes: usize,
    /// Unread replies in the whole server. Beyond it, a result of over 64 KiB becomes an error. Default: 64 MiB.
    pub backlog: Backlog,
    /// Open HTTP sessions, and as many SSE and WebSocket connections, and subscriptions. Default: 1,024.
    pub sessions: usize,
    /// How long an unused HTTP session is kept. Default: 30 minutes.
    pub session_idle: Duration,
    /// How long running requests may go on after SIGTERM or the end of the input. Default: 30 seconds.
    pub drain: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 32 << 20,
            deadline: Duration::from_secs(600),
            calls_per_connection: 128,
            calls: 2048,
            unread_bytes: 4 << 20,
            backlog: Backlog::new(64 << 20),
            sessions: 1024,
            session_idle: Duration::from_secs(1800),
            drain: Duration::from_secs(30),
        }
    }
}
