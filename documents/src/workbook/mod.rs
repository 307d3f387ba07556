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
mod operands;
mod parts;
mod read;
mod request;
mod results;
mod rows;
mod styles;

pub use address::{Address, column_letters};
pub use create::NewWorkbook;
pub use edit::Formulas;
pub(crate) use edit::edited;
pub(crate) use parts::Parts;
pub(crate) use read::sheets;
pub use read::{CellKind, Sheet};
pub use request::{Input, RowChanges, SheetEdit};
