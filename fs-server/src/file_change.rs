//! What a change did to one file, as a result's `_meta` has it.

use serde::{Deserialize, Serialize};

/// What happened to one file or folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Where it is, or was. A path inside the server's first folder is relative to that.
    pub path: String,
    /// What was done.
    pub action: Action,
    /// Where it was moved from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
}

/// The kind of a [`FileChange`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is new.
    Created,
    /// Its content changed.
    Modified,
    /// It is gone.
    Deleted,
    /// It has another path.
    Moved,
}

impl FileChange {
    /// A change in place.
    pub fn new(path: impl Into<String>, action: Action) -> Self {
        Self { path: path.into(), action, from: None }
    }

    /// A move.
    pub fn moved(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { path: to.into(), action: Action::Moved, from: Some(from.into()) }
    }
}

impl std::fmt::Display for FileChange {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path = &self.path;
        match self.action {
            Action::Created => write!(out, "created {path}"),
            Action::Modified => write!(out, "modified {path}"),
            Action::Deleted => write!(out, "deleted {path}"),
            Action::Moved => write!(out, "moved {} to {path}", self.from.as_deref().unwrap_or_default()),
        }
    }
}
