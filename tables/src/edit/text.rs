//! An edit as changes to the text of a CSV file. A new value is written as its column's others are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use documents::workbook::{Address, Input};

use super::{Edit, Reshaping};
use crate::column::{Column, Type};
use crate::error::{Error, Result};
use crate::number::Mark;
use crate::read::delimited::{Record, Records, delimiter, field};
use crate::value::Value;
use crate::{date, number};

const SAMPLES: usize = 30;
/// A cell that is set by its address can lie so far beyond the file's end.
const MAX_NEW_LINES: u32 = 10_000;

/// A stretch of the text, and what takes its place. They come in order.
pub type Splice = (Range<usize>, String);

/// The fields to write, by their columns.
type Fields = BTreeMap<u32, String>;

/// What is to happen to a file's records.
#[derive(Default)]
struct Plan {
    set: BTreeMap<u32, Fields>,
    removed: BTreeSet<u32>,
    /// The new records come before this line.
    end: u32,
    added: Vec<Fields>,
}

struct Splicer<'a> {
    text: &'a str,
    delimiter: u8,
    splices: Vec<Splice>,
}

impl Splicer<'_> {
    /// Whether a field at `column` of `record` has quotes, or would have them like its last.
    fn is_quoted(&self, record: &Record, column: usize) -> bool {
        let has_quotes = |field: &Range<usize>| self.text[field.clone()].starts_with('"');
        record
            .fields
            .get(column)
            .map_or_else(|| !record.fields.is_empty() && record.fields.iter().all(has_quotes), has_quotes)
    }

    /// The fields from `first` up to `end`, each after a delimiter.
    fn further(&self, like: &Record, fields: &Fields, columns: Range<usize>) -> String {
        let written = |column: usize| {
            fields
                .get(&(column as u32))
                .map_or(String::new(), |text| field(text, self.delimiter, self.is_quoted(like, column)))
        };
        columns.map(|column| format!("{}{}", char::from(self.delimiter), written(column))).collect()
    }

    fn set(&mut self, record: &Record, fields: &Fields) {
        for (column, text) in fields.range(..record.fields.len() as u32) {
            let column = *column as usize;
            self.splices
                .push((record.fields[column].clone(), field(text, self.delimiter, self.is_quoted(record, column))));
        }
        let further = self.further(
            record,
            fields,
            record.fields.len()..fields.keys().next_back().map_or(0, |last| *last as usize + 1),
        );
        self.splices.extend((!further.is_empty()).then_some((record.span.end..record.span.end, further)));
    }

    fn run(mut self, Plan { set, removed, end, mut added }: Plan) -> Result<Vec<Splice>> {
        let newline = match self.text.find(['\r', '\n']).map(|at| &self.text[at..]) {
            Some(rest) if rest.starts_with("\r\n") => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        };
        let mut records = Records::new(self.text, self.delimiter);
        let (mut line, mut above, mut is_above_removed) = (0, Record::default(), false);
        while records.advance()? {
            let record = &records.current;
            match set.get(&line) {
                _ if removed.contains(&line) => self.splices.push((record.span.start..record.next, String::new())),
                Some(fields) => self.set(record, fields),
                None => {}
            }
            line += 1;
            if line == end || (line < end && record.next == self.text.len()) {
                (above, is_above_removed) = (
                    Record { fields: record.fields.clone(), span: record.span.clone(), ..*record },
                    removed.contains(&(line - 1)),
                );
            }
        }
        if let Some((last, _)) = set.range(line..).next_back() {
            if last - line > MAX_NEW_LINES {
                return Err(Error::Refused(format!(
                    "Row {} lies far beyond the file's {line} rows. Nothing was changed.",
                    last + 1
                )));
            }
            added.extend((line..=*last).map(|line| set.get(&line).cloned().unwrap_or_default()));
        }
        let record = |fields: &Fields| {
            let width = above.fields.len().max(fields.keys().next_back().map_or(1, |last| *last as usize + 1));
            self.further(&above, fields, 0..width)[1..].to_owned()
        };
        let new = added.iter().map(record).collect::<Vec<_>>().join(newline);
        let new = match above.next == above.span.end {
            true if is_above_removed || self.text.is_empty() => new,
            true => format!("{newline}{new}"),
            false => new + newline,
        };
        let at = self.splices.partition_point(|(span, _)| span.start < above.next || span.end == above.span.end);
        self.splices.splice(at..at, (!added.is_empty()).then_some((above.next..above.next, new)));
        Ok(self.splices)
    }
}

/// `value` as a cell of `column` at `row`.
fn written(value: &Value, column: Option<&Column>, row: Option<usize>, usual_mark: Mark) -> String {
    let column = column.filter(|column| column.kind != Type::Empty);
    let codes = column.into_iter().flat_map(|column| {
        let own = row.map(|row| column.codes[row]).into_iter().chain(column.codes.iter().rev().copied());
        own.filter(|code| *code != 0 && !column.is_misfit(*code)).take(SAMPLES).map(|code| column.entries.get(code).1)
    });
    let samples: Vec<_> = codes.collect();
    match (value, column) {
        (Value::Integer(_) | Value::Real(_), Some(own))
            if matches!(own.kind, Type::Integer | Type::Real) && value.number().is_some_and(|it| it.abs() < 1e15) =>
        {
            number::like(value.number().unwrap_or_default(), &samples, own.mark)
        }
        (Value::Real(number), _) => number::like(*number, &[], usual_mark),
        (Value::Text(iso), Some(own)) if own.kind == Type::Date && date::is_iso(iso) => {
            date::like(iso, &samples, own.order)
        }
        (Value::Bool(truth), _) => {
            match samples.first().map(|sample| sample.chars().filter(char::is_ascii_uppercase).count()) {
                Some(0) | None => truth.to_string(),
                Some(1) => if *truth { "True" } else { "False" }.to_owned(),
                Some(_) => truth.to_string().to_uppercase(),
            }
        }
        _ => value.to_string(),
    }
}

/// The records from the line `first` on.
fn records_from(text: &str, first: u32) -> Result<Vec<Record>> {
    let (mut records, mut all) = (Records::new(text, delimiter(text)), Vec::new());
    while records.advance()? {
        let record = &records.current;
        all.push(Record { fields: record.fields.clone(), span: record.span.clone(), ..*record });
    }
    Ok(all.split_off(all.len().min(first as usize)))
}

impl Edit {
    /// A row that moves keeps its bytes.
    fn sorted(&self, text: &str, order: &[usize]) -> Result<Vec<Splice>> {
        let records = records_from(text, 0)?;
        let span = |row: usize| records[self.table.lines[row] as usize].span.clone();
        Ok(order.iter().enumerate().map(|(new, old)| (span(new), text[span(*old)].to_owned())).collect())
    }

    /// The field goes with one of the delimiters beside it, also from a row of totals that follows the table.
    fn without(&self, text: &str, column: usize) -> Result<Vec<Splice>> {
        let (lines, column) = (self.lines(), self.position(column) as usize);
        let first = self.table.header_line.unwrap_or(lines.start);
        let count = (lines.end - first) as usize + usize::from(self.table.has_totals);
        let cut = |Record { fields, .. }: Record| match column {
            0 => Some(fields.first()?.start..fields.get(1).map_or(fields[0].end, |next| next.start)),
            _ => Some(fields.get(column - 1)?.end..fields.get(column)?.end),
        };
        Ok(records_from(text, first)?
            .into_iter()
            .take(count)
            .filter_map(cut)
            .map(|span| (span, String::new()))
            .collect())
    }

    /// The changes to `text`, which its table was read from.
    pub fn for_text(&self, text: &str) -> Result<Vec<Splice>> {
        match &self.reshaping {
            Some(Reshaping::Sorted(order)) => return self.sorted(text, order),
            Some(Reshaping::Dropped(column)) => return self.without(text, *column),
            Some(Reshaping::Renamed(..)) => return set_in_text(text, &self.reshaped_cells()),
            None => {}
        }
        let table = &self.table;
        let usual_mark =
            table.columns.iter().find(|column| column.kind == Type::Real).unwrap_or(&table.columns[0]).mark;
        let cell = |row, column: usize, value| {
            (self.position(column), written(value, table.columns.get(column), row, usual_mark))
        };
        let mut plan = Plan {
            end: self.lines().end,
            removed: self.removed.iter().map(|row| table.lines[*row]).collect(),
            ..Plan::default()
        };
        if !self.new_columns.is_empty() {
            let positions = || (table.columns.len()..self.width()).map(|column| self.position(column));
            plan.set.extend(
                table.lines.iter().map(|line| (*line, positions().map(|position| (position, String::new())).collect())),
            );
            plan.set.extend(
                table.header_line.map(|line| (line, positions().zip(self.new_columns.iter().cloned()).collect())),
            );
        }
        for (row, cells) in &self.updated {
            plan.set
                .entry(table.lines[*row])
                .or_default()
                .extend(cells.iter().map(|(column, value)| cell(Some(*row), *column, value)));
        }
        for values in &self.added {
            let cells = values
                .iter()
                .enumerate()
                .filter(|(column, value)| **value != Value::Null || column + 1 == values.len());
            plan.added.push(cells.map(|(column, value)| cell(None, column, value)).collect());
        }
        Splicer { text, delimiter: delimiter(text), splices: Vec::new() }.run(plan)
    }
}

/// The changes to a CSV file's text that set these cells.
pub fn set_in_text(text: &str, cells: &[(Address, Input)]) -> Result<Vec<Splice>> {
    let delimiter = delimiter(text);
    let mut plan = Plan { end: u32::MAX, ..Plan::default() };
    for (at, input) in cells {
        let text = match input {
            Input::Empty => String::new(),
            Input::Number(number) => {
                number::like(*number, &[], if delimiter == b';' { Mark::Comma } else { Mark::Point })
            }
            Input::Text(text) | Input::Date(text) => text.clone(),
            Input::Bool(truth) => truth.to_string(),
            Input::Formula(_) => {
                return Err(Error::Refused(format!(
                    "A CSV file holds no formula, so give {at} its value. Nothing was changed."
                )));
            }
        };
        plan.set.entry(at.row).or_default().insert(at.column, text);
    }
    Splicer { text, delimiter, splices: Vec::new() }.run(plan)
}
