//! Noting what a command or a tool without a journal does to the folder, so that it can be undone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use fs_server::FsServer;
use fs_server::watch::{Baseline, Recorded, Watcher};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::event::Reporter;

const NAMED_FILES: usize = 3;

/// A clone watches with the same copy of the folder.
#[derive(Clone)]
pub(crate) struct Watch(Arc<Shared>);

struct Shared {
    watcher: Mutex<Watcher>,
    /// Held from before a call until after it, so that no change is taken for another conversation's.
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// A call that is being watched.
pub(crate) struct Watching {
    pub baseline: Baseline,
    watch: Watch,
    _turn: tokio::sync::OwnedMutexGuard<()>,
}

/// A host's watches, by their folders' real paths. One ends with its last conversation.
#[derive(Default)]
pub(crate) struct Watches(Mutex<HashMap<PathBuf, Weak<Shared>>>);

impl Watches {
    /// `server` gives one whose first folder is `folder`.
    pub fn of(&self, folder: &Path, server: impl FnOnce() -> Option<FsServer>) -> Option<Watch> {
        let mut all = self.0.lock();
        all.retain(|_, watch| watch.strong_count() > 0);
        let new = || Some(Arc::new(Shared { watcher: Watcher::new(server()?).into(), turn: Arc::default() }));
        let shared = all.get(folder).and_then(Weak::upgrade).or_else(new)?;
        all.insert(folder.to_owned(), Arc::downgrade(&shared));
        Some(Watch(shared))
    }
}

impl Watch {
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Watcher) -> Result<T, fs_server::Error> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&mut shared.watcher.lock())).await;
        Ok(outcome.map_err(|error| Error::Invalid(error.to_string()))??)
    }
}

/// Waits for any other watched call to end, and notes how the folder is. The error says why a change to it could not
/// be undone.
pub(super) async fn start(watch: Option<&Watch>, reporter: &Reporter<'_>) -> Result<Watching> {
    let watch = watch.ok_or_else(|| Error::Invalid("this agent has no folder with a journal".into()))?;
    reporter.progress("noting how the folder is");
    let turn = reporter.unless_cancelled(watch.0.turn.clone().lock_owned()).await?;
    let cancel = reporter.cancel.clone();
    Ok(Watching { baseline: watch.with(|watcher| watcher.before(cancel)).await?, watch: watch.clone(), _turn: turn })
}

impl Watching {
    /// Puts what `tool` has changed into the journal, and tells the user of all that could not be.
    pub(super) async fn stop(self, tool: &str, reporter: &Reporter<'_>) -> Option<Recorded> {
        let name = tool.to_owned();
        let recorded = self.watch.with(move |watcher| watcher.after(&name)).await;
        let recorded = recorded
            .inspect_err(|error| reporter.notice(format!("what {tool} did to the folder cannot be undone: {error}")))
            .ok()?;
        if !recorded.lost.is_empty() {
            reporter.notice(format!("what {tool} did to {} cannot be undone", some_of(&recorded.lost)));
        }
        if recorded.unlisted > 0 {
            reporter.notice(format!("{tool} changed {} more files than will be listed", recorded.unlisted));
        }
        Some(recorded)
    }
}

/// A few of `paths`, and how many more there are.
pub(super) fn some_of(paths: &[String]) -> String {
    let named = paths.iter().take(NAMED_FILES).map(|path| format!("{path:?}")).collect::<Vec<_>>().join(", ");
    if paths.len() > NAMED_FILES { format!("{named} and {} more", paths.len() - NAMED_FILES) } else { named }
}

/// What the user must know before the call, if not all that it may do can be undone.
pub(super) fn caution(watching: &Result<Watching>) -> Option<String> {
    match watching {
        Ok(Watching { baseline, .. }) if baseline.uncopied.is_empty() => None,
        Ok(Watching { baseline, .. }) => Some(format!(
            "A change to {} cannot be undone: too large to copy, or unreadable.",
            some_of(&baseline.uncopied)
        )),
        Err(error) => Some(format!("What it does cannot be undone: {error}.")),
    }
}
