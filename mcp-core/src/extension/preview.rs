//! What a call would touch and do, before it is made.

use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};

/// Asks about a call without making it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PreviewRequest {
    /// The tool.
    pub name: String,
    /// The call's arguments.
    #[serde(default)]
    pub arguments: JsonObject,
    /// Whether to work out [`Preview::effect`], which can take as long as the call.
    #[serde(default)]
    pub effect: bool,
}

/// The answer to a [`PreviewRequest`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preview {
    /// The files, folders and patterns that the call names. One that the server would refuse to touch is left out.
    pub files: Vec<PreviewedFile>,
    /// All that the call would do, for a person to read. There is none if its arguments say it all, or it would fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<String>,
}

/// One path in a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PreviewedFile {
    /// In the server's own spelling.
    pub path: String,
    /// The same for every spelling of one file.
    pub uri: String,
    /// What the call would do with it.
    pub access: Access,
    /// Whether the call needs it, and it is not there.
    #[serde(default)]
    pub is_missing: bool,
    /// Whether it may hold passwords or keys.
    #[serde(default)]
    pub is_secret: bool,
}

/// What a call does with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Access {
    /// It leaves the file as it is.
    Read,
    /// It replaces all that the file holds, and the file is not empty.
    Overwrite,
    /// It makes, edits, moves or deletes the file. Also any access that only a later version knows.
    #[serde(other)]
    Change,
}

impl PreviewedFile {
    /// One that is neither missing nor secret.
    pub fn new(path: impl Into<String>, uri: impl Into<String>, access: Access) -> Self {
        Self { path: path.into(), uri: uri.into(), access, is_missing: false, is_secret: false }
    }
}
