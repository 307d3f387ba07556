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
    /// The settings file cannot be used.
    #[error("the settings in {}: {reason}", path.display())]
    #[non_exhaustive]
    Settings {
        /// The file.
        path: std::path::PathBuf,
        /// The place in it, and the cause.
        reason: String,
    },
    /// The options are wrong, or one is missing.
    #[error("{0}")]
    Usage(String),
    /// A config of servers cannot be read.
    #[error(transparent)]
    Config(#[from] mcp_core::ConfigError),
    /// The built-in file tools cannot serve a folder.
    #[error(transparent)]
    Files(#[from] fs_server::Error),
    /// A server failed.
    #[error(transparent)]
    Server(#[from] mcp_core::ClientError),
    /// Not one of the servers started.
    #[error("no server started; `agent-host doctor` says more")]
    NoServer,
    /// A file or a resource cannot go with a prompt.
    #[error("cannot attach {name}: {reason}")]
    #[non_exhaustive]
    Attachment {
        /// Its path or URI, as it was given.
        name: String,
        /// The cause.
        reason: String,
    },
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
