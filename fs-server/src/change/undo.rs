//! Undoing a change. The undo is a change too, so it is as safe, and can be undone by its id.

use std::fs::File;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::tree::{CREATED_BYTES, MOVED_BYTES, Tree, copy_exactly};
use super::write::hash_from;
use super::{Changer, Opened, settle};
use crate::error::{At, Error, Result, refuse};
use crate::journal::record::{Action, Entry, Record};
use crate::journal::{Journal, Slot, State};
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
}

impl Change {
    fn new(slot: &Slot, record: &Record) -> Self {
        let time = UNIX_EPOCH + Duration::from_millis(slot.number);
        Self { id: slot.id(), time, summary: record.summary(), undone: slot.state == State::Undone }
    }
}

impl Journal {
    /// The changes that are kept, newest first.
    pub fn history(&self) -> Result<Vec<Change>> {
        let slots = self.slots()?;
        let finished = slots.iter().rev().filter(|slot| slot.state != State::Pending);
        Ok(finished.filter_map(|slot| Some(Change::new(slot, &slot.record().ok()?))).collect())
    }

    /// Undoes the change with this id, or the newest, in whichever folder it was made.
    pub fn undo(&self, id: Option<&str>) -> Result<Change> {
        let records: Vec<_> = self.slots()?.iter().filter_map(|slot| slot.record().ok()).collect();
        let mut tops: Vec<_> =
            records.iter().flat_map(Record::paths).filter_map(|path| path.ancestors().last()).collect();
        tops.sort_unstable();
        tops.dedup();
        let roots = tops.into_iter().filter_map(|top| Root::new(top, true).ok()).collect();
        let (sandbox, task) = (Sandbox::new(roots, &[], &self.folder)?, Task::default());
        Ok(Changer::new(&sandbox, self, "undo_change", &task)?.undo(id)?.0)
    }
}

impl Changer<'_> {
    /// Returns the change that was undone, and the id of the undo.
    pub fn undo(&mut self, id: Option<&str>) -> Result<(Change, String)> {
        let (slot, record) = self.choose(id)?;
        // Undoing an undo makes the first change again, which counts as a new one.
        self.undoes = record.undoes.is_none().then(|| slot.id());
        let undo_id = self.revert(&slot, &record)?;
        settle::remove_new_parents(self.sandbox, &record);
        // A change that `undoes` names was marked when the undo finished.
        if self.undoes.is_none() {
            slot.mark(State::Undone)?;
        }
        Ok((Change { undone: true, ..Change::new(&slot, &record) }, undo_id))
    }

    fn choose(&self, id: Option<&str>) -> Result<(Slot, Record)> {
        let ours = |record: &Record| record.paths().all(|path| self.sandbox.may_write(path));
        let Some(id) = id.map(str::trim).filter(|id| !id.is_empty()) else {
            for slot in self.slots.iter().rev().filter(|slot| slot.state == State::Done && slot.has_record()) {
                let record = slot.record()?;
                if record.undoes.is_none() && ours(&record) {
                    return Ok((slot.clone(), record));
                }
            }
            refuse!("There is no change to undo.");
        };
        let Some(slot) = self.slots.iter().find(|slot| slot.id() == id && slot.state != State::Pending) else {
            refuse!("The journal has no change with the id {id:?}. Leave the id out to undo the newest change.");
        };
        let record = slot.record()?;
        if !ours(&record) {
            return Err(Error::Denied(format!("change {id} is outside the directories that this server may write.")));
        } else if slot.state == State::Undone {
            refuse!("Change {id} has already been undone.");
        }
        Ok((slot.clone(), record))
    }

    fn revert(&self, slot: &Slot, record: &Record) -> Result<String> {
        let place = self.sandbox.exact(&record.path)?;
        let changed = || {
            let (id, path) = (slot.id(), record.path.display());
            Error::Refused(format!("Cannot undo change {id}: {path} has changed since, and that work would be lost."))
        };
        let check = |same: bool| if same { Ok(()) } else { Err(changed()) };
        let before = || File::open(slot.file("before")).at(&slot.file("before"));
        check(place.meta.is_some() != matches!(record.action, Action::Delete))?;
        match &record.action {
            Action::Write { offset, existed, after } => {
                check(place.existing()?.is_file())?;
                let target = Opened::new(place, self.task)?;
                let (file, meta) = target.existing.as_ref().ok_or_else(changed)?;
                check(meta.len() >= *offset && hash_from(file, *offset).at(&record.path)? == *after)?;
                if *existed { self.write(target, *offset, before()?) } else { self.delete(&target.place) }
            }
            Action::Create { fingerprint } => {
                check(Tree::at(&place, self.task).current_fingerprint(CREATED_BYTES)? == *fingerprint)?;
                self.delete(&place)
            }
            Action::Delete => {
                let (entries, mut contents): (Vec<Entry>, _) = (slot.load_json("entries.json")?, before()?);
                self.create(place, &entries, |entry, file| {
                    copy_exactly(&mut contents, file, entry.size, &record.path, self.task)
                })
            }
            Action::Move { from, fingerprint, .. } => {
                check(Tree::at(&place, self.task).current_fingerprint(MOVED_BYTES)? == *fingerprint)?;
                self.rename(&place, self.sandbox.exact(from)?)
            }
        }
    }
}
