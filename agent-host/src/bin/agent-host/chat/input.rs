//! What the user types: a message, and the paths in it.

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use crate::terminal::{Editor, Typed, complain};

pub enum Source {
    Terminal(Editor),
    Pipe(Lines<BufReader<Stdin>>),
}

impl Source {
    pub fn new(editor: Option<Editor>) -> Self {
        editor.map_or_else(|| Self::Pipe(BufReader::new(tokio::io::stdin()).lines()), Self::Terminal)
    }

    /// One message, which a backslash at the end of a line continues.
    pub async fn message(&mut self) -> Result<Option<String>> {
        let mut message = String::new();
        loop {
            let typed = match self {
                Self::Terminal(editor) => editor.read(if message.is_empty() { "> " } else { "… " }).await,
                Self::Pipe(lines) => {
                    lines.next_line().await.context("cannot read the input")?.map_or(Typed::End, Typed::Line)
                }
            };
            match typed {
                Typed::End => return Ok(None),
                Typed::Interrupt if message.is_empty() => complain("Type exit or press Ctrl-D to leave."),
                Typed::Interrupt => message.clear(),
                Typed::Line(line) => match continued(&line) {
                    Some(start) => message.extend([start, "\n"]),
                    None => return Ok(Some(message + &line)),
                },
            }
        }
    }
}

/// The line without the backslash that continues it. On Windows, one straight after a word ends a folder's name.
fn continued(line: &str) -> Option<&str> {
    line.strip_suffix('\\').filter(|start| !cfg!(windows) || start.chars().last().is_none_or(char::is_whitespace))
}

/// A path as it was meant. A terminal quotes one that is dropped on it, or escapes its spaces.
pub fn unquoted(typed: &str) -> String {
    let quoted = ['"', '\''].into_iter().find_map(|quote| typed.strip_prefix(quote)?.strip_suffix(quote));
    if let Some(inner) = quoted {
        return inner.to_owned();
    } else if cfg!(windows) || std::path::Path::new(typed).exists() {
        return typed.to_owned();
    }
    let mut letters = typed.chars();
    std::iter::from_fn(|| letters.next().and_then(|letter| if letter == '\\' { letters.next() } else { Some(letter) }))
        .collect()
}

/// What follows each `@` that begins a word. A path with spaces is in quotes, or has a backslash before each.
pub fn mentions(message: &str) -> Vec<String> {
    let Ok(pattern) = regex::Regex::new(r#"(?:^|[\s(])@(?:"([^"]+)"|((?:\\ |\S)+))"#) else { return Vec::new() };
    let paths = pattern.captures_iter(message).filter_map(|found| found.get(1).or(found.get(2)));
    paths.map(|path| path.as_str().replace("\\ ", " ")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_folder_on_windows_does_not_continue_the_message() {
        assert_eq!(super::continued(r"and then \"), Some("and then "));
        assert_eq!(super::continued(r"list C:\Other\").is_none(), cfg!(windows));
    }

    #[test]
    fn a_mention_begins_a_word() {
        let found = super::mentions(r#"@a.txt, ann@example.org (@"b c.md") and @d\ e/f.rs @"#);
        assert_eq!(found, ["a.txt,", "b c.md", "d e/f.rs"]);
    }
}
