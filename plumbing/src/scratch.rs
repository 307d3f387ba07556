//! A temporary folder that is cleared away even if its owner is killed: by whoever makes the next one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// It is short, since a socket's path has little room.
const PREFIX: &str = "mcp-";
/// Its owner holds this file's lock.
const LOCK: &str = "mcp-hearth.lock";

/// A private folder in the system's temporary one. Dropping this removes it.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

#[cfg(unix)]
fn is_own(meta: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::uid(meta) == rustix::process::geteuid().as_raw()
}

#[cfg(not(unix))]
fn is_own(_: &fs::Metadata) -> bool {
    true
}

fn clear_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|meta| meta.is_dir() && is_own(&meta));
        if is_ours && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = remove_all(&entry.path());
        }
    }
}

impl Scratch {
    /// Makes one, and removes those whose owners have died.
    pub fn new() -> io::Result<Self> {
        let parent = std::env::temp_dir();
        clear_abandoned(&parent);
        let parent = if cfg!(unix) { parent.canonicalize()? } else { parent };
        let path = parent.join(format!("{PREFIX}{}", &uuid::Uuid::new_v4().simple().to_string()[..8]));
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700).create(&path)?;
        #[cfg(not(unix))]
        fs::create_dir(&path)?;
        // It gets its name only once it is held.
        let lock = File::create_new(path.join("new"))?;
        lock.lock()?;
        fs::rename(path.join("new"), path.join(LOCK))?;
        Ok(Self { path, _lock: lock })
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_all(&self.path);
    }
}

/// Removes a folder, with the read-only folders in it.
pub fn remove_all(top: &Path) -> io::Result<()> {
    let first = fs::remove_dir_all(top);
    #[cfg(unix)]
    if first.is_err() {
        let mut pending = vec![top.to_owned()];
        while let Some(folder) = pending.pop() {
            let _ = fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folders =
                folder.read_dir()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            pending.extend(folders.map(|entry| entry.path()));
        }
        return fs::remove_dir_all(top);
    }
    first
}
