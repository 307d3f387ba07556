//! The edits of a whole table: sorting its rows, and renaming or dropping a column.

use documents::workbook::{Address, Input};

use super::{Edit, Reshaping};
use crate::catalog::Catalog;
use crate::column::{Column, Type};
use crate::error::{Error, Result};
use crate::grid::Kind;
use crate::output::{Rows, input};
use crate::sql::KeepGoing;
use crate::sql::statement::Statement;
use crate::sql::tokens::{Token, in_quotes};
use crate::value::fold;

/// A cell as its sheet has it.
fn as_it_is(column: &Column, row: usize) -> Input {
    match column.entries.get(column.codes[row]) {
        (Kind::Written | Kind::Text, text) if column.kind != Type::Bool && !text.is_empty() => Input::Text(text.into()),
        (Kind::Date, text) => Input::Date(text.into()),
        (Kind::Number | Kind::Sum, text) if let Ok(number) = text.parse() => Input::Number(number),
        _ => input(&column.shown_value(column.codes[row])),
    }
}

impl Edit {
    /// The cells of a sheet that a reshaping sets. A dropped column is emptied, so that no reference moves.
    pub(super) fn reshaped_cells(&self) -> Vec<(Address, Input)> {
        let table = &self.table;
        let at = |row, column| Address { row, column: self.position(column) };
        match &self.reshaping {
            None => Vec::new(),
            Some(Reshaping::Renamed(column, name)) => {
                Vec::from_iter(table.header_line.map(|row| (at(row, *column), Input::Text(name.clone()))))
            }
            Some(Reshaping::Dropped(column)) => {
                table.header_line.iter().chain(&table.lines).map(|row| (at(*row, *column), Input::Empty)).collect()
            }
            Some(Reshaping::Sorted(order)) => {
                let moved = order.iter().enumerate().filter(|(new, old)| new != *old);
                let cells = |(new, old): (usize, &usize)| {
                    let (line, old) = (table.lines[new], *old);
                    table
                        .columns
                        .iter()
                        .enumerate()
                        .map(move |(index, column)| (at(line, index), as_it_is(column, old)))
                };
                moved.flat_map(cells).collect()
            }
        }
    }

    /// Whether it moves cells to other rows, which a formula would not survive.
    pub fn sorts(&self) -> bool {
        matches!(self.reshaping, Some(Reshaping::Sorted(_)))
    }

    pub(super) fn reshaped_summary(&self) -> Option<String> {
        let name = |column: &usize| &self.table.columns[*column].name;
        let in_a_sheet = |words| if self.sheet().is_some() { words } else { "" };
        Some(match self.reshaping.as_ref()? {
            Reshaping::Sorted(order) => {
                format!(
                    "{} rows sorted.{}",
                    order.len(),
                    in_a_sheet(" Colours and other formats stay where they were.")
                )
            }
            Reshaping::Renamed(column, new) => format!("The column {} is renamed to {new}.", name(column)),
            Reshaping::Dropped(column) => {
                format!("The column {} is removed.{}", name(column), in_a_sheet(" Its place stays, empty."))
            }
        })
    }
}

impl Catalog {
    /// `None` unless the statement is `ALTER TABLE t` and then `ORDER BY …`, `RENAME a TO b` or `DROP a`.
    pub(super) fn reshaping(&self, sql: &str, statement: &Statement, keep_going: KeepGoing) -> Result<Option<Edit>> {
        let mut tokens = &statement.tokens[..];
        if let [rest @ .., last] = tokens
            && last.is(&[";"])
        {
            tokens = rest;
        }
        let [alter, _, name, verb, rest @ ..] = tokens else { return Ok(None) };
        let Some(entry) = self.called(&name.text).filter(|_| alter.is(&["ALTER"])) else { return Ok(None) };
        let table = &entry.table;
        let column = |name: &Token| {
            let found = table.columns.iter().position(|column| fold(&column.name) == fold(&name.text));
            found.ok_or_else(|| {
                Error::Sql(format!("no such column: {}. The tables are:\n{}", name.text, self.outline()))
            })
        };
        let refuse = |why: &str| Err(Error::Refused(format!("{why}, so nothing was changed.")));
        let reshaping = match &rest[usize::from(rest.len() > 1 && rest[0].is(&["COLUMN"]))..] {
            [_] if verb.is(&["DROP"]) && table.columns.len() == 1 => return refuse("That is the only column"),
            [old] if verb.is(&["DROP"]) => Reshaping::Dropped(column(old)?),
            [_, _, _] if verb.is(&["RENAME"]) && table.header_line.is_none() => {
                return refuse("The table has no header");
            }
            [old, _, new] if verb.is(&["RENAME"]) => Reshaping::Renamed(column(old)?, new.text.clone()),
            [_, .., last] if verb.is(&["ORDER"]) => {
                let terms = &sql[verb.span.start..last.span.end];
                let number = super::row_number(table);
                let query = format!("SELECT {number} FROM {} {terms}, {number}", in_quotes(&name.text));
                let mut rows = Rows::new(usize::MAX);
                self.query(&query, keep_going, &mut rows)?;
                let numbers: Vec<_> =
                    rows.values.iter().filter_map(|row| row[0].number()).map(|it| it as usize).collect();
                let first = numbers.iter().min().copied().unwrap_or(0);
                if numbers.is_sorted() || numbers.len() != table.lines.len() {
                    return refuse("The rows are in that order already");
                }
                Reshaping::Sorted(numbers.into_iter().map(|number| number - first).collect())
            }
            _ => return Ok(None),
        };
        Ok(Some(Edit { reshaping: Some(reshaping), ..Edit::blank(table.clone()) }))
    }
}
