//! A result as a reply or as a new file.

use documents::workbook::{Input, NewWorkbook};

use crate::error::{Error, Result};
use crate::read::delimited::field;
use crate::value::Value;

const MAX_FILE_BYTES: usize = 1 << 30;
/// A sheet would round a longer number.
const MAX_EXACT: u64 = 999_999_999_999_999;

/// What takes a result, row by row.
pub trait Sink {
    /// It comes once, before any row.
    fn header(&mut self, names: &[String]) -> Result<()>;
    /// The next row.
    fn row(&mut self, values: &[Value]) -> Result<()>;
}

pub(crate) fn markdown_row(cells: impl Iterator<Item = String>) -> String {
    let cell =
        |text: String| format!("| {} ", text.replace('|', "\\|").replace("\r\n", "<br>").replace(['\r', '\n'], "<br>"));
    cells.map(cell).chain(["|\n".to_owned()]).collect()
}

/// A cell's text as Markdown that shows it unchanged. Its bars are left to [`markdown_row`].
fn in_a_document(text: &str) -> String {
    documents::as_markdown(text).replace("\\|", "|")
}

fn markdown_header(names: &[String]) -> String {
    format!("{}{}|\n", markdown_row(names.iter().cloned()), "|---".repeat(names.len()))
}

/// The first rows of a result, as a Markdown table.
pub struct Excerpt {
    /// The table.
    pub text: String,
    /// How many rows it has.
    pub rows: u64,
    room: usize,
    max_rows: u64,
}

impl Excerpt {
    /// It holds at most `max_rows`, and `room` bytes.
    pub fn new(max_rows: u64, room: usize) -> Self {
        Self { text: String::new(), rows: 0, room, max_rows }
    }
}

impl Sink for Excerpt {
    fn header(&mut self, names: &[String]) -> Result<()> {
        self.text = plumbing::text::clip(&markdown_header(names), self.room).to_owned();
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> Result<()> {
        let shown = |value: &Value| {
            if *value == Value::Null && values.len() == 1 { "NULL".to_owned() } else { value.to_string() }
        };
        match (self.rows < self.max_rows).then(|| markdown_row(values.iter().map(shown))) {
            Some(row) if self.text.len() + row.len() <= self.room => {
                (self.text, self.rows) = (std::mem::take(&mut self.text) + &row, self.rows + 1)
            }
            _ => self.max_rows = 0,
        }
        Ok(())
    }
}

/// The first rows of a result, as values.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rows {
    /// Of its columns.
    pub names: Vec<String>,
    /// Row by row.
    pub values: Vec<Vec<Value>>,
    /// Whether more rows came than it has room for.
    pub is_cut: bool,
    room: usize,
}

impl Rows {
    /// It holds about `room` bytes.
    pub fn new(room: usize) -> Self {
        Self { room, ..Self::default() }
    }

    /// Gives all of it to `sink`.
    pub fn pour(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.header(&self.names)?;
        self.values.iter().try_for_each(|row| sink.row(row))
    }
}

impl Sink for Rows {
    fn header(&mut self, names: &[String]) -> Result<()> {
        self.names = names.to_vec();
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> Result<()> {
        let texts = values.iter().map(|value| if let Value::Text(text) = value { text.len() } else { 0 });
        match self.room.checked_sub(size_of_val(values) + texts.sum::<usize>()).filter(|_| !self.is_cut) {
            Some(room) => {
                self.room = room;
                self.values.push(values.to_vec());
            }
            None => self.is_cut = true,
        }
        Ok(())
    }
}

/// A kind of file that a result can be saved as.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Format {
    Csv,
    Tsv,
    Xlsx,
    Json,
    JsonLines,
    Markdown,
    Word,
    Pdf,
}

impl Format {
    /// By a file's extension, in any case.
    pub fn of(extension: &str) -> Option<Self> {
        Some(match extension.to_lowercase().as_str() {
            "csv" => Self::Csv,
            "tsv" | "txt" => Self::Tsv,
            "xlsx" => Self::Xlsx,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "md" | "markdown" => Self::Markdown,
            "docx" => Self::Word,
            "pdf" => Self::Pdf,
            _ => return None,
        })
    }
}

/// A value as a sheet holds it.
pub(crate) fn input(value: &Value) -> Input {
    match value {
        Value::Null => Input::Empty,
        Value::Integer(number) if number.unsigned_abs() > MAX_EXACT => Input::Text(number.to_string()),
        Value::Integer(number) => Input::Number(*number as f64),
        Value::Real(number) => Input::Number(*number),
        Value::Text(text) if text.is_empty() => Input::Empty,
        Value::Text(text) if crate::date::is_iso(text) => Input::Date(text.clone()),
        Value::Text(text) => Input::Text(text.clone()),
        Value::Bool(truth) => Input::Bool(*truth),
    }
}

/// A new file in the making.
pub struct Writer {
    format: Format,
    names: Vec<String>,
    text: String,
    workbook: NewWorkbook,
}

impl Writer {
    /// `name` is that of a workbook's sheet.
    pub fn new(format: Format, name: &str) -> Self {
        let mut workbook = NewWorkbook::default();
        workbook.add_sheet(name);
        Self { format, names: Vec::new(), text: String::new(), workbook }
    }

    /// The file's bytes.
    pub fn finish(self) -> Result<Vec<u8>> {
        Ok(match self.format {
            Format::Xlsx => return Ok(self.workbook.finish()?),
            Format::Word => return Ok(documents::new_word(&self.text)?),
            Format::Pdf => return Ok(documents::new_pdf(&self.text)?),
            Format::Json => format!("[{}\n]\n", self.text.trim_end_matches(',')),
            // Without this mark, Excel takes the file for a legacy encoding.
            Format::Csv | Format::Tsv if !self.text.is_ascii() => format!("\u{feff}{}", self.text),
            _ => self.text,
        }
        .into_bytes())
    }

    fn object(&self, values: &[Value]) -> serde_json::Value {
        self.names.iter().cloned().zip(values.iter().map(serde_json::Value::from)).collect()
    }
}

impl Sink for Writer {
    fn header(&mut self, names: &[String]) -> Result<()> {
        let mut taken = Default::default();
        self.names = names.iter().map(|name| crate::table::unique(name, &mut taken)).collect();
        match self.format {
            Format::Json | Format::JsonLines => {}
            Format::Markdown => self.text = markdown_header(names),
            Format::Word | Format::Pdf => {
                self.text = markdown_header(&names.iter().map(|name| in_a_document(name)).collect::<Vec<_>>())
            }
            Format::Xlsx => self.workbook.add_row(&names.iter().cloned().map(Input::Text).collect::<Vec<_>>(), &[])?,
            Format::Csv | Format::Tsv => self.row(&names.iter().cloned().map(Value::Text).collect::<Vec<_>>())?,
        }
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> Result<()> {
        match self.format {
            Format::Xlsx => self.workbook.add_row(&values.iter().map(input).collect::<Vec<_>>(), &[])?,
            Format::Json => self.text += &format!("\n  {},", self.object(values)),
            Format::JsonLines => self.text += &format!("{}\n", self.object(values)),
            Format::Markdown => self.text += &markdown_row(values.iter().map(Value::to_string)),
            Format::Word | Format::Pdf => {
                self.text += &markdown_row(values.iter().map(|value| in_a_document(&value.to_string())))
            }
            Format::Csv | Format::Tsv => {
                let delimiter = if self.format == Format::Csv { b',' } else { b'\t' };
                let fields: Vec<_> = values
                    .iter()
                    .map(|value| field(&value.to_string(), delimiter, values.len() == 1 && *value == Value::Null))
                    .collect();
                self.text.extend([&fields.join(&char::from(delimiter).to_string()), "\n"]);
            }
        }
        if self.text.len() + self.workbook.bytes() > MAX_FILE_BYTES {
            return Err(Error::Refused(format!(
                "The result has over {} GiB, the most that can be saved.",
                MAX_FILE_BYTES >> 30
            )));
        }
        Ok(())
    }
}
