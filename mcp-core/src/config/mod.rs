//! Reads the MCP config file of any client.

mod claude_code;
mod command_line;
mod dialect;
pub(crate) mod document;
mod entry;
mod env_file;
mod error;
mod filter;
mod goose;
mod spec;
mod tool_glob;
mod variables;

use std::path::Path;

pub use self::error::ConfigError;
pub use self::spec::ServerSpec;
pub(crate) use self::spec::{Endpoint, OAuthClient, OwnCredentials, Program, Remote, RemoteKind};
pub(crate) use self::tool_glob::as_prefix;
pub use self::tool_glob::{BadGlob, ToolGlob};

/// A list of servers to connect to.
#[derive(Debug, Clone, Default)]
pub struct Config {
    servers: Vec<ServerSpec>,
    /// The names of those that the file turns off.
    disabled: Vec<String>,
}

impl Config {
    /// Reads a config in any supported dialect, and expands its variables from this process's environment.
    /// Disabled servers are left out.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::load_with(path, |name| std::env::var(name).ok())
    }

    /// Like [`load`](Self::load), with `variable` in place of the environment.
    pub fn load_with(path: impl AsRef<Path>, variable: impl Fn(&str) -> Option<String>) -> Result<Self, ConfigError> {
        Self::read(path.as_ref(), &std::env::current_dir().unwrap_or_default(), &variable)
    }

    /// Like [`load`](Self::load), for work in `folder` and not in this process's own. Programs start there, and it is
    /// the project that a user-level file applies to.
    pub fn load_for(path: impl AsRef<Path>, folder: &Path) -> Result<Self, ConfigError> {
        let mut config = Self::read(path.as_ref(), folder, &|name| std::env::var(name).ok())?;
        for server in &mut config.servers {
            if let Endpoint::Program(program) = &mut server.endpoint {
                program.cwd.get_or_insert_with(|| folder.to_owned());
            }
        }
        Ok(config)
    }

    fn read(path: &Path, here: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, ConfigError> {
        let mut document = document::read(path)?;
        let is_goose = goose::is_its_config(&document);
        if is_goose {
            document = goose::servers(path, &document, variable)?;
        }
        let shape = |message| ConfigError::Shape { path: path.to_owned(), message };
        let (dialect, entries) = dialect::find_servers(path, here, &document).map_err(shape)?;
        let dialect = if is_goose { dialect::Dialect::Literal } else { dialect };
        let variables = variables::Variables::new(path, here, dialect, &document, variable);
        let claude_code = claude_code::Settings::beside(path, here)?;
        let mut config = Self::default();
        for (name, entry) in entries {
            let is_off = dialect::is_turned_off(&document, here, name) || claude_code.turns_off(name);
            match entry::read(name, entry, &variables).filter(|_| !is_off) {
                Some(mut spec) => {
                    spec.filter.exclude.extend(dialect::tools_turned_off(&document, name));
                    spec.filter.exclude.extend(claude_code.denied_tools(name));
                    config.extend([spec]);
                }
                None => config.disable(name),
            }
        }
        Ok(config)
    }

    fn disable(&mut self, name: &str) {
        self.servers.retain(|server| server.name != name);
        self.disabled.push(name.to_owned());
    }

    /// Lays a later file over this one. Its servers replace those of the same name, and those that it disables go.
    pub fn merge(&mut self, later: Self) {
        for name in &later.disabled {
            self.disable(name);
        }
        self.extend(later.servers);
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
