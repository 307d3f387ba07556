//! Finding columns of running text, which are read one after the other. Anything else is read across.

use std::collections::BTreeMap;
use std::ops::Range;

use super::lines::{self, Frame, Line, Phrase};
use super::words::Word;

const MIN_LINES: usize = 4;
/// In ems.
const MIN_WIDTH: f64 = 9.0;
const MAX_DEPTH: usize = 8;

/// A part of a page that is read from top to bottom.
pub(super) struct Region {
    pub lines: Vec<Line>,
    pub is_a_column: bool,
}

fn is_running_text(phrase: &Phrase) -> bool {
    let letters = phrase.words.iter().flat_map(|word| word.text.chars());
    phrase.width() >= MIN_WIDTH * phrase.words[0].size
        && letters.map(|letter| if letter.is_alphabetic() { 1 } else { -2 }).sum::<i32>() > 0
}

/// Whether running text fills this side of a gutter.
fn is_a_column(side: &[&Phrase]) -> bool {
    let mut widths: Vec<_> =
        side.iter().filter(|phrase| is_running_text(phrase)).map(|phrase| phrase.width()).collect();
    widths.sort_by(f64::total_cmp);
    let usual = widths.get(widths.len() * 3 / 4).copied().unwrap_or(0.0);
    let full: Vec<_> = widths.iter().filter(|width| **width >= 0.8 * usual).collect();
    full.len() >= MIN_LINES
        && full.into_iter().sum::<f64>() > 0.5 * side.iter().map(|phrase| phrase.width()).sum::<f64>()
}

/// The lines of `band` that form two columns around `gutter`, if any do.
fn divided(lines: &[Line], band: Range<usize>, gutter: f64) -> Option<Range<usize>> {
    // What stands above or below the running text, such as a total and its amount, is read across.
    let has_text = |index: &usize| {
        let phrases = &lines[*index].phrases;
        let is_across = phrases[0].left < gutter && phrases[phrases.len() - 1].left > gutter;
        let is_near = *index > 0 && lines[*index].leading(&lines[index - 1]) < 1.6;
        let is_words = |phrase: &Phrase| {
            phrase.words.iter().any(|word| word.text.chars().filter(|letter| letter.is_alphabetic()).count() > 3)
        };
        (phrases.iter().any(is_running_text) && phrases.iter().all(is_words)) || (!is_across && is_near)
    };
    let band = band.clone().find(has_text)?..band.clone().rfind(has_text)? + 1;
    let mut phrases: Vec<_> = lines[band.clone()].iter().flat_map(|line| &line.phrases).collect();
    phrases.sort_by_key(|phrase| phrase.words[0].order);
    // A table is drawn row by row, and so changes sides in each.
    let changes = phrases.array_windows().filter(|[a, b]| (a.left < gutter) != (b.left < gutter)).count();
    let (left, right): (Vec<_>, Vec<_>) = phrases.into_iter().partition(|phrase| phrase.left < gutter);
    (changes <= 2 + band.len() / 8 && is_a_column(&left) && is_a_column(&right)).then_some(band)
}

/// The gutter that parts the most lines, and those lines.
fn find_gutter(lines: &[Line]) -> Option<(f64, Range<usize>)> {
    let mut starts = BTreeMap::<i64, usize>::new();
    for phrase in lines.iter().flat_map(|line| &line.phrases).filter(|phrase| is_running_text(phrase)) {
        *starts.entry((phrase.left / 2.0).floor() as i64).or_default() += 1;
    }
    let mut found = Vec::new();
    for (start, _) in starts.into_iter().filter(|(_, count)| *count >= MIN_LINES / 2) {
        let gutter = start as f64 * 2.0 - 1.0;
        let is_crossed = |line: &Line| line.phrases.iter().any(|phrase| phrase.left < gutter && gutter < phrase.right);
        let mut first = 0;
        for band in lines.split(is_crossed) {
            found.extend(divided(lines, first..first + band.len(), gutter).map(|band| (gutter, band)));
            first += band.len() + 1;
        }
    }
    found.into_iter().rev().max_by_key(|(_, band)| band.len())
}

fn divide(mut lines: Vec<Line>, frame: &Frame, is_a_column: bool, depth: usize, regions: &mut Vec<Region>) {
    let Some((gutter, band)) = find_gutter(&lines).filter(|_| depth < MAX_DEPTH) else {
        return regions.extend((!lines.is_empty()).then_some(Region { lines, is_a_column }));
    };
    let below = lines.split_off(band.end);
    let words = lines.drain(band).flat_map(|line| line.phrases).flat_map(|phrase| phrase.words);
    let (first, second): (Vec<Word>, Vec<Word>) =
        words.partition(|word| (word.left < gutter) != frame.is_right_to_left);
    for (lines, is_a_column) in
        [(lines, is_a_column), (lines::of(first, frame), true), (lines::of(second, frame), true), (below, is_a_column)]
    {
        divide(lines, frame, is_a_column, depth + 1, regions);
    }
}

/// In the order in which they are read.
pub(super) fn regions(words: Vec<Word>, frame: &Frame) -> Vec<Region> {
    let mut regions = Vec::new();
    divide(lines::of(words, frame), frame, false, 0, &mut regions);
    regions
}
