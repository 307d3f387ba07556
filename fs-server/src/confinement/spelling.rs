//! From a path as it was typed to the real path that it means. Nothing here grants access.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::error::{Result, refuse};
use crate::os;

const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

/// A folder or rule from a command line or a config, with `~` expanded and without `\\?\`.
pub(super) fn of_setting(given: &Path) -> Result<PathBuf> {
    // Windows reads the end of "C:\My Folder\" as a quote that belongs to the argument.
    if cfg!(windows) && given.as_os_str().as_encoded_bytes().contains(&b'"') {
        refuse!("{} has a quote in it. Leave out the backslash at the end of the path.", given.display());
    }
    Ok(plumbing::home::expand(dunce::simplified(given)))
}

/// Whether Windows keeps this name for a device, with any extension.
fn is_device(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    let stem = name.split('.').next().unwrap_or_default().trim_end();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    matches!(stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
        || port.is_some_and(|number| number.parse().is_ok_and(|digit| matches!(digit, '0'..='9' | '¹' | '²' | '³')))
}

/// Expands `~` and `file://`, and removes `.` and `..`. A relative path starts at `base`.
pub(crate) fn absolute(typed: &str, base: &Path) -> Result<PathBuf> {
    if typed.len() > MAX_PATH_BYTES {
        refuse!("The path is longer than {MAX_PATH_BYTES} bytes.");
    }
    let is_uri = typed.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:/"));
    let path = if is_uri { from_uri(typed)? } else { plumbing::home::expand(Path::new(typed)) };
    if path.as_os_str().as_encoded_bytes().contains(&0) {
        refuse!("A path cannot contain a NUL character.");
    }
    let mut clean = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            // `\\?\C:` is `C:`, and rules know only that spelling.
            Component::Prefix(prefix)
                if let std::path::Prefix::VerbatimDisk(drive) | std::path::Prefix::Disk(drive) = prefix.kind() =>
            {
                clean.push(format!("{}:", drive.to_ascii_uppercase() as char));
            }
            Component::Normal(name) if cfg!(windows) && name.as_encoded_bytes().contains(&b':') => {
                refuse!("A name cannot contain a colon, which on Windows means a stream of a file.")
            }
            Component::Normal(name) if cfg!(windows) && is_device(name) => {
                refuse!("Windows keeps the name {} for a device. Use another name.", name.display())
            }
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

/// The form in which names that look alike are equal: NFC, with no-break spaces as plain ones.
pub(crate) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_owned();
    }
    name.nfc().map(|letter| if matches!(letter, '\u{202f}' | '\u{a0}') { ' ' } else { letter }).collect()
}

/// A quote as a keyboard has it.
pub(crate) fn straight(letter: char) -> char {
    match letter {
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' | '„' => '"',
        letter => letter,
    }
}

/// The form in which a name equals what a model types for it: folded, with straight quotes, and with no space beside
/// a Chinese character.
pub(crate) fn as_typed(name: &str) -> String {
    let letters: Vec<_> = fold(name).chars().map(straight).collect();
    let is_wide = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|letter| is_unspaced(*letter));
    let is_padding = |at: usize| letters[at] == ' ' && (is_wide(at.checked_sub(1)) || is_wide(Some(at + 1)));
    (0..letters.len()).filter(|at| !is_padding(*at)).map(|at| letters[at]).collect()
}

/// A name or path as text. A byte that is not UTF-8 is written as `\xE9`, and finds the file when it is typed back.
pub(crate) fn shown(name: impl AsRef<OsStr>) -> String {
    let mut text = String::new();
    for chunk in name.as_ref().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

/// A name on one line, so that it cannot pose as further entries.
pub(crate) fn one_line(name: impl AsRef<OsStr>) -> String {
    let name = shown(name);
    if name.contains(char::is_control) { serde_json::Value::from(name).to_string() } else { name }
}

/// What `name`, which `folder` does not have as typed, stands for: the one entry that reads the same, or a new name.
fn meant(folder: &Path, name: OsString) -> Result<OsString> {
    let Some(name) = name.to_str().map(|name| name.trim_end_matches(['\n', '\r'])) else { return Ok(name) };
    if matches!(name, "" | "." | "..") {
        refuse!("A part of the path is only a line break or dots.");
    } else if cfg!(windows) && name.ends_with(['.', ' ']) {
        refuse!("On Windows a name cannot end in a dot or a space, as \"{name}\" does.");
    }
    let may_differ = !name.is_ascii() || name.contains([' ', '\'', '"', '\\']);
    let entries = folder.read_dir().ok().filter(|_| may_differ && folder.join(name).symlink_metadata().is_err());
    let names: Vec<_> = entries.into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    let readings: [fn(&str) -> String; 2] = [fold, as_typed];
    for reading in readings {
        let wanted = reading(name);
        let reads_so =
            |other: &&OsString| reading(&shown(other)) == wanted || reading(&other.to_string_lossy()) == wanted;
        match &names.iter().filter(reads_so).take(2).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok((*only).clone()),
            [first, second, ..] => {
                refuse!("{name} could mean \"{}\" or \"{}\". Give the name exactly.", shown(first), shown(second))
            }
        }
    }
    Ok(name.into())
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
    let mut path = start.to_owned();
    let mut pending = parts(rest);
    let mut links = 0;
    while let Some(name) = pending.pop() {
        if name == ".." {
            path.pop();
            continue;
        } else if name == "." {
            continue;
        }
        let mut next = path.join(&name);
        let mut meta = next.symlink_metadata();
        if meta.is_err() {
            next = path.join(meant(&path, name)?);
            meta = next.symlink_metadata();
        }
        // Rules about a path hold for its file, by whichever name a disk that ignores case has found that.
        if let Some(listed) = meta.as_ref().ok().and_then(|meta| os::listed_name(&next, meta)) {
            next.set_file_name(listed);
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

    pub fn text(path: &Path) -> String {
        let mut text = String::new();
        for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
            text.push_str(&chunk.valid().replace('%', "%25"));
            text.extend(chunk.invalid().iter().map(|byte| percent_encoding::percent_encode_byte(*byte)));
        }
        text
    }

    pub fn read(text: &str) -> PathBuf {
        os::name_from_bytes(percent_encoding::percent_decode_str(text).collect()).into()
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&text(path))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(read(&String::deserialize(deserializer)?))
    }
}

/// The path with `/` between its parts, as globs are written.
pub(crate) fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Chinese and Japanese, which are written without spaces.
pub(crate) fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

pub(crate) fn uri(path: &Path) -> String {
    url::Url::from_file_path(path).map_or_else(|()| path.display().to_string(), String::from)
}

/// The ending that says what type a file is. `report v1.2` and `.gitignore` have none.
pub(crate) fn extension(name: &std::ffi::OsStr) -> Option<&str> {
    let ending = Path::new(name).extension()?.to_str()?;
    let is_word = ending.len() <= 10 && ending.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_word && ending.bytes().any(|byte| byte.is_ascii_alphabetic())).then_some(ending)
}
