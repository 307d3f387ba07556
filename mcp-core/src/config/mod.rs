//! Reads the MCP config file of any client.

mod dialect;
pub(crate) mod document;
mod entry;
mod env_file;
mod spec;
mod variables;

use std::path::{Path, PathBuf};

pub use self::spec::ServerSpec;
pub(crate) use self::spec::{Endpoint, OAuthClient, Program, Remote, RemoteKind};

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
    /// The file is not valid JSON or TOML.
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

/// A list of servers to connect to.
#[derive(Debug, Clone, Default)]
pub struct Config {
    servers: Vec<ServerSpec>,
}

impl Config {
    /// Reads a config in any supported dialect, and expands its variables from this process's environment.
    /// Disabled servers are left out.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::load_with(path, |name| std::env::var(name).ok())
    }

    /// Like [`load`](Self::load), with `variable` in place of the environment.
    pub fn load_with(path: impl AsRef<Path>, variable: impl Fn(&str) -> Option<String>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let document = document::read(path)?;
        let shape = |message| ConfigError::Shape { path: path.to_owned(), message };
        let (dialect, entries) = dialect::find_servers(path, &document).map_err(shape)?;
        let variables = variables::Variables::new(path, dialect, &document, &variable);
        let read = |(name, entry)| {
            let mut spec = entry::read(name, entry, &variables).filter(|_| !dialect::is_turned_off(&document, name))?;
            spec.exclude.extend(dialect::tools_turned_off(&document, name));
            Some(spec)
        };
        Ok(entries.into_iter().filter_map(read).collect())
    }

    /// The servers, in the order of the file.
    pub fn servers(&self) -> &[ServerSpec] {
        &self.servers
    }
}

/// A server replaces an earlier one of the same name.
impl Extend<ServerSpec> for Config {
    fn extend<I: IntoIterator<Item = ServerSpec>>(&mut self, servers: I) {
        for server in servers {
            match self.servers.iter_mut().find(|known| known.name == server.name) {
                Some(known) => *known = server,
                None => self.servers.push(server),
            }
        }
    }
}

impl FromIterator<ServerSpec> for Config {
    fn from_iter<I: IntoIterator<Item = ServerSpec>>(servers: I) -> Self {
        let mut config = Self::default();
        config.extend(servers);
        config
    }
}
