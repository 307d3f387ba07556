//! Conversations in SQLite, written as they happen.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use store::Database;
use store::rusqlite::params;

use crate::conversation::Entry;
use crate::error::{Error, Result, stored};
use crate::{Conversation, clip};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE sessions (id TEXT PRIMARY KEY, title TEXT NOT NULL, folder TEXT NOT NULL, updated INTEGER NOT NULL);
    CREATE TABLE entries (
        session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, position INTEGER NOT NULL, entry TEXT NOT NULL,
        PRIMARY KEY (session, position)
    );
"];

/// Stored conversations. Several processes can share them; one at a time holds each.
#[derive(Clone)]
pub struct Sessions {
    database: Database,
    locks: PathBuf,
}

/// A stored conversation, in brief.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SessionInfo {
    /// What [`Sessions::resume`] takes.
    pub id: String,
    /// The start of its first request.
    pub title: String,
    /// The working folder in which it began.
    pub folder: PathBuf,
    /// The time of its last entry.
    pub updated: SystemTime,
}

/// Writes one conversation, and keeps others from writing to it.
pub(crate) struct Recorder {
    pub id: String,
    sessions: Sessions,
    lock: Option<File>,
}

fn working_folder() -> String {
    std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned()
}

impl Sessions {
    /// Opens or creates the store in `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        let database = stored(Database::open(&folder.join("sessions.sqlite"), MIGRATIONS))?;
        Ok(Self { database, locks: folder.join("locks") })
    }

    /// A new conversation, which is stored from its first entry on.
    pub fn start(&self) -> Conversation {
        let id = uuid::Uuid::new_v4().simple().to_string()[..12].to_owned();
        Conversation { recorder: Some(Recorder { id, sessions: self.clone(), lock: None }), ..Conversation::new() }
    }

    /// All of them, the latest first.
    pub fn list(&self) -> Result<Vec<SessionInfo>> {
        let connection = self.database.connection();
        let mut query = stored(
            connection.prepare("SELECT id, title, folder, updated FROM sessions ORDER BY updated DESC, rowid DESC"),
        )?;
        let rows = query.query_map([], |row| {
            let updated = UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>(3)?.unsigned_abs());
            Ok(SessionInfo { id: row.get(0)?, title: row.get(1)?, folder: row.get::<_, String>(2)?.into(), updated })
        });
        stored(rows.and_then(Iterator::collect))
    }

    /// The one id that starts with `prefix`.
    fn find(&self, prefix: &str) -> Result<String> {
        let mut ids =
            self.list()?.into_iter().map(|info| info.id).filter(|id| !prefix.is_empty() && id.starts_with(prefix));
        match (ids.next(), ids.next()) {
            (Some(id), None) => Ok(id),
            (None, _) => Err(Error::Invalid(format!("there is no conversation with the id `{prefix}`"))),
            _ => Err(Error::Invalid(format!("several conversations have an id that starts with `{prefix}`"))),
        }
    }

    fn lock(&self, id: &str) -> Result<File> {
        let path = self.locks.join(id);
        let file =
            store::private_file(&path).map_err(|error| Error::Storage(format!("{}: {error}", path.display())))?;
        match file.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => {
                Err(Error::Invalid(format!("the conversation {id} is open in another agent-host")))
            }
            // On a file system without locks, the entries' key still refuses a second writer.
            _ => Ok(file),
        }
    }

    /// A copy to read. What is added to it is not stored.
    pub fn read(&self, id: &str) -> Result<Conversation> {
        let (id, connection) = (self.find(id)?, self.database.connection());
        let mut query = stored(connection.prepare("SELECT entry FROM entries WHERE session = ? ORDER BY position"))?;
        let rows: Vec<String> = stored(query.query_map([&id], |row| row.get(0)).and_then(Iterator::collect))?;
        let entries = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>();
        let entries = entries.map_err(|error| Error::Storage(format!("the conversation {id} is damaged: {error}")))?;
        Ok(Conversation { entries, ..Conversation::new() })
    }

    /// Opens a conversation to go on with it. The start of its id is enough.
    pub fn resume(&self, id: &str) -> Result<Conversation> {
        let id = self.find(id)?;
        let lock = Some(self.lock(&id)?);
        let conversation = self.read(&id)?;
        let began_in = self.list()?.into_iter().find(|info| info.id == id).map(|info| info.folder);
        let moved_from = began_in.filter(|folder| *folder != Path::new(&working_folder()));
        Ok(Conversation { moved_from, recorder: Some(Recorder { id, sessions: self.clone(), lock }), ..conversation })
    }

    /// Deletes a conversation for good.
    pub fn delete(&self, id: &str) -> Result<()> {
        let id = self.find(id)?;
        let _lock = self.lock(&id)?;
        stored(self.database.connection().execute("DELETE FROM sessions WHERE id = ?", [&id]))?;
        let _ = std::fs::remove_file(self.locks.join(&id));
        stored(self.database.scrub())
    }
}

impl Recorder {
    pub fn append(&mut self, position: usize, entry: &Entry) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(self.sessions.lock(&self.id)?);
        }
        let title = match entry {
            Entry::User { text, .. } => clip(text.trim().lines().next().unwrap_or_default(), 100),
            _ => "",
        };
        let json = serde_json::to_string(entry).map_err(|error| Error::Storage(error.to_string()))?;
        stored(self.sessions.database.write(|sql| {
            let touch = "INSERT INTO sessions VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET updated = excluded.updated";
            sql.execute(touch, params![self.id, title, working_folder(), store::now()])?;
            sql.execute("INSERT INTO entries VALUES (?, ?, ?)", params![self.id, position as i64, json])?;
            Ok(())
        }))
    }
}
