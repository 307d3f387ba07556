//! The tools: their names, descriptions and annotations. Each runs as plain blocking code.

mod edit;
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

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use mcp_core::rmcp::model::{CallToolResult, ContentBlock, JsonObject, MetaObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::change::{Author, Changer, Landed, Scope};
use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::journal::record::{self, Step};
use crate::sandbox::Sandbox;
use crate::task::Task;
use crate::{Action, FileChange, host};

/// The part of a reply's size that is kept for its notes.
const NOTE_BYTES: usize = 2500;
/// The key in a result's `_meta` that holds the id of the change it made.
pub const CHANGE_ID: &str = "changeId";
/// The key in a result's `_meta` that holds what the change did, as a list of [`FileChange`].
pub const CHANGES: &str = "changes";
const MAX_LISTED_CHANGES: usize = 5000;

/// What a tool works with.
pub(crate) struct Call<'a> {
    pub sandbox: &'a Sandbox,
    pub journal: &'a Journal,
    pub task: &'a Task,
    pub author: &'a Author,
    /// The ids of the changes that this client has made, oldest first.
    pub own_changes: &'a Mutex<Vec<String>>,
    pub reply_bytes: usize,
    pub pool: &'a OnceLock<Option<rayon::ThreadPool>>,
}

impl<'a> Call<'a> {
    fn scope(&self) -> Scope<'a> {
        Scope { sandbox: self.sandbox, journal: self.journal, author: self.author, task: self.task }
    }

    fn begin(&self, tool: &str, paths: &[&Path]) -> Result<Changer<'a>> {
        Changer::begin(self.scope(), tool, paths)
    }

    fn file_change(&self, step: &Step) -> FileChange {
        let path = self.sandbox.brief(&step.path);
        match &step.action {
            record::Action::Write { existed: true, .. } => FileChange::new(path, Action::Modified),
            record::Action::Write { .. } | record::Action::Create { .. } => FileChange::new(path, Action::Created),
            record::Action::Delete => FileChange::new(path, Action::Deleted),
            record::Action::Move { from, .. } => FileChange::moved(self.sandbox.brief(from), path),
        }
    }

    /// The reply to a call that has made a change.
    fn changed(&self, landed: Landed, text: String, notes: impl IntoIterator<Item = String>) -> Result<CallToolResult> {
        let changes: Vec<_> = landed.steps.iter().take(MAX_LISTED_CHANGES).map(|step| self.file_change(step)).collect();
        let mut meta = JsonObject::new();
        meta.insert(CHANGE_ID.to_owned(), landed.id.as_str().into());
        meta.insert(CHANGES.to_owned(), serde_json::json!(changes));
        self.own_changes.lock().unwrap_or_else(PoisonError::into_inner).push(landed.id);
        Ok(reply(text, notes)?.with_meta(Some(MetaObject::from(meta))))
    }

    /// A heading, and as many rows as fit in a reply.
    fn listed(&self, heading: String, rows: impl ExactSizeIterator<Item = String>) -> String {
        let mut left = rows.len();
        let mut text = heading;
        for row in rows {
            if text.len() + row.len() > self.budget() / 2 {
                return format!("{text}\nand {left} more");
            }
            text.extend(["\n", &row]);
            left -= 1;
        }
        text
    }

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

fn parse<A: DeserializeOwned>(tool: &str, arguments: JsonObject) -> Result<A> {
    serde_json::from_value(arguments.into())
        .map_err(|error| Error::Refused(format!("Invalid arguments for {tool}: {error}")))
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
    let run = move |call: &Call, arguments| run(call, parse(name, arguments)?);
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
        spec("grep_files", Reads, grep::run, "Find text INSIDE files, at any depth. Returns each path, then line:text."),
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
