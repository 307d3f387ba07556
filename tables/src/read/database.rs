//! The tables of a SQLite file. Nothing that the file defines is run, so its views are left out.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use crate::error::{Error, Result};
use crate::grid::{Grid, Kind};
use crate::table::Table;

/// How a SQLite file begins.
pub const DATABASE_SIGNATURE: &[u8] = b"SQLite format 3\0";

fn table(database: &Connection, name: &str, keep_going: &dyn Fn() -> bool) -> Result<Table> {
    let mut statement =
        database.prepare(&format!("SELECT * FROM \"{}\"", name.replace('"', "\"\""))).map_err(Error::Database)?;
    let names: Vec<_> = statement.column_names().map(str::to_owned).collect();
    let mut rows = statement.query([]).map_err(Error::Database)?;
    let mut grid = Grid::default();
    while let Some(row) = rows.next().map_err(Error::Database)? {
        let line = grid.lines.len() as u32;
        if line.is_multiple_of(4096) && !keep_going() {
            return Err(Error::Cancelled);
        }
        grid.add_row(line);
        for column in 0..names.len() {
            match row.get_ref(column).map_err(Error::Database)? {
                ValueRef::Null => Ok(()),
                ValueRef::Integer(number) => grid.set(line, column, Kind::Number, &number.to_string()),
                ValueRef::Real(number) => grid.set(line, column, Kind::Number, &number.to_string()),
                ValueRef::Text(bytes) => grid.set(line, column, Kind::Text, &String::from_utf8_lossy(bytes)),
                ValueRef::Blob(bytes) => grid.set(line, column, Kind::Text, &format!("[{} bytes]", bytes.len())),
            }?;
        }
    }
    Table::named(grid, names, Some(name))
}

/// `copy` is a private copy, with any log beside it. SQLite may write to both.
pub fn from_database(copy: &Path, keep_going: &dyn Fn() -> bool) -> Result<Vec<Table>> {
    let open = || {
        let database = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        let list = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name";
        let names =
            database.prepare(list)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<String>>>()?;
        Ok((database, names))
    };
    let (database, names) = open().map_err(Error::Database)?;
    super::some(names.iter().map(|name| table(&database, name, keep_going)).collect::<Result<_>>()?)
}
