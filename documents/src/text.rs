//! A document's text, with the places that divide it.

use serde::{Deserialize, Serialize};
use unicode_bidi::{BidiClass, bidi_class};

/// A cell shows these where it is merged with its neighbour.
pub(crate) const MERGED_ABOVE: &str = "↑";
pub(crate) const MERGED_LEFT: &str = "←";
const SCHEMES: [&str; 5] = ["", "http://", "https://", "mailto:", "tel:"];

/// A document as Markdown.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Text {
    /// Each page, sheet, slide or cell begins with a line such as `[Page 2]`.
    pub markdown: String,
    /// Sentences on what could not be read.
    pub gaps: Vec<String>,
    /// The offset and the name of each place, in order.
    places: Vec<(usize, String)>,
}

impl Text {
    /// The name of the page, sheet, slide or cell that has this byte.
    pub fn place_at(&self, offset: usize) -> Option<&str> {
        let after = self.places.partition_point(|(start, _)| *start <= offset);
        Some(&self.places[after.checked_sub(1)?].1)
    }

    /// Each place's name, and the bytes that it has with its mark.
    pub fn places(&self) -> impl Iterator<Item = (&str, std::ops::Range<usize>)> {
        let ends = self.places.iter().skip(1).map(|(start, _)| *start).chain([self.markdown.len()]);
        self.places.iter().zip(ends).map(|((start, name), end)| (name.as_str(), *start..end))
    }

    /// The Markdown without the marks of its pages.
    pub fn without_page_marks(&self) -> String {
        let pages = self.places().filter(|(name, _)| name.starts_with("Page "));
        let (mut text, mut done) = (String::new(), 0);
        for (name, bytes) in pages {
            text += &self.markdown[done..bytes.start];
            done = bytes.start + name.len() + "[]\n".len();
        }
        (text + &self.markdown[done..]).trim_start().to_owned()
    }

    pub(crate) fn begin(&mut self, place: String) {
        let place = place.replace(char::is_control, " ");
        self.add(&format!("[{place}]"));
        self.places.push((self.markdown.len() - place.len() - "[]\n".len(), place));
    }

    /// Adds a block, after an empty line.
    pub(crate) fn add(&mut self, block: &str) {
        let block = block.trim_end().trim_start_matches(['\r', '\n']);
        if !block.is_empty() {
            let gap = if self.markdown.is_empty() { "" } else { "\n" };
            self.markdown.extend([gap, &block.replace('\0', ""), "\n"]);
        }
    }
}

/// Markdown that shows `text` as it is, but for the spaces that begin a line.
pub fn as_markdown(text: &str) -> String {
    let mut markdown = String::new();
    for letter in text.split_inclusive('\n').flat_map(|line| line.trim_start_matches([' ', '\t']).chars()) {
        markdown.extend(letter.is_ascii_punctuation().then_some('\\').into_iter().chain([letter]));
    }
    markdown
}

pub(crate) fn check_box(is_ticked: bool) -> &'static str {
    if is_ticked { "☒" } else { "☐" }
}

/// Whether a link's words say where it leads.
pub(crate) fn is_own_address(words: &str, address: &str) -> bool {
    let words = words.trim().trim_end_matches('/');
    !words.is_empty()
        && address.trim_end_matches('/').strip_suffix(words).is_some_and(|scheme| SCHEMES.contains(&scheme))
}

pub(crate) fn is_right_to_left(letter: char) -> bool {
    letter >= '\u{590}' && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}

pub(crate) fn is_mostly_right_to_left(letters: impl Iterator<Item = char>) -> bool {
    letters
        .filter(|letter| letter.is_alphabetic())
        .map(|letter| if is_right_to_left(letter) { 1 } else { -1 })
        .sum::<i64>()
        > 0
}

/// A Markdown table, whose first row is its header.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut table = String::new();
    for (index, row) in rows.iter().enumerate() {
        for column in 0..if index == 0 { width } else { row.len().max(1) } {
            let lines = row.get(column).map_or("", String::as_str).lines().map(str::trim);
            let cell = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("<br>");
            table.extend(["| ", &cell.replace('|', "\\|"), " "]);
        }
        table.push_str("|\n");
        if index == 0 {
            table.extend([&"|---".repeat(width), "|\n"]);
        }
    }
    table
}
