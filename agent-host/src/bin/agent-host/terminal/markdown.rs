//! Markdown, styled as it streams. Only the few characters whose meaning is still open are held back.

use super::{BOLD, CYAN, DIM};

#[derive(Default)]
pub struct Markdown {
    pending: String,
    mid_line: bool,
    fenced: bool,
    heading: bool,
    bold: bool,
    italic: bool,
    code: bool,
    after_word: bool,
}

impl Markdown {
    fn style(&self) -> String {
        let styles = [(self.bold || self.heading, BOLD), (self.italic, "3"), (self.code || self.fenced, CYAN)];
        format!(
            "\x1b[0{}m",
            styles.iter().filter(|(on, _)| *on).map(|(_, code)| format!(";{code}")).collect::<String>()
        )
    }

    /// `text` must be clean already. The result leaves the terminal in its plain style.
    pub fn push(&mut self, text: &str, ended: bool) -> String {
        let text = std::mem::take(&mut self.pending) + text;
        let (mut rest, mut out) = (text.as_str(), self.style());
        while !rest.is_empty() {
            let step =
                if self.mid_line { self.inline(rest, ended, &mut out) } else { self.line_start(rest, ended, &mut out) };
            let Some(used) = step else { break };
            rest = &rest[used..];
        }
        self.pending = rest.to_owned();
        out + "\x1b[0m"
    }

    /// Returns how much it used, or `None` to wait for more.
    fn line_start(&mut self, rest: &str, ended: bool, out: &mut String) -> Option<usize> {
        let body = rest.trim_start_matches(' ');
        let (indent, marks) = (
            &rest[..rest.len() - body.len()],
            body.find(|letter| !"#`-*+".contains(letter)).or(ended.then_some(body.len()))?,
        );
        let (mark, spaced) = (&body[..marks], body[marks..].starts_with(' '));
        let used = if mark.starts_with("```") {
            let end = rest.find('\n').or(ended.then_some(rest.len()))?;
            self.fenced = !self.fenced;
            out.push_str(&format!("\x1b[0;{DIM}m{}", &rest[..end]));
            end
        } else if self.fenced || !spaced {
            0
        } else if matches!(mark, "-" | "*" | "+") {
            out.extend([indent, "• "]);
            indent.len() + 2
        } else if !mark.is_empty() && mark.bytes().all(|byte| byte == b'#') {
            self.heading = true;
            indent.len() + marks + 1
        } else {
            0
        };
        self.mid_line = true;
        out.push_str(&self.style());
        Some(used)
    }

    fn inline(&mut self, rest: &str, ended: bool, out: &mut String) -> Option<usize> {
        let letter = rest.chars().next()?;
        let mut used = letter.len_utf8();
        match letter {
            '\n' => {
                *self = Self { fenced: self.fenced, ..Self::default() };
                out.push_str("\x1b[0m\n");
                return Some(used);
            }
            '`' if !self.fenced => self.code = !self.code,
            '*' if !self.fenced && !self.code => {
                let run = rest.find(|letter| letter != '*').or(ended.then_some(rest.len()))?;
                // A star opens emphasis only before a word, so that `*.rs` and `2 * 3` stay as they are.
                let opens = !self.after_word
                    && rest[run..]
                        .starts_with(|next: char| next.is_alphanumeric() || (run > 1 && !next.is_whitespace()));
                let flag = if run > 1 { &mut self.bold } else { &mut self.italic };
                used = run.min(2);
                if *flag || opens {
                    *flag = !*flag;
                } else {
                    out.push_str(&rest[..used]);
                }
            }
            _ => {
                out.push(letter);
                self.after_word = letter.is_ascii_alphanumeric() || letter == '/';
                return Some(used);
            }
        }
        out.push_str(&self.style());
        Some(used)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Each character that shows, with its style.
    fn render(chunks: impl IntoIterator<Item = String>) -> Vec<(String, char)> {
        let mut markdown = Markdown::default();
        let out =
            chunks.into_iter().map(|chunk| markdown.push(&chunk, false)).collect::<String>() + &markdown.push("", true);
        let runs = out.split("\x1b[").filter_map(|run| run.split_once('m'));
        runs.flat_map(|(style, text)| text.chars().map(|letter| (style.to_owned(), letter))).collect()
    }

    #[test]
    fn markup_becomes_style_and_code_stays_as_it_is() {
        let shown = render(["# T\n- **b** `*c*` *.rs 2 * 3\n```\n# *x*\n```".to_owned()]);
        assert_eq!(
            shown.iter().map(|(_, letter)| letter).collect::<String>(),
            "T\n• b *c* *.rs 2 * 3\n```\n# *x*\n```"
        );
        assert!(shown.contains(&("0;1".into(), 'b')) && shown.contains(&("0;36".into(), 'c')));
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn chunking_changes_nothing_and_no_word_is_lost(text in "([a茶 \n#*`-]|```){0,30}") {
            let whole = render([text.clone()]);
            prop_assert_eq!(&render(text.chars().map(String::from)), &whole);
            prop_assert!(whole.iter().map(|(_, letter)| *letter).filter(|letter| letter.is_alphabetic()).eq(text.chars().filter(|letter| letter.is_alphabetic())));
        }
    }
}
