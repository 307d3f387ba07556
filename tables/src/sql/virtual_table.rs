//! A table as SQLite sees it, with no copy made. It can give its rows in a column's order, and look a value up.
#![expect(unsafe_code, reason = "rusqlite's traits ask that a struct begins with SQLite's own")]

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ffi::{CStr, CString, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rusqlite::types::ValueRef;
use rusqlite::vtab::{Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor};
use rusqlite::{Connection, Result, ffi};

use super::tokens::in_quotes;
use crate::column::{Column, Type};
use crate::table::Table;
use crate::value::{compare_texts, fold};

/// What a plan's number has beside its column's.
const SORTED: c_int = 1 << 16;
const LOOKED_UP: c_int = 1 << 17;

#[derive(Clone)]
pub(crate) struct View {
    pub table: Arc<Table>,
    /// For each column, whether a cell that does not fit its type is null.
    pub hides_misfits: Vec<bool>,
}

impl View {
    /// A column, as `CREATE TABLE` lists it.
    pub fn declaration(&self, index: usize) -> String {
        let column = &self.table.columns[index];
        let kind = match column.kind {
            Type::Empty => "",
            Type::Integer => "INTEGER",
            Type::Real => "REAL",
            Type::Bool => "BOOLEAN",
            Type::Date | Type::Text => "TEXT",
        };
        format!("{} {kind} COLLATE NOCASE", in_quotes(&column.name))
    }

    pub fn columns(&self) -> String {
        (0..self.table.columns.len()).map(|index| self.declaration(index)).collect::<Vec<_>>().join(", ")
    }

    pub fn value(&self, row: usize, column: usize) -> ValueRef<'_> {
        let own = &self.table.columns[column];
        own.value_for(own.codes[row], self.hides_misfits[column])
    }

    pub fn register(self, database: &Connection, name: &str) -> Result<()> {
        const MODULE: Module<VirtualTable> = Module::eponymous_only_module();
        database.create_module(name, &MODULE, Some(self))
    }
}

/// SQLite's order, with text in any case.
pub(crate) fn compare(a: ValueRef, b: ValueRef) -> Ordering {
    let number = |value| match value {
        ValueRef::Null => f64::NEG_INFINITY,
        ValueRef::Integer(number) => number as f64,
        ValueRef::Real(number) => number,
        ValueRef::Text(_) | ValueRef::Blob(_) => f64::INFINITY,
    };
    match (a, b) {
        (ValueRef::Integer(a), ValueRef::Integer(b)) => a.cmp(&b),
        (ValueRef::Text(_), ValueRef::Text(_)) => {
            compare_texts(a.as_str().unwrap_or_default(), b.as_str().unwrap_or_default())
        }
        _ => number(a).partial_cmp(&number(b)).unwrap_or(Ordering::Equal),
    }
}

fn sorted(column: &Column) -> Vec<u32> {
    let mut starts = vec![0u32; column.entries.len()];
    column.codes.iter().for_each(|code| starts[*code as usize] += 1);
    let mut codes: Vec<_> = (0..starts.len() as u32).filter(|code| starts[*code as usize] > 0).collect();
    codes.sort_by(|a, b| compare(column.value(*a), column.value(*b)));
    codes.iter().fold(0, |start, code| start + std::mem::replace(&mut starts[*code as usize], start));
    let mut rows = vec![0; column.codes.len()];
    for (code, row) in column.codes.iter().zip(0..) {
        rows[starts[*code as usize] as usize] = row;
        starts[*code as usize] += 1;
    }
    rows
}

/// Two values that SQLite may take for equal, such as `7` and `'007'`, have one hash.
fn hash(value: ValueRef) -> u64 {
    let mut hasher = DefaultHasher::new();
    let text = value.as_str().unwrap_or_default();
    match value.as_f64().ok().or(value.as_i64().ok().map(|number| number as f64)).or_else(|| text.trim().parse().ok()) {
        Some(number) => (number + 0.0).to_bits().hash(&mut hasher),
        None => fold(text).hash(&mut hasher),
    }
    hasher.finish()
}

fn hashed(column: &Column) -> Vec<(u64, u32)> {
    let hashes: Vec<_> = (0..column.entries.len() as u32).map(|code| hash(column.value(code))).collect();
    let mut rows: Vec<_> = column.codes.iter().map(|code| hashes[*code as usize]).zip(0..).collect();
    rows.sort_unstable();
    rows
}

#[repr(C)]
struct VirtualTable {
    base: ffi::sqlite3_vtab,
    view: View,
}

// SAFETY: the pointers in `base` are SQLite's, which uses a table on one thread at a time.
unsafe impl Send for VirtualTable {}

// SAFETY: it begins with a `sqlite3_vtab`.
unsafe impl VTab for VirtualTable {
    type Aux = View;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        view: Option<&View>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let view = view.ok_or(rusqlite::Error::InvalidQuery)?.clone();
        let schema = CString::new(format!("CREATE TABLE x({})", view.columns()))?;
        Ok((schema.into(), Self { base: ffi::sqlite3_vtab::default(), view }))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let rows = self.view.table.lines.len() as i64;
        // One pass is cheaper than an index for a constant.
        let is_join = |(index, constraint): &(usize, rusqlite::vtab::IndexConstraint)| {
            constraint.is_usable()
                && constraint.column() >= 0
                && constraint.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ
                && info.rhs_value(*index).is_ok_and(|constant| constant.is_none())
        };
        let join = info.constraints().enumerate().find(is_join).map(|(index, constraint)| (index, constraint.column()));
        let has_filter = info.constraints().any(|constraint| constraint.is_usable() && constraint.column() >= 0);
        let order = info
            .order_bys()
            .next()
            .filter(|term| info.num_of_order_by() == 1 && !term.is_order_by_desc())
            .map(|term| term.column());
        let (plan, expected) = match (join, order) {
            (Some((index, column)), _) => {
                info.constraint_usage(index).set_argv_index(1);
                (LOOKED_UP | column, rows.min(10))
            }
            // Few rows may be left after a filter, and then it is quicker to sort those.
            (None, Some(column @ 0..))
                if !self.view.hides_misfits[column as usize] && (!has_filter || self.has_few_values(column)) =>
            {
                info.set_order_by_consumed(true);
                (SORTED | column, rows)
            }
            _ => (0, rows),
        };
        info.set_idx_num(plan);
        info.set_estimated_rows(expected);
        info.set_estimated_cost(expected as f64 + f64::from(plan & LOOKED_UP == 0));
        Ok(true)
    }

    fn open(&self) -> Result<Cursor<'_>> {
        Ok(Cursor { base: ffi::sqlite3_vtab_cursor::default(), view: &self.view, rows: Rows::All, index: 0, count: 0 })
    }
}

impl VirtualTable {
    fn has_few_values(&self, column: c_int) -> bool {
        self.view.table.columns[column as usize].entries.len() * 10 < self.view.table.lines.len()
    }
}

enum Rows<'a> {
    All,
    Sorted(&'a [u32]),
    Found(&'a [(u64, u32)]),
}

#[repr(C)]
struct Cursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    view: &'a View,
    rows: Rows<'a>,
    index: usize,
    count: usize,
}

impl Cursor<'_> {
    fn row(&self) -> usize {
        match self.rows {
            Rows::All => self.index,
            Rows::Sorted(rows) => rows[self.index] as usize,
            Rows::Found(rows) => rows[self.index].1 as usize,
        }
    }
}

// SAFETY: it begins with a `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, plan: c_int, _: Option<&CStr>, values: &Filters<'_>) -> Result<()> {
        let table = &*self.view.table;
        let column = &table.columns[(plan & (SORTED - 1)) as usize];
        (self.index, self.count, self.rows) = (0, table.lines.len(), Rows::All);
        if plan & SORTED != 0 {
            self.rows = Rows::Sorted(column.sorted.get_or_init(|| sorted(column)));
        } else if let Some(value) = values.iter().next() {
            let (all, wanted) = (column.hashed.get_or_init(|| hashed(column)), hash(value));
            let from = &all[all.partition_point(|(hash, _)| *hash < wanted)..];
            self.count = if value == ValueRef::Null { 0 } else { from.partition_point(|(hash, _)| *hash == wanted) };
            self.rows = Rows::Found(from);
        }
        Ok(())
    }

    fn next(&mut self) -> Result<()> {
        self.index += 1;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.index >= self.count
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        context.set_result(self.view.value(self.row(), column as usize))
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.row() as i64 + 1)
    }
}
