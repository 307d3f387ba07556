//! Changing files. Each change is recorded first, lands in one step, and is then settled.
//!
//! Settling looks at the disk to learn whether the change landed, and clears up either way. The same
//! code runs after a failure and after a kill.

mod entries;
mod settle;
pub(crate) mod tree;
mod undo;
mod write;

use std::fs::File;
use std::time::Duration;

pub use undo::Change;
pub(crate) use write::{MAX_EDIT_BYTES, Opened};

use crate::error::{Error, Result};
use crate::journal::record::{Action, Record};
use crate::journal::{Journal, LOCK_WAIT, Slot, State};
use crate::sandbox::{Place, Sandbox};
use crate::task::Task;

/// The right to make one change. Paths are resolved only once it is held.
pub(crate) struct Changer<'a> {
    sandbox: &'a Sandbox,
    journal: &'a Journal,
    task: &'a Task,
    tool: &'a str,
    undoes: Option<String>,
    slots: Vec<Slot>,
    _lock: File,
}

impl<'a> Changer<'a> {
    pub fn new(sandbox: &'a Sandbox, journal: &'a Journal, tool: &'a str, task: &'a Task) -> Result<Self> {
        let lock = journal.lock(LOCK_WAIT, task)?;
        let mut slots = journal.slots()?;
        if settle::abandoned(sandbox, journal, &slots) {
            slots = journal.slots()?;
        }
        Ok(Self { sandbox, journal, task, tool, undoes: None, slots, _lock: lock })
    }

    fn record(&self, place: &Place, action: Action) -> Record {
        let (tool, path, undoes) = (self.tool.to_owned(), place.path.clone(), self.undoes.clone());
        Record { tool, path, new_parents: place.missing.len(), undoes, action }
    }

    /// An undo is never refused for its size. Only the chance to redo it may go.
    fn check_fits(&self, path: &std::path::Path, bytes: u64) -> Result<()> {
        if self.undoes.is_some() { Ok(()) } else { self.journal.check_fits(path, bytes) }
    }

    /// Runs `work` in a new slot, and returns the change's id.
    fn run(&self, work: impl FnOnce(&Slot) -> Result<()>) -> Result<String> {
        self.task.check()?;
        let slot = self.journal.begin(&self.slots)?;
        let outcome = work(&slot);
        let settled = match outcome {
            Ok(()) => settle::finish(self.journal, &slot, self.undoes.as_deref()),
            Err(ref error) => settle::one(self.sandbox, self.journal, &slot, matches!(error, Error::Contended(_))),
        };
        if let Err(error) = settled {
            tracing::warn!("change {} is left for the next start to settle: {error}", slot.id());
        }
        outcome.map(|()| slot.id())
    }
}

impl Drop for Changer<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.journal.prune() {
            tracing::warn!("cannot drop old changes: {error}");
        }
    }
}

/// Settles what a killed server left unfinished in these folders, and drops the changes that have expired.
pub(crate) fn repair(sandbox: &Sandbox, journal: &Journal) -> Result<()> {
    if journal.slots()?.iter().any(|slot| slot.state == State::Pending || slot.has_expired()) {
        // A lock that stays held belongs to a live change, and starting must not wait for that.
        if let Ok(_lock) = journal.lock(Duration::from_millis(500), &Task::default()) {
            settle::abandoned(sandbox, journal, &journal.slots()?);
            journal.prune()?;
        }
    }
    Ok(())
}
