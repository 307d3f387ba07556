//! Markdown, styled as it streams. A span is held back until it closes; one that never does is shown as it is.

use super::{BOLD, CYAN, DIM};

const ITALIC: &str = "3";
/// A marker that is not closed within this many bytes is text.
const MAX_SPAN: usize = 500;

#[derive(Default)]
pub struct Markdown {
    pending: String,
    mid_line: bool,
    /// The length of the fence of the open code block.
    fence: Option<usize>,
    styles: Vec<&'static str>,
    after_word: bool,
}

/// The length of the run of `marker` that `text` starts with, or `None` if it may still grow.
fn run_of(marker: char, text: &str, ended: bool) -> Option<usize> {
    text.find(|letter| letter != marker).or(ended.then_some(text.len()))
}

/// Where in `text` a span that `run` markers opened is closed. The outer `None` waits for more.
fn closer(marker: char, run: usize, text: &str, ended: bool) -> Option<Option<usize>> {
    let mut at = 0;
    while at <= MAX_SPAN {
        let Some(letter) = text[at..].chars().next() else { return ended.then_some(None) };
        if letter == '\n' {
            break;
        } else if letter != marker {
            at += letter.len_utf8();
            continue;
        }
        let length = run_of(marker, &text[at..], ended)?;
        // Stars close emphasis only at the end of a word, so that `2**10` and `src/*.rs` stay as they are.
        let ends_word = !text[..at].ends_with([' ', '/'])
            && !text[at + length..].starts_with(|next: char| next.is_ascii_alphanumeric());
        if length == run && (marker == '`' || ends_word) {
            return Some(Some(at));
        }
        at += length;
    }
    Some(None)
}

impl Markdown {
    fn style(&self) -> String {
        format!("\x1b[0{}m", self.styles.iter().map(|code| format!(";{code}")).collect::<String>())
    }

    /// `text` must be clean already. The result leaves the terminal in its plain style.
    pub fn push(&mut self, text: &str, ended: bool) -> String {
        let text = std::mem::take(&mut self.pending) + text;
        let mut out = self.style();
        self.pending = self.render(&text, ended, &mut out).to_owned();
        out + "\x1b[0m"
    }

    /// Returns the part whose meaning is still open.
    fn render<'a>(&mut self, mut rest: &'a str, ended: bool, out: &mut String) -> &'a str {
        while !rest.is_empty() {
            let step = if self.mid_line { self.inline(rest, ended, out) } else { self.line_start(rest, ended, out) };
            let Some(used) = step else { break };
            rest = &rest[used..];
        }
        rest
    }

    /// Returns how much it used, or `None` to wait for more.
    fn line_start(&mut self, rest: &str, ended: bool, out: &mut String) -> Option<usize> {
        let body = rest.trim_start_matches(' ');
        let indent = &rest[..rest.len() - body.len()];
        let marks = body.find(|letter| !"#`-*+".contains(letter)).or(ended.then_some(body.len()))?;
        let mark = &body[..marks];
        let spaced = body[marks..].starts_with(' ');
        let ticks = run_of('`', body, true)?;
        let mut used = 0;
        if ticks >= self.fence.unwrap_or(3) {
            used = rest.find('\n').or(ended.then_some(rest.len()))?;
            self.fence = self.fence.xor(Some(ticks));
            out.push_str(&format!("\x1b[0;{DIM}m{}", &rest[..used]));
        } else if self.fence.is_some() {
            self.styles.push(CYAN);
        } else if spaced && matches!(mark, "-" | "*" | "+") {
            out.extend([indent, "• "]);
            used = indent.len() + 2;
        } else if spaced && !mark.is_empty() && mark.bytes().all(|byte| byte == b'#') {
            self.styles.push(BOLD);
            used = indent.len() + marks + 1;
        }
        self.mid_line = true;
        out.push_str(&self.style());
        Some(used)
    }

    fn inline(&mut self, rest: &str, ended: bool, out: &mut String) -> Option<usize> {
        let letter = rest.chars().next()?;
        match letter {
            '\n' => {
                *self = Self { fence: self.fence, ..Self::default() };
                out.push_str("\x1b[0m\n");
            }
            '`' | '*' if self.fence.is_none() => return self.span(letter, rest, ended, out),
            _ => {
                out.push(letter);
                self.after_word = letter.is_ascii_alphanumeric() || letter == '/';
            }
        }
        Some(letter.len_utf8())
    }

    fn span(&mut self, marker: char, rest: &str, ended: bool, out: &mut String) -> Option<usize> {
        let run = run_of(marker, rest, ended)?;
        let body = &rest[run..];
        let opens = marker == '`' || (run <= 3 && !self.after_word && !body.starts_with([' ', '/', '.']));
        let Some(end) = (if opens { closer(marker, run, body, ended)? } else { None }) else {
            out.push_str(&rest[..run]);
            return Some(run);
        };
        let outer = self.styles.len();
        self.styles.extend(match (marker, run) {
            ('`', _) => &[CYAN][..],
            (_, 1) => &[ITALIC],
            (_, 2) => &[BOLD],
            _ => &[BOLD, ITALIC],
        });
        out.push_str(&self.style());
        if marker == '`' {
            out.push_str(&body[..end]);
        } else {
            self.render(&body[..end], true, out);
        }
        self.styles.truncate(outer);
        self.after_word = false;
        out.push_str(&self.style());
        Some(run + end + run)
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

    #[test]
    fn markers_that_are_not_markup_are_kept() {
        for text in
            ["Use **kwargs and *args; x = 2**10", "src/**/*.rs and **/*.py", "a ` tick", "````\n```\nls *a*\n```\n````"]
        {
            assert_eq!(render([text.to_owned()]).iter().map(|(_, letter)| letter).collect::<String>(), text);
        }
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
