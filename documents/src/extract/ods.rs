//! The sheets of an ODS, which stores what each cell shows.

use calamine::Dimensions;

use super::format::signed;
use super::sheets::Sheet;
use crate::error::{Error, Result};
use crate::workbook::Address;
use crate::xml::{Element, Xml};

const MAX_CELLS: usize = 20_000_000;

/// The text between an element's tags, with a space for each tag that stands for blanks.
fn text(paragraph: Element) -> String {
    let pieces = paragraph.source().split('<').skip(1).filter_map(|piece| piece.split_once('>'));
    let blank = |tag: &str| matches!(tag.split([' ', '/']).next(), Some("text:s" | "text:tab" | "text:line-break"));
    let written: String = pieces.flat_map(|(tag, text)| [if blank(tag) { " " } else { "" }, text]).collect();
    quick_xml::escape::unescape(&written).map_or(written.clone(), Into::into)
}

fn lines(parent: Element) -> Vec<String> {
    parent.named("p").map(text).collect()
}

fn shown(cell: Element) -> String {
    let stored = || ["value", "date-value", "time-value", "boolean-value"].iter().find_map(|name| cell.attribute(name));
    match lines(cell).join("\n") {
        text if text.is_empty() => stored().unwrap_or_default().into_owned(),
        text if cell.attribute("value").is_some_and(|value| value.starts_with('-'))
            && !text.contains(['-', '−', '(']) =>
        {
            signed(text)
        }
        text => text,
    }
}

pub(super) fn sheets(content: &Xml) -> Result<Vec<Sheet>> {
    let hides = |style: &Element| {
        style
            .child("table-properties")
            .is_some_and(|own| own.attribute("display").is_some_and(|value| value == "false"))
    };
    let hiding: Vec<_> =
        content.root().find("style").filter(hides).filter_map(|style| style.attribute("name")).collect();
    let (mut sheets, mut count) = (Vec::new(), 0usize);
    for table in content.root().find("spreadsheet").flat_map(|book| book.named("table")) {
        let mut sheet = Sheet::named(
            &table.attribute("name").unwrap_or_default(),
            table.attribute("style-name").is_some_and(|name| hiding.contains(&name)),
        );
        let mut top = 0u32;
        for row in table.find("table-row") {
            let (rows, mut left) = (top..top.saturating_add(row.number("number-rows-repeated").unwrap_or(1)), 0u32);
            for cell in row.children() {
                let (columns, text) =
                    (left..left.saturating_add(cell.number("number-columns-repeated").unwrap_or(1)), shown(cell));
                cell.named("annotation").for_each(|note| {
                    sheet.comment(&Address { row: top, column: left }.to_string(), &lines(note).join(" "))
                });
                if !text.is_empty() {
                    count = count.saturating_add(rows.len().saturating_mul(columns.len()));
                    if count > MAX_CELLS {
                        return Err(Error::TooLarge(format!("it has over {MAX_CELLS} cells")));
                    }
                    rows.clone()
                        .for_each(|row| columns.clone().for_each(|column| sheet.set((row, column), text.clone())));
                    let more = |name: &str| cell.number(name).unwrap_or(1).saturating_sub(1);
                    let end = (
                        top.saturating_add(more("number-rows-spanned")),
                        left.saturating_add(more("number-columns-spanned")),
                    );
                    sheet.merged.extend((end != (top, left)).then_some(Dimensions { start: (top, left), end }));
                }
                left = columns.end;
            }
            top = rows.end;
        }
        sheets.push(sheet);
    }
    Ok(sheets)
}
