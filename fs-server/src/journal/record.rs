//! What the journal stores about a change. `docs/formats.md` describes this format.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::os::{Attributes, Kind};
use crate::sandbox::spelling::stored;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The tool that made the change.
    pub tool: String,
    /// The file or folder written, created, deleted or moved to.
    #[serde(with = "stored")]
    pub path: PathBuf,
    /// How many of the folders above `path` were made for it.
    pub new_parents: usize,
    /// The change that this one undid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(crate) enum Action {
    /// The bytes from `offset` on were replaced. The old ones are in the file `before`.
    Write { offset: u64, existed: bool, after: String },
    /// `fingerprint` is empty until the new entry is complete.
    Create { fingerprint: String },
    /// The entries are in the file `entries.json`, and their contents in `before`.
    Delete,
    Move {
        #[serde(with = "stored")]
        from: PathBuf,
        fingerprint: String,
        /// Whether it is a copy and a removal, between file systems.
        copied: bool,
    },
}

impl Record {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let from = match &self.action {
            Action::Move { from, .. } => Some(from.as_path()),
            _ => None,
        };
        from.into_iter().chain([self.path.as_path()])
    }

    pub fn summary(&self) -> String {
        let paths: Vec<_> = self.paths().map(Path::to_string_lossy).collect();
        format!("{} {}", self.tool, paths.join(" -> "))
    }
}

/// One file, folder or link of a tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Relative to the top of the tree, whose own path is empty.
    #[serde(with = "stored")]
    pub path: PathBuf,
    pub kind: Kind,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: Option<i64>,
    /// What a link points to.
    #[serde(with = "stored")]
    pub target: PathBuf,
    pub attributes: Option<Attributes>,
}
