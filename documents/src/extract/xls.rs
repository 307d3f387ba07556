//! The sheets of Excel's binary workbooks. calamine gives their values, and an XLS file's records give their formats.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};

use super::format::Format;
use super::sheets::Sheet;
use crate::error::{Error, Result};

const END: u16 = 0x0A;
const NOTE: u16 = 0x1C;
const PASSWORD: u16 = 0x2F;
const TAB: u16 = 0x85;
const NUMBER_RUN: u16 = 0xBD;
const STYLE: u16 = 0xE0;
const FORMAT: u16 = 0x41E;
const START: u16 = 0x809;
/// A formula, a number, and a short number.
const NUMBERS: [u16; 3] = [0x06, 0x203, 0x27E];
const EXCEL_97: u16 = 0x600;
const DATE_AND_TIME: u32 = 22;

fn number_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The kind and the content of each record of the sheet or the workbook that begins at `start`, without its charts.
fn records(stream: &[u8], start: usize) -> impl Iterator<Item = (u16, &[u8])> {
    let (mut rest, mut depth) = (stream.get(start..).unwrap_or_default(), 0);
    let next = move || {
        let (kind, content) = (number_at(rest, 0)?, rest.get(4..4 + usize::from(number_at(rest, 2)?))?);
        rest = &rest[4 + content.len()..];
        depth += i32::from(kind == START) - i32::from(kind == END);
        (depth > 0).then_some((depth, kind, content))
    };
    std::iter::from_fn(next).filter(|(depth, ..)| *depth == 1).map(|(_, kind, content)| (kind, content))
}

fn stream(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mut file, mut stream) = (cfb::CompoundFile::open(Cursor::new(bytes)).ok()?, Vec::new());
    let name = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name))?;
    file.open_stream(name).ok()?.read_to_end(&mut stream).ok().map(|_| stream)
}

/// The format of each style.
fn formats(stream: &[u8], starts_in_1904: bool) -> Vec<Format> {
    let is_unicode = number_at(stream, 4) == Some(EXCEL_97);
    let code = |(_, content): (u16, &[u8])| {
        let code = match content.get(if is_unicode { 4 } else { 2 }..)? {
            [flags, wide @ ..] if is_unicode && flags & 1 != 0 => encoding_rs::UTF_16LE.decode(wide).0,
            [_, narrow @ ..] => encoding_rs::WINDOWS_1252.decode(narrow).0,
            [] => return None,
        };
        Some((number_at(content, 0)?, code.into_owned()))
    };
    let codes: HashMap<_, _> = records(stream, 0).filter(|(kind, _)| *kind == FORMAT).filter_map(code).collect();
    let ids =
        records(stream, 0).filter(|(kind, _)| *kind == STYLE).map(|(_, content)| number_at(content, 2).unwrap_or(0));
    ids.map(|id| Format::new(Some(id.into()), codes.get(&id).map(String::as_str), starts_in_1904)).collect()
}

/// The style of each number in a record, by its row and column.
fn styles((kind, content): (u16, &[u8])) -> impl Iterator<Item = ((u32, u32), usize)> {
    let count =
        if kind == NUMBER_RUN { content.len().saturating_sub(6) / 6 } else { usize::from(NUMBERS.contains(&kind)) };
    (0..count).filter_map(move |index| {
        let at = (number_at(content, 0)?.into(), u32::from(number_at(content, 2)?) + index as u32);
        Some((at, number_at(content, 4 + 6 * index)?.into()))
    })
}

pub(super) fn sheets(bytes: &[u8]) -> Result<Vec<Sheet>> {
    let stream = stream(bytes).unwrap_or_default();
    if records(&stream, 0).any(|(kind, _)| kind == PASSWORD) {
        return Err(Error::Locked);
    }
    let mut workbook = match stream.is_empty() {
        true => calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(Error::damaged)?,
        false => Sheets::Xls(calamine::Xls::new(Cursor::new(bytes)).map_err(Error::damaged)?),
    };
    let starts_in_1904 = matches!(&workbook, Sheets::Xls(xls) if xls.has_1904_epoch())
        || matches!(&workbook, Sheets::Xlsb(xlsb) if xlsb.has_1904_epoch());
    let (formats, general, date) =
        (formats(&stream, starts_in_1904), Format::default(), Format::new(Some(DATE_AND_TIME), None, starts_in_1904));
    let mut starts = records(&stream, 0)
        .filter(|(kind, _)| *kind == TAB)
        .map(|(_, content)| content.first_chunk().map(|start| u32::from_le_bytes(*start) as usize));
    let mut sheets = Vec::new();
    for tab in workbook.sheets_metadata().to_vec() {
        let start = starts.next().flatten().unwrap_or(usize::MAX);
        let mut sheet = Sheet::named(&tab.name, tab.visible != SheetVisible::Visible);
        match workbook.worksheet_range(&tab.name) {
            _ if tab.typ != SheetType::WorkSheet => continue,
            Err(error) => sheet.damage = Some(Error::damaged(error)),
            Ok(range) => {
                let (styles, (top, left)): (HashMap<_, _>, _) =
                    (records(&stream, start).flat_map(styles).collect(), range.start().unwrap_or_default());
                for (row, column, value) in range.used_cells() {
                    let at = (top + row as u32, left + column as u32);
                    let format = styles.get(&at).and_then(|style| formats.get(*style));
                    sheet.set_value(
                        at,
                        value.clone(),
                        format.unwrap_or(if matches!(value, Data::DateTime(_)) { &date } else { &general }),
                    );
                }
            }
        }
        if let Sheets::Xls(xls) = &mut workbook {
            sheet.merged = xls.merge_cells_by_sheet_name(&tab.name).unwrap_or_default();
        }
        let notes = records(&stream, start)
            .filter(|(kind, _)| *kind == NOTE)
            .filter_map(|(_, content)| number_at(content, 0).zip(number_at(content, 2)));
        for (row, column) in notes {
            sheet.comment(
                &crate::workbook::Address { row: row.into(), column: column.into() }.to_string(),
                "[not read from an XLS file]",
            );
        }
        sheets.push(sheet);
    }
    Ok(sheets)
}
