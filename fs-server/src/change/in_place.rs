//! Writing a file's bytes: into a draft beside it, or where they lie.

use crate::confinement::Place;
use crate::error::{At, Result};
use crate::journal::Slot;
use crate::journal::record::Step;
use crate::os::{self, Access};
use cap_std::fs::Metadata;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// The hash of a file's bytes from `offset` on.
pub(super) fn hash_from(mut file: &File, offset: u64) -> io::Result<String> {
    file.seek(SeekFrom::Start(offset))?;
    Ok(blake3::Hasher::new().update_reader(file)?.finalize().to_hex().to_string())
}

pub(super) fn overwrite(mut file: &File, offset: u64, mut content: impl Read) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    let length = io::copy(&mut content, &mut file)?;
    file.set_len(offset + length)?;
    file.sync_all()
}

/// Writes a complete new file beside the old one. `None` if it cannot be made that one's equal.
pub(super) fn draft_for(
    place: &Place,
    old: &File,
    slot: &Slot,
    step: &Step,
    content: &mut dyn Read,
) -> Result<Option<File>> {
    let Place { dir, path, .. } = place;
    if os::link_count(&Metadata::from_file(old).at(path)?) > 1 {
        return Ok(None);
    }
    let name = slot.draft_name(step);
    let mut draft = match os::open(dir, &name, Access::CreatePrivate) {
        Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) => {
            return Ok(None);
        }
        draft => draft.at(path)?,
    };
    io::copy(content, &mut draft).at(path)?;
    if os::make_alike(old, &draft).is_ok() {
        return Ok(Some(draft));
    }
    dir.remove_file(&name).map(|()| None).at(path)
}
