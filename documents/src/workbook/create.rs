//! A new XLSX, whose sheets each have a bold header that stays in view, and columns that fit.

use quick_xml::escape::escape;
use unicode_width::UnicodeWidthStr;

use super::address::{Address, Area, COLUMNS, ROWS};
use super::cells;
use super::dates::Calendar;
use super::request::Input;
use crate::draft::{Draft, LINKS};
use crate::error::{Result, cannot};

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const WORKBOOK: &str = "xl/workbook.xml";
/// Excel takes about this many number formats.
const MAX_CODES: usize = 200;
/// The id of the first number format that is not built in.
const FIRST_CODE: usize = 164;
const MAX_NAME_LETTERS: usize = 31;
const WIDTHS: std::ops::RangeInclusive<usize> = 8..=60;

/// The order of the styles in `STYLES`. One for each number format follows them.
#[derive(Clone, Copy)]
enum Look {
    Plain,
    Heading,
    Wrapped,
    Formatted,
}

const FONTS_AND_BORDERS: &str = r#"<fonts count="2"><font><sz val="11"/><name val="Calibri"/><family val="2"/></font><font><b/><sz val="11"/><name val="Calibri"/><family val="2"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="2"><border><left/><right/><top/><bottom/><diagonal/></border><border><left/><right/><top/><bottom style="thin"/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>"#;
const STYLES: &str = r#"<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="0" fontId="1" fillId="0" borderId="1" xfId="0" applyFont="1" applyBorder="1"/>
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" applyAlignment="1"><alignment wrapText="1"/></xf>"#;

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
    codes: Vec<String>,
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

    /// Adds to the last sheet. Its first row is its header. `codes` has the number format of each cell that is to have one.
    pub fn add_row(&mut self, inputs: &[Input], codes: &[Option<String>]) -> Result<()> {
        let Some(sheet) = self.sheets.last_mut().filter(|sheet| sheet.count < ROWS && inputs.len() <= COLUMNS as usize)
        else {
            cannot!("a sheet holds {ROWS} rows and {COLUMNS} columns")
        };
        sheet.widths.resize(sheet.widths.len().max(inputs.len()), 0);
        sheet.rows += &format!("<row r=\"{}\">", sheet.count + 1);
        for ((input, width), column) in inputs.iter().zip(&mut sheet.widths).zip(0..) {
            let (code, own_width) = match input {
                Input::Empty => continue,
                Input::Text(text) => (None, text.lines().map(str::width).max().unwrap_or(0)),
                Input::Date(iso) if !iso.contains(':') => (Some(r"yyyy\-mm\-dd"), iso.len()),
                Input::Date(iso) => {
                    (Some(if iso.contains('-') { r"yyyy\-mm\-dd\ hh:mm:ss" } else { "h:mm:ss" }), iso.len())
                }
                Input::Number(number) => (None, number.to_string().len().min(16)),
                Input::Bool(_) | Input::Formula(_) => (None, 0),
            };
            let own = codes.get(column as usize).and_then(Option::as_deref).filter(|_| self.codes.len() < MAX_CODES);
            *width = (*width).max(own.map_or(own_width, |code| own_width.max(code.len().min(10)) + 5));
            let style = match (input, own.or(code)) {
                (_, Some(code)) => {
                    let known = self.codes.iter().position(|known| known == code);
                    self.codes.extend(known.is_none().then(|| code.to_owned()));
                    Look::Formatted as usize + known.unwrap_or(self.codes.len() - 1)
                }
                _ if sheet.count == 0 => Look::Heading as usize,
                (Input::Text(text), _) if text.contains('\n') || own_width > *WIDTHS.end() => Look::Wrapped as usize,
                _ => Look::Plain as usize,
            };
            sheet.rows +=
                &cells::written("", Address { row: sheet.count, column }, style as u32, input, Calendar::default())?;
        }
        sheet.rows += "</row>";
        sheet.count += 1;
        Ok(())
    }

    /// The size of its cells' XML so far.
    pub fn bytes(&self) -> usize {
        self.sheets.iter().map(|sheet| sheet.rows.len()).sum()
    }

    fn styles(&self) -> String {
        let (codes, count) = (|| self.codes.iter().zip(FIRST_CODE..), self.codes.len());
        let formats: String =
            codes().map(|(code, id)| format!("<numFmt numFmtId=\"{id}\" formatCode=\"{}\"/>", escape(code))).collect();
        let styles: String = codes().map(|(_, id)| format!("<xf numFmtId=\"{id}\" fontId=\"0\" fillId=\"0\" borderId=\"0\" xfId=\"0\" applyNumberFormat=\"1\"/>")).collect();
        format!(
            "<styleSheet xmlns=\"{MAIN}\"><numFmts count=\"{count}\">{formats}</numFmts>{FONTS_AND_BORDERS}<cellXfs count=\"{}\">{STYLES}{styles}</cellXfs>\
             <cellStyles count=\"1\"><cellStyle name=\"Normal\" xfId=\"0\" builtinId=\"0\"/></cellStyles></styleSheet>",
            Look::Formatted as usize + count
        )
    }

    /// The file.
    pub fn finish(self) -> Result<Vec<u8>> {
        let (mut draft, mut tabs) = (Draft::empty()?, String::new());
        draft.add_part(WORKBOOK, "styles", "xl/styles.xml", "spreadsheetml.styles", &self.styles())?;
        for (sheet, number) in self.sheets.into_iter().zip(1..) {
            let id = draft.add_part(
                WORKBOOK,
                "worksheet",
                &format!("xl/worksheets/sheet{number}.xml"),
                "spreadsheetml.worksheet",
                &sheet.xml(),
            )?;
            tabs += &format!("<sheet name=\"{}\" sheetId=\"{number}\" r:id=\"{id}\"/>", escape(&sheet.name));
        }
        let workbook = format!(
            "<workbook xmlns=\"{MAIN}\" xmlns:r=\"{LINKS}\"><bookViews><workbookView/></bookViews><sheets>{tabs}</sheets></workbook>"
        );
        draft.add_part("", "officeDocument", WORKBOOK, "spreadsheetml.sheet.main", &workbook)?;
        draft.pack()
    }
}
