//! A new XLSX, whose sheets each have a bold header that stays in view, and columns that fit.

use std::io::{Cursor, Write};

use quick_xml::escape::escape;
use unicode_width::UnicodeWidthStr;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::address::{Address, Area, COLUMNS, ROWS};
use super::cells;
use super::dates::Calendar;
use super::edit::Input;
use crate::error::{Error, Result, cannot};

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const TYPES: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const MAX_NAME_LETTERS: usize = 31;
const WIDTHS: std::ops::RangeInclusive<usize> = 8..=60;

/// The order of the styles in `STYLES`.
#[derive(Clone, Copy)]
enum Look {
    Plain,
    Heading,
    Date,
    DateAndTime,
    Time,
    Wrapped,
}

const STYLES: &str = r#"<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/><numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/><family val="2"/></font><font><b/><sz val="11"/><name val="Calibri"/><family val="2"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="2"><border><left/><right/><top/><bottom/><diagonal/></border><border><left/><right/><top/><bottom style="thin"/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="6"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="0" fontId="1" fillId="0" borderId="1" xfId="0" applyFont="1" applyBorder="1"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="21" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" applyAlignment="1"><alignment wrapText="1"/></xf></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"#;

#[derive(Default)]
struct NewSheet {
    name: String,
    rows: String,
    count: u32,
    widths: Vec<usize>,
}

/// A workbook in the making.
#[derive(Default)]
pub struct NewWorkbook {
    sheets: Vec<NewSheet>,
}

impl NewSheet {
    fn xml(&self) -> String {
        let column = |(width, number): (&usize, u32)| {
            let width = (width + 2).clamp(*WIDTHS.start(), *WIDTHS.end());
            format!("<col min=\"{number}\" max=\"{number}\" width=\"{width}\" customWidth=\"1\"/>")
        };
        let columns: String = self.widths.iter().zip(1..).map(column).collect();
        let columns = if columns.is_empty() { columns } else { format!("<cols>{columns}</cols>") };
        let end = Address { row: self.count.saturating_sub(1), column: (self.widths.len() as u32).saturating_sub(1) };
        format!(
            "<worksheet xmlns=\"{MAIN}\"><dimension ref=\"{}\"/><sheetViews><sheetView workbookViewId=\"0\">\
             <pane ySplit=\"1\" topLeftCell=\"A2\" activePane=\"bottomLeft\" state=\"frozen\"/></sheetView></sheetViews>\
             {columns}<sheetData>{}</sheetData></worksheet>",
            Area::between(Address { row: 0, column: 0 }, end),
            self.rows
        )
    }
}

impl NewWorkbook {
    /// Starts a sheet, whose name is as near to `name` as Excel allows.
    pub fn add_sheet(&mut self, name: &str) {
        let plain: String =
            name.chars().filter(|letter| !letter.is_control() && !"[]:*?/\\'".contains(*letter)).collect();
        let plain = Some(plain.trim()).filter(|name| !name.is_empty()).unwrap_or("Sheet");
        let numbered = |number: usize| {
            let ending = if number == 1 { String::new() } else { format!(" {number}") };
            plain.chars().take(MAX_NAME_LETTERS - ending.len()).collect::<String>() + &ending
        };
        let is_free = |name: &String| self.sheets.iter().all(|sheet| sheet.name.to_lowercase() != name.to_lowercase());
        let name = (1..).map(numbered).find(is_free).unwrap_or_default();
        self.sheets.push(NewSheet { name, ..NewSheet::default() });
    }

    /// Adds to the last sheet. Its first row is its header.
    pub fn add_row(&mut self, inputs: &[Input]) -> Result<()> {
        let Some(sheet) = self.sheets.last_mut().filter(|sheet| sheet.count < ROWS && inputs.len() <= COLUMNS as usize)
        else {
            cannot!("a sheet holds {ROWS} rows and {COLUMNS} columns")
        };
        sheet.widths.resize(sheet.widths.len().max(inputs.len()), 0);
        sheet.rows += &format!("<row r=\"{}\">", sheet.count + 1);
        for ((input, width), column) in inputs.iter().zip(&mut sheet.widths).zip(0..) {
            let (look, own_width) = match input {
                Input::Empty => continue,
                Input::Text(text) if text.contains('\n') => {
                    (Look::Wrapped, text.lines().map(str::width).max().unwrap_or(0))
                }
                Input::Text(text) => (Look::Plain, text.width()),
                Input::Date(iso) if !iso.contains(':') => (Look::Date, iso.len()),
                Input::Date(iso) => (if iso.contains('-') { Look::DateAndTime } else { Look::Time }, iso.len()),
                Input::Number(number) => (Look::Plain, number.to_string().len().min(12)),
                Input::Bool(_) | Input::Formula(_) => (Look::Plain, 0),
            };
            *width = own_width.max(*width);
            let look = if sheet.count == 0 && matches!(input, Input::Text(_)) { Look::Heading } else { look };
            sheet.rows +=
                &cells::written("", Address { row: sheet.count, column }, look as u32, input, Calendar::default())?;
        }
        sheet.rows += "</row>";
        sheet.count += 1;
        Ok(())
    }

    /// The size of its cells' XML so far.
    pub fn bytes(&self) -> usize {
        self.sheets.iter().map(|sheet| sheet.rows.len()).sum()
    }

    /// The file.
    pub fn finish(self) -> Result<Vec<u8>> {
        let each = |line: &dyn Fn(usize, &NewSheet) -> String| {
            (1..).zip(&self.sheets).map(|(number, sheet)| line(number, sheet)).collect::<String>()
        };
        let link = |id: &str, kind: &str, target: &str| {
            format!("<Relationship Id=\"{id}\" Type=\"{LINKS}/{kind}\" Target=\"{target}\"/>")
        };
        let links = |links: String| format!("<Relationships xmlns=\"{PACKAGE}/relationships\">{links}</Relationships>");
        let typed = |part: &str, kind: &str| {
            format!("<Override PartName=\"/xl/{part}.xml\" ContentType=\"{TYPES}.{kind}+xml\"/>")
        };
        let types = format!(
            "<Types xmlns=\"{PACKAGE}/content-types\"><Default Extension=\"xml\" ContentType=\"application/xml\"/>\
             <Default Extension=\"rels\" ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>{}{}{}</Types>",
            typed("workbook", "sheet.main"),
            typed("styles", "styles"),
            each(&|number, _| typed(&format!("worksheets/sheet{number}"), "worksheet")),
        );
        let tabs = each(&|number, sheet| {
            format!("<sheet name=\"{}\" sheetId=\"{number}\" r:id=\"rId{number}\"/>", escape(&sheet.name))
        });
        let to_sheets =
            each(&|number, _| link(&format!("rId{number}"), "worksheet", &format!("worksheets/sheet{number}.xml")));
        let fixed = [
            ("[Content_Types].xml", types),
            ("_rels/.rels", links(link("rId1", "officeDocument", "xl/workbook.xml"))),
            (
                "xl/workbook.xml",
                format!(
                    "<workbook xmlns=\"{MAIN}\" xmlns:r=\"{LINKS}\"><bookViews><workbookView/></bookViews><sheets>{tabs}</sheets></workbook>"
                ),
            ),
            ("xl/_rels/workbook.xml.rels", links(to_sheets + &link("rId0", "styles", "styles.xml"))),
            ("xl/styles.xml", format!("<styleSheet xmlns=\"{MAIN}\">{STYLES}</styleSheet>")),
        ];
        let sheets =
            (1..).zip(&self.sheets).map(|(number, sheet)| (format!("xl/worksheets/sheet{number}.xml"), sheet.xml()));
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, xml) in fixed.into_iter().map(|(name, xml)| (name.to_owned(), xml)).chain(sheets) {
            writer.start_file(name, SimpleFileOptions::default()).map_err(Error::damaged)?;
            write!(writer, "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n{xml}")?;
        }
        Ok(writer.finish().map_err(Error::damaged)?.into_inner())
    }
}
