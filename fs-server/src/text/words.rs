//! Whole words in a text, as opposed to the same letters inside another word.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::confinement::spelling::is_unspaced;

fn joins(letter: char) -> bool {
    letter == '_' || is_combining_mark(letter) || (letter.is_alphanumeric() && !is_unspaced(letter))
}

/// Whether this part of `text` cuts no word in two.
pub(super) fn stands_alone(text: &str, part: Range<usize>) -> bool {
    let cuts = |at: usize| text[..at].ends_with(joins) && text[at..].starts_with(joins);
    !cuts(part.start) && !cuts(part.end)
}

pub(super) fn has(text: &str, words: &str) -> bool {
    text.match_indices(words).any(|(at, _)| stands_alone(text, at..at + words.len()))
}
