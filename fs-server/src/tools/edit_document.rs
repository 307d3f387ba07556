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
        None => return Ok(None),
        Some(Kind::Notebook) => notebook(path, old, edits, task),
        Some(Kind::Package) => word(path, old, edits, task).map(Some),
        Some(_) => Err(content::failure(path, &documents::Error::NotEditable)),
    };
    outcome.map_err(|error| error.reworded(|why| format!("{why} Nothing was changed.")))
}

fn word(path: &Path, old: &[u8], edits: &[Edit], task: &Task) -> Result<Edited> {
    let keep_waiting = || task.check().is_ok();
    let failed = |error| content::failure(path, &error);
    // A result that cannot be read back is never written.
    let text = |bytes: &[u8]| documents::read(bytes, &keep_waiting).map(|text| text.markdown).map_err(failed);
    let before = text(old)?;
    let line_of = |edit: &Edit| edit.line.filter(|line| *line > 0);
    let converted = |edit: &Edit| documents::Edit {
        old: edit.old_text.clone(),
        new: edit.new_text.clone(),
        everywhere: edit.replace_all == Some(true),
        occurrence: line_of(edit).map(|line| {
            let above: String = before.split_inclusive('\n').take(line - 1).collect();
            above.matches(edit.old_text.trim()).count()
        }),
    };
    let bytes = documents::edit_word(old, edits.iter().map(converted).collect(), &keep_waiting).map_err(failed)?;
    let after = text(&bytes)?;
    if edits.iter().any(|edit| line_of(edit).is_some())
        && apply_edits(before.as_bytes(), Charset::UTF_8, edits, task)? != after.as_bytes()
    {
        refuse!("That line cannot be told from another in this document. Give more of the words around the text.");
    }
    Ok(Edited { texts: [before, after], bytes })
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
