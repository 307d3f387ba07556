//! Reading, writing and editing PDFs, Office files, notebooks and saved mail.
//!
//! Parsers of these formats can abort or loop, so each file is read by a child process under limits. The child is the
//! running program itself, which needs to do nothing for that: see `child`. New files are made from Markdown, in this process.

mod cache;
mod child;
mod draft;
mod error;
mod extent;
mod extract;
mod kind;
mod markup;
pub mod notebook;
mod package;
mod pdf;
mod reader;
mod symbols;
mod text;
mod typeset;
mod word;
pub mod workbook;
mod xml;

pub use child::{
    KeepWaiting, append_to_word, attachments, edit_workbook, extent, is_made_here, join_pdfs, read, read_workbook,
    render_page, revise_word, word_stretches,
};
pub use error::Error;
pub use extent::Extent;
pub use kind::{Kind, SAMPLE_BYTES};
pub use markup::{TitledTable, tables_in};
pub use pdf::Rendered;
pub use reader::Reader;
pub use text::{Text, as_markdown};
pub use typeset::new_pdf;
pub use word::new_word;

/// The program that a new file names as its maker.
const MAKER: &str = "fs-server";
