//! A region as Markdown. A line is joined to the one above only where that was full.

use std::collections::BTreeMap;

use unicode_width::UnicodeWidthChar;

use super::columns::Region;
use super::grid;
use super::lines::{BULLETS, Frame, Line, is_marker};

/// Text that is so many times the usual size is a heading of the first, second or third level.
const HEADING_SIZES: [f64; 3] = [1.7, 1.35, 1.15];
const MAX_HEADING_BYTES: usize = 200;
/// These are in ems.
const USUAL_LEADING: f64 = 1.45;
const MAX_LEADING: f64 = 2.5;
const MIN_WRAPPED_WIDTH: f64 = 12.0;
const MAX_TILL_WIDTH: f64 = 30.0;
const MAX_INDENT: f64 = 4.0;

struct Writer<'a> {
    frame: &'a Frame,
    body_size: f64,
    /// Where a line ends that is full.
    edge: f64,
    /// Where several long lines end alike, as justified ones do.
    flush_ends: Vec<f64>,
    is_a_column: bool,
    markdown: String,
    /// Where the open lists' markers start, the outermost first.
    lists: Vec<f64>,
}

/// Where a line starts and ends, in the direction of reading.
fn extent(line: &Line, frame: &Frame) -> (f64, f64) {
    let (left, right) = (line.phrases[0].left, line.phrases[line.phrases.len() - 1].right);
    if frame.is_right_to_left { (-right, -left) } else { (left, right) }
}

fn is_wide(letter: char) -> bool {
    letter.width() == Some(2) && !('\u{ac00}'..='\u{d7af}').contains(&letter)
}

impl<'a> Writer<'a> {
    fn new(region: &Region, frame: &'a Frame, body_size: f64) -> Self {
        let extents: Vec<_> = region.lines.iter().map(|line| extent(line, frame)).collect();
        let start = extents.iter().map(|(start, _)| *start).fold(f64::MAX, f64::min);
        let mut ends: Vec<_> = extents.iter().map(|(_, end)| *end).collect();
        ends.sort_by(|a, b| b.total_cmp(a));
        // Where few lines are long, the page shows its other margin better than they do.
        let across = (frame.bounds.x0 + frame.bounds.x1) * if frame.is_right_to_left { -1.0 } else { 1.0 } - start;
        let third = ends.get(2).copied().filter(|third| region.is_a_column || *third - start > 0.7 * (across - start));
        let edge = third.unwrap_or(if region.is_a_column { ends[0] } else { across });
        let long = region.lines.iter().filter(|line| matches!(&line.phrases[..], [one] if one.words.len() > 3 && !one.words[one.words.len() - 1].text.ends_with(|last: char| last.is_ascii_digit())));
        let mut long_ends: Vec<_> = long.map(|line| extent(line, frame).1).collect();
        long_ends.sort_by(f64::total_cmp);
        let flush_ends =
            long_ends.chunk_by(|a, b| b - a < 0.1).filter(|alike| alike.len() > 3).map(|alike| alike[0]).collect();
        Self {
            frame,
            body_size,
            edge,
            flush_ends,
            is_a_column: region.is_a_column,
            markdown: String::new(),
            lists: Vec::new(),
        }
    }

    fn text(&self, line: &Line) -> String {
        let mut phrases: Vec<_> = line.phrases.iter().map(|phrase| phrase.text(self.frame)).collect();
        if self.frame.is_right_to_left {
            phrases.reverse();
        }
        phrases.join("   ")
    }

    fn first_word(&self, line: &'a Line) -> &'a super::words::Word {
        let words = &line.phrases[0].words;
        &words[if self.frame.is_right_to_left { words.len() - 1 } else { 0 }]
    }

    fn is_flush(&self, line: &Line) -> bool {
        self.flush_ends.iter().any(|end| (extent(line, self.frame).1 - end).abs() < 0.3 * line.size)
    }

    /// Whether `line` begins with a word for which `above` had no room.
    fn is_wrapped(&self, above: &'a Line, line: &'a Line) -> bool {
        let ([first], [second]) = (&above.phrases[..], &line.phrases[..]) else { return false };
        let ((start, end), word) = (extent(above, self.frame), self.first_word(line));
        let needed = if word.text.starts_with(is_wide) { 2.0 * line.size } else { word.right - word.left + line.size };
        // Rows of a receipt can be set with dots or blanks between a label and its amount.
        let ends_in_an_amount = |words: &[super::words::Word]| {
            let last =
                words.iter().rev().take(2).find(|word| word.text.contains(|letter: char| letter.is_ascii_digit()));
            last.is_some_and(|word| word.text.trim_end_matches(['.', ',']).contains(['.', ',']))
        };
        (end + needed > self.edge || (self.is_flush(above) && word.text.starts_with(char::is_lowercase)))
            && first.width() > MIN_WRAPPED_WIDTH * above.size
            && (extent(line, self.frame).0 - start).abs() < MAX_INDENT * line.size
            && (above.size - line.size).abs() < 0.12 * line.size
            && line.leading(above) < MAX_LEADING
            && !(is_marker(&word.text) && second.words.len() > 1)
            // A till's lines are all nearly full.
            && (self.is_a_column || first.width() > MAX_TILL_WIDTH * above.size || word.text.starts_with(|first: char| first.is_lowercase() || is_wide(first)))
            && !(ends_in_an_amount(&first.words) && ends_in_an_amount(&second.words))
    }

    fn run_on(&mut self, above: &Line, text: &str) {
        let mut last = self.markdown.chars().rev();
        match (last.next(), last.next()) {
            (Some('-'), Some(before)) if before.is_alphanumeric() => {
                // Only programs that justify text break words by themselves.
                if self.is_flush(above) && before.is_lowercase() && text.starts_with(char::is_lowercase) {
                    self.markdown.pop();
                }
            }
            (Some(last), _) if is_wide(last) && text.starts_with(is_wide) => {}
            _ => self.markdown.push(' '),
        }
        self.markdown.push_str(text);
    }

    fn begin(&mut self, text: &str, is_apart: bool) {
        self.markdown.extend([if is_apart { "\n\n" } else { "\n" }, text]);
    }

    fn add(&mut self, line: &'a Line, above: Option<&'a Line>, usual_leading: f64) {
        let text = self.text(line);
        let is_apart =
            above.is_none_or(|above| line.leading(above) > 1.2 * usual_leading || above.size > 1.12 * line.size);
        let (start, _) = extent(line, self.frame);
        let level = HEADING_SIZES.iter().position(|ratio| line.size >= ratio * self.body_size);
        if let Some(above) = above.filter(|above| !is_apart && self.is_wrapped(above, line)) {
            self.run_on(above, &text);
        } else if let Some(level) =
            level.filter(|_| text.len() < MAX_HEADING_BYTES && text.contains(char::is_alphabetic))
        {
            self.lists.clear();
            self.begin(&format!("{} {text}", "#".repeat(level + 1)), true);
        } else if let Some((marker, rest)) = text.split_once(' ').filter(|(marker, _)| is_marker(marker)) {
            let is_apart = is_apart
                && (self.lists.is_empty() || above.is_none_or(|above| line.leading(above) > 1.35 * usual_leading));
            self.lists.retain(|outer| *outer < start - 0.8 * line.size);
            let marker = if marker.starts_with(BULLETS) { "-" } else { marker };
            self.begin(&format!("{}{marker} {rest}", "  ".repeat(self.lists.len())), is_apart);
            self.lists.push(start);
        } else {
            self.lists.retain(|outer| *outer < start - 0.5 * line.size);
            self.begin(&text, is_apart);
        }
    }
}

/// `body_size` is that of most of the document's letters.
pub(super) fn markdown(region: &Region, frame: &Frame, body_size: f64, precedent: &mut grid::Precedent) -> String {
    let mut writer = Writer::new(region, frame, body_size);
    let wrapped = region.lines.array_windows().filter(|[above, line]| writer.is_wrapped(above, line));
    let mut leadings = BTreeMap::<u32, Vec<f64>>::new();
    wrapped.for_each(|[above, line]| leadings.entry(line.size.round() as u32).or_default().push(line.leading(above)));
    leadings.values_mut().for_each(|all| all.sort_by(f64::total_cmp));
    let usual_leading = |line: &Line| {
        let all = leadings.get(&(line.size.round() as u32)).filter(|all| all.len() > 2);
        all.map_or(USUAL_LEADING, |all| all[all.len() / 3].max(1.15))
    };
    let (mut rest, mut above) = (&region.lines[..], None);
    while let [line, others @ ..] = rest {
        if let Some((table, count)) = grid::table(rest, frame, precedent) {
            writer.lists.clear();
            writer.begin(table.trim_end(), true);
            (rest, above) = (&rest[count..], None);
        } else {
            writer.add(line, above, usual_leading(line));
            (rest, above) = (others, Some(line));
        }
    }
    writer.markdown
}
