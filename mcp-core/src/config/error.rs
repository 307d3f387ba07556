//! Why a config file could not be read.

use std::path::PathBuf;

/// Why a config file could not be read. A fault in one entry is no such error: that server alone fails.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The file could not be opened or decoded.
    #[error("cannot read the config {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: std::io::Error,
    },
    /// The file is not valid JSON, TOML or YAML.
    #[error("{}:{line}:{column}: {message}", path.display())]
    #[non_exhaustive]
    Syntax {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// The column, from 1.
        column: usize,
        /// What is wrong there.
        message: String,
    },
    /// The file is well-formed, but is no list of servers.
    #[error("{}: {message}", path.display())]
    #[non_exhaustive]
    Shape {
        /// The file.
        path: PathBuf,
        /// What was expected.
        message: String,
    },
}
