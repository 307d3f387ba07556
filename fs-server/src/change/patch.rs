//! The stretches in which two versions of a file differ, so that the journal need keep only those.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::journal::record::Patch;

const LONG_LINE: usize = 4096;
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Lines, with long ones cut where their content says, so that the cuts are the same on both sides of an edit.
fn pieces(bytes: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).chain([bytes.len()]) {
        if end - start > LONG_LINE {
            let mut hash = 0u32;
            let line = start..end;
            for at in line {
                hash = (hash << 1).wrapping_add(u32::from(bytes[at]).wrapping_mul(0x9E37_79B1));
                if hash >> 23 == 0 && at > start + 32 {
                    pieces.push(&bytes[start..at]);
                    start = at;
                }
            }
        }
        pieces.push(&bytes[start..end]);
        start = end;
    }
    pieces
}

/// The patch that leads from `new` back to `old`, and the old bytes of its hunks.
pub(super) fn between(old: &[u8], new: &[u8]) -> (Patch, Vec<u8>) {
    let old_pieces = pieces(old);
    let new_pieces = pieces(new);
    let deadline = Some(Instant::now() + DIFF_TIME);
    let mut hunks = Vec::new();
    let mut kept = Vec::new();
    let mut at = 0;
    for op in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_pieces, &new_pieces, deadline) {
        let (tag, from, to) = op.as_tag_tuple();
        let new_length = new_pieces[to].iter().map(|piece| piece.len()).sum();
        if tag != DiffTag::Equal {
            let replaced = old_pieces[from].concat();
            hunks.push((at, new_length, replaced.len()));
            kept.extend(replaced);
        }
        at += new_length;
    }
    let mut patch = Patch { before: blake3::hash(old).to_hex().to_string(), hunks };
    // An undo depends on this patch, so it is tried now.
    if revert(&patch, new, &kept).is_none() {
        patch.hunks = vec![(0, new.len(), old.len())];
        kept = old.to_vec();
    }
    (patch, kept)
}

/// The old file, or `None` if these are not the bytes that the patch belongs to.
pub(super) fn revert(patch: &Patch, new: &[u8], mut kept: &[u8]) -> Option<Vec<u8>> {
    let mut old = Vec::with_capacity(new.len() + kept.len());
    let mut done = 0;
    for (start, new_length, old_length) in &patch.hunks {
        old.extend_from_slice(new.get(done..*start)?);
        old.extend_from_slice(kept.split_off(..*old_length)?);
        done = start.checked_add(*new_length)?;
    }
    old.extend_from_slice(new.get(done..)?);
    (blake3::hash(&old).to_hex().as_str() == patch.before).then_some(old)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_at_both_ends_of_one_long_line_keep_little() {
        let middle: String = (0..40_000).map(|number| format!("\"k{number}\":{number},")).collect();
        let old = format!("{{a,{middle}y}}");
        let new = format!("{{bb,{middle}z}}");
        let (patch, kept) = between(old.as_bytes(), new.as_bytes());
        assert!(kept.len() < 10_000, "{}", kept.len());
        assert_eq!(revert(&patch, new.as_bytes(), &kept).unwrap(), old.as_bytes());
        assert_eq!(revert(&patch, old.as_bytes(), &kept), None);
    }
}
