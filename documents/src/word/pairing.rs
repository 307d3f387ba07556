//! Telling which line of an old text each line of a new one continues.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::model::CELL_JOINTS;

const DIFF_TIME: Duration = Duration::from_secs(10);
/// With more pairs to weigh, lines are paired in their order.
const MAX_WEIGHED: usize = 250_000;

fn words(line: &str) -> HashSet<&str> {
    line.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// Lines that would have the same kind of block.
fn shape(line: &str) -> Option<char> {
    line.trim_start().chars().next().filter(|first| CELL_JOINTS.contains(first) || "#->".contains(*first))
}

/// Pairs the lines that differ so that they are most alike.
fn pair_changed(old: &[&str], new: &[&str], (from, to): (Vec<usize>, Vec<usize>), partners: &mut [Option<usize>]) {
    let is_a_row = |line: &str| shape(line).is_some_and(|first| CELL_JOINTS.contains(&first));
    if from.len() * to.len() > MAX_WEIGHED {
        return from
            .iter()
            .zip(to)
            .filter(|(a, b)| is_a_row(old[**a]) == is_a_row(new[*b]))
            .for_each(|(a, b)| partners[b] = Some(*a));
    }
    let (old_words, new_words): (Vec<_>, Vec<_>) =
        (from.iter().map(|at| words(old[*at])).collect(), to.iter().map(|at| words(new[*at])).collect());
    let likeness = |a: usize, b: usize| {
        let shared = old_words[a].intersection(&new_words[b]).count() as f64
            / old_words[a].len().max(new_words[b].len()).max(1) as f64;
        match (old[from[a]], new[to[b]]) {
            (old, new) if is_a_row(old) != is_a_row(new) => -1.0,
            (old, new) => shared + if shape(old) == shape(new) { 0.05 } else { 0.01 },
        }
    };
    let mut best = vec![vec![0.0f64; to.len() + 1]; from.len() + 1];
    for a in (0..from.len()).rev() {
        for b in (0..to.len()).rev() {
            best[a][b] = (likeness(a, b) + best[a + 1][b + 1]).max(best[a + 1][b]).max(best[a][b + 1]);
        }
    }
    let (mut a, mut b) = (0, 0);
    while a < from.len() && b < to.len() {
        if best[a][b] == likeness(a, b) + best[a + 1][b + 1] {
            partners[to[b]] = Some(from[a]);
            (a, b) = (a + 1, b + 1);
        } else if best[a][b] == best[a + 1][b] {
            a += 1;
        } else {
            b += 1;
        }
    }
}

/// For each new line, the index of an old one. They are in order, and an empty line has none.
pub(super) fn partners(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    let filled = |lines: &[&str]| (0..lines.len()).filter(|at| !lines[*at].trim().is_empty()).collect::<Vec<_>>();
    let (from, to) = (filled(old), filled(new));
    let [old_texts, new_texts] =
        [(old, &from), (new, &to)].map(|(lines, places)| places.iter().map(|at| lines[*at]).collect::<Vec<_>>());
    let mut partners = vec![None; new.len()];
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        &old_texts,
        &new_texts,
        Some(Instant::now() + DIFF_TIME),
    );
    let steps: Vec<(DiffTag, Range<usize>, Range<usize>)> = steps.iter().map(|step| step.as_tag_tuple()).collect();
    for group in steps.chunk_by(|a, b| (a.0 == DiffTag::Equal) == (b.0 == DiffTag::Equal)) {
        let olds: Vec<_> = group.iter().flat_map(|(_, old, _)| &from[old.clone()]).copied().collect();
        let news: Vec<_> = group.iter().flat_map(|(.., new)| &to[new.clone()]).copied().collect();
        match group[0].0 {
            DiffTag::Equal => olds.into_iter().zip(news).for_each(|(old, new)| partners[new] = Some(old)),
            _ => pair_changed(old, new, (olds, news), &mut partners),
        }
    }
    partners
}
