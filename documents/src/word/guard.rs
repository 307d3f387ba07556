//! The one check of every change: the new file is read, and must say what was asked for.

use super::labels::{self, after_marker, is_a_joint};
use super::model::LINE_JOINTS;
use crate::error::{Result, cannot};

/// `line` without the numbers of its notes.
fn without_note_numbers(line: &str) -> String {
    let mut parts = line.split("[^");
    let first = parts.next().unwrap_or_default();
    [first]
        .into_iter()
        .chain(parts.map(|part| part.trim_start_matches(|letter: char| letter.is_ascii_digit())))
        .collect::<Vec<_>>()
        .join("[^")
}

/// What a line says, whatever its blanks. With `is_renumbered`, without the numbers that Word counts itself.
fn essence(line: &str, is_renumbered: bool) -> Vec<String> {
    let one = |text: &str| {
        let text = text.replace(super::marks::BOLD, "").split_whitespace().collect::<Vec<_>>().join(" ");
        let (hashes, rest) = text.split_at(text.len() - text.trim_start_matches('#').len());
        if is_renumbered { format!("{hashes} {}", without_note_numbers(after_marker(rest).trim())) } else { text }
    };
    let Some(mut cells) = labels::cells(line, 0) else { return vec![one(line)] };
    cells.truncate(
        cells.iter().rposition(|cell| !cell.is_empty() && cell != crate::text::MERGED_LEFT).map_or(0, |last| last + 1),
    );
    let cell = |cell: &String| {
        cell.split(LINE_JOINTS[0]).filter(|line| !line.trim().is_empty()).map(one).collect::<Vec<_>>().join("\n")
    };
    ["|".to_owned()].into_iter().chain(cells.iter().map(cell)).collect()
}

pub(super) fn check(wanted: &str, result: &str, is_renumbered: bool) -> Result<()> {
    let (mut wanted, mut result) =
        (wanted.lines().filter(|line| !is_a_joint(line)), result.lines().filter(|line| !is_a_joint(line)));
    loop {
        match (wanted.next(), result.next()) {
            (None, None) => return Ok(()),
            (Some(a), Some(b)) if essence(a, is_renumbered) == essence(b, is_renumbered) => {}
            (a, b) => {
                let (a, b) = (a.unwrap_or_default(), b.unwrap_or_default());
                let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
                let [a, b] =
                    [a, b].map(|line| line.chars().skip(same.saturating_sub(40)).take(120).collect::<String>());
                cannot!("the result would read {b:?}, and not {a:?}")
            }
        }
    }
}

/// Each has the texts of a file's stories. The body must have grown by `words`, with any marks among them.
pub(super) fn check_addition(before: &[String], after: &[String], words: &str) -> Result<()> {
    let grown = after[0].strip_prefix(before[0].trim_end_matches("\n```")).filter(|_| before[1..] == after[1..]);
    let mut added = grown.unwrap_or_default().chars();
    if grown.is_none()
        || !words.chars().filter(|letter| !letter.is_whitespace()).all(|letter| added.any(|own| own == letter))
    {
        cannot!("the result would not read as the old text with this at its end");
    }
    Ok(())
}
