//! Writing one conversation to the store, as it happens.

use std::fs::File;
use std::path::{Path, PathBuf};

use plumbing::text::clip;
use store::Database;
use store::rusqlite::{Transaction, params};

use super::entry::Entry;
use crate::error::{Error, Result, stored};

/// Writes one conversation, and keeps others from writing to it.
pub(crate) struct Recorder {
    pub id: String,
    /// The folder that its work is in.
    pub folder: PathBuf,
    pub database: Database,
    pub locks: PathBuf,
    /// A new conversation takes it with its first entry.
    pub lock: Option<File>,
    /// The entries that wait for another process to let go of the database.
    pub waiting: Vec<Row>,
}

/// Takes the conversation `id` for this process, by a file in `locks`.
pub(crate) fn lock(locks: &Path, id: &str) -> Result<File> {
    let path = locks.join(id);
    let file = store::private_file(&path).map_err(|error| Error::Storage(format!("{}: {error}", path.display())))?;
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => {
            Err(Error::Invalid(format!("the conversation {id} is open in another agent-host")))
        }
        // On a file system without locks, the entries' key still refuses a second writer.
        _ => Ok(file),
    }
}

/// An entry, ready to be stored.
pub(crate) struct Row {
    position: usize,
    title: String,
    json: String,
}

impl Recorder {
    /// Stores the entry now, or if the database is locked, with a later one or by [`Self::flush`].
    pub fn append(&mut self, position: usize, entry: &Entry) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(lock(&self.locks, &self.id)?);
        }
        let title = match entry {
            Entry::User { text, .. } => clip(text.trim().lines().next().unwrap_or_default(), 100),
            _ => "",
        };
        let json = serde_json::to_string(entry).map_err(|error| Error::Storage(error.to_string()))?;
        self.waiting.push(Row { position, title: title.to_owned(), json });
        match self.database.try_write(|sql| self.insert(sql)) {
            Ok(Some(())) => self.waiting.clear(),
            Ok(None) => {}
            Err(error) => {
                self.waiting.pop();
                return stored(Err(error));
            }
        }
        Ok(())
    }

    /// Waits until every entry is stored.
    pub async fn flush(&mut self) -> Result<()> {
        if !self.waiting.is_empty() {
            stored(self.database.write_when_free(|sql| self.insert(sql)).await)?;
            self.waiting.clear();
        }
        Ok(())
    }

    fn insert(&self, sql: &Transaction) -> store::Result<()> {
        for Row { position, title, json } in &self.waiting {
            let touch = "INSERT INTO sessions VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET updated = excluded.updated";
            sql.execute(touch, params![self.id, title, self.folder.to_string_lossy(), store::now()])?;
            sql.execute("INSERT INTO entries VALUES (?, ?, ?)", params![self.id, *position as i64, json])?;
        }
        Ok(())
    }
}
