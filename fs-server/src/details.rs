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
    /// Which file, and which page of it, each stretch of the reply's text is from. A plain file that is read alone has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<Origin>,
    /// Whether a part of the document, such as a scanned page, gave no text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_gaps: bool,
    /// What a query read and found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<Query>,
    /// Why the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<ErrorKind>,
}

/// Where a stretch of a reply is from. The stretch ends where the next begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The file.
    pub path: String,
    /// Its page, sheet or slide, such as `Page 2`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The byte of the reply's text at which the stretch begins.
    pub start: usize,
}

/// What a query over tables read and found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Query {
    /// The statement. It is empty if the tables were only described.
    pub sql: String,
    /// How many rows it gave.
    pub rows: u64,
    /// How many rows passed its `WHERE` and its joins, or where that cannot be told, all that its one table has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<u64>,
    /// Whether a note says that it cannot do what was meant, as when it compares with a value that no row has.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_doubtful: bool,
    /// For a query over the files themselves, a sentence on each kind of entry that is not among its rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
    /// With the argument `data`, the names of the result's columns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// With `data`, its rows. There are fewer than `rows` if they take over 32 MiB.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Vec<Value>>,
    /// With `data` and no statement, the tables.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<Outline>,
}

/// A table as a statement knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it")]
pub struct Outline {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: usize,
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
