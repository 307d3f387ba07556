//! What an edit of a sheet asks for.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::address::Address;

/// What a cell is to hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Input {
    Empty,
    Number(f64),
    /// It is never a formula.
    Text(String),
    /// As [`CellKind::Date`](super::CellKind::Date) has it.
    Date(String),
    Bool(bool),
    /// Without its `=`.
    Formula(String),
}

/// Rows to remove from a table, and to add at its end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RowChanges {
    /// The table's rows, without its header and totals.
    pub rows: Range<u32>,
    /// Its columns, with any new ones.
    pub columns: Range<u32>,
    /// In order.
    pub removed: Vec<u32>,
    /// Each one's columns and values. Any other of its cells is empty, or has the formula of the cell above.
    pub added: Vec<Vec<(u32, Input)>>,
}

/// An edit of one sheet. Its addresses are those before the edit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SheetEdit {
    /// The sheet's exact name.
    pub sheet: String,
    /// The cells to set, with those of new columns.
    pub cells: Vec<(Address, Input)>,
    /// The cell with the heading of each new column, from left to right.
    pub new_headings: Vec<Address>,
    /// What happens to the rows.
    pub rows: RowChanges,
}
