//! What a model needs to know of tables in order to query them.

use std::collections::BTreeMap;

use crate::catalog::{Catalog, Entry, ONLY};
use crate::column::{Column, Type};
use crate::output::markdown_row;
use crate::sql::identifier;
use crate::value::{Value, fold, quoted};

const FEW_VALUES: usize = 20;
const SAMPLE_ROWS: usize = 3;
const SAMPLE_CELL_BYTES: usize = 80;
const SHOWN_NOTES: usize = 8;
const LISTED_TABLES: usize = 30;

impl Column {
    pub(crate) fn shown_value(&self, code: u32) -> Value {
        Value::of(self.value(code), self.kind == Type::Bool)
    }

    /// Its values as SQL writes them, the commonest first, if there are few.
    fn few_values(&self) -> Option<Vec<String>> {
        let mut counts = vec![0; self.entries.len()];
        self.codes.iter().for_each(|code| counts[*code as usize] += 1);
        let mut values = BTreeMap::new();
        for code in self.used_codes().filter(|code| !self.is_misfit(*code)) {
            let literal = match self.shown_value(code) {
                Value::Text(text) => quoted(&text),
                other => other.to_string(),
            };
            values.entry(fold(&literal).into_owned()).or_insert((0, literal)).0 -= counts[code as usize];
            (values.len() <= FEW_VALUES).then_some(())?;
        }
        let mut values: Vec<(i64, _)> = values.into_values().collect();
        values.sort();
        Some(values.into_iter().map(|(_, literal)| literal).collect())
    }

    fn range(&self) -> Option<String> {
        let codes = || self.used_codes().filter(|code| !self.is_misfit(*code));
        let order = |a: &u32, b: &u32| crate::sql::compare(self.value(*a), self.value(*b));
        let (least, most) = (codes().min_by(order)?, codes().max_by(order)?);
        Some(format!("from {} to {}", self.shown_value(least), self.shown_value(most)))
    }

    fn described(&self) -> String {
        let kind = match self.kind {
            Type::Empty => "empty",
            Type::Integer => "whole number",
            Type::Real => "number",
            Type::Date if self.has_times => "date and time",
            Type::Date => "date",
            Type::Bool => "true or false",
            Type::Text => "text",
        };
        let mut facts = vec![kind.to_owned()];
        facts.extend(match self.unit.as_str() {
            "" => None,
            "%" => Some("5% is 0.05".to_owned()),
            unit => Some(format!("in {unit}")),
        });
        let empty = self.codes.iter().filter(|code| **code == 0).count();
        facts.extend((empty > 0 && self.kind != Type::Empty).then(|| format!("NULL in {empty} rows")));
        let few = self.few_values().filter(|values| self.kind == Type::Text || values.len() * 3 <= self.codes.len());
        facts.extend(match self.kind {
            Type::Empty | Type::Bool => None,
            Type::Text | Type::Integer if let Some(values) = few => Some(format!("one of {}", values.join(", "))),
            Type::Text => None,
            Type::Integer | Type::Real | Type::Date => self.range(),
        });
        format!("- {}: {}\n", identifier(&self.name), facts.join(", "))
    }
}

/// The first of `notes`, and how many more there are.
pub(crate) fn some_notes<'a>(notes: impl Iterator<Item = &'a String>) -> Vec<String> {
    let notes: Vec<_> = notes.collect();
    let more =
        notes.len().checked_sub(SHOWN_NOTES + 1).map(|more| format!("There are {} more notes like these.", more + 1));
    notes.into_iter().take(SHOWN_NOTES).cloned().chain(more).collect()
}

impl Entry {
    fn described(&self) -> String {
        let table = &self.table;
        let also =
            if self.names[1..].iter().any(|name| name == ONLY) { format!(" (also {ONLY})") } else { String::new() };
        let title = if table.title.is_empty() { String::new() } else { format!(", under the title {}", table.title) };
        let origin = if self.origin.is_empty() { String::new() } else { format!(", from {}", self.origin) };
        let mut text = format!("Table {}{also}: {} rows{origin}{title}\n", self.names[0], table.lines.len());
        text.extend(table.columns.iter().map(Column::described));
        if !table.lines.is_empty() {
            text += &format!("First rows:\n{}", markdown_row(table.columns.iter().map(|column| column.name.clone())));
        }
        for row in 0..table.lines.len().min(SAMPLE_ROWS) {
            let cell = |column: &Column| {
                plumbing::text::clip(&column.shown_value(column.codes[row]).to_string(), SAMPLE_CELL_BYTES).to_owned()
            };
            text += &markdown_row(table.columns.iter().map(cell));
        }
        let notes = table.notes.iter().chain(table.columns.iter().flat_map(|column| &column.notes));
        text + &some_notes(notes).iter().map(|note| format!("[{note}]\n")).collect::<String>()
    }
}

impl Catalog {
    /// Each table's name, columns, types, size and first rows, in about `budget` bytes.
    pub fn describe(&self, budget: usize) -> String {
        let mut text = String::new();
        let mut named = Vec::new();
        for entry in &self.entries {
            match (!entry.is_member && text.len() < budget / 2).then(|| entry.described()) {
                Some(described) => text += &(described + "\n"),
                None => named.push(format!("{} ({} rows)", entry.names[0], entry.table.lines.len())),
            }
        }
        if !named.is_empty() {
            let more = named.split_off(named.len().min(LISTED_TABLES * 10)).len();
            text += &format!(
                "Further tables: {}{}",
                named.join(", "),
                if more > 0 { format!(" and {more} more") } else { String::new() }
            );
        }
        plumbing::text::clip(text.trim_end(), budget).to_owned()
    }

    /// The tables with their columns, each on a line.
    pub(crate) fn outline(&self) -> String {
        let line = |entry: &Entry| {
            let columns: Vec<_> = entry.table.columns.iter().map(|column| identifier(&column.name)).collect();
            format!("{}({})", entry.names[0], columns.join(", "))
        };
        self.entries
            .iter()
            .filter(|entry| !entry.is_member || self.entries.len() <= 4)
            .take(LISTED_TABLES)
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
    }
}
