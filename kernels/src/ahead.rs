//! Fetching the next task's weights while this one's are multiplied.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

/// Rows are read across, which the CPU does not foresee. A burst of fetches would stall it, so they are spread out.
pub(crate) struct Ahead {
    pub next: *const u8,
    /// The bytes between two fetches, which are at most a cache line.
    pub step: usize,
}

impl Ahead {
    /// Each call of [`Self::fetch`] makes this many fetches.
    pub const fn fetches(bits: usize) -> usize {
        bits - 1
    }

    #[inline(always)]
    pub fn fetch<const BITS: usize>(&mut self) {
        for _ in 0..Self::fetches(BITS) {
            // SAFETY: a prefetch reads nothing, so any address will do.
            unsafe { _mm_prefetch(self.next.cast(), _MM_HINT_T1) };
            self.next = self.next.wrapping_add(self.step);
        }
    }
}
