//! Why serving failed.

/// Why a server could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The address could not be listened on.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// The address as it was given.
        address: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The address is reachable from other machines, and there is no bearer token.
    #[error("will not listen on {0} without a bearer token: set MCP_BEARER_TOKEN, or use 127.0.0.1")]
    Unprotected(std::net::SocketAddr),
    /// The `MCP_OAUTH_` variables cannot be followed.
    #[error("{0}")]
    OAuth(String),
    /// The transport failed.
    #[error("the connection failed: {0}")]
    Io(std::io::Error),
}
