//! The folder of one change, and the files in it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::record::{Record, Step};
use super::{create_private, now};
use crate::error::{At, Error, Result};

const RECORD: &str = "record.json";

/// A file whose presence says something about the change.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// Every step has been carried out, so a repair finishes the change, where otherwise it takes it back.
    Landed,
    Undone,
}

/// One of a step's files.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Before,
    /// The new bytes, while a file is written in place.
    After,
    /// All the old bytes, while a file with a patch is written in place.
    Whole,
    Entries,
    /// What was deleted, itself.
    Kept,
    /// Says that a move is being made as a copy, between file systems.
    Copied,
}

#[derive(Debug, Clone)]
pub(crate) struct Slot {
    /// Milliseconds since 1970, made unique.
    pub number: u64,
    pub folder: PathBuf,
}

/// A full disk is the journal's, although the copy that met it was of the user's file.
fn blame_journal(error: Error, folder: &Path) -> Error {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match error {
        Error::Io { source, .. } if matches!(source.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
            let journal = folder.ancestors().nth(2).unwrap_or(folder).display();
            Error::Refused(format!(
                "The journal in {journal} has no room to record this change ({source}). Nothing was changed. \
                 To make room, run `fs-server prune`, or free some disk."
            ))
        }
        error => error,
    }
}

impl Slot {
    pub(super) fn parse(folder: PathBuf) -> Option<Self> {
        Some(Self { number: u64::from_str_radix(folder.file_name()?.to_str()?, 16).ok()?, folder })
    }

    pub fn id(&self) -> String {
        format!("{:x}", self.number)
    }

    pub fn age_in_seconds(&self) -> u64 {
        now().saturating_sub(self.number) / 1000
    }

    /// The name under which a step keeps unfinished work beside the user's file.
    pub fn draft_name(&self, step: &Step) -> OsString {
        format!(".fs-server-{}{}.tmp", self.id(), suffix(step)).into()
    }

    /// The same for the undo of an observed change, which has one draft at a time.
    pub fn observed_draft_name(&self) -> OsString {
        format!(".fs-server-{}.tmp", self.id()).into()
    }

    /// The name under which a step sets the user's file aside, until the change has landed.
    pub fn aside_name(&self, step: &Step) -> OsString {
        format!(".fs-server-{}{}.old", self.id(), suffix(step)).into()
    }

    pub fn part(&self, step: &Step, part: Part) -> PathBuf {
        let (name, ending) = match part {
            Part::Before => ("before", ""),
            Part::After => ("after", ""),
            Part::Whole => ("whole", ""),
            Part::Entries => ("entries", ".json"),
            Part::Kept => ("kept", ""),
            Part::Copied => ("copied", ""),
        };
        self.folder.join(format!("{name}{}{ending}", suffix(step)))
    }

    pub fn has(&self, step: &Step, part: Part) -> bool {
        self.part(step, part).symlink_metadata().is_ok()
    }

    pub fn open(&self, step: &Step, part: Part) -> Result<File> {
        let path = self.part(step, part);
        File::open(&path).at(&path)
    }

    /// Writes a new file at `path` in this folder. The caller makes it durable.
    pub fn store(&self, path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<File> {
        let stored = create_private(path).at(path).and_then(|mut file| fill(&mut file).map(|()| file));
        stored.map_err(|error| blame_journal(error, &self.folder))
    }

    pub fn store_json(&self, path: &Path, value: &impl serde::Serialize) -> Result<File> {
        let bytes = serde_json::to_vec(value).map_err(io::Error::from).at(path)?;
        self.store(path, |file| file.write_all(&bytes).at(path))
    }

    /// Puts the record in place, whole or not at all. `sync` is given its file first.
    pub fn replace_record(&self, record: &Record, sync: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let draft = self.folder.join("draft");
        let _ = fs::remove_file(&draft);
        sync(&self.store_json(&draft, record)?).at(&draft)?;
        fs::rename(&draft, self.folder.join(RECORD)).at(&draft)
    }

    /// Puts a file in place durably, whole or not at all. Returns its size.
    pub fn replace_json(&self, name: &str, value: &impl serde::Serialize) -> Result<u64> {
        let draft = self.folder.join("draft");
        let _ = fs::remove_file(&draft);
        let file = self.store_json(&draft, value)?;
        let size = file.sync_all().and_then(|()| file.metadata()).at(&draft)?.len();
        drop(file);
        fs::rename(&draft, self.folder.join(name)).at(&draft).map(|()| size)
    }

    /// Stores the record durably. The user's files may be touched only after this.
    pub fn save(&self, record: &Record) -> Result<()> {
        self.replace_record(record, File::sync_all)?;
        self.folder.ancestors().take(2).for_each(sync_folder);
        Ok(())
    }

    pub fn has_record(&self) -> bool {
        self.folder.join(RECORD).exists()
    }

    pub fn record(&self) -> Result<Record> {
        load_json(&self.folder.join(RECORD))
    }

    fn mark_path(&self, mark: Mark) -> PathBuf {
        self.folder.join(match mark {
            Mark::Landed => "landed",
            Mark::Undone => "undone",
        })
    }

    pub fn is(&self, mark: Mark) -> bool {
        self.mark_path(mark).exists()
    }

    pub fn landed_at(&self) -> Option<std::time::SystemTime> {
        self.mark_path(Mark::Landed).metadata().ok()?.modified().ok()
    }

    pub fn mark(&self, mark: Mark) -> Result<()> {
        if !self.is(mark) {
            self.store(&self.mark_path(mark), |_| Ok(()))?;
        }
        Ok(())
    }

    pub fn sync(&self) {
        sync_folder(&self.folder);
    }

    pub fn discard(&self) -> Result<()> {
        // The record goes first, so that a half-removed change is never taken for a whole one.
        let _ = fs::remove_file(self.folder.join(RECORD));
        plumbing::scratch::remove_all(&self.folder).at(&self.folder)
    }
}

/// The first step's files have no number.
fn suffix(step: &Step) -> String {
    if step.number == 0 { String::new() } else { format!("-{}", step.number) }
}

/// Not every system can sync a folder.
fn sync_folder(path: &Path) {
    let _ = File::open(path).and_then(|folder| folder.sync_all());
}

pub(crate) fn load_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).at(path)?).map_err(io::Error::from).at(path)
}
