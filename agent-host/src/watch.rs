//! The copy of a folder that its conversations share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use fs_server::FsServer;
use fs_server::watch::{Outlook, Watcher};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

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
    pub outlook: Outlook,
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
    /// Waits for any other watched call to end, and notes how the folder is.
    pub async fn start(&self, cancel: CancellationToken) -> Result<Watching> {
        let turn = cancel.run_until_cancelled(self.0.turn.clone().lock_owned()).await.ok_or(Error::Cancelled)?;
        Ok(Watching { outlook: self.with(|watcher| watcher.before(cancel)).await?, _turn: turn })
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Watcher) -> Result<T, fs_server::Error> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&mut shared.watcher.lock())).await;
        Ok(outcome.map_err(|error| Error::Invalid(error.to_string()))??)
    }
}
