//! The marks by which a read shows links and struck, raised and hidden words, and reading them back.
//!
//! Other formatting gets no mark and no escape, so that a search or an edit finds the words as they are.

use super::piece::Piece;
use crate::markup::{Look, power_length};
use crate::text::is_own_address;

/// It stands on both sides of whatever is no text of the document. XML cannot hold it.
pub(super) const FENCE: char = '\u{1}';
const STRUCK: &str = "~~";
/// A read never shows this, but new words can be given with it.
pub(super) const BOLD: &str = "**";
const HIDDEN: &str = "[hidden: ";

type Letter<'a> = (char, &'a Piece<'a>, usize);

pub(super) fn fenced(mark: &str) -> String {
    if mark.is_empty() { String::new() } else { format!("{FENCE}{mark}{FENCE}") }
}

pub(super) fn unfenced(text: &str) -> String {
    text.replace(FENCE, "")
}

fn plain(letters: &[Letter]) -> String {
    letters.iter().map(|(letter, ..)| letter).collect()
}

fn write_words(letters: &[Letter], text: &mut String) {
    for raised in letters.chunk_by(|a, b| a.1.look.is_raised == b.1.look.is_raised) {
        if raised[0].1.look.is_raised && power_length(&plain(raised)).is_some() {
            text.push_str(&fenced("^"));
        }
        for run in raised.chunk_by(|a, b| a.1.origin.is_some() == b.1.origin.is_some()) {
            text.push_str(&if run[0].1.origin.is_some() {
                plain(run)
            } else {
                plain(run).split('\n').map(fenced).collect::<Vec<_>>().join("\n")
            });
        }
    }
}

/// Writes each stretch of `letters` between the marks that `marks` gives for its look.
fn enclose<K: PartialEq>(
    letters: &[Letter],
    text: &mut String,
    key: impl Fn(&Look) -> K,
    marks: impl Fn(&[Letter]) -> Option<(String, String)>,
    inner: impl Fn(&[Letter], &mut String),
) {
    for stretch in letters.chunk_by(|a, b| key(&a.1.look) == key(&b.1.look)) {
        let (before, after) =
            marks(stretch).filter(|_| stretch.iter().any(|(letter, ..)| !letter.is_whitespace())).unwrap_or_default();
        text.push_str(&before);
        inner(stretch, text);
        text.push_str(&after);
    }
}

pub(super) fn written(letters: &[Letter]) -> String {
    let link = |letters: &[Letter]| {
        let address = letters[0].1.look.link.as_deref().filter(|address| !is_own_address(&plain(letters), address))?;
        let is_fixed = letters.iter().all(|(_, piece, _)| piece.origin.is_none_or(|origin| origin.link.is_none()));
        Some((
            fenced("["),
            [fenced("]("), if is_fixed { fenced(address) } else { address.to_owned() }, fenced(")")].concat(),
        ))
    };
    let hidden = |letters: &[Letter]| letters[0].1.look.is_hidden.then(|| (fenced(HIDDEN), fenced("]")));
    let struck = |letters: &[Letter]| letters[0].1.look.is_struck.then(|| (fenced(STRUCK), fenced(STRUCK)));
    let in_hidden =
        |letters: &[Letter], text: &mut String| enclose(letters, text, |look| look.is_struck, struck, write_words);
    let in_link =
        |letters: &[Letter], text: &mut String| enclose(letters, text, |look| look.is_hidden, hidden, in_hidden);
    let mut text = String::new();
    enclose(letters, &mut text, |look| look.link.clone(), link, in_link);
    text
}

/// The length of `text` up to the bracket that closes one which is open.
fn until_closed(text: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 0;
    let closes = |(_, letter): &(usize, char)| {
        depth += i32::from(*letter == open) - i32::from(*letter == close);
        depth < 0
    };
    text.char_indices().find(closes).map(|(at, _)| at)
}

/// Reads the marks that a paragraph's own words do not spell.
pub(super) struct Parser {
    takes_links: bool,
    takes_struck: bool,
    takes_hidden: bool,
    takes_raised: bool,
    takes_bold: bool,
}

impl Parser {
    pub fn beside(words: &str) -> Self {
        let has_a_power = words
            .match_indices('^')
            .any(|(at, _)| !words[..at].ends_with('[') && power_length(&words[at + 1..]).is_some());
        Self {
            takes_links: !words.contains("]("),
            takes_struck: !words.contains(STRUCK),
            takes_hidden: !words.contains(HIDDEN),
            takes_raised: !has_a_power,
            takes_bold: !words.contains(BOLD),
        }
    }

    /// The words inside the mark with which `text` begins, their look, and what follows.
    fn mark<'a>(&self, text: &'a str, look: &Look) -> Option<(&'a str, Look, &'a str)> {
        if let Some(rest) = text.strip_prefix(HIDDEN).filter(|_| self.takes_hidden && !look.is_hidden) {
            let length = until_closed(rest, '[', ']')?;
            Some((&rest[..length], Look { is_hidden: true, ..look.clone() }, &rest[length + 1..]))
        } else if let Some(rest) = text.strip_prefix('[').filter(|_| self.takes_links && look.link.is_none()) {
            let (words, rest) = rest.split_at(until_closed(rest, '[', ']')?);
            let rest = rest.strip_prefix("](")?;
            let length = until_closed(rest, '(', ')').filter(|length| *length > 0)?;
            Some((words, Look { link: Some(rest[..length].into()), ..look.clone() }, &rest[length + 1..]))
        } else if let Some(rest) = text.strip_prefix(BOLD).filter(|_| self.takes_bold) {
            let (words, rest) =
                rest.split_once(BOLD).filter(|(words, _)| !words.is_empty() && words.trim() == *words)?;
            Some((words, Look { is_bold: true, ..look.clone() }, rest))
        } else if let Some(rest) = text.strip_prefix(STRUCK).filter(|_| self.takes_struck) {
            let (words, rest) = rest.split_once(STRUCK).filter(|(words, _)| !words.trim().is_empty())?;
            Some((words, Look { is_struck: true, ..look.clone() }, rest))
        } else {
            let rest = text.strip_prefix('^').filter(|_| self.takes_raised)?;
            let (digits, rest) = rest.split_at(power_length(rest)?);
            Some((digits, Look { is_raised: true, ..look.clone() }, rest))
        }
    }

    fn add(&self, mut text: &str, look: &Look, letters: &mut Vec<(char, Look)>) {
        while let Some(letter) = text.chars().next() {
            // A note's number is `[^1]`, and `2**3` is a power.
            let is_text = letters
                .last()
                .is_some_and(|(last, _)| (letter == '^' && *last == '[') || (letter == '*' && last.is_alphanumeric()));
            text = match self.mark(text, look).filter(|_| !is_text) {
                Some((words, look, rest)) => {
                    self.add(words, &look, letters);
                    rest
                }
                None => {
                    letters.push((letter, look.clone()));
                    &text[letter.len_utf8()..]
                }
            };
        }
    }

    pub fn letters(&self, text: &str) -> Vec<(char, Look)> {
        let mut letters = Vec::new();
        self.add(text, &Look::default(), &mut letters);
        letters
    }
}
