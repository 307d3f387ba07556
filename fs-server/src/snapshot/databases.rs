//! A SQLite database and the logs beside it are one thing. An old one under a new log is corrupt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::node::Transition;
use crate::LeftReason;
use crate::confinement::{Confinement, read_at};
use crate::os::{self, Access};

const LOGS: [&str; 2] = ["-wal", "-journal"];
const SHARED_MEMORY: &str = "-shm";
const SIGNATURE: &[u8] = b"SQLite format 3\0";

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

fn without_ending(path: &Path) -> &Path {
    path.to_str().and_then(|text| LOGS.iter().find_map(|ending| text.strip_suffix(ending))).map_or(path, Path::new)
}

/// The files of each database among `transitions` of which a part has been written since, or must stay.
pub(super) fn held_back(
    transitions: &[Transition],
    left: &BTreeMap<PathBuf, LeftReason>,
    confinement: &Confinement,
) -> Vec<PathBuf> {
    let find =
        |path: &Path| transitions.binary_search_by(|it| it.path.as_path().cmp(path)).ok().map(|at| &transitions[at]);
    let meta = |path: &Path| path.symlink_metadata().ok().filter(std::fs::Metadata::is_file);
    let is_database = |path: &Path| {
        let start =
            || read_at(&confinement.exact(path).ok()?.file(Access::Read).ok()?.0, 0, SIGNATURE.len() as u64).ok();
        start().is_some_and(|start| start == SIGNATURE)
    };
    let has_moved_on = |main: &Path| {
        let written = || meta(main).and_then(|meta| os::nanoseconds(meta.modified().ok()?));
        LOGS.iter().map(|ending| with_ending(main, ending)).any(|log| match find(&log) {
            None => meta(&log).is_some_and(|meta| meta.len() > 0),
            Some(_) if left.contains_key(&log) || left.contains_key(main) => true,
            // The log has been merged into the database since.
            Some(Transition { after, .. }) => {
                find(main).is_none() && after.as_ref().is_some_and(|log| written() > log.modified)
            }
        })
    };
    let candidates: BTreeSet<_> = transitions.iter().map(|transition| without_ending(&transition.path)).collect();
    let held = candidates.into_iter().filter(|main| has_moved_on(main) && is_database(main));
    let files =
        held.flat_map(|main| ["", SHARED_MEMORY].into_iter().chain(LOGS).map(|ending| with_ending(main, ending)));
    files.filter(|path| find(path).is_some()).collect()
}
