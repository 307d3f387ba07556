//! The standard tools: their names, descriptions and effects.

use mcp_core::extension::Reveals;

use super::spec::Effect::{Adds, Changes, Reads};
use super::spec::{PathUse, Spec, UNDO};
use super::{edit, entries, grep, history, list, read, replace, search, tree, write};

#[rustfmt::skip]
pub(super) fn all() -> Vec<Spec> {
    vec![
        Spec::new("list_directory", Reads, list::entries, "List the files and folders in one directory. Use \".\" for the first allowed directory.")
            .reveals(Reveals::Names),
        Spec::new("read_text_file", Reads, read::text, "Read a text file or a document (PDF, Word, Excel, slides). Give head, tail or a line range to read only part of it.")
            .reveals(Reveals::Text),
        Spec::new("read_multiple_files", Reads, read::several, "Read several text files at once.")
            .paths(&[("paths", PathUse::Reads)]),
        Spec::new("read_media_file", Reads, read::media, "Read an image, audio or other binary file."),
        Spec::new("list_directory_with_sizes", Reads, list::with_sizes, "List one directory with the size of each file."),
        Spec::new("directory_tree", Reads, tree::run, "Show a directory and everything below it as a JSON tree."),
        Spec::new("search_files", Reads, search::run, "Find files and folders by NAME, at any depth. To look inside files, use grep_files."),
        Spec::new("grep_files", Reads, grep::run, "Find text INSIDE files and documents, at any depth. Returns each path, then line:text."),
        Spec::new("get_file_info", Reads, list::info, "Get the size, times and permissions of a file or folder."),
        Spec::new("list_allowed_directories", Reads, list::allowed, "List the directories that these tools may use."),
        Spec::new("write_file", Changes, write::run, "Create a file, replace all of its content, or append to it. To change part of a file, use edit_file.")
            .paths(&[("path", PathUse::Writes)])
            .described_by(write::describe),
        Spec::new("edit_file", Changes, edit::run, "Replace text in a file. Each oldText must occur exactly once. Returns a diff.")
            .described_by(edit::describe),
        Spec::new("replace_in_files", Changes, replace::run, "Replace text everywhere in a folder's files, as one change.")
            .described_by(replace::describe),
        Spec::new("create_directory", Adds, entries::create_directory, "Create a directory and any missing parents."),
        Spec::new("move_file", Changes, entries::rename, "Move or rename a file or folder, or move all that a glob matches. Never overwrites.")
            .paths(&[("source", PathUse::Changes), ("destination", PathUse::Makes)])
            .described_by(entries::describe_move),
        Spec::new("copy_file", Adds, entries::copy, "Copy a file, a folder or all that a glob matches. Never overwrites.")
            .paths(&[("source", PathUse::Reads), ("destination", PathUse::Makes)])
            .described_by(entries::describe_copy),
        Spec::new("delete_path", Changes, entries::delete, "Delete a file, a folder or all that a glob matches. undo_change brings it back.")
            .described_by(entries::describe_delete),
        Spec::new(UNDO, Changes, history::undo, "Undo your last change, in all its files."),
        Spec::new("list_changes", Reads, history::list, "List the recent changes, with their ids."),
    ]
}
