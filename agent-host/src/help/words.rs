//! Whole words in a text, as opposed to the same letters inside another word.

/// Chinese has no spaces, so only these letters join into words.
fn joins(letter: char) -> bool {
    letter == '_' || (letter.is_alphanumeric() && letter < '\u{2e80}')
}

/// Where `word` stands by itself.
pub(super) fn places<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_cut = move |at: &usize| {
        (word.starts_with(joins) && text[..*at].ends_with(joins))
            || (word.ends_with(joins) && text[at + word.len()..].starts_with(joins))
    };
    text.match_indices(word).map(|(at, _)| at).filter(move |at| !word.is_empty() && !is_cut(at))
}

pub(super) fn has(text: &str, word: &str) -> bool {
    places(text, word).next().is_some()
}

/// A regular expression for the same.
pub(super) fn pattern(word: &str) -> String {
    let edge = |is_letter: bool| if is_letter { r"(?-u:\b)" } else { "" };
    let is_ascii_letter = |letter: char| letter.is_ascii() && joins(letter);
    format!(
        "{}{}{}",
        edge(word.starts_with(is_ascii_letter)),
        regex::escape(word),
        edge(word.ends_with(is_ascii_letter))
    )
}
