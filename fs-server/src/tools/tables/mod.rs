//! `query_tables` and `save_table`.

pub(super) mod edit;
mod load;

use schemars::JsonSchema;
use serde::Deserialize;
use tables::{Excerpt, Format, Sink, Value, Writer};

use super::paths::Paths;
use crate::call::Call;
use crate::change::{Content, Opened, check_vacant};
use crate::confinement::spelling::{extension, one_line};
use crate::confinement::{Intent, Place};
use crate::error::{Result, refuse};
use crate::reply::Reply;

const SHOWN_ROWS: u64 = 500;
const SHOWN_SAVED_ROWS: u64 = 5;
const WHOLE_TABLE: &str = "SELECT * FROM t";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    /// Files or globs
    paths: Paths,
    /// One SQLite SELECT
    sql: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Save {
    paths: Paths,
    sql: Option<String>,
    /// A new .csv, .tsv, .xlsx, .json or .md file
    destination: String,
}

fn given(sql: Option<String>) -> Option<String> {
    sql.filter(|sql| !sql.trim().is_empty())
}

/// Runs `sql`. The reply has what is in `shown` afterwards, and how many rows that came from.
fn run(call: &Call, paths: &Paths, sql: &str, mut sink: Both) -> Result<Reply> {
    let (catalog, notes) = load::catalog(call, paths)?;
    let outcome = catalog.query(sql, load::keep_going(call), &mut sink).map_err(|error| load::failure(None, error))?;
    let Excerpt { text, rows, .. } = sink.shown;
    let advice = if sink.file.is_some() { "" } else { " Narrow the query, add OFFSET, or use save_table." };
    let cut = (rows < outcome.rows).then(|| format!("Only rows 1 to {rows} of {} are shown.{advice}", outcome.rows));
    Ok(Reply::new(format!("{text}\n{outcome}")).noting(outcome.notes).noting(notes).noting(cut))
}

struct Both<'a> {
    shown: Excerpt,
    file: Option<&'a mut Writer>,
}

impl Sink for Both<'_> {
    fn header(&mut self, names: &[String]) -> Result<(), tables::Error> {
        self.shown.header(names).and_then(|()| self.file.iter_mut().try_for_each(|file| file.header(names)))
    }

    fn row(&mut self, values: &[Value]) -> Result<(), tables::Error> {
        self.shown.row(values).and_then(|()| self.file.iter_mut().try_for_each(|file| file.row(values)))
    }
}

pub(super) fn query(call: &Call, Query { paths, sql }: Query) -> Result<Reply> {
    let Some(sql) = given(sql) else {
        let (catalog, notes) = load::catalog(call, &paths)?;
        return Ok(Reply::new(catalog.describe(call.budget())).noting(notes));
    };
    run(call, &paths, &sql, Both { shown: Excerpt::new(SHOWN_ROWS, call.budget() * 3 / 4), file: None })
}

/// The place of the new file, its bytes, and a reply with its first rows.
fn saved(call: &Call, Save { paths, sql, destination }: Save) -> Result<(Place, Vec<u8>, Reply)> {
    let place = call.confinement.resolve(&destination, Intent::WriteEntry)?;
    check_vacant(&place)?;
    let Some(format) = extension(&place.name).and_then(Format::of) else {
        refuse!("The destination must end in .csv, .tsv, .xlsx, .json, .jsonl or .md. Nothing was changed.");
    };
    let mut writer = Writer::new(format, &place.path.file_stem().unwrap_or_default().to_string_lossy());
    let sink = Both { shown: Excerpt::new(SHOWN_SAVED_ROWS, call.budget() / 2), file: Some(&mut writer) };
    let reply = run(call, &paths, given(sql).as_deref().unwrap_or(WHOLE_TABLE), sink)?;
    Ok((place, writer.finish().map_err(|error| load::failure(None, error))?, reply))
}

pub(super) fn describe_save(call: &Call, arguments: Save) -> Result<String> {
    let (place, _, reply) = saved(call, arguments)?;
    let notes: String = reply.bracketed_notes().map(|note| format!("\n{note}")).collect();
    Ok(format!("create {}\n{}{notes}", one_line(call.confinement.brief(&place.path)), reply.text))
}

pub(super) fn save(call: &Call, arguments: Save) -> Result<Reply> {
    let (place, bytes, mut reply) = saved(call, arguments)?;
    let mut changer = call.begin("save_table", &[&place.path])?;
    let target = Opened::new(call.confinement.exact(&place.path)?)?;
    check_vacant(&target.place)?;
    changer.write(target, Content::Whole(&bytes))?;
    reply.text = format!("Successfully saved {}\n\n{}", one_line(call.confinement.brief(&place.path)), reply.text);
    Ok(call.changed(changer.commit()?, reply))
}
