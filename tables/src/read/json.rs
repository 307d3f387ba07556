//! JSON arrays and JSON Lines. An object within a row gives columns such as `address_city`.

use std::collections::HashMap;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::grid::{Grid, Kind};
use crate::layout::Layout;
use crate::number::Mark;
use crate::table::Table;

/// A deeper object stays JSON text.
const MAX_DEPTH: usize = 3;

fn invalid(error: serde_json::Error) -> Error {
    Error::Json(error.to_string())
}

fn set(grid: &mut Grid, line: u32, column: usize, value: &Value) -> Result<()> {
    match value {
        Value::Null => Ok(()),
        Value::String(text) => grid.set(line, column, Kind::Written, text),
        // SQLite has no whole number this large.
        Value::Number(id) if id.is_u64() && !id.is_i64() => grid.set(line, column, Kind::Text, &id.to_string()),
        Value::Number(number) => grid.set(line, column, Kind::Number, &number.to_string()),
        other => grid.set(line, column, Kind::Written, &other.to_string()),
    }
}

/// Each value that is no object, with its column's name.
fn flatten(name: String, value: Value, depth: usize, cells: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(fields) if depth < MAX_DEPTH => {
            fields.into_iter().for_each(|(key, value)| {
                flatten(if depth == 0 { key } else { format!("{name}_{key}") }, value, depth + 1, cells)
            });
        }
        value => cells.push((name, value)),
    }
}

fn cells_of(item: &RawValue) -> Result<Vec<(String, Value)>> {
    let mut cells = Vec::new();
    flatten("value".to_owned(), serde_json::from_str(item.get()).map_err(invalid)?, 0, &mut cells);
    Ok(cells)
}

fn of_items(items: &[&RawValue], part: Option<&str>) -> Result<Vec<Table>> {
    let mut grid = Grid::default();
    if items.iter().all(|item| item.get().starts_with('[')) {
        for (item, line) in items.iter().zip(0..) {
            let values: Vec<Value> = serde_json::from_str(item.get()).map_err(invalid)?;
            values.iter().enumerate().try_for_each(|(column, value)| set(&mut grid, line, column, value))?;
        }
        let layouts = Layout::find(&grid);
        return Ok(Table::all(grid, layouts, part, Mark::Point));
    }
    let mut columns = HashMap::new();
    for (item, line) in items.iter().zip(0..) {
        grid.add_row(line);
        for (name, value) in cells_of(item)? {
            let count = columns.len();
            set(&mut grid, line, *columns.entry(name).or_insert(count), &value)?;
        }
    }
    let mut names: Vec<_> = columns.into_iter().collect();
    names.sort_by_key(|(_, column)| *column);
    Ok(vec![Table::named(grid, names.into_iter().map(|(name, _)| name).collect(), part)?])
}

/// The arrays of rows in an object, and in the objects in that, each under its key.
fn find_arrays(object: &RawValue, depth: usize, tables: &mut Vec<Table>) -> Result<()> {
    let fields: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(object.get()).map_err(invalid)?;
    for (key, value) in fields {
        if value.get().starts_with('{') && depth < MAX_DEPTH {
            find_arrays(value, depth + 1, tables)?;
        } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(value.get())
            && items.first().is_some_and(|item| item.get().starts_with(['{', '[']))
        {
            tables.extend(of_items(&items, Some(&key))?);
        }
    }
    Ok(())
}

/// `text` with blanks for its comments and trailing commas.
fn strict(text: &str) -> Option<String> {
    let (mut scanner, mut bytes) = (Scanner::new(text, &ScannerOptions::default()), text.as_bytes().to_vec());
    let mut comma = None;
    while let Some(token) = scanner.scan().ok()? {
        let span = scanner.token_start()..scanner.token_end();
        let blanked = match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => Some(span),
            Token::CloseBrace | Token::CloseBracket => comma.take(),
            _ => {
                comma = (token == Token::Comma).then_some(span);
                None
            }
        };
        bytes[blanked.unwrap_or_default()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    String::from_utf8(bytes).ok()
}

pub(super) fn tables(text: &str) -> Result<Vec<Table>> {
    match of_strict(text) {
        Err(Error::Json(_)) if let Some(text) = strict(text) => of_strict(&text),
        tables => tables,
    }
}

fn of_strict(text: &str) -> Result<Vec<Table>> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let values = values.collect::<std::result::Result<Vec<_>, _>>().map_err(invalid)?;
    let mut tables = Vec::new();
    match &values[..] {
        [array] if array.get().starts_with('[') => {
            return of_items(&serde_json::from_str::<Vec<_>>(array.get()).map_err(invalid)?, None);
        }
        [object] if object.get().starts_with('{') => find_arrays(object, 0, &mut tables)?,
        _ => {}
    }
    if tables.is_empty() { of_items(&values, None) } else { Ok(tables) }
}
