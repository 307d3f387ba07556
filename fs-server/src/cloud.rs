//! Files whose content is only in the cloud. A read fetches one, and a copy of its stub is empty.

use std::ffi::OsStr;
use std::path::Path;

use cap_std::fs::Dir;

use crate::error::{Error, Result};
use crate::journal::record::Entry;
use crate::os::{self, Kind};

/// Before macOS 14, iCloud puts a small `.NAME.icloud` in a file's place.
fn is_stub(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".") && name.ends_with(b".icloud") && name.len() > "..icloud".len()
}

/// Whether the file `name` is one. This does not fetch it.
pub(crate) fn is_placeholder(dir: &Dir, name: &OsStr) -> bool {
    is_stub(name) || os::is_dataless(dir, name)
}

pub(crate) fn refusal(path: &Path) -> Error {
    Error::Refused(format!(
        "{} is only in the cloud, and its content could be lost. Nothing was changed. Ask the user to download it, or to keep it on this device.",
        path.display()
    ))
}

/// The system fetches any other placeholder that is moved out of the cloud's folder.
pub(crate) fn check_no_stub(top: &Path, entries: &[Entry]) -> Result<()> {
    let mut paths = entries
        .iter()
        .filter(|entry| entry.kind == Kind::File)
        .map(|entry| top.join(&entry.path).components().collect::<std::path::PathBuf>());
    paths.find(|path| path.file_name().is_some_and(is_stub)).map_or(Ok(()), |path| Err(refusal(&path)))
}
