//! The tools that work on tables. `query_tables` is here.

pub(super) mod edit;
pub(super) mod files;
pub(super) mod fill;
mod load;
pub(super) mod save;

use schemars::JsonSchema;
use serde::Deserialize;
use tables::{Catalog, Excerpt, Rows, Sink, Value};

use super::paths::Paths;
use crate::call::Call;
use crate::error::{Result, refuse};
use crate::reply::Reply;
use crate::{Outline, Query};

const SHOWN_ROWS: u64 = 500;
const SHOWN_SAVED_ROWS: u64 = 5;
const MAX_DATA_BYTES: usize = 32 << 20;
const MAX_HELD_BYTES: usize = 256 << 20;
const WHOLE_TABLE: &str = "SELECT * FROM t";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// Files or globs
    paths: Paths,
    /// One SQLite SELECT
    sql: Option<String>,
    /// For a host, which wants the result in `_meta` too
    data: Option<bool>,
}

fn given(sql: Option<String>) -> Option<String> {
    sql.filter(|sql| !sql.trim().is_empty())
}

/// Gives a result to two sinks.
struct Both<'a>(&'a mut dyn Sink, &'a mut dyn Sink);

impl Sink for Both<'_> {
    fn header(&mut self, names: &[String]) -> Result<(), tables::Error> {
        self.0.header(names).and_then(|()| self.1.header(names))
    }

    fn row(&mut self, values: &[Value]) -> Result<(), tables::Error> {
        self.0.row(values).and_then(|()| self.1.row(values))
    }
}

/// Runs `sql` into `sink`. The reply has the rows that fit into `shown`, and `advice` if there are more.
fn run(
    call: &Call,
    catalog: &Catalog,
    sql: &str,
    mut shown: Excerpt,
    advice: &str,
    sink: &mut dyn Sink,
) -> Result<Reply> {
    let outcome = catalog
        .query(sql, load::keep_going(call), &mut Both(&mut shown, sink))
        .map_err(|error| load::failure(None, error))?;
    let Excerpt { text, rows, .. } = shown;
    let cut = (rows < outcome.rows).then(|| format!("Only rows 1 to {rows} of {} are shown.{advice}", outcome.rows));
    let mut reply = Reply::new(format!("{text}\n{outcome}"));
    let (matched, tables::Outcome { rows, is_doubtful, notes, .. }) = (outcome.drawn_on(), outcome);
    reply.details.query = Some(Query { sql: sql.to_owned(), rows, matched, is_doubtful, ..Query::default() });
    Ok(reply.noting(notes).noting(cut))
}

/// Runs a query whose result goes into new files. The reply has its first rows.
fn run_for_files(call: &Call, paths: &Paths, sql: Option<String>, sink: &mut dyn Sink) -> Result<Reply> {
    let (catalog, notes) = load::catalog(call, paths)?;
    let shown = Excerpt::new(SHOWN_SAVED_ROWS, call.budget() / 4);
    Ok(run(call, &catalog, given(sql).as_deref().unwrap_or(WHOLE_TABLE), shown, "", sink)?.noting(notes))
}

/// The same, for a result that gives a file for each row or group, and so is held whole.
fn rows_for_files(call: &Call, paths: &Paths, sql: Option<String>) -> Result<(Rows, Reply)> {
    let mut rows = Rows::new(MAX_HELD_BYTES);
    let reply = run_for_files(call, paths, sql, &mut rows)?;
    if rows.is_cut {
        refuse!("The result has over {} MiB, which is too much to spread over files.", MAX_HELD_BYTES >> 20);
    } else if rows.values.is_empty() {
        refuse!("The query gave no rows, so there is nothing to save. {}", reply.notes.join(" "));
    }
    Ok((rows, reply))
}

/// The result of `sql`, or without that what the tables are.
fn answer(call: &Call, catalog: &Catalog, sql: Option<&str>, with_data: bool) -> Result<Reply> {
    let Some(sql) = sql else {
        let mut reply = Reply::new(catalog.describe(call.budget()));
        let outline = |tables::Outline { name, columns, rows }| Outline { name, columns, rows };
        let tables = || catalog.outlines().into_iter().map(outline).collect();
        reply.details.query = with_data.then(|| Query { tables: tables(), ..Query::default() });
        return Ok(reply);
    };
    let mut rows = Rows::new(if with_data { MAX_DATA_BYTES } else { 0 });
    let shown = Excerpt::new(SHOWN_ROWS, call.budget() * 3 / 4);
    let mut reply = run(call, catalog, sql, shown, " Narrow the query, add OFFSET, or use save_table.", &mut rows)?;
    if let Some(query) = reply.details.query.as_mut().filter(|_| with_data) {
        query.values = rows.values.iter().map(|row| row.iter().map(Into::into).collect()).collect();
        query.names = rows.names;
    }
    Ok(reply)
}

pub(super) fn query(call: &Call, Arguments { paths, sql, data }: Arguments) -> Result<Reply> {
    let (catalog, notes) = load::catalog(call, &paths)?;
    Ok(answer(call, &catalog, given(sql).as_deref(), data == Some(true))?.noting(notes))
}
