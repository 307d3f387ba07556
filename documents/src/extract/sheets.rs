//! A workbook's sheets as tables, under their row numbers and column letters.

use std::collections::BTreeMap;

use calamine::{Data, Dimensions};

use super::format::Format;
use crate::Text;
use crate::error::{Error, Result};
use crate::text::{MERGED_ABOVE, MERGED_LEFT};
use crate::workbook::column_letters;

/// A merged text is repeated in each of its rows if it is no longer than this.
const MAX_LABEL_BYTES: usize = 80;

#[derive(Default)]
pub(super) struct Sheet {
    pub name: String,
    pub is_hidden: bool,
    /// What they show, by row and column.
    cells: BTreeMap<u32, BTreeMap<u32, String>>,
    pub merged: Vec<Dimensions>,
    /// A line for each comment and text box.
    pub remarks: Vec<String>,
    pub damage: Option<Error>,
}

impl Sheet {
    pub fn named(name: &str, is_hidden: bool) -> Self {
        Self { name: name.to_owned(), is_hidden, ..Self::default() }
    }

    pub fn set(&mut self, (row, column): (u32, u32), shown: String) {
        if !shown.trim().is_empty() {
            self.cells.entry(row).or_default().insert(column, shown);
        }
    }

    pub fn set_value(&mut self, at: (u32, u32), value: Data, format: &Format) {
        let shown = match value {
            Data::Int(number) => format.show(number as f64),
            Data::Float(number) => format.show(number),
            Data::DateTime(time) => format.show(time.as_f64()),
            Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => text,
            Data::Bool(truth) => truth.to_string().to_uppercase(),
            Data::Error(error) => error.to_string(),
            Data::Empty => String::new(),
        };
        self.set(at, shown);
    }

    pub fn comment(&mut self, address: &str, words: &str) {
        self.remarks.push(format!("Comment on {address}: {words}"));
    }

    fn title(&self) -> String {
        format!("{}{}", self.name, if self.is_hidden { " (hidden)" } else { "" })
    }

    /// Marks the cells that a merged one covers, among the rows and columns that have any value.
    fn mark_merged(&mut self, columns: &[u32]) {
        for Dimensions { start, end } in self.merged.iter().filter(|area| area.start.0 <= area.end.0) {
            let Some(own) = self.cells.get(&start.0).and_then(|row| row.get(&start.1)) else { continue };
            // A number that is repeated could be counted twice.
            let is_a_label = own.len() <= MAX_LABEL_BYTES && own.starts_with(char::is_alphabetic);
            let below = if is_a_label { format!("{MERGED_ABOVE} {own}") } else { MERGED_ABOVE.to_owned() };
            for (row, cells) in self.cells.range_mut(start.0..=end.0) {
                for column in columns[columns.partition_point(|column| *column < start.1)..]
                    .iter()
                    .take_while(|column| **column <= end.1)
                {
                    if (*row, *column) != *start {
                        cells
                            .entry(*column)
                            .or_insert_with(|| if *column == start.1 { below.clone() } else { MERGED_LEFT.to_owned() });
                    }
                }
            }
        }
    }

    /// The rows and columns that have a value.
    fn table(&mut self) -> String {
        let mut columns: Vec<_> = self.cells.values().flat_map(|row| row.keys().copied()).collect();
        columns.sort_unstable();
        columns.dedup();
        self.mark_merged(&columns);
        let mut rows = vec![[String::new()].into_iter().chain(columns.iter().copied().map(column_letters)).collect()];
        for (number, mut values) in std::mem::take(&mut self.cells) {
            let last = values.keys().next_back().copied().unwrap_or(0);
            let used = columns.iter().take_while(|column| **column <= last);
            let values = used.map(|column| values.remove(column).unwrap_or_default());
            rows.push([(u64::from(number) + 1).to_string()].into_iter().chain(values).collect());
        }
        if columns.is_empty() { String::new() } else { crate::text::table(&rows) }
    }
}

/// Where there are several, a first line names them all, so that none is missed behind a long one.
pub(super) fn text(sheets: Vec<Sheet>) -> Result<Text> {
    if let Some(error) = sheets
        .iter()
        .map(|sheet| sheet.damage.clone().filter(|_| sheet.cells.is_empty()))
        .collect::<Option<Vec<_>>>()
        .and_then(|mut all| all.pop())
    {
        return Err(error);
    }
    let mut text = Text::default();
    if sheets.len() > 1 {
        text.add(&format!(
            "[Sheets: {}]",
            sheets.iter().map(Sheet::title).collect::<Vec<_>>().join(", ").replace(char::is_control, " ")
        ));
    }
    for mut sheet in sheets {
        text.begin(format!("Sheet {}", sheet.title()));
        text.add(&sheet.table());
        text.add(&sheet.remarks.join("\n"));
        text.gaps.extend(sheet.damage.map(|error| format!("The sheet {} {error}.", sheet.name)));
    }
    Ok(text)
}
