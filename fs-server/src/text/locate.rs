//! From a piece of text and a scope to one exact edit, or to an error that has the choices.

use plumbing::text::clip;

use super::splice::{Edit, splices};
use super::{ends_lines_in_cr, headings, loose, words};
use crate::error::{Error, Result};

const SHOWN_PLACES: usize = 6;
const SHOWN_BYTES: usize = 160;

/// Where in a file a change may land.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Scope<'a> {
    heading: Option<&'a str>,
    /// From 1.
    line_number: Option<usize>,
}

impl<'a> Scope<'a> {
    /// Models fill the arguments that they do not use with `""` and 0.
    pub fn new(heading: Option<&'a str>, line_number: Option<usize>) -> Self {
        Self {
            heading: heading.filter(|heading| !heading.trim().is_empty()),
            line_number: line_number.filter(|number| *number > 0),
        }
    }

    fn is_whole_file(self) -> bool {
        self.heading.is_none() && self.line_number.is_none()
    }

    /// Whether a change may start in the line at an index.
    fn admits(self, lines: &[&str]) -> impl Fn(usize) -> bool {
        let under = self.heading.map(|heading| headings::under(lines, heading));
        move |index| {
            under.as_ref().is_none_or(|under| under[index]) && self.line_number.is_none_or(|number| number == index + 1)
        }
    }
}

fn with_line_feeds(text: &str) -> String {
    if ends_lines_in_cr(text.as_bytes()) { text.replace('\r', "\n") } else { text.replace("\r\n", "\n") }
}

/// A row for each of the lines at `places`, with the argument that picks it.
fn choices(lines: &[&str], places: &[usize]) -> String {
    let heading_of = |index: usize| {
        let heading = headings::name(headings::nearest(lines, index)?);
        let under = headings::under(lines, heading);
        let tells_it_apart = places.iter().all(|place| under[*place] == (*place == index));
        (tells_it_apart && heading.len() <= SHOWN_BYTES).then_some(heading)
    };
    let mut rows = String::new();
    for index in places.iter().copied().take(SHOWN_PLACES) {
        let argument = match heading_of(index) {
            Some(heading) => format!("\"heading\": {heading:?}"),
            None => format!("\"lineNumber\": {}", index + 1),
        };
        rows += &format!("\n{argument} for: {}", clip(lines[index].trim(), SHOWN_BYTES));
    }
    if places.len() > SHOWN_PLACES {
        rows += &format!("\nand {} more", places.len() - SHOWN_PLACES);
    }
    rows
}

fn ambiguous(lines: &[&str], places: &[usize]) -> Error {
    Error::Ambiguous(format!(
        "Nothing was changed yet: the text is in {} lines. Call again with the one that the user means:{}\n\
         If the user has not said which, ask.",
        places.len(),
        choices(lines, places)
    ))
}

/// The error names no argument that would move the change to where the text is, since the caller ruled those out.
fn outside(lines: &[&str], places: &[usize]) -> Error {
    let row = |index: &usize| {
        let heading = headings::nearest(lines, *index).map(|line| clip(line.trim(), SHOWN_BYTES));
        let heading = heading.map(|line| format!(", under {line}")).unwrap_or_default();
        format!("\nline {}{heading}: {}", index + 1, clip(lines[*index].trim(), SHOWN_BYTES))
    };
    let rows: String = places.iter().take(SHOWN_PLACES).map(row).collect();
    Error::NoMatch(format!(
        "Nothing was changed: the text is not at that heading or lineNumber. It is only here:{rows}"
    ))
}

fn missing(text: &str, argument: &str, wanted: &str) -> Error {
    let nearest = loose::nearest_lines(text, wanted);
    Error::NoMatch(format!("Nothing was changed: the file does not have that text. Copy {argument} exactly.{nearest}"))
}

/// Replaces the one occurrence of `old` in `scope`, or with `all` each of them.
pub(crate) fn replacement(text: &str, old: &str, new: &str, scope: Scope, all: bool) -> Result<Edit> {
    let text = with_line_feeds(text);
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let lines: Vec<_> = text.split('\n').collect();
    let starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let line_of = |at: usize| starts.partition_point(|start| *start <= at) - 1;
    let lines_of = |places: &[usize]| {
        let mut indices: Vec<_> = places.iter().map(|at| line_of(*at)).collect();
        indices.dedup();
        indices
    };
    let everywhere: Vec<_> = text.match_indices(&old).map(|(at, _)| at).collect();
    let admits = scope.admits(&lines);
    let found: Vec<_> = everywhere.iter().copied().filter(|at| admits(line_of(*at))).collect();
    let whole = Edit { old_text: old.clone(), new_text: new.clone(), replace_all: None, line: None };
    match found[..] {
        [] if !everywhere.is_empty() => Err(outside(&lines, &lines_of(&everywhere))),
        // The edit may still fit with other indentation, blanks or quotes.
        [] => match splices(&text, &whole, "\n") {
            Ok(made) if made.iter().all(|(range, _)| admits(line_of(range.start))) => Ok(whole),
            _ => Err(missing(&text, "old", &old)),
        },
        [_, _, ..] if !all && lines_of(&found).len() > 1 => Err(ambiguous(&lines, &lines_of(&found))),
        [at, _, ..] if !all => Err(Error::Ambiguous(format!(
            "Nothing was changed yet: the text occurs {} times in this line. Give more of it in old:\n{}",
            found.len(),
            clip(lines[line_of(at)].trim(), SHOWN_BYTES)
        ))),
        [_] if everywhere.len() == 1 => Ok(whole),
        _ if scope.is_whole_file() => Ok(Edit { replace_all: Some(true), ..whole }),
        [first, ..] => {
            // The edit takes all the lines from the first occurrence to the last, so it can fit nowhere else.
            let start = starts[line_of(first)];
            let mut end = start;
            let mut new_text = String::new();
            for at in found {
                new_text.extend([&text[end..at], &new]);
                end = at + old.len();
            }
            let rest = if old.ends_with('\n') { "" } else { text[end..].split('\n').next().unwrap_or_default() };
            let old_text = text[start..end + rest.len()].to_owned();
            Ok(Edit { old_text, new_text: new_text + rest, replace_all: None, line: Some(line_of(first) + 1) })
        }
    }
}

/// An item's own words: without its bullet, number or check box, and in lower case.
fn item(line: &str) -> String {
    let mut rest = line.trim();
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let marker =
        if digits > 0 { rest[digits..].strip_prefix(['.', ')']) } else { rest.strip_prefix(['-', '*', '+', '•']) };
    rest = marker.filter(|after| after.starts_with(' ')).map_or(rest, str::trim_start);
    let after_box = ["[ ] ", "[x] ", "[X] "].into_iter().find_map(|check_box| rest.strip_prefix(check_box));
    after_box.unwrap_or(rest).trim_start().to_lowercase()
}

/// Removes the one line in `scope` that is all of `wanted`, or the one run of lines if it has several.
pub(crate) fn removal(text: &str, wanted: &str, scope: Scope) -> Result<Edit> {
    let text = with_line_feeds(text);
    let lines: Vec<_> = text.split_terminator('\n').collect();
    let run: Vec<_> = wanted.trim().lines().collect();
    let places = |plain: &dyn Fn(&str) -> String| {
        let run: Vec<_> = run.iter().map(|line| plain(line)).collect();
        let lines: Vec<_> = lines.iter().map(|line| plain(line)).collect();
        let windows = lines.windows(run.len().max(1)).enumerate();
        windows.filter(|(_, window)| *window == run).map(|(index, _)| index).collect::<Vec<_>>()
    };
    let admits = scope.admits(&lines);
    let within = |places: &[usize]| places.iter().copied().filter(|index| admits(*index)).collect::<Vec<_>>();
    let alike = places(&item);
    let exact = within(&places(&|line| line.trim().to_owned()));
    let found = if exact.is_empty() { within(&alike) } else { exact };
    match found[..] {
        [index] => {
            let old_text = lines[index..index + run.len()].join("\n") + "\n";
            // A document has no fixed lines, so a line is named only where it is needed.
            let is_alone = text.matches(old_text.trim_end()).nth(1).is_none();
            Ok(Edit { old_text, new_text: String::new(), replace_all: None, line: (!is_alone).then_some(index + 1) })
        }
        [] if !alike.is_empty() => Err(outside(&lines, &alike)),
        [] => Err(only_a_part(&lines, wanted).unwrap_or_else(|| missing(&text, "line", wanted))),
        _ => Err(ambiguous(&lines, &found)),
    }
}

fn only_a_part(lines: &[&str], wanted: &str) -> Option<Error> {
    let wanted = item(wanted);
    let holding = lines.iter().filter(|line| words::has(&line.to_lowercase(), &wanted)).take(SHOWN_PLACES);
    let rows: String = holding.map(|line| format!("\n{}", clip(line.trim(), SHOWN_BYTES))).collect();
    (!rows.is_empty()).then(|| {
        Error::NoMatch(format!(
            "Nothing was changed yet: that is only a part of a line:{rows}\n\
             To keep the rest of the line, call replace_text. If all of the line is meant, give all of its text."
        ))
    })
}
