//! Staging a change to a file's content.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use cap_std::fs::Metadata;

use super::in_place::draft_for;
use super::staged::{Staged, Stamp};
use super::tree::copy_exactly;
use super::{Changer, patch};
use crate::confinement::Place;
use crate::error::{At, Error, Result, refuse};
use crate::journal::record::{Action, Step};
use crate::journal::{LOCK_WAIT, Part, lock_file};
use crate::os::{self, Access};
use crate::task::Task;

/// The largest file that is held in memory for an edit or an append.
pub(crate) const MAX_EDIT_BYTES: u64 = 64 << 20;

/// A file about to be written, which may not exist yet.
pub(crate) struct Opened {
    pub place: Place,
    pub existing: Option<(File, Metadata)>,
}

impl Opened {
    pub fn new(mut place: Place) -> Result<Self> {
        if place.missing.is_empty() {
            place.meta = place.dir.symlink_metadata(&place.name).ok();
        }
        if place.is_read_only_file() {
            refuse!("{} is read-only. Nothing was changed. Ask the user to make it writable.", place.path.display());
        }
        let existing = place.meta.is_some().then(|| place.file(Access::Update)).transpose()?;
        Ok(Self { place, existing })
    }

    /// Orders servers that do not share a journal, such as two users', for as long as the lock is held.
    pub fn lock_folder(place: &Place, task: &Task) -> Result<Option<File>> {
        let Some(folder) = os::folder_file(&place.dir).filter(|_| place.meta.is_some()) else { return Ok(None) };
        match lock_file(&folder, place.path.parent().unwrap_or(&place.path), LOCK_WAIT, task) {
            // Some network file systems cannot lock a folder. The journal's claims still hold there.
            Err(Error::Io { .. }) => Ok(None),
            locked => locked.map(|()| Some(folder)),
        }
    }
}

/// What a file is to hold.
pub(crate) enum Content<'a> {
    Whole(&'a [u8]),
    /// An edit, of which only what differs is kept.
    Edited {
        old: &'a [u8],
        new: &'a [u8],
    },
    /// The bytes from `offset` on.
    Stored {
        offset: u64,
        file: File,
    },
}

trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

impl Changer<'_> {
    /// Stores one of a step's files in the journal.
    pub(super) fn keep(&mut self, step: &Step, part: Part, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let path = self.slot.part(step, part);
        self.flush.add(&self.slot.store(&path, fill)?).at(&path)
    }

    pub fn write(&mut self, Opened { mut place, existing }: Opened, content: Content) -> Result<()> {
        let path = place.path.clone();
        let task = self.scope.task;
        let (offset, mut source, patched): (_, Box<dyn Source>, _) = match content {
            Content::Whole(new) => (0, Box::new(Cursor::new(new)), None),
            Content::Edited { old, new } => (0, Box::new(Cursor::new(new)), Some(patch::between(old, new))),
            Content::Stored { offset, file } => (offset, Box::new(file), None),
        };
        let (patch, replaced) = patched.unzip();
        let after = blake3::Hasher::new().update_reader(&mut source).at(&path)?.finalize().to_hex().to_string();
        // Emptying a file is one step anyway, and in place it stays its writer's log.
        let empties = source.stream_position().at(&path)? == 0;
        source.rewind().at(&path)?;
        let step = self.open_step(&mut place, Action::Write { offset, existed: existing.is_some(), after, patch })?;
        let Some((mut file, meta)) = existing else {
            let mut draft = os::open(&place.dir, &self.slot.draft_name(&step), Access::Create).at(&path)?;
            io::copy(&mut source, &mut draft).and_then(|_| self.flush.add(&draft)).at(&path)?;
            self.close_step(step, Staged::Draft);
            return Ok(());
        };
        let old_size = meta.len().saturating_sub(offset);
        let kept_size = replaced.as_ref().map_or(old_size, |bytes| bytes.len() as u64);
        self.reserve(kept_size, kept_size)?;
        self.keep(&step, Part::Before, |copy| match &replaced {
            Some(bytes) => copy.write_all(bytes).at(&path),
            None => {
                file.seek(SeekFrom::Start(offset)).at(&path)?;
                copy_exactly(&mut file, copy, old_size, &path, task)
            }
        })?;
        let may_replace = offset == 0 && !empties;
        let staged = match may_replace
            .then(|| draft_for(&place, &file, &self.slot, &step, &mut source))
            .transpose()?
            .flatten()
        {
            Some(draft) => self.flush.add(&draft).map(|()| Staged::Replacement(Stamp::of(&meta))).at(&path)?,
            None => {
                source.rewind().at(&path)?;
                self.prepare_in_place(&step, &file, &mut source)?;
                Staged::InPlace(Stamp::of(&meta))
            }
        };
        self.close_step(step, staged);
        Ok(())
    }

    /// Stores both versions whole, by which a repair knows a half-written file.
    pub(super) fn prepare_in_place(&mut self, step: &Step, mut old: &File, new: &mut dyn Read) -> Result<()> {
        if matches!(step.action, Action::Write { patch: Some(_), .. }) {
            self.keep(step, Part::Whole, |copy| {
                old.rewind().and_then(|()| io::copy(&mut old, copy)).map(drop).at(&step.path)
            })?;
        }
        self.keep(step, Part::After, |copy| io::copy(new, copy).map(drop).at(&step.path))
    }

    /// Extends the file in place, because a program that has it open as its log would lose a replaced one.
    pub fn append(&mut self, mut place: Place, content: &[u8]) -> Result<()> {
        let after = blake3::hash(content).to_hex().to_string();
        let action = Action::Write { offset: place.existing()?.len(), existed: true, after, patch: None };
        let step = self.open_step(&mut place, action)?;
        self.keep(&step, Part::Before, |_| Ok(()))?;
        self.keep(&step, Part::After, |copy| copy.write_all(content).at(&step.path))?;
        self.close_step(step, Staged::Append);
        Ok(())
    }
}
