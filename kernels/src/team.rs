//! What the threads of one product share.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::BLOCK;
use crate::tokens::Rounded;

/// Room for the rounded tokens, and the counters by which threads share the work. One product uses it at a time.
#[derive(Default)]
pub struct Team {
    rounded: Vec<UnsafeCell<Rounded>>,
    arrived: AtomicUsize,
    meetings: AtomicUsize,
    next_task: AtomicUsize,
}

// SAFETY: threads write different blocks of `rounded`, and meet before any reads them.
unsafe impl Sync for Team {}

impl Team {
    /// Makes room for this many values of tokens.
    pub fn reserve(&mut self, values: usize) {
        let blocks = self.rounded.len().max(values.div_ceil(BLOCK));
        self.rounded.resize_with(blocks, || Rounded::ZERO.into());
    }

    pub(crate) fn rounded(&self, blocks: usize) -> *mut Rounded {
        UnsafeCell::raw_get(self.rounded[..blocks].as_ptr())
    }

    /// Waits for all the threads, and starts the tasks from 0.
    pub(crate) fn meet(&self, threads: usize) {
        let meeting = self.meetings.load(Ordering::Acquire);
        if self.arrived.fetch_add(1, Ordering::AcqRel) + 1 == threads {
            self.arrived.store(0, Ordering::Relaxed);
            self.next_task.store(0, Ordering::Relaxed);
            self.meetings.fetch_add(1, Ordering::Release);
        }
        while self.meetings.load(Ordering::Acquire) == meeting {
            std::hint::spin_loop();
        }
    }

    pub(crate) fn take_task(&self) -> usize {
        self.next_task.fetch_add(1, Ordering::Relaxed)
    }
}
