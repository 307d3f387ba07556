//! The tools: their names, descriptions and annotations. Each runs as plain blocking code.

mod arguments;
mod edit;
mod edit_document;
mod entries;
mod for_host;
mod grep;
mod history;
mod lines;
mod list;
pub(crate) mod read;
mod replace;
mod search;
mod tree;
mod write;

use std::sync::Arc;

use mcp_core::rmcp::model::{CallToolResult, JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use self::arguments::parse;
use crate::call::Call;
use crate::error::Result;
use crate::host;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Reads,
    /// Only adds, and is safe to repeat.
    Adds,
    Changes,
}

type Run = Box<dyn Fn(&Call, JsonObject) -> Result<CallToolResult> + Send + Sync>;

pub(crate) struct Spec {
    pub tool: Tool,
    pub effect: Effect,
    pub listed: bool,
    pub run: Run,
}

fn spec<A: DeserializeOwned + JsonSchema + 'static, R: Into<CallToolResult> + 'static>(
    name: &'static str,
    effect: Effect,
    run: fn(&Call, A) -> Result<R>,
    description: &'static str,
) -> Spec {
    let mut hints = ToolAnnotations::new().read_only(effect == Effect::Reads).open_world(false);
    if effect != Effect::Reads {
        hints = hints.destructive(effect == Effect::Changes).idempotent(effect == Effect::Adds);
    }
    let tool = Tool::new(name, description, Arc::default()).with_input_schema::<A>().annotate(hints);
    let run = move |call: &Call, arguments| run(call, parse(name, arguments)?).map(Into::into);
    Spec { tool, effect, listed: true, run: Box::new(run) }
}

/// What `undo_change` does with this id.
pub(crate) fn undo(call: &Call, id: &str) -> CallToolResult {
    let reply = history::undo_what_stands(call, id);
    reply.map_or_else(|error| crate::reply::failure(&error, call.reply_bytes), Into::into)
}

#[rustfmt::skip]
pub(crate) fn all() -> Vec<Spec> {
    use Effect::{Adds, Changes, Reads};
    vec![
        spec("list_directory", Reads, list::plain, "List the files and folders in one directory. Use \".\" for the first allowed directory."),
        spec("read_text_file", Reads, read::text, "Read a text file or a document (PDF, Word, Excel, slides). Give head, tail or a line range to read only part of it."),
        spec("read_multiple_files", Reads, read::several, "Read several text files at once."),
        spec("read_media_file", Reads, read::media, "Read an image, audio or other binary file."),
        spec("list_directory_with_sizes", Reads, list::with_sizes, "List one directory with the size of each file."),
        spec("directory_tree", Reads, tree::run, "Show a directory and everything below it as a JSON tree."),
        spec("search_files", Reads, search::run, "Find files and folders by NAME, at any depth. To look inside files, use grep_files."),
        spec("grep_files", Reads, grep::run, "Find text INSIDE files and documents, at any depth. Returns each path, then line:text."),
        spec("get_file_info", Reads, list::info, "Get the size, times and permissions of a file or folder."),
        spec("list_allowed_directories", Reads, list::allowed, "List the directories that these tools may use."),
        spec("write_file", Changes, write::write, "Create a file, replace all of its content, or append to it. To change part of a file, use edit_file."),
        spec("edit_file", Changes, edit::run, "Replace text in a file. Each oldText must occur exactly once. Returns a diff."),
        spec("replace_in_files", Changes, replace::run, "Replace text everywhere in a folder's files, as one change."),
        spec("create_directory", Adds, entries::create_directory, "Create a directory and any missing parents."),
        spec("move_file", Changes, entries::rename, "Move or rename a file or folder, or move all that a glob matches. Never overwrites."),
        spec("copy_file", Adds, entries::copy, "Copy a file, a folder or all that a glob matches. Never overwrites."),
        spec("delete_path", Changes, entries::delete, "Delete a file, a folder or all that a glob matches. undo_change brings it back."),
        spec("undo_change", Changes, history::undo, "Undo your last change, in all its files."),
        spec("list_changes", Reads, history::list, "List the recent changes, with their ids."),
        Spec { listed: false, ..spec(host::SURVEY, Reads, for_host::survey, "A picture of the folders.") },
        Spec { listed: false, ..spec(host::INSPECT, Reads, for_host::inspect, "What is at a path.") },
        Spec { listed: false, ..spec(host::REHEARSE, Reads, for_host::rehearse, "What a call would do.") },
        Spec { listed: false, ..spec("read_file", Reads, read::text, "The old name of read_text_file.") },
    ]
}
