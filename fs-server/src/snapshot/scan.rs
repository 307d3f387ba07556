//! One listing of an area, level by level.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::area::Area;
use super::derived;
use super::git::Tracked;
use super::node::{Node, Opaque};
use crate::confinement::Confinement;
use crate::error::{At, Error, Result, refuse};
use crate::git_paths;
use crate::os::{self, Kind};
use crate::task::Task;
use crate::walk::Ignores;

const MAX_ENTRIES: usize = 1_000_000;
/// A deeper folder counts as unreadable.
const MAX_DEPTH: usize = 200;
const BATCH: usize = 256;

pub(super) struct Seen {
    pub path: PathBuf,
    pub node: Node,
    /// When anything about it last changed. On Unix no program can set that back.
    pub touched: i64,
}

impl Seen {
    /// A number that changes when the entry does. A folder's does not change with what it holds.
    pub fn stamp(&self) -> i64 {
        let Node { kind, size, modified, mode, origin, opaque, .. } = &self.node;
        let touched = if *kind == Kind::Folder { 0 } else { self.touched };
        let facts = (*kind as u8, size, modified, mode, origin, opaque.map(|why| why as u8), touched);
        let mut hasher = std::hash::DefaultHasher::new();
        std::hash::Hash::hash(&facts, &mut hasher);
        std::hash::Hasher::finish(&hasher) as i64
    }
}

#[derive(Default)]
pub(super) struct Scan {
    /// A folder comes before its entries, and those come together.
    pub seen: Vec<Seen>,
    /// The files at the top of each derived folder.
    pub derived_files: Vec<PathBuf>,
}

/// A folder that is yet to be listed.
struct Pending {
    index: usize,
    is_named_derived: bool,
    ignores: Ignores,
}

enum Listing {
    /// Each entry, with whether it has a derived folder's name, and the rules for those.
    Entries(Vec<(Seen, bool)>, Ignores),
    Derived(Vec<PathBuf>),
}

pub(super) struct Scanner<'a> {
    pub area: &'a Area,
    pub confinement: &'a Confinement,
    pub task: &'a Task,
    /// Whether a folder is derived, where that is settled already.
    pub is_derived: &'a (dyn Fn(&Seen) -> Option<bool> + Sync),
}

/// Threads for the parallel parts of a listing.
pub(super) fn threads() -> Result<rayon::ThreadPool> {
    let count = std::thread::available_parallelism().map_or(2, |count| count.get().min(12));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build();
    pool.map_err(|_| Error::Refused("The system allows no more threads.".into()))
}

impl Scanner<'_> {
    pub fn run(&self) -> Result<Scan> {
        let mut scan = Scan::default();
        let mut level = Vec::new();
        let tracked = Tracked::default();
        for root in self.area.roots() {
            let place = self.confinement.exact(root)?;
            if !place.missing.is_empty() {
                refuse!("{} cannot be reached", root.display());
            }
            let Some(meta) = &place.meta else { continue };
            let node = Node::of(&place.dir, &place.name, meta);
            if node.is_folder() {
                level.push(Pending { index: scan.seen.len(), is_named_derived: false, ignores: Ignores::default() });
            }
            scan.seen.push(Seen { path: root.to_owned(), node, touched: os::touched(meta) });
        }
        for depth in 0.. {
            let list = |pending: &Pending| self.list(&scan.seen[pending.index], pending, depth, &tracked);
            let listings: Vec<_> = level.par_iter().map(list).collect();
            self.task.check()?;
            if self.task.entries() > MAX_ENTRIES as u64 {
                refuse!("{} has over {MAX_ENTRIES} files", self.area.top.0.display());
            }
            for (Pending { index, .. }, listing) in std::mem::take(&mut level).into_iter().zip(listings) {
                match listing {
                    Err(_) => scan.seen[index].node.opaque = Some(Opaque::Unreadable),
                    Ok(Listing::Derived(files)) => {
                        scan.seen[index].node.opaque = Some(Opaque::Derived);
                        scan.derived_files.extend(files);
                    }
                    Ok(Listing::Entries(entries, ignores)) => {
                        for (seen, is_named_derived) in entries {
                            if seen.node.is_folder() {
                                let ignores = ignores.clone();
                                level.push(Pending { index: scan.seen.len(), is_named_derived, ignores });
                            }
                            scan.seen.push(seen);
                        }
                    }
                }
            }
            if level.is_empty() {
                break;
            }
        }
        Ok(scan)
    }

    fn list(&self, folder: &Seen, pending: &Pending, depth: usize, tracked: &Tracked) -> Result<Listing> {
        let path = &folder.path;
        if depth > MAX_DEPTH || self.task.entries() > MAX_ENTRIES as u64 {
            refuse!("It lies beyond a limit.");
        }
        let dir = self.confinement.exact(path)?.folder()?;
        let mut names = Vec::<OsString>::new();
        let mut files = Vec::new();
        os::list(&dir, |name, kind| {
            files.extend((kind != Kind::Folder).then_some(names.len()));
            names.push(name.to_owned());
            true
        })
        .at(path)?;
        let looks_derived =
            || (pending.is_named_derived || derived::is_marked_so(&dir, &names)) && !tracked.has_files_in(path);
        let may_be_derived = !self.area.folder.0.starts_with(path) && git_paths::split(path).is_none();
        if may_be_derived && (self.is_derived)(folder).unwrap_or_else(looks_derived) {
            return Ok(Listing::Derived(files.into_iter().map(|index| path.join(&names[index])).collect()));
        }
        self.task.advance(names.len())?;
        let has_rules = names.iter().any(|name| name == ".gitignore" || name == ".git");
        let ignores = if has_rules { pending.ignores.with_rules_of(&dir, path) } else { pending.ignores.clone() };
        let entry = |name: &OsString| {
            let path = path.join(name);
            match dir.symlink_metadata(name) {
                _ if self.area.is_private(&path) => None,
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
                Err(error) => Some(Err(error).at(&path)),
                Ok(meta) => {
                    let is_named = meta.is_dir() && derived::is_named_so(name, &names, || ignores.hide(&path, true));
                    Some(Ok((Seen { node: Node::of(&dir, name, &meta), touched: os::touched(&meta), path }, is_named)))
                }
            }
        };
        let entries = names.par_iter().with_min_len(BATCH).filter_map(entry).collect::<Result<_>>()?;
        Ok(Listing::Entries(entries, ignores))
    }
}

/// Whether anything below `top` has been written, made or removed since `time`.
pub(super) fn has_changed_since(top: &Path, time: i64) -> bool {
    let of = cap_std::fs::Metadata::from_just_metadata;
    if top.symlink_metadata().is_ok_and(|meta| os::modified(&of(meta)) >= Some(time)) {
        return true;
    }
    let mut level = vec![top.to_owned()];
    for _ in 0..MAX_DEPTH {
        let below = |folder: &PathBuf| {
            let mut folders = Vec::new();
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let Ok(meta) = entry.metadata() else { continue };
                folders.extend(meta.is_dir().then(|| entry.path()));
                (os::touched(&of(meta)) < time).then_some(())?;
            }
            Some(folders)
        };
        match level.par_iter().map(below).collect::<Option<Vec<_>>>() {
            None => return true,
            Some(next) if next.is_empty() => break,
            Some(next) => level = next.concat(),
        }
    }
    false
}
