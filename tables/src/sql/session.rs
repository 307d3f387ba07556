//! A database in memory for one call, which reaches no file, under limits of time and memory.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode};

use super::functions::{self, PassedOver};
use super::statement::{Statement, nearest};
use super::tokens::identifier;
use crate::catalog::Catalog;
use crate::describe::some_notes;
use crate::error::{Error, Result};
use crate::value::quoted;

const MAX_SECONDS: u64 = 60;
const MAX_MEMORY_BYTES: i64 = 1 << 30;
const MAX_VALUE_BYTES: i32 = 16 << 20;
const MAX_SQL_BYTES: i32 = 4 << 20;
/// The limits are checked after so many of SQLite's steps.
const STEPS: i32 = 200;

/// Asked now and then while a statement runs. If it says no, the statement is stopped.
pub type KeepGoing = Arc<dyn Fn() -> bool + Send + Sync>;

pub(crate) struct Session<'a> {
    pub database: Connection,
    catalog: &'a Catalog,
    passed_over: PassedOver,
    /// Why the statement was interrupted.
    stop: Arc<Mutex<Option<Error>>>,
    /// Each table and column that has been read.
    read: Arc<Mutex<BTreeSet<(String, String)>>>,
}

/// What SQLite has taken, for all of this process's databases.
#[expect(unsafe_code, reason = "rusqlite has no call for it")]
fn memory_used() -> i64 {
    // SAFETY: it takes no arguments, and SQLite guards the count.
    unsafe { rusqlite::ffi::sqlite3_memory_used() }
}

impl<'a> Session<'a> {
    pub fn new(catalog: &'a Catalog, keep_going: KeepGoing) -> Result<Self> {
        let stop = Arc::<Mutex<Option<Error>>>::default();
        let (deadline, most, reason) =
            (Instant::now() + Duration::from_secs(MAX_SECONDS), memory_used() + MAX_MEMORY_BYTES, stop.clone());
        let must_stop = move || {
            let why = match () {
                () if !keep_going() => Error::Cancelled,
                () if Instant::now() > deadline => Error::Time(MAX_SECONDS),
                () if memory_used() > most => Error::Memory(MAX_MEMORY_BYTES as u64 >> 20),
                () => return false,
            };
            reason.lock().replace(why);
            true
        };
        let open = || {
            let mut database = Connection::open_in_memory()?;
            database.execute_batch("PRAGMA temp_store = MEMORY")?;
            // Otherwise a name in quotes that is no column is taken for a text.
            database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
            database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
            database.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
            database.set_limit(Limit::SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_BYTES)?;
            database.progress_handler(STEPS, Some(must_stop))?;
            functions::add(&database).map(|passed_over| (database, passed_over))
        };
        let (database, passed_over) = open().map_err(Error::Database)?;
        Ok(Self { database, catalog, passed_over, stop, read: Arc::default() })
    }

    /// From now on a statement can only read the tables, and do what `also` allows.
    pub fn restrict(&mut self, also: fn(&AuthContext) -> bool) -> Result<()> {
        let read = self.read.clone();
        let decide = move |context: AuthContext| match context.action {
            _ if also(&context) => Authorization::Allow,
            AuthAction::Read { table_name, .. } if table_name.starts_with("sqlite_") => Authorization::Deny,
            AuthAction::Read { table_name, column_name } => {
                read.lock().insert((table_name.to_owned(), column_name.to_owned()));
                Authorization::Allow
            }
            AuthAction::Select | AuthAction::Function { .. } | AuthAction::Recursive => Authorization::Allow,
            _ => Authorization::Deny,
        };
        self.database.authorizer(Some(decide)).map_err(Error::Database)
    }

    /// An error with what a model needs to mend its statement. `allowed` says what kind of statement is taken.
    pub fn explain(&self, error: rusqlite::Error, statement: &Statement, allowed: &str) -> Error {
        if let Some(reason) = self.stop.lock().take() {
            return reason;
        }
        let is_denied = error.sqlite_error_code() == Some(ErrorCode::AuthorizationForStatementDenied);
        let message = match error {
            rusqlite::Error::MultipleStatement | rusqlite::Error::InvalidQuery => allowed.to_owned(),
            rusqlite::Error::SqlInputError { error, .. }
                if error.code == ErrorCode::AuthorizationForStatementDenied =>
            {
                allowed.to_owned()
            }
            _ if is_denied => allowed.to_owned(),
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            other => other.to_string(),
        };
        let columns =
            statement.tables.iter().flat_map(|(_, entry)| &entry.table.columns).map(|column| column.name.clone());
        let advice = match message.split(" - ").next().and_then(|text| text.strip_prefix("no such column: ")) {
            Some(name) => nearest(name.trim_matches('"'), columns, 1)
                .pop()
                .map(|near| format!(" The nearest is {}.", identifier(&near))),
            None if message.ends_with("may not be modified") => Some(format!(" {allowed}.")),
            None => None,
        };
        Error::Sql(format!(
            "{}.{} The tables are:\n{}",
            message.trim_end_matches('?'),
            advice.unwrap_or_default(),
            self.catalog.outline()
        ))
    }

    /// The names of the tables that have been read.
    pub fn has_read(&self, table: &str) -> bool {
        self.read.lock().iter().any(|(own, _)| own.eq_ignore_ascii_case(table))
    }

    /// What must be known of the tables and columns that have been read, and of the statement.
    pub fn notes(&self, statement: &Statement) -> Vec<String> {
        let mut notes = statement.hints();
        let used: Vec<_> = statement.tables.iter().filter(|(name, _)| self.has_read(name)).collect();
        let read = self.read.lock();
        for (name, entry) in &used {
            let columns = read
                .iter()
                .filter(|(table, _)| table.eq_ignore_ascii_case(name))
                .filter_map(|(_, column)| entry.table.column(column));
            let own = some_notes(columns.flat_map(|column| &column.notes).chain(&entry.table.notes)).into_iter();
            notes.extend(own.map(|note| if used.len() > 1 { format!("{name}: {note}") } else { note }));
        }
        let passed_over = self.passed_over.lock().take();
        notes.extend(passed_over.map(|(count, first)| {
            format!(
                "A sum, an average or a conversion left out {count} values that are no numbers, such as {}.",
                quoted(&first)
            )
        }));
        notes
    }
}
