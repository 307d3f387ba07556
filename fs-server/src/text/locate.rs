//! From a piece of text and a scope to one exact edit, or to an error that has the choices.

use std::ops::Range;

use plumbing::text::clip;

use super::headings::{self, Outline};
use super::splice::{Edit, splices};
use super::{ends_lines_in_cr, loose, words};
use crate::error::{Error, Result};

const SHOWN_PLACES: usize = 6;
const SHOWN_BYTES: usize = 160;

/// Where in a file a change may land.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Scope<'a> {
    heading: Option<&'a str>,
    /// From 1.
    line_number: Option<usize>,
    /// The file's, which says what a heading looks like.
    extension: Option<&'a str>,
}

impl<'a> Scope<'a> {
    /// Models fill the arguments that they do not use with `""` and 0.
    pub fn new(heading: Option<&'a str>, line_number: Option<usize>, extension: Option<&'a str>) -> Self {
        Self {
            heading: heading.filter(|heading| !heading.trim().is_empty()),
            line_number: line_number.filter(|number| *number > 0),
            extension,
        }
    }

    fn is_whole_file(self) -> bool {
        self.heading.is_none() && self.line_number.is_none()
    }

    /// Whether a change may take the lines at these indices.
    fn admits(self, outline: &Outline) -> impl Fn(Range<usize>) -> bool {
        let under = self.heading.map(|heading| outline.under(heading));
        move |lines| {
            self.line_number.is_none_or(|number| number == lines.start + 1)
                && under.as_ref().is_none_or(|under| under.get(lines).is_some_and(|marks| !marks.contains(&false)))
        }
    }
}

fn with_line_feeds(text: &str) -> String {
    if ends_lines_in_cr(text.as_bytes()) { text.replace('\r', "\n") } else { text.replace("\r\n", "\n") }
}

/// A row for each of the lines at `places`, with the argument that picks it.
fn choices(outline: &Outline, places: &[usize]) -> String {
    let heading_of = |index: usize| {
        let heading = headings::name(outline.nearest(index)?);
        let under = outline.under(heading);
        let tells_it_apart = places.iter().all(|place| under[*place] == (*place == index));
        (tells_it_apart && heading.len() <= SHOWN_BYTES).then_some(heading)
    };
    let mut rows = String::new();
    for index in places.iter().copied().take(SHOWN_PLACES) {
        let argument = match heading_of(index) {
            Some(heading) => format!("\"heading\": {heading:?}"),
            None => format!("\"lineNumber\": {}", index + 1),
        };
        rows += &format!("\n{argument} for: {}", clip(outline.lines[index].trim(), SHOWN_BYTES));
    }
    if places.len() > SHOWN_PLACES {
        rows += &format!("\nand {} more", places.len() - SHOWN_PLACES);
    }
    rows
}

fn ambiguous(outline: &Outline, places: &[usize]) -> Error {
    Error::Ambiguous(format!(
        "Nothing was changed yet: the text is in {} lines. Call again with the one that the user means:{}\n\
         If the user has not said which, ask.",
        places.len(),
        choices(outline, places)
    ))
}

/// The error names no argument that would move the change to where the text is, since the caller ruled those out.
fn outside(outline: &Outline, places: &[usize]) -> Error {
    let row = |index: &usize| {
        let heading = outline.nearest(*index).map(|line| clip(line.trim(), SHOWN_BYTES));
        let heading = heading.map(|line| format!(", under {line}")).unwrap_or_default();
        format!("\nline {}{heading}: {}", index + 1, clip(outline.lines[*index].trim(), SHOWN_BYTES))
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

/// A text with line feeds, and where each line starts.
struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    fn index_at(&self, at: usize) -> usize {
        self.starts.partition_point(|start| *start <= at) - 1
    }

    /// The lines that hold these bytes.
    fn holding(&self, bytes: Range<usize>) -> Range<usize> {
        self.index_at(bytes.start)..self.index_at(bytes.end.saturating_sub(1).max(bytes.start)) + 1
    }

    fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        let start_of = |index: usize| self.starts.get(index).copied().unwrap_or(self.text.len());
        start_of(lines.start)..start_of(lines.end)
    }

    /// An edit that takes all the lines from the first of the ascending `changes` to the last, so it can fit nowhere else.
    fn edit(&self, changes: &[(Range<usize>, String)]) -> Option<Edit> {
        let lines = self.holding(changes.first()?.0.start..changes.last()?.0.end);
        let bytes = self.bytes(lines.clone());
        let mut new_text = String::new();
        let mut end = bytes.start;
        for (range, new) in changes {
            new_text.extend([&self.text[end..range.start], new]);
            end = range.end;
        }
        new_text += &self.text[end..bytes.end];
        Some(Edit { old_text: self.text[bytes].to_owned(), new_text, replace_all: None, line: Some(lines.start + 1) })
    }

    /// The edit where it fits with other indentation, blanks or quotes, if there is one such place in these runs of lines.
    fn loose_edit(&self, runs: Vec<Range<usize>>, edit: &Edit) -> Result<Option<Edit>> {
        let mut found = Vec::new();
        for bytes in runs.into_iter().map(|run| self.bytes(run)) {
            let moved = |(range, new): (Range<usize>, _)| (bytes.start + range.start..bytes.start + range.end, new);
            match splices(&self.text[bytes.clone()], edit, "\n") {
                Ok(made) if found.is_empty() => found.extend(made.into_iter().map(moved)),
                Ok(_) | Err(Error::Ambiguous(_)) => {
                    let why = "several places are like old, and none is just that. Copy it exactly from the file.";
                    let nearest = loose::nearest_lines(self.text, &edit.old_text);
                    return Err(Error::Ambiguous(format!("Nothing was changed yet: {why}{nearest}")));
                }
                Err(_) => {}
            }
        }
        Ok(self.edit(&found))
    }
}

/// Whether this part of `text` starts or ends between two digits.
fn cuts_a_number(text: &str, part: &Range<usize>) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    [part.start, part.end].iter().any(|at| text[..*at].ends_with(is_digit) && text[*at..].starts_with(is_digit))
}

/// Replaces the one occurrence of `old` in `scope`, or with `all` each of them.
pub(crate) fn replacement(text: &str, old: &str, new: &str, scope: Scope, all: bool) -> Result<Edit> {
    let text = with_line_feeds(text);
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let lines = Lines::new(&text);
    let outline = Outline::new(text.split('\n').collect(), scope.extension);
    let lines_of = |places: &[Range<usize>]| {
        let mut indices: Vec<_> = places.iter().map(|place| lines.index_at(place.start)).collect();
        indices.dedup();
        indices
    };
    let admits = scope.admits(&outline);
    let everywhere: Vec<_> = text.match_indices(&old).map(|(at, _)| at..at + old.len()).collect();
    let uncut: Vec<_> = everywhere.iter().filter(|place| !cuts_a_number(&text, place)).cloned().collect();
    let found: Vec<_> = uncut.iter().filter(|place| admits(lines.holding((*place).clone()))).cloned().collect();
    let whole = Edit { old_text: old.clone(), new_text: new.clone(), replace_all: None, line: None };
    match &found[..] {
        [] if !uncut.is_empty() => Err(outside(&outline, &lines_of(&uncut))),
        [] if !everywhere.is_empty() => Err(missing(&text, "old", &old)),
        [] if scope.is_whole_file() && splices(&text, &whole, "\n").is_ok() => Ok(whole),
        [] => {
            let runs = match scope.line_number {
                Some(number) => Vec::from_iter(Some(number - 1..(number - 1).saturating_add(old.lines().count()))),
                None => runs_of(outline.lines.len(), |index| admits(index..index + 1)),
            };
            let runs = runs.into_iter().filter(|run| admits(run.clone())).collect();
            lines.loose_edit(runs, &whole)?.ok_or_else(|| missing(&text, "old", &old))
        }
        [_, _, ..] if !all && lines_of(&found).len() > 1 => Err(ambiguous(&outline, &lines_of(&found))),
        [first, _, ..] if !all => Err(Error::Ambiguous(format!(
            "Nothing was changed yet: the text occurs {} times in this line. Give more of it in old:\n{}",
            found.len(),
            clip(outline.lines[lines.index_at(first.start)].trim(), SHOWN_BYTES)
        ))),
        [only] if everywhere.len() == 1 && text.rfind(&old) == Some(only.start) => Ok(whole),
        [_, _, ..] if found.len() == everywhere.len() => Ok(Edit { replace_all: Some(true), ..whole }),
        _ => {
            let changes: Vec<_> = found.into_iter().map(|place| (place, new.clone())).collect();
            lines.edit(&changes).ok_or_else(|| missing(&text, "old", &old))
        }
    }
}

/// The runs of indices below `count` that are all wanted.
fn runs_of(count: usize, is_wanted: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let wanted: Vec<_> = (0..count).filter(|index| is_wanted(*index)).collect();
    wanted.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
}

/// A line of a list.
struct Item<'a> {
    /// Its bullet or number.
    marker: Option<&'a str>,
    is_ticked: Option<bool>,
    /// In lower case.
    words: String,
}

impl<'a> Item<'a> {
    fn of(line: &'a str) -> Self {
        let line = line.trim();
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        let after = if digits > 0 {
            line[digits..].strip_prefix(['.', ')'])
        } else {
            line.strip_prefix(['-', '*', '+', '•'])
        };
        let after = after.filter(|after| after.starts_with(' '));
        let marker = after.map(|after| &line[..line.len() - after.len()]);
        let rest = after.map_or(line, str::trim_start);
        let unboxed = ["[ ] ", "[x] ", "[X] "].into_iter().find_map(|check_box| rest.strip_prefix(check_box));
        let is_ticked = unboxed.map(|_| !rest.starts_with("[ "));
        Self { marker, is_ticked, words: unboxed.unwrap_or(rest).trim_start().to_lowercase() }
    }

    /// A marker or a check box may be left out. One that is given must be the line's.
    fn names(&self, line: &Self) -> bool {
        self.words == line.words
            && (self.marker.is_none() || self.marker == line.marker)
            && (self.is_ticked.is_none() || self.is_ticked == line.is_ticked)
    }
}

/// Removes the one line in `scope` that is all of `wanted`, or the one run of lines if it has several.
pub(crate) fn removal(text: &str, wanted: &str, scope: Scope) -> Result<Edit> {
    let text = with_line_feeds(text);
    let outline = Outline::new(text.split_terminator('\n').collect(), scope.extension);
    let lines = &outline.lines;
    let run: Vec<_> = wanted.trim().lines().collect();
    let run_items: Vec<_> = run.iter().map(|line| Item::of(line)).collect();
    let items: Vec<_> = lines.iter().map(|line| Item::of(line)).collect();
    let windows = items.windows(run.len().max(1)).enumerate();
    let is_named = |window: &[Item]| run_items.iter().zip(window).all(|(given, line)| given.names(line));
    let alike: Vec<_> = windows.filter(|(_, window)| is_named(window)).map(|(index, _)| index).collect();
    let admits = scope.admits(&outline);
    let within: Vec<_> = alike.iter().copied().filter(|index| admits(*index..index + run.len())).collect();
    let is_exact = |index: &usize| run.iter().zip(&lines[*index..]).all(|(given, line)| given.trim() == line.trim());
    let exact: Vec<_> = within.iter().copied().filter(is_exact).collect();
    let found = if exact.is_empty() { within } else { exact };
    match found[..] {
        [index] => {
            let old_text = lines[index..index + run.len()].join("\n") + "\n";
            Ok(Edit { old_text, new_text: String::new(), replace_all: None, line: Some(index + 1) })
        }
        [] if !alike.is_empty() => Err(outside(&outline, &alike)),
        [] => Err(only_a_part(lines, wanted).unwrap_or_else(|| missing(&text, "line", wanted))),
        _ => Err(ambiguous(&outline, &found)),
    }
}

fn only_a_part(lines: &[&str], wanted: &str) -> Option<Error> {
    let wanted = Item::of(wanted).words;
    let has_more = |line: &&&str| words::has(&line.to_lowercase(), &wanted) && Item::of(line).words != wanted;
    let holding = lines.iter().filter(has_more).take(SHOWN_PLACES);
    let rows: String = holding.map(|line| format!("\n{}", clip(line.trim(), SHOWN_BYTES))).collect();
    (!rows.is_empty()).then(|| {
        Error::NoMatch(format!(
            "Nothing was changed yet: that is only a part of a line:{rows}\n\
             To keep the rest of the line, call replace_text. If all of the line is meant, give all of its text."
        ))
    })
}
