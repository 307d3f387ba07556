//! A position in a reply that may still grow.
//!
//! No method decides anything from text that has not arrived: it returns [`Stop::More`] instead.
//! That is why a parse does not depend on where the chunks break.

use crate::InvalidCall;

#[derive(Debug, PartialEq)]
pub(super) enum Stop {
    /// The answer depends on text that has not arrived.
    More,
    NotACall,
    Broken(InvalidCall),
}

impl Stop {
    pub fn malformed(why: impl Into<String>) -> Self {
        Self::Broken(InvalidCall::Malformed(why.into()))
    }
}

pub(super) type Step<T> = Result<T, Stop>;

pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Whether `text` is the whole reply.
    pub ended: bool,
}

impl<'a> Cursor<'a> {
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Step<Option<char>> {
        match self.rest().chars().next() {
            None if !self.ended => Err(Stop::More),
            next => Ok(next),
        }
    }

    pub fn next(&mut self) -> Step<char> {
        let next = self.peek()?.ok_or(Stop::Broken(InvalidCall::CutOff))?;
        self.at += next.len_utf8();
        Ok(next)
    }

    pub fn sees(&self, word: &str) -> Step<bool> {
        if !self.ended && self.rest().len() < word.len() && word.starts_with(self.rest()) {
            return Err(Stop::More);
        }
        Ok(self.rest().starts_with(word))
    }

    pub fn sees_any(&self, words: &[&str]) -> Step<bool> {
        words.iter().try_fold(false, |seen, word| Ok(seen || self.sees(word)?))
    }

    pub fn eat(&mut self, word: &str) -> Step<bool> {
        let seen = self.sees(word)?;
        self.at += if seen { word.len() } else { 0 };
        Ok(seen)
    }

    /// Like [`Self::eat`], after any white space.
    pub fn token(&mut self, word: &str) -> Step<bool> {
        self.space()?;
        self.eat(word)
    }

    pub fn expect(&mut self, word: &str) -> Step<()> {
        if self.token(word)? { Ok(()) } else { Err(self.broken(&format!("`{word}`"))) }
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> Step<&'a str> {
        let rest = self.rest();
        let length = rest.find(|letter| !keep(letter)).or(self.ended.then_some(rest.len())).ok_or(Stop::More)?;
        self.at += length;
        Ok(&rest[..length])
    }

    pub fn space(&mut self) -> Step<&'a str> {
        self.take_while(char::is_whitespace)
    }

    /// The name of a tool or an argument, which may be empty.
    pub fn name(&mut self) -> Step<&'a str> {
        self.take_while(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.' | '/' | '$' | '@'))
    }

    /// The text before the next `end`, which is passed.
    pub fn until(&mut self, end: &str) -> Step<&'a str> {
        let rest = self.rest();
        let Some(length) = rest.find(end) else {
            self.at = self.text.len();
            return Err(if self.ended { Stop::Broken(InvalidCall::CutOff) } else { Stop::More });
        };
        self.at += length + end.len();
        Ok(&rest[..length])
    }

    /// The text before the first `end` that one of `followers` comes after. Any other `end` is part of the text.
    pub fn until_followed(&mut self, end: &str, followers: &[&str]) -> Step<&'a str> {
        let start = self.at;
        loop {
            self.until(end)?;
            let length = self.at - end.len() - start;
            self.space()?;
            if self.sees_any(followers)? {
                return Ok(&self.text[start..start + length]);
            }
        }
    }

    /// A value's text, as [`Self::until_followed`] reads it. If its end tag was forgotten, it would take in the
    /// end of its call and the start of the next, up to inside a value there.
    pub fn value_text(&mut self, [open, close]: [&str; 2], followers: &[&str]) -> Step<&'a str> {
        let text = self.until_followed(close, followers)?;
        let unclosed = text.rsplit_once(open).filter(|(_, after)| !after.contains(close));
        if unclosed.is_some_and(|(before, _)| before.contains("</tool_call>") || before.contains("</function>")) {
            return Err(Stop::malformed(format!("a `{close}` is missing")));
        }
        Ok(text)
    }

    /// The failure to find `wanted` here.
    pub fn broken(&self, wanted: &str) -> Stop {
        match self.peek() {
            Err(more) => more,
            Ok(None) => Stop::Broken(InvalidCall::CutOff),
            Ok(Some(found)) => Stop::malformed(format!("expected {wanted} but found {found:?}")),
        }
    }
}
