//! A change, as the history lists it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::record::Record;
use super::{Mark, Slot};

/// One change in the [`Journal`](super::Journal).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Change {
    /// What [`Journal::undo`](super::Journal::undo) and the `undo_change` tool take.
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
    /// If it has just been undone, what that has left as it is. Only a command's change is ever undone in part.
    pub left: Vec<crate::Left>,
    pub(crate) caller: Option<String>,
}

impl Change {
    pub(crate) fn new(slot: &Slot, record: &Record) -> Self {
        Self {
            id: slot.id(),
            time: UNIX_EPOCH + Duration::from_millis(slot.number),
            summary: record.summary(),
            undone: slot.is(Mark::Undone),
            is_undo: record.is_undo,
            paths: record.paths().map(Path::to_owned).collect(),
            left: Vec::new(),
            caller: record.caller.clone(),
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
