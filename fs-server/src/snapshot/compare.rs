//! How a folder differs from its copy, after a program has run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::capture::MAX_BYTES;
use super::git;
use super::node::{MAX_FILE_BYTES, Node, Opaque, Origin, Transition, is_same};
use super::observation::Observation;
use super::run::Run;
use super::scan::{self, Scanner, Seen, has_changed_since};
use super::store::Store;
use crate::confinement::{Confinement, Place};
use crate::error::Result;
use crate::os::{Access, Kind};
use crate::task::Task;
use crate::{LeftReason, git_paths};

/// FAT keeps the time of a birth no more exactly.
const BIRTH_TICK_NANOSECONDS: i64 = 10_000_000;

/// The paths that fs-servers have changed during the run. Those changes have their own undo.
#[derive(Default)]
pub(crate) struct Others {
    /// Each with the time at which its last change landed.
    pub written: HashMap<PathBuf, i64>,
    pub removed: HashSet<PathBuf>,
}

impl Others {
    /// `touched` is the time of what is at `path` now.
    fn have_left(&self, path: &Path, touched: Option<i64>) -> bool {
        path.ancestors().any(|above| match touched {
            Some(touched) => self.written.get(above).is_some_and(|landed| touched <= *landed),
            None => self.removed.contains(above),
        })
    }
}

/// Fills in what is needed to compare the content of the file at `place`.
pub(super) fn read_content(node: &mut Node, place: &Place) {
    let hash = |(file, _)| blake3::Hasher::new().update_reader(file).map(|hasher| hasher.finalize().to_string()).ok();
    node.content = place.file(Access::Read).ok().and_then(hash);
    node.staged = git::staged(&place.path);
}

/// Whether a file is older than the run, and so was moved in from a place that is not watched.
fn is_from_elsewhere(transition: &Transition, run: &Run, known: &HashSet<Origin>) -> bool {
    let Some(node) = transition.after.as_ref().filter(|node| node.kind == Kind::File && !node.has_links) else {
        return false;
    };
    let Some(origin) = node.origin.filter(|origin| !known.contains(origin)) else { return false };
    // macOS moves a file's birth back with its time of writing, and Windows gives a file that of the one it replaces.
    let is_inherited =
        (cfg!(target_os = "macos") && origin.born == node.modified) || (cfg!(windows) && transition.before.is_some());
    !is_inherited && origin.born.is_some_and(|born| born + BIRTH_TICK_NANOSECONDS < run.started)
}

/// Gives each changed file that had several names one of the others, if possible one that has not changed.
fn note_twins(transitions: &mut [Transition], unchanged: HashMap<Origin, PathBuf>) {
    let mut names = unchanged;
    for transition in transitions {
        if let Some(origin) = transition.before.as_ref().filter(|node| node.has_links).and_then(|node| node.origin) {
            let name = names.entry(origin).or_insert_with(|| transition.path.clone());
            if *name != transition.path {
                transition.twin.clone_from(name);
            }
        }
    }
}

/// `ended` is for a run that was cut short: what was written after that time is not its work.
pub(crate) fn compare(
    store: &Store,
    run: &Run,
    confinement: &Confinement,
    others: &Others,
    ended: Option<i64>,
) -> Result<Observation> {
    let (area, task, threads) = (&run.area, &Task::default(), scan::threads()?);
    let mut known = store.known()?;
    let derived = known.iter().filter(|(_, known)| known.is_derived).map(|(path, _)| store.node(Path::new(path)));
    let derived: HashSet<_> = derived.map(|node| Ok(node?.origin)).collect::<Result<_>>()?;
    // A folder is compared as what it was, whatever it looks like now.
    let is_derived = |Seen { path, node, .. }: &Seen| match known.get(path.as_os_str()) {
        _ if node.origin.is_some() && derived.contains(&node.origin) => Some(true),
        known => known.filter(|known| known.is_copied).map(|_| false),
    };
    let scan = threads.install(|| Scanner { area, confinement, task, is_derived: &is_derived }.run())?;
    let counts = |path: &Path| !run.is_confined || area.covers(path);
    let mut changed = Vec::new();
    let mut unreadable = HashSet::new();
    for mut seen in scan.seen {
        let earlier = known.remove(seen.path.as_os_str());
        let is_unchanged = earlier.is_some_and(|known| known.stamp == seen.stamp() && !known.is_unsure);
        if seen.node.opaque == Some(Opaque::Unreadable) && earlier.is_some_and(|known| known.is_copied) {
            seen.node.opaque = None;
            unreadable.insert(seen.path.clone());
        }
        if counts(&seen.path) && (!is_unchanged || (seen.node.is_derived() && area.covers(&seen.path))) {
            changed.push((earlier.map(|_| store.node(&seen.path)).transpose()?, seen));
        }
    }
    let hashed_bytes = AtomicU64::new(0);
    let look = |(before, Seen { path, mut node, touched }): (Option<Node>, Seen)| {
        let fits = || hashed_bytes.fetch_add(node.size, Ordering::Relaxed) <= MAX_BYTES;
        let is_read = node.kind == Kind::File && node.size <= MAX_FILE_BYTES && area.covers(&path) && fits();
        if let Some(place) = is_read.then(|| confinement.exact(&path).ok()).flatten() {
            read_content(&mut node, &place);
        }
        let stays = match () {
            () if !area.covers(&path) => Some(LeftReason::Outside),
            () if node.is_derived() && before.is_some() && has_changed_since(&path, run.started) => {
                Some(LeftReason::Rebuildable)
            }
            () => (ended.is_some_and(|ended| touched > ended) && !node.is_folder()).then_some(LeftReason::ChangedSince),
        };
        let is_theirs = others.have_left(&path, Some(touched));
        (Transition { stays, ..Transition::new(path, before, Some(node)) }, is_theirs)
    };
    let mut found: Vec<_> = threads.install(|| changed.into_par_iter().map(look).collect());
    for path in known.into_keys().map(PathBuf::from) {
        if counts(&path) && !path.ancestors().any(|above| unreadable.contains(above)) {
            let (before, is_theirs) = (store.node(&path)?, others.have_left(&path, None));
            let stays = (!area.covers(&path)).then_some(LeftReason::Outside);
            found.push((Transition { stays, ..Transition::new(path, Some(before), None) }, is_theirs));
        }
    }
    Ok(observe(run, found))
}

/// Each candidate goes with whether it is another's work.
fn observe(run: &Run, candidates: Vec<(Transition, bool)>) -> Observation {
    let origins = candidates.iter().filter_map(|(transition, _)| transition.before.as_ref()?.origin).collect();
    let mut transitions = Vec::new();
    let mut unchanged = HashMap::new();
    for (mut transition, is_theirs) in candidates {
        let Transition { path, before, after, stays, .. } = &transition;
        if is_same(before.as_ref(), after.as_ref()) && *stays != Some(LeftReason::Rebuildable) {
            let origin = before.as_ref().filter(|node| node.has_links).and_then(|node| node.origin);
            unchanged.extend(origin.map(|origin| (origin, path.clone())));
        } else if !is_theirs {
            if stays.is_none() && is_from_elsewhere(&transition, run, &origins) {
                transition.stays = Some(LeftReason::OnlyCopy);
            }
            transitions.push(transition);
        }
    }
    transitions.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    git::leave_out_bookkeeping(&mut transitions);
    note_twins(&mut transitions, unchanged);
    let mut states: BTreeMap<_, _> =
        run.repositories.iter().map(|(dir, state)| (dir.0.as_path(), Some(state.clone()))).collect();
    for dir in transitions.iter().filter_map(|transition| git::dir_of_head(&transition.path)) {
        states.entry(dir).or_default();
    }
    let is_touched = |dir: &Path| {
        let top = git_paths::split(dir).map_or(dir, |(top, _)| top);
        let first = transitions.partition_point(|transition| transition.path.as_path() < top);
        transitions.get(first).is_some_and(|transition| transition.path.starts_with(top))
    };
    let shifts = states.into_iter().filter(|(dir, _)| is_touched(dir));
    let repositories = shifts.filter_map(|(dir, before)| git::Shift::new(dir, before)).collect();
    Observation { transitions, repositories }
}
