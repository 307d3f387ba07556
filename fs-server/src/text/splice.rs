//! Finding where an edit goes, and putting it into a file's bytes.

use super::{Charset, align::align, ends_lines_in_cr, loose, tolerant};
use crate::error::{Result, refuse};
use similar::DiffTag;
use std::ops::Range;

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Edit {
    /// Text that occurs exactly once
    pub old_text: String,
    pub new_text: String,
    /// Replace every occurrence
    pub replace_all: Option<bool>,
    /// Of several, the one that starts on this line
    pub line: Option<usize>,
}

/// A range of the text, and what replaces it.
pub(super) type Splice = (Range<usize>, String);

/// The edit's splices, given that it is meant for the whole `lines` of the text.
pub(super) fn splices_within(text: &str, lines: Range<usize>, edit: &Edit) -> Result<Vec<Splice>> {
    let found = splices(&text[lines.clone()], edit, ending_near(text, lines.start).unwrap_or("\n"))?;
    Ok(found.into_iter().map(|(range, new)| (lines.start + range.start..lines.start + range.end, new)).collect())
}

/// The ending of the line at `at`, or else of the last line that has one.
pub(super) fn ending_near(text: &str, at: usize) -> Option<&'static str> {
    let newline = text[at..].find('\n').map(|found| at + found).or_else(|| text.rfind('\n'))?;
    Some(if text[..newline].ends_with('\r') { "\r\n" } else { "\n" })
}

/// `body` with the ascending `splices` of its decoded `text` made.
pub(super) fn spliced(body: &[u8], text: &str, charset: Charset, splices: Vec<Splice>) -> Result<Vec<u8>> {
    let splices: Vec<_> = splices.into_iter().map(|splice| narrowed(text, splice)).collect();
    let bounds: Vec<_> = splices.iter().flat_map(|(range, _)| [range.start, range.end]).collect();
    let bounds = charset.byte_offsets(body, text, &bounds);
    let mut bytes = Vec::new();
    let mut expected = String::new();
    let mut byte_end = 0;
    let mut text_end = 0;
    // Encoding may look through all of the file, and a replacement is often the same throughout.
    let mut encoded = std::collections::HashMap::new();
    for ((range, new), [start, end]) in splices.iter().zip(bounds.as_chunks().0) {
        bytes.extend_from_slice(&body[byte_end..*start]);
        if !encoded.contains_key(new) {
            encoded.insert(new, charset.encode(new, body)?);
        }
        bytes.extend(&encoded[new]);
        expected.extend([&text[text_end..range.start], new]);
        byte_end = *end;
        text_end = range.end;
    }
    bytes.extend_from_slice(&body[byte_end..]);
    expected.push_str(&text[text_end..]);
    if charset.decode(&bytes) != expected {
        refuse!("The file is not valid {} beside this edit, which could damage it.", charset.encoding.name());
    }
    Ok(bytes)
}

/// Drops what the old and the new text share at either end.
fn narrowed(text: &str, (range, new): Splice) -> Splice {
    fn shared(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
        old.zip(new).take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum()
    }
    let old = &text[range.clone()];
    let head = shared(old.chars(), new.chars());
    let tail = shared(old[head..].chars().rev(), new[head..].chars().rev());
    (range.start + head..range.end - tail, new[head..new.len() - tail].to_owned())
}

/// `ending` is for new lines, where the text has no line ending to go by.
pub(super) fn splices(text: &str, edit: &Edit, ending: &'static str) -> Result<Vec<Splice>> {
    let old = edit.old_text.replace("\r\n", "\n");
    let new = edit.new_text.replace("\r\n", "\n");
    // An edit of nothing but line endings means them literally.
    if old == new
        && edit.old_text != edit.new_text
        && let Some(range) = find_once(text, &edit.old_text)?
    {
        return Ok(vec![(range, edit.new_text.clone())]);
    }
    let only_cr = ends_lines_in_cr(text.as_bytes());
    let (plain, old, new) = match only_cr {
        true => (text.replace('\r', "\n"), old.replace('\r', "\n"), new.replace('\r', "\n")),
        false => (text.replace("\r\n", "\n"), old, new),
    };
    let (found, new) = match find_once(&plain, &old)? {
        // Text with too little indentation also matches from the middle of a line's own.
        Some(range)
            if ((old.starts_with([' ', '\t']) && new.trim_end().contains('\n'))
                || (old.ends_with('\n') && new.is_empty()))
                && starts_in_indent(&plain, range.start) =>
        {
            let whole_lines = loose::find(&plain, &old, &new).ok().flatten();
            whole_lines.filter(|(lines, _)| lines.contains(&range.start)).unwrap_or((range, new))
        }
        Some(range) => (range, new),
        None => match loose::find(&plain, &old, &new)? {
            Some(found) => found,
            None => tolerant::find(&plain, &old, &new)?.ok_or_else(|| loose::miss(&plain, &old))?,
        },
    };
    if only_cr {
        return Ok(vec![(found, new.replace('\n', "\r"))]);
    }
    let with_returns = |offset: usize| {
        let before = text.match_indices("\r\n").enumerate().take_while(|(count, (at, _))| at - count < offset);
        offset + before.count()
    };
    Ok(by_line(text, with_returns(found.start)..with_returns(found.end), &plain[found], &new, ending))
}

fn starts_in_indent(text: &str, at: usize) -> bool {
    let before = text[..at].rsplit('\n').next().unwrap_or_default();
    !before.is_empty() && before.trim().is_empty()
}

fn find_once(text: &str, old: &str) -> Result<Option<Range<usize>>> {
    let finder = memchr::memmem::Finder::new(old);
    // Each search starts one byte on, so that overlapping matches count.
    let next = |from: usize| finder.find(&text.as_bytes()[from..]).map(|at| from + at);
    let starts: Vec<_> = std::iter::successors(next(0), |at| next(at + 1)).take(loose::COUNTED_MATCHES).collect();
    match starts[..] {
        [] => Ok(None),
        [start] => Ok(Some(start..start + old.len())),
        _ => Err(loose::ambiguous(text, &starts)),
    }
}

/// Leaves unchanged lines alone, and gives each new line the ending of the line that it stands in for.
fn by_line(text: &str, range: Range<usize>, old: &str, new: &str, ending: &'static str) -> Vec<Splice> {
    let (old, new): (Vec<_>, Vec<_>) = (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let mut starts = vec![range.start];
    for line in text[range.clone()].split_inclusive('\n') {
        starts.push(starts[starts.len() - 1] + line.len());
    }
    let endings: Vec<_> =
        starts[..old.len().max(1)].iter().map(|start| ending_near(text, *start).unwrap_or(ending)).collect();
    let mut splices = Vec::new();
    let mut at = 0;
    for op in align(&old, &new) {
        let (tag, from, to) = op.as_tag_tuple();
        let end = at + from.len();
        if tag != DiffTag::Equal {
            let ending = |index: usize| endings[(at + index).min(end.saturating_sub(1))];
            let lines = new[to].iter().enumerate().map(|(index, line)| line.replace('\n', ending(index)));
            splices.push((starts[at]..starts[end], lines.collect()));
        }
        at = end;
    }
    splices
}
