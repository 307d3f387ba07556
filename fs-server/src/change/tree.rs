//! Whole trees: listing, fingerprinting, building and removing them through handles.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

use crate::cloud;
use crate::confinement::{Place, descend};
use crate::error::{At, Result, refuse};
use crate::journal::record::{Action, Entry};
use crate::os::{self, Access, Flush, Kind};
use crate::task::Task;

const MAX_ENTRIES: usize = 1_000_000;
const MAX_DEPTH: usize = 512;
/// Undoing a creation deletes it, so its fingerprint covers all content.
pub(super) const CREATED_BYTES: u64 = u64::MAX;
/// Undoing a move loses nothing, and a move of any size is to be quick.
pub(super) const MOVED_BYTES: u64 = 256 << 20;

/// How much content the fingerprint of `action` covers.
pub(super) fn hashed_bytes(action: &Action) -> u64 {
    if matches!(action, Action::Create { kept: None, .. }) { CREATED_BYTES } else { MOVED_BYTES }
}

/// A hash of names, kinds and contents. Times and owners are left out, since an undo does not restore them all.
struct Fingerprint {
    hash: blake3::Hasher,
    /// Files beyond this much content count by their size.
    room: u64,
}

impl Fingerprint {
    /// Returns whether the entry's content is to follow.
    fn add(&mut self, entry: &Entry) -> bool {
        let kind = match entry.kind {
            Kind::File => 'f',
            Kind::Folder => 'd',
            Kind::Link => 'l',
            Kind::Special => 's',
        };
        self.hash.update(format!("{kind}{}\0", entry.size).as_bytes());
        for path in [&entry.path, &entry.target] {
            self.hash.update(path.as_os_str().as_encoded_bytes()).update(b"\0");
        }
        let is_read = entry.kind == Kind::File && entry.attributes.is_some() && entry.size <= self.room;
        self.room -= if is_read { entry.size } else { 0 };
        is_read
    }
}

/// The file, link or folder called `name` in `dir`, and all below it.
pub(crate) struct Tree<'a> {
    dir: &'a Dir,
    name: &'a OsStr,
    /// The path to use in messages.
    shown: &'a Path,
    task: &'a Task,
    /// Only the folder in use is open, so that depth costs no descriptors.
    open: Option<(PathBuf, Dir)>,
}

/// `top` joined with an entry's relative path, which may be empty.
pub(crate) fn below(top: &Path, relative: &Path) -> PathBuf {
    if relative.as_os_str().is_empty() { top.to_owned() } else { top.join(relative) }
}

impl<'a> Tree<'a> {
    pub fn at(place: &'a Place, task: &'a Task) -> Self {
        Self::beside(place, &place.name, task)
    }

    /// The tree of another name in the folder of `place`.
    pub fn beside(place: &'a Place, name: &'a OsStr, task: &'a Task) -> Self {
        Self { dir: &place.dir, name, shown: &place.path, task, open: None }
    }

    /// Runs `work` with the folder and the name of the entry at `relative`.
    fn with<T>(&mut self, relative: &Path, work: impl FnOnce(&Dir, &OsStr) -> io::Result<T>) -> Result<T> {
        let run = || {
            let (Some(parent), Some(name)) = (relative.parent(), relative.file_name()) else {
                return work(self.dir, self.name);
            };
            let open = match self.open.take() {
                Some(open) if open.0 == parent => open,
                _ => (parent.to_owned(), descend(self.dir, &below(Path::new(self.name), parent))?),
            };
            work(&self.open.insert(open).1, name)
        };
        run().at(&below(self.shown, relative))
    }

    /// Every entry, parents first and in the order of their names. An unreadable one has no attributes.
    pub fn scan(&mut self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(path) = pending.pop() {
            self.task.advance(1)?;
            if entries.len() + pending.len() > MAX_ENTRIES || path.iter().count() > MAX_DEPTH {
                let top = self.shown.display();
                refuse!(
                    "{top} has over {MAX_ENTRIES} entries or {MAX_DEPTH} levels. Work on its subfolders one by one."
                );
            }
            let mut names = Vec::new();
            let entry = self.with(&path, |dir, name| {
                let meta = dir.symlink_metadata(name)?;
                let kind = meta.file_type().into();
                let attributes = match kind {
                    Kind::File => os::open(dir, name, Access::Read).and_then(|file| os::attributes(&file)).ok(),
                    Kind::Folder => {
                        let folder = os::open_folder(dir, name).ok();
                        let mut add = |name: &OsStr, _| {
                            names.push(name.to_owned());
                            true
                        };
                        folder.as_ref().map(|folder| os::list(folder, &mut add)).transpose()?;
                        folder.and_then(|folder| os::attributes(&folder.into_std_file()).ok())
                    }
                    Kind::Link => Some(os::Attributes::default()),
                    Kind::Special => None,
                };
                let size = if kind == Kind::File { meta.len() } else { 0 };
                let target = if kind == Kind::Link { dir.read_link_contents(name)? } else { PathBuf::new() };
                Ok(Entry { path: path.clone(), kind, size, modified: os::modified(&meta), target, attributes })
            })?;
            names.sort_unstable();
            pending.extend(names.iter().rev().map(|name| path.join(name)));
            entries.push(entry);
        }
        Ok(entries)
    }

    /// Refuses a tree with a file that is only in the cloud.
    pub fn check_local(&mut self, entries: &[Entry]) -> Result<()> {
        for entry in entries.iter().filter(|entry| entry.kind == Kind::File) {
            if self.with(&entry.path, |dir, name| Ok(cloud::is_placeholder(dir, name)))? {
                return Err(cloud::refusal(&below(self.shown, &entry.path)));
            }
        }
        Ok(())
    }

    /// Refuses a tree of which no faithful copy can be made.
    pub fn check_copyable(&mut self, entries: &[Entry]) -> Result<()> {
        self.check_local(entries)?;
        if let Some(entry) = entries.iter().find(|entry| entry.attributes.is_none()) {
            let what = if entry.kind == Kind::Special { "is a FIFO, socket or device" } else { "cannot be read" };
            refuse!(
                "{} {what}, so no copy of it can be made. Nothing was changed.",
                below(self.shown, &entry.path).display()
            );
        }
        Ok(())
    }

    /// Refuses a tree that could be removed only in part.
    pub fn check_emptiable(&mut self, entries: &[Entry]) -> Result<()> {
        for entry in entries.iter().filter(|entry| entry.kind == Kind::Folder) {
            self.with(&entry.path, |dir, name| match os::can_empty(&os::open_folder(dir, name)?) {
                true => Ok(()),
                false => Err(io::ErrorKind::PermissionDenied.into()),
            })?;
        }
        Ok(())
    }

    pub fn copy_content(&mut self, entry: &Entry, out: &mut impl Write) -> Result<()> {
        let mut file = self.with(&entry.path, |dir, name| os::open(dir, name, Access::Read))?;
        copy_exactly(&mut file, out, entry.size, &below(self.shown, &entry.path), self.task)
    }

    /// `room` is how much content it covers.
    pub fn fingerprint(&mut self, entries: &[Entry], room: u64) -> Result<String> {
        let mut print = Fingerprint { hash: blake3::Hasher::new(), room };
        for entry in entries {
            if print.add(entry) {
                self.copy_content(entry, &mut print.hash)?;
            }
        }
        Ok(print.hash.finalize().to_hex().to_string())
    }

    pub fn current_fingerprint(&mut self, room: u64) -> Result<String> {
        let entries = self.scan()?;
        self.fingerprint(&entries, room)
    }

    /// Creates the entries. `content` fills each file, in their order. Returns the fingerprint within `room`.
    pub fn build(
        &mut self,
        entries: &[Entry],
        mut content: impl FnMut(&Entry, &mut File) -> Result<()>,
        room: u64,
        flush: &mut Flush,
    ) -> Result<String> {
        let mut print = Fingerprint { hash: blake3::Hasher::new(), room };
        for entry in entries {
            let is_hashed = print.add(entry);
            self.task.advance(1)?;
            let private = entry.attributes.is_some();
            match entry.kind {
                Kind::Folder => self.with(&entry.path, |dir, name| os::make_folder(dir, name, private))?,
                Kind::Link => self.with(&entry.path, |dir, name| os::make_link(dir, name, &entry.target))?,
                Kind::File | Kind::Special => {
                    let mut file = self.with(&entry.path, |dir, name| os::open(dir, name, Access::CreatePrivate))?;
                    content(entry, &mut file)?;
                    if is_hashed {
                        file.rewind()
                            .and_then(|()| io::copy(&mut (&file).take(entry.size), &mut print.hash))
                            .at(self.shown)?;
                    }
                    dress(&file, entry);
                    flush.add(&file).at(self.shown)?;
                }
            }
        }
        for entry in entries.iter().rev().filter(|entry| entry.kind == Kind::Folder) {
            if let Some(folder) = os::folder_file(&self.with(&entry.path, os::open_folder)?) {
                dress(&folder, entry);
                let _ = flush.add(&folder);
            }
        }
        self.open = None;
        Ok(print.hash.finalize().to_hex().to_string())
    }

    /// Removes the tree, if it exists.
    pub fn remove(&mut self) -> Result<()> {
        if self.dir.symlink_metadata(self.name).is_err() {
            return Ok(());
        }
        let entries = self.scan()?;
        for entry in entries.iter().filter(|entry| entry.kind == Kind::Folder) {
            os::allow_removal(&self.with(&entry.path, os::open_folder)?);
        }
        for entry in entries.iter().rev() {
            if entry.kind == Kind::Folder {
                self.open = None;
                self.with(&entry.path, |dir, name| dir.remove_dir(name))?;
            } else {
                self.with(&entry.path, |dir, name| dir.remove_file_or_symlink(name))?;
            }
        }
        Ok(())
    }
}

fn dress(file: &File, entry: &Entry) {
    os::dress(file, entry.modified, entry.attributes.as_ref(), &entry.path);
}

pub(crate) fn copy_exactly(
    from: &mut impl Read,
    to: &mut impl Write,
    mut size: u64,
    path: &Path,
    task: &Task,
) -> Result<()> {
    while size > 0 {
        task.check()?;
        let step = size.min(16 << 20);
        if io::copy(&mut from.by_ref().take(step), to).at(path)? < step {
            refuse!("{} is shorter than expected: something else changed it. Try again.", path.display());
        }
        size -= step;
    }
    Ok(())
}
