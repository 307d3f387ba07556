//! What the user has approved for more than one call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use store::Database;

use crate::error::{Error, Result, stored};

const MIGRATIONS: &[&str] =
    &["CREATE TABLE permissions (folder BLOB NOT NULL, permission TEXT NOT NULL, PRIMARY KEY (folder, permission));"];

/// Calls that run without a question.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants explain their fields")]
pub enum Permission {
    /// Those of the tool that `server` calls `name`.
    Tool { server: String, name: String },
    /// Those that name this file with secrets.
    Secret { server: String, path: String },
    /// The commands that run one program, and have these first words.
    FirstWords { words: String },
    /// This very command.
    Command { line: String },
}

impl std::fmt::Display for Permission {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tool { server, name } => write!(out, "the tool {name} of {server}"),
            Self::Secret { path, .. } => write!(out, "the secrets in {path}"),
            Self::FirstWords { words } => write!(out, "commands that begin with `{words}`"),
            Self::Command { line } => write!(out, "the command `{line}`"),
        }
    }
}

/// One folder's permissions. Those that are kept lie in the user's data folder, where no project can put any.
#[derive(Clone, Default)]
pub struct Permissions {
    for_now: Arc<Mutex<HashSet<Permission>>>,
    /// The database's path, and the folder's real one.
    place: Option<(PathBuf, Vec<u8>)>,
}

impl Permissions {
    pub(crate) fn new(data_folder: &Path, folder: &Path) -> Self {
        let real = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        let place = (data_folder.join("permissions.sqlite"), real.into_os_string().into_encoded_bytes());
        Self { place: Some(place), ..Self::default() }
    }

    /// Those that are kept for the folder, the oldest first.
    pub fn kept(&self) -> Result<Vec<Permission>> {
        let Some((path, folder)) = self.place.as_ref().filter(|(path, _)| path.exists()) else { return Ok(Vec::new()) };
        let database = stored(Database::open(path, MIGRATIONS))?;
        let connection = database.connection();
        let mut query =
            stored(connection.prepare("SELECT permission FROM permissions WHERE folder = ? ORDER BY rowid"))?;
        let rows: Vec<String> = stored(query.query_map([folder], |row| row.get(0)).and_then(Iterator::collect))?;
        let parsed = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>();
        parsed.map_err(|error| Error::Storage(format!("{} is damaged: {error}", path.display())))
    }

    /// Those that last until this program exits.
    pub fn for_now(&self) -> Vec<Permission> {
        let mut all: Vec<_> = self.for_now.lock().iter().cloned().collect();
        all.sort_by_key(ToString::to_string);
        all
    }

    /// Takes one back, however long it was to last.
    pub fn remove(&self, permission: &Permission) -> Result<()> {
        self.for_now.lock().remove(permission);
        self.write("DELETE FROM permissions WHERE folder = ? AND permission = ?", permission)
    }

    fn write(&self, sql: &str, permission: &Permission) -> Result<()> {
        let Some((path, folder)) = &self.place else { return Ok(()) };
        let json = serde_json::to_string(permission).map_err(|error| Error::Storage(error.to_string()))?;
        stored(stored(Database::open(path, MIGRATIONS))?.connection().execute(sql, (folder, json))).map(drop)
    }

    /// A database that cannot be read grants nothing.
    pub(crate) fn has(&self, permission: &Permission) -> bool {
        self.for_now.lock().contains(permission) || self.kept().is_ok_and(|kept| kept.contains(permission))
    }

    pub(crate) fn grant(&self, permission: Permission) {
        self.for_now.lock().insert(permission);
    }

    /// If it cannot be stored, it lasts for now.
    pub(crate) fn keep(&self, permission: Permission) -> Result<()> {
        let outcome = self.write("INSERT OR IGNORE INTO permissions VALUES (?, ?)", &permission);
        if outcome.is_err() || self.place.is_none() {
            self.grant(permission);
        }
        outcome
    }
}
