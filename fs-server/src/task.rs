//! One blocking operation: whom it is for, its cancellation and its progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Task {
    cancelled: CancellationToken,
    entries: Arc<AtomicU64>,
    /// Which of a proxy's users it is for, if the client is a proxy.
    pub caller: Option<String>,
}

impl Task {
    pub fn new(cancelled: CancellationToken) -> Self {
        Self { cancelled, entries: Arc::default(), caller: None }
    }

    /// A proxy's user has a say only in the changes that were made for them.
    pub fn may_touch(&self, made_for: Option<&str>) -> bool {
        self.caller.is_none() || self.caller.as_deref() == made_for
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
