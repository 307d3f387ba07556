//! Answering a plain aggregate query from partial results, so that SQLite sees one row where the table has thousands.
//!
//! Rows that agree in every column that the query names outside its aggregates cannot be told apart by it. Each such
//! group becomes one row, with a partial result for each aggregate, and the query is rewritten to combine those.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use rusqlite::Connection;
use rusqlite::types::{Value, ValueRef};

use super::functions::Terms;
use super::statement::Statement;
use super::tokens::{Token, in_quotes, rewritten, tokens};
use super::virtual_table::{View, compare};
use crate::column::Type;
use crate::table::Table;
use crate::value::fold;

const NAME: &str = "\"rolled up\"";
const MIN_ROWS: usize = 1000;
/// With fewer rows to a group, it saves nothing.
const MIN_ROWS_A_GROUP: usize = 16;
const COMBINED: [&str; 6] = ["sum", "total", "avg", "count", "min", "max"];
/// With any of these a query can tell rows apart, or it has more than one source.
#[rustfmt::skip]
const BARRED: [&str; 19] = [
    "OVER", "FILTER", "JOIN", "WITH", "VALUES", ".", "rowid", "_rowid_", "oid", "random", "randomblob", "median", "group_concat", "string_agg",
    "json_group_array", "json_group_object", "jsonb_group_array", "jsonb_group_object", "percentile",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Partial {
    Rows,
    Count(usize),
    Sum(usize),
    Least(usize),
    Most(usize),
}

pub(super) struct Rollup<'a> {
    table: &'a Table,
    keys: BTreeSet<usize>,
    partials: BTreeSet<Partial>,
}

impl Partial {
    fn name(self) -> String {
        in_quotes(&match self {
            Self::Rows => "\u{1}rows".to_owned(),
            Self::Count(column) => format!("\u{1}count {column}"),
            Self::Sum(column) => format!("\u{1}sum {column}"),
            Self::Least(column) => format!("\u{1}least {column}"),
            Self::Most(column) => format!("\u{1}most {column}"),
        })
    }

    /// Its value for each group. `groups` has the group of each row.
    fn values(self, view: &View, groups: &[u32], count: usize) -> Vec<Value> {
        let (Self::Count(index) | Self::Sum(index) | Self::Least(index) | Self::Most(index)) = self else {
            let mut rows = vec![0; count];
            groups.iter().for_each(|group| rows[*group as usize] += 1);
            return rows.into_iter().map(Value::Integer).collect();
        };
        let column = &view.table.columns[index];
        let cells =
            groups.iter().zip(&column.codes).map(|(group, code)| (*group as usize, column.value_for(*code, true)));
        let cells = cells.filter(|(_, value)| *value != ValueRef::Null);
        if let Self::Least(_) | Self::Most(_) = self {
            let mut best = vec![ValueRef::Null; count];
            for (group, value) in cells {
                let order = compare(value, best[group]);
                if best[group] == ValueRef::Null
                    || if self == Self::Least(index) { order.is_lt() } else { order.is_gt() }
                {
                    best[group] = value;
                }
            }
            return best.into_iter().map(|value| value.try_into().unwrap_or(Value::Null)).collect();
        }
        let mut sums: Vec<_> = std::iter::repeat_with(Terms::default).take(count).collect();
        cells.for_each(|(group, value)| sums[group].add(value, 1));
        sums.iter()
            .map(|sum| if self == Self::Sum(index) { Value::Blob(sum.packed()) } else { Value::Integer(sum.count) })
            .collect()
    }
}

impl<'a> Rollup<'a> {
    fn column(&self, token: &Token) -> Option<usize> {
        let name = fold(token.name()?);
        self.table.columns.iter().position(|column| fold(&column.name) == name)
    }

    /// What the aggregate with which `tokens` begin needs, if it is of one column and nothing else.
    fn partial(&self, tokens: &[Token]) -> Option<Partial> {
        let [function, _, argument, close, ..] = tokens else { return None };
        if close.is(&[")"])
            && function.is(&["count"])
            && (argument.is(&["*"]) || argument.text == "1" && argument.name().is_none())
        {
            return Some(Partial::Rows);
        }
        let index = self.column(argument).filter(|_| close.is(&[")"]))?;
        let column = &self.table.columns[index];
        let is_clean = matches!(column.kind, Type::Integer | Type::Real) && column.notes.is_empty();
        let partial = match function.text.to_lowercase().as_str() {
            "count" => Partial::Count(index),
            "min" => Partial::Least(index),
            "max" => Partial::Most(index),
            _ => Partial::Sum(index),
        };
        is_clean.then_some(partial)
    }

    /// `sql` over the partial results. What it needs of them is added.
    pub fn rewrite(&mut self, sql: &str) -> Option<String> {
        let tokens = tokens(sql);
        let from = tokens.iter().position(|token| token.is(&["FROM"]))?;
        let is_plain = tokens.iter().skip(1).all(|token| !token.is(&BARRED) && !token.is(&["SELECT"]))
            && tokens.get(from + 2).is_none_or(|next| next.is(&["WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", ";"]))
            && !tokens
                .array_windows()
                .any(|[before, star]| before.is(&["SELECT", "DISTINCT", "ALL", ","]) && star.is(&["*"]));
        let mut changes = std::collections::HashMap::from([(from + 1, NAME.to_owned())]);
        let (mut at, mut aliases, mut is_in_order) = (0, BTreeSet::new(), false);
        while let Some(token) = tokens.get(at).filter(|_| is_plain) {
            is_in_order |= token.is(&["ORDER"]);
            if token.is(&COMBINED) && tokens.get(at + 1).is_some_and(|next| next.is(&["("])) {
                let partial = self.partial(&tokens[at..])?;
                self.partials.insert(partial);
                changes.insert(at + 2, partial.name());
                if token.is(&["count"]) {
                    changes.extend([(at, "coalesce(sum".to_owned()), (at + 3, "), 0)".to_owned())]);
                }
                at += 3;
            } else if let Some(column) = self.column(token).filter(|_| at != from + 1) {
                let is_a_whole_term = tokens[at.saturating_sub(1)].is(&["BY", ","])
                    && token.depth == 0
                    && tokens.get(at + 1).is_none_or(|next| next.is(&["ASC", "DESC", ",", "LIMIT", ";"]));
                match tokens[at.saturating_sub(1)].is(&["AS"]) {
                    true => _ = aliases.insert(column),
                    false if is_in_order && is_a_whole_term && aliases.contains(&column) => {}
                    false => _ = self.keys.insert(column),
                }
            }
            at += 1;
        }
        (changes.len() > 1).then(|| rewritten(sql, &tokens, |index| changes.get(&index).cloned()))
    }

    /// The first row of each group, and the group of each row. `None` if there are too many.
    fn groups(&self) -> Option<(Vec<usize>, Vec<u32>)> {
        let keys: Vec<_> = self.keys.iter().map(|key| &self.table.columns[*key]).collect();
        keys.iter().try_fold(1u64, |product, key| product.checked_mul(key.entries.len() as u64))?;
        let (rows, mut known, mut firsts) = (self.table.lines.len(), HashMap::new(), Vec::new());
        let mut groups = Vec::with_capacity(rows);
        for row in 0..rows {
            let key =
                keys.iter().fold(0, |key, column| key * column.entries.len() as u64 + u64::from(column.codes[row]));
            groups.push(*known.entry(key).or_insert_with(|| {
                firsts.push(row);
                firsts.len() as u32 - 1
            }));
            if firsts.len() * MIN_ROWS_A_GROUP > rows {
                return None;
            }
        }
        Some((firsts, groups))
    }

    /// Puts the partial results into `database`, if the statement is of a kind that they can answer.
    pub fn create(statement: &Statement<'a>, database: &Connection) -> Option<Self> {
        let [(_, entry)] = statement.tables[..] else { return None };
        let (table, view) = (&*entry.table, statement.view(entry));
        let mut this = Self { table, keys: BTreeSet::new(), partials: [Partial::Rows].into() };
        this.rewrite(&statement.text()).filter(|_| table.lines.len() >= MIN_ROWS)?;
        let (firsts, groups) = this.groups()?;
        let partials: Vec<_> =
            this.partials.iter().map(|partial| partial.values(&view, &groups, firsts.len())).collect();
        let columns: Vec<_> = this
            .keys
            .iter()
            .map(|key| view.declaration(*key))
            .chain(this.partials.iter().map(|partial| partial.name()))
            .collect();
        database.execute_batch(&format!("CREATE TABLE {NAME} ({}); BEGIN", columns.join(", "))).ok()?;
        let mut insert =
            database.prepare(&format!("INSERT INTO {NAME} VALUES ({})", vec!["?"; columns.len()].join(", "))).ok()?;
        for (group, row) in firsts.into_iter().enumerate() {
            let values = this
                .keys
                .iter()
                .map(|key| view.value(row, *key))
                .chain(partials.iter().map(|values| (&values[group]).into()));
            insert.execute(rusqlite::params_from_iter(values)).ok()?;
        }
        Some(this)
    }
}
