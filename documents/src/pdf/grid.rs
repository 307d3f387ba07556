//! Lines whose phrases stand under each other, as a table. Each printed line is a row, so that no amount leaves its label.

use std::ops::Range;

use super::lines::{Frame, Line, Phrase};

/// In ems. A line that is further below begins something else.
const MAX_LEADING: f64 = 4.0;
const NEAR_LEADING: f64 = 2.6;
const WRAPPED_LEADING: f64 = 1.6;
/// So many lines of one phrase can stand between two rows.
const MAX_LONE_LINES: usize = 6;

/// Where each column has text, from left to right.
#[derive(Clone, Default)]
struct Columns(Vec<Range<f64>>);

/// The latest wide table. Rows that go on after a gap or a page's end are put under its header, since their columns
/// alone may tell a debit from a credit.
#[derive(Default)]
pub(super) struct Precedent {
    columns: Columns,
    /// Each heading, and where it starts.
    header: Vec<(f64, String)>,
}

impl Precedent {
    fn is_continued_by(&self, line: &Line) -> bool {
        let places: Vec<_> = line.phrases.iter().map(|phrase| self.columns.under(phrase)).collect();
        let has_digits = line
            .phrases
            .iter()
            .flat_map(|phrase| &phrase.words)
            .any(|word| word.text.contains(|letter: char| letter.is_ascii_digit()));
        has_digits
            && places.len() > 2
            && places.iter().all(|place| place.len() <= 1)
            && places.iter().filter(|place| place.is_empty()).count() <= 1
            && places.is_sorted_by(|a, b| a.end <= b.start)
    }

    fn header(&self, columns: &Columns) -> Vec<String> {
        let own = |column: &Range<f64>| {
            self.header.iter().filter(|(start, _)| column.contains(start)).map(|(_, text)| text.as_str()).collect()
        };
        columns.0.iter().map(own).collect()
    }
}

impl Columns {
    /// Those that `phrase` touches. Where it touches none, this is empty at its place.
    fn under(&self, phrase: &Phrase) -> Range<usize> {
        self.0.partition_point(|column| column.end < phrase.left)
            ..self.0.partition_point(|column| column.start <= phrase.right)
    }

    fn fits(&self, line: &Line, leading: f64) -> bool {
        let places: Vec<_> = line.phrases.iter().map(|phrase| self.under(phrase)).collect();
        let new = places.iter().filter(|place| place.is_empty()).count();
        let spanning = places.iter().filter(|place| place.len() > 1).count();
        let sharing = places.array_windows().filter(|[a, b]| !a.is_empty() && !b.is_empty() && b.start < a.end).count();
        leading < MAX_LEADING
            && spanning + sharing <= usize::from(self.0.len() > 2)
            && (leading < NEAR_LEADING || new * 2 <= places.len() && spanning + sharing == 0)
    }

    fn add(&mut self, line: &Line) {
        for phrase in &line.phrases {
            let place = self.under(phrase);
            match self.0.get_mut(place.clone()) {
                Some([]) => self.0.insert(place.start, phrase.left..phrase.right),
                Some([column]) => *column = column.start.min(phrase.left)..column.end.max(phrase.right),
                _ => {}
            }
        }
    }

    fn cells(&self, line: &Line, frame: &Frame) -> Vec<String> {
        let mut cells = vec![String::new(); self.0.len()];
        for phrase in &line.phrases {
            let cell = &mut cells[self.under(phrase).start.min(self.0.len() - 1)];
            cell.extend([if cell.is_empty() { "" } else { "  " }, &phrase.text(frame)]);
        }
        cells
    }
}

/// A short heading at the left of its column does not touch the numbers at its right, and the other way round.
fn join_headings_to_their_columns(rows: &mut [Vec<String>]) {
    let [header, body @ ..] = rows else { return };
    let mut column = 0;
    while column + 1 < header.len() {
        let is_only_a_heading = |column: usize| body.iter().all(|row| row[column].is_empty());
        let is_a_pair = |heading: usize, values: usize| is_only_a_heading(heading) && header[values].is_empty();
        if is_a_pair(column, column + 1) || is_a_pair(column + 1, column) {
            for row in body.iter_mut().chain([&mut *header]) {
                let next = row.remove(column + 1);
                row[column].push_str(&next);
            }
        }
        column += 1;
    }
}

/// Where a rule stands between all rows, words that run on in a cell are sure to belong to it.
fn join_wrapped_cells(rows: Vec<Vec<String>>, lines: &[Line], columns: &Columns, frame: &Frame) -> Vec<Vec<String>> {
    let middle = (columns.0[0].start + columns.0[0].end) / 2.0;
    let is_ruled = |[above, below]: &[Line; 2]| {
        frame
            .rules
            .iter()
            .any(|rule| rule.x0 < middle && middle < rule.x1 && above.base < rule.y0 && rule.y0 < below.base)
    };
    let runs_on = |index: usize| {
        let is_words = |cell: &String| {
            cell.is_empty()
                || cell.chars().filter(|letter| letter.is_alphabetic()).count()
                    > cell.chars().filter(char::is_ascii_digit).count()
        };
        let is_under_text =
            rows[index].iter().zip(&rows[index - 1]).all(|(cell, above)| cell.is_empty() || !above.is_empty());
        let has_no_amount = lines[index]
            .phrases
            .iter()
            .all(|phrase| !phrase.words[phrase.words.len() - 1].text.ends_with(|last: char| last.is_ascii_digit()));
        lines[index].leading(&lines[index - 1]) < WRAPPED_LEADING
            && rows[index].iter().all(is_words)
            && is_under_text
            && has_no_amount
    };
    let ruled: Vec<_> = [true].into_iter().chain(lines.array_windows().map(is_ruled)).collect();
    if ruled.iter().filter(|is_ruled| **is_ruled).count() < 2
        || !(1..rows.len()).all(|index| ruled[index] || runs_on(index))
    {
        return rows;
    }
    let mut joined = Vec::<Vec<String>>::new();
    for (row, is_ruled) in rows.into_iter().zip(ruled) {
        match joined.last_mut().filter(|_| !is_ruled) {
            Some(last) => last
                .iter_mut()
                .zip(row)
                .filter(|(_, more)| !more.is_empty())
                .for_each(|(cell, more)| cell.extend([" ", &more])),
            None => joined.push(row),
        }
    }
    joined
}

/// The table with which `lines` begin, as Markdown, and how many of them it takes.
pub(super) fn table(lines: &[Line], frame: &Frame, precedent: &mut Precedent) -> Option<(String, usize)> {
    let first = lines.first().filter(|line| line.phrases.len() > 1)?;
    let goes_on = precedent.is_continued_by(first);
    let mut columns = if goes_on { precedent.columns.clone() } else { Columns::default() };
    columns.add(first);
    let (mut count, mut full_rows) = (1, 1);
    for (index, [above, line]) in (1..).zip(lines.array_windows()) {
        let leading = line.leading(above);
        if let [lone] = &line.phrases[..] {
            let spanned = columns.under(lone).len();
            if leading >= NEAR_LEADING
                || index >= count + MAX_LONE_LINES
                || spanned == columns.0.len()
                || line.size > 1.15 * above.size
            {
                break;
            }
            count += usize::from(index == count && spanned == 1 && leading < WRAPPED_LEADING);
        } else if columns.fits(line, leading) {
            columns.add(line);
            (count, full_rows) = (index + 1, full_rows + 1);
        } else {
            break;
        }
    }
    if full_rows < 2 && !goes_on {
        return None;
    }
    let rows: Vec<_> = lines[..count].iter().map(|line| columns.cells(line, frame)).collect();
    let mut rows = join_wrapped_cells(rows, &lines[..count], &columns, frame);
    rows.splice(0..0, goes_on.then(|| precedent.header(&columns)));
    if first.phrases.len() > 3 && !goes_on && !rows[0].concat().contains(|letter: char| letter.is_ascii_digit()) {
        precedent.header = columns.0.iter().map(|column| column.start).zip(rows[0].iter().cloned()).collect();
        precedent.columns = columns;
    }
    join_headings_to_their_columns(&mut rows);
    rows.iter_mut().filter(|_| frame.is_right_to_left).for_each(|row| row.reverse());
    // Labels and their amounts have no header.
    let is_a_list = rows[0].len() == 2
        && rows[0][1].contains(|letter: char| letter.is_ascii_digit())
        && rows.iter().flatten().all(|cell| !cell.is_empty());
    Some((
        if is_a_list { rows.iter().map(|row| row.join("   ") + "\n").collect() } else { crate::text::table(&rows) },
        count,
    ))
}
