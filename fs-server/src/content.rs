//! From a file to its text, whether it is plain text or a document.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use documents::{KeepWaiting, Kind, Text};

use crate::call::Call;
use crate::confinement::{Place, read_at};
use crate::error::{At, Error, Result};
use crate::os::Access;
use crate::text::Charset;

/// The plain text in a whole file's bytes, in whichever encoding they are. `None` if they are binary.
pub fn plain_text_of(bytes: &[u8]) -> Option<String> {
    Charset::detect(bytes, true).map(|charset| charset.decode(&bytes[charset.bom..]).into_owned())
}

/// The text of a document or a plain file, which errors call `name`. `None` if it is neither. This blocks for a document.
pub fn text_of(name: &str, bytes: &[u8]) -> Result<Option<String>> {
    match Kind::of(bytes).map(|_| documents::read(bytes, &|| true)) {
        None | Some(Err(documents::Error::NotADocument)) => Ok(plain_text_of(bytes)),
        Some(Ok(text)) => {
            let gaps: String = text.gaps.iter().map(|gap| format!("\n[{gap}]\n")).collect();
            Ok(Some(text.markdown + &gaps))
        }
        Some(Err(error)) => Err(failure(name.as_ref(), &error)),
    }
}

pub(crate) fn failure(path: &Path, error: &documents::Error) -> Error {
    let message = format!("{} {error}.", path.display());
    match error {
        documents::Error::GivenUp => Error::Cancelled,
        _ => Error::Document(message),
    }
}

/// The text of `file`, which begins with `start`, if it is a document. The file's position may be lost.
pub(crate) fn document(call: &Call, file: &File, path: &Path, start: &[u8]) -> Result<Option<Arc<Text>>> {
    document_while(call, file, path, start, &|| true)
}

pub(crate) fn document_while(
    call: &Call,
    file: &File,
    path: &Path,
    start: &[u8],
    keep_waiting: KeepWaiting,
) -> Result<Option<Arc<Text>>> {
    match Kind::of(start).map(|_| call.documents.read(file, path, &|| call.task.check().is_ok() && keep_waiting())) {
        None | Some(Err(documents::Error::NotADocument)) => Ok(None),
        Some(outcome) => outcome.map(Some).map_err(|error| failure(path, &error)),
    }
}

pub(crate) fn document_at(call: &Call, place: &Place) -> Result<Option<Arc<Text>>> {
    sampled_document(call, &place.file(Access::Read)?.0, &place.path)
}

fn sampled_document(call: &Call, file: &File, path: &Path) -> Result<Option<Arc<Text>>> {
    document(call, file, path, &read_at(file, 0, documents::SAMPLE_BYTES as u64).at(path)?)
}

/// The first `limit` bytes of a file's text, and whether that is all of it. `None` if it is binary.
pub(crate) fn start(call: &Call, place: &Place, limit: u64) -> Result<Option<(String, bool)>> {
    let (file, meta) = call.open(place)?;
    if let Some(text) = sampled_document(call, &file, &place.path)? {
        let start = plumbing::text::clip(&text.markdown, limit as usize);
        return Ok(Some((start.to_owned(), start.len() == text.markdown.len())));
    }
    let bytes = read_at(&file, 0, limit).at(&place.path)?;
    let is_all = meta.len() <= limit;
    Ok(Charset::detect(&bytes, is_all).map(|charset| (charset.decode(&bytes[charset.bom..]).into_owned(), is_all)))
}
