//! Excel's workbooks, with each value as its cell shows it.

use std::collections::{BTreeMap, HashSet};
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use crate::Text;
use crate::error::{Error, Result};
use crate::package::Package;
use crate::workbook::column_letters;

/// The values by row and column.
type Cells = BTreeMap<u32, BTreeMap<u32, String>>;

/// The visible sheets of any workbook, and the hidden ones.
pub(super) fn names(bytes: &[u8]) -> (Vec<String>, Vec<String>) {
    let mut visible = Vec::new();
    let mut hidden = Vec::new();
    if let Ok(workbook) = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)) {
        for sheet in workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
            if sheet.visible == SheetVisible::Visible { &mut visible } else { &mut hidden }.push(sheet.name.clone());
        }
    }
    (visible, hidden)
}

pub(super) fn xlsx(bytes: &[u8], package: &mut Package) -> Result<Text> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(Error::damaged)?;
    let mut text = Text::default();
    for sheet in workbook.sheets_metadata().to_vec().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        text.begin(format!("Sheet {}{hidden}", sheet.name));
        match cells(&mut workbook, &sheet.name) {
            Ok(cells) => text.add(&table(cells)),
            Err(error) => text.gaps.push(format!("The sheet {} {}.", sheet.name, Error::damaged(error))),
        }
    }
    let comments = comments(package)?;
    if !comments.is_empty() {
        text.begin("Comments".to_owned());
        text.add(&comments);
    }
    Ok(text)
}

/// Each on a line, after its cell's address.
fn comments(package: &mut Package) -> Result<String> {
    let comment =
        regex::Regex::new(r#"(?s)<comment [^>]*?ref="(\w+)"[^>]*>(.*?)</comment>"#).map_err(Error::damaged)?;
    let tag = regex::Regex::new("<[^>]*>").map_err(Error::damaged)?;
    let mut lines = String::new();
    for name in ["xl/comments", "xl/comments/comment"].map(|stem| package.numbered(stem, ".xml")).concat() {
        for found in comment.captures_iter(&package.text(&name)?) {
            let words = tag.replace_all(&found[2], "").replace('\n', " ");
            lines +=
                &format!("{}: {}\n", &found[1], quick_xml::escape::unescape(&words).map_err(Error::damaged)?.trim());
        }
    }
    Ok(lines)
}

/// A cell's number format.
struct Format {
    parsed: NumberFormat,
    shows_whole_seconds: bool,
    shows_thousands: bool,
}

impl Format {
    fn show(&self, mut value: f64, options: &FormatOptions) -> Option<String> {
        // ssfmt carries no rounded second into the date, and cuts a whole number that it scales where a sheet rounds it.
        if self.shows_whole_seconds {
            value = (value * 86_400.0).round() / 86_400.0;
        } else if self.shows_thousands && value != 0.0 && value.fract() == 0.0 {
            value += value.signum() / 1000.0;
        }
        self.parsed.try_format(value, options).ok()
    }
}

fn format_of(style: &Style) -> Option<Format> {
    let format = style.number_format.as_ref()?;
    // Excel shows these two in the order that the reader's system has, which is not known here.
    let code = match format.format_id {
        Some(14) => "yyyy-mm-dd",
        Some(22) => "yyyy-mm-dd hh:mm",
        _ => &format.format_code,
    };
    let parsed = NumberFormat::parse(code).ok().filter(|_| !code.eq_ignore_ascii_case("general"))?;
    let is_scale =
        |(at, _): (usize, _)| code[..at].ends_with(['0', '#']) && !code[at + 1..].starts_with(['0', '#', '?']);
    Some(Format {
        shows_whole_seconds: parsed.is_date_format() && !code.contains(".0"),
        shows_thousands: code.match_indices(',').any(is_scale),
        parsed,
    })
}

fn cells(workbook: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> std::result::Result<Cells, XlsxError> {
    let date_system = if workbook.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let formats: Vec<_> = reader.styles().iter().map(format_of).collect();
    let mut cells = Cells::new();
    let mut empty = HashSet::new();
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let number = |value: f64| {
            let shown = formats.get(style).and_then(|format| format.as_ref()?.show(value, &options));
            // A sheet keeps 15 digits.
            shown.unwrap_or_else(|| format!("{value:.14e}").parse().unwrap_or(value).to_string())
        };
        let shown = match cell.get_value() {
            DataRef::Int(value) => number(*value as f64),
            DataRef::Float(value) => number(*value),
            DataRef::DateTime(time) => number(time.as_f64()),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
            DataRef::SharedString(text) => (*text).to_owned(),
            DataRef::Bool(value) => value.to_string().to_uppercase(),
            DataRef::Error(error) => error.to_string(),
            DataRef::Empty => {
                empty.insert(cell.get_position());
                continue;
            }
        };
        let (row, column) = cell.get_position();
        if !shown.trim().is_empty() {
            cells.entry(row).or_default().insert(column, shown);
        }
    }
    drop(reader);
    // A workbook that a program wrote has formulas that nothing has computed yet.
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    while !empty.is_empty()
        && let Some(cell) = reader.next_formula()?
    {
        let (row, column) = cell.get_position();
        if empty.remove(&(row, column)) && !cell.get_value().is_empty() {
            cells.entry(row).or_default().insert(column, format!("={}", cell.get_value()));
        }
    }
    Ok(cells)
}

/// The rows and columns that have a value, under their numbers and letters.
fn table(cells: Cells) -> String {
    let mut columns: Vec<_> = cells.values().flat_map(|row| row.keys().copied()).collect();
    columns.sort_unstable();
    columns.dedup();
    let mut rows = vec![[String::new()].into_iter().chain(columns.iter().copied().map(column_letters)).collect()];
    for (number, mut values) in cells {
        let last = values.keys().next_back().copied().unwrap_or(0);
        let used = columns.iter().take_while(|column| **column <= last);
        let values = used.map(|column| values.remove(column).unwrap_or_default());
        rows.push([(u64::from(number) + 1).to_string()].into_iter().chain(values).collect());
    }
    if columns.is_empty() { String::new() } else { crate::text::table(&rows) }
}
