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
    #[error(
        "has no text: its pages are scans or pictures, which need OCR. To see a page, call read_media_file with its number as page"
    )]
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
    #[error("is a document that cannot be edited; only DOCX and notebooks can, and XLSX with edit_table")]
    NotEditable,
    /// How many it has.
    #[error("has no such page: its pages are 1 to {0}")]
    NoPage(usize),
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
