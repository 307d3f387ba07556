//! Markdown, as the source of a new document.

mod blocks;
mod parse;

pub(crate) use blocks::{
    Align, Block, Look, Role, Span, Table, check_letters, column_widths, plain, power_length, title,
};
pub(crate) use parse::parse;
pub use parse::{TitledTable, tables_in};
