//! Which columns of two tables hold the same things. A small model joins on whatever comes first.

use std::collections::HashSet;

use serde_json::Value;
use tables::identifier;

use super::job::Job;
use super::schema::{Outline, Tables};
use crate::tools::files::Halt;

const MAX_TABLES: usize = 4;
const COMPARED_ROWS: usize = 500;
const MIN_SHARED: usize = 3;

/// A column of texts, or two neighbours with a space between them, as a first and a last name are.
struct Key {
    sql: String,
    values: HashSet<String>,
}

fn keys(Outline { name, columns }: &Outline, rows: &[Vec<Value>]) -> Vec<Key> {
    let key = |span: std::ops::Range<usize>| {
        let text = |row: &Vec<Value>| {
            let cells = row.get(span.clone())?.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?;
            Some(cells.join(" ").to_lowercase())
        };
        let terms: Vec<_> =
            columns[span.clone()].iter().map(|own| format!("{}.{}", identifier(name), identifier(own))).collect();
        Key { sql: terms.join(" || ' ' || "), values: rows.iter().filter_map(text).collect() }
    };
    let singles = (0..columns.len()).map(|at| at..at + 1);
    singles.chain((1..columns.len()).map(|at| at - 1..at + 1)).map(key).collect()
}

/// The two that share most values, if that is over half of those of one.
fn best_pair<'a>(ours: &'a [Key], theirs: &'a [Key]) -> Option<(&'a str, &'a str)> {
    let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a.values.intersection(&b.values).count(), a, b)));
    let is_close =
        |(shared, a, b): &(usize, &Key, &Key)| *shared >= MIN_SHARED && shared * 2 > a.values.len().min(b.values.len());
    pairs.filter(is_close).rev().max_by_key(|(shared, ..)| *shared).map(|(_, a, b)| (&*a.sql, &*b.sql))
}

impl Job<'_> {
    /// Adds to the description how the tables are joined.
    pub(super) async fn add_keys(&self, tables: &mut Tables) -> Result<(), Halt> {
        if !(2..=MAX_TABLES).contains(&tables.outlines.len()) {
            return Ok(());
        }
        let mut all = Vec::new();
        for outline in &tables.outlines {
            let tried =
                self.try_out(tables, format!("SELECT * FROM {} LIMIT {COMPARED_ROWS}", identifier(&outline.name)));
            all.push(keys(outline, &tried.await?.map(|tried| tried.found.values).unwrap_or_default()));
        }
        for (at, ours) in all.iter().enumerate() {
            let pairs = all[at + 1..].iter().filter_map(|theirs| best_pair(ours, theirs));
            tables.description.extend(pairs.map(|(a, b)| format!("\nThese hold the same things: {a} and {b}")));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keys_of(name: &str, columns: &[&str], rows: Value) -> Vec<Key> {
        keys(&Tables::with_columns(name, columns).outlines[0], &serde_json::from_value::<Vec<_>>(rows).unwrap())
    }

    #[test]
    fn a_whole_name_meets_its_two_parts_in_any_case() {
        let members =
            keys_of("m", &["Nr", "Given", "Family"], json!([[1, "Al", "Ash"], [2, "Bo", "Bay"], [3, "Cy", "Cox"]]));
        let fees = keys_of("f", &["Paid", "Payer"], json!([[1, "AL ASH"], [2, "BO BAY"], [3, "CY COX"]]));
        assert_eq!(best_pair(&members, &fees), Some(("m.Given || ' ' || m.Family", "f.Payer")));
    }
}
