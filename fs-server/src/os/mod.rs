//! Calls that differ between operating systems. None of them follows a link.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A FIFO, socket or device.
    Special,
}

impl From<cap_std::fs::FileType> for Kind {
    fn from(kind: cap_std::fs::FileType) -> Self {
        if kind.is_symlink() {
            Self::Link
        } else if kind.is_dir() {
            Self::Folder
        } else if kind.is_file() {
            Self::File
        } else {
            Self::Special
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Update,
    Append,
    /// A new file with the usual permissions.
    Create,
    /// A new file that only its owner can open.
    CreatePrivate,
}

/// What a file has besides its content. This is part of the journal's format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attributes {
    pub read_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    /// User and group id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<(u32, u32)>,
    /// Extended attributes, or on Windows the flags, security and streams: names and values in base64.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extended: BTreeMap<String, String>,
}

/// Makes files durable: the first few one by one, and many with one call for each disk, where the system has it.
#[derive(Default)]
pub(crate) struct Flush {
    count: usize,
    disks: BTreeMap<u64, File>,
}

impl Flush {
    const ONE_BY_ONE: usize = 8;

    pub fn add(&mut self, file: &File) -> io::Result<()> {
        self.count += 1;
        match syncable_disk(file).filter(|_| self.count > Self::ONE_BY_ONE) {
            Some(disk) if self.disks.contains_key(&disk) => Ok(()),
            Some(disk) => file.try_clone().map(|file| drop(self.disks.insert(disk, file))),
            None => file.sync_all(),
        }
    }

    /// Makes a rename in this folder survive a power cut, where the file system can.
    pub fn add_folder(&mut self, dir: &cap_std::fs::Dir) {
        let _ = folder_file(dir).map(|folder| self.add(&folder));
    }

    pub fn finish(&mut self) -> io::Result<()> {
        std::mem::take(self).disks.values().try_for_each(sync_disk)
    }
}

/// Nanoseconds since 1970.
pub(crate) fn nanoseconds(time: SystemTime) -> Option<i64> {
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos().try_into().ok(),
        Err(before) => Some(-i64::try_from(before.duration().as_nanos()).ok()?),
    }
}

pub(crate) fn modified(meta: &cap_std::fs::Metadata) -> Option<i64> {
    nanoseconds(meta.modified().ok()?.into_std())
}

/// Gives a new file what it can of the original's attributes: the owner needs privilege, and file systems differ.
pub(crate) fn dress(file: &File, modified: Option<i64>, attributes: Option<&Attributes>, path: &Path) {
    if let Some(nanoseconds) = modified {
        let span = Duration::from_nanos(nanoseconds.unsigned_abs());
        let _ = file.set_modified(if nanoseconds < 0 { UNIX_EPOCH - span } else { UNIX_EPOCH + span });
    }
    if let Some(Err(error)) = attributes.map(|attributes| set_attributes(file, attributes)) {
        tracing::warn!("not every attribute of {path:?} could be kept: {error}");
    }
}

/// Makes `new` the equal of `old` in all but its content.
pub(crate) fn make_alike(old: &File, new: &File) -> io::Result<()> {
    set_attributes(new, &attributes(old)?)?;
    copy_history(old, new)
}

/// Gives `new` the owner, mode and extended attributes of the file at `old`.
#[doc(hidden)]
pub fn copy_attributes(old: &Path, new: &std::fs::File) -> std::io::Result<()> {
    make_alike(&File::open(old)?, new)
}
