//! The mounts that guard single paths. Both kinds of sandbox lay the same ones.

use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::{Policy, Scratch};

pub(super) struct Bind {
    pub source: PathBuf,
    pub target: PathBuf,
    pub is_writable: bool,
}

/// What in `/etc` is not for everyone to read. A program that runs as root, or in the right group, could read it.
pub(super) fn private_settings() -> Vec<PathBuf> {
    let mut private = vec![PathBuf::from("/etc/environment")];
    let mut pending = vec![PathBuf::from("/etc")];
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Some(meta) =
                entry.file_type().ok().filter(|kind| !kind.is_symlink()).and_then(|_| entry.metadata().ok())
            else {
                continue;
            };
            let needed = if meta.is_dir() { 0o005 } else { 0o004 };
            if meta.permissions().mode() & needed != needed {
                private.push(entry.path());
            } else if meta.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    private
}

/// A file and a folder that nobody may open.
fn closed_pair(scratch: &Scratch) -> io::Result<[PathBuf; 2]> {
    let [file, folder] = ["closed-file", "closed-folder"].map(|name| scratch.path().join(name));
    let made = [
        std::fs::File::options().write(true).create_new(true).mode(0o0).open(&file).map(drop),
        std::fs::DirBuilder::new().mode(0o0).create(&folder),
    ];
    let failure = made.into_iter().filter_map(Result::err).find(|error| error.kind() != io::ErrorKind::AlreadyExists);
    failure.map_or(Ok([file, folder]), Err)
}

/// In the order in which to lay them. `also_closed` counts as a part of the policy.
pub(super) fn binds(policy: &Policy, also_closed: &[PathBuf], scratch: &Scratch) -> io::Result<Vec<Bind>> {
    let [file, folder] = closed_pair(scratch)?;
    let closed: Vec<_> = policy.closed.iter().chain(also_closed).collect();
    let bind =
        |source: &Path, target: &Path, is_writable| Bind { source: source.into(), target: target.into(), is_writable };
    let mut binds: Vec<_> = policy.pinned.iter().map(|path| bind(path, path, true)).collect();
    binds.extend(policy.read_only.iter().map(|path| bind(path, path, false)));
    binds.extend(policy.stand_ins.iter().map(|(path, stand_in)| bind(stand_in, path, false)));
    binds.extend(closed.iter().map(|path| bind(if path.is_dir() { &folder } else { &file }, path, false)));
    let closed: std::collections::HashSet<_> = closed.into_iter().map(PathBuf::as_path).collect();
    binds.retain(|bind| bind.target.exists() && !bind.target.ancestors().skip(1).any(|above| closed.contains(above)));
    binds.sort_by_key(|bind| bind.target.iter().count());
    Ok(binds)
}
