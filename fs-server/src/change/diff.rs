//! Showing what changes did. Each earlier version of a file is worked out from the one after it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::MAX_EDIT_BYTES;
use super::settle::unpatched;
use super::tree::below;
use crate::FileChange;
use crate::error::Result;
use crate::journal::Change;
use crate::journal::record::{Action, Entry, Observed, Record, Step};
use crate::journal::{Journal, Part, Slot, load_json};
use crate::os::Kind;
use crate::snapshot::listing::{self, Listed};
use crate::snapshot::node::Node;
use crate::snapshot::observation::Observation;
use crate::snapshot::store::Store;
use crate::text::{Charset, unified_diff};

/// What a change did to one file.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    /// The file, and what was done.
    pub file: FileChange,
    /// How its content differs.
    pub content: Comparison,
}

/// How a file's content differs after a change.
#[derive(Debug, Clone, PartialEq)]
pub enum Comparison {
    /// There is nothing to compare, as after a move.
    None,
    /// A unified diff.
    Diff(String),
    /// Only a document's form differs.
    SameText,
    /// It is binary.
    NotText,
    /// One of its versions is lost or too large.
    Unknown,
}

impl std::fmt::Display for Comparison {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::None => "",
            Self::Diff(diff) => diff,
            Self::SameText => "Its text is the same.\n",
            Self::NotText => "It is not text.\n",
            Self::Unknown => "Another program has changed it since, or it is too large to show.\n",
        })
    }
}

/// The files as they were just after the change that is being looked at.
#[derive(Default)]
pub(super) struct Past {
    /// How many more files are compared. Reading a document takes a while.
    pub comparisons: usize,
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

impl Past {
    fn compared(&mut self, path: &Path, old: &[u8], new: &[u8]) -> Comparison {
        let Some(left) = self.comparisons.checked_sub(1) else { return Comparison::None };
        self.comparisons = left;
        match text_for_diff(old).zip(text_for_diff(new)) {
            Some((before, after)) if before == after && old != new => Comparison::SameText,
            Some((old, new)) => Comparison::Diff(unified_diff(&path.to_string_lossy(), &old, &new)),
            None => Comparison::NotText,
        }
    }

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

    /// Tells what another program did, and goes back to before it.
    fn rewind_observed(&mut self, observation: &Observation, store: &Store) -> Vec<Difference> {
        let mut differences = Vec::new();
        for listed in listing::list(&observation.transitions) {
            let Listed { path, action, transition } = listed;
            let mut content = Comparison::None;
            let bytes_of = |node: &Option<Node>| {
                let Some(node) = node else { return Some(Vec::new()) };
                let hash =
                    node.content.as_deref().filter(|_| node.size <= MAX_EDIT_BYTES && path == transition.path)?;
                let mut kept = Vec::new();
                let present = || self.content(path).filter(|bytes| blake3::hash(bytes).to_hex().as_str() == hash);
                store.read(hash, &mut kept).ok().map(|()| kept).or_else(present)
            };
            if action == crate::Action::Moved {
                self.moves.push((transition.path.clone(), path.to_owned()));
            } else if let (Some(old), new) = (bytes_of(&transition.before), bytes_of(&transition.after)) {
                content = new.map_or(Comparison::None, |new| self.compared(path, &old, &new));
                self.contents.insert(self.present_place(path), old);
            }
            differences.push(Difference { file: listed.file_change(&as_text), content });
        }
        differences
    }

    /// Tells how `step` changed its file's content, and goes back to before it.
    fn rewind_step(&mut self, journal: &Journal, slot: &Slot, step: &Step) -> Comparison {
        let path = &step.path;
        match &step.action {
            Action::Move { from, .. } => self.moves.push((from.clone(), path.clone())),
            Action::Create { kept: Some(kept), .. } => self.moves.push((journal.folder.join(kept), path.clone())),
            Action::Create { .. } | Action::Observe => {}
            Action::Delete => {
                self.moves.push((path.clone(), slot.part(step, Part::Kept)));
                let packed: Vec<Entry> = load_json(&slot.part(step, Part::Entries)).unwrap_or_default();
                if let ([Entry { kind: Kind::File, .. }], Some(bytes)) =
                    (&packed[..], read_small(&slot.part(step, Part::Before)))
                {
                    self.contents.insert(self.present_place(path), bytes);
                }
                let old = (self.comparisons > 0).then(|| self.content(path)).flatten();
                return old.map_or(Comparison::None, |old| self.compared(path, &old, &[]));
            }
            Action::Write { offset, existed, after, .. } => {
                let is_as_left = |new: &Vec<u8>| {
                    new.get(*offset as usize..).is_some_and(|end| blake3::hash(end).to_hex().as_str() == after)
                };
                let kept_size = slot.part(step, Part::Before).metadata().map_or(0, |meta| meta.len());
                let versions =
                    self.content(path).filter(|new| is_as_left(new) && kept_size <= MAX_EDIT_BYTES).and_then(|new| {
                        let old = if *existed { unpatched(slot, step, &new).ok()? } else { Vec::new() };
                        Some((old, new))
                    });
                let Some((old, new)) = versions else { return Comparison::Unknown };
                let content = self.compared(path, &old, &new);
                self.contents.insert(self.present_place(path), old);
                return content;
            }
        }
        Comparison::None
    }

    /// Tells what a change did, with whole paths, and goes back to before it.
    pub fn rewind(&mut self, journal: &Journal, slot: &Slot, record: &Record) -> Result<Vec<Difference>> {
        if let Some(Observed { top, .. }) = &record.observed {
            return Ok(self.rewind_observed(&Observation::load(slot)?, &Store::unlocked(journal, top)?));
        }
        let rewind = |step: &Step| Difference {
            file: step.file_change(&as_text),
            content: self.rewind_step(journal, slot, step),
        };
        Ok(record.steps.iter().map(rewind).collect())
    }
}

fn as_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl Journal {
    /// What `changes` did, with unified diffs, oldest first. They are given newest first, as the history has them.
    pub fn diff(&self, changes: &[Change]) -> Result<String> {
        let mut past = Past { comparisons: usize::MAX, ..Past::default() };
        let mut parts = Vec::new();
        for (change, slot) in changes.iter().filter_map(|change| Some((change, self.slot(&change.id)?))) {
            let differences = past.rewind(self, &slot, &slot.record()?)?;
            let steps: String = differences.iter().map(|it| format!("{}\n{}", it.file, it.content)).collect();
            parts.push(format!("{change}\n{steps}"));
        }
        parts.reverse();
        Ok(parts.join("\n"))
    }

    /// Whether the file at `path` has held something that `is_wanted`, before one of the latest changes made `since`.
    pub(crate) fn has_held(&self, path: &Path, since: SystemTime, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        const SEARCHED: usize = 200;
        let mut past = Past::default();
        let slots = self.slots().unwrap_or_default().into_iter().rev().take(SEARCHED);
        // A change's time is in whole milliseconds.
        let recent = slots.take_while(|slot| UNIX_EPOCH + Duration::from_millis(slot.number + 1) > since);
        let records = recent.filter_map(|slot| Some((slot.record().ok()?, slot)));
        records.filter(|(record, _)| record.paths().any(|touched| path.starts_with(touched))).any(|(record, slot)| {
            past.rewind(self, &slot, &record).is_ok() && past.content(path).is_some_and(|bytes| is_wanted(&bytes))
        })
    }
}
