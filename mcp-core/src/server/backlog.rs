//! The replies that clients have yet to read, over all connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rmcp::ErrorData;
use serde::Serialize;

/// A reply of at most this size always goes out, so that a client learns what came of a change.
pub(super) const SMALL_REPLY_BYTES: usize = 64 << 10;

/// A count of unread bytes, with a limit. Servers that are given clones of one share it.
#[derive(Debug, Clone)]
pub struct Backlog {
    bytes: Arc<AtomicUsize>,
    limit: usize,
}

/// Bytes that count as unread until this is dropped.
#[derive(Debug)]
pub struct Unread {
    total: Arc<AtomicUsize>,
    bytes: usize,
}

impl Drop for Unread {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::SeqCst);
    }
}

impl Backlog {
    /// An empty one, which is full beyond `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { bytes: Arc::default(), limit }
    }

    /// Counts a reply that is on its way.
    pub fn hold(&self, bytes: usize) -> Unread {
        self.bytes.fetch_add(bytes, Ordering::SeqCst);
        Unread { total: self.bytes.clone(), bytes }
    }

    /// The error to send in place of `result`, if that is large and the backlog is full.
    pub fn admit(&self, result: &impl Serialize) -> Result<(), ErrorData> {
        let is_small = || serde_json::to_writer(&mut vec![0; SMALL_REPLY_BYTES][..], result).is_ok();
        if self.bytes.load(Ordering::SeqCst) <= self.limit || is_small() {
            return Ok(());
        }
        let why = format!(
            "the request ran, but its result was dropped: {} MiB of earlier replies are unread",
            self.limit >> 20
        );
        Err(ErrorData::internal_error(why, None))
    }

    /// `chunk`, which counts for as long as any part of it is kept.
    pub(super) fn counted(&self, chunk: bytes::Bytes) -> bytes::Bytes {
        struct Counted(bytes::Bytes, #[expect(dead_code, reason = "it is kept for its drop")] Unread);
        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        if chunk.len() <= SMALL_REPLY_BYTES {
            return chunk;
        }
        let unread = self.hold(chunk.len());
        bytes::Bytes::from_owner(Counted(chunk, unread))
    }
}
