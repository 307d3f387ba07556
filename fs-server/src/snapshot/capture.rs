//! Bringing a folder's copy up to date. Only what has changed since the last time, in any session, is read.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;
use rayon::prelude::*;

use super::area::Area;
use super::git;
use super::node::{MAX_FILE_BYTES, Node};
use super::scan::{self, Scanner, Seen};
use super::store::{CHUNK_BYTES, Known, Store};
use crate::confinement::Confinement;
use crate::error::{Error, Result};
use crate::os::{self, Access, Kind};
use crate::secrets::{KEY_SAMPLE_BYTES, is_private_key};
use crate::task::Task;

/// The smallest files are copied first. New copies also take at most a quarter of the free disk.
pub(super) const MAX_BYTES: u64 = 4 << 30;
/// A file can change again within one tick of its file system's clock, and keep its times. FAT's tick is the longest.
const TICK: Duration = Duration::from_secs(2);
const BATCH_FILES: usize = 2048;
const BATCH_BYTES: u64 = 32 << 20;

/// An entry of the area, as the caller needs it to guard the folder.
pub(crate) struct Captured {
    pub path: PathBuf,
    pub kind: Kind,
    /// Its data would be lost if it were changed.
    pub is_at_risk: bool,
    pub is_key: bool,
}

/// An entry that has been opened.
struct Opened {
    node: Node,
    is_key: bool,
    content: Content,
}

enum Content {
    None,
    Small(blake3::Hash, Vec<u8>),
    Large,
}

fn open(dir: &Dir, Seen { path, node, .. }: &Seen) -> std::io::Result<Opened> {
    let name = path.file_name().unwrap_or_default();
    let mut opened = Opened { node: node.clone(), is_key: false, content: Content::None };
    if node.is_folder() {
        opened.node.attributes = Some(os::attributes(&os::open_folder(dir, name)?.into_std_file())?.into());
        return Ok(opened);
    }
    if os::is_dataless(dir, name) {
        return Ok(opened);
    }
    let file = os::open(dir, name, Access::Read)?;
    opened.node.attributes = Some(os::attributes(&file)?.into());
    let is_small = node.size <= CHUNK_BYTES as u64;
    let wanted = if is_small { node.size } else { KEY_SAMPLE_BYTES as u64 };
    let mut start = Vec::with_capacity(wanted as usize);
    (&file).take(wanted).read_to_end(&mut start)?;
    opened.is_key = is_private_key(&start);
    opened.node.staged = git::staged(path);
    opened.content = if is_small { Content::Small(blake3::hash(&start), start) } else { Content::Large };
    Ok(opened)
}

struct Capture<'a> {
    store: &'a Store,
    confinement: &'a Confinement,
    task: &'a Task,
    /// What was touched after this time may have been written again since.
    recent: i64,
}

impl Capture<'_> {
    /// Each entry goes with whether to copy it.
    fn take(&self, batch: &[(&Seen, bool)], threads: &rayon::ThreadPool) -> Result<Vec<Known>> {
        let confinement = self.confinement;
        let of_folder = |entries: &[(&Seen, bool)]| {
            let parent = entries[0].0.path.parent().unwrap_or(Path::new(""));
            let dir = confinement.exact(parent).and_then(|place| place.folder()).ok();
            let of_entry = |(seen, is_wanted): &(&Seen, bool)| {
                let has_data = matches!(seen.node.kind, Kind::File | Kind::Folder);
                open(dir.as_ref().filter(|_| *is_wanted && has_data)?, seen).ok()
            };
            entries.par_iter().with_min_len(64).map(of_entry).collect::<Vec<_>>()
        };
        let folders = || batch.par_chunk_by(|a, b| a.0.path.parent() == b.0.path.parent());
        let opened: Vec<_> = threads.install(|| folders().flat_map_iter(of_folder).collect());
        batch.iter().zip(opened).map(|((seen, _), opened)| self.keep(seen, opened)).collect()
    }

    fn keep(&self, seen: &Seen, opened: Option<Opened>) -> Result<Known> {
        self.task.check()?;
        let Opened { mut node, is_key, content } =
            opened.unwrap_or_else(|| Opened { node: seen.node.clone(), is_key: false, content: Content::None });
        let hash = match content {
            Content::None => None,
            Content::Small(hash, bytes) => Some(self.store.keep_chunk(&hash, &bytes).map(|()| hash)?),
            Content::Large => {
                let file = self.confinement.exact(&seen.path).and_then(|place| place.file(Access::Read)).ok();
                match file.map(|(file, _)| self.store.keep(&file, node.size, &seen.path, self.task)) {
                    Some(Err(Error::Io { path, .. })) if path == seen.path => None,
                    kept => kept.transpose()?,
                }
            }
        };
        node.content = hash.map(|hash| hash.to_string());
        let known = Known {
            stamp: seen.stamp(),
            is_copied: node.is_copied(),
            is_unsure: hash.is_some() && seen.touched > self.recent,
            is_key,
            is_derived: node.is_derived(),
        };
        self.store.set(&seen.path, known, &node).map(|()| known)
    }
}

/// The files among `seen` for which there is no room. `is_new` is whether one has yet to be copied.
fn too_many<'a>(seen: &[&'a Seen], is_new: impl Fn(&Seen) -> bool, free_bytes: u64) -> HashSet<&'a Path> {
    let (mut room, mut disk) = (MAX_BYTES, free_bytes / 4);
    let mut files = seen.to_vec();
    if seen.iter().map(|file| file.node.size).sum::<u64>() <= room.min(disk).min(MAX_FILE_BYTES) {
        return HashSet::new();
    }
    // History is seldom harmed, and often has a copy elsewhere.
    files.sort_by_cached_key(|file| (git::is_bookkeeping(&file.path), file.node.size));
    files.retain(|file| {
        let new_bytes = if is_new(file) { file.node.size } else { 0 };
        let fits = file.node.size <= room.min(MAX_FILE_BYTES) && new_bytes <= disk;
        if fits {
            (room, disk) = (room - file.node.size, disk - new_bytes);
        }
        !fits
    });
    files.into_iter().map(|file| file.path.as_path()).collect()
}

pub(crate) fn capture(store: &Store, area: &Area, confinement: &Confinement, task: &Task) -> Result<Vec<Captured>> {
    let recent = os::nanoseconds(SystemTime::now() - TICK).unwrap_or(0);
    let threads = scan::threads()?;
    let scan = threads.install(|| Scanner { area, confinement, task, is_derived: &|_| None }.run())?;
    let mut known = store.known()?;
    let current = |seen: &Seen| known.get(seen.path.as_os_str()).filter(|known| known.stamp == seen.stamp());
    let covered: Vec<_> = scan.seen.iter().filter(|seen| area.covers(&seen.path)).collect();
    let is_new = |seen: &Seen| current(seen).is_none_or(|known| !known.is_copied);
    let left_out = too_many(&covered, is_new, os::free_bytes(&store.folder).unwrap_or(u64::MAX));
    let is_wanted = |seen: &Seen| area.covers(&seen.path) && !left_out.contains(seen.path.as_path());
    let is_stale = |seen: &&Seen| {
        let lacks_copy = |known: &Known| !known.is_copied && seen.node.kind == Kind::File && is_wanted(seen);
        current(seen).is_none_or(|known| known.is_unsure || lacks_copy(known))
    };
    let stale: Vec<_> = scan.seen.iter().filter(is_stale).map(|seen| (seen, is_wanted(seen))).collect();
    let capture = Capture { store, confinement, task, recent };
    let mut captured = Vec::with_capacity(scan.seen.len());
    store.transaction(|| {
        let mut rest = &stale[..];
        while !rest.is_empty() {
            let mut bytes = 0;
            let has_room = |(seen, _): &&(&Seen, bool)| {
                bytes += seen.node.size.min(CHUNK_BYTES as u64);
                bytes <= BATCH_BYTES
            };
            let batch;
            (batch, rest) = rest.split_at(rest.iter().take(BATCH_FILES).take_while(has_room).count());
            let taken = capture.take(batch, &threads)?;
            known.extend(batch.iter().map(|(seen, _)| seen.path.clone().into_os_string()).zip(taken));
        }
        for Seen { path, node, .. } in &scan.seen {
            let Some(Known { is_copied, is_key, is_derived, .. }) = known.remove(path.as_os_str()) else { continue };
            let is_at_risk = !is_copied && !is_derived && node.kind != Kind::Special && area.covers(path);
            captured.push(Captured { path: path.clone(), kind: node.kind, is_at_risk, is_key });
        }
        known.keys().try_for_each(|gone| store.forget(Path::new(gone)))
    })?;
    let unread = |path| Captured { path, kind: Kind::File, is_at_risk: false, is_key: false };
    captured.extend(scan.derived_files.into_iter().map(unread));
    Ok(captured)
}
