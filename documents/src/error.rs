//! Why a document gives no text, or takes no edit.

use serde::{Deserialize, Serialize};

pub(crate) const MAX_FILE_BYTES: u64 = 512 << 20;
pub(crate) const MAX_UNPACKED_BYTES: u64 = 1 << 30;
pub(crate) const MAX_TEXT_BYTES: usize = 128 << 20;
pub(crate) const MAX_MEMORY_BYTES: usize = 2 << 30;
pub(crate) const MAX_SECONDS: u64 = 120;

/// Each message follows the file's name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    /// It only starts as one does.
    #[error("is not a document")]
    NotADocument,
    #[error("is locked with a password")]
    Locked,
    #[error("has no text: its pages are scans or pictures, which need OCR")]
    Scan,
    #[error("is cut off: its end is missing")]
    Cut,
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("is too large: {0}")]
    TooLarge(String),
    #[error("took over {MAX_SECONDS} s to read")]
    Time,
    #[error("took over {} GiB of memory to read", MAX_MEMORY_BYTES >> 30)]
    Memory,
    #[error("could not be read: its parser ended with {0}")]
    Crashed(String),
    #[error("could not be read: {0}")]
    System(String),
    #[error("was not waited for")]
    GivenUp,
    #[error("is a document that cannot be edited; only DOCX and notebooks can")]
    NotEditable,
    /// The edit's number, from 1.
    #[error("does not have the oldText of edit {0}")]
    NoMatch(usize),
    #[error("has the oldText of edit {0} in {1} places. Add the words around it, or set replaceAll")]
    Ambiguous(usize, usize),
    #[error("cannot take edit {0}, which would join paragraphs or cells. Edit each by itself")]
    JoinsParagraphs(usize),
    #[error(
        "cannot take edit {0}, which changes a table's cells, a list or a heading's level. Only words can be changed"
    )]
    ChangesStructure(usize),
    #[error("cannot take edit {0}, which is inside a field that Word fills in, such as a date or a page number")]
    InField(usize),
    #[error("cannot hold the control character in edit {0}")]
    ControlCharacter(usize),
    #[error("can be edited only in its cells' sources, and not in their marks or outputs")]
    OutsideSources,
    #[error("is no workbook that can be read")]
    NoWorkbook,
    #[error("cannot be edited, since it is no XLSX. Save it as one first")]
    NoXlsx,
    #[error("cannot take this: {0}")]
    Cannot(String),
}

impl Error {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string().chars().take(200).collect())
    }

    /// Whether the file's content is the only cause.
    pub(crate) fn is_lasting(&self) -> bool {
        !matches!(self, Self::Time | Self::Memory | Self::Crashed(_) | Self::System(_) | Self::GivenUp)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::System(error.to_string())
    }
}

/// Returns early with [`Error::Cannot`].
macro_rules! cannot {
    ($($reason:tt)*) => { return Err($crate::error::Error::Cannot(format!($($reason)*))) };
}
pub(crate) use cannot;

pub(crate) type Result<T> = std::result::Result<T, Error>;
