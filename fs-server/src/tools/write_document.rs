//! What `write_file` makes of a file whose extension or content says that it is a document.

use std::fs::File;

use documents::Kind;
use documents::notebook::Notebook;

use super::edit::whole;
use crate::call::Call;
use crate::change::MAX_EDIT_BYTES;
use crate::confinement::spelling::extension;
use crate::confinement::{Place, read_at};
use crate::content;
use crate::error::{At, Error, Result, refuse};

const MAX_SOURCE_BYTES: usize = 16 << 20;
/// Kinds of file that are never text, and one that would do.
const OTHERS: [(&str, &str); 4] = [
    ("doc docm dotx odt pages epub ppt pptx pptm odp", "Write a .docx or .pdf file from Markdown"),
    ("xls xlsm xlsb ods numbers", "Write an .xlsx or .csv file"),
    ("png jpg jpeg gif webp bmp tif tiff heic ico", "For a drawing, write an .svg file"),
    ("zip gz tgz 7z rar mp3 mp4 wav mov", "For an archive, use create_archive"),
];

/// A document's bytes, and what its writer must know.
pub(super) type Made = (Vec<u8>, Option<String>);

fn failure(place: &Place, error: &documents::Error) -> Error {
    content::failure(&place.path, error).reworded(|why| format!("{why} Nothing was changed."))
}

fn ending(place: &Place) -> String {
    extension(&place.name).unwrap_or_default().to_lowercase()
}

fn kind_of(place: &Place, file: &File) -> Result<Option<Kind>> {
    Ok(Kind::of(&read_at(file, 0, documents::SAMPLE_BYTES as u64).at(&place.path)?).filter(|kind| *kind != Kind::Mail))
}

/// The file that `place`'s extension asks for. `None` if that is text.
pub(super) fn made(place: &Place, text: &str) -> Result<Option<Made>> {
    let (ending, path) = (ending(place), place.path.display());
    let made = |bytes: std::result::Result<_, _>| Ok(Some((bytes.map_err(|error| failure(place, &error))?, None)));
    match ending.as_str() {
        // A PDF can be written by hand.
        "pdf" if Kind::is_pdf(text.as_bytes()) && text.trim_end().ends_with("%%EOF") => Ok(None),
        "docx" | "pdf" | "xlsx" if text.len() > MAX_SOURCE_BYTES => {
            refuse!("A document is made from up to {} MiB of text.", MAX_SOURCE_BYTES >> 20)
        }
        "docx" => made(documents::new_word(text)),
        "pdf" => made(documents::new_pdf(text)),
        "xlsx" => {
            let typed = tables::new_workbook(text, &place.path.file_stem().unwrap_or_default().to_string_lossy());
            let typed = typed.map_err(|error| Error::Document(format!("{path} was not written: {error}")))?;
            let note = "Cells that begin with = are text. To make formulas of them, use edit_table with cells.";
            Ok(Some((typed.bytes, typed.has_formula_text.then(|| note.to_owned()))))
        }
        _ => match OTHERS.iter().find(|(endings, _)| endings.split(' ').any(|own| own == ending)) {
            Some((_, advice)) => {
                refuse!("A .{ending} file cannot be made from text, so nothing was changed. {advice}.")
            }
            None => Ok(None),
        },
    }
}

/// A DOCX with `markdown` at its end. `None` if the file is no document.
pub(super) fn appended(call: &Call, place: &Place, file: &File, markdown: &str) -> Result<Option<Vec<u8>>> {
    let Some(kind) = kind_of(place, file)? else { return Ok(None) };
    let outcome = (kind == Kind::Package).then(|| whole(place)).transpose()?;
    match outcome.map(|old| documents::append_to_word(&old, markdown.to_owned(), &|| call.task.check().is_ok())) {
        None | Some(Err(documents::Error::NotEditable)) => Err(Error::Document(format!(
            "{} is a document, and only a DOCX can be added to. For a workbook's rows, use edit_table. Nothing was changed.",
            place.path.display()
        ))),
        Some(outcome) => outcome.map(Some).map_err(|error| failure(place, &error)),
    }
}

/// Refuses to replace a document with less than it has. One that was made from text here has no more than text gives.
pub(super) fn check_replaceable(
    call: &Call,
    place: &Place,
    file: &File,
    text: &str,
    makes_a_document: bool,
) -> Result<()> {
    let Some(kind) = kind_of(place, file)? else { return Ok(()) };
    let is_made_here =
        || whole(place).is_ok_and(|old| documents::is_made_here(&old, &|| call.task.check().is_ok()) == Ok(true));
    let advice = match kind {
        Kind::Rtf if Kind::of(text.as_bytes()) == Some(kind) => return Ok(()),
        Kind::Notebook if Notebook::parse(text.as_bytes()).is_ok() => return Ok(()),
        Kind::Notebook if place.existing()?.len() <= MAX_EDIT_BYTES && Notebook::parse(&whole(place)?).is_err() => {
            return Ok(());
        }
        Kind::Notebook => "Use edit_file, or give a whole notebook's JSON",
        _ if makes_a_document && is_made_here() => return Ok(()),
        _ => "Write to another name, or use edit_file for a DOCX and edit_table for an XLSX",
    };
    let path = place.path.display();
    Err(Error::Document(format!(
        "{path} is a document, whose formatting and pictures would be lost. {advice}. Nothing was changed."
    )))
}
