//! `write_file`.

use std::fs::File;

use mcp_core::extension::ChangeKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::description::Description;
use super::edit::binary;
use super::write_document;
use crate::call::Call;
use crate::change::{Content, MAX_EDIT_BYTES, Opened};
use crate::confinement::read_at;
use crate::confinement::spelling::uri;
use crate::confinement::{Intent, Place};
use crate::error::{At, Error, Result, refuse};
use crate::reply::Reply;
use crate::text::{Charset, line_ending, unified_diff, with_endings_of};

const SAMPLE_BYTES: u64 = 256 << 10;
const MAX_SHOWN_BYTES: u64 = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    // Clients are shown the first type alone.
    #[schemars(extend("type" = ["string", "object", "array"]))]
    content: Value,
    /// Add to the end instead of replacing
    append: Option<bool>,
    /// The file's, for an append
    encoding: Option<String>,
    #[serde(skip)]
    mode: Mode,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    /// As `append` says.
    #[default]
    Any,
    /// A file with any content is refused.
    Create,
    /// The content starts a line of its own.
    AppendLine,
}

impl Arguments {
    pub fn new(path: String, content: String, mode: Mode) -> Self {
        Self { path, content: content.into(), append: Some(mode == Mode::AppendLine), encoding: None, mode }
    }
}

/// Clients and models send a JSON file's content as the value itself.
fn text_of(content: Value, path: &str) -> Result<String> {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().trim_end().to_lowercase();
    let is_json =
        ["json", ".jsonc", ".json5", ".ipynb", ".webmanifest", "rc"].iter().any(|ending| name.ends_with(ending));
    match content {
        Value::String(text) => Ok(text),
        value if is_json => Ok(format!("{value:#}\n")),
        value if name.ends_with(".jsonl") && value.is_object() => Ok(format!("{value}\n")),
        _ => refuse!("content must be a string, since {path} is not a JSON file."),
    }
}

/// What an overwrite changes besides the text.
fn side_effects(old: &File, content: &str) -> Option<Vec<String>> {
    let start = read_at(old, 0, SAMPLE_BYTES).ok()?;
    let charset = Charset::detect(&start, (start.len() as u64) < SAMPLE_BYTES)?;
    let mut notes = Vec::new();
    if charset.encoding != encoding_rs::UTF_8 || (charset.bom > 0 && !content.starts_with('\u{feff}')) {
        let name =
            format!("{}{}", charset.encoding.name(), if charset.bom > 0 { " with a byte order mark" } else { "" });
        notes.push(format!(
            "The file was {name} and is now plain UTF-8. To keep its encoding, use undo_change and then edit_file."
        ));
    }
    if let (Some(before), true) = (line_ending(&charset.decode(&start)), content.contains(['\n', '\r'])) {
        let after = line_ending(content).unwrap_or("mixed");
        notes.extend((before != after).then(|| format!("Its line endings were {before} and are now {after}.")));
    }
    Some(notes)
}

/// `content` in the file's own encoding and line endings. A huge file is judged by its two ends.
fn addition(place: &Place, file: &File, content: &str, encoding: Option<&str>, mode: Mode) -> Result<Vec<u8>> {
    let size = place.existing()?.len();
    let whole = size <= MAX_EDIT_BYTES / 4;
    let mut bytes = read_at(file, 0, if whole { size } else { SAMPLE_BYTES }).at(&place.path)?;
    let end = read_at(file, size.saturating_sub(SAMPLE_BYTES) / 2 * 2, SAMPLE_BYTES + 1).at(&place.path)?;
    if !whole && bytes.is_ascii() && !bytes.contains(&0) {
        bytes.extend(&end[memchr::memchr(b'\n', &end).unwrap_or(0)..]);
    }
    let charset = Charset::of(&bytes, whole, encoding)?.ok_or_else(|| binary(place))?;
    let end = charset.decode(&end);
    let is_in_a_line = size > charset.bom as u64 && !end.ends_with(['\n', '\r']);
    let lead = if mode == Mode::AppendLine && is_in_a_line { "\n" } else { "" };
    charset.encode(&with_endings_of(&end, &format!("{lead}{content}")), &bytes)
}

fn check_new(call: &Call, place: &Place) -> Result<()> {
    if place.meta.as_ref().is_none_or(|meta| !meta.is_file() || meta.len() == 0) {
        return Ok(());
    }
    Err(Error::Exists(format!(
        "Nothing was changed: {} already exists. To add to it, call append_line. To change a part, call replace_text.",
        call.confinement.brief(&place.path)
    )))
}

/// What an overwrite would lose. Any other write does no more than its arguments say.
pub(super) fn describe(call: &Call, Arguments { path, content, append, mode, .. }: Arguments) -> Result<Description> {
    let place = call.confinement.resolve(&path, Intent::Write)?;
    let size = match &place.meta {
        Some(_) if append == Some(true) => return Ok(Description::of(call, ChangeKind::Modify, [&place.path])),
        Some(meta) if mode != Mode::Create => meta.len(),
        _ => return Ok(Description::of(call, ChangeKind::Create, [&place.path])),
    };
    let (heading, old) = match crate::content::start(call, &place, MAX_SHOWN_BYTES) {
        Ok(Some((old, true))) => ("The file exists, and is replaced.".to_owned(), old),
        _ => (
            format!("The file exists, with {size} bytes that are binary or too many to show, and is replaced."),
            String::new(),
        ),
    };
    let diff = unified_diff(&call.confinement.brief(&place.path), &old, &text_of(content, &path)?);
    Ok(Description::of(call, ChangeKind::Replace, [&place.path]).saying(format!("{heading}\n{diff}")))
}

pub(super) fn run(call: &Call, Arguments { path, content, append, encoding, mode }: Arguments) -> Result<Reply> {
    if path.ends_with('/') {
        refuse!("{path} names a directory. Add the file's name.");
    }
    let content = text_of(content, &path)?;
    let place = call.confinement.resolve(&path, Intent::Write)?;
    if append != Some(true) {
        call.check_unsaved_is_read(&place)?;
    }
    let real = place.path;
    let mut changer = call.begin("write_file", &[&real])?;
    let place = call.confinement.exact(&real)?;
    let _folder_lock = Opened::lock_folder(&place, call.task)?;
    let target = Opened::new(place)?;
    if mode == Mode::Create {
        check_new(call, &target.place)?;
    }
    let mut reply = Reply::new(format!("Successfully wrote to {}", path.trim_end()));
    match &target.existing {
        Some((file, _))
            if append == Some(true)
                && let Some(document) = write_document::appended(call, &target.place, file, &content)? =>
        {
            changer.write(target, Content::Whole(&document))?;
        }
        // An empty file may yet become a document.
        Some((file, meta))
            if append == Some(true) && (meta.len() > 0 || write_document::made(&target.place, "")?.is_none()) =>
        {
            let bytes = addition(&target.place, file, &content, encoding.as_deref(), mode)?;
            changer.append(target.place, &bytes)?;
        }
        existing => {
            if Charset::of(b"", true, encoding.as_deref())? != Some(Charset::UTF_8) {
                refuse!("A whole file is written as UTF-8. Leave encoding out, or change the file with edit_file.");
            }
            let (document, note) = write_document::made(&target.place, &content)?.unzip();
            if let Some((file, _)) = existing {
                write_document::check_replaceable(call, &target.place, file, &content, document.is_some())?;
                reply.notes = side_effects(file, &content).filter(|_| document.is_none()).unwrap_or_default();
            }
            reply.notes.extend(note.flatten());
            reply.details.whole_files = vec![uri(&real)];
            changer.write(target, Content::Whole(document.as_deref().unwrap_or(content.as_bytes())))?;
        }
    }
    Ok(call.changed(changer.commit()?, reply))
}
