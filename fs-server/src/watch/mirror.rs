//! A copy of a folder's files as they were, which is kept up to date by their sizes and times.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::scan::{Copy, Known, Origin, Scan, Seen};
use crate::change::tree::{copy_exactly, modified};
use crate::confinement::{Confinement, Place};
use crate::error::{At, Result};
use crate::journal::record::Entry;
use crate::os::{self, Access, Kind};
use crate::secrets::{KEY_SAMPLE_BYTES, is_private_key, is_secret_name};
use crate::task::Task;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The smallest files are copied first. The copies also take at most a quarter of the free disk.
const MAX_BYTES: u64 = 1 << 30;
/// A file can change again within one tick of its file system's clock, and keep its times. FAT's tick is the longest.
const TICK: Duration = Duration::from_secs(2);

pub(super) struct Mirror {
    /// The contents, one after another. It has no name, and so goes with the process however that ends.
    pack: File,
    room: u64,
    pub known: HashMap<PathBuf, Known>,
    /// The ignored and hidden entries.
    pub left_out: HashMap<PathBuf, (Kind, Option<Origin>)>,
    /// When it was last brought up to date.
    pub time: SystemTime,
}

/// Many projects commit one with no password, and git fails on a file that it cannot read.
fn is_plain_npmrc(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content).to_lowercase();
    !["\0", "//", "auth", "key", "password", "token"].iter().any(|sign| text.contains(sign))
}

impl Mirror {
    pub fn new(folder: &Path) -> Result<Self> {
        let pack = os::make_private_folders(folder).and_then(|()| tempfile::tempfile_in(folder)).at(folder)?;
        let room = os::free_bytes(folder).map_or(MAX_BYTES, |free| MAX_BYTES.min(free / 4));
        Ok(Self { pack, room, known: HashMap::new(), left_out: HashMap::new(), time: UNIX_EPOCH })
    }

    /// Whether it is so full of outdated contents that it should be made anew.
    pub fn is_stale(&self) -> bool {
        self.pack.metadata().is_ok_and(|meta| meta.len() > 2 * self.room)
    }

    pub fn update(&mut self, confinement: &Confinement, task: &Task, mut scan: Scan) -> Result<()> {
        for path in scan.gone.iter().chain(scan.changed.iter().map(|seen| &seen.path)) {
            self.known.remove(path);
        }
        self.left_out = scan.left_out;
        let mut used: u64 = self.known.values().filter_map(|known| Some(known.copy.as_ref()?.entry.size)).sum();
        let recent = (SystemTime::now() - TICK).duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as i64);
        scan.changed.sort_unstable_by_key(|seen| seen.stamp.size);
        for Seen { path, kind, stamp } in scan.changed {
            task.check()?;
            let fits = stamp.size <= MAX_FILE_BYTES && used + stamp.size <= self.room;
            let place = confinement.exact(&path).ok().filter(|_| fits);
            let mut is_secret = kind == Kind::File && is_secret_name(&path);
            let copy = place.and_then(|place| self.copy(&place, task, &mut is_secret).ok());
            used += copy.as_ref().map_or(0, |copy| copy.entry.size);
            let is_unsure = kind == Kind::File && copy.is_some() && stamp.latest() > recent;
            self.known.insert(path, Known::new(kind, stamp, copy, is_unsure, is_secret));
        }
        self.time = SystemTime::now();
        Ok(())
    }

    fn copy(&mut self, place: &Place, task: &Task, is_secret: &mut bool) -> Result<Copy> {
        let Place { dir, name, path, .. } = place;
        let meta = place.existing()?;
        let kind = meta.file_type().into();
        let attributes = Some(os::Attributes::default());
        let mut entry =
            Entry { path: PathBuf::new(), kind, size: 0, modified: modified(meta), target: PathBuf::new(), attributes };
        let offset = self.pack.seek(SeekFrom::End(0)).at(path)?;
        match kind {
            Kind::Link => entry.target = dir.read_link_contents(name).at(path)?,
            Kind::Folder => {
                entry.attributes =
                    Some(os::open_folder(dir, name).and_then(|dir| os::attributes(&dir.into_std_file())).at(path)?);
            }
            Kind::File | Kind::Special => {
                let (mut file, meta) = place.file(Access::Read)?;
                entry.attributes = Some(os::attributes(&file).at(path)?);
                entry.size = meta.len();
                let mut start = Vec::with_capacity(KEY_SAMPLE_BYTES);
                copy_exactly(&mut file, &mut start, entry.size.min(KEY_SAMPLE_BYTES as u64), path, task)?;
                let is_whole = start.len() as u64 == entry.size;
                *is_secret &= !(is_whole && name == ".npmrc" && is_plain_npmrc(&start));
                *is_secret |= is_private_key(&start);
                self.pack.write_all(&start).at(path)?;
                copy_exactly(&mut file, &mut self.pack, entry.size - start.len() as u64, path, task)?;
            }
        }
        Ok(Copy { entry, offset })
    }

    pub fn content(&self, copy: &Copy) -> io::Result<impl Read> {
        (&self.pack).seek(SeekFrom::Start(copy.offset))?;
        Ok((&self.pack).take(copy.entry.size))
    }

    /// Whether the file or link at `place` still has what was copied.
    pub fn is_same(&self, copy: &Copy, place: &Place) -> bool {
        fn hash(content: impl Read) -> Option<blake3::Hash> {
            Some(blake3::Hasher::new().update_reader(content).ok()?.finalize())
        }
        if copy.entry.kind == Kind::Link {
            return place.dir.read_link_contents(&place.name).is_ok_and(|target| target == copy.entry.target);
        }
        let Ok((file, meta)) = place.file(Access::Read) else { return false };
        meta.len() == copy.entry.size
            && hash(file).is_some_and(|now| self.content(copy).ok().and_then(hash) == Some(now))
    }
}
