//! Where in a grid its tables are: each one's header, its columns, and the rows that are data.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use documents::workbook::column_letters;

use crate::column::Reading;
use crate::grid::Grid;
use crate::number::Mark;
use crate::totals::Totals;

/// So many rows are looked at to find the header.
const FIRST_ROWS: usize = 60;
/// A grid with more gaps than this has them between the rows of one table.
const MAX_TABLES: usize = 12;
const MAX_FOOTNOTES: usize = 12;
const MAX_UNIT_LETTERS: usize = 12;
const NAMED_ROWS: usize = 3;

pub(crate) struct Layout {
    pub header: Option<usize>,
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    /// The rows above the header.
    pub title: Range<usize>,
    pub has_totals: bool,
    pub notes: Vec<String>,
}

/// A row in outline.
struct Shape {
    filled: usize,
    /// How many columns it reaches over, from the grid's first.
    extent: usize,
    figures: usize,
    /// It begins as `Account:` or `# a comment` does.
    is_remark: bool,
}

fn is_comment(text: &str) -> bool {
    text.starts_with("# ") || text.starts_with("##")
}

impl Shape {
    fn of(grid: &Grid, row: usize) -> Self {
        let first = grid.filled(row).next().map_or("", |(.., text)| text);
        let (filled, extent) = grid.filled(row).fold((0, 0), |(count, _), (column, ..)| (count + 1, column + 1));
        let figures = grid.filled(row).filter(|(_, kind, text)| Reading::of(*kind, text).is_figure()).count();
        let has_one_label = grid.filled(row).filter(|(.., text)| text.ends_with(':')).count() == 1;
        Self {
            filled,
            extent,
            figures,
            is_remark: (first.ends_with(':') && has_one_label) || (is_comment(first) && !first.starts_with("# of")),
        }
    }
}

/// Whether a row has figures that head their columns, as years, or dates above numbers, do.
fn heads_its_columns(grid: &Grid, row: usize, end: usize) -> bool {
    let below = |column: usize| {
        (row + 1..end.min(row + FIRST_ROWS))
            .map(move |row| grid.get(row, column))
            .map(|(kind, text)| Reading::of(kind, text))
    };
    let is_year = |reading: Reading| matches!(reading, Reading::Number(it) if (1900.0..2100.0).contains(&it.value(Mark::Point)) && it.value(Mark::Point).fract() == 0.0);
    let stands_out = |(column, kind, text)| match Reading::of(kind, text) {
        Reading::Text => below(column).filter(|it| it.is_figure()).count() * 2 > below(column).count(),
        Reading::Date(_) => below(column).any(|it| matches!(it, Reading::Number(_))),
        own => is_year(own) && !below(column).any(is_year),
    };
    grid.filled(row).filter(|cell| stands_out(*cell)).count() * 2 >= Shape::of(grid, row).figures.max(1)
}

/// The header if there is one, and the first row of data.
fn find_header(grid: &Grid, rows: &Range<usize>) -> (Option<usize>, usize) {
    let shapes: Vec<_> = rows.clone().take(FIRST_ROWS).map(|row| Shape::of(grid, row)).collect();
    let margin = rows.clone().take(FIRST_ROWS).filter_map(|row| Some(grid.filled(row).next()?.0)).min().unwrap_or(0);
    // A short table under a long heading must still win.
    let mut weights = BTreeMap::new();
    shapes.iter().for_each(|shape| *weights.entry(shape.extent).or_insert(0) += shape.filled * shape.filled);
    let extent = weights.into_iter().max_by_key(|(_, weight)| *weight).map_or(0, |(extent, _)| extent);
    let mut counts: Vec<_> = shapes.iter().filter(|shape| shape.extent == extent).map(|shape| shape.filled).collect();
    counts.sort_unstable();
    let usual = counts.get(counts.len() / 2).copied().unwrap_or(0);
    let is_full = |shape: &Shape| shape.extent >= extent && shape.filled * 2 > usual && !shape.is_remark;
    let follows_a_gap = |index: usize| index < shapes.len() && grid.follows_a_gap(rows.start + index);
    let Some(mut first) = shapes.iter().position(is_full) else { return (Some(rows.start), rows.start + 1) };
    // A heading of labels and values, or a title over one column, can be as wide as the table.
    let is_header = |index: &usize| {
        is_full(&shapes[*index])
            && shapes[*index].figures == 0
            && *index + 1 < shapes.len()
            && !follows_a_gap(index + 1)
    };
    if let Some(later) = (first + 1..shapes.len()).find(|index| follows_a_gap(*index)).filter(is_header) {
        let is_heading = later == first + 1 && (shapes[first].filled == 1 || shapes[later + 1].figures > 0);
        if is_heading
            || (shapes[first].figures > 0 && !heads_its_columns(grid, rows.start + first, rows.start + later))
            || shapes[later].filled > shapes[first].filled * 3 / 2
        {
            first = later;
        }
    }
    // A header may leave its last column unnamed.
    let above = first.checked_sub(1).filter(|above| {
        let Shape { filled, figures, is_remark, .. } = shapes[*above];
        figures == 0 && !is_remark && filled >= 2 && filled * 3 >= (extent - margin).min(usual + 1) * 2
    });
    let header = match shapes[first].figures {
        0 => Some(first),
        _ => above.or(heads_its_columns(grid, rows.start + first, rows.end).then_some(first)),
    };
    (header.map(|index| rows.start + index), rows.start + header.map_or(first, |index| index + 1))
}

/// Whether most of the first cells of a column are numbers or dates.
pub(crate) fn has_figures(grid: &Grid, rows: &[usize], column: usize) -> bool {
    let readings =
        rows.iter().take(FIRST_ROWS).map(|row| grid.get(*row, column)).map(|(kind, text)| Reading::of(kind, text));
    readings
        .filter(|reading| *reading != Reading::Missing)
        .map(|reading| if reading.is_figure() { 1 } else { -1 })
        .sum::<i32>()
        > 0
}

fn has_same_cells(grid: &Grid, a: usize, b: usize) -> bool {
    grid.filled(a).eq(grid.filled(b))
}

/// The row at which another table begins, after a gap: one that has words where this table has figures.
fn find_end(grid: &Grid, header: Option<usize>, rows: &Range<usize>) -> usize {
    let gaps: Vec<_> = (rows.start + 1..rows.end).filter(|row| grid.follows_a_gap(*row)).take(MAX_TABLES + 1).collect();
    let begins_a_table = |gap: &usize| {
        let above: Vec<_> = (rows.start..*gap).take(FIRST_ROWS).collect();
        let Some(own) = (*gap..rows.end - 1).take(2).find(|row| Shape::of(grid, *row).filled > 1) else { return false };
        let has_words =
            |(column, kind, text)| has_figures(grid, &above, column) && Reading::of(kind, text) == Reading::Text;
        Shape::of(grid, own).figures == 0
            && Shape::of(grid, own + 1).figures > 0
            && grid.filled(own).any(has_words)
            && header.is_none_or(|header| !has_same_cells(grid, header, own))
    };
    gaps.iter()
        .filter(|_| gaps.len() <= MAX_TABLES && gaps.len() * 2 <= rows.len())
        .copied()
        .find(begins_a_table)
        .unwrap_or(rows.end)
}

impl Layout {
    /// A grid that is all data.
    pub fn plain(grid: &Grid) -> Self {
        let (rows, columns) = ((0..grid.lines.len()).collect(), (0..grid.columns.len()).collect());
        Self { header: None, rows, columns, title: 0..0, has_totals: false, notes: Vec::new() }
    }

    /// The tables of a grid that a person may have laid out, from the top.
    pub fn find(grid: &Grid) -> Vec<Self> {
        let mut layouts = Vec::new();
        let mut rest = 0..grid.lines.len();
        while !rest.is_empty() {
            let (header, first) = find_header(grid, &rest);
            let end = find_end(grid, header, &(first..rest.end));
            let title = rest.start..header.unwrap_or(first);
            let mut layout = Self {
                header,
                rows: (first..end).collect(),
                columns: Vec::new(),
                title,
                has_totals: false,
                notes: Vec::new(),
            };
            layout.find_columns(grid);
            layout.leave_out_units(grid);
            layout.leave_out_remarks(grid);
            let (totals, doubted) = Totals::new(grid, &layout.rows, &layout.columns).find();
            layout.has_totals = !totals.is_empty();
            layout.leave_out(grid, totals, "totals");
            layout.leave_out_footnotes(grid);
            let doubted = doubted.into_iter().filter(|row| layout.rows.contains(row));
            layout.notes.extend(
                doubted.map(|row| {
                    format!("This may be a total or a balance, but is counted as data: {}.", grid.brief(row))
                }),
            );
            layout.note_the_shape(grid, (end < rest.end).then_some(end));
            layouts.push(layout);
            rest.start = end;
        }
        layouts
    }

    /// A box of figures beside the table, beyond an empty column, is no part of it.
    fn find_columns(&mut self, grid: &Grid) {
        let count = |column: usize| self.rows.iter().filter(|row| grid.columns[column].code(**row) != 0).count();
        let is_named = |column: usize| self.header.is_some_and(|header| grid.columns[column].code(header) != 0);
        let counts: Vec<_> = (0..grid.columns.len()).map(count).collect();
        self.columns = (0..grid.columns.len()).filter(|column| is_named(*column) || counts[*column] > 0).collect();
        let is_a_box = |rest: &[usize]| {
            rest.iter().all(|column| counts[*column] * 2 <= self.rows.len())
                || !rest.iter().any(|column| is_named(*column))
        };
        let edge = (1..self.columns.len())
            .find(|at| self.columns[*at] > self.columns[at - 1] + 1 && is_a_box(&self.columns[*at..]));
        if let Some(beside) = edge.filter(|_| self.header.is_some()).map(|at| self.columns.split_off(at)) {
            self.rows.retain(|row| self.columns.iter().any(|column| grid.columns[*column].code(*row) != 0));
            self.notes.push(format!(
                "The cells from column {} on lie beside the table, and are left out.",
                column_letters(beside[0] as u32)
            ));
        }
    }

    fn leave_out(&mut self, grid: &Grid, rows: BTreeSet<usize>, what: &str) {
        if !rows.is_empty() {
            self.rows.retain(|row| !rows.contains(row));
            let named: Vec<_> = rows.iter().take(NAMED_ROWS).map(|row| grid.brief(*row)).collect();
            let more = rows
                .len()
                .checked_sub(NAMED_ROWS)
                .filter(|more| *more > 0)
                .map_or(String::new(), |more| format!(" and {more} more"));
            self.notes.push(format!("Left out as {what}: {}{more}.", named.join(", ")));
        }
    }

    /// A row under the header that has only short words, such as `kg` or `$`, and only above figures.
    fn leave_out_units(&mut self, grid: &Grid) {
        let (Some(_), [first, rest @ ..]) = (self.header, &self.rows[..]) else { return };
        let is_a_unit = |(column, kind, text): (usize, _, &str)| {
            text.chars().count() <= MAX_UNIT_LETTERS
                && Reading::of(kind, text) == Reading::Text
                && has_figures(grid, rest, column)
        };
        if grid.filled(*first).all(is_a_unit) {
            self.leave_out(grid, [*first].into(), "units");
        }
    }

    /// Comments, and the header where it is repeated on each page.
    fn leave_out_remarks(&mut self, grid: &Grid) {
        let Some(first) = self.columns.first().copied() else { return };
        let heading = self.header.map_or("", |header| grid.get(header, first).1);
        let is_remark = |row: &usize| {
            let is_repeat =
                self.columns.len() > 1 && self.header.is_some_and(|header| has_same_cells(grid, header, *row));
            is_repeat || (is_comment(grid.get(*row, first).1) && grid.filled(*row).count() < self.columns.len())
        };
        let found = grid.rows_with(first, |_, text| text == heading || is_comment(text)).into_iter();
        let found = found.filter(|row| self.rows.binary_search(row).is_ok()).filter(is_remark).collect();
        self.leave_out(grid, found, "comments or repeated headers");
    }

    /// The last rows that have one text each, if they stand apart, or where the table has figures.
    fn leave_out_footnotes(&mut self, grid: &Grid) {
        let lone = |row: &usize| {
            let mut cells = grid.filled(*row).filter(|(column, ..)| self.columns.contains(column));
            cells.next().filter(|(_, kind, text)| cells.next().is_none() && !Reading::of(*kind, text).is_figure())
        };
        let count = self.rows.iter().rev().take(MAX_FOOTNOTES).take_while(|row| lone(row).is_some()).count();
        let (body, foot) = self.rows.split_at(self.rows.len() - count);
        let stands_apart = |row: &usize| {
            let follows_a_total = self.has_totals && self.rows.binary_search(&row.saturating_sub(1)).is_err();
            let is_spaced_out =
                body.len() > 1 && body.iter().skip(1).take(FIRST_ROWS).all(|row| grid.follows_a_gap(*row));
            (grid.follows_a_gap(*row) && !is_spaced_out)
                || follows_a_total
                || lone(row).is_some_and(|(column, ..)| has_figures(grid, body, column))
        };
        if let Some(first) = foot.iter().position(stands_apart).filter(|_| self.columns.len() > 1 && !body.is_empty()) {
            self.leave_out(grid, foot[first..].iter().copied().collect(), "notes");
        }
    }

    fn note_the_shape(&mut self, grid: &Grid, next_table: Option<usize>) {
        let Some(header) = self.header else {
            return self.notes.push("There is no header, so the columns are named by their letters.".to_owned());
        };
        let last_named = grid.filled(header).last().map_or(0, |(column, ..)| column);
        let beyond = self.columns.iter().find(|column| **column > last_named);
        if let Some(row) = beyond.and_then(|column| self.rows.iter().find(|row| grid.columns[*column].code(**row) != 0))
        {
            self.notes.push(format!(
                "Some rows have more cells than the header, first {}. Their values may be in the wrong columns.",
                grid.brief(*row)
            ));
        }
        if let Some(row) = self.title.clone().find(|row| grid.filled(*row).count() > self.columns.len().max(4) / 2) {
            self.notes.push(format!(
                "The header is row {}. What is above it is left out, such as {}.",
                grid.lines[header] + 1,
                grid.brief(row)
            ));
        }
        self.notes.extend(next_table.map(|row| format!("Another table begins at {}.", grid.brief(row))));
    }
}
