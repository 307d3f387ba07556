//! From words to printed lines, and the phrases in them that wide gaps set apart.

use hayro::kurbo::Rect;

use super::direction::typed;
use super::words::Word;
use crate::text::is_right_to_left;

/// In ems. A wider gap parts two phrases.
const PHRASE_GAP: f64 = 1.05;
/// That holds for a narrower one between words that are not drawn one after the other.
const COLUMN_GAP: f64 = 0.6;
const MAX_JUSTIFIED_GAP: f64 = 2.5;
const MAX_MARKER_GAP: f64 = 3.5;
const BOXES: [char; 3] = ['☐', '☒', '☑'];
pub(super) const BULLETS: [char; 12] = ['•', '◦', '▪', '‣', '●', '○', '■', '·', '∙', '⁃', '➢', '❖'];

/// A page in one direction of its text.
pub(super) struct Frame {
    pub bounds: Rect,
    pub rules: Vec<Rect>,
    pub is_right_to_left: bool,
}

pub(super) struct Phrase {
    /// From left to right. There is at least one.
    pub words: Vec<Word>,
    pub left: f64,
    pub right: f64,
}

pub(super) struct Line {
    /// From left to right. There is at least one.
    pub phrases: Vec<Phrase>,
    pub base: f64,
    /// That of most of its letters.
    pub size: f64,
}

/// Whether a word opens an item of a list, as `•`, `3.` or `(b)` does.
pub(super) fn is_marker(word: &str) -> bool {
    let count = word.trim_start_matches('(').strip_suffix(['.', ')']).unwrap_or_default();
    let is_bullet = word.chars().count() == 1
        && (word.starts_with(BULLETS) || word.starts_with(BOXES) || word.starts_with(['-', '–', '*']));
    is_bullet
        || (!count.is_empty() && count.len() <= 3 && count.bytes().all(|byte| byte.is_ascii_digit()))
        || (count.len() == 1 && word.ends_with(')'))
}

impl Phrase {
    fn new(words: &[Word]) -> Self {
        let right = words.iter().map(|word| word.right).fold(f64::MIN, f64::max);
        Self { words: words.to_vec(), left: words[0].left, right }
    }

    pub fn text(&self, frame: &Frame) -> String {
        let mut text = self.words[0].text.clone();
        for [before, word] in self.words.array_windows() {
            // One word can be drawn in pieces, with other text between them.
            let touches = word.order.abs_diff(before.order) > 1
                && ((word.left - before.right) / word.size).abs() < 0.05
                && word.text.contains(is_right_to_left) == before.text.contains(is_right_to_left);
            text.extend([if touches { "" } else { " " }, &word.text]);
        }
        typed(text.replace("~~ ~~", " "), frame.is_right_to_left)
    }

    pub fn width(&self) -> f64 {
        self.right - self.left
    }
}

impl Line {
    fn new(mut words: Vec<Word>, frame: &Frame) -> Self {
        words.sort_by(|a, b| a.left.total_cmp(&b.left));
        words.dedup_by(|a, b| a.repeats(b));
        let longest = words.iter().max_by_key(|word| word.text.len()).unwrap_or(&words[0]);
        let (base, size) = (longest.base, longest.size);
        let gap = |a: &Word, b: &Word| (b.left - a.right) / a.size.min(b.size).max(0.7 * a.size.max(b.size));
        let (least, most) = words
            .array_windows()
            .map(|[a, b]| gap(a, b))
            .fold((f64::MAX, 0.0), |(least, most), gap| (gap.min(least), gap.max(most)));
        let is_justified = words.len() > 3
            && most < MAX_JUSTIFIED_GAP
            && most < 1.1 * least
            && words.iter().all(|word| word.text.contains(char::is_alphabetic));
        let height = base - 0.3 * size;
        let bars: Vec<_> =
            frame.rules.iter().filter(|rule| rule.y0 < height && height < rule.y1).map(|rule| rule.x0).collect();
        let is_an_item = is_marker(&words[0].text);
        let goes_on = |a: &Word, b: &Word| match gap(a, b) {
            _ if bars.iter().any(|bar| a.right <= *bar && *bar <= b.left) => false,
            gap if is_an_item && std::ptr::eq(a, &words[0]) => gap < MAX_MARKER_GAP,
            gap if a.text.chars().count() == 1 && a.text.starts_with(BOXES) => gap < MAX_MARKER_GAP,
            gap if a.text.chars().count() == 1
                && a.text.starts_with(['€', '$', '£'])
                && std::ptr::eq(a, &words[words.len() - 2]) =>
            {
                gap < 2.0 * MAX_MARKER_GAP
            }
            gap if a.order.abs_diff(b.order) > 1 => gap < COLUMN_GAP,
            // TeX stretches the space after a sentence most.
            gap if a.text.ends_with(['.', '?', '!']) && b.text.starts_with(char::is_uppercase) && gap < 3.2 * least => {
                gap < MAX_JUSTIFIED_GAP
            }
            gap => gap < PHRASE_GAP || is_justified,
        };
        Self { phrases: words.chunk_by(goes_on).map(Phrase::new).collect(), base, size }
    }

    /// How far it stands below `above`, in ems.
    pub fn leading(&self, above: &Self) -> f64 {
        (self.base - above.base) / self.size.max(above.size)
    }
}

/// From the top.
pub(super) fn of(mut words: Vec<Word>, frame: &Frame) -> Vec<Line> {
    words.sort_by(|a, b| a.base.total_cmp(&b.base));
    let mut lines = Vec::<Vec<Word>>::new();
    for word in words {
        let joins = |line: &&mut Vec<Word>| {
            // A small raised word can come first, and does not say where the line is.
            let anchor = line.iter().take(8).find(|other| other.size >= 0.85 * word.size).unwrap_or(&line[0]);
            let drop = word.base - anchor.base;
            let overlaps = |other: &Word| {
                word.base - other.base > 0.3 * word.size
                    && other.right.min(word.right) - other.left.max(word.left) > 0.3 * word.size
            };
            drop < (0.5 * word.size.max(anchor.size)).min(0.8 * word.size.min(anchor.size))
                && (drop < 0.01 || !line.iter().any(overlaps))
        };
        match lines.last_mut().filter(joins) {
            Some(line) => line.push(word),
            None => lines.push(vec![word]),
        }
    }
    lines.into_iter().map(|words| Line::new(words, frame)).collect()
}
