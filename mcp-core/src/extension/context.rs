//! What a server holds that bears on a user's request.

use serde::{Deserialize, Serialize};

/// Asks what to show a model beside a request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ContextRequest {
    /// Tools that the model may use. The answer has only what their [`Hints::reveals`](super::Hints::reveals) allow.
    pub tools: Vec<String>,
    /// The user's words.
    pub query: String,
    /// About how much room there is for names.
    pub name_bytes: usize,
    /// About how much room there is for passages.
    pub passage_bytes: usize,
    /// A path that a call did not find. The answer then has only the paths that are like it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
}

/// The answer to a [`ContextRequest`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Context {
    /// A proxy has one for each server behind it.
    pub sources: Vec<Source>,
}

/// What one server has for a request. Each path is as its tools take it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Source {
    /// One of the request's tools that works on this source.
    pub tool: String,
    /// Its top folders. Relative paths start at the first.
    pub folders: Vec<String>,
    /// What they hold, as far as there is room.
    pub entries: Vec<Entry>,
    /// How many entries at the top found no room.
    pub unlisted: usize,
    /// Files that match the query, and are not among the entries or the passages.
    pub named: Vec<String>,
    /// File names in the query that no file has.
    pub absent: Vec<String>,
    /// The text that matches the query best.
    pub passages: Vec<Passage>,
    /// Files that were not searched, because they may hold secrets.
    pub withheld: Vec<String>,
    /// Files that match the query by name, and of which some or all could not be read, such as scans.
    pub unreadable: Vec<String>,
    /// Groups of files that the query names alike, so that its words do not tell them apart.
    pub rivals: Vec<Vec<String>>,
    /// Whether the server stopped looking at a limit.
    pub is_partial: bool,
    /// The paths that end in the same name as the missing one.
    pub same_name: Vec<String>,
    /// The paths with a name like the missing one's.
    pub similar: Vec<String>,
}

/// A file, or a folder whose own entries are left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Entry {
    /// Where it is.
    pub path: String,
    /// For a folder, how many files are below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<usize>,
    /// For a folder, the commonest extensions of those files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
}

/// A file's text, or a part of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Passage {
    /// The file.
    pub path: String,
    /// The same as a URI, by which a [`Preview`](super::Preview) knows it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uri: String,
    /// As the file has it. A line with `…` alone stands for lines that are left out.
    pub text: String,
    /// Whether this is all of the file.
    pub is_whole: bool,
    /// Which part it is, if not all, such as `rows 1 to 8 of 420`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub part: String,
    /// The pages, sheets or slides that it is from, such as `Page 2`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<String>,
}

impl Entry {
    /// A file, or with a count of `files` a folder.
    pub fn new(path: impl Into<String>, files: Option<usize>) -> Self {
        Self { path: path.into(), files, extensions: Vec::new() }
    }
}

impl Passage {
    /// All of a file's text.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), is_whole: true, ..Self::default() }
    }
}

impl FromIterator<Source> for Context {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Self {
        Self { sources: sources.into_iter().collect() }
    }
}
