//! What a file has on Windows besides its content: flags such as hidden, an owner, an access list and streams.

use std::collections::BTreeMap;
use std::fs::{File, FileTimes};
use std::io;
use std::os::windows::fs::{FileTimesExt, MetadataExt};
use std::path::{Path, PathBuf};

use base64::prelude::*;
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, OWNER_SECURITY_INFORMATION};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_ARCHIVE, FILE_ATTRIBUTE_COMPRESSED, FILE_ATTRIBUTE_ENCRYPTED, FILE_ATTRIBUTE_HIDDEN,
    FILE_ATTRIBUTE_NOT_CONTENT_INDEXED, FILE_ATTRIBUTE_READONLY, FILE_ATTRIBUTE_REPARSE_POINT, FILE_ATTRIBUTE_SYSTEM,
};

use super::system;
use crate::os::Attributes;

const KEPT_FLAGS: u32 = FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;
/// A file with one of these, such as a placeholder of OneDrive's, has no equal that can be made here.
const UNMATCHED_FLAGS: u32 = FILE_ATTRIBUTE_ENCRYPTED | FILE_ATTRIBUTE_COMPRESSED | FILE_ATTRIBUTE_REPARSE_POINT;
const FLAGS: &str = "flags";
const SECURITY: [(&str, u32); 2] = [("owner", OWNER_SECURITY_INFORMATION), ("access", DACL_SECURITY_INFORMATION)];
const MAX_STREAM_BYTES: u64 = 64 << 20;

fn stream_path(path: &Path, name: &str) -> PathBuf {
    let mut whole = path.as_os_str().to_owned();
    whole.push(name);
    whole.into()
}

pub(crate) fn attributes(file: &File) -> io::Result<Attributes> {
    let meta = file.metadata()?;
    let path = winx::file::get_file_path(file)?;
    let mut extended = BTreeMap::new();
    let mut keep =
        |name: &str, value: &[u8]| extended.insert(BASE64_STANDARD.encode(name), BASE64_STANDARD.encode(value));
    keep(FLAGS, &(meta.file_attributes() & KEPT_FLAGS).to_le_bytes());
    for (name, part) in SECURITY {
        system::security(&path, part).map(|descriptor| keep(name, &descriptor));
    }
    for (name, size) in system::streams(&path) {
        if size > MAX_STREAM_BYTES {
            return Err(io::Error::other(format!("its stream {name} is too large to keep")));
        }
        keep(&name, &std::fs::read(stream_path(&path, &name))?);
    }
    Ok(Attributes { read_only: meta.permissions().readonly(), extended, ..Attributes::default() })
}

/// Applies as much as it can, and reports the first part that failed.
pub(crate) fn set_attributes(file: &File, wanted: &Attributes) -> io::Result<()> {
    let path = winx::file::get_file_path(file)?;
    let decode = |text: &str| BASE64_STANDARD.decode(text).map_err(io::Error::other);
    let mut values = BTreeMap::new();
    for (name, value) in &wanted.extended {
        values.insert(String::from_utf8_lossy(&decode(name)?).into_owned(), decode(value)?);
    }
    let mut outcome = Ok(());
    // Each step may forbid those before it.
    for (name, bytes) in values.iter().filter(|(name, _)| name.starts_with(':') && !name.contains(['\\', '/'])) {
        outcome = outcome.and(std::fs::write(stream_path(&path, name), bytes));
    }
    let flags = values.get(FLAGS).and_then(|bytes| bytes.first_chunk()).map_or(0, |bytes| u32::from_le_bytes(*bytes));
    let read_only = if wanted.read_only { FILE_ATTRIBUTE_READONLY } else { 0 };
    outcome = outcome.and(system::set_flags(&path, flags & KEPT_FLAGS | read_only | FILE_ATTRIBUTE_ARCHIVE));
    for (name, part) in SECURITY {
        if let Some(descriptor) =
            values.get(name).filter(|wanted| system::security(&path, part).as_ref() != Some(wanted))
        {
            outcome = outcome.and(system::set_security(&path, part, descriptor));
        }
    }
    outcome
}

/// Copies the date of creation, and fails if the two still differ in how they are stored.
pub(in crate::os) fn copy_history(old: &File, new: &File) -> io::Result<()> {
    let meta = old.metadata()?;
    if (meta.file_attributes() ^ new.metadata()?.file_attributes()) & UNMATCHED_FLAGS != 0 {
        return Err(io::ErrorKind::Unsupported.into());
    }
    new.set_times(FileTimes::new().set_created(meta.created()?))
}
