//! Cancellation and progress of one blocking operation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Task {
    cancelled: CancellationToken,
    entries: Arc<AtomicU64>,
}

impl Task {
    pub fn new(cancelled: CancellationToken) -> Self {
        Self { cancelled, entries: Arc::default() }
    }

    pub fn check(&self) -> Result<()> {
        if self.cancelled.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Counts entries as visited.
    pub fn advance(&self, entries: usize) -> Result<()> {
        self.entries.fetch_add(entries as u64, Ordering::Relaxed);
        self.check()
    }

    pub fn entries(&self) -> u64 {
        self.entries.load(Ordering::Relaxed)
    }
}
