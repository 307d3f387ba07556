//! Tables from text, through the crate's API. Workbooks are tested with the programs that open them, in `conformance`.
#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod edits;
mod queries;
mod reading;

use std::sync::Arc;

use tables::{Catalog, Error, Outcome, Sink, Source, Value};

fn catalog(files: &[(&str, &str)]) -> Catalog {
    let source = |(file, text): &(&str, &str)| {
        let (tables, _) = tables::from_text(text, file.rsplit('.').next().unwrap()).unwrap();
        Source { file: (*file).to_owned(), tables: tables.into_iter().map(Arc::new).collect() }
    };
    Catalog::new(&files.iter().map(source).collect::<Vec<_>>()).unwrap()
}

/// Each row's values with commas between them.
#[derive(Default)]
struct Rows(Vec<String>);

impl Sink for Rows {
    fn header(&mut self, _: &[String]) -> Result<(), Error> {
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> Result<(), Error> {
        self.0.push(values.iter().map(Value::to_string).collect::<Vec<_>>().join(","));
        Ok(())
    }
}

/// The rows with a semicolon between them.
fn try_query(files: &[(&str, &str)], sql: &str) -> Result<(String, Outcome), Error> {
    let mut rows = Rows::default();
    catalog(files).query(sql, Arc::new(|| true), &mut rows).map(|outcome| (rows.0.join(";"), outcome))
}

fn rows(text: &str, sql: &str) -> String {
    try_query(&[("a.csv", text)], sql).unwrap().0
}

fn notes(text: &str, sql: &str) -> String {
    try_query(&[("a.csv", text)], sql).unwrap().1.notes.join(" ")
}
