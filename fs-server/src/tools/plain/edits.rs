//! Changing a file's text: a piece of it, a line, or all of a new one.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::change::MAX_EDIT_BYTES;
use crate::confinement::Intent;
use crate::confinement::spelling::extension;
use crate::error::{Result, refuse};
use crate::text::{Edit, Scope, locate};
use crate::tools::write::Mode;
use crate::tools::{edit, replace, write};
use crate::walk::is_glob;

// A small model gives the heading far more often where that comes before the text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ReplaceText {
    path: String,
    /// The section that old is in, if it is in other sections too
    heading: Option<String>,
    old: String,
    new: String,
    /// Only if old occurs more than once: the right line
    line_number: Option<usize>,
    /// Only if every occurrence is to change
    all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct RemoveLine {
    path: String,
    /// The section that the line is in, if it is in other sections too
    heading: Option<String>,
    /// All of the line's text
    line: String,
    /// Only if the line occurs more than once
    line_number: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReplaceEverywhere {
    old: String,
    new: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AppendLine {
    path: String,
    line: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CreateFile {
    path: String,
    content: String,
}

/// One edit of the file at `path`, which `find` works out from its text and its extension.
fn edit_of(
    call: &Call,
    path: String,
    find: impl FnOnce(&str, Option<&str>) -> Result<Edit>,
) -> Result<edit::Arguments> {
    let place = call.confinement.resolve(&path, Intent::Write)?;
    if is_glob(&place) {
        refuse!("Nothing was changed: path must be one file, not a pattern.");
    }
    match crate::content::start(call, &place, MAX_EDIT_BYTES)? {
        Some((text, true)) => Ok(edit::Arguments::one(path, find(&text, extension(&place.name))?)),
        Some(_) => Err(edit::too_large(&place)),
        None => Err(edit::binary(&place)),
    }
}

pub(super) fn replace_text(call: &Call, given: ReplaceText) -> Result<edit::Arguments> {
    let ReplaceText { path, old, new, heading, line_number, all } = given;
    if old.is_empty() {
        refuse!("Nothing was changed: old is empty. To add a line, call append_line.");
    } else if old == new {
        refuse!("Nothing was changed: old and new are the same.");
    }
    edit_of(call, path, |text, extension| {
        locate::replacement(text, &old, &new, Scope::new(heading.as_deref(), line_number, extension), all == Some(true))
    })
}

pub(super) fn remove_line(call: &Call, given: RemoveLine) -> Result<edit::Arguments> {
    let RemoveLine { path, line, heading, line_number } = given;
    if line.trim().is_empty() {
        refuse!("Nothing was changed: line is empty. Give the text of the line.");
    }
    edit_of(call, path, |text, extension| {
        locate::removal(text, &line, Scope::new(heading.as_deref(), line_number, extension))
    })
}

pub(super) fn replace_in_all_files(_: &Call, given: ReplaceEverywhere) -> Result<replace::Arguments> {
    if given.old.trim().is_empty() || given.old == given.new {
        refuse!("Nothing was changed: old must be a word, and differ from new.");
    }
    Ok(replace::Arguments::whole_words(given.old, given.new))
}

pub(super) fn append_line(call: &Call, AppendLine { path, line }: AppendLine) -> Result<write::Arguments> {
    call.confinement.resolve(&path, Intent::Write)?.existing()?;
    Ok(write::Arguments::new(path, format!("{}\n", line.trim_matches(['\n', '\r'])), Mode::AppendLine))
}

pub(super) fn create_file(_: &Call, CreateFile { path, content }: CreateFile) -> Result<write::Arguments> {
    Ok(write::Arguments::new(path, content, Mode::Create))
}
