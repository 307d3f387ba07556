//! The part of a text that best matches a request.

use std::collections::{BTreeSet, HashSet};

use super::terms::{self, Term};
use plumbing::text::clip;

const LINE_BYTES: usize = 240;
const MAX_HITS: usize = 6;
const GAP: &str = "…\n";
const WORKBOOKS: &[&str] = &[".xlsx", ".xlsm", ".xls", ".ods"];
const DELIMITED: &[&str] = &[".csv", ".tsv"];

fn has_ending(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.to_ascii_lowercase().ends_with(ending))
}

/// The lines of an excerpt or a text that have something on them.
fn filled(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.trim_matches('…').trim()).filter(|line| !line.is_empty())
}

/// Says which part of `whole` an excerpt is. Without `is_all`, the file goes on beyond that.
pub(super) fn part(path: &str, excerpt: &str, whole: &str, is_all: bool) -> String {
    let (unit, count): (_, fn(&str) -> usize) = match path {
        _ if has_ending(path, DELIMITED) => ("rows", |text| filled(text).count().saturating_sub(1)),
        // Each sheet has a header, and a rule under that.
        _ if has_ending(path, WORKBOOKS) => ("rows", |text| {
            let starting = |start| filled(text).filter(|line| line.starts_with(start)).count();
            starting("|").saturating_sub(2 * starting("|-").max(starting("| -")))
        }),
        _ => ("lines", |text| filled(text).count()),
    };
    let (shown, all) = (count(excerpt), format!("{}{}", if is_all { "" } else { "over " }, count(whole)));
    let is_the_start = filled(excerpt).zip(filled(whole)).all(|(ours, its)| its.starts_with(ours));
    if is_the_start && shown > 0 { format!("{unit} 1 to {shown} of {all}") } else { format!("{shown} of {all} {unit}") }
}

/// The pages, sheets or slides that an excerpt's lines are on.
pub(super) fn places(excerpt: &str, document: &documents::Text) -> Vec<String> {
    let (mut places, mut at) = (Vec::<String>::new(), 0);
    for line in filled(excerpt) {
        at += document.markdown[at..].find(line).unwrap_or(0);
        let place = document.place_at(at).filter(|place| line.trim_matches(['[', ']']) != *place);
        places.extend(place.filter(|place| places.last().is_none_or(|last| last != place)).map(str::to_owned));
    }
    places
}

fn mask_of(line: &str, terms: &[Term]) -> u32 {
    let lower = line.to_lowercase();
    terms::mask(terms, |term| term.find(lower.as_bytes()).is_some())
}

/// Of a long line, the part around its first match.
fn window(line: &str, terms: &[Term]) -> String {
    if line.len() <= LINE_BYTES {
        return format!("{line}\n");
    }
    let lower = line.to_ascii_lowercase();
    let found = terms.iter().filter_map(|term| term.find(lower.as_bytes())).min().unwrap_or(0);
    let start = line.floor_char_boundary(found.saturating_sub(LINE_BYTES / 4));
    format!("{}{}…\n", if start > 0 { "…" } else { "" }, clip(&line[start..], LINE_BYTES))
}

/// The lines with the weightiest terms and those around them, or else the start, within `budget` bytes.
pub(super) fn excerpt(text: &str, terms: &[Term], weights: &[f64], budget: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    let masks: Vec<_> = lines.iter().map(|line| mask_of(line, terms)).collect();
    // A word that is on every line of a log says nothing about which to show.
    let weight =
        |bit: usize| weights[bit] / (masks.iter().filter(|mask| *mask >> bit & 1 == 1).count().max(1) as f64).sqrt();
    let weights: Vec<_> = (0..terms.len()).map(weight).collect();
    let scored = masks.iter().enumerate().filter(|(_, mask)| **mask != 0);
    let mut hits: Vec<_> = scored.map(|(index, mask)| (terms::weigh(*mask, &weights), index)).collect();
    hits.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = hits.first().map_or(0.0, |hit| hit.0);
    let hits: Vec<_> = hits.iter().take_while(|hit| hit.0 >= best / 3.0).take(MAX_HITS).map(|hit| hit.1).collect();

    // The first line is often a title, or names a table's columns.
    let mut wanted: Vec<_> = hits.iter().copied().chain([0]).collect();
    for distance in 1..=2 {
        wanted.extend(hits.iter().flat_map(|hit| [hit + distance, hit.saturating_sub(distance)]));
    }
    if hits.is_empty() {
        wanted.extend(1..budget);
    }
    let mut shown = BTreeSet::new();
    let mut shapes = HashSet::new();
    let mut room = budget;
    for index in wanted.into_iter().filter(|index| *index < lines.len()) {
        let line = window(lines[index], terms);
        // Around a match, lines that differ only in their numbers are one line.
        let is_new = shapes.insert(line.replace(|letter: char| letter.is_ascii_digit(), "")) || line.len() < 12;
        if shown.contains(&index) || !(is_new || hits.is_empty() || hits.contains(&index)) {
            continue;
        } else if line.len() > room && !shown.is_empty() {
            break;
        }
        room = room.saturating_sub(line.len() + GAP.len());
        shown.insert(index);
    }
    let mut excerpt = String::new();
    let mut next = 0;
    for index in shown {
        excerpt.extend([if index > next { GAP } else { "" }, &window(lines[index], terms)]);
        next = index + 1;
    }
    excerpt + if next < lines.len() { GAP } else { "" }
}

/// The rows that have a term, less those whose terms weigh little beside the best one's.
fn matching<'a>(rows: &[&'a str], terms: &[Term], weights: &[f64]) -> Vec<&'a str> {
    let scores: Vec<_> = rows.iter().map(|row| terms::weigh(mask_of(row, terms), weights)).collect();
    let least = scores.iter().copied().fold(0.0, f64::max) / 4.0;
    rows.iter().zip(scores).filter(|(_, score)| *score > least).map(|(row, _)| *row).collect()
}

/// Of a table, the names of its columns and the rows that match, if some do and others do not. A small model that is
/// shown the others too takes a value from the wrong one.
pub(super) fn rows(path: &str, text: &str, terms: &[Term], weights: &[f64]) -> Option<String> {
    if has_ending(path, WORKBOOKS) {
        return sheet_rows(text, terms, weights);
    }
    has_ending(path, DELIMITED).then_some(())?;
    let (columns, body) = text.split_once('\n')?;
    let matching = matching(&body.lines().collect::<Vec<_>>(), terms, weights);
    (1..body.lines().count())
        .contains(&matching.len())
        .then(|| format!("{}\n{}\n{GAP}", columns.trim_end(), matching.join("\n")))
}

/// The same for a workbook, in which each sheet is its mark and a Markdown table.
fn sheet_rows(text: &str, terms: &[Term], weights: &[f64]) -> Option<String> {
    let blocks: Vec<_> = text.split("\n\n").collect();
    let mut shown = String::new();
    for [mark, table] in blocks.array_windows().filter(|[_, table]| table.starts_with('|')) {
        let lines: Vec<_> = table.lines().collect();
        // Under a row of the columns' letters, whose first cell is empty, come their names.
        let (head, body) = lines.split_at(lines.len().min(if table.starts_with("|  |") { 3 } else { 2 }));
        let matching = matching(body, terms, weights);
        if !matching.is_empty() {
            shown += &format!("{mark}\n{}\n{}\n{GAP}", head.join("\n"), matching.join("\n"));
        }
    }
    Some(shown).filter(|shown| !shown.is_empty())
}
