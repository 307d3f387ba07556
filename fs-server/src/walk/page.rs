//! One reply's worth of results, the same in whatever order the threads find them.

use parking_lot::{Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::confinement::spelling::{one_line, shown, stored};
use crate::reply::Reply;
use crate::{Cursor, Origin};

const MAX_ORIGINS: usize = 100;

/// A path, and a line in it or 0.
type Key = (PathBuf, u64);

/// Keeps the first results after a cursor, in the order of their paths, up to a size.
pub(crate) struct Page {
    after: Option<Key>,
    budget: usize,
    /// Whether each file's results stand under its path.
    has_headings: bool,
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

impl Kept {
    fn has(&self, path: &Path) -> bool {
        self.results.range((path.to_owned(), 0)..).next().is_some_and(|((other, _), _)| other == path)
    }
}

impl Page {
    /// A page with one result for each path. `after` is the cursor that [`Self::finish`] gave.
    pub fn of_paths(top: &Path, after: Option<&str>, budget: usize) -> Self {
        let after = after.filter(|after| !after.is_empty()).map(|after| (top.join(stored::read(after)), u64::MAX));
        Self { after, budget, has_headings: false, full: false.into(), kept: Mutex::default() }
    }

    /// A page of lines, whose cursor is `PATH:LINE`.
    pub fn of_lines(top: &Path, after: Option<&str>, budget: usize) -> Self {
        let split =
            after.and_then(|after| after.rsplit_once(':')).and_then(|(path, line)| Some((path, line.parse().ok()?)));
        let mut page = Self::of_paths(top, split.map(|(path, _)| path).or(after), budget);
        page.after = page.after.map(|(path, last)| (path, split.map_or(last, |(_, line)| line)));
        Self { has_headings: true, ..page }
    }

    /// A page of paths alone.
    pub fn after_path(after: Option<PathBuf>, budget: usize) -> Self {
        Self { after: after.map(|path| (path, 0)), ..Self::of_paths(Path::new(""), None, budget) }
    }

    /// The results with their paths, and whether more follow.
    pub fn into_results(self) -> (Vec<(PathBuf, String)>, bool) {
        let kept = self.kept.into_inner();
        (kept.results.into_iter().map(|((path, _), text)| (path, text)).collect(), kept.dropped.is_some())
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock()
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
        let heading =
            |kept: &Kept, path: &Path| if self.has_headings && !kept.has(path) { one_line(path).len() + 1 } else { 0 };
        kept.bytes += text.len() + 1 + heading(&kept, path);
        kept.bytes -= kept.results.insert(key, text).map_or(0, |same| same.len() + 1);
        while kept.bytes > self.budget
            && kept.results.len() > 1
            && let Some((key, text)) = kept.results.pop_last()
        {
            kept.bytes -= text.len() + 1 + heading(&kept, &key.0);
            kept.dropped = Some(key);
            self.full.store(true, Ordering::Relaxed);
        }
        true
    }

    /// The results, one a line, with `notes`, and how to get the next page if there is one.
    pub fn finish(self, notes: impl IntoIterator<Item = String>) -> Reply {
        let kept = self.kept.into_inner();
        let next = kept.dropped.and(kept.results.keys().next_back()).map(|(path, line)| {
            Cursor::After(if *line == 0 { stored::text(path) } else { format!("{}:{line}", stored::text(path)) })
        });
        let mut text = String::new();
        let (mut current, mut origins) = (None, Vec::new());
        for ((path, _), row) in &kept.results {
            if self.has_headings && current.replace(path) != Some(path) {
                let origin = || Origin { path: shown(path), place: None, start: text.len() };
                origins.extend((origins.len() < MAX_ORIGINS).then(origin));
                text.extend([&one_line(path), "\n"]);
            }
            text.extend([row, "\n"]);
        }
        let mut reply = Reply::new(text.strip_suffix('\n').unwrap_or("No matches found")).noting(notes);
        reply.details.origins = origins;
        match next {
            Some(next) => reply.cut("More results were cut. Narrow the search, or call again with", next),
            None => reply,
        }
    }
}
