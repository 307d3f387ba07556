//! Changing a file's content.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use cap_std::fs::Metadata;

use super::Changer;
use super::tree::{copy_exactly, modified};
use crate::error::{At, Error, Result, refuse};
use crate::journal::record::Action;
use crate::journal::{LOCK_WAIT, Slot, lock_file};
use crate::os::{self, Access};
use crate::sandbox::Place;
use crate::task::Task;

/// The largest file that is held in memory for an edit or an append.
pub(crate) const MAX_EDIT_BYTES: u64 = 64 << 20;

/// A file about to be written, which may not exist yet.
pub(crate) struct Opened {
    pub place: Place,
    pub existing: Option<(File, Metadata)>,
    /// Orders servers that do not share a journal, such as two users'.
    _folder_lock: Option<File>,
}

impl Opened {
    pub fn new(mut place: Place, task: &Task) -> Result<Self> {
        let folder_lock = os::folder_file(&place.dir);
        if let Some(folder) = &folder_lock {
            match lock_file(folder, place.path.parent().unwrap_or(&place.path), LOCK_WAIT, task) {
                // Some network file systems cannot lock a folder. The journal's lock still holds there.
                Err(Error::Io { .. }) => {}
                locked => locked?,
            }
        }
        if place.missing.is_empty() {
            place.meta = place.dir.symlink_metadata(&place.name).ok();
        }
        if place.meta.as_ref().is_some_and(|meta| meta.is_file() && meta.permissions().readonly()) {
            refuse!("{} is read-only. Nothing was changed. Ask the user to make it writable.", place.path.display());
        }
        let existing = place.meta.is_some().then(|| place.file(Access::Update)).transpose()?;
        Ok(Self { place, existing, _folder_lock: folder_lock })
    }

    fn check_unchanged(&self, before: &Metadata) -> Result<()> {
        let state = |meta: &Metadata| (os::identity(meta), meta.len(), modified(meta));
        if state(&self.place.dir.symlink_metadata(&self.place.name).at(&self.place.path)?) != state(before) {
            return Err(Error::Contended(self.place.path.clone()));
        }
        Ok(())
    }
}

/// The hash of a file's bytes from `offset` on.
pub(super) fn hash_from(mut file: &File, offset: u64) -> io::Result<String> {
    file.seek(SeekFrom::Start(offset))?;
    Ok(blake3::Hasher::new().update_reader(file)?.finalize().to_hex().to_string())
}

pub(super) fn overwrite(mut file: &File, offset: u64, mut content: impl Read) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    let length = io::copy(&mut content, &mut file)?;
    file.set_len(offset + length)?;
    file.sync_all()
}

impl Changer<'_> {
    /// Replaces the file's bytes from `offset` on with `content`.
    pub fn write(&self, mut target: Opened, offset: u64, mut content: impl Read + Seek) -> Result<String> {
        let path = target.place.path.clone();
        let after = blake3::Hasher::new().update_reader(&mut content).at(&path)?.finalize().to_hex().to_string();
        // Emptying a file is one step anyway, and in place it stays its writer's log.
        let empties = content.stream_position().at(&path)? == 0;
        let old_size = target.existing.as_ref().map_or(0, |(_, meta)| meta.len().saturating_sub(offset));
        self.check_fits(&path, old_size)?;
        let record = self.record(&target.place, Action::Write { offset, existed: target.existing.is_some(), after });
        self.run(|slot| {
            if let Some((file, _)) = &mut target.existing {
                file.seek(SeekFrom::Start(offset)).at(&path)?;
                slot.store("before", |copy| copy_exactly(file, copy, old_size, &path, self.task))?;
            }
            slot.save(&record)?;
            target.place.make_parents()?;
            content.rewind().at(&path)?;
            let Some((file, meta)) = &target.existing else { return create(&target.place, slot, content) };
            if os::CAN_REPLACE
                && offset == 0
                && !empties
                && os::link_count(meta) == 1
                && replace(&target, file, meta, slot, &mut content)?
            {
                return Ok(());
            }
            // The presence of `after` tells a later repair that the file may be half written.
            content.rewind().at(&path)?;
            slot.store("after", |copy| io::copy(&mut content, copy).map(drop).at(&slot.file("after")))?;
            slot.save(&record)?;
            content.rewind().at(&path)?;
            target.check_unchanged(meta)?;
            overwrite(file, offset, content).at(&path)?;
            std::fs::remove_file(slot.file("after")).at(&path)
        })
    }

    /// Extends the file in place, because a program that has it open as its log would lose a replaced one.
    pub fn append(&self, target: &Opened, content: &[u8]) -> Result<String> {
        let (path, (mut file, meta)) = (&target.place.path, target.place.file(Access::Append)?);
        let after = blake3::hash(content).to_hex().to_string();
        let record = |offset| self.record(&target.place, Action::Write { offset, existed: true, after: after.clone() });
        self.run(|slot| {
            slot.store_bytes("before", &[])?;
            slot.store_bytes("after", content)?;
            slot.save(&record(meta.len()))?;
            file.write_all(content).and_then(|()| file.sync_all()).at(path)?;
            // The log's writer may have come first.
            let offset = file.stream_position().at(path)?.saturating_sub(content.len() as u64);
            if offset > meta.len() {
                slot.save(&record(offset))?;
            }
            std::fs::remove_file(slot.file("after")).at(path)
        })
    }
}

fn create(place: &Place, slot: &Slot, content: impl Read) -> Result<()> {
    let name = slot.temporary_name();
    overwrite(&os::open(&place.dir, &name, Access::Create).at(&place.path)?, 0, content).at(&place.path)?;
    os::rename_new(&place.dir, &name, &place.dir, &place.name).at(&place.path)?;
    place.sync_folder();
    Ok(())
}

/// Swaps in a complete new file. False if it could not be made the old one's equal, or put in its place.
fn replace(target: &Opened, old: &File, meta: &Metadata, slot: &Slot, content: &mut impl Read) -> Result<bool> {
    let (Place { dir, name, path, .. }, draft_name) = (&target.place, slot.temporary_name());
    let mut draft = match os::open(dir, &draft_name, Access::CreatePrivate) {
        Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) => {
            return Ok(false);
        }
        draft => draft.at(path)?,
    };
    io::copy(content, &mut draft).and_then(|_| draft.flush()).at(path)?;
    if os::attributes(old).and_then(|attributes| os::set_attributes(&draft, &attributes)).is_ok() {
        draft.sync_all().at(path)?;
        target.check_unchanged(meta)?;
        match dir.rename(&draft_name, dir, name) {
            // A file that is mounted by itself, as in a container, cannot be renamed over.
            Err(error) if matches!(error.kind(), io::ErrorKind::ResourceBusy | io::ErrorKind::CrossesDevices) => {}
            renamed => return renamed.inspect(|()| target.place.sync_folder()).map(|()| true).at(path),
        }
    }
    dir.remove_file(&draft_name).at(path)?;
    Ok(false)
}
