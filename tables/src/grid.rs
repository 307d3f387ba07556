//! A file's cells, before anything is known of their meaning. A text that recurs in a column is stored once.

use std::hash::BuildHasher;

use documents::workbook::CellKind;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::error::{Error, Result};

/// SQLite takes 2,000, with those that a union adds.
pub(crate) const MAX_COLUMNS: usize = 1990;
const MAX_CELLS: usize = 200_000_000;
const MAX_COLUMN_BYTES: usize = 2 << 30;
/// A column with more texts than this is searched for each new one only while most of its cells are repeats.
const FEW_ENTRIES: usize = 1 << 16;

/// What a reader knows of a cell.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// It may spell a number or a date.
    Written,
    /// Its source has types, and says that it is text.
    Text,
    Number,
    /// A number that a formula adds up from the cells above it.
    Sum,
    Date,
    Fault,
}

impl From<CellKind> for Kind {
    fn from(kind: CellKind) -> Self {
        match kind {
            CellKind::Text => Self::Written,
            CellKind::Number => Self::Number,
            CellKind::Sum => Self::Sum,
            CellKind::Date => Self::Date,
            CellKind::Fault => Self::Fault,
        }
    }
}

/// A column's texts, by their codes. That of an empty cell is 0.
#[derive(Clone)]
pub(crate) struct Entries {
    texts: String,
    ends: Vec<(u32, Kind)>,
}

impl Default for Entries {
    fn default() -> Self {
        Self { texts: String::new(), ends: vec![(0, Kind::Text)] }
    }
}

impl Entries {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.texts.len() + size_of_val(&self.ends[..])
    }

    pub fn get(&self, code: u32) -> (Kind, &str) {
        let (end, kind) = self.ends[code as usize];
        let start = self.ends[code.saturating_sub(1) as usize].0;
        (kind, &self.texts[start as usize..end as usize])
    }

    pub fn all(&self) -> impl Iterator<Item = (Kind, &str)> {
        (0..self.len() as u32).map(|code| self.get(code))
    }

    pub fn push(&mut self, kind: Kind, text: &str) -> Result<u32> {
        if self.texts.len() + text.len() > MAX_COLUMN_BYTES {
            return Err(Error::TooLarge(format!("a column can have {} GiB of text", MAX_COLUMN_BYTES >> 30)));
        }
        self.texts += text;
        self.ends.push((self.texts.len() as u32, kind));
        Ok(self.ends.len() as u32 - 1)
    }
}

#[derive(Default)]
pub(crate) struct Cells {
    /// One for each row, up to the last that has a text.
    pub codes: Vec<u32>,
    pub entries: Entries,
    known: HashTable<u32>,
}

impl Cells {
    pub fn code(&self, row: usize) -> u32 {
        self.codes.get(row).copied().unwrap_or(0)
    }
}

/// The empty lines of a file are not among its rows.
#[derive(Default)]
pub(crate) struct Grid {
    pub columns: Vec<Cells>,
    /// Each row's place in the file, from 0.
    pub lines: Vec<u32>,
    hasher: DefaultHashBuilder,
}

impl Grid {
    /// Adds a row that counts even if it stays empty.
    pub fn add_row(&mut self, line: u32) {
        self.lines.push(line);
    }

    /// Cells come row by row.
    pub fn set(&mut self, line: u32, column: usize, kind: Kind, text: &str) -> Result<()> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(());
        } else if self.lines.last() != Some(&line) {
            self.lines.push(line);
        }
        if column >= MAX_COLUMNS || self.lines.len() * self.columns.len().max(column + 1) > MAX_CELLS {
            return Err(Error::TooLarge(format!("a table can have {MAX_COLUMNS} columns and {MAX_CELLS} cells")));
        } else if column >= self.columns.len() {
            self.columns.resize_with(column + 1, Cells::default);
        }
        let Cells { codes, entries, known } = &mut self.columns[column];
        let is_searched = entries.len() < FEW_ENTRIES || entries.len() * 4 < codes.len() * 3;
        let hash = is_searched.then(|| self.hasher.hash_one(text));
        let code = match hash.and_then(|hash| known.find(hash, |code| entries.get(*code) == (kind, text))) {
            Some(code) => *code,
            None => {
                let code = entries.push(kind, text)?;
                hash.map(|hash| known.insert_unique(hash, code, |code| self.hasher.hash_one(entries.get(*code).1)));
                code
            }
        };
        codes.resize(self.lines.len() - 1, 0);
        codes.push(code);
        Ok(())
    }

    pub fn get(&self, row: usize, column: usize) -> (Kind, &str) {
        self.columns[column].entries.get(self.columns[column].code(row))
    }

    /// The column, kind and text of each cell of a row that is not empty.
    pub fn filled(&self, row: usize) -> impl Iterator<Item = (usize, Kind, &str)> {
        let cell = move |column| Some(self.get(row, column)).map(|(kind, text)| (column, kind, text));
        (0..self.columns.len()).filter_map(cell).filter(|(.., text)| !text.is_empty())
    }

    /// Whether an empty line comes before `row`.
    pub fn follows_a_gap(&self, row: usize) -> bool {
        row > 0 && self.lines[row] > self.lines[row - 1] + 1
    }

    /// The rows that have a cell which `is_wanted` picks.
    pub fn rows_with(&self, column: usize, is_wanted: impl Fn(Kind, &str) -> bool) -> Vec<usize> {
        let Cells { codes, entries, .. } = &self.columns[column];
        let wanted: Vec<_> = entries.all().map(|(kind, text)| !text.is_empty() && is_wanted(kind, text)).collect();
        let rows = if wanted.contains(&true) { 0..codes.len() } else { 0..0 };
        rows.filter(|row| wanted[codes[*row] as usize]).collect()
    }

    /// A row in a few words, for a note.
    pub fn brief(&self, row: usize) -> String {
        let texts: Vec<_> = self.filled(row).take(4).map(|(.., text)| text).collect();
        format!("row {} ({})", self.lines[row] + 1, crate::value::quoted(&texts.join(", ")))
    }
}
