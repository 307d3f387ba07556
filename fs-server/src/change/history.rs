//! The journal as its user sees it: listing changes, and undoing them without a server.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{Author, Scope, Wanted};
use crate::error::Result;
use crate::journal::record::Record;
use crate::journal::{Journal, Mark, Slot};
use crate::sandbox::{Root, Sandbox};
use crate::task::Task;

/// One change in the [`Journal`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Change {
    /// What [`Journal::undo`] and the `undo_change` tool take.
    pub id: String,
    /// When it was made.
    pub time: SystemTime,
    /// The tool and the paths, for people to read.
    pub summary: String,
    /// Whether it has been undone.
    pub undone: bool,
    /// Whether it is itself the undo of another.
    pub is_undo: bool,
    /// The files and folders that it touched.
    pub paths: Vec<PathBuf>,
}

impl Change {
    pub(super) fn new(slot: &Slot, record: &Record) -> Self {
        Self {
            id: slot.id(),
            time: UNIX_EPOCH + Duration::from_millis(slot.number),
            summary: record.summary(),
            undone: slot.is(Mark::Undone),
            is_undo: record.is_undo,
            paths: record.paths().map(Path::to_owned).collect(),
        }
    }
}

/// The id, the local time and the summary, on one line.
impl std::fmt::Display for Change {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = chrono::DateTime::<chrono::Local>::from(self.time).format("%Y-%m-%d %H:%M:%S");
        let undone = if self.undone { " (undone)" } else { "" };
        write!(out, "{}  {time}  {}{undone}", self.id, self.summary.replace('\n', "\\n"))
    }
}

impl Journal {
    /// The changes that are kept, newest first.
    pub fn history(&self) -> Result<Vec<Change>> {
        Ok(self.changes()?.collect())
    }

    /// Like [`Self::history`], but each is read only when it is asked for.
    pub fn changes(&self) -> Result<impl Iterator<Item = Change> + use<>> {
        Ok(self.slots()?.into_iter().rev().filter_map(|slot| Some(Change::new(&slot, &slot.record().ok()?))))
    }

    /// Undoes the change with this id, or the newest, in whichever folder it was made.
    pub fn undo(&self, id: Option<&str>) -> Result<Change> {
        self.undo_anywhere(id.map_or(Wanted::Under(Path::new("")), |id| Wanted::Id(id.trim())))
    }

    /// Undoes the newest change that touches `folder`.
    pub fn undo_under(&self, folder: &Path) -> Result<Change> {
        self.undo_anywhere(Wanted::Under(&Root::new(folder, true)?.path))
    }

    fn undo_anywhere(&self, wanted: Wanted) -> Result<Change> {
        // Only Windows has more than one top.
        let mut tops = vec![PathBuf::from("/")];
        if cfg!(windows) {
            let paths = self.changes()?.flat_map(|change| change.paths);
            tops = paths.filter_map(|path| path.ancestors().last().map(Path::to_owned)).collect();
            tops.sort_unstable();
            tops.dedup();
        }
        let roots = tops.iter().filter_map(|top| Root::new(top, true).ok()).collect();
        let sandbox = Sandbox::new(roots, &[], &self.folder)?;
        let scope = Scope { sandbox: &sandbox, journal: self, author: &Author::default(), task: &Task::default() };
        Ok(super::undo(scope, wanted)?.0)
    }
}
