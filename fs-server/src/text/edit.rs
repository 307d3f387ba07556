//! Replacing text in a file's bytes. Bytes that an edit does not name are copied, never re-encoded.

use super::splice::{Edit, Splice, spliced, splices, splices_within};
use super::{Charset, Replacement, batch, ends_lines_in_cr};
use crate::error::{Error, Result, refuse};
use crate::task::Task;

/// Applies the edits in order, to the bytes after any byte order mark.
pub(crate) fn apply_edits(body: &[u8], charset: Charset, edits: &[Edit], task: &Task) -> Result<Vec<u8>> {
    let text = charset.decode(body);
    if let Some(splices) = batch::splices(&text, edits) {
        return spliced(body, &text, charset, splices);
    }
    let mut body = body.to_vec();
    for (index, edit) in edits.iter().enumerate() {
        task.check()?;
        let text = charset.decode(&body);
        let edited = find(&text, edit).and_then(|splices| spliced(&body, &text, charset, splices));
        body = edited.map_err(|error| match edits.len() {
            1 => error,
            count => error.reworded(|why| format!("Edit {} of {count} failed, so none was applied. {why}", index + 1)),
        })?;
    }
    Ok(body)
}

fn find(text: &str, edit: &Edit) -> Result<Vec<Splice>> {
    if edit.old_text.is_empty() {
        refuse!("oldText is empty. Give the text to replace, or use write_file with append to add to the end.");
    }
    if let Some(line) = edit.line.filter(|line| *line > 0) {
        if edit.replace_all == Some(true) {
            refuse!("Give line or replaceAll, not both.");
        }
        let end_of_line = if ends_lines_in_cr(text.as_bytes()) { '\r' } else { '\n' };
        let mut lengths = text.split_inclusive(end_of_line).map(str::len);
        let start: usize = lengths.by_ref().take(line - 1).sum();
        let length: usize = lengths.take(edit.old_text.lines().count()).sum();
        return splices_within(text, start..start + length, edit).map_err(|_| {
            Error::NoMatch(format!("oldText does not occur exactly once on line {line}. Read the file again."))
        });
    }
    if edit.replace_all == Some(true) {
        let all = Replacement::literal(&edit.old_text, &edit.new_text)?.splices(text);
        if !all.is_empty() {
            return Ok(all);
        }
    }
    splices(text, edit, "\n")
}

/// `addition` with CRLF or CR line endings, if the last line ending in `existing` is one.
pub(crate) fn with_endings_of(existing: &str, addition: &str) -> String {
    match existing.rfind('\n') {
        Some(last) if existing[..last].ends_with('\r') => addition.replace("\r\n", "\n").replace('\n', "\r\n"),
        None if existing.contains('\r') => addition.replace("\r\n", "\n").replace('\n', "\r"),
        _ => addition.to_owned(),
    }
}
