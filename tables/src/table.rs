//! One table: its columns, and where its cells are in their file.

use std::collections::HashSet;

use documents::workbook::column_letters;

use crate::column::{Column, Context, Convention, Survey, Type};
use crate::error::{Error, Result};
use crate::grid::{Grid, MAX_COLUMNS};
use crate::layout::Layout;
use crate::number::Mark;
use crate::value::{fold, quoted};

/// A table of a file.
pub struct Table {
    /// The name of its sheet, or its name in a database or a JSON object.
    pub part: Option<String>,
    pub(crate) columns: Vec<Column>,
    /// Each row's place in the file, from 0.
    pub(crate) lines: Vec<u32>,
    pub(crate) header_line: Option<u32>,
    /// Each column's place in the file.
    pub(crate) positions: Vec<u32>,
    pub(crate) title: String,
    pub(crate) has_totals: bool,
    /// What whoever uses it must know.
    pub(crate) notes: Vec<String>,
}

/// `name`, or one like it that is not among `taken`, which gets it.
pub(crate) fn unique(name: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.to_owned()].into_iter().chain(numbered).find(|name| taken.insert(fold(name).into_owned())).unwrap_or_default()
}

impl Table {
    fn new(
        grid: &mut Grid,
        layout: Layout,
        headings: &[String],
        part: Option<String>,
        usual_mark: Mark,
        is_last: bool,
    ) -> Self {
        let Layout { header, rows, columns, title, has_totals, notes } = layout;
        let lines: Vec<_> = rows.iter().map(|row| grid.lines[*row]).collect();
        let title: Vec<_> = title.flat_map(|row| grid.filled(row)).take(8).map(|(.., text)| text).collect();
        let title = if title.is_empty() { String::new() } else { quoted(&title.join(" ")) };
        let mut taken = HashSet::new();
        let mut surveyed = Vec::new();
        for column in columns.iter().copied() {
            let heading =
                header.map_or(headings.get(column).map_or("", String::as_str), |header| grid.get(header, column).1);
            let heading = heading.split_whitespace().collect::<Vec<_>>().join(" ");
            let name = unique(
                &if heading.is_empty() { column_letters(column as u32) } else { heading.replace(char::is_control, "") },
                &mut taken,
            );
            let cells = &mut grid.columns[column];
            let codes: Vec<_> = rows.iter().map(|row| cells.code(*row)).collect();
            let entries = if is_last { std::mem::take(cells).entries } else { cells.entries.clone() };
            surveyed.push((Survey::new(&codes, &entries), name, codes, entries));
        }
        let convention = Convention::shared(surveyed.iter().map(|(survey, ..)| survey.convention));
        let context = Context { convention, usual_mark, lines: &lines };
        Self {
            columns: surveyed
                .into_iter()
                .map(|(survey, name, codes, entries)| Column::new(name, codes, entries, survey, context))
                .collect(),
            header_line: header.map(|header| grid.lines[header]),
            positions: columns.into_iter().map(|column| column as u32).collect(),
            part,
            lines,
            title,
            has_totals,
            notes,
        }
    }

    pub(crate) fn all(mut grid: Grid, layouts: Vec<Layout>, part: Option<&str>, usual_mark: Mark) -> Vec<Self> {
        let count = layouts.len();
        let table =
            |(layout, number)| Self::new(&mut grid, layout, &[], part.map(str::to_owned), usual_mark, number == count);
        layouts.into_iter().zip(1..).map(table).filter(|table| !table.columns.is_empty()).collect()
    }

    /// A grid that is all data, under these headings.
    pub(crate) fn named(mut grid: Grid, headings: Vec<String>, part: Option<&str>) -> Result<Self> {
        if !(1..=MAX_COLUMNS).contains(&headings.len()) {
            return Err(Error::NoTable(format!(
                "a table has 1 to {MAX_COLUMNS} columns, and this has {}",
                headings.len()
            )));
        }
        grid.columns.resize_with(headings.len(), Default::default);
        let layout = Layout::plain(&grid);
        Ok(Self::new(&mut grid, layout, &headings, part.map(str::to_owned), Mark::Point, true))
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(Column::bytes).sum()
    }

    pub(crate) fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| fold(&column.name) == fold(name))
    }

    /// The rows of tables that have the same columns, each with its file's name. What one file shows of how
    /// dates and numbers are written settles the doubts in another.
    pub(crate) fn union(members: &[(&str, &Self)]) -> Result<Self> {
        let mut columns = Vec::new();
        for name in members.first().into_iter().flat_map(|(_, first)| &first.columns).map(|column| &column.name) {
            let parts: Vec<_> =
                members.iter().filter_map(|(file, table)| Some((*file, *table, table.column(name)?))).collect();
            let convention = Convention::shared(parts.iter().map(|(.., column)| column.shown));
            let again = |table: &Self, column: &Column, is_text| {
                let convention = if column.is_in_doubt {
                    convention
                } else {
                    Convention { mark: Some(column.mark), order: Some(column.order) }
                };
                column.read_again(Context { convention, usual_mark: column.mark, lines: &table.lines }, is_text)
            };
            let mut read: Vec<_> = parts.iter().map(|(_, table, column)| again(table, column, false)).collect();
            let mut kinds = read
                .iter()
                .map(|column| if column.kind == Type::Integer { Type::Real } else { column.kind })
                .filter(|kind| *kind != Type::Empty);
            let is_mixed = kinds.next().is_some_and(|first| kinds.any(|kind| kind != first));
            let notes = parts
                .iter()
                .zip(&read)
                .flat_map(|((file, ..), column)| column.notes.iter().map(move |note| format!("In {file}: {note}")));
            let mut notes: Vec<_> = notes.collect();
            if is_mixed {
                read = parts.iter().map(|(_, table, column)| again(table, column, true)).collect();
                notes.push(format!(
                    "{} is text, since the files differ in what it holds.",
                    crate::sql::identifier(name)
                ));
            }
            let mut joined = read.remove(0);
            read.iter().try_for_each(|column| joined.extend(column))?;
            notes.extend(
                joined.unit.contains(' ').then(|| format!("{} mixes {}.", crate::sql::identifier(name), joined.unit)),
            );
            joined.notes = notes;
            columns.push(joined);
        }
        let mut taken = columns.iter().map(|column| fold(&column.name).into_owned()).collect();
        columns.push(Column::of_labels(
            unique("file", &mut taken),
            members.iter().map(|(file, table)| (*file, table.lines.len())),
        )?);
        Ok(Self {
            part: None,
            columns,
            lines: members.iter().flat_map(|(_, table)| table.lines.iter().copied()).collect(),
            header_line: None,
            positions: Vec::new(),
            title: String::new(),
            has_totals: false,
            notes: members
                .iter()
                .flat_map(|(file, table)| table.notes.iter().map(move |note| format!("In {file}: {note}")))
                .collect(),
        })
    }
}
