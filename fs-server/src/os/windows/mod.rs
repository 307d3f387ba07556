//! Windows.

mod attributes;
mod system;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_primitives::fs::_WindowsByHandle;
use cap_std::fs::{Dir, Metadata, OpenOptions};

pub(super) use self::attributes::copy_history;
pub(crate) use self::attributes::{attributes, set_attributes};
use super::{Access, Kind};

pub(crate) fn open(dir: &Dir, name: &OsStr, access: Access) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(access != Access::Read).append(access == Access::Append);
    options.create_new(matches!(access, Access::Create | Access::CreatePrivate));
    options.follow(FollowSymlinks::No).nonblock(true);
    Ok(dir.open_with(name, &options)?.into_std())
}

pub(crate) fn open_folder(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    dir.open_dir_nofollow(name)
}

pub(crate) fn list(dir: &Dir, mut visit: impl FnMut(&OsStr, Kind) -> bool) -> io::Result<()> {
    for entry in dir.entries()? {
        let entry = entry?;
        if !visit(&entry.file_name(), entry.file_type()?.into()) {
            break;
        }
    }
    Ok(())
}

/// Renames, unless the new name is taken. A folder that is open cannot be swapped, so its path stays its own.
pub(crate) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
    let path = |dir: &Dir| winx::file::get_file_path(&dir.try_clone()?.into_std_file());
    system::rename_new(&path(from)?.join(old), &path(to)?.join(new))
}

/// Whether a rename over a file failed because another program has it open.
pub(crate) fn is_pinned(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION)
}

pub(crate) fn make_link(dir: &Dir, name: &OsStr, target: &Path) -> io::Result<()> {
    DirExt::symlink(dir, target, name)
}

pub(crate) fn make_folder(dir: &Dir, name: &OsStr, _private: bool) -> io::Result<()> {
    dir.create_dir(name)
}

pub(crate) fn make_private_folders(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub(crate) fn folder_file(_dir: &Dir) -> Option<File> {
    None
}

pub(crate) fn can_empty(_dir: &Dir) -> bool {
    true
}

pub(crate) fn stand_in_for(_wanted: Option<&Path>) -> Option<std::path::PathBuf> {
    None
}

pub(crate) fn allow_removal(_dir: &Dir) {}

pub(crate) fn identity(meta: &Metadata) -> Option<(u64, u64)> {
    Some((meta.volume_serial_number()?.into(), meta.file_index()?))
}

pub(crate) fn link_count(meta: &Metadata) -> u64 {
    meta.number_of_links().unwrap_or(1).into()
}

pub(crate) fn permission_bits(meta: &Metadata) -> u32 {
    if meta.permissions().readonly() { 0o444 } else { 0o666 }
}

/// Whether a file's content is with a cloud's provider.
pub(crate) fn is_dataless(dir: &Dir, name: &OsStr) -> bool {
    use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_OFFLINE, FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS};
    let remote = FILE_ATTRIBUTE_OFFLINE | FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS;
    dir.symlink_metadata(name).is_ok_and(|meta| cap_std::fs::MetadataExt::file_attributes(&meta) & remote != 0)
}

pub(crate) fn touched(meta: &Metadata) -> i64 {
    super::modified(meta).unwrap_or(0)
}

/// Only a file's read-only flag follows `mode`.
pub(crate) fn set_mode(dir: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    let mut permissions = dir.symlink_metadata(name)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    dir.set_permissions(name, permissions)
}

pub(crate) fn clone_file(_file: &File, _to: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub(crate) fn is_local(_path: &Path) -> bool {
    false
}

pub(crate) fn syncable_disk(_file: &File) -> Option<u64> {
    None
}

pub(crate) fn sync_disk(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub(crate) fn share_a_disk(a: &Path, b: &Path) -> bool {
    let drive = |path: &Path| path.components().next().map(|drive| drive.as_os_str().to_ascii_uppercase());
    drive(a) == drive(b)
}

pub(crate) fn free_bytes(path: &Path) -> Option<u64> {
    fs4::available_space(path).ok()
}

/// The system gives the long name in its true case. A link would be followed, so it is looked for in its folder.
pub(crate) fn listed_name(path: &Path, meta: &std::fs::Metadata) -> Option<OsString> {
    let wanted = path.file_name()?.to_string_lossy().to_uppercase();
    if !meta.is_symlink() {
        return path.canonicalize().ok()?.file_name().map(OsStr::to_owned);
    }
    let mut names = path.parent()?.read_dir().ok()?.flatten().map(|entry| entry.file_name());
    names.find(|name| name.to_string_lossy().to_uppercase() == wanted)
}
