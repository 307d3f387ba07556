//! Noting what a command or another server's tool does to the folder, so that it can be undone.

use fs_server::FileChange;

use crate::entry::{Change, Entry};
use crate::error::{Error, Result};
use crate::turn::Turn;
use crate::watch::Watching;

const NAMED_FILES: usize = 3;

/// A few of `paths`, and how many more there are.
pub(crate) fn some_of(paths: &[String]) -> String {
    let named = paths.iter().take(NAMED_FILES).map(|path| format!("{path:?}")).collect::<Vec<_>>().join(", ");
    if paths.len() > NAMED_FILES { format!("{named} and {} more", paths.len() - NAMED_FILES) } else { named }
}

/// What the user must know before the call, if not all that it may do can be undone.
pub(crate) fn caution(watching: &Result<Watching>) -> Option<String> {
    match watching {
        Ok(Watching { outlook, .. }) if outlook.uncopied.is_empty() => None,
        Ok(Watching { outlook, .. }) => Some(format!(
            "A change to {} cannot be undone: too large to copy, or unreadable.",
            some_of(&outlook.uncopied)
        )),
        Err(error) => Some(format!("What it does cannot be undone: {error}.")),
    }
}

impl Turn<'_> {
    /// Says what has not been said in this conversation.
    pub fn warn_before(&mut self, tool: &str, cautions: impl IntoIterator<Item = String>) {
        for caution in cautions {
            if self.conversation.warned.insert(caution.clone()) {
                self.notice(format!("before {tool}: {caution}"));
            }
        }
    }

    /// Notes how the folder is. The error says why a change to it could not be undone.
    pub async fn start_watching(&self) -> Result<Watching> {
        let watch = self
            .setup
            .watch
            .as_ref()
            .ok_or_else(|| Error::Invalid("this agent has no folder with a journal".into()))?;
        watch.start(self.cancel.clone()).await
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
        if recorded.unlisted > 0 {
            self.notice(format!("{tool} changed {} more files than will be listed", recorded.unlisted));
        }
        let is_accounted_for = recorded.lost.is_empty() || !recorded.changes.is_empty();
        let ids = recorded.changes.iter().filter_map(|details| details.change_id.clone());
        let changes: Vec<_> = ids.map(Change::of_folder).collect();
        // A command's entry also says that it changed nothing. Another server's tool may have acted elsewhere.
        if !changes.is_empty() || (tool == crate::own_tools::RUN_COMMAND && recorded.lost.is_empty()) {
            self.conversation.push(Entry::Changed { id: id.to_owned(), changes })?;
        }
        Ok(is_accounted_for.then(|| recorded.changes.into_iter().flat_map(|details| details.changes).collect()))
    }
}
