//! Edits of Word files and notebooks, by the text that a read shows.

use std::path::Path;

use documents::Kind;
use documents::notebook::Notebook;

use crate::content;
use crate::error::{Error, Result, refuse};
use crate::task::Task;
use crate::text::{Charset, Edit, apply_edits};

/// A document after its edits.
pub(super) struct Edited {
    pub bytes: Vec<u8>,
    /// What a read shows, before and after.
    pub texts: [String; 2],
}

/// `None` if the bytes are to be edited as plain text.
pub(super) fn edited(path: &Path, old: &[u8], edits: &[Edit], task: &Task) -> Result<Option<Edited>> {
    let outcome = match Kind::of(old) {
        None | Some(Kind::Mail) => return Ok(None),
        Some(Kind::Notebook) => notebook(path, old, edits, task),
        Some(Kind::Package) => {
            word(path, old, task, |stretches| apply_edits(stretches.concat().as_bytes(), Charset::UTF_8, edits, task))
                .map(Some)
        }
        Some(_) => Err(content::failure(path, &documents::Error::NotEditable)),
    };
    outcome.map_err(|error| error.reworded(|why| format!("{why} Nothing was changed.")))
}

/// A DOCX after `change`, which is given its text in stretches and returns the new text.
pub(super) fn word(
    path: &Path,
    old: &[u8],
    task: &Task,
    change: impl FnOnce(&[String]) -> Result<Vec<u8>>,
) -> Result<Edited> {
    let keep_waiting = || task.check().is_ok();
    let failed = |error| content::failure(path, &error);
    let stretches = documents::word_stretches(old, &keep_waiting).map_err(failed)?;
    let wanted = String::from_utf8_lossy(&change(&stretches)?).into_owned();
    let bytes = documents::revise_word(old, wanted, &keep_waiting).map_err(failed)?;
    let after = documents::read(&bytes, &keep_waiting).map_err(failed)?.markdown;
    Ok(Edited { texts: [stretches.concat(), after], bytes })
}

/// Text that is not in the cells is looked for in the JSON, which must stay a notebook.
fn notebook(path: &Path, old: &[u8], edits: &[Edit], task: &Task) -> Result<Option<Edited>> {
    let Ok(notebook) = Notebook::parse(old) else { return Ok(None) };
    let before = notebook.text().markdown;
    let after = match apply_edits(before.as_bytes(), Charset::UTF_8, edits, task) {
        Ok(after) => String::from_utf8_lossy(&after).into_owned(),
        Err(Error::NoMatch(_)) if let Ok(json) = apply_edits(old, Charset::UTF_8, edits, task) => {
            if Notebook::parse(&json).is_err() {
                refuse!("After this edit {} would not be a valid notebook.", path.display());
            }
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    let bytes = notebook.with_text(&after).map_err(|error| content::failure(path, &error))?;
    Ok(Some(Edited { bytes, texts: [before, after] }))
}
