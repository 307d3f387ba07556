//! Showing what changes did. Each earlier version of a file is worked out from the one after it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::MAX_EDIT_BYTES;
use super::settle::unpatched;
use super::tree::below;
use crate::FileChange;
use crate::error::Result;
use crate::journal::Change;
use crate::journal::record::{Action, Entry, Observed, Step};
use crate::journal::{Journal, Part, Slot, load_json};
use crate::os::Kind;
use crate::snapshot::listing::{self, Listed};
use crate::snapshot::node::Node;
use crate::snapshot::observation::Observation;
use crate::snapshot::store::Store;
use crate::text::{Charset, unified_diff};

/// The files as they were just after the change that is being looked at.
#[derive(Default)]
struct Past {
    contents: HashMap<PathBuf, Vec<u8>>,
    /// Where what was at a path has gone since, the newest move first.
    moves: Vec<(PathBuf, PathBuf)>,
}

fn read_small(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(|meta| meta.is_file() && meta.len() <= MAX_EDIT_BYTES)?;
    std::fs::read(path).ok()
}

/// A document's text, or else the file's own.
fn text_for_diff(bytes: &[u8]) -> Option<String> {
    let document =
        documents::Kind::of(bytes).filter(|kind| !kind.is_text()).and_then(|_| documents::read(bytes, &|| true).ok());
    let plain = || Charset::detect(bytes, true).map(|charset| charset.decode(&bytes[charset.bom..]).into_owned());
    document.map(|text| text.markdown).or_else(plain)
}

fn compared(path: &Path, old: &[u8], new: &[u8]) -> String {
    match text_for_diff(old).zip(text_for_diff(new)) {
        Some((before, after)) if before == after && old != new => "Its text is the same.\n".to_owned(),
        Some((old, new)) => unified_diff(&path.to_string_lossy(), &old, &new),
        None => "It is not text.\n".to_owned(),
    }
}

impl Past {
    /// Where what was at `path` is now.
    fn present_place(&self, path: &Path) -> PathBuf {
        let follow = |path: PathBuf, (from, to): &(PathBuf, PathBuf)| match path.strip_prefix(from) {
            Ok(rest) => below(to, rest),
            Err(_) => path,
        };
        self.moves.iter().rev().fold(path.to_owned(), follow)
    }

    fn content(&self, path: &Path) -> Option<Vec<u8>> {
        let place = self.present_place(path);
        self.contents.get(&place).cloned().or_else(|| read_small(&place))
    }

    /// Describes what another program did, and goes back to before it.
    fn rewind_observed(&mut self, observation: &Observation, store: &Store) -> String {
        let mut text = String::new();
        for Listed { path, action, transition } in listing::list(&observation.transitions) {
            let name = path.to_string_lossy();
            if action == crate::Action::Moved {
                text += &format!("{}\n", FileChange::moved(transition.path.to_string_lossy(), name));
                self.moves.push((transition.path.clone(), path.to_owned()));
                continue;
            }
            text += &format!("{}\n", FileChange::new(name, action));
            let bytes_of = |node: &Option<Node>| {
                let Some(node) = node else { return Some(Vec::new()) };
                let hash =
                    node.content.as_deref().filter(|_| node.size <= MAX_EDIT_BYTES && path == transition.path)?;
                let mut kept = Vec::new();
                let present = || self.content(path).filter(|bytes| blake3::hash(bytes).to_hex().as_str() == hash);
                store.read(hash, &mut kept).ok().map(|()| kept).or_else(present)
            };
            if let (Some(old), new) = (bytes_of(&transition.before), bytes_of(&transition.after)) {
                text += &new.map(|new| compared(path, &old, &new)).unwrap_or_default();
                self.contents.insert(self.present_place(path), old);
            }
        }
        text
    }

    /// Describes `step`, and goes back to before it.
    fn rewind(&mut self, slot: &Slot, step: &Step) -> String {
        let path = &step.path;
        let name = path.display();
        match &step.action {
            Action::Move { from, .. } => {
                self.moves.push((from.clone(), path.clone()));
                format!("moved {} to {name}\n", from.display())
            }
            Action::Create { .. } => format!("created {name}\n"),
            Action::Observe => format!("modified {name}\n"),
            Action::Delete => {
                self.moves.push((path.clone(), slot.part(step, Part::Kept)));
                let packed: Vec<Entry> = load_json(&slot.part(step, Part::Entries)).unwrap_or_default();
                if let ([Entry { kind: Kind::File, .. }], Some(bytes)) =
                    (&packed[..], read_small(&slot.part(step, Part::Before)))
                {
                    self.contents.insert(self.present_place(path), bytes);
                }
                format!(
                    "deleted {name}\n{}",
                    self.content(path).map(|old| compared(path, &old, &[])).unwrap_or_default()
                )
            }
            Action::Write { offset, existed, after, .. } => {
                let heading = format!("{} {name}\n", if *existed { "modified" } else { "created" });
                let is_as_left = |new: &Vec<u8>| {
                    new.get(*offset as usize..).is_some_and(|end| blake3::hash(end).to_hex().as_str() == after)
                };
                let kept_size = slot.part(step, Part::Before).metadata().map_or(0, |meta| meta.len());
                let versions =
                    self.content(path).filter(|new| is_as_left(new) && kept_size <= MAX_EDIT_BYTES).and_then(|new| {
                        let old = if *existed { unpatched(slot, step, &new).ok()? } else { Vec::new() };
                        Some((old, new))
                    });
                let Some((old, new)) = versions else {
                    return heading + "Another program has changed it since, or it is too large to show.\n";
                };
                let diff = compared(path, &old, &new);
                self.contents.insert(self.present_place(path), old);
                heading + &diff
            }
        }
    }
}

impl Journal {
    /// What `changes` did, with unified diffs, oldest first. They are given newest first, as the history has them.
    pub fn diff(&self, changes: &[Change]) -> Result<String> {
        let mut past = Past::default();
        let mut parts = Vec::new();
        for (change, slot) in changes.iter().filter_map(|change| Some((change, self.slot(&change.id)?))) {
            let record = slot.record()?;
            let steps: String = match &record.observed {
                Some(Observed { top, .. }) => {
                    past.rewind_observed(&Observation::load(&slot)?, &Store::unlocked(self, top)?)
                }
                None => record.steps.iter().map(|step| past.rewind(&slot, step)).collect(),
            };
            parts.push(format!("{change}\n{steps}"));
        }
        parts.reverse();
        Ok(parts.join("\n"))
    }
}
