//! Why a file gives no table, or a statement no result.

/// Each message can stand alone, after the file's name where it is about a file.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("it has no table: {0}")]
    NoTable(String),
    #[error("it is too large: {0}")]
    TooLarge(String),
    #[error("the quote that opens in line {0} is never closed")]
    OpenQuote(usize),
    #[error("it is not valid JSON: {0}")]
    Json(String),
    #[error("the database cannot be read: {0}")]
    Database(rusqlite::Error),
    /// With the tables and columns that there are.
    #[error("The SQL failed: {0}")]
    Sql(String),
    #[error("{0}")]
    Refused(String),
    #[error("The SQL was stopped after {0} s. Narrow it, or join on plain columns.")]
    Time(u64),
    #[error("The SQL was stopped at {0} MiB of memory. Narrow it.")]
    Memory(u64),
    #[error("Cancelled.")]
    Cancelled,
    #[error("The file {0}.")]
    Workbook(#[from] documents::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
