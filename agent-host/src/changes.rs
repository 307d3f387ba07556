//! The host's own record of what a run did to files.

use std::collections::HashMap;

use fs_server::{Action, FileChange};
use serde_json::Value;

use crate::output::Output;
use crate::target::Target;

/// The changes in order. A file that was made and then edited is just created.
#[derive(Default)]
pub(crate) struct Ledger {
    changes: Vec<Option<FileChange>>,
    /// Where the latest change to each path is.
    latest: HashMap<String, usize>,
    /// Calls that were let go and may have changed something that is not listed.
    unaccounted: usize,
    /// How many changes were added, those that cancel out included.
    added: usize,
    /// Whether the model tried to change a file.
    pub was_tried: bool,
}

/// What a file tool of another server did, where it has the official server's name and arguments.
fn implied(target: &Target) -> Option<FileChange> {
    let text = |key| target.arguments.get(key).and_then(Value::as_str);
    match &*target.tool.tool.name {
        "write_file" | "edit_file" if target.arguments.get("dryRun") != Some(&Value::Bool(true)) => {
            Some(FileChange::new(text("path")?, Action::Modified))
        }
        "create_directory" => Some(FileChange::new(text("path")?, Action::Created)),
        "move_file" => Some(FileChange::moved(text("source")?, text("destination")?)),
        _ => None,
    }
}

impl Ledger {
    /// A call that can change something has started.
    pub fn open(&mut self) {
        self.unaccounted += 1;
    }

    /// That call has ended.
    pub fn close(&mut self, target: &Target, output: &Output) {
        if target.files.is_some() || !output.details.changes.is_empty() {
            self.unaccounted -= 1;
            output.details.changes.iter().cloned().for_each(|change| self.add(change));
        } else if let Some(change) = implied(target).filter(|_| !output.is_error()) {
            self.unaccounted -= 1;
            self.add(change);
        }
    }

    /// Adds what a call has changed that is not fs-server's. `None` means that it is not known.
    pub fn take_in(&mut self, changes: Option<Vec<FileChange>>) {
        self.unaccounted += usize::from(changes.is_none());
        changes.into_iter().flatten().for_each(|change| self.add(change));
    }

    fn add(&mut self, mut change: FileChange) {
        self.added += 1;
        let index = self.latest.remove(change.from.as_ref().unwrap_or(&change.path));
        if let Some(earlier) = index.map(|index| &mut self.changes[index]) {
            let net = match (earlier.as_ref().map(|earlier| earlier.action), change.action) {
                (Some(Action::Created), Action::Deleted) => return *earlier = None,
                (Some(Action::Created), _) => Some(Action::Created),
                (Some(Action::Deleted), Action::Created) => Some(Action::Modified),
                (Some(Action::Modified), Action::Modified | Action::Deleted) => Some(change.action),
                _ => None,
            };
            if let Some(action) = net {
                *earlier = None;
                change = FileChange::new(change.path, action);
            }
        }
        self.latest.insert(change.path.clone(), self.changes.len());
        self.changes.push(Some(change));
    }

    /// Grows with each call that has, or may have, changed something.
    pub fn activity(&self) -> usize {
        self.added + self.unaccounted
    }

    /// Whether it is certain that nothing was changed.
    pub fn is_blank(&self) -> bool {
        self.changes.iter().all(Option::is_none) && self.unaccounted == 0
    }

    pub fn into_changes(self) -> Vec<FileChange> {
        self.changes.into_iter().flatten().collect()
    }
}
