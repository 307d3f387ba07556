//! Completing `/commands` and `@files` with Tab.

use std::path::Path;

use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

const MAX_CANDIDATES: usize = 1000;

#[derive(Default)]
pub struct Completion {
    pub commands: Vec<String>,
}

/// The paths that begin with `typed`, with a backslash before each space.
fn paths(typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind(std::path::is_separator).map_or(0, |at| at + 1));
    let entries = Path::new(".").join(plumbing::home::expand(folder)).read_dir().into_iter().flatten().flatten();
    let candidate = |entry: std::fs::DirEntry| {
        let name = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|name| super::clean(name) == *name && !name.contains(['\n', '\t']))?;
        let fits =
            name.to_lowercase().starts_with(&start.to_lowercase()) && (!name.starts_with('.') || !start.is_empty());
        fits.then(|| format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }).replace(' ', "\\ "))
    };
    let mut found: Vec<_> = entries.filter_map(candidate).take(MAX_CANDIDATES).collect();
    found.sort_unstable();
    found
}

impl Completer for Completion {
    type Candidate = String;

    fn complete(&self, line: &str, end: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let before = &line[..end];
        let start = before
            .rmatch_indices([' ', '\n'])
            .map(|(at, _)| at + 1)
            .find(|at| !before[..*at].ends_with("\\ "))
            .unwrap_or(0);
        let word = before[start..].replace("\\ ", " ");
        Ok(match word.strip_prefix('@') {
            Some(typed) => (start + 1, paths(typed)),
            None if before.starts_with("/attach ") => (start, paths(&word)),
            None if start == 0 && word.starts_with('/') => {
                (0, self.commands.iter().filter(|name| name.starts_with(&word)).cloned().collect())
            }
            None => (end, Vec::new()),
        })
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}
impl Validator for Completion {}
impl Helper for Completion {}
