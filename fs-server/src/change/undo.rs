//! Undoing a change. The undo is a change too, so it is as safe, and can be undone by its id.

use std::path::Path;

use super::in_place::hash_from;
use super::settle::{read_all, unpatched};
use super::tree::{Tree, copy_exactly, hashed_bytes};
use super::{Changer, Content, Landed, MAX_LISTED, Opened, Scope};
use crate::confinement::Confinement;
use crate::error::{At, Error, Result, refuse};
use crate::journal::Change;
use crate::journal::record::{Action, Entry, Observed, Record, Step};
use crate::journal::{LOCK_WAIT, Mark, Part, Slot, load_json};
use crate::reply::Reply;
use crate::snapshot::store::Store;
use crate::{Details, Left};

/// Which change to undo.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Id(&'a str),
    /// The newest of the caller's own, which have these ids. If it has made none, as after a restart, the newest
    /// that no other running server made.
    Own(&'a [String]),
    /// The newest that touches this folder.
    Under(&'a Path),
}

fn is_writable(scope: Scope, record: &Record) -> bool {
    record.paths().all(|path| scope.confinement.may_write(path))
}

/// The newest change before the one numbered `limit` that still stands.
fn newest(scope: Scope, wanted: Wanted, limit: u64) -> Result<Option<(Slot, Record)>> {
    let standing = |slot: Slot| {
        let record = slot.record().ok().filter(|_| slot.number < limit && !slot.is(Mark::Undone))?;
        (!record.is_undo && is_writable(scope, &record) && scope.task.may_touch(record.caller.as_deref()))
            .then_some((slot, record))
    };
    if let (Wanted::Own(ids), None) = (wanted, &scope.task.caller) {
        let mut own = ids.iter().rev().filter_map(|id| scope.journal.slot(id));
        if own.clone().any(|slot| slot.record().is_ok_and(|record| !record.is_undo)) {
            return Ok(own.find_map(standing));
        }
    }
    let is_wanted = |record: &Record| match (wanted, record.maker.as_deref()) {
        (Wanted::Under(folder), _) => record.paths().any(|path| path.starts_with(folder)),
        _ if scope.task.caller.is_some() => true,
        (_, Some(maker)) => scope.author.name() == Some(maker) || !scope.journal.is_running(maker),
        (_, None) => true,
    };
    Ok(scope.journal.slots()?.into_iter().rev().filter_map(standing).find(|(_, record)| is_wanted(record)))
}

fn choose(scope: Scope, wanted: Wanted) -> Result<(Slot, Record)> {
    let Wanted::Id(id) = wanted else {
        return match (newest(scope, wanted, u64::MAX)?, wanted) {
            (Some(found), _) => Ok(found),
            (None, Wanted::Under(folder)) => {
                refuse!("There is no change to undo under {}. `fs-server history` lists all.", folder.display())
            }
            (None, _) => {
                refuse!("There is no change of yours to undo. Another's needs its id, which list_changes gives.")
            }
        };
    };
    scope.journal.exists(LOCK_WAIT)?;
    let Some(slot) = scope.journal.slot(id) else {
        refuse!("The journal has no change with the id {id:?}. Leave the id out to undo the newest change.");
    };
    let record = slot.record()?;
    if !is_writable(scope, &record) {
        return Err(Error::Denied(format!("change {id} is outside the directories that this server may write.")));
    } else if !scope.task.may_touch(record.caller.as_deref()) {
        return Err(Error::Denied(format!("change {id} is not yours, so you cannot undo it.")));
    }
    Ok((slot, record))
}

/// The paths that an undo would touch.
pub(crate) fn paths_to_undo(scope: Scope, wanted: Wanted) -> Result<Vec<std::path::PathBuf>> {
    Ok(choose(scope, wanted)?.1.paths().map(Path::to_owned).collect())
}

/// What has come of an undo.
pub(crate) struct Undone {
    /// The change, with what is left of it.
    pub change: Change,
    /// The undo. There is none if only what can be made again had changed.
    landed: Option<Landed>,
}

impl Undone {
    pub fn reply(self, confinement: &Confinement) -> Reply {
        let Change { id, summary, mut left, .. } = self.change;
        let lead = match () {
            () if self.landed.is_none() => "There is nothing to take back of",
            () if Left::are_harmless(&left) => "Successfully undid",
            () => "Undid a part of",
        };
        let mut reply = Reply::new(format!("{lead} change {id}: {summary}{}", Left::report(&left)));
        left.truncate(MAX_LISTED);
        reply.details = Details { left, ..self.landed.map(|landed| landed.details(confinement)).unwrap_or_default() };
        reply
    }
}

/// A change of our own is undone whole or not at all. What another program did is not one whole: a log that it goes on
/// writing must not keep a deleted file from coming back.
fn take_back(scope: Scope, slot: &Slot, record: &Record) -> Result<Undone> {
    let store_of = |observed: &Observed| Store::lock(scope.journal, &observed.top, LOCK_WAIT, scope.task);
    let store = record.observed.as_ref().map(store_of).transpose()?;
    let mut changer = Changer::begin(scope, "undo_change", &record.paths().collect::<Vec<_>>())?;
    if slot.is(Mark::Undone) {
        return Err(Error::AlreadyUndone(slot.id()));
    }
    changer.record.reverts = Some(slot.id());
    changer.record.is_undo = !record.is_undo;
    let (landed, left) = match store.as_ref().zip(record.observed.as_ref()) {
        Some((store, observed)) => super::observed::undo(changer, store, slot, observed)?,
        None => {
            record.steps.iter().rev().try_for_each(|step| changer.revert(slot, step))?;
            let back = |step: &Step| match &step.action {
                Action::Move { from, .. } => Some((step.path.clone(), from.clone())),
                _ => None,
            };
            changer.rename(&record.steps.iter().rev().filter_map(back).collect::<Vec<_>>())?;
            (Some(changer.commit()?), Vec::new())
        }
    };
    Ok(Undone { change: Change { left, ..Change::new(slot, record) }, landed })
}

pub(crate) fn undo(scope: Scope, wanted: Wanted) -> Result<Undone> {
    // A change that a kill interrupted may be the newest, or may have marked the newest as undone.
    super::repair(scope.confinement, scope.journal)?;
    let (slot, record) = choose(scope, wanted)?;
    match (take_back(scope, &slot, &record), wanted) {
        (Ok(undone), _) => Ok(undone),
        (Err(error), Wanted::Id(_)) | (Err(error @ (Error::Cancelled | Error::AlreadyUndone(_))), _) => Err(error),
        (Err(error), _) => {
            let gap = if record.observed.is_some() { '\n' } else { ' ' };
            match newest(scope, wanted, slot.number)? {
                Some((earlier, record)) => refuse!(
                    "{error}{gap}To go past it, undo the change before it by its id: {} ({}).",
                    earlier.id(),
                    record.summary()
                ),
                None => refuse!("{error}{gap}There is no earlier change to go on with."),
            }
        }
    }
}

impl Changer<'_> {
    /// Stages the opposite of `step`. A move is only checked, since it may depend on others.
    fn revert(&mut self, slot: &Slot, step: &Step) -> Result<()> {
        let Scope { confinement, task, .. } = self.scope;
        let path = &step.path;
        let place = confinement.exact(path)?;
        let changed = || Error::ChangedSince { id: slot.id(), path: path.clone() };
        let check = |same: bool| if same { Ok(()) } else { Err(changed()) };
        check(place.meta.is_some() != matches!(step.action, Action::Delete))?;
        if let Action::Create { fingerprint, .. } | Action::Move { fingerprint, .. } = &step.action {
            check(Tree::at(&place, task).current_fingerprint(hashed_bytes(&step.action))? == *fingerprint)?;
        }
        match &step.action {
            Action::Write { offset, existed, after, patch } => {
                check(place.existing()?.is_file())?;
                let mut target = Opened::new(place)?;
                let (file, meta) = target.existing.as_mut().ok_or_else(changed)?;
                check(meta.len() >= *offset && hash_from(file, *offset).at(path)? == *after)?;
                if !existed {
                    self.delete(target.place)
                } else if patch.is_some() {
                    let now = read_all(file).at(path)?;
                    self.write(target, Content::Edited { old: &now, new: &unpatched(slot, step, &now)? })
                } else {
                    self.write(target, Content::Stored { offset: *offset, file: slot.open(step, Part::Before)? })
                }
            }
            Action::Create { .. } => self.delete(place),
            Action::Delete if slot.has(step, Part::Kept) => self.restore(place, &slot.part(step, Part::Kept)),
            Action::Delete => {
                let entries: Vec<Entry> = load_json(&slot.part(step, Part::Entries))?;
                let mut contents = slot.open(step, Part::Before)?;
                self.create(place, &entries, |entry, file| copy_exactly(&mut contents, file, entry.size, path, task))
            }
            Action::Move { .. } => Ok(()),
            Action::Observe => Err(changed()),
        }
    }
}
