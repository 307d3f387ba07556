//! The sheets of an XLSX.

use std::collections::HashSet;
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};

use super::format::Format;
use super::sheets::Sheet;
use crate::error::{Error, Result};
use crate::package::Package;
use crate::workbook::Parts;

fn read_cells(workbook: &mut Xlsx<Cursor<&[u8]>>, sheet: &mut Sheet) -> std::result::Result<(), XlsxError> {
    let starts_in_1904 = workbook.has_1904_epoch();
    let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
    let format = |style: &Style| {
        let own = style.number_format.as_ref();
        Format::new(own.and_then(|own| own.format_id), own.map(|own| own.format_code.as_str()), starts_in_1904)
    };
    let (formats, general): (Vec<_>, _) = (reader.styles().iter().map(format).collect(), Format::default());
    let mut empty = HashSet::new();
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        empty.extend((*cell.get_value() == DataRef::Empty).then_some(cell.get_position()));
        sheet.set_value(cell.get_position(), cell.get_value().clone().into(), formats.get(style).unwrap_or(&general));
    }
    drop(reader);
    // A workbook that a program wrote has formulas that nothing has computed yet.
    let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
    while !empty.is_empty()
        && let Some(cell) = reader.next_formula()?
    {
        if empty.remove(&cell.get_position()) && !cell.get_value().is_empty() {
            sheet.set(cell.get_position(), format!("={}", cell.get_value()));
        }
    }
    drop(reader);
    sheet.merged = workbook.merge_cells_by_sheet_name(&sheet.name)?;
    Ok(())
}

fn read_remarks(parts: &mut Parts, sheet: &mut Sheet) -> Result<()> {
    let Some((_, part)) = parts.sheets.iter().find(|(name, _)| *name == sheet.name).cloned() else { return Ok(()) };
    for comments in parts.linked(&part, "comments")? {
        parts
            .xml(&comments)?
            .root()
            .find("comment")
            .for_each(|comment| sheet.comment(&comment.attribute("ref").unwrap_or_default(), &comment.words()));
    }
    for drawing in parts.linked(&part, "drawing")? {
        let xml = parts.xml(&drawing)?;
        let boxes = xml.root().find("txBody").map(|body| body.words()).filter(|words| !words.is_empty());
        sheet.remarks.extend(boxes.map(|words| format!("Text box: {words}")));
    }
    Ok(())
}

pub(super) fn sheets(bytes: &[u8], package: Package) -> Result<Vec<Sheet>> {
    let (mut workbook, mut parts) = (Xlsx::new(Cursor::new(bytes)).map_err(Error::damaged)?, Parts::new(package).ok());
    let tabs = workbook.sheets_metadata().to_vec().into_iter().filter(|tab| tab.typ == SheetType::WorkSheet);
    let read = |tab: calamine::Sheet| {
        let mut sheet = Sheet::named(&tab.name, tab.visible != SheetVisible::Visible);
        let cells = read_cells(&mut workbook, &mut sheet).map_err(Error::damaged);
        sheet.damage = cells.and(parts.iter_mut().try_for_each(|parts| read_remarks(parts, &mut sheet))).err();
        sheet
    };
    Ok(tabs.map(read).collect())
}
