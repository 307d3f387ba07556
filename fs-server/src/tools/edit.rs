//! `edit_file`.

use std::fs::File;

use cap_std::fs::Metadata;
use mcp_core::extension::ChangeKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::description::Description;
use super::edit_document;
use crate::Diff;
use crate::call::Call;
use crate::change::{Content, MAX_EDIT_BYTES, Opened};
use crate::confinement::read_at;
use crate::confinement::{Intent, Place};
use crate::error::{At, Error, Result, refuse};
use crate::os::Access;
use crate::reply::Reply;
use crate::text::{Charset, Edit, apply_edits, unified_diff};
use plumbing::text::clip;

const MAX_EDITS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Arguments {
    path: String,
    #[schemars(length(min = 1))]
    edits: Vec<Edit>,
    /// Only show the diff
    dry_run: Option<bool>,
    encoding: Option<String>,
}

impl Arguments {
    pub fn one(path: String, edit: Edit) -> Self {
        Self { path, edits: vec![edit], dry_run: None, encoding: None }
    }
}

pub(super) fn too_large(place: &Place) -> Error {
    let most = MAX_EDIT_BYTES >> 20;
    Error::Refused(format!("{} is larger than {most} MiB, the most that can be edited.", place.path.display()))
}

pub(super) fn binary(place: &Place) -> Error {
    Error::NotText(format!(
        "{} is a binary file, which a text edit would damage. Nothing was changed.",
        place.path.display()
    ))
}

/// A text file's bytes before and after an edit.
pub(super) struct Revision {
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    pub charset: Charset,
    /// For a document, what a read shows before and after.
    texts: Option<[String; 2]>,
}

pub(super) fn whole(place: &Place) -> Result<Vec<u8>> {
    all_of(place, place.file(Access::Read)?)
}

fn all_of(place: &Place, (file, meta): (File, Metadata)) -> Result<Vec<u8>> {
    if meta.len() > MAX_EDIT_BYTES {
        return Err(too_large(place));
    }
    read_at(&file, 0, meta.len()).at(&place.path)
}

/// Whether a file that begins so would be damaged by a change of its bytes as text.
pub(super) fn is_document(start: &[u8]) -> bool {
    documents::Kind::of(start).is_some_and(|kind| !kind.is_text())
}

impl Revision {
    /// `edit` is given the bytes after any byte order mark.
    pub fn of(
        place: &Place,
        encoding: Option<&str>,
        edit: impl FnOnce(&[u8], Charset) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let old = whole(place)?;
        if is_document(&old) {
            return Err(crate::content::failure(&place.path, &documents::Error::NotEditable));
        }
        Self::of_bytes(place, old, encoding, edit)
    }

    pub fn of_document(old: Vec<u8>, edited: edit_document::Edited) -> Self {
        Self { old, new: edited.bytes, charset: Charset::UTF_8, texts: Some(edited.texts) }
    }

    fn of_bytes(
        place: &Place,
        old: Vec<u8>,
        encoding: Option<&str>,
        edit: impl FnOnce(&[u8], Charset) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let charset = Charset::of(&old, true, encoding)?.ok_or_else(|| binary(place))?;
        let (bom, body) = old.split_at(charset.bom);
        let new = edit(body, charset).map_err(|error| match charset.note() {
            Some(note) => error.reworded(|why| format!("{why}\n[{note}]")),
            None => error,
        })?;
        Ok(Self { new: [bom, &new].concat(), old, charset, texts: None })
    }

    pub fn diff(&self, name: &str) -> String {
        let Self { old, new, charset, texts } = self;
        if let Some([before, after]) = texts {
            return unified_diff(name, before, after);
        }
        unified_diff(name, &charset.decode(&old[charset.bom..]), &charset.decode(&new[charset.bom..]))
    }

    pub fn content(&self) -> Content<'_> {
        Content::Edited { old: &self.old, new: &self.new }
    }
}

fn revise(call: &Call, place: &Place, old: Vec<u8>, arguments: &Arguments) -> Result<Revision> {
    if arguments.edits.len() > MAX_EDITS {
        refuse!("edit_file takes up to {MAX_EDITS} edits at a time.");
    }
    if let Some(edited) = edit_document::edited(&place.path, &old, &arguments.edits, call.task)? {
        return Ok(Revision::of_document(old, edited));
    }
    Revision::of_bytes(place, old, arguments.encoding.as_deref(), |body, charset| {
        apply_edits(body, charset, &arguments.edits, call.task)
    })
}

/// Revises the text that the user sees, which an editor may not have saved.
fn revise_as_seen(call: &Call, place: &Place, arguments: &Arguments) -> Result<Revision> {
    revise(call, place, all_of(place, call.open(place)?)?, arguments)
}

fn report(call: &Call, revision: &Revision, name: &str) -> Reply {
    let diff = revision.diff(name);
    let shown = clip(&diff, call.budget() / 2);
    let fence = "`".repeat(shown.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).clamp(2, 200) + 1);
    let is_cut = shown.len() < diff.len();
    let rest = if is_cut { "\n[The diff is cut. Use read_text_file to see the file.]\n" } else { "" };
    let mut reply = Reply::new(format!("{fence}diff\n{shown}{rest}{fence}\n")).noting(revision.charset.note());
    reply.details.diff = Some(Diff { text: shown.to_owned(), is_cut });
    reply
}

pub(super) fn describe(call: &Call, arguments: Arguments) -> Result<Description> {
    let place = call.confinement.resolve(&arguments.path, Intent::Write)?;
    let diff = revise_as_seen(call, &place, &arguments)?.diff(&place.path.to_string_lossy());
    let shown = call.listed(String::new(), diff.lines().map(str::to_owned).collect::<Vec<_>>().into_iter());
    Ok(Description::of(call, ChangeKind::Modify, [&place.path])
        .cut_if(diff.len() > call.budget() / 2)
        .saying(shown.trim_start()))
}

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<Reply> {
    let place = call.confinement.resolve(&arguments.path, Intent::Write)?;
    let name = place.path.to_string_lossy().into_owned();
    if arguments.dry_run == Some(true) {
        let revision = revise_as_seen(call, &place, &arguments)?;
        return Ok(report(call, &revision, &name));
    }
    // An edit that cannot be made is no reason to save the user's text.
    if call.buffers.editor.get().is_some() {
        revise_as_seen(call, &place, &arguments)?;
    }
    let mut changer = call.begin("edit_file", &[&place.path])?;
    let place = call.confinement.exact(&place.path)?;
    let _folder_lock = Opened::lock_folder(&place, call.task)?;
    let target = Opened::new(place)?;
    let revision = revise(call, &target.place, whole(&target.place)?, &arguments)?;
    changer.write(target, revision.content())?;
    Ok(call.changed(changer.commit()?, report(call, &revision, &name)))
}
