//! Running an edit's statements on a copy of a table, and finding what they have changed.

use std::collections::HashSet;

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext};
use rusqlite::{Batch, Connection};

use super::{Edit, fitted};
use crate::catalog::Catalog;
use crate::column::Type;
use crate::error::{Error, Result};
use crate::sql::session::{KeepGoing, Session};
use crate::sql::statement::Statement;
use crate::sql::tokens::in_quotes;
use crate::sql::virtual_table::View;
use crate::value::Value;

const ALLOWED: &str = "only UPDATE, INSERT, DELETE and ALTER TABLE … ADD COLUMN can run, on one table. \
    ALTER TABLE … DROP COLUMN, RENAME COLUMN or ORDER BY must come alone";
/// SQLite gives a new row the number of a removed last one, so the removed ones are noted here.
const REMOVED: &str = "removed rows";

fn is_an_edit(context: &AuthContext) -> bool {
    match context.action {
        AuthAction::Insert { .. }
        | AuthAction::Update { .. }
        | AuthAction::Delete { .. }
        | AuthAction::AlterTable { .. } => true,
        // A new column is entered in the schema by statements of SQLite's own.
        AuthAction::Read { table_name, .. } => table_name.starts_with("sqlite_"),
        _ => context.accessor.is_some(),
    }
}

fn copy(database: &Connection, name: &str, view: &View, row_number: &str) -> rusqlite::Result<()> {
    let (name, removed, width) = (in_quotes(name), in_quotes(REMOVED), view.table.columns.len());
    database.execute_batch(&format!(
        "CREATE TABLE {name} ({}); CREATE TABLE {removed} (number);
         CREATE TRIGGER noting AFTER DELETE ON {name} BEGIN INSERT INTO {removed} VALUES (old.{row_number}); END; BEGIN",
        view.columns()
    ))?;
    let mut insert = database.prepare(&format!("INSERT INTO {name} VALUES ({})", vec!["?"; width].join(", ")))?;
    for row in 0..view.table.lines.len() {
        insert.execute(rusqlite::params_from_iter((0..width).map(|column| view.value(row, column))))?;
    }
    Ok(())
}

fn is_same(a: &Value, b: &Value) -> bool {
    a == b
        || a.number().is_some_and(|number| {
            !matches!((a, b), (Value::Integer(_), Value::Integer(_))) && b.number() == Some(number)
        })
}

/// `None` if the columns that the table had are no longer there.
fn compare(database: &Connection, name: &str, view: &View, row_number: &str) -> rusqlite::Result<Option<Edit>> {
    let table = &view.table;
    let mut listing = database.prepare(&format!("SELECT number FROM {}", in_quotes(REMOVED)))?;
    let removed: HashSet<i64> = listing.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    let mut all =
        database.prepare(&format!("SELECT *, {row_number} FROM {} ORDER BY {row_number}", in_quotes(name)))?;
    let width = all.column_count() - 1;
    let mut names: Vec<_> = all.column_names().take(width).map(str::to_owned).collect();
    let new_columns = names.split_off(table.columns.len().min(width));
    if !names.iter().eq(table.columns.iter().map(|column| &column.name)) {
        return Ok(None);
    }
    let mut edit = Edit { new_columns, ..Edit::blank(table.clone()) };
    let mut stays = vec![false; table.lines.len()];
    let mut rows = all.query([])?;
    while let Some(row) = rows.next()? {
        let number: i64 = row.get(width)?;
        let old = usize::try_from(number - 1).ok().filter(|index| *index < stays.len() && !removed.contains(&number));
        let mut cells = Vec::new();
        for index in 0..width {
            let (column, now) = (table.columns.get(index), row.get_ref(index)?);
            let before = old.zip(column).map_or(rusqlite::types::ValueRef::Null, |(old, _)| view.value(old, index));
            if old.is_some() && before == now {
                continue;
            }
            let is_bool = column.is_some_and(|column| column.kind == Type::Bool);
            let value = column
                .map_or(Ok(Value::of(now, false)), |column| fitted(column, Value::of(now, is_bool)))
                .unwrap_or_else(|(value, note)| {
                    edit.notes.extend(edit.notes.is_empty().then_some(note));
                    value
                });
            cells.extend((old.is_none() || !is_same(&Value::of(before, is_bool), &value)).then_some((index, value)));
        }
        match old {
            Some(old) => {
                stays[old] = true;
                edit.updated.extend((!cells.is_empty()).then_some((old, cells)));
            }
            None => edit.added.push(cells.into_iter().map(|(_, value)| value).collect()),
        }
    }
    edit.removed = (0..stays.len()).filter(|row| !stays[*row]).collect();
    Ok(Some(edit))
}

impl Catalog {
    /// What these statements would do. They may read every table, and change one.
    pub fn edit(&self, sql: &str, keep_going: KeepGoing) -> Result<Edit> {
        let statement = Statement::new(self, sql);
        if let Some(edit) = self.reshaping(sql, &statement, keep_going.clone())? {
            return Ok(edit);
        }
        crate::sql::arithmetic::check(&statement)?;
        let edit = self.edit_by(&statement, &statement.text(), keep_going.clone())?;
        let differs = |exact: Edit| exact.diff(&|_| None).ne(edit.diff(&|_| None));
        if statement
            .with_exact_division()
            .is_some_and(|exact| self.edit_by(&statement, &exact, keep_going).is_ok_and(differs))
        {
            return Err(Error::Refused(
                "A division of whole numbers would drop its remainder, so nothing was changed. For the fraction, write 1.0 * a / b. \
                 To drop it, write floor(a / b)."
                    .into(),
            ));
        } else if edit.updated.is_empty()
            && edit.removed.is_empty()
            && edit.added.is_empty()
            && edit.new_columns.is_empty()
        {
            return Err(Error::Refused(format!(
                "The SQL changes no row, so nothing was changed. {}",
                edit.notes.join(" ")
            )));
        } else if !edit.new_columns.is_empty() && edit.table.header_line.is_none() {
            return Err(Error::Refused(
                "The table has no header to put a new column's name in. Nothing was changed.".into(),
            ));
        }
        Ok(edit)
    }

    fn edit_by(&self, statement: &Statement, text: &str, keep_going: KeepGoing) -> Result<Edit> {
        let mut session = Session::new(self, keep_going)?;
        let failed = |session: &Session, error| session.explain(error, statement, ALLOWED);
        let tokens = &statement.tokens;
        let is_lead = |at: usize| {
            tokens[at].is(&["UPDATE", "INTO", "TABLE"])
                || (at > 0 && tokens[at].is(&["FROM"]) && tokens[at - 1].is(&["DELETE"]))
        };
        let named = (1..tokens.len())
            .find(|at| is_lead(at - 1))
            .map(|at| &tokens[at].text)
            .ok_or_else(|| failed(&session, rusqlite::Error::InvalidQuery))?;
        let Some(target) = self.called(named) else {
            return Err(Error::Sql(format!("no such table: {named}. The tables are:\n{}", self.outline())));
        };
        let (view, row_number) = (statement.view(target), super::row_number(&target.table));
        copy(&session.database, named, &view, row_number).map_err(|error| failed(&session, error))?;
        for (name, entry) in statement.tables.iter().filter(|(name, _)| !name.eq_ignore_ascii_case(named)) {
            statement.view(entry).register(&session.database, name).map_err(|error| failed(&session, error))?;
        }
        session.restrict(is_an_edit)?;
        let mut batch = Batch::new(&session.database, text);
        while let Some(mut one) = batch.next().map_err(|error| failed(&session, error))? {
            one.query([]).and_then(|rows| rows.map(|_| Ok(())).count()).map_err(|error| failed(&session, error))?;
        }
        let notes = session.notes(statement);
        let mut edit = compare(&session.database, named, &view, row_number)
            .ok()
            .flatten()
            .ok_or_else(|| failed(&session, rusqlite::Error::InvalidQuery))?;
        edit.notes.extend(notes);
        Ok(edit)
    }
}
