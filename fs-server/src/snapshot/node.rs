//! What is at a path, and how that has changed. `docs/formats.md` describes these formats.

use std::path::PathBuf;

use cap_std::fs::{Dir, Metadata};
use serde::{Deserialize, Serialize};

use crate::LeftReason;
use crate::confinement::spelling::stored;
use crate::os::{self, Attributes, Kind};

/// No larger file is copied, or read to compare it.
pub(crate) const MAX_FILE_BYTES: u64 = 2 << 30;

/// What an entry keeps when it is renamed. Its number alone may soon be another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Origin {
    number: u64,
    pub born: Option<i64>,
}

/// Why nothing is known of what a folder holds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Opaque {
    /// It can be made again, as a cache or a build's output can.
    Derived,
    Unreadable,
}

/// A file, a folder or a link. Times are in nanoseconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    pub kind: Kind,
    pub size: u64,
    pub modified: Option<i64>,
    pub mode: u32,
    pub origin: Option<Origin>,
    /// Whether it is a file with more than one name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_links: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Opaque>,
    #[serde(default, skip_serializing_if = "is_empty", with = "stored")]
    pub target: PathBuf,
    /// The hash of a file's bytes. Where the node is a path's earlier state, the store has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// For git's index, the hash of what is staged. Even `git status` rewrites its bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staged: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Box<Attributes>>,
}

#[expect(clippy::ptr_arg, reason = "serde hands over the field")]
fn is_empty(path: &PathBuf) -> bool {
    path.as_os_str().is_empty()
}

impl Node {
    /// The entry `name` in `dir`, without its content.
    pub fn of(dir: &Dir, name: &std::ffi::OsStr, meta: &Metadata) -> Self {
        let kind = meta.file_type().into();
        let born = meta.created().ok().and_then(|time| os::nanoseconds(time.into_std()));
        Self {
            kind,
            size: if kind == Kind::File { meta.len() } else { 0 },
            modified: os::modified(meta).filter(|_| kind == Kind::File),
            mode: if kind == Kind::Link { 0 } else { os::permission_bits(meta) },
            origin: os::identity(meta).map(|(_, number)| Origin { number, born }),
            has_links: kind == Kind::File && os::link_count(meta) > 1,
            opaque: None,
            target: (kind == Kind::Link).then(|| dir.read_link_contents(name).ok()).flatten().unwrap_or_default(),
            content: None,
            staged: None,
            attributes: None,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn is_derived(&self) -> bool {
        self.opaque == Some(Opaque::Derived)
    }

    /// Whether it can be made from the node and the store alone.
    pub fn is_copied(&self) -> bool {
        match self.kind {
            Kind::File => self.content.is_some(),
            Kind::Folder => self.opaque.is_none(),
            Kind::Link => true,
            Kind::Special => false,
        }
    }

    /// Whether it is the very same entry, with no sign of a write.
    pub fn is_untouched(&self, other: &Self) -> bool {
        (self.kind, self.origin, self.size, self.modified) == (other.kind, other.origin, other.size, other.modified)
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        match self.kind {
            kind if kind != other.kind => false,
            Kind::Link => self.target == other.target,
            Kind::File if self.staged.is_some() && other.staged.is_some() => self.staged == other.staged,
            _ if self.is_copied() && other.is_copied() => self.content == other.content,
            _ => self.is_untouched(other),
        }
    }
}

/// Whether two states of a path are the same to a user: times and identities do not count.
pub(crate) fn is_same(a: Option<&Node>, b: Option<&Node>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => a.has_content_of(b) && a.mode == b.mode,
        _ => a.is_none() && b.is_none(),
    }
}

/// How one path has changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Transition {
    #[serde(with = "stored")]
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// Another name that the earlier file had.
    #[serde(default, skip_serializing_if = "is_empty", with = "stored")]
    pub twin: PathBuf,
    /// Why an undo must leave `after` where it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stays: Option<LeftReason>,
}

impl Transition {
    pub fn new(path: PathBuf, before: Option<Node>, after: Option<Node>) -> Self {
        Self { path, before, after, twin: PathBuf::new(), stays: None }
    }
}

/// A path as the journal spells it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stored(#[serde(with = "stored")] pub PathBuf);
