//! Matching text whose quotes were typed straight, or whose runs of blanks were miscounted.

use std::ops::Range;

use similar::DiffTag;

use super::align::align;
use super::loose::{COUNTED_MATCHES, ambiguous};
use crate::confinement::spelling::straight;
use crate::error::Result;

const MAX_OLD_BYTES: usize = 64 << 10;

fn is_blank(letter: char) -> bool {
    matches!(letter, ' ' | '\t' | '\u{a0}')
}

/// Words, runs of blanks, and single other characters.
fn units(text: &str) -> Vec<&str> {
    let mut units = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let is_word = |letter: char| letter.is_alphanumeric() && straight(letter) == letter;
        let continues = |letter: char| (is_blank(first) && is_blank(letter)) || (is_word(first) && is_word(letter));
        let (unit, after) =
            rest.split_at(rest.find(|letter| !continues(letter)).unwrap_or(rest.len()).max(first.len_utf8()));
        units.push(unit);
        rest = after;
    }
    units
}

/// The one place that reads like `old`, and `new` with the file's own quotes and blanks wherever it keeps those of `old`.
pub(super) fn find(text: &str, old: &str, new: &str) -> Result<Option<(Range<usize>, String)>> {
    let old_units = units(old);
    let pattern_of = |(index, unit): (usize, &&str)| match unit.chars().next().map(straight) {
        Some('\'') => "['‘’ʼ]".to_owned(),
        Some('"') => "[\"“”„]".to_owned(),
        // Indentation has a meaning.
        Some(first) if is_blank(first) && index > 0 && old_units[index - 1] != "\n" => "[ \\t\u{a0}]+".to_owned(),
        _ => regex::escape(unit),
    };
    let pattern: String = old_units.iter().enumerate().map(pattern_of).collect();
    let Some(Ok(pattern)) = (old.len() <= MAX_OLD_BYTES).then(|| regex::Regex::new(&pattern)) else { return Ok(None) };
    let starts: Vec<_> = pattern.find_iter(text).take(COUNTED_MATCHES).map(|found| found.start()).collect();
    let found = match starts[..] {
        [] => None,
        [start] => pattern.find_at(text, start),
        _ => return Err(ambiguous(text, &starts)),
    };
    let Some((found, own_units)) = found.map(|found| (found, units(found.as_str()))) else { return Ok(None) };
    let new_units = units(new);
    let fitted = align(&old_units, &new_units).into_iter().map(|op| match op.as_tag_tuple() {
        (DiffTag::Equal, from, _) => own_units.get(from).map(<[_]>::concat),
        (_, _, to) => Some(new_units[to].concat()),
    });
    Ok(fitted
        .collect::<Option<String>>()
        .filter(|_| own_units.len() == old_units.len())
        .map(|new| (found.range(), new)))
}
