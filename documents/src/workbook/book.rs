//! A workbook's values and formulas, in memory.

use std::io::Cursor;

use calamine::{Data, Dimensions, Reader, SheetType, SheetVisible, Sheets, Xlsx, XlsxError};

use super::address::{Address, Area};
use super::dates::Calendar;
use super::formula::is_same_name;
use super::parts::{ExcelTable, Parts};
use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value {
    /// Also that of a formula which has not been computed.
    Empty,
    Number(f64),
    Text(String),
    Bool(bool),
    Error(String),
}

/// What a number's format adds to its meaning.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Form {
    #[default]
    Plain,
    /// Zeros before it make up so many digits, as in a zip code.
    Padded(u8),
    /// It counts days, and shows hours.
    Duration,
    Money(char),
}

impl Form {
    fn of(code: &str) -> Self {
        // In `[$€-407]` and `[$-409]`, the dollar only opens a region's code.
        let currency = code.replace("[$", "").chars().find(|letter| "$€£¥₹₩".contains(*letter));
        match code.trim_end_matches(";@") {
            zeros if (2..20).contains(&zeros.len()) && zeros.bytes().all(|byte| byte == b'0') => {
                Self::Padded(zeros.len() as u8)
            }
            _ => currency.map_or(Self::Plain, Self::Money),
        }
    }
}

pub(super) struct Cell {
    pub at: Address,
    pub value: Value,
    pub is_date: bool,
    pub form: Form,
    pub formula: Option<Box<str>>,
}

pub(super) struct Page {
    pub name: String,
    pub is_hidden: bool,
    /// In the order of their addresses.
    pub cells: Vec<Cell>,
    pub merged: Vec<Area>,
}

#[derive(Default)]
pub(super) struct Book {
    pub pages: Vec<Page>,
    /// Each defined name with its formula.
    pub names: Vec<(String, String)>,
    pub tables: Vec<ExcelTable>,
    pub calendar: Calendar,
    /// Whether the file has a 0 for each formula, which is no result.
    pub has_placeholders: bool,
}

impl Page {
    /// The places in `cells` of those that lie in the rows of `area`.
    pub fn rows_of(&self, area: &Area) -> std::ops::Range<usize> {
        self.cells.partition_point(|cell| cell.at < area.start())
            ..self.cells.partition_point(|cell| cell.at <= area.end())
    }
}

fn cell(row: u32, column: u32, data: Data, calendar: Calendar) -> Cell {
    let is_date = matches!(&data, Data::DateTime(time) if time.is_datetime()) || matches!(data, Data::DateTimeIso(_));
    let form = if matches!(&data, Data::DateTime(time) if time.is_duration()) { Form::Duration } else { Form::Plain };
    let value = match data {
        Data::Empty => Value::Empty,
        Data::Int(number) => Value::Number(number as f64),
        Data::Float(number) => Value::Number(number),
        Data::DateTime(time) => Value::Number(time.as_f64()),
        Data::DateTimeIso(text) => calendar.days_of(&text.replace('T', " ")).map_or(Value::Text(text), Value::Number),
        Data::String(text) | Data::DurationIso(text) => Value::Text(text),
        Data::Bool(truth) => Value::Bool(truth),
        Data::Error(error) => Value::Error(error.to_string()),
    };
    Cell { at: Address { row, column }, value, is_date, form, formula: None }
}

fn areas(merged: Vec<Dimensions>) -> Vec<Area> {
    let address = |(row, column)| Address { row, column };
    merged.into_iter().map(|range| Area::between(address(range.start), address(range.end))).collect()
}

fn xlsx_cells(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    name: &str,
    calendar: Calendar,
) -> std::result::Result<Vec<Cell>, XlsxError> {
    let mut cells = Vec::new();
    let mut reader = workbook.worksheet_cells_reader(name)?;
    while let Some(found) = reader.next_cell_with_formula()? {
        let formula = found.formula.filter(|text| !text.is_empty()).map(Into::into);
        let cell = Cell { formula, ..cell(found.pos.0, found.pos.1, found.value.into(), calendar) };
        cells.extend((cell.value != Value::Empty || cell.formula.is_some()).then_some(cell));
    }
    let codes: Vec<_> = reader.styles().iter().map(|style| style.number_format.clone()).collect();
    drop(reader);
    cells.sort_by_key(|cell| cell.at);
    let forms: Vec<_> =
        codes.iter().map(|code| code.as_ref().map_or(Form::Plain, |code| Form::of(&code.format_code))).collect();
    // Only its style says that a formula with no result gives a date.
    if cells.iter().any(|cell| cell.value == Value::Empty) || forms.iter().any(|form| *form != Form::Plain) {
        let is_date =
            |code: &calamine::NumberFormat| super::styles::is_date(code.format_id.unwrap_or(0), &code.format_code);
        let dates: Vec<_> = codes.iter().map(|code| code.as_ref().is_some_and(is_date)).collect();
        let mut reader = workbook.worksheet_cells_reader(name)?;
        while let Some((found, style)) = reader.next_cell_with_style_id()? {
            if let Ok(index) = cells.binary_search_by_key(&found.get_position(), |cell| (cell.at.row, cell.at.column)) {
                let cell = &mut cells[index];
                cell.is_date |= cell.value == Value::Empty && dates.get(style) == Some(&true);
                cell.form = forms.get(style).copied().filter(|form| *form != Form::Plain).unwrap_or(cell.form);
            }
        }
    }
    Ok(cells)
}

impl Book {
    /// Only an XLSX gives its formulas.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let parts = bytes.starts_with(b"PK").then(|| crate::package::Package::open(bytes)).transpose()?;
        let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| {
            let is_locked = memchr::memmem::find(bytes, b"E\0n\0c\0r\0y\0p\0t\0e\0d\0").is_some();
            if is_locked { Error::Locked } else { Error::NoWorkbook }
        })?;
        let starts_in_1904 = match &workbook {
            Sheets::Xlsx(xlsx) => xlsx.has_1904_epoch(),
            Sheets::Xls(xls) => xls.has_1904_epoch(),
            Sheets::Xlsb(xlsb) => xlsb.has_1904_epoch(),
            Sheets::Ods(_) => false,
        };
        let calendar = Calendar { starts_in_1904 };
        let mut book = Self { names: workbook.defined_names().to_vec(), calendar, ..Self::default() };
        for sheet in workbook.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
            let failed = |error: &dyn std::fmt::Display| Error::damaged(format!("the sheet {}: {error}", sheet.name));
            let (cells, merged) = match &mut workbook {
                Sheets::Xlsx(xlsx) => {
                    let cells = xlsx_cells(xlsx, &sheet.name, calendar).map_err(|error| failed(&error))?;
                    (cells, xlsx.merge_cells_by_sheet_name(&sheet.name).unwrap_or_default())
                }
                other => {
                    let range = other.worksheet_range(&sheet.name).map_err(|error| failed(&error))?;
                    let (top, left) = range.start().unwrap_or_default();
                    let placed = |(row, column, data): (usize, usize, &Data)| {
                        cell(top + row as u32, left + column as u32, data.clone(), calendar)
                    };
                    let merged = if let Sheets::Xls(xls) = other {
                        xls.merge_cells_by_sheet_name(&sheet.name).ok()
                    } else {
                        None
                    };
                    (range.used_cells().map(placed).collect(), merged.unwrap_or_default())
                }
            };
            let is_hidden = sheet.visible != SheetVisible::Visible;
            book.pages.push(Page { name: sheet.name, is_hidden, cells, merged: areas(merged) });
        }
        if let (Some(package), Sheets::Xlsx(_)) = (parts, &workbook) {
            let mut parts = Parts::new(package)?;
            book.tables = parts.excel_tables()?;
            book.forget_placeholders(parts.is_computed_on_load()?);
        }
        Ok(book)
    }

    /// Some programs compute nothing, and store a 0 for every formula.
    fn forget_placeholders(&mut self, is_computed_on_load: bool) {
        let mut results: Vec<_> =
            self.pages.iter_mut().flat_map(|page| &mut page.cells).filter(|cell| cell.formula.is_some()).collect();
        if is_computed_on_load && results.iter().all(|cell| matches!(cell.value, Value::Number(0.0) | Value::Empty)) {
            self.has_placeholders = results.iter().any(|cell| cell.value != Value::Empty);
            results.iter_mut().for_each(|cell| cell.value = Value::Empty);
        }
    }

    pub fn page_called(&self, name: &str) -> Option<usize> {
        self.pages.iter().position(|page| is_same_name(&page.name, name))
    }

    /// The formula of a name that is defined once.
    pub fn definition(&self, name: &str) -> Option<&str> {
        let mut found = self.names.iter().filter(|(own, _)| is_same_name(own, name));
        found.next().filter(|_| found.next().is_none()).map(|(_, formula)| formula.as_str())
    }

    /// The page and the cells that `Table[columns]` means in a formula in `row`, where that is plain.
    pub fn table_area(&self, name: &str, columns: &str, row: u32) -> Option<(usize, Area)> {
        let table = self.tables.iter().find(|table| is_same_name(&table.name, name))?;
        let own_row = columns.strip_prefix("[[#This Row],").and_then(|rest| rest.strip_suffix(']'));
        let (top, bottom) = if own_row.is_some() { (row, row) } else { (*table.body.start(), *table.body.end()) };
        let (left, right) = match own_row.unwrap_or(columns).trim_matches(['[', ']']) {
            "" => (table.area.start().column, table.area.end().column),
            heading => {
                let index = table.headings.iter().position(|own| is_same_name(own, heading))?;
                (table.area.start().column + index as u32, table.area.start().column + index as u32)
            }
        };
        let area = Area::between(Address { row: top, column: left }, Address { row: bottom, column: right });
        Some((self.page_called(&table.sheet)?, Area { is_range: own_row.is_none(), ..area }))
            .filter(|_| table.body.contains(&top))
    }
}
