//! Finishing or rolling back a change that stopped half way.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::tree::{CREATED_BYTES, MOVED_BYTES, Tree};
use super::write::{hash_from, overwrite};
use crate::error::{At, Error, Result};
use crate::journal::record::{Action, Record};
use crate::journal::{Journal, Slot, State};
use crate::os::{self, Access};
use crate::sandbox::{Place, Sandbox};
use crate::task::Task;

/// Settles the pending changes that lie in this sandbox, and says whether there were any.
/// The caller holds the journal's lock, so their makers are dead.
pub(super) fn abandoned(sandbox: &Sandbox, journal: &Journal, slots: &[Slot]) -> bool {
    let ours = |slot: &&Slot| {
        slot.state == State::Pending
            && slot.record().ok().is_none_or(|record| record.paths().all(|path| sandbox.may_write(path)))
    };
    let mut any = false;
    for slot in slots.iter().filter(ours) {
        any = true;
        match one(sandbox, journal, slot, false) {
            Ok(()) => tracing::info!("settled the interrupted change {}", slot.id()),
            Err(error) => tracing::warn!("cannot settle the interrupted change {}: {error}", slot.id()),
        }
    }
    any
}

/// A change that `gave_way` to another program has not landed, although the disk differs from before.
pub(super) fn one(sandbox: &Sandbox, journal: &Journal, slot: &Slot, gave_way: bool) -> Result<()> {
    if !slot.has_record() {
        return slot.discard();
    }
    let (record, task, draft) = (slot.record()?, Task::default(), slot.temporary_name());
    for path in record.paths() {
        // Nothing can have landed under a name that the file system does not take, but its draft may be there.
        let (place, is_possible) = match sandbox.exact(path) {
            Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::InvalidFilename => {
                (sandbox.exact(&path.with_file_name(&draft)).ok(), false)
            }
            place => (Some(place?), true),
        };
        // What cannot be cleared away must not keep the change from being undone.
        if let Some(place) = place.filter(|place| place.missing.is_empty())
            && let Err(error) = Tree::beside(&place, &draft, &task).remove()
        {
            tracing::warn!("cannot remove {}: {error}", path.with_file_name(&draft).display());
        }
        if !is_possible {
            remove_new_parents(sandbox, &record);
            return slot.discard();
        }
    }
    let place = sandbox.exact(&record.path)?;
    let has = |place: &Place, fingerprint: &str, room| {
        place.meta.is_some() && Tree::at(place, &task).current_fingerprint(room).is_ok_and(|now| now == fingerprint)
    };
    let landed = match &record.action {
        Action::Write { .. } | Action::Delete if gave_way => false,
        Action::Write { offset, after, existed } => {
            place.meta.is_some() && settle_write(&place, slot, *offset, after, *existed)?
        }
        Action::Create { fingerprint } => has(&place, fingerprint, CREATED_BYTES),
        // If something is there again, the copy in the journal may be the only one of what was deleted.
        Action::Delete => {
            place.meta.is_none() || Tree::at(&place, &task).scan()? != slot.load_json::<Vec<_>>("entries.json")?
        }
        Action::Move { from, fingerprint, copied } => {
            let source = sandbox.exact(from)?;
            let source_stayed = || source.meta.is_some() && (gave_way || has(&source, fingerprint, MOVED_BYTES));
            if *copied && source_stayed() && has(&place, fingerprint, MOVED_BYTES) {
                os::rename_new(&place.dir, &place.name, &place.dir, &draft).at(&place.path)?;
                Tree::beside(&place, &draft, &task).remove()?;
            }
            source.meta.is_none() && place.meta.is_some()
        }
    };
    if !landed {
        remove_new_parents(sandbox, &record);
        return slot.discard();
    }
    finish(journal, slot, record.undoes.as_deref())
}

/// What a change undoes is marked first, so that a kill between the two leaves a slot to settle.
pub(super) fn finish(journal: &Journal, slot: &Slot, undoes: Option<&str>) -> Result<()> {
    if let Some(id) = undoes
        && let Some(undone) = journal.slots()?.iter().find(|other| other.id() == id)
    {
        undone.mark(State::Undone)?;
    }
    slot.mark(State::Done)
}

/// Whether the record is to be kept. A half-written file gets its old content back.
fn settle_write(place: &Place, slot: &Slot, offset: u64, after: &str, existed: bool) -> Result<bool> {
    let (file, _) = place.file(Access::Read)?;
    let now = hash_from(&file, offset).at(&place.path)?;
    if now == after || !existed {
        return Ok(now == after);
    }
    let before = || File::open(slot.file("before"));
    if before().and_then(|before| hash_from(&before, 0)).at(&slot.file("before"))? == now {
        return Ok(false);
    }
    if let Ok(new) = File::open(slot.file("after"))
        && before().and_then(|old| is_torn(&file, offset, old, new)).at(&place.path)?
    {
        before()
            .and_then(|old| overwrite(&os::open(&place.dir, &place.name, Access::Update)?, offset, old))
            .at(&place.path)?;
        return Ok(false);
    }
    // Someone has written to it since. Their work stays, and so does the journal's copy.
    Ok(true)
}

/// Whether every byte of `file` is the old or the new one, as after an interrupted overwrite.
fn is_torn(mut file: &File, offset: u64, old: File, new: File) -> io::Result<bool> {
    if file.metadata()?.len() < offset + old.metadata()?.len() {
        return Ok(false);
    }
    file.seek(SeekFrom::Start(offset))?;
    let (mut old, mut new) = (BufReader::new(old).bytes(), BufReader::new(new).bytes());
    for byte in BufReader::new(file).bytes() {
        if ![old.next().transpose()?, new.next().transpose()?].contains(&Some(byte?)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Removes the folders that were made for a change, as far as they are empty.
pub(super) fn remove_new_parents(sandbox: &Sandbox, record: &Record) {
    for path in record.path.ancestors().skip(1).take(record.new_parents) {
        if let Ok(place) = sandbox.exact(path)
            && place.meta.is_some()
            && place.dir.remove_dir(&place.name).is_err()
        {
            break;
        }
    }
}
