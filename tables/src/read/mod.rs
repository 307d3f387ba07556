//! From each kind of file to its tables.

mod database;
pub(crate) mod delimited;
mod json;
mod log;

pub use database::{DATABASE_SIGNATURE, from_database};
use documents::workbook::Sheet;

use crate::error::{Error, Result};
use crate::grid::{Grid, Kind};
use crate::layout::Layout;
use crate::number::Mark;
use crate::table::Table;
use crate::value::Value;

const SAMPLE_LINES: usize = 50;

fn some(tables: Vec<Table>) -> Result<Vec<Table>> {
    if tables.is_empty() { Err(Error::NoTable("it is empty".into())) } else { Ok(tables) }
}

/// Whether a text is lines of words, and not rows of cells. Commas alone prove little, since logs have them in their times.
fn is_a_log(text: &str, extension: &str) -> bool {
    let lines = || text.lines().filter(|line| !line.trim().is_empty()).take(SAMPLE_LINES);
    let have = |is_in: &dyn Fn(&str) -> bool| lines().filter(|line| is_in(line)).count() * 2 > lines().count();
    let delimiter = delimited::delimiter(text);
    let is_parted = have(&|line| line.contains(char::from(delimiter)));
    let is_wordy = have(&|line| line.split(' ').count() > 2 && line.split(' ').count() > line.split(',').count());
    match extension {
        "csv" | "tsv" => false,
        _ if extension == "log" || extension.parse::<u16>().is_ok() => !is_parted || (is_wordy && delimiter == b','),
        _ => is_wordy && !is_parted,
    }
}

/// The tables of a CSV, TSV, JSON or JSON Lines file or of a log, whose name ends in `extension`. All but those of CSV and
/// TSV have `true`.
pub fn from_text(text: &str, extension: &str) -> Result<(Vec<Table>, bool)> {
    let extension = extension.to_lowercase();
    let start = text.trim_start();
    let is_named_json = ["json", "jsonl", "ndjson"].contains(&extension.as_str());
    if is_named_json || (start.starts_with(['[', '{']) && !["csv", "tsv"].contains(&extension.as_str())) {
        match json::tables(text) {
            Err(Error::Json(_)) if !is_named_json => {}
            tables => return Ok((some(tables?)?, true)),
        }
    }
    if start.starts_with('<')
        && start.get(..200).unwrap_or(start).contains('>')
        && !["csv", "tsv"].contains(&extension.as_str())
    {
        return Err(Error::NoTable("it is HTML or XML. Save it as CSV or XLSX".into()));
    }
    if !start.is_empty() && is_a_log(text, &extension) {
        return Ok((vec![log::table(text)?], true));
    }
    let (grid, delimiter) = delimited::grid(text)?;
    let layouts = Layout::find(&grid);
    Ok((some(Table::all(grid, layouts, None, if delimiter == b';' { Mark::Comma } else { Mark::Point }))?, false))
}

/// The tables of a workbook.
pub fn from_sheets(sheets: Vec<Sheet>) -> Result<Vec<Table>> {
    let mut tables = Vec::new();
    for sheet in sheets {
        let mut grid = Grid::default();
        sheet.cells().try_for_each(|(at, kind, text)| grid.set(at.row, at.column as usize, kind.into(), text))?;
        let mut layouts = Layout::find(&grid);
        layouts
            .iter_mut()
            .filter(|_| sheet.is_hidden)
            .for_each(|layout| layout.notes.push(format!("The sheet {} is hidden.", sheet.name)));
        layouts.iter_mut().for_each(|layout| layout.notes.extend(sheet.notes.iter().cloned()));
        tables.extend(Table::all(grid, layouts, Some(&sheet.name), Mark::Point));
    }
    some(tables)
}

/// A table of values that a program has. In the columns that are `written`, a text may spell a number or a date.
pub fn from_rows(headings: Vec<String>, written: &[usize], rows: impl Iterator<Item = Vec<Value>>) -> Result<Table> {
    let mut grid = Grid::default();
    for (line, row) in (0..).zip(rows) {
        grid.add_row(line);
        for (column, value) in row.iter().enumerate() {
            let kind = match value {
                Value::Integer(_) | Value::Real(_) => Kind::Number,
                Value::Text(_) if !written.contains(&column) => Kind::Text,
                _ => Kind::Written,
            };
            grid.set(line, column, kind, &value.to_string())?;
        }
    }
    Table::named(grid, headings, None)
}
