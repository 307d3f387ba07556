//! From glyphs to words. Distances that are not in points are in ems.

use std::collections::BTreeMap;

use hayro::kurbo::Affine;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::drawing::Glyph;
use crate::text::is_right_to_left;

/// A wider gap is a space.
const WORD_GAP: f64 = 0.14;
/// Letters can be spaced out by this much.
const MAX_TRACKING: f64 = 0.45;
/// Lines whose directions differ by less are read together.
const ANGLE_STEP: f64 = std::f64::consts::PI / 12.0;
/// TeX draws an accent as a letter of its own.
const ACCENTS: [(char, char); 10] = [
    ('`', '\u{300}'),
    ('´', '\u{301}'),
    ('ˆ', '\u{302}'),
    ('˜', '\u{303}'),
    ('¯', '\u{304}'),
    ('˘', '\u{306}'),
    ('¨', '\u{308}'),
    ('˚', '\u{30a}'),
    ('ˇ', '\u{30c}'),
    ('¸', '\u{327}'),
];

#[derive(Clone)]
pub(super) struct Word {
    /// From left to right, whatever its script.
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub base: f64,
    pub size: f64,
    /// Its place among the words, as they are drawn.
    pub order: usize,
}

impl Word {
    /// How far it lies from `other` along the line. It is negative where they overlap.
    fn gap(&self, other: &Self) -> f64 {
        (other.left - self.right).max(self.left - other.right) / self.size.max(other.size)
    }

    fn shares_a_line(&self, other: &Self) -> bool {
        (self.base - other.base).abs() < 0.6 * self.size.max(other.size)
            && self.size.max(other.size) < 2.5 * self.size.min(other.size)
    }

    /// Some programs make bold by drawing twice.
    pub fn repeats(&self, other: &Self) -> bool {
        self.text == other.text && (self.left - other.left).abs().max((self.base - other.base).abs()) < 0.08 * self.size
    }
}

fn accent(text: &str) -> Option<char> {
    ACCENTS.iter().find(|(spacing, _)| text.chars().eq([*spacing])).map(|(_, combining)| *combining)
}

/// Each letter with its marks and accents.
fn clusters(letters: Vec<Word>) -> Vec<Word> {
    let mut clusters = Vec::<Word>::with_capacity(letters.len());
    let mut marks = String::new();
    let mut letters = letters.into_iter().peekable();
    while let Some(mut letter) = letters.next() {
        let middle = (letter.left + letter.right) / 2.0;
        let covers = |other: &Word| {
            (other.left..other.right).contains(&middle)
                && other.shares_a_line(&letter)
                && other.text.starts_with(char::is_alphabetic)
        };
        let mark = accent(&letter.text).map(String::from);
        let is_combining = !letter.text.is_ascii() && letter.text.chars().all(is_combining_mark);
        // Right-to-left text that is drawn from the left has a mark before its letter.
        let distance = |other: &Word| (middle - (other.left + other.right) / 2.0).abs();
        let precedes = letters.peek().is_some_and(|next| match is_combining {
            true => {
                next.text.starts_with(is_right_to_left)
                    && clusters.last().is_none_or(|last| last.text == " " || distance(next) < distance(last))
            }
            false => mark.is_some() && covers(next),
        });
        match clusters.last_mut() {
            _ if precedes => marks.push_str(&mark.unwrap_or(letter.text)),
            Some(last) if last.repeats(&letter) && letter.right > letter.left => {}
            Some(last)
                if (is_combining && last.text != " " && last.gap(&letter) < 1.0)
                    || (mark.is_some() && covers(last)) =>
            {
                last.text.push_str(&mark.unwrap_or(letter.text));
                last.right = if is_right_to_left(last.text.chars().next().unwrap_or(' ')) {
                    last.right
                } else {
                    last.right.max(letter.right)
                };
            }
            _ => {
                if !marks.is_empty() {
                    letter.text = letter.text.replace('ı', "i") + &std::mem::take(&mut marks);
                }
                clusters.push(letter);
            }
        }
    }
    clusters
}

fn joined(letters: &mut [Word], order: usize) -> Word {
    letters.sort_by(|a, b| a.left.total_cmp(&b.left));
    let largest = letters.iter().rev().max_by(|a, b| a.size.total_cmp(&b.size)).unwrap_or(&letters[0]);
    let mut word = Word { text: String::new(), left: letters[0].left, order, ..*largest };
    let mut was_raised = false;
    for letter in &*letters {
        let is_raised = letter.size < 0.9 * word.size && letter.base < word.base - 0.15 * word.size;
        let is_a_power = is_raised
            && !was_raised
            && !word.text.is_empty()
            && letter.text.starts_with(|first: char| first.is_ascii_digit() || "-−".contains(first));
        word.text.extend(is_a_power.then_some('^'));
        match letter.text.as_str() {
            text if text.is_ascii() => word.text.push_str(text),
            text if text.contains(is_right_to_left) => word.text.extend(text.nfc().collect::<String>().chars().rev()),
            text => word.text.extend(text.nfc()),
        }
        (word.right, was_raised) = (word.right.max(letter.right), is_raised);
    }
    word
}

fn words(letters: Vec<Word>) -> Vec<Word> {
    let (mut letters, mut words) = (clusters(letters), Vec::new());
    let goes_on = |a: &Word, b: &Word| {
        a.text != " " && b.text != " " && a.shares_a_line(b) && (-0.6..MAX_TRACKING).contains(&a.gap(b))
    };
    for run in letters.chunk_by_mut(goes_on).filter(|run| run[0].text != " ") {
        // A heading can be spaced out evenly. Single digits and signs with spaces between them are no word.
        let is_a_word = run.len() > 2
            && run.iter().filter(|letter| letter.text.starts_with(char::is_alphabetic)).count() * 2 > run.len();
        let tracking = run.windows(2).map(|pair| pair[0].gap(&pair[1])).fold(f64::MAX, f64::min).max(0.0);
        let limit = WORD_GAP + if is_a_word { tracking } else { 0.0 };
        for letters in run.chunk_by_mut(|a, b| a.gap(b) < limit) {
            words.push(joined(letters, words.len()));
        }
    }
    words
}

/// The words of each direction, the commonest first, with the turn that has put them upright.
pub(super) fn by_direction(glyphs: Vec<Glyph>) -> Vec<(Affine, Vec<Word>)> {
    let mut groups = BTreeMap::<i32, Vec<Glyph>>::new();
    let steps = (std::f64::consts::TAU / ANGLE_STEP).round() as i32;
    for glyph in glyphs {
        groups.entry(((glyph.angle / ANGLE_STEP).round() as i32).rem_euclid(steps)).or_default().push(glyph);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|glyphs| std::cmp::Reverse(glyphs.len()));
    let upright = |glyphs: Vec<Glyph>| {
        let mut angles: Vec<_> = glyphs.iter().map(|glyph| glyph.angle).collect();
        let turn = Affine::rotate(-*angles.select_nth_unstable_by(glyphs.len() / 2, f64::total_cmp).1);
        let letter = |Glyph { text, origin, advance, size, .. }| {
            let (start, end) = (turn * origin, turn * (origin + advance));
            Word { text, left: start.x.min(end.x), right: start.x.max(end.x), base: start.y, size, order: 0 }
        };
        (turn, words(glyphs.into_iter().map(letter).collect()))
    };
    groups.into_iter().map(upright).collect()
}
