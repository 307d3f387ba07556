//! Recording what another program has done already, so that it can be undone like a change of our own.

use std::fs::File;
use std::path::Path;

use super::in_place::hash_from;
use super::tree::{CREATED_BYTES, MOVED_BYTES, Tree};
use super::{Changer, Landed, STEP_BYTES};
use crate::confinement::Place;
use crate::error::{At, Result};
use crate::journal::record::{Action, Entry, Step};
use crate::journal::{Mark, Part};
use crate::os::{Access, Kind};

impl Changer<'_> {
    fn adopt(&mut self, path: &Path, new_parents: usize, action: Action) -> Step {
        let step = Step { number: self.record.steps.len(), path: path.to_owned(), new_parents, action };
        self.record.bytes += STEP_BYTES;
        self.record.steps.push(step.clone());
        step
    }

    fn written(place: &Place, existed: bool) -> Result<Action> {
        let after = hash_from(&place.file(Access::Read)?.0, 0).at(&place.path)?;
        Ok(Action::Write { offset: 0, existed, after, patch: None })
    }

    /// A file, a link or a folder is new, as are `new_parents` of the folders above it.
    pub fn adopt_creation(&mut self, place: &Place, new_parents: usize) -> Result<()> {
        let action = match place.kind() {
            // Undoing a write is refused for a read-only file.
            Some(Kind::File) if !place.is_read_only_file() => Self::written(place, false)?,
            _ => Action::Create {
                fingerprint: Tree::at(place, self.scope.task).current_fingerprint(CREATED_BYTES)?,
                kept: None,
            },
        };
        self.adopt(&place.path, new_parents, action);
        Ok(())
    }

    /// What was at `from` is now at `place`.
    pub fn adopt_move(&mut self, from: &Path, place: &Place, new_parents: usize) -> Result<()> {
        let fingerprint = Tree::at(place, self.scope.task).current_fingerprint(MOVED_BYTES)?;
        self.adopt(&place.path, new_parents, Action::Move { from: from.to_owned(), fingerprint });
        Ok(())
    }

    /// A file has other content. `old` writes the `size` bytes that it had.
    pub fn adopt_write(&mut self, place: &Place, size: u64, old: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let step = self.adopt(&place.path, 0, Self::written(place, true)?);
        self.reserve(size, size)?;
        self.keep(&step, Part::Before, old)
    }

    /// A tree has gone. `old` writes the contents of its files, in order.
    pub fn adopt_deletion(
        &mut self,
        path: &Path,
        entries: &[Entry],
        old: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<()> {
        let step = self.adopt(path, 0, Action::Delete);
        let size = entries.iter().map(|entry| entry.size).sum();
        self.reserve(size, size)?;
        self.keep(&step, Part::Before, old)?;
        let listing = self.slot.store_json(&self.slot.part(&step, Part::Entries), &entries)?;
        self.flush.add(&listing).at(&self.slot.folder)
    }

    /// `None` if nothing was adopted.
    pub fn commit_adopted(self) -> Result<Option<Landed>> {
        if self.record.steps.is_empty() {
            return Ok(None);
        }
        // With this mark first, no repair after a kill takes the other program's work back.
        self.slot.mark(Mark::Landed)?;
        self.commit().map(Some)
    }
}
