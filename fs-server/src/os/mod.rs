//! Calls that differ between operating systems. None of them follows a link.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod portable;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod unix;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) use portable::*;
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub(crate) use unix::*;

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
    /// Extended attributes: names and values in base64.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extended: BTreeMap<String, String>,
}
