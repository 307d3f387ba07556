//! `AGENTS.md`, and the files that stand in for it.

use std::path::Path;

use plumbing::text::clip;

use super::{Project, entry, read};
use crate::context::tags::enclosed;

/// The first of these that a folder has is read.
const NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", ".goosehints"];

impl Project {
    /// The nearest file has the first claim on `room`, and the last word.
    pub(super) fn read_instructions(&mut self, folders: &[&Path], mut room: usize) {
        let Some(root) = folders.last() else { return };
        for (depth, folder) in folders.iter().enumerate() {
            let Some(path) = NAMES.iter().find_map(|name| entry(folder, name)) else { continue };
            let whole = match read(&path, root) {
                Ok(text) => text.trim().to_owned(),
                Err(why) => {
                    self.warnings.push(format!("{} was not read: {why}", path.display()));
                    continue;
                }
            };
            let mut text = clip(&whole, room);
            if text.len() < whole.len() {
                text = text.rsplit_once('\n').map_or(text, |(lines, _)| lines);
                let sizes = format!("{} of its {} bytes", text.len(), whole.len());
                self.warnings
                    .push(format!("{} is too long for the context, so the model gets {sizes}", path.display()));
            }
            room -= text.len();
            if !text.is_empty() {
                let name = "../".repeat(depth) + &path.file_name().unwrap_or_default().to_string_lossy();
                self.instructions.insert_str(0, &enclosed("instructions", &name, text));
                self.files.insert(0, path);
            }
        }
        if !self.instructions.is_empty() {
            self.instructions = format!("Follow this project's instructions:\n{}\n", self.instructions);
        }
    }
}
