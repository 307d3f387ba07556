//! Replacing text in a Word file. Only the words that differ change, and each takes the format of those it replaces.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use super::letters::{self, Letter, Source};
use crate::error::{Error, Result};
use crate::package::Package;

const PARTS: [&str; 6] =
    ["word/document", "word/header", "word/footer", "word/footnotes", "word/endnotes", "word/comments"];
const KEEP_SPACES: &str = " xml:space=\"preserve\"";
/// What a read puts before a block: the marks of headings, lists, quotations and notes.
const BLOCK_MARKS: &str = r"^((#+|-|>|\w{1,4}[.)]|\d+(\.\d+)+\.?|\[\^\d+\]:) +)*";
/// What it adds within one: notes' numbers, pictures, links, and the marks of struck and raised text.
const INLINE_MARKS: &str = r"\[\^\d+\]|\[picture[^\]\n]*\]|\[([^\]\n]*)\]\([^)\s]*\)|~~|\^(\d)";

/// One replacement.
#[derive(Debug, Serialize, Deserialize)]
pub struct Edit {
    /// As a read shows it.
    pub old: String,
    /// A line break in it becomes one within the paragraph.
    pub new: String,
    /// Whether `old` may occur more than once.
    pub everywhere: bool,
    /// Of several occurrences, the index of the one to change.
    pub occurrence: Option<usize>,
}

/// A letter as it is compared, and the letters that it stands for.
type Unit = (char, Range<usize>);
type Splice = (Range<usize>, String);

/// Any run of blanks is one space, and quotes are straight.
fn folded(letters: impl Iterator<Item = char>) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    for (index, letter) in letters.enumerate() {
        let value = match letter {
            '\u{ad}' | '\u{200b}' | '\u{feff}' => continue,
            '‘' | '’' => '\'',
            '“' | '”' => '"',
            _ if letter.is_whitespace() => ' ',
            _ => letter,
        };
        match units.last_mut() {
            Some((' ', blanks)) if value == ' ' => blanks.end = index + 1,
            _ => units.push((value, index..index + 1)),
        }
    }
    units
}

/// The words and single other units of `text`, each with its range of units.
fn tokens(text: &str) -> (Vec<String>, Vec<Range<usize>>) {
    let letters: Vec<_> = text.chars().collect();
    let units = folded(text.chars());
    let mut texts = Vec::new();
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let is_in_word = |letter: char| letter.is_alphanumeric() && letter < '\u{2e80}';
    for token in units.chunk_by(|a, b| is_in_word(a.0) && is_in_word(b.0)) {
        texts.push(letters[token[0].1.start..token[token.len() - 1].1.end].iter().collect());
        let start = ranges.last().map_or(0, |last| last.end);
        ranges.push(start..start + token.len());
    }
    (texts, ranges)
}

/// What to put for which units of `old`.
fn differences(old: &str, new: &str) -> Vec<Splice> {
    let (old_tokens, ranges) = tokens(old);
    let (new_tokens, _) = tokens(new);
    let start = |token: usize| token.checked_sub(1).map_or(0, |before| ranges[before].end);
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old_tokens, &new_tokens);
    let changes = steps.iter().map(|step| step.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    changes.map(|(_, old, new)| (start(old.start)..start(old.end), new_tokens[new].concat())).collect()
}

/// The words of `text` as it was read, a paragraph to a line, and the structure around them.
fn without_marks(text: &str) -> Result<(String, Vec<(String, bool)>)> {
    let block_marks = regex::Regex::new(BLOCK_MARKS).map_err(Error::damaged)?;
    let inline_marks = regex::Regex::new(INLINE_MARKS).map_err(Error::damaged)?;
    let text = inline_marks.replace_all(text.trim(), "$1$2").replace("<br>", "\n").replace("\\|", "\0");
    let mut words = Vec::new();
    let mut structure = Vec::new();
    for piece in text.split(['|', '\n']).map(str::trim) {
        let (marks, rest) = piece.split_at(block_marks.find(piece).map_or(0, |found| found.end()));
        let has_words = !rest.is_empty() && rest != "---";
        words.extend(has_words.then(|| rest.replace('\0', "|")));
        structure.push((marks.to_owned(), has_words));
    }
    Ok((words.join("\n"), structure))
}

struct Part {
    name: String,
    xml: String,
    letters: Vec<Letter>,
    units: Vec<Unit>,
    is_changed: bool,
}

impl Part {
    fn new(name: String, xml: String) -> Result<Self> {
        let letters = letters::of(&xml)?;
        let units = folded(letters.iter().map(|letter| letter.value));
        Ok(Self { name, xml, letters, units, is_changed: false })
    }

    /// The units at which `old` starts.
    fn find(&self, old: &str) -> Vec<usize> {
        let wanted: String = folded(old.chars()).iter().map(|unit| unit.0).collect();
        let text: String = self.units.iter().map(|unit| unit.0).collect();
        let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
        let found = text.match_indices(&wanted).filter(|_| !wanted.trim().is_empty());
        found.map(|(offset, _)| offsets.partition_point(|other| *other < offset)).collect()
    }

    /// The changes of the XML that put `new` for these units.
    fn splices(&self, units: Range<usize>, new: &str, number: usize) -> Result<Vec<Splice>> {
        let start = self.units.get(units.start).map_or(self.letters.len(), |unit| unit.1.start);
        let end = if units.is_empty() { start } else { self.units[units.end - 1].1.end };
        let removed = &self.letters[start..end];
        if removed.iter().any(|letter| letter.source == Source::ParagraphEnd) {
            return Err(Error::JoinsParagraphs(number));
        } else if removed.iter().any(|letter| letter.context.is_computed) {
            return Err(Error::InField(number));
        }
        let mut splices: Vec<_> = removed.iter().map(|letter| (letter.range.clone(), String::new())).collect();
        // An insertion goes on from the letter before it, unless it would be lost there.
        let is_plain = |letter: &&Letter| {
            letter.source != Source::ParagraphEnd && !letter.context.is_computed && !letter.context.is_hidden
        };
        let before = self.letters[..start].last().filter(is_plain).filter(|_| removed.is_empty());
        let after = self.letters.get(start).filter(|letter| !letter.context.is_computed);
        let host = before.or(after).ok_or(Error::InField(number))?;
        let at = if before.is_some() { host.range.end } else { host.range.start };
        let text = format!("<w:t{KEEP_SPACES}>");
        let mut xml = quick_xml::escape::partial_escape(new.replace("\r\n", "\n")).into_owned();
        for (letter, element) in [('\n', "<w:br/>"), ('\t', "<w:tab/>")] {
            xml = xml.replace(letter, &format!("</w:t>{element}{text}"));
        }
        let xml = match host.source {
            Source::Text { .. } => xml,
            Source::Element => format!("{text}{xml}</w:t>"),
            Source::ParagraphEnd if host.range.is_empty() => format!("<w:r>{text}{xml}</w:t></w:r>"),
            Source::ParagraphEnd => return Err(Error::JoinsParagraphs(number)),
        };
        splices.push((at..at, xml));
        for letter in removed.iter().chain([host]) {
            if let Source::Text { needs_attribute_at: Some(at) } = letter.source {
                splices.push((at..at, KEEP_SPACES.to_owned()));
            }
        }
        Ok(splices)
    }

    fn change(&mut self, starts: &[usize], differences: &[Splice], number: usize) -> Result<()> {
        let mut splices = Vec::new();
        for start in starts {
            for (units, new) in differences {
                splices.extend(self.splices(start + units.start..start + units.end, new, number)?);
            }
        }
        if splices.is_empty() {
            return Ok(());
        }
        splices.sort_by_key(|(range, _)| (range.start, range.end));
        splices.dedup_by(|later, earlier| later == earlier && later.1 == KEEP_SPACES);
        let mut xml = String::new();
        let mut copied = 0;
        for (range, new) in splices {
            xml.extend([&self.xml[copied..range.start], &new]);
            copied = range.end;
        }
        *self = Self { is_changed: true, ..Self::new(self.name.clone(), xml + &self.xml[copied..])? };
        Ok(())
    }
}

fn apply(parts: &mut [Part], edit: &Edit, number: usize) -> Result<()> {
    if edit.new.contains(
        |letter| matches!(letter, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}'),
    ) {
        return Err(Error::ControlCharacter(number));
    }
    let as_given = [&edit.old, &edit.new].map(|text| text.trim_matches(['\r', '\n']).to_owned());
    let (old_words, old_structure) = without_marks(&edit.old)?;
    let (new_words, new_structure) = without_marks(&edit.new)?;
    for ([old, new], is_possible) in [(as_given, true), ([old_words, new_words], old_structure == new_structure)] {
        let mut found: Vec<_> = parts.iter().map(|part| part.find(&old)).collect();
        let mut indices = 0..;
        for starts in &mut found {
            starts.retain(|_| indices.next() == edit.occurrence || edit.occurrence.is_none());
        }
        match found.iter().map(Vec::len).sum() {
            0 => continue,
            count if count > 1 && !edit.everywhere => return Err(Error::Ambiguous(number, count)),
            _ if !is_possible => return Err(Error::ChangesStructure(number)),
            _ => {}
        }
        let differences = differences(&old, &new);
        return parts.iter_mut().zip(found).try_for_each(|(part, starts)| part.change(&starts, &differences, number));
    }
    Err(Error::NoMatch(number))
}

/// The file after the edits, which are made in order.
pub(crate) fn edited(bytes: &[u8], edits: &[Edit]) -> Result<Vec<u8>> {
    let mut package = Package::open(bytes)?;
    if package.numbered(PARTS[0], ".xml").is_empty() {
        return Err(Error::NotEditable);
    }
    let mut parts = Vec::new();
    for name in PARTS.map(|stem| package.numbered(stem, ".xml")).concat() {
        let xml = package.text(&name)?;
        parts.push(Part::new(name, xml)?);
    }
    for (index, edit) in edits.iter().enumerate() {
        apply(&mut parts, edit, index + 1)?;
    }
    let changed: HashMap<_, _> =
        parts.into_iter().filter(|part| part.is_changed).map(|part| (part.name, Some(part.xml))).collect();
    if changed.is_empty() { Ok(bytes.to_vec()) } else { package.with(&changed) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn part(runs: &[String]) -> Part {
        let run =
            |text: &String| format!("<w:r><w:rPr><w:b/></w:rPr><w:t>{}</w:t></w:r>", quick_xml::escape::escape(text));
        Part::new(String::new(), format!("\u{feff}<w:p>{}</w:p>", runs.iter().map(run).collect::<String>())).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_edit_across_runs_gives_the_text_that_was_asked_for(
            runs in prop::collection::vec("[ab<&é茶]{1,3}( [ab])?", 1..6),
            new in "[ab<&é茶 \t]{0,12}",
        ) {
            let mut parts = [part(&[&["X".to_owned()][..], &runs, &["Y".to_owned()]].concat())];
            let edit = Edit { old: format!("X{}", runs.concat()), new: format!("X{new}"), everywhere: false, occurrence: None };
            apply(&mut parts, &edit, 1).unwrap();
            let text: String = parts[0].letters.iter().map(|letter| letter.value).collect();
            prop_assert_eq!(text, format!("X{new}Y\n"));
            prop_assert_eq!(parts[0].xml.matches("<w:b/>").count(), runs.len() + 2);
        }

        #[test]
        fn no_markup_panics(xml in "(<w:[prt]>|</w:[prt]>|<w:tab/>|<w:del>|&amp;|&|é|<|<!\\[CDATA\\[){0,12}") {
            if let Ok(letters) = letters::of(&xml) {
                prop_assert!(letters.iter().all(|letter| xml.get(letter.range.clone()).is_some()));
            }
        }
    }
}
