//! The copy of a folder that its conversations share.

use std::sync::Arc;

use fs_server::FsServer;
use fs_server::watch::{Outlook, Watcher};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// A clone watches with the same copy of the folder.
#[derive(Clone)]
pub(crate) struct Watch {
    watcher: Arc<Mutex<Watcher>>,
    /// Held from before a call until after it, so that no change is taken for another conversation's.
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// A call that is being watched.
pub(crate) struct Watching {
    pub outlook: Outlook,
    _turn: tokio::sync::OwnedMutexGuard<()>,
}

impl Watch {
    pub fn new(server: FsServer) -> Self {
        Self { watcher: Arc::new(Watcher::new(server).into()), turn: Arc::default() }
    }

    /// Waits for any other watched call to end, and notes how the folder is.
    pub async fn start(&self, cancel: CancellationToken) -> Result<Watching> {
        let turn = cancel.run_until_cancelled(self.turn.clone().lock_owned()).await.ok_or(Error::Cancelled)?;
        Ok(Watching { outlook: self.with(|watcher| watcher.before(cancel)).await?, _turn: turn })
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Watcher) -> Result<T, fs_server::Error> + Send + 'static,
    ) -> Result<T> {
        let watcher = self.watcher.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&mut watcher.lock())).await;
        Ok(outcome.map_err(|error| Error::Invalid(error.to_string()))??)
    }
}
