//! Opening an SQLite file: private, shared between processes, and migrated to the current format.

use parking_lot::{Mutex, MutexGuard};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use etcetera::BaseStrategy;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use crate::{Error, Result};

const BUSY_WAIT: Duration = Duration::from_secs(30);

/// One connection, which clones share.
#[derive(Clone)]
pub struct Database(Arc<Mutex<Connection>>);

/// The folder for `program` in the user's data directory.
pub fn data_folder(program: &str) -> Result<PathBuf> {
    let base =
        etcetera::choose_base_strategy().map_err(|_| Error::Refused("the home folder is unknown; set HOME".into()))?;
    Ok(base.data_dir().join(program))
}

/// Makes a folder, and any parents, that only the user can enter.
pub fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Opens a file for writing. A new one, and its folder, are the user's alone.
pub fn private_file(path: &Path) -> io::Result<File> {
    path.parent().map(private_folder).transpose()?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

impl Database {
    /// Opens or creates the file. `migrations[n]` takes format `n` to `n + 1`; released ones never change.
    pub fn open(path: &Path, migrations: &[&str]) -> Result<Self> {
        let failed = |reason: &dyn std::fmt::Display| Error::Open { path: path.to_owned(), reason: reason.to_string() };
        // Closing any descriptor of an open database would drop this process's locks on it.
        if !path.exists() {
            private_file(path).map_err(|error| failed(&error))?;
        }
        Self::prepare(Connection::open(path).map_err(|error| failed(&error))?, migrations).map_err(
            |error| match error {
                Error::Sql(error) => failed(&error),
                error => failed(&error),
            },
        )
    }

    /// A database that lasts as long as the process.
    pub fn in_memory(migrations: &[&str]) -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?, migrations)
    }

    fn prepare(connection: Connection, migrations: &[&str]) -> Result<Self> {
        connection.busy_timeout(BUSY_WAIT)?;
        let version = |connection: &Connection| match connection
            .pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?
        {
            version if version as usize > migrations.len() => {
                Err(Error::Refused(format!("it has format {version}, from a newer release. Upgrade to open it")))
            }
            version => Ok(version as usize),
        };
        let current = version(&connection)? == migrations.len();
        // The change to WAL does not wait for another process that is making it too.
        let start = Instant::now();
        while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > BUSY_WAIT {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
        let database = Self(Arc::new(Mutex::new(connection)));
        if !current {
            database.write(|transaction| {
                migrations[version(transaction)?..].iter().try_for_each(|step| transaction.execute_batch(step))?;
                Ok(transaction.pragma_update(None, "user_version", migrations.len() as u32)?)
            })?;
        }
        Ok(database)
    }

    /// The connection, for reading or a single statement.
    pub fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock()
    }

    /// Runs `work` in a transaction that holds the write lock from its start.
    pub fn write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }

    /// Like [`Self::write`], but gives `None` at once if another process is writing.
    pub fn try_write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<Option<T>> {
        let connection = self.connection();
        connection.busy_timeout(Duration::ZERO)?;
        let begun = Transaction::new_unchecked(&connection, TransactionBehavior::Immediate);
        connection.busy_timeout(BUSY_WAIT)?;
        let transaction = match begun {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => return Ok(None),
            begun => begun?,
        };
        let value = work(&transaction)?;
        transaction.commit()?;
        Ok(Some(value))
    }

    /// Like [`Self::write`], but other tasks run while it waits for another process, and the wait can be dropped.
    pub async fn write_when_free<T>(&self, work: impl Fn(&Transaction) -> Result<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(value) = self.try_write(&work)? {
                return Ok(value);
            } else if start.elapsed() > BUSY_WAIT {
                return Err(Error::Refused("another program keeps the database locked".into()));
            }
            tokio::time::sleep((start.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(100))).await;
        }
    }

    /// Empties the write-ahead log, so that deleted text is gone from the disk too.
    pub fn scrub(&self) -> Result<()> {
        Ok(self.connection().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}
