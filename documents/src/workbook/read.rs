//! A workbook's values, as tables need them.

use serde::{Deserialize, Serialize};

use super::address::Address;
use super::book::{Book, Cell, Page, Value};
use super::evaluate::{Evaluator, rounded};
use super::formula::{self, Token};
use crate::error::Result;

/// What a cell's text stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CellKind {
    /// Text, or `TRUE` or `FALSE`.
    Text,
    /// A number, as Rust writes it.
    Number,
    /// A number from a formula that adds up the cells above it.
    Sum,
    /// An ISO date, with any time, or a time alone.
    Date,
    /// An error such as `#N/A`, or a formula that has no result.
    Fault,
}

/// One sheet's values.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sheet {
    /// As on its tab.
    pub name: String,
    /// Whether its tab is hidden.
    pub is_hidden: bool,
    texts: String,
    /// The row, column, kind and length of text of each cell.
    cells: Vec<(u32, u32, CellKind, usize)>,
}

impl Sheet {
    /// The cells that are not empty, row by row. Text that is merged over several rows is in each of them.
    pub fn cells(&self) -> impl Iterator<Item = (Address, CellKind, &str)> {
        self.cells.iter().scan(self.texts.as_str(), |rest, (row, column, kind, length)| {
            let text;
            (text, *rest) = rest.split_at_checked(*length)?;
            Some((Address { row: *row, column: *column }, *kind, text))
        })
    }
}

fn is_sum(cell: &Cell) -> bool {
    let formula = cell.formula.as_deref().filter(|formula| formula.starts_with("SU")).and_then(formula::tokens);
    match formula.as_deref() {
        Some([(Token::Function("SUBTOTAL"), _), .., (Token::Name(..), _), _]) => true,
        Some([(Token::Function("SUM" | "SUBTOTAL"), _), .., (Token::Reference(range), _), _]) => {
            let is_above = range.area.end().row < cell.at.row && range.area.rows().count() > 1;
            range.sheet.is_none() && range.area.columns() == (cell.at.column..=cell.at.column) && is_above
        }
        _ => false,
    }
}

fn shown(cell: &Cell, value: Option<Value>, book: &Book) -> (CellKind, String) {
    match value {
        Some(Value::Number(days))
            if cell.is_date
                && let Some(iso) = book.calendar.iso(days) =>
        {
            (CellKind::Date, iso)
        }
        Some(Value::Number(number)) => {
            (if is_sum(cell) { CellKind::Sum } else { CellKind::Number }, rounded(number).to_string())
        }
        Some(Value::Text(text)) => (CellKind::Text, text),
        Some(Value::Bool(truth)) => (CellKind::Text, truth.to_string().to_uppercase()),
        Some(Value::Error(error)) => (CellKind::Fault, error),
        Some(Value::Empty) | None => (CellKind::Fault, format!("={}", cell.formula.as_deref().unwrap_or_default())),
    }
}

/// The cells that merged text covers below its own, each with the index of that. A number would be counted twice.
fn covered(page: &Page) -> Vec<(Address, usize)> {
    let last_row = page.cells.last().map_or(0, |cell| cell.at.row);
    let find = |at: Address| page.cells.binary_search_by_key(&at, |cell| cell.at).ok();
    let mut covered = Vec::new();
    for area in page.merged.iter().filter(|area| area.columns().count() == 1) {
        let is_a_label =
            |index: &usize| page.cells[*index].is_date || matches!(page.cells[*index].value, Value::Text(_));
        let Some(index) = find(area.start()).filter(is_a_label) else { continue };
        let below = (area.start().row + 1..=area.end().row.min(last_row)).map(|row| Address { row, ..area.start() });
        covered.extend(below.filter(|at| find(*at).is_none()).map(|at| (at, index)));
    }
    covered
}

pub(crate) fn sheets(bytes: &[u8]) -> Result<Vec<Sheet>> {
    let book = Book::read(bytes)?;
    let evaluator = Evaluator::new(&book);
    let sheet = |(number, page): (usize, &Page)| {
        let mut sheet = Sheet { name: page.name.clone(), is_hidden: page.is_hidden, ..Sheet::default() };
        let mut places: Vec<_> = page.cells.iter().map(|cell| cell.at).zip(0..).chain(covered(page)).collect();
        places.sort();
        for (at, index) in places {
            let (kind, text) = shown(&page.cells[index], evaluator.cell(number, index), &book);
            sheet.cells.push((at.row, at.column, kind, text.len()));
            sheet.texts += &text;
        }
        sheet
    };
    Ok(book.pages.iter().enumerate().map(sheet).collect())
}
