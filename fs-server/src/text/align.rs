//! Lining two lists of lines up.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

pub(super) fn align(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + Duration::from_secs(2)))
}
