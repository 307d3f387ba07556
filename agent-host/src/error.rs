//! What can go wrong.

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model failed.
    #[error(transparent)]
    Model(#[from] llm_backend::Error),
    /// Conversations or memory could not be read or written.
    #[error("{0}")]
    Storage(String),
    /// The request cannot be carried out.
    #[error("{0}")]
    Invalid(String),
    /// The work was cancelled.
    #[error("cancelled")]
    Cancelled,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Keeps the internal storage crate's types out of the public API.
pub(crate) fn stored<T>(result: Result<T, impl Into<store::Error>>) -> Result<T> {
    result.map_err(|error| Error::Storage(error.into().to_string()))
}
