//! Linux and macOS.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use base64::prelude::*;
use cap_std::fs::{Dir, Metadata};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{Access, Attributes, Kind};

pub(crate) fn open(dir: &Dir, name: &OsStr, access: Access) -> io::Result<File> {
    let create = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
    let (flags, mode) = match access {
        Access::Read => (OFlags::RDONLY, 0),
        Access::Update => (OFlags::RDWR, 0),
        Access::Append => (OFlags::WRONLY | OFlags::APPEND, 0),
        Access::Create => (create, 0o666),
        Access::CreatePrivate => (create, 0o600),
    };
    // NONBLOCK keeps a FIFO that is swapped in from holding the call.
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(fs::openat(dir, name, flags, Mode::from_raw_mode(mode))?.into())
}

/// Opens a folder for listing, locking or syncing.
pub(crate) fn open_folder(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(Dir::from_std_file(fs::openat(dir, name, flags, Mode::empty())?.into()))
}

/// Lists a folder that [`open_folder`] has just opened, until `visit` returns false.
pub(crate) fn list(dir: &Dir, mut visit: impl FnMut(&OsStr, Kind) -> bool) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
    #[cfg(target_os = "linux")]
    let mut entries = fs::RawDir::new(dir, &mut buffer);
    #[cfg(not(target_os = "linux"))]
    let mut entries = fs::Dir::read_from(dir)?;
    #[cfg_attr(not(target_os = "linux"), expect(clippy::while_let_on_iterator, reason = "on Linux it is no iterator"))]
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        let kind = match entry.file_type() {
            _ if name == "." || name == ".." => continue,
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            FileType::Unknown => dir.symlink_metadata(name).map_or(Kind::Special, |meta| meta.file_type().into()),
            _ => Kind::Special,
        };
        if !visit(name, kind) {
            break;
        }
    }
    Ok(())
}

/// Renames, unless the new name is taken.
pub(crate) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
    match fs::renameat_with(from, old, to, new, fs::RenameFlags::NOREPLACE) {
        // Network and FUSE file systems lack the flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match to.symlink_metadata(new) {
            Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => from.rename(old, to, new),
        },
        result => Ok(result?),
    }
}

pub(crate) fn make_link(dir: &Dir, name: &OsStr, target: &Path) -> io::Result<()> {
    dir.symlink_contents(target, name)
}

pub(crate) fn make_folder(dir: &Dir, name: &OsStr, private: bool) -> io::Result<()> {
    Ok(fs::mkdirat(dir, name, Mode::from_raw_mode(if private { 0o700 } else { 0o777 }))?)
}

pub(crate) fn make_private_folders(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The folder as a file, to lock, sync or read attributes from.
pub(crate) fn folder_file(dir: &Dir) -> Option<File> {
    open_folder(dir, OsStr::new(".")).ok().map(Dir::into_std_file)
}

/// Whether this process can remove entries from the folder, if need be after [`allow_removal`].
pub(crate) fn can_empty(dir: &Dir) -> bool {
    let (Ok(folder), user) = (fs::fstat(dir), rustix::process::geteuid()) else { return false };
    // In another user's sticky folder, only one's own entries can be removed.
    let mut all_removable = true;
    if Mode::from_raw_mode(folder.st_mode).contains(Mode::SVTX) && !user.is_root() {
        let _ = list(dir, |name, _| {
            all_removable =
                fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|entry| entry.st_uid == user.as_raw());
            all_removable
        });
    }
    folder.st_uid == user.as_raw()
        || (all_removable && fs::accessat(dir, ".", fs::Access::WRITE_OK, AtFlags::empty()).is_ok())
}

/// A private folder to use where `wanted` cannot be made, as for `nobody` or in a container.
pub(crate) fn stand_in_for(wanted: Option<&Path>) -> Option<PathBuf> {
    let nearest = wanted.and_then(|path| path.ancestors().find(|path| path.exists()));
    if nearest.is_some_and(|path| fs::access(path, fs::Access::WRITE_OK).is_ok()) {
        return None;
    }
    let user = rustix::process::geteuid().as_raw();
    let folder = std::env::temp_dir().join(format!("fs-server-{user}"));
    make_private_folders(&folder).ok()?;
    let meta = folder.symlink_metadata().ok()?;
    (meta.is_dir() && meta.uid() == user && meta.mode() & 0o077 == 0).then_some(folder)
}

pub(crate) fn allow_removal(dir: &Dir) {
    // Fails on another user's folder, where the removal then says whether it mattered.
    let _ = fs::fchmod(dir, Mode::RWXU);
}

pub(crate) fn identity(meta: &Metadata) -> Option<(u64, u64)> {
    use cap_std::fs::MetadataExt;
    Some((meta.dev(), meta.ino()))
}

pub(crate) fn link_count(meta: &Metadata) -> u64 {
    cap_std::fs::MetadataExt::nlink(meta)
}

pub(crate) fn permission_bits(meta: &Metadata) -> u32 {
    cap_std::fs::MetadataExt::mode(meta) & 0o777
}

/// Whether a file's content is with a cloud's provider. Only macOS marks that.
pub(crate) fn is_dataless(_dir: &Dir, _name: &OsStr) -> bool {
    #[cfg(target_os = "macos")]
    {
        const SF_DATALESS: u32 = 0x4000_0000;
        fs::statat(_dir, _name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|stat| stat.st_flags & SF_DATALESS != 0)
    }
    #[cfg(not(target_os = "macos"))]
    false
}

/// When anything about the entry last changed, in nanoseconds since 1970.
pub(crate) fn touched(meta: &Metadata) -> i64 {
    use cap_std::fs::MetadataExt;
    meta.ctime().saturating_mul(1_000_000_000).saturating_add(meta.ctime_nsec())
}

/// The entry is no link.
pub(crate) fn set_mode(dir: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    dir.set_permissions(name, cap_std::fs::PermissionsExt::from_mode(mode))
}

/// Makes a new, private file that shares the blocks of `file`, and opens it for reading.
pub(crate) fn clone_file(file: &File, to: &Path) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    let cloned = File::create_new(to).and_then(|clone| Ok(fs::ioctl_ficlone(&clone, file)?));
    #[cfg(target_os = "macos")]
    let cloned = fs::fclonefileat(file, fs::CWD, to, fs::CloneFlags::NOOWNERCOPY).map_err(io::Error::from);
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let cloned = Err::<(), _>(io::Error::from(io::ErrorKind::Unsupported));
    let private = cloned.and_then(|()| std::fs::set_permissions(to, std::fs::Permissions::from_mode(0o600)));
    private.and_then(|()| File::open(to)).inspect_err(|_| drop(std::fs::remove_file(to)))
}

pub(crate) fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// Calls `read` with ever larger buffers until the value fits.
fn sized(read: impl Fn(&mut [u8]) -> rustix::io::Result<usize>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; 256];
    loop {
        match read(&mut bytes) {
            Err(Errno::RANGE) if bytes.len() < 64 << 20 => bytes.resize(bytes.len() * 8, 0),
            length => return Ok(bytes[..length?].to_vec()),
        }
    }
}

fn extended(file: &File) -> io::Result<BTreeMap<String, String>> {
    let names = match sized(|buffer| fs::flistxattr(file, buffer)) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTSUP) => Vec::new(),
        names => names?,
    };
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names
        .map(|name| {
            let value = sized(|buffer| fs::fgetxattr(file, name, buffer))?;
            Ok((BASE64_STANDARD.encode(name), BASE64_STANDARD.encode(value)))
        })
        .collect()
}

pub(crate) fn attributes(file: &File) -> io::Result<Attributes> {
    let meta = file.metadata()?;
    Ok(Attributes {
        read_only: meta.permissions().readonly(),
        mode: Some(meta.mode() & 0o7777),
        owner: Some((meta.uid(), meta.gid())),
        extended: extended(file)?,
    })
}

/// Applies as much as it can, and reports the first part that failed.
pub(crate) fn set_attributes(file: &File, wanted: &Attributes) -> io::Result<()> {
    let decode = |text: &str| BASE64_STANDARD.decode(text).map_err(io::Error::other);
    let present = attributes(file)?;
    let mut outcome = Ok(());
    // The owner comes first because changing it clears the set-id bits, and the mode last because it may forbid the rest.
    if let Some((user, group)) = wanted.owner.filter(|owner| Some(*owner) != present.owner) {
        outcome = std::os::unix::fs::fchown(file, Some(user), Some(group));
    }
    let owned = outcome.is_ok();
    for name in present.extended.keys().filter(|name| !wanted.extended.contains_key(*name)) {
        outcome = outcome.and(fs::fremovexattr(file, decode(name)?).map_err(Into::into));
    }
    for (name, value) in wanted.extended.iter().filter(|(name, value)| present.extended.get(*name) != Some(value)) {
        let set = fs::fsetxattr(file, decode(name)?, &decode(value)?, fs::XattrFlags::empty());
        outcome = outcome.and(set.map_err(Into::into));
    }
    if let Some(mode) = wanted.mode {
        let mode = if owned { mode } else { mode & 0o1777 };
        outcome = outcome.and(file.set_permissions(std::fs::Permissions::from_mode(mode)));
    }
    outcome
}

/// Copies what a Mac keeps apart from the extended attributes: the access list and the date of creation.
#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "no safe crate has fcopyfile")]
pub(super) fn copy_history(old: &File, new: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    use std::os::macos::fs::FileTimesExt;
    // SAFETY: both descriptors are open, and the state may be null.
    if unsafe { libc::fcopyfile(old.as_raw_fd(), new.as_raw_fd(), std::ptr::null_mut(), libc::COPYFILE_ACL) } < 0 {
        return Err(io::Error::last_os_error());
    }
    new.set_times(std::fs::FileTimes::new().set_created(old.metadata()?.created()?))
}

/// Here an access list is an extended attribute, and the date of creation cannot be set.
#[cfg(not(target_os = "macos"))]
pub(super) fn copy_history(_old: &File, _new: &File) -> io::Result<()> {
    Ok(())
}

/// Whether a rename over a file failed because that is mounted by itself, as in a container.
pub(crate) fn is_pinned(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ResourceBusy | io::ErrorKind::CrossesDevices)
}

/// Whether `path` is on a file system that is known not to wait on a network.
pub(crate) fn is_local(path: &Path) -> bool {
    // The magic numbers of ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs on Linux.
    const LOCAL: [u32; 7] = [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x2FC1_2FC1, 0x0102_1994, 0x794C_7630];
    cfg!(target_os = "linux")
        && fs::statfs(path).is_ok_and(|info| LOCAL.iter().any(|magic| i128::from(*magic) == i128::from(info.f_type)))
}

/// The disk of `file`, if [`sync_disk`] can sync all of it at once.
pub(crate) fn syncable_disk(file: &File) -> Option<u64> {
    file.metadata().ok().filter(|_| cfg!(target_os = "linux")).map(|meta| meta.dev())
}

pub(crate) fn sync_disk(file: &File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    fs::syncfs(file)?;
    file.sync_all()
}

/// Whether a rename between the two is likely to work.
pub(crate) fn share_a_disk(a: &Path, b: &Path) -> bool {
    let disk = |path: &Path| path.symlink_metadata().ok().map(|meta| meta.dev());
    disk(a).is_some() && disk(a) == disk(b)
}

pub(crate) fn free_bytes(path: &Path) -> Option<u64> {
    fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// The name under which its folder lists the entry at `path`, where a disk that ignores case also finds it by others.
pub(crate) fn listed_name(path: &Path, meta: &std::fs::Metadata) -> Option<OsString> {
    let name = path.file_name()?;
    if cfg!(target_os = "macos") && !meta.is_symlink() {
        return path.canonicalize().ok()?.file_name().map(OsStr::to_owned);
    }
    // If the name in another case finds nothing, this disk tells cases apart.
    let text = name.to_str()?;
    let other = [text.to_ascii_uppercase(), text.to_ascii_lowercase(), text.to_uppercase(), text.to_lowercase()];
    path.with_file_name(other.iter().find(|other| *other != text)?).symlink_metadata().ok()?;
    let mut alike = None;
    for entry in path.parent()?.read_dir().ok()?.flatten() {
        let listed = entry.file_name();
        if listed == name {
            return None;
        } else if listed.to_string_lossy().to_uppercase() == text.to_uppercase() {
            alike = Some(listed);
        } else if std::os::unix::fs::DirEntryExt::ino(&entry) == meta.ino() {
            alike.get_or_insert(listed);
        }
    }
    alike
}
