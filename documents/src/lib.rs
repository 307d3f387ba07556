//! The text of PDFs, Office files and notebooks.
//!
//! Parsers of these formats can abort or loop, so each file is read by a child process under limits. The child is the
//! running program itself, which needs to do nothing for that: see `child`.

mod cache;
mod child;
mod error;
mod extent;
mod extract;
mod kind;
pub mod notebook;
mod package;
mod reader;
mod text;
mod word;
pub mod workbook;
mod xml;

pub use child::{KeepWaiting, edit_word, edit_workbook, extent, read, read_workbook};
pub use error::Error;
pub use extent::Extent;
pub use kind::{Kind, SAMPLE_BYTES};
pub use reader::Reader;
pub use text::Text;
pub use word::edit::Edit;
