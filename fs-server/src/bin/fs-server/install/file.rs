//! Replacing a config file, with a backup.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

use crate::options::Failure;

const MAX_CONFIG_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Saving {
    AsFound,
    PlainUtf8,
}

/// Edits the config's text. Returns what to tell the user, if it changed.
pub fn update(
    path: &Path,
    saving: Saving,
    edit: impl FnOnce(&str) -> Result<String, String>,
) -> Result<Option<String>, Failure> {
    let failed = |cause: &dyn std::fmt::Display| format!("{}: {cause}. It was not changed.", path.display());
    // A config that is a link into a dotfiles repository stays one.
    let path = &dunce::canonicalize(path)
        .or_else(|_| path.read_link().map(|target| path.with_file_name("").join(target)))
        .unwrap_or_else(|_| path.to_owned());
    let meta = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Ok(meta) if !meta.is_file() || meta.len() > MAX_CONFIG_BYTES => return Err(failed(&"not a config file").into()),
        Ok(meta) if meta.permissions().readonly() => return Err(failed(&"the file is read-only").into()),
        meta => Some(meta.map_err(|error| failed(&error))?),
    };
    let old = if meta.is_some() { fs::read(path).map_err(|error| failed(&error))? } else { Vec::new() };
    let (encoding, bom) = Encoding::for_bom(&old).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&old[bom..]);
    let text = text.ok_or_else(|| failed(&"not UTF-8 or UTF-16; save it as UTF-8"))?;
    let text = edit(&text).map_err(|error| failed(&error))?;
    let (encoding, bom) = if saving == Saving::PlainUtf8 { (UTF_8, 0) } else { (encoding, bom) };
    let mut new = old[..bom].to_vec();
    match encoding {
        _ if encoding == UTF_8 => new.extend(text.bytes()),
        _ if encoding == UTF_16LE => new.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        _ => new.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
    }
    if new == old {
        return Ok(None);
    }

    let folder = path.parent().unwrap_or(path);
    let draft = |bytes: &[u8]| -> std::io::Result<_> {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        meta.iter().try_for_each(|_| fs_server::copy_attributes(path, file.as_file()))?;
        file.as_file().sync_all().map(|()| file)
    };
    let mut report = format!("Updated {}.", path.display());
    if meta.is_some() {
        // An earlier backup is never overwritten: it may be the only one from before the first install.
        let names = (0..)
            .map(|count| path.with_added_extension(if count == 0 { "bak".into() } else { format!("{count}.bak") }));
        let backup = names.into_iter().find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
        draft(&old).and_then(|file| Ok(file.persist_noclobber(&backup)?)).map_err(|error| failed(&error))?;
        report.push_str(&format!(" The previous file is {}.", backup.display()));
    }
    draft(&new).and_then(|file| Ok(file.persist(path)?)).map_err(|error| failed(&error))?;
    Ok(Some(report))
}
