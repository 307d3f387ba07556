//! `compare_files`.

use schemars::JsonSchema;
use serde::Deserialize;
use similar::{ChangeTag, TextDiff};

use crate::call::Call;
use crate::change::MAX_EDIT_BYTES;
use crate::confinement::spelling::one_line;
use crate::confinement::{Intent, Place};
use crate::content;
use crate::error::{At, Result, refuse};
use crate::os::Access;
use crate::reply::Reply;
use crate::text::DIFF_TIME;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    a: String,
    b: String,
}

fn hash(place: &Place) -> Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(place.file(Access::Read)?.0).at(&place.path)?.finalize())
}

/// With one kind of line ending. `None` if the file is binary.
fn text(call: &Call, place: &Place, notes: &mut Vec<String>) -> Result<Option<String>> {
    let name = call.confinement.brief(&place.path);
    notes.extend(
        content::document_at(call, place)?.iter().flat_map(|text| &text.gaps).map(|gap| format!("{name}: {gap}")),
    );
    match content::start(call, place, MAX_EDIT_BYTES)? {
        Some((_, false)) => refuse!(
            "The files differ, but {name} has over {} MiB of text, the most that can be compared.",
            MAX_EDIT_BYTES >> 20
        ),
        found => Ok(found.map(|(text, _)| text.lines().flat_map(|line| [line, "\n"]).collect())),
    }
}

/// The cells of two workbooks whose values differ, though a format may round that away.
fn unshown_differences(call: &Call, places: [&Place; 2]) -> Option<String> {
    let [a, b] = places.map(|place| {
        let bytes = super::edit::whole(place).ok().filter(|bytes| documents::Kind::of(bytes).is_some())?;
        documents::read_workbook(&bytes, &|| call.task.check().is_ok()).ok()
    });
    let mut lines = String::new();
    for (a, b) in a?.iter().zip(&b?) {
        let differing = a.cells().zip(b.cells()).filter(|(old, new)| (old.0, old.2) != (new.0, new.2));
        lines.extend(differing.map(|((at, _, old), (.., new))| format!("{}!{at}: {old} and {new}\n", a.name)));
    }
    (!lines.is_empty()).then(|| plumbing::text::clip(&lines, call.budget()).to_owned())
}

pub(super) fn run(call: &Call, Arguments { a, b }: Arguments) -> Result<Reply> {
    let [a, b] = [call.confinement.resolve(&a, Intent::Read)?, call.confinement.resolve(&b, Intent::Read)?];
    let sizes = [a.file(Access::Read)?.1.len(), b.file(Access::Read)?.1.len()];
    if sizes[0] == sizes[1] && hash(&a)? == hash(&b)? {
        return Ok(Reply::new("The files are the same, byte for byte."));
    }
    let mut notes = Vec::new();
    let Some((old, new)) = text(call, &a, &mut notes)?.zip(text(call, &b, &mut notes)?) else {
        return Ok(Reply::new(format!(
            "The files differ. They have {} and {} bytes, and are not both text.",
            sizes[0], sizes[1]
        )));
    };
    if old == new
        && let Some(values) = unshown_differences(call, [&a, &b])
    {
        return Ok(Reply::new(format!("The cells show the same, but their values differ:\n{values}")));
    } else if old == new {
        return Ok(Reply::new("The texts are the same. The files differ only in their form, such as encoding, line endings or formatting.").noting(notes));
    }
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
    let [removed, added] = [ChangeTag::Delete, ChangeTag::Insert]
        .map(|tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count());
    let [a, b] = [a, b].map(|place| one_line(call.confinement.brief(&place.path)));
    let text =
        format!("Lines only in {a}: {removed}. Lines only in {b}: {added}.\n{}", diff.unified_diff().header(&a, &b));
    let shown = plumbing::text::clip(&text, call.budget());
    Ok(Reply::new(shown)
        .noting(notes)
        .noting((shown.len() < text.len()).then(|| "The differences are cut.".to_owned())))
}
