//! Matching whole lines without regard to their indentation, and explaining a miss.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::clip;
use super::edit::align;
use crate::error::{Error, Result};
use crate::sandbox::spelling::fold;

pub(super) const SHOWN_MATCHES: usize = 5;
const SHOWN_LINES: usize = 12;

pub(super) fn ambiguous(lines: impl Iterator<Item = usize>) -> Error {
    let lines: Vec<_> = lines.map(|line| (line + 1).to_string()).collect();
    Error::Refused(format!(
        "oldText is ambiguous: it occurs more than once (lines {}). Add nearby lines to make it unique.",
        lines.join(", ")
    ))
}

/// The range of the one block of lines that reads like `old`, and `new` indented to fit there.
pub(super) fn find(text: &str, old: &str, new: &str) -> Result<(Range<usize>, String)> {
    let (lines, old_lines): (Vec<_>, Vec<_>) =
        (text.split_terminator('\n').collect(), old.split_terminator('\n').collect());
    if old.trim().is_empty() {
        return Err(miss(&lines, &old_lines));
    }
    // One line of trimmed text stands for each line of the file, so a substring search finds the block in linear time.
    let trimmed = |lines: &[&str]| lines.iter().fold(String::from("\n"), |all, line| all + &fold(line.trim()) + "\n");
    let (haystack, needle) = (trimmed(&lines), trimmed(&old_lines));
    let next = |from: usize| haystack[from..].find(&needle).map(|at| from + at);
    let found = std::iter::successors(next(0), |at| next(at + 1)).take(SHOWN_MATCHES);
    let found: Vec<_> = found.map(|at| haystack[..at].matches('\n').count()).collect();
    let first = match found[..] {
        [] => return Err(miss(&lines, &old_lines)),
        [first] => first,
        _ => return Err(ambiguous(found.into_iter())),
    };
    let length = |lines: &[&str]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    let block = &lines[first..first + old_lines.len()];
    let start = length(&lines[..first]);
    let mut end = start + length(block) - 1;
    let mut new = reindent(block, &old_lines, &new.split('\n').collect::<Vec<_>>());
    if old.ends_with('\n') && end < text.len() {
        end += 1;
    } else if old.ends_with('\n') && new.ends_with('\n') {
        new.pop();
    }
    Ok((start..end, new))
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Indents each new line as far from its counterpart in the file as it is from its counterpart in `old`.
fn reindent(block: &[&str], old: &[&str], new: &[&str]) -> String {
    let width = |line: &str| indent(line).len() as f64;
    let filled: Vec<_> = (0..old.len()).filter(|index| !old[*index].trim().is_empty()).collect();
    let Some(&first) = filled.first() else { return new.join("\n") };
    let letter = |lines: &[&str]| lines.iter().find_map(|line| indent(line).chars().next());
    let (theirs, ours) = (letter(old).or(letter(new)).unwrap_or(' '), letter(block));
    let ours = ours.unwrap_or(theirs);
    let steps = filled
        .windows(2)
        .rev()
        .map(|pair| (width(block[pair[1]]) - width(block[pair[0]])) / (width(old[pair[1]]) - width(old[pair[0]])));
    let scale =
        steps.into_iter().find(|scale| scale.is_finite() && *scale > 0.0).unwrap_or_else(|| match (theirs, ours) {
            (' ', '\t') => 1.0 / new.iter().map(|line| width(line)).filter(|width| *width > 0.0).fold(4.0, f64::min),
            ('\t', ' ') => 4.0,
            _ => 1.0,
        });

    // Often only the first line lacks its indentation, and then the rest means what it says.
    let only_first_differs = filled.len() > 1
        && filled[1..].iter().all(|index| indent(old[*index]) == indent(block[*index]))
        && filled[1..].iter().any(|index| !indent(old[*index]).is_empty());
    let (old_words, new_words): (Vec<_>, Vec<_>) =
        (old.iter().map(|line| line.trim()).collect(), new.iter().map(|line| line.trim()).collect());
    let mut lines = Vec::new();
    for op in align(&old_words, &new_words) {
        let (_, from, to) = op.as_tag_tuple();
        for (index, line) in new[to].iter().enumerate() {
            let near = (from.start + index).min(from.end.saturating_sub(1)).min(old.len() - 1);
            let anchor = filled.partition_point(|index| *index <= near).checked_sub(1).map_or(first, |at| filled[at]);
            lines.push(if *line == old[near] {
                block[near].to_owned()
            } else if only_first_differs && lines.len() > first {
                (*line).to_owned()
            } else if line.trim().is_empty() {
                String::new()
            } else {
                let base = indent(block[anchor]);
                let shift = ((width(line) - width(old[anchor])) * scale).round();
                let kept = &base[..(base.len() as f64 + shift.min(0.0)).max(0.0) as usize];
                format!("{kept}{}{}", ours.to_string().repeat(shift.max(0.0) as usize), &line[indent(line).len()..])
            });
        }
    }
    lines.join("\n")
}

/// Shows the lines that most resemble `old`, judged by the letter pairs that they share.
fn miss(lines: &[&str], old: &[&str]) -> Error {
    fn pairs(line: &str) -> HashSet<&[u8]> {
        clip(line.trim(), 200).as_bytes().windows(2).collect()
    }
    let probes: Vec<_> = old.iter().take(SHOWN_LINES).map(|line| pairs(line)).collect();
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
    let mut message = "oldText was not found. Copy it exactly from the file.".to_owned();
    if let Some((&best, _)) = scores.iter().max_by(|a, b| a.1.total_cmp(b.1).then(b.0.cmp(a.0))) {
        message.push_str(" The nearest lines are:");
        for (number, line) in lines.iter().enumerate().skip(best.saturating_sub(1)).take(probes.len() + 2) {
            message.push_str(&format!("\n{}: {}", number + 1, clip(line, 300)));
        }
    }
    Error::Refused(message)
}
