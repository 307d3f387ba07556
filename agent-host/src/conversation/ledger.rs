//! The host's own record of what a run did to files, and read in them.

use std::collections::{BTreeSet, HashMap};

use fs_server::{Action, FileChange};

use crate::ServerCall;
use crate::evidence::Evidence;

/// The changes in order. A file that was made and then edited is just created.
#[derive(Default)]
pub(crate) struct Ledger {
    changes: Vec<Option<FileChange>>,
    /// Where the latest change to each path is.
    latest: HashMap<String, usize>,
    /// Whether a call may have changed something that is not listed.
    is_incomplete: bool,
    /// What it read.
    pub evidence: Evidence,
    /// Its calls that may have changed something, of which no journal tells.
    pub calls: Vec<ServerCall>,
    /// The files, tools and attachments whose text the model has been shown. That text is not the user's.
    pub has_read: BTreeSet<String>,
}

impl Ledger {
    /// Adds what a call has changed. `None` means that it is not known.
    pub fn take_in(&mut self, changes: Option<Vec<FileChange>>) {
        self.is_incomplete |= changes.is_none();
        changes.into_iter().flatten().for_each(|change| self.add(change));
    }

    fn add(&mut self, mut change: FileChange) {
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

    /// Whether it is certain that nothing was changed.
    pub fn is_blank(&self) -> bool {
        self.changes.iter().all(Option::is_none) && !self.is_incomplete
    }

    pub fn changes(&self) -> Vec<FileChange> {
        self.changes.iter().flatten().cloned().collect()
    }
}
