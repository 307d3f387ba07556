//! From a path as it was typed to the real path that it means. Nothing here grants access.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::error::{Result, refuse};
use crate::os;

const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

/// Expands `~` and `file://`, and removes `.` and `..`. A relative path starts at `base`.
pub(crate) fn absolute(typed: &str, base: &Path) -> Result<PathBuf> {
    if typed.len() > MAX_PATH_BYTES {
        refuse!("The path is longer than {MAX_PATH_BYTES} bytes.");
    }
    let is_uri = typed.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:/"));
    let path = if is_uri { from_uri(typed)? } else { with_home(Path::new(typed)) };
    if path.as_os_str().as_encoded_bytes().contains(&0) {
        refuse!("A path cannot contain a NUL character.");
    }
    let mut clean = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            Component::ParentDir => drop(clean.pop()),
            Component::CurDir => {}
            part => clean.push(part),
        }
    }
    Ok(clean)
}

fn from_uri(uri: &str) -> Result<PathBuf> {
    // A file has no query or fragment, so these characters are part of its name.
    let escaped = uri.replace('#', "%23").replace('?', "%3F");
    match url::Url::parse(&escaped).ok().and_then(|url| url.to_file_path().ok()) {
        Some(path) => Ok(path),
        None => refuse!("{uri} is not a local file URI. Use a plain path."),
    }
}

pub(crate) fn with_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// The form in which names that look alike are equal: NFC, with no-break spaces as plain ones.
pub(crate) fn fold(name: &str) -> String {
    name.nfc().map(|letter| if matches!(letter, '\u{202f}' | '\u{a0}') { ' ' } else { letter }).collect()
}

/// The one entry of `folder` that reads the same as `name`, which does not exist as typed.
fn lookalike(folder: &Path, name: &OsStr) -> Option<OsString> {
    let name = name.to_str().filter(|name| !name.is_ascii() || name.contains(' '))?;
    let wanted = fold(name);
    let names = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    // Listings show bytes that are not UTF-8 as U+FFFD, and such a name must work when typed back.
    let mut alike = names.filter(|name| fold(&name.to_string_lossy()) == wanted);
    alike.next().filter(|_| alike.next().is_none())
}

/// Resolves the links in `rest`, below the real folder `start`. Parts that do not exist are kept.
/// `passing` sees each link on the way, and can object to it.
pub(super) fn real(
    start: &Path,
    rest: &Path,
    follow_last: bool,
    passing: impl Fn(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let parts = |path: &Path| path.components().rev().map(|part| part.as_os_str().to_owned()).collect::<Vec<_>>();
    let (mut path, mut pending, mut links) = (start.to_owned(), parts(rest), 0);
    while let Some(name) = pending.pop() {
        if name == ".." {
            path.pop();
            continue;
        } else if name == "." {
            continue;
        }
        let mut next = path.join(&name);
        let mut meta = next.symlink_metadata();
        if meta.is_err()
            && let Some(name) = lookalike(&path, &name)
        {
            next = path.join(name);
            meta = next.symlink_metadata();
        }
        let is_link = meta.is_ok_and(|meta| meta.is_symlink());
        if is_link
            && (follow_last || !pending.is_empty())
            && let Ok(target) = next.read_link()
        {
            passing(&next)?;
            links += 1;
            if links > MAX_LINKS {
                refuse!(
                    "{} leads through more than {MAX_LINKS} links, probably in a loop.",
                    start.join(rest).display()
                );
            }
            pending.extend(parts(&target));
        } else {
            path = next;
        }
    }
    Ok(path)
}

/// Stores a path as text without loss: `%` and bytes that are not UTF-8 are percent-encoded.
pub(crate) mod stored {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = String::new();
        for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
            text.push_str(&chunk.valid().replace('%', "%25"));
            text.extend(chunk.invalid().iter().map(|byte| percent_encoding::percent_encode_byte(*byte)));
        }
        serializer.serialize_str(&text)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        let text = String::deserialize(deserializer)?;
        Ok(os::name_from_bytes(percent_encoding::percent_decode_str(&text).collect()).into())
    }
}
