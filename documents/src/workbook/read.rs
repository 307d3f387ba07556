//! A workbook's values, as tables need them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::address::{Address, column_letters};
use super::book::{Book, Cell, Form, Page, Value};
use super::evaluate::Evaluator;
use super::formula::{self, Token};
use super::operands::rounded;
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
    /// What the formats of its numbers say, which their values do not.
    pub notes: Vec<String>,
    texts: String,
    /// The cells with a formula, in order.
    formulas: Vec<Address>,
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

    /// What its formulas come to.
    pub fn results(&self) -> impl Iterator<Item = (Address, &str)> {
        self.cells().filter(|(at, ..)| self.formulas.binary_search(at).is_ok()).map(|(at, _, text)| (at, text))
    }
}

fn notes(page: &Page) -> Vec<String> {
    let (mut durations, mut currencies) = (BTreeSet::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for cell in page.cells.iter().filter(|cell| matches!(cell.value, Value::Number(_))) {
        match cell.form {
            Form::Duration => _ = durations.insert(cell.at.column),
            Form::Money(sign) => _ = currencies.entry(cell.at.column).or_default().insert(sign.to_string()),
            Form::Plain | Form::Padded(_) => {}
        }
    }
    let durations = durations.into_iter().map(|column| {
        format!("Column {} has durations, counted in days. For hours, multiply by 24.", column_letters(column))
    });
    let mixed = currencies.into_iter().filter(|(_, signs)| signs.len() > 1).map(|(column, signs)| {
        format!(
            "Column {} mixes {}, which were not converted.",
            column_letters(column),
            Vec::from_iter(signs).join(" and ")
        )
    });
    durations.chain(mixed).collect()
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
        Some(Value::Number(number))
            if let Form::Padded(digits) = cell.form
                && number.fract() == 0.0
                && number >= 0.0 =>
        {
            (CellKind::Text, format!("{number:0digits$}", digits = usize::from(digits)))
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

/// The cells that merged text covers below its own, each with the index of that. A number would be counted twice,
/// unless it opens its row, as an id does.
fn covered(page: &Page) -> Vec<(Address, usize)> {
    let last_row = page.cells.last().map_or(0, |cell| cell.at.row);
    let find = |at: Address| page.cells.binary_search_by_key(&at, |cell| cell.at).ok();
    let mut covered = Vec::new();
    for area in page.merged.iter().filter(|area| area.columns().count() == 1) {
        let is_a_label = |index: &usize| {
            page.cells[*index].is_date
                || index.checked_sub(1).is_none_or(|before| page.cells[before].at.row < area.start().row)
                || matches!(page.cells[*index].value, Value::Text(_))
        };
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
        let formulas = page.cells.iter().filter(|cell| cell.formula.is_some()).map(|cell| cell.at).collect();
        let mut sheet = Sheet {
            name: page.name.clone(),
            is_hidden: page.is_hidden,
            notes: notes(page),
            formulas,
            ..Sheet::default()
        };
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
