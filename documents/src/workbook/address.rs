//! Cells and ranges, as A1 notation writes them. Rows and columns count from 0.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub(super) const ROWS: u32 = 1 << 20;
pub(super) const COLUMNS: u32 = 1 << 14;

/// A cell's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    /// From 0.
    pub row: u32,
    /// From 0.
    pub column: u32,
}

/// `A` for the column 0.
pub fn column_letters(column: u32) -> String {
    let before = (column / 26).checked_sub(1).map_or(String::new(), column_letters);
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

impl Address {
    /// Reads one such as `B7`, in any case.
    pub fn parse(text: &str) -> Option<Self> {
        let corner = Corner::parse(text.trim())?;
        Some(Self { row: corner.row?.index, column: corner.column?.index })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", column_letters(self.column), self.row + 1)
    }
}

/// A row or a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Line {
    pub index: u32,
    /// Whether it has a `$`, and so stays when its formula is copied.
    pub is_fixed: bool,
}

/// A corner of `A:C` has no row, and one of `1:3` no column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Corner {
    pub row: Option<Line>,
    pub column: Option<Line>,
}

impl Corner {
    fn parse(text: &str) -> Option<Self> {
        let (column, row) =
            text.split_at(text.rfind(char::is_alphabetic).map_or(Some(0), |last| text.is_ascii().then_some(last + 1))?);
        let line = |text: &str, limit: u32, number: fn(&str) -> Option<u32>| {
            let bare = text.strip_prefix('$').unwrap_or(text);
            let index = || number(bare)?.checked_sub(1).filter(|index| *index < limit);
            if text.is_empty() { Some(None) } else { index().map(|index| Some(Line { index, is_fixed: bare != text })) }
        };
        let of_letters = |text: &str| {
            let digit = |byte: u8| byte.is_ascii_alphabetic().then(|| u32::from(byte.to_ascii_uppercase() - b'A' + 1));
            text.bytes().try_fold(0, |sum, byte| Some(sum * 26 + digit(byte)?).filter(|sum| *sum <= COLUMNS))
        };
        let of_digits = |text: &str| text.parse().ok().filter(|_| !text.starts_with('+'));
        Some(Self { row: line(row, ROWS, of_digits)?, column: line(column, COLUMNS, of_letters)? })
            .filter(|_| !text.is_empty())
    }
}

impl fmt::Display for Corner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |line: &Line| if line.is_fixed { "$" } else { "" };
        self.column.iter().try_for_each(|line| write!(out, "{}{}", sign(line), column_letters(line.index)))?;
        self.row.iter().try_for_each(|line| write!(out, "{}{}", sign(line), line.index + 1))
    }
}

/// A cell or a range.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Area {
    pub first: Corner,
    pub last: Corner,
    /// Whether it is written with a colon.
    pub is_range: bool,
}

fn span(first: Option<Line>, last: Option<Line>, limit: u32) -> RangeInclusive<u32> {
    first.zip(last).map_or(0..=limit - 1, |(a, b)| a.index.min(b.index)..=a.index.max(b.index))
}

impl Area {
    pub fn parse(text: &str) -> Option<Self> {
        let (first, last) = text.split_once(':').unwrap_or((text, text));
        let area = Self { first: Corner::parse(first)?, last: Corner::parse(last)?, is_range: text.contains(':') };
        let shape = |corner: Corner| (corner.row.is_some(), corner.column.is_some());
        (shape(area.first) == shape(area.last) && (area.is_range || shape(area.first) == (true, true))).then_some(area)
    }

    pub fn between(first: Address, last: Address) -> Self {
        let line = |index| Some(Line { index, is_fixed: false });
        let corner = |Address { row, column }| Corner { row: line(row), column: line(column) };
        Self { first: corner(first), last: corner(last), is_range: first != last }
    }

    pub fn rows(&self) -> RangeInclusive<u32> {
        span(self.first.row, self.last.row, ROWS)
    }

    pub fn columns(&self) -> RangeInclusive<u32> {
        span(self.first.column, self.last.column, COLUMNS)
    }

    pub fn start(&self) -> Address {
        Address { row: *self.rows().start(), column: *self.columns().start() }
    }

    pub fn end(&self) -> Address {
        Address { row: *self.rows().end(), column: *self.columns().end() }
    }

    pub fn contains(&self, cell: Address) -> bool {
        self.rows().contains(&cell.row) && self.columns().contains(&cell.column)
    }

    /// What it becomes when its formula is copied. `None` if that is off the sheet.
    pub fn copied(mut self, from: Address, to: Address) -> Option<Self> {
        for corner in [&mut self.first, &mut self.last] {
            for (line, from, to, limit) in
                [(&mut corner.row, from.row, to.row, ROWS), (&mut corner.column, from.column, to.column, COLUMNS)]
            {
                if let Some(Line { index, is_fixed: false }) = line {
                    *index = (*index + to).checked_sub(from).filter(|index| *index < limit)?;
                }
            }
        }
        Some(self)
    }
}

impl fmt::Display for Area {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_range { write!(out, "{}:{}", self.first, self.last) } else { self.first.fmt(out) }
    }
}
