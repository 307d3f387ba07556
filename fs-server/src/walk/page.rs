//! One reply's worth of results, the same in whatever order the threads find them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A path, and a line in it or 0.
type Key = (PathBuf, u64);

/// Keeps the first results after a cursor, in the order of their paths, up to a size.
pub(crate) struct Page {
    after: Option<Key>,
    budget: usize,
    full: AtomicBool,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    results: BTreeMap<Key, String>,
    bytes: usize,
    /// The first result that did not fit.
    dropped: Option<Key>,
}

impl Page {
    /// `after` is `PATH` or `PATH:LINE`, as [`Self::finish`] gave it.
    pub fn new(top: &Path, after: Option<&str>, with_lines: bool, budget: usize) -> Self {
        let after = after.filter(|after| !after.is_empty()).map(|after| {
            let split = after.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?)));
            let (path, line) = split.filter(|_| with_lines).unwrap_or((after, u64::MAX));
            (top.join(path), line)
        });
        Self { after, budget, full: false.into(), kept: Mutex::default() }
    }

    /// A page of paths alone.
    pub fn after_path(after: Option<PathBuf>, budget: usize) -> Self {
        Self { after: after.map(|path| (path, 0)), ..Self::new(Path::new(""), None, false, budget) }
    }

    /// The results with their paths, and whether more follow.
    pub fn into_results(self) -> (Vec<(PathBuf, String)>, bool) {
        let kept = self.kept.into_inner().unwrap_or_else(PoisonError::into_inner);
        (kept.results.into_iter().map(|((path, _), text)| (path, text)).collect(), kept.dropped.is_some())
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a result at or below `path` could be on this page.
    pub fn wants(&self, path: &Path) -> bool {
        self.after.as_ref().is_none_or(|(after, _)| path >= after.as_path() || after.starts_with(path))
            && (!self.full.load(Ordering::Relaxed)
                || self.kept().dropped.as_ref().is_none_or(|(last, _)| path <= last.as_path()))
    }

    /// Returns false once later results have no chance.
    pub fn add(&self, path: &Path, line: u64, text: String) -> bool {
        let key = (path.to_owned(), line);
        if self.after.as_ref().is_some_and(|after| key <= *after) {
            return true;
        }
        let mut kept = self.kept();
        if kept.dropped.as_ref().is_some_and(|dropped| key >= *dropped) {
            return false;
        }
        kept.bytes += text.len() + 1;
        kept.bytes -= kept.results.insert(key, text).map_or(0, |same| same.len() + 1);
        while kept.bytes > self.budget
            && kept.results.len() > 1
            && let Some((key, text)) = kept.results.pop_last()
        {
            kept.bytes -= text.len() + 1;
            kept.dropped = Some(key);
            self.full.store(true, Ordering::Relaxed);
        }
        true
    }

    /// The results, one a line, and how to get the next page if there is one.
    pub fn finish(self) -> (String, Option<String>) {
        let kept = self.kept.into_inner().unwrap_or_else(PoisonError::into_inner);
        let note = kept.dropped.and(kept.results.keys().next_back()).map(|(path, line)| {
            let cursor = if *line == 0 { path.display().to_string() } else { format!("{}:{line}", path.display()) };
            format!(
                "More results were cut. Narrow the search, or call again with after={}",
                serde_json::Value::from(cursor)
            )
        });
        let text = kept.results.into_values().collect::<Vec<_>>().join("\n");
        (if text.is_empty() { "No matches found".to_owned() } else { text }, note)
    }
}
