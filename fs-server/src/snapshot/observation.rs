//! What a program has done to a folder, as the journal keeps it.

use serde::{Deserialize, Serialize};

use super::node::{Node, Transition};
use crate::LeftReason;
use crate::error::Result;
use crate::journal::{Slot, load_json};
use crate::os::Kind;

pub(crate) const FILE: &str = "observation.json";

/// All that one program, or one undo, did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Observation {
    /// In the order of their paths, so that a folder comes before what it holds.
    pub transitions: Vec<Transition>,
    pub repositories: Vec<super::git::Shift>,
}

impl Observation {
    pub fn load(slot: &Slot) -> Result<Self> {
        load_json(&slot.folder.join(FILE))
    }

    /// The paths whose earlier content had no copy, and has not just been moved.
    pub fn uncopied(&self) -> impl Iterator<Item = &Transition> {
        let after = self.transitions.iter().filter_map(|transition| transition.after.as_ref());
        let present: std::collections::HashMap<_, _> = after.map(|node| (node.origin, node)).collect();
        self.transitions.iter().filter(move |Transition { before, stays, .. }| {
            let is_kept = |node: &Node| present.get(&node.origin).is_some_and(|now| now.is_untouched(node));
            let is_lost = |node: &Node| !node.is_copied() && !node.is_derived() && node.kind != Kind::Special;
            *stays != Some(LeftReason::Outside) && before.as_ref().is_some_and(|node| is_lost(node) && !is_kept(node))
        })
    }

    /// Whether data without a copy has left its file, so that what the program made may be all that is left of it.
    pub fn has_losses(&self) -> bool {
        self.uncopied().any(|Transition { before, after, .. }| match (before, after) {
            (Some(before), Some(after)) => before.origin != after.origin || after.size < before.size,
            _ => true,
        })
    }
}
