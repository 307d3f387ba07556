//! Replacing every occurrence of a text or a regular expression.

use regex::{Regex, RegexBuilder};

use super::splice::{Splice, ending_near, spliced};
use super::{Charset, ends_lines_in_cr, words};
use crate::error::{Error, Result, refuse};
use plumbing::text::clip;

pub(crate) struct Replacement {
    pattern: Regex,
    /// The same for a text whose lines end in a lone CR, if that differs.
    cr_pattern: Option<Regex>,
    /// The same for a document, if that differs.
    in_documents: Option<Box<Self>>,
    /// With `$1` for a group, and `$$` for a dollar.
    template: String,
    /// Whether a match that cuts a word in two is passed over.
    takes_whole_words: bool,
}

impl Replacement {
    /// A line break in `old` matches any.
    pub fn literal(old: &str, new: &str) -> Result<Self> {
        let lines: Vec<_> = old.replace("\r\n", "\n").split('\n').map(regex::escape).collect();
        let cr_pattern = (lines.len() > 1).then(|| Self::compile(&lines.join(r"\r"), String::new())).transpose()?;
        let this = Self::compile(&lines.join(r"\r?\n"), new.replace('$', "$$"))?;
        // Word curls quotes, and keeps some spaces from breaking.
        let loose = lines
            .join(r"\n")
            .replace(['\'', '‘', '’'], "['‘’]")
            .replace(['"', '“', '”'], "[\"“”]")
            .replace(' ', "[ \u{a0}\u{202f}]");
        let in_documents = Some(Box::new(Self::compile(&loose, this.template.clone())?));
        Ok(Self { cr_pattern: cr_pattern.map(|other| other.pattern), in_documents, ..this })
    }

    pub fn whole_words(old: &str, new: &str) -> Result<Self> {
        let mut this = Self { takes_whole_words: true, ..Self::literal(old, new)? };
        this.in_documents.iter_mut().for_each(|other| other.takes_whole_words = true);
        Ok(this)
    }

    pub fn for_documents(&self) -> &Self {
        self.in_documents.as_deref().unwrap_or(self)
    }

    /// A group that `pattern` does not have is refused, since it would stand for nothing.
    pub fn regex(pattern: &str, template: &str) -> Result<Self> {
        let mut this = Self::compile(pattern, String::new())?;
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('$') {
            this.template.push_str(before);
            // Unlike in the regex crate, `$1st` is the first group and two letters, as everywhere else.
            let digits = after.bytes().take_while(u8::is_ascii_digit).count();
            let (group, after) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
                Some(braced) => braced,
                None => after.split_at(digits),
            };
            let is_known = match group.parse::<usize>() {
                Ok(number) => number < this.pattern.captures_len(),
                Err(_) => this.pattern.capture_names().flatten().any(|name| name == group),
            };
            rest = after;
            if group.is_empty() {
                this.template.push_str("$$");
                rest = after.strip_prefix('$').unwrap_or(after);
            } else if is_known {
                this.template.push_str(&format!("${{{group}}}"));
            } else {
                refuse!("The pattern has no group {group}. For a dollar sign in the replacement, write $$.");
            }
        }
        this.template.push_str(rest);
        let is_backslashed = |number| template.contains(&format!("\\{number}"));
        if (1..this.pattern.captures_len()).any(is_backslashed) {
            refuse!("Write a group in the replacement as $1, not \\1. Nothing was changed.");
        }
        Ok(this)
    }

    fn compile(pattern: &str, template: String) -> Result<Self> {
        if pattern.is_empty() {
            refuse!("pattern is empty. Give the text to replace.");
        }
        let pattern = RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| Error::Refused(format!("Invalid pattern: {}", clip(&error.to_string(), 1000))))?;
        Ok(Self { pattern, cr_pattern: None, in_documents: None, template, takes_whole_words: false })
    }

    fn pattern_for(&self, text: &str) -> &Regex {
        self.cr_pattern.as_ref().filter(|_| ends_lines_in_cr(text.as_bytes())).unwrap_or(&self.pattern)
    }

    fn takes(&self, text: &str, found: regex::Match) -> bool {
        !self.takes_whole_words || words::stands_alone(text, found.range())
    }

    pub fn count(&self, text: &str) -> usize {
        self.pattern_for(text).find_iter(text).filter(|found| self.takes(text, *found)).count()
    }

    /// New lines end as the line that they are put in.
    pub(super) fn splices(&self, text: &str) -> Vec<Splice> {
        let lone_ending = if ends_lines_in_cr(text.as_bytes()) { "\r" } else { "\n" };
        let has_breaks = self.template.contains('\n');
        let mut splices = Vec::<Splice>::new();
        // Where the line of the last match ends, and how. A file may be one long line.
        let mut line = None;
        for found in self.pattern_for(text).captures_iter(text).filter(|found| self.takes(text, found.get_match())) {
            let mut range = found.get_match().range();
            let mut new = String::new();
            found.expand(&self.template, &mut new);
            // A pattern that takes the LF of a CRLF means all of the line break, unless it keeps that.
            let is_free = splices.last().is_none_or(|(last, _)| last.end < range.start);
            let keeps_feed = !has_breaks && new.starts_with('\n');
            if is_free && !keeps_feed && text[..range.start].ends_with('\r') && text[range.clone()].starts_with('\n') {
                range.start -= 1;
            }
            if has_breaks {
                let (_, ending) = *line.insert(line.filter(|(end, _)| range.start <= *end).unwrap_or_else(|| {
                    let end = text[range.start..].find('\n').map_or(text.len(), |at| range.start + at);
                    (end, ending_near(text, range.start).unwrap_or(lone_ending))
                }));
                new = new.replace("\r\n", "\n").replace('\n', ending);
            }
            splices.push((range, new));
        }
        splices
    }

    /// The bytes after any byte order mark, with every occurrence replaced.
    pub fn apply(&self, body: &[u8], charset: Charset) -> Result<Vec<u8>> {
        let text = charset.decode(body);
        spliced(body, &text, charset, self.splices(&text))
    }
}
