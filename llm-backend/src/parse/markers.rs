//! The texts that mean something in a reply.

use super::cursor::{Cursor, Step};
use super::syntax;

/// The tags that open and close reasoning.
pub(super) const REASONING: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
];
const NOISE: [&str; 3] = ["<|start|>assistant", "<|channel|>final<|message|>", "<|return|>"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Marker {
    /// Opens reasoning, which this tag closes.
    Open(&'static str),
    Close,
    Call,
    /// Markup after a call.
    Trailer,
    ValueEnd,
    Fence,
    /// The word before an answer.
    Label,
    /// Markup that is always dropped.
    Noise,
}

pub(super) struct Markers {
    /// By first byte, the longest first.
    by_start: Vec<Vec<(&'static str, Marker)>>,
}

impl Markers {
    pub fn new(with_calls: bool) -> Self {
        let mut markers = Self { by_start: vec![Vec::new(); 256] };
        for (open, close) in REASONING {
            markers.add(open, Marker::Open(close));
            markers.add(close, Marker::Close);
        }
        NOISE.iter().for_each(|word| markers.add(word, Marker::Noise));
        markers.add("```", Marker::Fence);
        markers.add("~~~", Marker::Fence);
        for syntax in syntax::ALL.iter().filter(|_| with_calls) {
            syntax.openers().iter().for_each(|word| markers.add(word, Marker::Call));
            syntax.closers().iter().for_each(|word| markers.add(word, Marker::Trailer));
            syntax::VALUE_ENDS.iter().for_each(|word| markers.add(word, Marker::ValueEnd));
        }
        markers
    }

    pub fn add(&mut self, word: &'static str, marker: Marker) {
        let words = &mut self.by_start[usize::from(word.as_bytes()[0])];
        if !words.iter().any(|(known, _)| *known == word) {
            words.push((word, marker));
            words.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
        }
    }

    pub fn at(&self, cursor: &Cursor) -> Step<Option<(&'static str, Marker)>> {
        for (word, marker) in &self.by_start[usize::from(cursor.text.as_bytes()[cursor.at])] {
            if cursor.sees(word)? {
                return Ok(Some((word, *marker)));
            }
        }
        Ok(None)
    }

    /// Passes a separator, a run of white space, or a word up to where a marker might start.
    pub fn plain_run<'a>(&self, cursor: &mut Cursor<'a>) -> &'a str {
        let rest = cursor.rest();
        let space = rest.starts_with(char::is_whitespace);
        let separator = rest.starts_with([';', ',']);
        let ends = |(at, letter): &(usize, char)| {
            separator || letter.is_whitespace() != space || !self.by_start[usize::from(rest.as_bytes()[*at])].is_empty()
        };
        let length = rest.char_indices().skip(1).find(ends).map_or(rest.len(), |(at, _)| at);
        cursor.at += length;
        &rest[..length]
    }
}
