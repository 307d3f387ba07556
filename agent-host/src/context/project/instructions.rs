//! `AGENTS.md`, the files that stand in for it, and those that they take in.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use plumbing::text::clip;

use super::{Project, entry, imports, read};
use crate::context::tags::{enclosed, inert};

/// The first of these that a folder has is read.
const NAMES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".goosehints"];
/// As in Claude Code.
const MAX_IMPORT_DEPTH: usize = 5;
const MAX_FILES: usize = 100;

/// One folder's instructions.
#[derive(Default)]
pub(crate) struct Instructions {
    /// Each file's text, between tags.
    pub text: String,
    /// Its own file, and then the imported ones.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Project {
    /// The path of a file in the project, as the model would write it.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        let mut above = self.folder.ancestors().enumerate();
        let found = above.find_map(|(depth, folder)| Some((depth, path.strip_prefix(folder).ok()?)));
        let (depth, rest) = found.unwrap_or((0, path));
        "../".repeat(depth) + &rest.to_string_lossy().replace('\\', "/")
    }

    /// Takes what it uses from `room`. A file that the project has given the model already is left out.
    fn instructions_of(&self, folder: &Path, room: &mut usize) -> Instructions {
        let mut found = Instructions::default();
        let Some(own) = NAMES.iter().find_map(|name| entry(folder, name)) else { return found };
        let mut waiting = VecDeque::from([(own, 0)]);
        let mut known: Vec<_> = self.files.iter().flat_map(dunce::canonicalize).collect();
        while let Some((path, depth)) = waiting.pop_front() {
            let real = dunce::canonicalize(&path).unwrap_or_else(|_| path.clone());
            if known.contains(&real) {
                continue;
            }
            // A parent folder may hold much that has nothing to do with the work, and a model can write a subfolder's file.
            let bound = match depth {
                0 if folder == self.folder || !folder.starts_with(&self.folder) => &self.root,
                _ if folder.starts_with(&self.folder) => &self.folder,
                _ => folder,
            };
            let text = match depth > MAX_IMPORT_DEPTH || known.len() >= MAX_FILES {
                true => Err(format!("imports go {MAX_IMPORT_DEPTH} deep, and to {MAX_FILES} files")),
                false if self.hides(&real) => Err("it is hidden".into()),
                false => read(&path, bound),
            };
            known.push(real.clone());
            let Ok(whole) =
                text.inspect_err(|why| found.warnings.push(format!("{} was not read: {why}", path.display())))
            else {
                continue;
            };
            let whole = whole.trim();
            let mut text = clip(whole, *room);
            if text.len() < whole.len() {
                text = text.rsplit_once('\n').map_or(text, |(lines, _)| lines);
                let sizes = format!("{} of its {} bytes", text.len(), whole.len());
                found
                    .warnings
                    .push(format!("{} is too long for the context, so the model gets {sizes}", path.display()));
            }
            *room -= text.len();
            // What names no file is a handle or a package.
            let imported =
                imports::paths(text).into_iter().map(|name| real.with_file_name("").join(plumbing::home::expand(name)));
            waiting.extend(
                imported.filter(|path| !is_on_another_machine(path) && path.is_file()).map(|path| (path, depth + 1)),
            );
            if !text.is_empty() {
                let path = if depth == 0 { path } else { real };
                found.text.push_str(&enclosed("instructions", &inert(&self.name_of(&path)), text));
                found.files.push(path);
            }
        }
        found
    }

    /// The nearest file has the first claim on the room, and the last word.
    pub(super) fn read_instructions(&mut self, folders: &[&Path]) {
        let mut room = self.room;
        for folder in folders {
            let Instructions { text, files, warnings } = self.instructions_of(folder, &mut room);
            self.instructions.insert_str(0, &text);
            self.files.splice(0..0, files);
            self.warnings.extend(warnings);
        }
        if !self.instructions.is_empty() {
            self.instructions = format!("Follow this project's instructions:\n{}\n", self.instructions);
        }
    }

    /// The instructions of the subfolders that `paths` lie in, the outermost first.
    pub(crate) fn nested_instructions(&self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<Instructions> {
        if self.folder.as_os_str().is_empty() {
            return Vec::new();
        }
        let mut folders = std::collections::BTreeSet::new();
        for path in paths.into_iter().map(|path| self.folder.join(path)) {
            let is_plain = !path.components().any(|name| name == std::path::Component::ParentDir);
            let inside = path
                .ancestors()
                .take_while(|folder| is_plain && folder.starts_with(&self.folder) && *folder != self.folder);
            folders.extend(inside.map(Path::to_owned));
        }
        let found = folders
            .iter()
            .filter(|folder| folder.is_dir())
            .map(|folder| self.instructions_of(folder, &mut (self.room / 2)));
        found.filter(|found| !found.files.is_empty()).collect()
    }
}

/// Windows signs in to a share as soon as a path on it is looked at.
fn is_on_another_machine(path: &Path) -> bool {
    matches!(path.components().next(), Some(std::path::Component::Prefix(prefix)) if !matches!(prefix.kind(), std::path::Prefix::Disk(_)))
}
