//! What the names of files tell.

use crate::tools::files::each::plan::ending;

pub(super) const PROSE: [&str; 4] = [".txt", ".md", ".docx", ".pdf"];
pub(super) const PLAIN_TEXT: [&str; 2] = [".txt", ".md"];
const TABLES: [&str; 5] = [".csv", ".tsv", ".xlsx", ".json", ".jsonl"];
const READ_AS_TABLES: [&str; 13] = [
    ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".sqlite", ".sqlite3", ".db",
    ".log",
];

/// What follows the last slash of a path.
pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or_default()
}

/// What comes before the last slash of a path, or else the top folder.
pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

pub(super) fn ends_in(path: &str, endings: &[&str]) -> bool {
    ending(path).is_some_and(|own| endings.contains(&own.to_lowercase().as_str()))
}

pub(super) fn is_for_a_table(path: &str) -> bool {
    ends_in(path, &TABLES)
}

pub(super) fn is_a_table(path: &str) -> bool {
    READ_AS_TABLES.iter().any(|own| path.to_lowercase().ends_with(own))
}

pub(super) fn can_be_written(path: &str) -> bool {
    ends_in(path, &PROSE) || is_for_a_table(path)
}

/// The words of `text` that look like the names of files.
pub(super) fn spelt(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`“”‘’(),;!?".contains(letter));
    words
        .map(|word| word.trim_end_matches(['.', ':']))
        .filter(|word| ending(word).is_some_and(|own| own.len() > 2) && !word.contains(['@', '*']))
}
