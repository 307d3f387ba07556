//! What the start and the bars of a typed line say: a heading, an item, a quotation or a row's cells.

use super::model::CELL_JOINTS;
use crate::markup::Role;

const MAX_COUNT_BYTES: usize = 16;

/// Whether `word` is a number or a letter as lists write it: `3.`, `(b)`, `iv)` or `2.1`.
fn is_a_count(word: &str) -> bool {
    let bare = word.trim_start_matches('(').trim_end_matches(['.', ')']);
    let is_digits = |part: &str| (1..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_letters = (bare.len() == 1 && bare.bytes().all(|byte| byte.is_ascii_alphabetic()))
        || (!bare.is_empty() && bare.to_lowercase().chars().all(|letter| "ivx".contains(letter)));
    word.len() <= MAX_COUNT_BYTES
        && (bare.len() < word.len() || bare.contains('.'))
        && (bare.split('.').all(is_digits) || is_letters)
}

/// `text` after any number or bullet.
pub(super) fn after_marker(text: &str) -> &str {
    text.trim_start()
        .split_once(' ')
        .filter(|(word, _)| is_a_count(word) || ["-", "*", "•"].contains(word))
        .map_or(text, |(_, rest)| rest)
}

/// The role that `line` seems to have, its label, and the rest.
pub(super) fn split(line: &str) -> (Role, &str, &str) {
    let start = line.trim_start();
    let (word, rest) = start.split_once(' ').unwrap_or_default();
    let depth = ((line.len() - start.len()) / 2).min(8) as u8;
    let role = match word {
        _ if line.trim() == "---" => return (Role::Rule, line, ""),
        "#" | "##" | "###" | "####" | "#####" | "######" => Role::Heading(word.len() as u8),
        ">" => Role::Quote,
        "-" | "*" | "•" => Role::Item { depth, number: None },
        _ if is_a_count(word) => Role::Item { depth, number: Some(word.trim_end_matches('.').parse().unwrap_or(1)) },
        _ => return (Role::Body, "", line),
    };
    (role, &line[..line.len() - rest.len()], rest)
}

/// Labels of one list and level have one pattern, such as `(a)` for `(c)`.
pub(super) fn pattern(label: &str) -> String {
    let kind = |letter: char| match letter {
        '*' | '•' => '-',
        '0'..='9' => '1',
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        _ => letter,
    };
    let mut kinds: Vec<_> = label.chars().map(kind).collect();
    kinds.dedup_by(|a, b| a == b && a.is_alphanumeric());
    kinds.into_iter().collect()
}

/// The cells of `line`, if it is a row of a table that is inside `depth` others.
pub(super) fn cells(line: &str, depth: usize) -> Option<Vec<String>> {
    let joint = CELL_JOINTS[depth.min(1)];
    let inner = line.trim().strip_prefix(joint)?.replace("\\|", if depth == 0 { "\0" } else { "\\|" });
    Some(inner.strip_suffix(joint).unwrap_or(&inner).split(joint).map(|cell| cell.trim().replace('\0', "|")).collect())
}

/// Whether `line` only parts others, as a table's line of dashes and the fence around code do.
pub(super) fn is_a_joint(line: &str) -> bool {
    let is_dashes = |cell: &String| cell.len() >= 3 && cell.chars().all(|letter| "-:".contains(letter));
    line.trim().is_empty() || line.trim() == "```" || cells(line, 0).is_some_and(|cells| cells.iter().all(is_dashes))
}
