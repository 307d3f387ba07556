//! Noting what a command or another server's tool does to the folder, so that it can be undone.

use std::sync::Arc;

use fs_server::watch::{Outlook, Watcher};
use fs_server::{FileChange, FsServer};
use parking_lot::Mutex;

use crate::entry::{Change, Entry};
use crate::error::{Error, Result};
use crate::turn::Turn;

const NAMED_FILES: usize = 3;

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

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Watcher) -> Result<T, fs_server::Error> + Send + 'static,
    ) -> Result<T> {
        let watcher = self.watcher.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&mut watcher.lock())).await;
        Ok(outcome.map_err(|error| Error::Invalid(error.to_string()))??)
    }
}

/// A few of `paths`, and how many more there are.
pub(crate) fn some_of(paths: &[String]) -> String {
    let named = paths.iter().take(NAMED_FILES).map(|path| format!("{path:?}")).collect::<Vec<_>>().join(", ");
    if paths.len() > NAMED_FILES { format!("{named} and {} more", paths.len() - NAMED_FILES) } else { named }
}

impl Turn<'_> {
    /// Notes how the folder is. The error says why a change to it could not be undone.
    pub async fn start_watching(&self) -> Result<Watching> {
        let watch = self
            .setup
            .watch
            .as_ref()
            .ok_or_else(|| Error::Invalid("this agent has no folder with a journal".into()))?;
        let turn = self.cancel.run_until_cancelled(watch.turn.clone().lock_owned()).await.ok_or(Error::Cancelled)?;
        let cancel = self.cancel.clone();
        Ok(Watching { outlook: watch.with(|watcher| watcher.before(cancel)).await?, _turn: turn })
    }

    /// Records what the call `id` has changed. `None` if that could not be done. It is awaited even after an interrupt.
    pub async fn stop_watching(
        &mut self,
        _watching: Watching,
        id: &str,
        tool: &str,
    ) -> Result<Option<Vec<FileChange>>> {
        let Some(watch) = &self.setup.watch else { return Ok(None) };
        let name = tool.to_owned();
        let recorded = match watch.with(move |watcher| watcher.after(&name)).await {
            Ok(recorded) => recorded,
            Err(error) => {
                self.notice(format!("what {tool} did to the folder cannot be undone: {error}"));
                return Ok(None);
            }
        };
        if !recorded.lost.is_empty() {
            self.notice(format!("what {tool} did to {} cannot be undone", some_of(&recorded.lost)));
        }
        let ids = recorded.changes.iter().filter_map(|details| details.change_id.clone());
        let changes: Vec<_> = ids.map(Change::of_folder).collect();
        // A command's entry also says that it changed nothing. Another server's tool may have acted elsewhere.
        if !changes.is_empty() || (tool == crate::own_tools::RUN_COMMAND && recorded.lost.is_empty()) {
            self.conversation.push(Entry::Changed { id: id.to_owned(), changes })?;
        }
        Ok(Some(recorded.changes.into_iter().flat_map(|details| details.changes).collect()))
    }
}
