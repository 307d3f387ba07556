//! The tools that change files.

use std::io::Cursor;
use std::time::Duration;

use mcp_core::rmcp::model::{CallToolResult, ContentBlock};
use schemars::JsonSchema;
use serde::Deserialize;

use super::lines::read_at;
use super::{Call, PathOnly, changed, reply};
use crate::change::{Changer, MAX_EDIT_BYTES, Opened};
use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access, Kind};
use crate::sandbox::{Intent, Place};
use crate::text::{Charset, Edit, apply_edits, clip, with_endings_of};

const MAX_EDITS: usize = 1000;
const SAMPLE_BYTES: u64 = 256 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    path: String,
    content: String,
    /// Add to the end instead of replacing
    append: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Edits {
    path: String,
    #[schemars(length(min = 1))]
    edits: Vec<Edit>,
    /// Only show the diff
    dry_run: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Transfer {
    source: String,
    /// The new path, including the name
    destination: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    path: String,
    /// Needed for a folder that is not empty
    recursive: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Undo {
    /// A change id. Leave out for the newest change
    id: Option<String>,
}

fn changer<'a>(call: &Call<'a>, tool: &'a str) -> Result<Changer<'a>> {
    Changer::new(call.sandbox, call.journal, tool, call.task)
}

fn binary(place: &Place) -> Error {
    Error::Refused(format!(
        "{} is a binary file, which a text edit would damage. Nothing was changed.",
        place.path.display()
    ))
}

pub(super) fn write(call: &Call, Write { path, content, append }: Write) -> Result<CallToolResult> {
    if path.ends_with('/') {
        refuse!("{path} names a directory. Add the file's name.");
    }
    let changer = changer(call, "write_file")?;
    let target = Opened::new(call.sandbox.resolve(&path, Intent::Write)?, call.task)?;
    let (Some((file, meta)), Some(true)) = (&target.existing, append) else {
        let start = target.existing.as_ref().and_then(|(file, _)| read_at(file, 0, SAMPLE_BYTES).ok());
        let former = start.and_then(|bytes| Charset::detect(&bytes, (bytes.len() as u64) < SAMPLE_BYTES));
        let lost = former.filter(|charset| {
            charset.encoding != encoding_rs::UTF_8 || (charset.bom > 0 && !content.starts_with('\u{feff}'))
        });
        let mut result =
            changed(format!("Successfully wrote to {path}"), changer.write(target, 0, Cursor::new(content))?)?;
        if let Some(Charset { encoding, bom }) = lost {
            let name = format!("{}{}", encoding.name(), if bom > 0 { " with a byte order mark" } else { "" });
            let note = format!(
                "[The file was {name} and is now plain UTF-8. To keep its encoding, use undo_change and then edit_file.]"
            );
            result.content.push(ContentBlock::text(note));
        }
        return Ok(result);
    };
    // A huge file is judged by its two ends.
    let (place, size) = (&target.place, meta.len());
    let whole = size <= MAX_EDIT_BYTES / 4;
    let mut bytes = read_at(file, 0, if whole { size } else { SAMPLE_BYTES }).at(&place.path)?;
    let end = read_at(file, size.saturating_sub(SAMPLE_BYTES) / 2 * 2, SAMPLE_BYTES + 1).at(&place.path)?;
    if !whole && bytes.is_ascii() && !bytes.contains(&0) {
        bytes.extend(&end[memchr::memchr(b'\n', &end).unwrap_or(0)..]);
    }
    let charset = Charset::detect(&bytes, whole).ok_or_else(|| binary(place))?;
    let addition = charset.encode(&with_endings_of(&charset.decode(&end), &content), &bytes)?;
    changed(format!("Successfully wrote to {path}"), changer.append(&target, &addition)?)
}

/// The file's new bytes, and the diff to show.
fn edited(call: &Call, place: &Place, edits: &[Edit]) -> Result<(Vec<u8>, String)> {
    let (file, meta) = place.file(Access::Read)?;
    if meta.len() > MAX_EDIT_BYTES || edits.len() > MAX_EDITS {
        refuse!("edit_file takes files up to {} MiB and {MAX_EDITS} edits at a time.", MAX_EDIT_BYTES >> 20);
    }
    let bytes = read_at(&file, 0, meta.len()).at(&place.path)?;
    let charset = Charset::detect(&bytes, true).ok_or_else(|| binary(place))?;
    let (bom, body) = bytes.split_at(charset.bom);
    let new = apply_edits(body, charset, edits, call.task)?;

    let (before, after, name) = (charset.decode(body), charset.decode(&new), place.path.to_string_lossy());
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*before, &*after);
    let diff = diff.unified_diff().header(&name, &name).to_string().replace("\r\n", "\n");
    let shown = clip(&diff, call.budget() / 2);
    let fence = "`".repeat(shown.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).clamp(2, 200) + 1);
    let rest = if shown.len() < diff.len() { "\n[The diff is cut. Use read_text_file to see the file.]\n" } else { "" };
    Ok(([bom, &new].concat(), format!("{fence}diff\n{shown}{rest}{fence}\n")))
}

pub(super) fn edit(call: &Call, Edits { path, edits, dry_run }: Edits) -> Result<CallToolResult> {
    if dry_run == Some(true) {
        return reply(edited(call, &call.sandbox.resolve(&path, Intent::Write)?, &edits)?.1, None);
    }
    let changer = changer(call, "edit_file")?;
    let target = Opened::new(call.sandbox.resolve(&path, Intent::Write)?, call.task)?;
    let (bytes, diff) = edited(call, &target.place, &edits)?;
    changed(diff, changer.write(target, 0, Cursor::new(bytes))?)
}

pub(super) fn create_directory(call: &Call, PathOnly { path }: PathOnly) -> Result<CallToolResult> {
    let changer = changer(call, "create_directory")?;
    let (place, text) = (call.sandbox.resolve(&path, Intent::Write)?, format!("Successfully created directory {path}"));
    match place.kind() {
        None => changed(text, changer.make_folder(place)?),
        Some(Kind::Folder) => reply(text, None),
        Some(_) => refuse!("{} already exists, and is not a directory.", place.path.display()),
    }
}

fn check_destination(source: &Place, destination: &str) -> Result<()> {
    if destination.ends_with('/') && !source.existing()?.is_dir() {
        refuse!("{destination} names a directory. Add the file's name.");
    }
    Ok(())
}

pub(super) fn rename(call: &Call, Transfer { source, destination }: Transfer) -> Result<CallToolResult> {
    let changer = changer(call, "move_file")?;
    let from = call.sandbox.resolve(&source, Intent::WriteEntry)?;
    check_destination(&from, &destination)?;
    let id = changer.rename(&from, call.sandbox.resolve(&destination, Intent::WriteEntry)?)?;
    changed(format!("Successfully moved {source} to {destination}"), id)
}

pub(super) fn copy(call: &Call, Transfer { source, destination }: Transfer) -> Result<CallToolResult> {
    let changer = changer(call, "copy_file")?;
    let from = call.sandbox.resolve(&source, Intent::Read)?;
    check_destination(&from, &destination)?;
    let id = changer.copy(&from, call.sandbox.resolve(&destination, Intent::WriteEntry)?)?;
    changed(format!("Successfully copied {source} to {destination}"), id)
}

pub(super) fn delete(call: &Call, Delete { path, recursive }: Delete) -> Result<CallToolResult> {
    let changer = changer(call, "delete_path")?;
    let place = call.sandbox.resolve(&path, Intent::WriteEntry)?;
    call.sandbox.check_removable(&place.path)?;
    let meta = place.existing()?;
    if meta.is_file() && meta.permissions().readonly() {
        refuse!("{} is read-only. Nothing was deleted. Ask the user to make it writable.", place.path.display());
    } else if meta.is_dir() && recursive != Some(true) {
        let mut empty = true;
        os::list(&place.folder()?, |_, _| {
            empty = false;
            false
        })
        .at(&place.path)?;
        if !empty {
            refuse!("{} is not empty. Set recursive to true to delete everything in it.", place.path.display());
        }
    }
    changed(format!("Successfully deleted {path}"), changer.delete(&place)?)
}

pub(super) fn undo(call: &Call, Undo { id }: Undo) -> Result<CallToolResult> {
    let (undone, id) = changer(call, "undo_change")?.undo(id.as_deref())?;
    changed(format!("Successfully undid change {}: {}", undone.id, undone.summary), id)
}
