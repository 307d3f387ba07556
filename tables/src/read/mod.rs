//! From each kind of file to its tables.

mod database;
pub(crate) mod delimited;
mod json;

pub use database::{DATABASE_SIGNATURE, from_database};
use documents::workbook::Sheet;

use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::layout::Layout;
use crate::number::Mark;
use crate::table::Table;

fn some(tables: Vec<Table>) -> Result<Vec<Table>> {
    if tables.is_empty() { Err(Error::NoTable("it is empty".into())) } else { Ok(tables) }
}

/// The tables of a CSV, TSV, JSON or JSON Lines file, whose name ends in `extension`. Only those of JSON have `true`.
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
