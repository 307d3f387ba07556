//! How the folder differs from its mirror.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::mirror::Mirror;
use super::scan::{Known, Origin, Scan, Seen, Stamp};
use crate::confinement::{Confinement, Place};
use crate::os::{self, Access, Kind};

/// A file's times come from a coarser clock than ours.
const CLOCK_LAG: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Difference {
    /// With all that was below them. One that is in `made` too has become something else.
    pub removed: BTreeSet<PathBuf>,
    pub made: BTreeSet<PathBuf>,
    pub rewritten: BTreeSet<PathBuf>,
    /// Where each entry that has no copy is now, and where it was. An undo must move it back, and never delete it.
    pub moved: BTreeMap<PathBuf, PathBuf>,
    /// The files that have come from a place that is not watched. An undo leaves them.
    pub arrived: BTreeSet<PathBuf>,
    /// The ignored entries that have gone.
    pub vanished: Vec<PathBuf>,
}

/// `top` and the paths below it, parents first.
pub(super) fn subtree<'a>(paths: &'a BTreeSet<PathBuf>, top: &'a PathBuf) -> impl Iterator<Item = &'a PathBuf> {
    paths.range::<PathBuf, _>(top..).take_while(move |path| path.starts_with(top))
}

/// Whether an undo can write the old content into the file that is there now.
fn takes_old_content(known: &Known, place: &Place) -> bool {
    let Some(copy) = &known.copy else { return true };
    let now = place.file(Access::Read).ok().and_then(|(file, _)| os::attributes(&file).ok());
    now.zip(copy.entry.attributes.as_ref())
        .is_some_and(|(now, old)| now.mode == old.mode && now.read_only == old.read_only)
}

/// What has happened at a path where there is now an entry.
enum Fate {
    Unchanged,
    Moved,
    Arrived,
    Rewritten,
    /// It is new, or too different for an undo to write the old content into it.
    Made,
}

impl Fate {
    /// For an entry that has not been moved.
    fn of(seen: &Seen, mirror: &Mirror, confinement: &Confinement, is_from_outside: impl Fn(Origin) -> bool) -> Self {
        let Seen { path, kind, stamp } = seen;
        let known = mirror.known.get(path);
        if known.is_none() && path.ancestors().any(|above| mirror.left_out.contains_key(above)) {
            return Self::Unchanged;
        }
        let Ok(place) = confinement.exact(path) else { return Self::Made };
        let is_file = *kind == Kind::File;
        let alike = known.filter(|known| known.kind == *kind && (!is_file || takes_old_content(known, &place)));
        let is_same = alike.is_some_and(|known| {
            *kind == Kind::Folder
                || !known.may_differ(*kind, stamp)
                || known.copy.as_ref().is_some_and(|copy| mirror.is_same(copy, &place))
        });
        let has_one_name = place.meta.as_ref().is_some_and(|meta| os::link_count(meta) == 1);
        let is_other_file = is_file && has_one_name && known.is_none_or(|known| known.stamp.origin != stamp.origin);
        if is_same {
            Self::Unchanged
        } else if is_other_file && stamp.origin.is_some_and(is_from_outside) {
            Self::Arrived
        } else if is_file && alike.is_some() && !place.is_read_only_file() {
            Self::Rewritten
        } else {
            Self::Made
        }
    }
}

impl Difference {
    /// Moves come first, since all that lies in a moved folder goes with it.
    fn find_moves(&mut self, mirror: &Mirror, confinement: &Confinement, scan: &Scan) {
        let origin_at =
            |path: &Path| confinement.exact(path).ok().map(|place| place.meta.as_ref().and_then(Origin::of));
        let uncopied = mirror.known.iter().filter(|(_, known)| known.copy.is_none());
        let before = uncopied.map(|(path, known)| (path, known.stamp.origin));
        let before = before.chain(mirror.left_out.iter().map(|(path, (_, origin))| (path, *origin)));
        let is_in_place = |path: &Path, origin| scan.left_out.get(path).is_some_and(|(_, now)| *now == origin);
        let mut departed: HashMap<_, _> = before
            .filter(|(path, origin)| !is_in_place(path, *origin) && origin_at(path).is_some_and(|now| now != *origin))
            .filter_map(|(path, origin)| Some((origin?, path)))
            .collect();
        let present = scan.changed.iter().map(|seen| &seen.path).chain(scan.left_out.keys());
        for path in present.filter(|_| !departed.is_empty()).collect::<BTreeSet<_>>() {
            if let Some(from) = origin_at(path).flatten().and_then(|origin| departed.remove(&origin)) {
                self.moved.insert(path.clone(), from.clone());
            }
        }
        let has_gone = |path: &&PathBuf| mirror.left_out.contains_key(*path) && path.symlink_metadata().is_err();
        self.vanished = departed.into_values().filter(has_gone).cloned().collect();
    }

    pub fn new(mirror: &Mirror, confinement: &Confinement, mut scan: Scan) -> Self {
        let mut this = Self::default();
        let mut gone = Vec::new();
        for path in std::mem::take(&mut scan.gone) {
            // What is still there has become ignored.
            match confinement.exact(&path).map(|place| place.kind().zip(place.meta)) {
                Ok(Some((kind, meta))) => scan.changed.push(Seen { path, kind, stamp: Stamp::of(&meta) }),
                outcome => gone.push((path, outcome.is_ok())),
            }
        }
        this.find_moves(mirror, confinement, &scan);
        let copied = LazyCell::new(|| {
            let copied = mirror.known.values().filter(|known| known.copy.is_some());
            copied.filter_map(|known| known.stamp.origin).collect::<HashSet<_>>()
        });
        let is_from_outside = |origin: Origin| {
            origin.born.is_some_and(|born| born + CLOCK_LAG < mirror.time) && !copied.contains(&origin)
        };
        let mut written = HashSet::new();
        for seen in scan.changed {
            let was_there = mirror.known.contains_key(&seen.path);
            let fate = if seen.path.ancestors().any(|above| this.moved.contains_key(above)) {
                Fate::Moved
            } else {
                Fate::of(&seen, mirror, confinement, is_from_outside)
            };
            if was_there && matches!(fate, Fate::Moved | Fate::Arrived | Fate::Made) {
                this.removed.insert(seen.path.clone());
            }
            match fate {
                Fate::Unchanged | Fate::Moved => {}
                Fate::Arrived => _ = this.arrived.insert(seen.path),
                Fate::Made => _ = this.made.insert(seen.path),
                Fate::Rewritten => {
                    // A file with two names is written back once.
                    if seen.stamp.origin.is_none_or(|origin| written.insert(origin)) {
                        this.rewritten.insert(seen.path);
                    }
                }
            }
        }
        gone.sort_unstable();
        for (path, is_sure) in gone {
            if is_sure || path.parent().is_some_and(|parent| this.removed.contains(parent)) {
                this.removed.insert(path);
            }
        }
        this
    }

    /// Leaves out what is at or below `paths`.
    pub fn forget(&mut self, paths: &HashSet<PathBuf>) {
        let stays = |path: &PathBuf| !path.ancestors().any(|above| paths.contains(above));
        for set in [&mut self.removed, &mut self.made, &mut self.rewritten, &mut self.arrived] {
            set.retain(stays);
        }
        self.moved.retain(|path, _| stays(path));
        self.vanished.retain(stays);
    }

    pub fn has_steps(&self) -> bool {
        !(self.removed.is_empty() && self.made.is_empty() && self.rewritten.is_empty() && self.moved.is_empty())
    }

    /// How many of the folders above `path` are new.
    pub fn new_parents(&self, path: &Path) -> usize {
        path.ancestors().skip(1).take_while(|parent| self.made.contains(*parent)).count()
    }

    /// Whether something in this folder is older than the folder.
    pub fn has_older_below(&self, folder: &PathBuf) -> bool {
        let moved = self.moved.range::<PathBuf, _>(folder..).next();
        moved.is_some_and(|(path, _)| path.starts_with(folder)) || subtree(&self.arrived, folder).next().is_some()
    }
}
