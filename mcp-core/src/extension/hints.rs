//! What a tool says of itself to a host.

use rmcp::model::{JsonObject, Tool};
use serde::{Deserialize, Serialize};

use super::{ID, Passage};

/// A tool's part in the extension. It lies in the tool's `_meta`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Hints {
    /// Whether the server previews its calls.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub preview: bool,
    /// What context may be shown to a model that may use this tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reveals: Option<Reveals>,
    /// The tool that takes back this one's changes, by their `id`. With it, each result lists what was changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
    /// Whether it is made for a small model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plain: bool,
    /// The tool of the same server that can do all that this one does. A rule for that tool holds for this one too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub narrows: Option<String>,
    /// The job that it is for, as words that follow "To", such as "add an item to a list".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    /// The part that it plays when a host works through many files for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Calls that a small model can learn from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
}

/// A kind of context.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Reveals {
    /// The names of what the server holds.
    Names,
    /// The text of what it holds.
    Text,
}

/// A tool with a role takes the arguments, and gives the data, that `docs/extension.md` lists for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Role {
    /// Queries files' names, sizes and dates.
    List,
    /// Gives a file's text.
    Read,
    /// Gives a picture, or a page as one.
    See,
    /// Queries the tables in files.
    Query,
    /// Saves the result of such a query.
    Save,
    /// Changes a table.
    Update,
    /// Replaces pieces of a text.
    Edit,
    /// Replaces a text in every file of a folder.
    Replace,
    /// Writes a file from text.
    Write,
    /// Joins files, or converts one.
    Join,
    /// Fills a template for each row of a table.
    Fill,
    /// Moves or copies a list of files.
    Move,
    /// Deletes a list of files.
    Delete,
    /// Makes an archive.
    Pack,
    /// Unpacks one.
    Unpack,
    /// Gives the differences of two files.
    Compare,
    /// One that only a later version knows.
    #[serde(other)]
    Other,
}

/// A made-up request, the call that serves it, and what follows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Example {
    /// The names that the model is shown with the request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The text that it is shown with the request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<Passage>,
    /// The user's words.
    pub request: String,
    /// The call's arguments.
    pub arguments: JsonObject,
    /// The tool's reply.
    pub result: String,
    /// The model's last words.
    pub answer: String,
}

impl Hints {
    /// Those in a tool's `_meta`. Hints that cannot be read count as none.
    pub fn of(tool: &Tool) -> Self {
        let given = tool.meta.as_ref().and_then(|meta| meta.get(ID));
        given.and_then(|given| Self::deserialize(given).ok()).unwrap_or_default()
    }

    /// Puts them in a tool's `_meta`, in place of any that it has.
    pub fn attach(&self, tool: &mut Tool) {
        if *self != Self::default() {
            tool.meta.get_or_insert_default().insert(ID.to_owned(), serde_json::json!(self));
        } else if let Some(meta) = &mut tool.meta {
            meta.remove(ID);
        }
    }
}
