//! Workbooks as cells: reading their values, editing them in place, and making new ones.

mod address;
mod book;
mod cells;
mod create;
mod dates;
mod edit;
mod evaluate;
mod expression;
mod formula;
mod functions;
mod parts;
mod read;
mod results;
mod rows;
mod styles;

pub use address::{Address, column_letters};
pub use create::NewWorkbook;
pub(crate) use edit::edited;
pub use edit::{Formulas, Input, RowChanges, SheetEdit};
pub(crate) use parts::Parts;
pub(crate) use read::sheets;
pub use read::{CellKind, Sheet};
