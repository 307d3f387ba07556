//! Many edits in one pass over the text, where each has one exact place and none depends on another.

use aho_corasick::AhoCorasick;

use super::splice::{Edit, Splice, splices_within};
use super::{ends_lines_in_cr, line_ending};

/// Fewer are as quick one by one.
const MIN_EDITS: usize = 3;

/// `None` if the edits must be made one after another, which also explains any fault.
pub(super) fn splices(text: &str, edits: &[Edit]) -> Option<Vec<Splice>> {
    let is_plain = |edit: &Edit| !edit.old_text.is_empty() && edit.replace_all != Some(true) && edit.line.is_none();
    if edits.len() < MIN_EDITS || !edits.iter().all(is_plain) || ends_lines_in_cr(text.as_bytes()) {
        return None;
    }
    let spans_lines = edits.iter().any(|edit| edit.old_text.contains('\n'));
    let ending = if spans_lines && line_ending(text)? == "CRLF" { "\r\n" } else { "\n" };
    let olds =
        AhoCorasick::new(edits.iter().map(|edit| edit.old_text.replace("\r\n", "\n").replace('\n', ending))).ok()?;
    let mut places = vec![None; edits.len()];
    for found in olds.find_overlapping_iter(text) {
        if places[found.pattern()].replace(found.range()).is_some() {
            return None;
        }
    }
    let mut ordered = Vec::new();
    for (index, (edit, place)) in edits.iter().zip(places).enumerate() {
        let place = place?;
        let new = edit.new_text.replace("\r\n", "\n").replace('\n', ending);
        // A later edit would find its text in this one's too.
        if olds.find_overlapping_iter(&new).any(|found| found.pattern().as_usize() > index) {
            return None;
        }
        let start = text[..place.start].rfind('\n').map_or(0, |newline| newline + 1);
        let last = place.end - 1;
        let end = memchr::memchr(b'\n', &text.as_bytes()[last..]).map_or(text.len(), |newline| last + newline + 1);
        ordered.push((start..end, splices_within(text, start..end, edit).ok()?));
    }
    ordered.sort_by_key(|(lines, _)| lines.start);
    let are_apart = ordered.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start);
    are_apart.then(|| ordered.into_iter().flat_map(|(_, splices)| splices).collect())
}
