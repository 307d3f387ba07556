//! Name patterns, as people and models write them.

use std::borrow::Cow;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::confinement::slashed;
use crate::confinement::spelling::{as_typed, fold, shown};
use crate::error::{Error, Result, refuse};

const MAX_PATTERNS: usize = 1000;
const MAX_PATTERN_BYTES: usize = 4096;

/// Patterns that match at any depth below a top folder.
pub(crate) struct Patterns {
    by_name: GlobSet,
    by_path: GlobSet,
    /// Text that matches wherever it occurs in a name, in any case.
    word: Option<String>,
    top_length: usize,
    /// The form in which names are compared.
    reading: fn(&str) -> String,
}

/// Writes the official server's `@(a|b)` as `{a,b}`.
pub(super) fn with_braces(mut pattern: String) -> String {
    while let Some((before, (choices, after))) =
        pattern.split_once("@(").and_then(|(before, rest)| Some((before, rest.split_once(')')?)))
    {
        pattern = format!("{before}{{{}}}{after}", choices.replace('|', ","));
    }
    pattern
}

/// The glob with its brackets as plain characters, and where the first part that has any ends.
fn with_plain_brackets(glob: &str) -> (String, Option<usize>) {
    let plain =
        glob.chars().map(|letter| if "[]".contains(letter) { format!("[{letter}]") } else { letter.to_string() });
    let end = glob.find('[').map(|start| glob[start..].find('/').map_or(glob.len(), |slash| start + slash));
    (plain.collect(), end)
}

impl Patterns {
    pub fn globs(patterns: &[String], top: &Path) -> Result<Self> {
        Self::build(patterns, top, false)
    }

    /// The globs in a list such as `*.py,*.{c,h},!test_*`: those that are wanted, and those that are not.
    pub fn split(list: &str) -> (Vec<String>, Vec<String>) {
        let mut depth = 0;
        let parts = list.split(|letter| {
            depth += i32::from("{[(".contains(letter)) - i32::from("}])".contains(letter));
            letter == ',' && depth == 0
        });
        let (unwanted, wanted): (Vec<_>, Vec<_>) =
            parts.map(str::trim).filter(|glob| !glob.is_empty()).partition(|glob| glob.starts_with('!'));
        (
            wanted.into_iter().map(str::to_owned).collect(),
            unwanted.into_iter().map(|glob| glob[1..].to_owned()).collect(),
        )
    }

    /// A glob, or a plain word. Case is ignored.
    pub fn search(pattern: &str, top: &Path) -> Result<Self> {
        if pattern.starts_with('!') && pattern.contains('*') {
            refuse!("A pattern cannot be negated. Search for *, and put what to leave out in excludePatterns.");
        }
        let pattern = &slashed(Path::new(pattern));
        let is_glob = pattern.contains(['*', '?', '{', '[', '/']) || pattern.contains("@(");
        let globs = if is_glob { vec![pattern.to_owned()] } else { Vec::new() };
        // Brackets are common in names too, as in `[id].tsx`.
        let word = (!pattern.contains(['*', '/'])).then(|| as_typed(pattern).to_lowercase());
        let patterns = Self::build(&globs, top, true);
        Ok(Self {
            word: word.clone(),
            ..if word.is_some() { patterns.or_else(|_| Self::globs(&[], top))? } else { patterns? }
        })
    }

    fn build(patterns: &[String], top: &Path, any_case: bool) -> Result<Self> {
        if patterns.len() > MAX_PATTERNS || patterns.iter().any(|pattern| pattern.len() > MAX_PATTERN_BYTES) {
            refuse!("Give at most {MAX_PATTERNS} patterns of at most {MAX_PATTERN_BYTES} bytes.");
        }
        // Only a search forgives spaces and quotes, since other patterns pick the files to change.
        let reading = if any_case { as_typed } else { fold };
        let invalid = |error: globset::Error| Error::Refused(format!("Invalid pattern: {error}"));
        let mut by_name = GlobSetBuilder::new();
        let mut by_path = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = Path::new(pattern);
            let pattern =
                pattern.strip_prefix(top).map_or_else(|_| slashed(pattern), |rest| format!("/{}", slashed(rest)));
            let pattern = with_braces(reading(pattern.trim_end_matches('/')));
            let bare = pattern.trim_start_matches("**/");
            let (set, glob) = match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
                Some(anchored) => (&mut by_path, anchored.to_owned()),
                None if bare.contains('/') => (&mut by_path, format!("**/{bare}")),
                None => (&mut by_name, bare.to_owned()),
            };
            let compile =
                |glob: &str| GlobBuilder::new(glob).literal_separator(true).case_insensitive(any_case).build();
            // Brackets are common in names too, as in `app/[id]`. They are no class where they name what is there.
            let (literal, last) = with_plain_brackets(&glob);
            let names_entry = last
                .is_some_and(|last| top.join(glob[..last].trim_start_matches("**/").trim_start_matches('/')).exists());
            if last.is_some() {
                set.add(compile(&literal).map_err(invalid)?);
            }
            if !names_entry && (last.is_none() || compile(&glob).is_ok()) {
                set.add(compile(&glob).map_err(invalid)?);
            }
        }
        let by_name = by_name.build().map_err(invalid)?;
        let by_path = by_path.build().map_err(invalid)?;
        Ok(Self { by_name, by_path, word: None, reading, top_length: top.to_string_lossy().len() })
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty() && self.by_path.is_empty() && self.word.is_none()
    }

    /// `path` is a full path below the top folder.
    pub fn matches(&self, path: &Path) -> bool {
        fn folded(text: &str, reading: fn(&str) -> String) -> Cow<'_, str> {
            if text.is_ascii() { text.into() } else { reading(text).into() }
        }
        if self.is_empty() {
            return false;
        }
        let name = path.file_name().unwrap_or_default();
        let name = name.to_str().map_or_else(|| shown(name).into(), Cow::from);
        let name = folded(&name, self.reading);
        self.word.as_ref().is_some_and(|word| name.to_lowercase().contains(word))
            || self.by_name.is_match(&*name)
            || (!self.by_path.is_empty() && {
                let path = slashed(path);
                self.by_path.is_match(&*folded(
                    path.get(self.top_length..).unwrap_or_default().trim_start_matches('/'),
                    self.reading,
                ))
            })
    }
}
