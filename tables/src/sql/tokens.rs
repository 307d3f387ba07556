//! A statement's words, as far as they are needed to help with it. SQLite alone says what it means.

use std::ops::Range;

/// The words that SQLite takes for no name, and those that it reads as a value.
const RESERVED: &str = "add all alter and as autoincrement between case cast check collate commit constraint create cross current_date \
    current_time current_timestamp default deferrable delete distinct drop else escape except exists false foreign from full group having if \
    in index indexed inner insert intersect into is isnull join left limit natural not nothing notnull null on or order outer primary raise \
    references returning right select set table then to transaction true union unique update using values when where";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Word,
    /// A name in quotes or brackets.
    Name,
    Text,
    Number,
    Sign,
}

#[derive(Debug, Clone)]
pub(crate) struct Token {
    pub kind: Kind,
    /// Without its quotes.
    pub text: String,
    pub span: Range<usize>,
    /// How many parentheses it is inside.
    pub depth: usize,
}

fn is_in_a_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii()
}

/// `name` as SQL must write it.
pub fn identifier(name: &str) -> String {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        && name.starts_with(|letter: char| !letter.is_numeric())
        && !RESERVED.split_whitespace().any(|word| word.eq_ignore_ascii_case(name));
    if is_plain { name.to_owned() } else { in_quotes(name) }
}

pub(crate) fn in_quotes(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Token {
    /// Whether it is one of these keywords or signs.
    pub fn is(&self, any: &[&str]) -> bool {
        matches!(self.kind, Kind::Word | Kind::Sign) && any.iter().any(|word| word.eq_ignore_ascii_case(&self.text))
    }

    pub fn name(&self) -> Option<&str> {
        matches!(self.kind, Kind::Word | Kind::Name).then_some(&self.text)
    }
}

/// The kind of the token at the start, or none for a space or a comment, and its length.
fn first_of(rest: &str) -> (Option<Kind>, usize) {
    let until = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| 1 + at + end.len());
    let run = |is_in: fn(char) -> bool| rest.find(|letter| !is_in(letter)).unwrap_or(rest.len());
    match rest.as_bytes() {
        [b'-', b'-', ..] => (None, until("\n")),
        [b'/', b'*', ..] => (None, until("*/")),
        [b'[', ..] => (Some(Kind::Name), until("]")),
        [quote @ (b'\'' | b'"' | b'`'), ..] => {
            let end = plumbing::text::quoted_length(rest.as_bytes(), *quote).unwrap_or(rest.len());
            (Some(if *quote == b'\'' { Kind::Text } else { Kind::Name }), end)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            (Some(Kind::Number), run(|letter| is_in_a_word(letter) || letter == '.'))
        }
        [b'<' | b'>' | b'=' | b'!', b'=', ..] | [b'<', b'>', ..] | [b'|', b'|', ..] => (Some(Kind::Sign), 2),
        [first, ..] if first.is_ascii_whitespace() => (None, 1),
        _ if rest.starts_with(is_in_a_word) => (Some(Kind::Word), run(is_in_a_word)),
        _ => (Some(Kind::Sign), 1),
    }
}

pub(crate) fn tokens(sql: &str) -> Vec<Token> {
    let (mut tokens, mut start, mut depth) = (Vec::new(), 0, 0usize);
    while start < sql.len() {
        let (kind, length) = first_of(&sql[start..]);
        let (span, written) = (start..start + length, &sql[start..start + length]);
        start += length;
        let Some(kind) = kind else { continue };
        let text = match kind {
            Kind::Name | Kind::Text => {
                written.get(1..length - 1).unwrap_or_default().replace(&written[..1].repeat(2), &written[..1])
            }
            _ => written.to_owned(),
        };
        depth = depth.saturating_sub(usize::from(written == ")"));
        tokens.push(Token { kind, text, span, depth });
        depth += usize::from(written == "(");
    }
    tokens
}

/// `sql` with each token replaced for which `change` gives a text. It is given the token's index.
pub(crate) fn rewritten(sql: &str, tokens: &[Token], change: impl Fn(usize) -> Option<String>) -> String {
    let (mut new, mut done) = (String::new(), 0);
    for (token, text) in tokens.iter().enumerate().filter_map(|(index, token)| Some((token, change(index)?))) {
        new.extend([&sql[done..token.span.start], &text]);
        done = token.span.end;
    }
    new + &sql[done..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn tokens_lie_in_order_in_any_text(sql in "[-/*aé1.'\"`\\[\\]()<= \n]{0,16}") {
            let tokens = tokens(&sql);
            prop_assert_eq!(rewritten(&sql, &tokens, |index| Some(sql[tokens[index].span.clone()].to_owned())), sql);
        }

        #[test]
        fn sqlite_takes_any_name_as_it_is_written(name in "[aé1 \"'_(]{1,5}|order|Group|key|null") {
            let database = rusqlite::Connection::open_in_memory().unwrap();
            let sql = format!("SELECT {} FROM (SELECT 7 AS {})", identifier(&name), in_quotes(&name));
            prop_assert_eq!(database.query_row(&sql, [], |row| row.get::<_, i64>(0)).unwrap(), 7);
            prop_assert_eq!(&tokens(&sql)[1].text, &name);
        }
    }
}
