//! Storage shared by this workspace's programs. It is internal: its API may change in any release.

mod database;
pub mod jobs;
#[cfg(feature = "vectors")]
pub mod vectors;

pub use database::{Database, data_folder, private_file, private_folder};
pub use rusqlite;

/// Why stored data could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened, or is from a newer release.
    #[error("cannot open {}: {reason}", path.display())]
    Open {
        /// The file.
        path: std::path::PathBuf,
        /// The cause.
        reason: String,
    },
    /// A query failed.
    #[error("the database failed: {0}")]
    Sql(rusqlite::Error),
    /// The request does not fit what is stored.
    #[error("{0}")]
    Refused(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

/// The result of a storage call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Milliseconds since 1970.
pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}
