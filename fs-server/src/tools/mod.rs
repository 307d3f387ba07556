//! The tools: their names, descriptions and annotations. Each runs as plain blocking code.

mod grep;
mod lines;
mod list;
pub(crate) mod read;
mod search;
mod tree;
mod write;

use std::sync::{Arc, OnceLock};

use mcp_core::rmcp::model::{CallToolResult, ContentBlock, JsonObject, MetaObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::sandbox::Sandbox;
use crate::task::Task;

/// The part of a reply's size that is kept for its notes.
const NOTE_BYTES: usize = 2500;
/// The key in a result's `_meta` that holds the id of the change it made.
pub const CHANGE_ID: &str = "changeId";

/// What a tool works with.
pub(crate) struct Call<'a> {
    pub sandbox: &'a Sandbox,
    pub journal: &'a Journal,
    pub task: &'a Task,
    pub reply_bytes: usize,
    pub pool: &'a OnceLock<Option<rayon::ThreadPool>>,
}

impl Call<'_> {
    /// How much text a reply may hold besides its notes.
    pub fn budget(&self) -> usize {
        self.reply_bytes - NOTE_BYTES.min(self.reply_bytes / 4)
    }

    /// The threads that walk folders, started on first use.
    pub fn pool(&self) -> Result<&rayon::ThreadPool> {
        let threads = || std::thread::available_parallelism().map_or(2, |count| count.get().min(12));
        let pool = self.pool.get_or_init(|| rayon::ThreadPoolBuilder::new().num_threads(threads()).build().ok());
        pool.as_ref()
            .ok_or_else(|| Error::Refused("The system allows no more threads, so nothing can be searched.".into()))
    }
}

/// Notes go in a block of their own, so that the first block is exactly the content.
fn reply(text: impl Into<String>, notes: impl IntoIterator<Item = String>) -> Result<CallToolResult> {
    let notes: Vec<_> = notes.into_iter().map(|note| format!("[{note}]")).collect();
    let notes = (!notes.is_empty()).then(|| notes.join("\n"));
    Ok(CallToolResult::success([text.into()].into_iter().chain(notes).map(ContentBlock::text).collect()))
}

fn changed(text: String, id: String) -> Result<CallToolResult> {
    let meta = MetaObject::from(JsonObject::from_iter([(CHANGE_ID.to_owned(), id.into())]));
    Ok(reply(text, None)?.with_meta(Some(meta)))
}

#[derive(Deserialize, JsonSchema)]
struct PathOnly {
    path: String,
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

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

fn spec<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    effect: Effect,
    run: fn(&Call, A) -> Result<CallToolResult>,
    description: &'static str,
) -> Spec {
    let mut hints = ToolAnnotations::new().read_only(effect == Effect::Reads).open_world(false);
    if effect != Effect::Reads {
        hints = hints.destructive(effect == Effect::Changes).idempotent(effect == Effect::Adds);
    }
    let tool = Tool::new(name, description, Arc::default()).with_input_schema::<A>().annotate(hints);
    let run = move |call: &Call, arguments: JsonObject| {
        let arguments = serde_json::from_value(arguments.into());
        run(call, arguments.map_err(|error| Error::Refused(format!("Invalid arguments for {name}: {error}")))?)
    };
    Spec { tool, effect, listed: true, run: Box::new(run) }
}

#[rustfmt::skip]
pub(crate) fn all() -> Vec<Spec> {
    use Effect::{Adds, Changes, Reads};
    vec![
        spec("list_directory", Reads, list::plain, "List the files and folders in one directory. Use \".\" for the first allowed directory."),
        spec("read_text_file", Reads, read::text, "Read a text file. Give head, tail or a line range to read only part of it."),
        spec("read_multiple_files", Reads, read::several, "Read several text files at once."),
        spec("read_media_file", Reads, read::media, "Read an image, audio or other binary file."),
        spec("list_directory_with_sizes", Reads, list::with_sizes, "List one directory with the size of each file."),
        spec("directory_tree", Reads, tree::run, "Show a directory and everything below it as a JSON tree."),
        spec("search_files", Reads, search::run, "Find files and folders by NAME, at any depth. To look inside files, use grep_files."),
        spec("grep_files", Reads, grep::run, "Find text INSIDE files, at any depth. Returns path:line:text."),
        spec("get_file_info", Reads, list::info, "Get the size, times and permissions of a file or folder."),
        spec("list_allowed_directories", Reads, list::allowed, "List the directories that these tools may use."),
        spec("write_file", Changes, write::write, "Create a file, replace all of its content, or append to it. To change part of a file, use edit_file."),
        spec("edit_file", Changes, write::edit, "Replace text in a file. Each oldText must occur exactly once. Returns a diff."),
        spec("create_directory", Adds, write::create_directory, "Create a directory and any missing parents."),
        spec("move_file", Changes, write::rename, "Move or rename a file or folder. Never overwrites."),
        spec("copy_file", Adds, write::copy, "Copy a file or folder. Never overwrites."),
        spec("delete_path", Changes, write::delete, "Delete a file or folder. undo_change brings it back."),
        spec("undo_change", Changes, write::undo, "Undo the last write, edit, move, copy or delete."),
        Spec { listed: false, ..spec("read_file", Reads, read::text, "The old name of read_text_file.") },
    ]
}
