//! What a result says as data, in its `_meta`. Its text says the same in words, for a model.

use mcp_core::rmcp::model::{CallToolResult, MetaObject};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ErrorKind, FileChange, Left};

/// The data in a result's `_meta`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Details {
    /// The id of the change that the call made, which `undo_change` takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    /// What that change did, to its first 5,000 files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileChange>,
    /// What an undo has left as it is, up to 5,000 paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Left>,
    /// What an edit did, or with `dryRun` would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    /// Where to go on, if the reply was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Cursor>,
    /// The URIs of the files whose whole text is in the reply, or was in the call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub whole_files: Vec<String>,
    /// Why the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<ErrorKind>,
}

/// A change to a text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diff {
    /// In the unified format.
    pub text: String,
    /// Whether it was too long for a reply, so that this is only its start.
    pub is_cut: bool,
}

/// Where a cut reply goes on. As JSON, it is the argument to call the same tool again with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cursor {
    /// A line of a file, from 1.
    StartLine(u64),
    /// A byte of a file, or how many entries of a folder to skip.
    Offset(u64),
    /// The last result of a search that was shown.
    After(String),
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::StartLine(line) => write!(out, "startLine={line}"),
            Self::Offset(offset) => write!(out, "offset={offset}"),
            Self::After(place) => write!(out, "after={}", Value::from(place.as_str())),
        }
    }
}

impl Details {
    /// The details of a result. One from another server has none.
    pub fn of(result: &CallToolResult) -> Self {
        let meta = result.meta.as_ref().and_then(|meta| serde_json::to_value(meta).ok());
        meta.and_then(|meta| serde_json::from_value(meta).ok()).unwrap_or_default()
    }

    pub(crate) fn into_meta(self) -> Option<MetaObject> {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) if !fields.is_empty() => Some(fields.into()),
            _ => None,
        }
    }
}
