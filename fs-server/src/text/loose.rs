//! Matching whole lines without regard to their indentation, and explaining a miss.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::indent::reindent;
use crate::confinement::spelling::fold;
use crate::error::{Error, Result};
use plumbing::text::clip;

pub(super) const COUNTED_MATCHES: usize = 10_000;
const SHOWN_MATCHES: usize = 10;
const SHOWN_LINES: usize = 12;

/// `starts` are the places in `text`, up to [`COUNTED_MATCHES`].
pub(super) fn ambiguous(text: &str, starts: &[usize]) -> Error {
    let line = |start: &usize| (memchr::memchr_iter(b'\n', &text.as_bytes()[..*start]).count() + 1).to_string();
    let lines: Vec<_> = starts.iter().take(SHOWN_MATCHES).map(line).collect();
    Error::Ambiguous(format!(
        "oldText is ambiguous: it occurs more than once, in {}{} places (lines {}{}). \
         Add nearby lines to make it unique, or give line, or set replaceAll.",
        if starts.len() == COUNTED_MATCHES { "at least " } else { "" },
        starts.len(),
        lines.join(", "),
        if starts.len() > SHOWN_MATCHES { ", …" } else { "" }
    ))
}

/// The range of the one block of lines that reads like `old`, and `new` indented to fit there.
pub(super) fn find(text: &str, old: &str, new: &str) -> Result<Option<(Range<usize>, String)>> {
    let (lines, old_lines): (Vec<_>, Vec<_>) =
        (text.split_terminator('\n').collect(), old.split_terminator('\n').collect());
    if old.trim().is_empty() {
        return Ok(None);
    }
    // One line of trimmed text stands for each line of the file, so a substring search finds the block in linear time.
    let trimmed = |lines: &[&str]| lines.iter().fold(String::from("\n"), |all, line| all + &fold(line.trim()) + "\n");
    let haystack = trimmed(&lines);
    let needle = trimmed(&old_lines);
    let next = |from: usize| haystack[from..].find(&needle).map(|at| from + at);
    let found: Vec<_> = std::iter::successors(next(0), |at| next(at + 1)).take(COUNTED_MATCHES).collect();
    let first = match found[..] {
        [] => return Ok(None),
        [at] => haystack[..at].matches('\n').count(),
        _ => return Err(ambiguous(&haystack, &found)),
    };
    let length = |lines: &[&str]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    let block = &lines[first..first + old_lines.len()];
    let start = length(&lines[..first]);
    let mut end = start + length(block) - 1;
    let mut new = reindent(block, &old_lines, &new.split('\n').collect::<Vec<_>>());
    if old.ends_with('\n') && end < text.len() {
        // The line after the block stays a line of its own.
        end += usize::from(new.is_empty() || new.ends_with('\n'));
    } else if old.ends_with('\n') && new.ends_with('\n') {
        new.pop();
    }
    Ok(Some((start..end, new)))
}

pub(super) fn miss(text: &str, old: &str) -> Error {
    Error::NoMatch(format!("oldText was not found. Copy it exactly from the file.{}", nearest_lines(text, old)))
}

/// A sentence with the lines that most resemble `old`, judged by the letter pairs that they share.
pub(super) fn nearest_lines(text: &str, old: &str) -> String {
    let lines: Vec<_> = text.split_terminator('\n').collect();
    fn pairs(line: &str) -> HashSet<&[u8]> {
        clip(line.trim(), 200).as_bytes().windows(2).collect()
    }
    let probes: Vec<_> = old.split_terminator('\n').take(SHOWN_LINES).map(pairs).collect();
    let mut scores = HashMap::<usize, f64>::new();
    for (number, line) in lines.iter().enumerate().take(200_000) {
        let line = pairs(line);
        for (index, probe) in probes.iter().enumerate() {
            let shared = probe.intersection(&line).count();
            if shared > 0 {
                *scores.entry(number.saturating_sub(index)).or_default() +=
                    shared as f64 / (probe.len() + line.len()) as f64;
            }
        }
    }
    let mut message = String::new();
    if let Some((&best, _)) = scores.iter().max_by(|a, b| a.1.total_cmp(b.1).then(b.0.cmp(a.0))) {
        message.push_str(" The nearest lines are:");
        for (number, line) in lines.iter().enumerate().skip(best.saturating_sub(1)).take(probes.len() + 2) {
            message.push_str(&format!("\n{}: {}", number + 1, clip(line, 300)));
        }
    }
    message
}
