//! A new workbook from CSV or Markdown tables. Each cell keeps its place, and a number or a date shows as it was typed.

use documents::TitledTable;
use documents::workbook::{Input, NewWorkbook};

use crate::column::{Convention, Reading, Survey, Type};
use crate::error::{Error, Result};
use crate::grid::{Entries, Kind};
use crate::number::Mark;
use crate::read::delimited::{self, Records};
use crate::{date, number};

/// A new XLSX.
pub struct Typed {
    /// The file.
    pub bytes: Vec<u8>,
    /// Whether some cell begins with `=`. It is text all the same.
    pub has_formula_text: bool,
}

fn records(text: &str, delimiter: u8) -> Result<Vec<Vec<String>>> {
    let (mut records, mut rows) = (Records::new(text, delimiter), Vec::new());
    while records.advance()? {
        rows.push(
            records.current.fields.iter().map(|field| delimited::content(&text[field.clone()]).into_owned()).collect(),
        );
    }
    Ok(rows)
}

fn add_sheet(workbook: &mut NewWorkbook, rows: &[Vec<String>], usual_mark: Mark) -> Result<()> {
    let survey = |column: usize| {
        let mut entries = Entries::default();
        let cells = rows.iter().skip(1).filter_map(|row| row.get(column)).filter(|text| !text.is_empty());
        let codes = cells.map(|text| entries.push(Kind::Written, text)).collect::<Result<Vec<_>>>()?;
        let has_codes = entries
            .all()
            .any(|(kind, text)| matches!(Reading::of(kind, text), Reading::Number(amount) if amount.is_code));
        let Survey { kind, convention, .. } = Survey::new(&codes, &entries);
        Ok((convention, has_codes && kind == Type::Text))
    };
    let columns = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(survey).collect::<Result<Vec<_>>>()?;
    let shared = Convention::shared(columns.iter().map(|(convention, _)| *convention));
    for (index, row) in rows.iter().enumerate() {
        let cell = |(text, (own, has_codes)): (&String, &(Convention, bool))| {
            let (mark, order) = (own.mark.or(shared.mark).unwrap_or(usual_mark), own.order.or(shared.order));
            match Reading::of(Kind::Written, text) {
                _ if text.is_empty() => (Input::Empty, None),
                Reading::Number(amount)
                    if !has_codes
                        && !amount.is_code
                        && let Some(code) = number::format_code(text, amount.only_mark().unwrap_or(mark)) =>
                {
                    (Input::Number(amount.value(mark)), Some(code).filter(|code| code != "0"))
                }
                Reading::Date(day)
                    if index > 0
                        && (order.is_some() || !day.is_ambiguous())
                        && let Some((iso, code)) = date::with_format_code(day, text, order) =>
                {
                    (Input::Date(iso), code)
                }
                Reading::Bool(truth) if index > 0 => (Input::Bool(truth), None),
                _ => (Input::Text(text.clone()), None),
            }
        };
        let (inputs, codes): (Vec<_>, Vec<_>) = row.iter().zip(&columns).map(cell).unzip();
        workbook.add_row(&inputs, &codes)?;
    }
    Ok(())
}

/// A Markdown table's sheet is named by the heading above it, and any other is called `name`.
pub fn new_workbook(text: &str, name: &str) -> Result<Typed> {
    let text = text.trim_start_matches('\u{feff}');
    if serde_json::from_str::<serde_json::Value>(text).is_ok_and(|value| value.is_array() || value.is_object()) {
        return Err(Error::Refused(
            "A workbook is made from CSV or from Markdown tables, and this is JSON. Nothing was changed.".into(),
        ));
    }
    let is_under_a_header =
        |line: &str| line.contains('|') && line.contains('-') && line.chars().all(|letter| "|-: \t".contains(letter));
    let mut tables = if text.lines().any(is_under_a_header) { documents::tables_in(text)? } else { Vec::new() };
    let mut usual_mark = Mark::Point;
    if tables.is_empty() {
        let delimiter = delimited::delimiter(text);
        usual_mark = if delimiter == b';' { Mark::Comma } else { Mark::Point };
        tables.push(TitledTable { title: String::new(), rows: records(text, delimiter)? });
    }
    let mut workbook = NewWorkbook::default();
    for TitledTable { title, rows } in &tables {
        workbook.add_sheet(if title.is_empty() { name } else { title });
        add_sheet(&mut workbook, rows, usual_mark)?;
    }
    let has_formula_text =
        tables.iter().flat_map(|table| table.rows.iter().flatten()).any(|text| text.starts_with('=') && text.len() > 1);
    Ok(Typed { bytes: workbook.finish()?, has_formula_text })
}
