//! A formula's tokens, and rewriting its references.

use std::ops::Range;

use plumbing::text::quoted_length;

use super::address::{Address, Area};

/// A file names the functions that came after Excel 2007 with a prefix.
#[rustfmt::skip]
const NEWER: [&str; 22] = [
    "CEILING.MATH", "CONCAT", "DAYS", "FLOOR.MATH", "IFNA", "IFS", "ISOWEEKNUM", "MAXIFS", "MINIFS", "MODE.SNGL", "NUMBERVALUE",
    "PERCENTILE.INC", "RANK.EQ", "STDEV.P", "STDEV.S", "SWITCH", "TEXTAFTER", "TEXTBEFORE", "TEXTJOIN", "XLOOKUP", "XMATCH", "XOR",
];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    Text(String),
    Reference(Reference),
    /// A defined name, or a table's with what follows it in brackets.
    Name(&'a str, &'a str),
    /// With its opening parenthesis.
    Function(&'a str),
    /// An error such as `#N/A`, or an array.
    Constant,
    Sign(&'a str),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Reference {
    /// `None` for the formula's own. It may be another workbook's, or several with a colon between them.
    pub sheet: Option<String>,
    pub area: Area,
}

pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    a == b || a.to_lowercase() == b.to_lowercase()
}

fn word(text: &str) -> &str {
    &text[..text.find(|letter: char| !letter.is_alphanumeric() && !"_.$\\?".contains(letter)).unwrap_or(text.len())]
}

/// The length of the brackets at the start, which may be nested. An apostrophe escapes what follows it.
fn bracketed(text: &str) -> Option<usize> {
    let (mut depth, mut is_escaped) = (0, false);
    let is_last = |letter: char| {
        depth += i32::from(!is_escaped && letter == '[') - i32::from(!is_escaped && letter == ']');
        is_escaped = !is_escaped && letter == '\'';
        depth == 0
    };
    if text.starts_with('[') { text.find(is_last).map(|last| last + 1) } else { Some(0) }
}

/// The sheet's name at the start, and its length with the `!`.
fn sheet_prefix(text: &str) -> Option<(String, usize)> {
    let (name, length) = match quoted_length(text.as_bytes(), b'\'')? {
        0 => {
            let book = bracketed(text)?;
            let mut end = book + word(&text[book..]).len();
            if text[end..].starts_with(':') && Address::parse(&text[..end]).is_none() {
                end += 1 + word(&text[end + 1..]).len();
            }
            (text[..end].to_owned(), end)
        }
        end => (text[1..end - 1].replace("''", "'"), end),
    };
    text[length..].starts_with('!').then_some((name, length + 1))
}

fn area_at(text: &str) -> Option<(Area, usize)> {
    let first = word(text).len();
    let both = text[first..].strip_prefix(':').map(|rest| first + 1 + word(rest).len());
    let ends = both.into_iter().chain([first]).filter(|end| !text[*end..].starts_with(['(', '[', '!']));
    ends.into_iter().find_map(|end| Some((Area::parse(&text[..end])?, end)))
}

fn number_at(text: &str) -> Option<(Token<'_>, usize)> {
    let mut end = word(text).len();
    if text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) {
        end += 1 + word(&text[end + 1..]).len();
    }
    Some((Token::Number(text[..end].parse().ok()?), end))
}

/// The token at the start, which follows any sheet's name, and its length.
fn token_at(text: &str, sheet: Option<String>) -> Option<(Token<'_>, usize)> {
    if let Some((area, length)) = area_at(text) {
        return Some((Token::Reference(Reference { sheet, area }), length));
    }
    let name = word(text);
    Some(match text.chars().next()? {
        '"' => quoted_length(text.as_bytes(), b'"')
            .map(|end| (Token::Text(text[1..end - 1].replace("\"\"", "\"")), end))?,
        '0'..='9' | '.' => number_at(text)?,
        '#' => {
            let end = text[1..].find(|letter: char| !letter.is_ascii_alphanumeric() && !"/_".contains(letter));
            let end = end.map_or(text.len(), |end| end + 1);
            (Token::Constant, end + usize::from(text[end..].starts_with(['!', '?'])))
        }
        '{' => {
            let mut is_text = false;
            let is_last = |letter: char| {
                is_text ^= letter == '"';
                letter == '}' && !is_text
            };
            (Token::Constant, text.find(is_last)? + 1)
        }
        _ if !name.is_empty() && text[name.len()..].starts_with('(') => (Token::Function(name), name.len() + 1),
        first if !name.is_empty() || first == '[' => {
            let end = name.len() + bracketed(&text[name.len()..])?;
            (Token::Name(name, &text[name.len()..end]), end)
        }
        first => {
            let length = if ["<=", ">=", "<>"].iter().any(|sign| text.starts_with(sign)) { 2 } else { 1 };
            "+-*/^&=<>%(),:@".contains(first).then(|| (Token::Sign(&text[..length]), length))?
        }
    })
}

/// Each token with its place, which for a reference is that of its area alone. `None` if this is no formula.
pub(super) fn tokens(formula: &str) -> Option<Vec<(Token<'_>, Range<usize>)>> {
    let mut tokens = Vec::new();
    let mut rest = formula.trim_start();
    while !rest.is_empty() {
        let (sheet, skipped) = sheet_prefix(rest).unzip();
        rest = &rest[skipped.unwrap_or(0)..];
        let (token, length) = token_at(rest, sheet)?;
        let start = formula.len() - rest.len();
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    Some(tokens)
}

fn respelled(formula: &str, mut spell: impl FnMut(&Token) -> Option<Option<String>>) -> Option<String> {
    let mut new = String::new();
    let mut done = 0;
    for (token, span) in tokens(formula)? {
        if let Some(text) = spell(&token)? {
            new.extend([&formula[done..span.start], &text]);
            done = span.end;
        }
    }
    Some(new + &formula[done..])
}

/// The formula with each reference's area replaced. `None` if `change` gives that, or if this is no formula.
pub(super) fn with_areas(formula: &str, mut change: impl FnMut(&Reference) -> Option<Area>) -> Option<String> {
    respelled(formula, |token| match token {
        Token::Reference(old) => change(old).map(|area| (area != old.area).then(|| area.to_string())),
        _ => Some(None),
    })
}

/// The formula of the cell `from`, as it is when it is copied.
pub(super) fn copied(formula: &str, from: Address, to: Address) -> Option<String> {
    with_areas(formula, |reference| reference.area.copied(from, to))
}

/// A formula as it is typed, in the spelling that a file has.
pub(super) fn stored(typed: &str) -> Option<String> {
    respelled(typed, |token| match token {
        Token::Function(name) => {
            let name = if name.starts_with('_') { (*name).to_owned() } else { name.to_uppercase() };
            Some(Some(format!("{}{name}(", if NEWER.contains(&&*name) { "_xlfn." } else { "" })))
        }
        Token::Reference(reference) => Some(Some(reference.area.to_string())),
        // These are spelt otherwise in a file.
        Token::Sign("@") | Token::Name("", _) => None,
        Token::Name(_, columns) if columns.contains('@') => None,
        _ => Some(None),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn one_down(formula: &str) -> Option<String> {
        copied(formula, Address { row: 0, column: 0 }, Address { row: 1, column: 0 })
    }

    #[test]
    fn only_references_move() {
        for (old, new) in [
            ("SUM(A1:$B$2, C:C, 3:4)*1E+3", "SUM(A2:$B$2, C:C, 4:5)*1E+3"),
            ("'It''s A1'!A1&\"A1\"\"B2\"&LOG10(A1)", "'It''s A1'!A2&\"A1\"\"B2\"&LOG10(A2)"),
            ("Table1[[#This Row],[A1]]+Tax_A1+Q1!B1", "Table1[[#This Row],[A1]]+Tax_A1+Q1!B2"),
            ("IFERROR(Jan:Dec!A1,#N/A)+S!#REF!+{1,\"}A1\"}", "IFERROR(Jan:Dec!A2,#N/A)+S!#REF!+{1,\"}A1\"}"),
            ("Größe!A1:Größe!B2", "Größe!A2:Größe!B3"),
        ] {
            assert_eq!(one_down(old).as_deref(), Some(new));
        }
    }

    #[test]
    fn a_typed_formula_is_spelt_as_a_file_has_it() {
        assert_eq!(stored("concat(a1, sum(b1:b2))").as_deref(), Some("_xlfn.CONCAT(A1, SUM(B1:B2))"));
        assert_eq!(stored("SUM(A1;A2)"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_formula_whose_areas_stay_keeps_its_bytes(formula in "[A-Cé1-3$:!'\"\\[\\]{}#(),.e+ ]{0,14}") {
            prop_assert!(with_areas(&formula, |reference| Some(reference.area)).is_none_or(|same| same == formula));
        }

        #[test]
        fn a_copy_down_and_up_again_is_the_same(formula in "(('a b'!|S!)?\\$?[A-Z]{1,2}\\$?[1-9][0-9]?(:[A-Z]\\$?[1-9])?[+,&]){1,4}1") {
            let back = copied(&one_down(&formula).unwrap(), Address { row: 1, column: 0 }, Address { row: 0, column: 0 });
            prop_assert_eq!(back, Some(formula));
        }
    }
}
