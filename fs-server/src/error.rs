//! What can go wrong, in words that a small model can act on.

use std::io;
use std::path::{Path, PathBuf};

/// Why an operation failed. The message names the thing, the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The path is outside the allowed folders, hidden by a deny rule, or read-only.
    #[error("Access denied: {0}")]
    Denied(String),
    /// Nothing exists at this path.
    #[error("Not found: {}. Use list_directory or search_files to find the right path.", .0.display())]
    NotFound(PathBuf),
    /// The request cannot be carried out as it stands. Nothing was changed.
    #[error("{0}")]
    Refused(String),
    /// Another program wrote to this path during the change, which was therefore not made.
    #[error("Another program changed {} meanwhile, so it was left alone. Try again.", .0.display())]
    Contended(PathBuf),
    /// The operating system reported a failure.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder concerned.
        path: PathBuf,
        /// What the operating system said.
        source: io::Error,
    },
    /// The caller cancelled the operation.
    #[error("Cancelled.")]
    Cancelled,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns early with [`Error::Refused`].
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::error::Error::Refused(format!($($message)*))) };
}
pub(crate) use refuse;

/// Names the path in an I/O failure.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}
