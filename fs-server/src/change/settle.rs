//! Finishing a change that has landed, or taking back one that has not. Both can be interrupted and run again.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::in_place::{draft_for, hash_from, overwrite};
use super::patch;
use super::staged::{is_recased, rename};
use super::tree::{Tree, hashed_bytes};
use crate::confinement::{Confinement, Place};
use crate::error::{At, Error, Result, refuse};
use crate::journal::record::{Action, Record, Step};
use crate::journal::{Claim, Journal, Mark, Part, Slot};
use crate::os::{self, Access};
use crate::snapshot::observation::Observation;
use crate::task::Task;

pub(super) fn is_within(confinement: &Confinement, claim: &Claim) -> bool {
    claim.steps().is_ok_and(|steps| steps.iter().flat_map(Step::paths).all(|path| confinement.may_write(path)))
}

/// Settles changes whose makers have died.
pub(super) fn abandoned(confinement: &Confinement, journal: &Journal, claims: Vec<Claim>) {
    for claim in claims.into_iter().rev() {
        let id = claim.slot.id();
        let settled = match claim.slot.record() {
            Ok(record) if claim.slot.is(Mark::Landed) => {
                clear_drafts(confinement, &claim.slot, &record);
                finish(confinement, journal, claim, &record)
            }
            Ok(record) => roll_back(confinement, journal, claim, record.steps.len()),
            Err(_) => roll_back(confinement, journal, claim, 0),
        };
        match settled {
            Ok(()) => tracing::info!("settled the interrupted change {id}"),
            Err(error) => tracing::warn!("cannot settle the interrupted change {id}: {error}"),
        }
    }
}

fn is_there(place: &Place, name: &OsStr) -> bool {
    place.missing.is_empty() && place.dir.symlink_metadata(name).is_ok()
}

/// Removes `name` beside `place`, and says whether it was there. What cannot be removed must not hold the rest up.
fn clear(place: &Place, name: &OsStr) -> bool {
    let was_there = is_there(place, name);
    if was_there && let Err(error) = Tree::beside(place, name, &Task::default()).remove() {
        tracing::warn!("cannot remove {}: {error}", place.path.with_file_name(name).display());
    }
    was_there
}

/// Clears away what a change needed only in order to be taken back, and keeps it.
pub(super) fn finish(confinement: &Confinement, journal: &Journal, claim: Claim, record: &Record) -> Result<()> {
    let slot = &claim.slot;
    for step in &record.steps {
        if let Action::Write { .. } = step.action {
            for part in [Part::After, Part::Whole] {
                let _ = std::fs::remove_file(slot.part(step, part));
            }
        } else if slot.has(step, Part::Entries)
            || slot.has(step, Part::Copied)
            || (record.maker.is_none() && record.observed.is_none())
        {
            for place in step.paths().filter_map(|path| confinement.exact(path).ok()) {
                clear(&place, &slot.aside_name(step));
                clear(&place, &slot.draft_name(step));
            }
        }
    }
    if let Some(reverted) = record.reverts.as_deref().and_then(|id| journal.slot(id)) {
        reverted.record()?.steps.iter().rev().for_each(|step| remove_new_parents(confinement, step));
        reverted.mark(Mark::Undone)?;
    }
    journal.keep(claim, record)
}

/// Takes back a change of which at most the first `reached` steps were applied. A step that someone has built on
/// since stays, and so does the journal's copy of what it replaced.
pub(super) fn roll_back(confinement: &Confinement, journal: &Journal, claim: Claim, reached: usize) -> Result<()> {
    let slot = &claim.slot;
    let mut standing = Vec::new();
    for step in claim.steps()?.into_iter().rev() {
        let draft = slot.draft_name(&step);
        match confinement.exact(&step.path) {
            // Nothing can have landed under a name that the file system does not take, but its draft may be there.
            Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::InvalidFilename => {
                let _ = confinement.exact(&step.path.with_file_name(&draft)).map(|place| clear(&place, &draft));
            }
            place => {
                let place = place?;
                let was_waiting = clear(&place, &draft);
                if step.number < reached && !take_back(confinement, journal, slot, &step, &place, was_waiting)? {
                    standing.insert(0, step);
                    continue;
                }
            }
        }
        remove_new_parents(confinement, &step);
    }
    for step in claim.steps()? {
        step.circle_source().map_or(Ok(()), |from| put_back(slot, &step, &confinement.exact(from)?))?;
    }
    if standing.is_empty() {
        return claim.discard();
    }
    // A patch does not fit a file that was half written, so the whole copy takes its place.
    let whole: Vec<_> = standing.iter_mut().filter(|step| slot.has(step, Part::Whole)).collect();
    for step in whole {
        if let Action::Write { patch, .. } = &mut step.action {
            *patch = None;
        }
        std::fs::rename(slot.part(step, Part::Whole), slot.part(step, Part::Before)).at(&slot.folder)?;
    }
    let record = Record { steps: standing, reverts: None, ..slot.record()? };
    slot.save(&record)?;
    slot.mark(Mark::Landed)?;
    finish(confinement, journal, claim, &record)
}

/// Returns false if the step must stand. `was_waiting` says that its draft had not been put in place.
fn take_back(
    confinement: &Confinement,
    journal: &Journal,
    slot: &Slot,
    step: &Step,
    place: &Place,
    was_waiting: bool,
) -> Result<bool> {
    let task = Task::default();
    let is_as_left = |fingerprint: &str| {
        let now = || Tree::at(place, &task).current_fingerprint(hashed_bytes(&step.action));
        !was_waiting && place.meta.is_some() && now().is_ok_and(|now| now == fingerprint)
    };
    let withdraw = || {
        let draft = slot.draft_name(step);
        os::rename_new(&place.dir, &place.name, &place.dir, &draft).at(&place.path)?;
        Tree::beside(place, &draft, &task).remove()
    };
    match &step.action {
        Action::Write { existed: true, .. } if place.meta.as_ref().is_some_and(|meta| meta.is_file()) => {
            return Ok(restore_content(slot, step, place, was_waiting)? || was_waiting);
        }
        Action::Write { existed: true, .. } => return Ok(was_waiting),
        Action::Write { after, .. } => {
            let hash = place.file(Access::Read).ok().and_then(|(file, _)| hash_from(&file, 0).ok());
            if !was_waiting && hash.as_ref() == Some(after) {
                withdraw()?;
            }
        }
        Action::Create { fingerprint, kept } if is_as_left(fingerprint) => {
            let home = kept.as_ref().map(|kept| Place::ambient(&journal.folder.join(kept))).transpose()?;
            match home.filter(|home| home.meta.is_none()) {
                Some(home) => rename(place, &home).at(&place.path)?,
                None => withdraw()?,
            }
        }
        Action::Create { .. } | Action::Observe => {}
        Action::Delete if slot.has(step, Part::Kept) => {
            let kept = Place::ambient(&slot.part(step, Part::Kept))?;
            return Ok(place.missing.is_empty() && rename(&kept, place).is_ok());
        }
        Action::Delete => put_back(slot, step, place)?,
        Action::Move { from, fingerprint, chain: Some(chain) } => {
            let number = place.meta.as_ref().and_then(os::identity).map(|(_, number)| number);
            if chain.number.map_or_else(|| is_as_left(fingerprint), |own| number == Some(own)) {
                let source = confinement.exact(from)?;
                let name = if chain.closes_circle { slot.aside_name(step) } else { source.name };
                return Ok(
                    source.missing.is_empty() && os::rename_new(&place.dir, &place.name, &source.dir, &name).is_ok()
                );
            }
        }
        Action::Move { from, fingerprint, chain: None } => {
            let source = confinement.exact(from)?;
            if slot.has(step, Part::Copied) {
                put_back(slot, step, &source)?;
                if is_there(&source, &source.name) && is_as_left(fingerprint) {
                    withdraw()?;
                }
            } else if place.meta.is_some() && (source.meta.is_none() || is_recased(place, &source)) {
                return Ok(source.missing.is_empty() && rename(place, &source).is_ok());
            } else {
                // It has moved, and its old name has been taken.
                return Ok(!is_as_left(fingerprint));
            }
        }
    }
    Ok(true)
}

/// Gives what was set aside its name again, or one like it if another program has saved under that meanwhile.
fn put_back(slot: &Slot, step: &Step, place: &Place) -> Result<()> {
    let Place { dir, name, path, .. } = place;
    let aside = slot.aside_name(step);
    if is_there(place, &aside) && os::rename_new(dir, &aside, dir, name).is_err() {
        let other = format!("recovered-{}-{}", slot.id(), plumbing::text::clip(&name.to_string_lossy(), 200));
        os::rename_new(dir, &aside, dir, other.as_ref()).at(path)?;
        tracing::warn!("{} was saved anew, so its earlier version is beside it as {other}", path.display());
    }
    Ok(())
}

/// Gives a written or half-written file its old content. Returns false if someone has written to it since.
fn restore_content(slot: &Slot, step: &Step, place: &Place, was_waiting: bool) -> Result<bool> {
    let Action::Write { offset, after, patch, .. } = &step.action else { return Ok(true) };
    let path = &place.path;
    let (mut file, _) = place.file(Access::Read)?;
    let now = hash_from(&file, *offset).at(path)?;
    let whole = || slot.open(step, if patch.is_some() { Part::Whole } else { Part::Before });
    let before = match patch {
        Some(patch) => patch.before.clone(),
        None => hash_from(&whole()?, 0).at(path)?,
    };
    if now == before {
        return Ok(true);
    } else if let Ok(new) = slot.open(step, Part::After) {
        let is_ours = now == *after || (!was_waiting && is_torn(&file, *offset, whole()?, new).at(path)?);
        if is_ours {
            overwrite(&place.file(Access::Update)?.0, *offset, whole()?).at(path)?;
        }
        return Ok(is_ours);
    } else if now != *after {
        return Ok(false);
    }
    let mut old: Box<dyn Read> = match patch {
        Some(_) => Box::new(io::Cursor::new(unpatched(slot, step, &read_all(&mut file).at(path)?)?)),
        None => Box::new(whole()?),
    };
    let may_replace = *offset == 0;
    let Some(draft) = may_replace.then(|| draft_for(place, &file, slot, step, &mut old)).transpose()?.flatten() else {
        return Ok(false);
    };
    draft.sync_all().at(path)?;
    // Windows may rename no file over one that is open.
    drop((file, draft));
    place.dir.rename(slot.draft_name(step), &place.dir, &place.name).at(path)?;
    Ok(true)
}

pub(super) fn read_all(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The file as it was before a write that left it as `new`.
pub(super) fn unpatched(slot: &Slot, step: &Step, new: &[u8]) -> Result<Vec<u8>> {
    let kept = read_all(&mut slot.open(step, Part::Before)?).at(&slot.folder)?;
    let old = match &step.action {
        Action::Write { patch: Some(patch), .. } => patch::revert(patch, new, &kept),
        Action::Write { offset, .. } => new.get(..*offset as usize).map(|start| [start, &kept].concat()),
        _ => None,
    };
    match old {
        Some(old) => Ok(old),
        None => refuse!("The journal's record of change {} does not fit {}.", slot.id(), step.path.display()),
    }
}

/// Whether every byte of `file` is the old or the new one, as after an interrupted overwrite.
fn is_torn(mut file: &File, offset: u64, old: File, new: File) -> io::Result<bool> {
    if file.metadata()?.len() < offset + old.metadata()?.len().min(new.metadata()?.len()) {
        return Ok(false);
    }
    file.seek(SeekFrom::Start(offset))?;
    let mut old = BufReader::new(old).bytes();
    let mut new = BufReader::new(new).bytes();
    for byte in BufReader::new(file).bytes() {
        if ![old.next().transpose()?, new.next().transpose()?].contains(&Some(byte?)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Removes the folders that were made for a change, as far as they are empty.
fn remove_new_parents(confinement: &Confinement, step: &Step) {
    for path in step.path.ancestors().skip(1).take(step.new_parents) {
        if let Ok(place) = confinement.exact(path)
            && place.meta.is_some()
            && place.dir.remove_dir(&place.name).is_err()
        {
            break;
        }
    }
}

/// Removes the drafts of an undo that was killed.
fn clear_drafts(confinement: &Confinement, slot: &Slot, record: &Record) {
    let Some(Ok(undo)) = record.observed.as_ref().map(|_| Observation::load(slot)) else { return };
    let folders: std::collections::BTreeSet<_> =
        undo.transitions.iter().filter_map(|transition| transition.path.parent()).collect();
    for place in
        folders.into_iter().filter_map(|folder| confinement.exact(&folder.join(slot.observed_draft_name())).ok())
    {
        let _ = place.meta.is_some().then(|| place.dir.remove_file(&place.name).at(&place.path));
    }
}
