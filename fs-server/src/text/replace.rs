//! Replacing every occurrence of a text or a regular expression.

use regex::{Regex, RegexBuilder};

use super::edit::{Splice, ending_near, spliced};
use super::{Charset, clip, ends_lines_in_cr};
use crate::error::{Error, Result, refuse};

pub(crate) struct Replacement {
    pattern: Regex,
    /// With `$1` for a group, and `$$` for a dollar.
    template: String,
}

impl Replacement {
    /// A line break in `old` matches any.
    pub fn literal(old: &str, new: &str) -> Result<Self> {
        let lines: Vec<_> = old.replace("\r\n", "\n").split('\n').map(regex::escape).collect();
        Self::compile(&lines.join(r"(?:\r?\n|\r)"), new.replace('$', "$$"))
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
        Ok(Self { pattern, template })
    }

    pub fn count(&self, text: &str) -> usize {
        self.pattern.find_iter(text).count()
    }

    /// New lines end as the line that they are put in.
    pub(super) fn splices(&self, text: &str) -> Vec<Splice> {
        let lone_ending = if ends_lines_in_cr(text.as_bytes()) { "\r" } else { "\n" };
        let splice = |found: regex::Captures| {
            let range = found.get_match().range();
            let mut new = String::new();
            found.expand(&self.template, &mut new);
            if self.template.contains('\n') {
                new = new.replace("\r\n", "\n").replace('\n', ending_near(text, range.start).unwrap_or(lone_ending));
            }
            (range, new)
        };
        self.pattern.captures_iter(text).map(splice).collect()
    }

    /// The bytes after any byte order mark, with every occurrence replaced.
    pub fn apply(&self, body: &[u8], charset: Charset) -> Result<Vec<u8>> {
        let text = charset.decode(body);
        spliced(body, &text, charset, self.splices(&text))
    }
}
