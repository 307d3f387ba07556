//! What agent-host asks of fs-server, through tools that are not listed. It is not part of the API.

use mcp_core::rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::survey::file_names;

pub const SERVER_NAME: &str = "fs-server";
/// Takes a [`SurveyRequest`], and gives a [`Survey`].
pub const SURVEY: &str = "host_survey";
/// Takes a [`Question`], and gives an [`Inspection`].
pub const INSPECT: &str = "host_inspect";
/// Takes a [`Rehearsal`], and gives an [`Effect`].
pub const REHEARSE: &str = "host_rehearse";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SurveyRequest {
    pub query: String,
    pub name_bytes: usize,
    /// With 0, no file is opened.
    pub passage_bytes: usize,
}

/// A bounded picture of the folders. Paths inside the first are relative to it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub folders: Vec<String>,
    pub entries: Vec<Listed>,
    /// How many entries at the top found no room.
    pub unlisted: usize,
    /// Files that the query names or whose names match it, and that are not among the entries.
    pub named: Vec<String>,
    /// Names in the query that no file has.
    pub absent: Vec<String>,
    pub passages: Vec<Passage>,
    /// Files that were not searched because they may hold secrets.
    pub withheld: Vec<String>,
    /// Whether it stopped at a limit.
    pub is_partial: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub path: String,
    /// For a folder whose entries are left out, how many files are below it.
    pub files: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Passage {
    pub path: String,
    pub text: String,
    pub is_whole: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub path: String,
    pub wants_text: bool,
    pub wants_nearest: bool,
}

impl Question {
    pub fn about(path: impl Into<String>) -> Self {
        Self { path: path.into(), wants_text: false, wants_nearest: false }
    }

    #[must_use]
    pub fn with_text(self) -> Self {
        Self { wants_text: true, ..self }
    }

    #[must_use]
    pub fn with_nearest(self) -> Self {
        Self { wants_nearest: true, ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum EntryKind {
    Folder,
    File,
}

/// What is at a path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inspection {
    /// The server's first folder.
    pub folder: String,
    /// The entry's true spelling, relative to `folder` if it is inside.
    pub path: String,
    /// What it is or leads to, if anything.
    pub kind: Option<EntryKind>,
    pub size: u64,
    pub is_secret: bool,
    /// Nothing has this name, and it is a glob.
    pub is_pattern: bool,
    /// `None` also for a file that is binary or too large.
    pub text: Option<String>,
    /// For a missing path, the entries elsewhere with its name, and those with a name like it.
    pub same_name: Vec<String>,
    pub nearest: Vec<String>,
}

impl Inspection {
    /// For a path of which nothing is known.
    pub fn unknown(path: String) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn is_file(&self) -> bool {
        self.kind == Some(EntryKind::File)
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Some(EntryKind::Folder)
    }
}

/// A call that is not to be carried out.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rehearsal {
    pub tool: String,
    pub arguments: JsonObject,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Effect {
    /// All that the call would do, for the user to read.
    pub text: String,
}
