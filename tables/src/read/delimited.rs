//! CSV and its kin: splitting the text, with the place of each field, so that an edit can leave the rest alone.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::grid::{Grid, Kind};
use crate::number::Amount;

/// Of two that fit a file equally well, the earlier is taken.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const SAMPLE_RECORDS: usize = 100;
/// Excel's first line, by which a file names its delimiter.
const DECLARATION: &str = "sep=";

/// A field's place, with its quotes and without the spaces around it.
pub(crate) type Field = Range<usize>;

/// One line, or several where a field has a line break.
#[derive(Default)]
pub(crate) struct Record {
    pub fields: Vec<Field>,
    /// Without its line break.
    pub span: Range<usize>,
    /// Where the next begins.
    pub next: usize,
}

pub(crate) struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    pub current: Record,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        Self { text, delimiter, current: Record::default() }
    }

    fn after_spaces(&self, at: usize) -> usize {
        at + self.text.as_bytes()[at..].iter().take_while(|byte| **byte == b' ').count()
    }

    fn is_end(&self, at: usize) -> bool {
        self.text.as_bytes().get(at).is_none_or(|byte| [self.delimiter, b'\n', b'\r'].contains(byte))
    }

    /// The end of the quoted field at `start`. `None` if more follows its last quote, as in `"Big" Al`.
    fn quoted(&self, start: usize) -> Result<Option<usize>> {
        let bytes = self.text.as_bytes();
        let never_closed = || {
            Error::OpenQuote(self.text[..start].lines().count() + usize::from(start == 0 || bytes[start - 1] == b'\n'))
        };
        let end = start + plumbing::text::quoted_length(&bytes[start..], b'"').ok_or_else(never_closed)?;
        match self.is_end(self.after_spaces(end)) {
            true => Ok(Some(end)),
            false if self.text[start..end].contains('\n') => Err(never_closed()),
            false => Ok(None),
        }
    }

    /// Reads the next record into `current`. Returns false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        let (bytes, first) = (self.text.as_bytes(), self.current.next);
        self.current.fields.clear();
        let mut at = first;
        while first < bytes.len() {
            let start = self.after_spaces(at);
            let closed = if bytes.get(start) == Some(&b'"') { self.quoted(start)? } else { None };
            at = closed.unwrap_or(start);
            while !self.is_end(at) {
                at += 1;
            }
            self.current.fields.push(start..closed.unwrap_or(start + self.text[start..at].trim_end_matches(' ').len()));
            if bytes.get(at) != Some(&self.delimiter) {
                self.current.span = first..at;
                self.current.next = bytes.len().min(at + if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 });
                return Ok(true);
            }
            at += 1;
        }
        Ok(false)
    }
}

/// Whether a spreadsheet program would run `text` as a formula.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    let is_signed = text.starts_with(['+', '-']) && text.contains(char::is_alphabetic) && Amount::parse(text).is_none();
    is_signed || (text.starts_with(['=', '@']) && text.len() > 1)
}

/// What a field says.
pub(crate) fn content(written: &str) -> Cow<'_, str> {
    let inside = |text: &'_ str| -> Option<usize> { text.strip_prefix('"')?.strip_suffix('"').map(str::len) };
    let text: Cow<_> = match inside(written).map(|length| &written[1..=length]) {
        Some(inner) if inner.contains('"') => inner.replace("\"\"", "\"").into(),
        inner => inner.unwrap_or(written).into(),
    };
    match text.as_bytes().first() {
        Some(b'\'') if is_formula(&text[1..]) => text[1..].to_owned().into(),
        // Some programs write a zip code so, to keep Excel from taking its zero.
        Some(b'=') if let Some(length) = inside(&text[1..]).filter(|_| text.matches('"').count() == 2) => {
            text[2..2 + length].to_owned().into()
        }
        _ => text,
    }
}

/// `text` as a field. One that would be a formula gets an apostrophe.
pub(crate) fn field(text: &str, delimiter: u8, is_quoted: bool) -> String {
    let guard = if is_formula(text) { "'" } else { "" };
    let needs_quotes = text.contains([char::from(delimiter), '"', '\n', '\r']) || text.trim() != text;
    if is_quoted || needs_quotes {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

/// How well the start of `text` splits into records of one length.
fn fit(text: &str, delimiter: u8) -> f64 {
    let mut records = Records::new(text, delimiter);
    let mut lengths = BTreeMap::<usize, f64>::new();
    let mut parts_all = true;
    for _ in 0..SAMPLE_RECORDS {
        let Ok(true) = records.advance() else { break };
        let Record { fields, span, .. } = &records.current;
        let has_stray_quotes =
            fields.iter().any(|field| text[field.clone()].starts_with('"') != text[field.clone()].ends_with('"'));
        // A comma in `1,5` parts nothing.
        let is_one_number = delimiter == b','
            && lengths.is_empty()
            && span.start > 0
            && Amount::parse(text[span.clone()].trim()).is_some();
        if fields.len() > 1 && !is_one_number {
            *lengths.entry(fields.len()).or_default() += if has_stray_quotes { 0.5 } else { 1.0 };
        } else {
            parts_all &= span.is_empty();
        }
    }
    let weight = if parts_all && lengths.len() == 1 { 1.5 } else { 1.0 };
    // A short table may stand under a longer heading.
    lengths.into_iter().map(|(length, count)| weight * count * (length as f64).ln_1p()).fold(0.0, f64::max)
}

pub(crate) fn delimiter(text: &str) -> u8 {
    if let Some([declared, b'\r' | b'\n', ..]) =
        text.strip_prefix(DECLARATION).map(str::as_bytes).filter(|rest| rest.is_ascii() || rest[0].is_ascii())
    {
        return *declared;
    }
    // The commas of `1,50;2,75` fit as well as its semicolons, or better.
    let weighted = |delimiter: &u8| fit(text, *delimiter) * if *delimiter == b',' { 0.65 } else { 1.0 };
    let scored = DELIMITERS.iter().rev().map(|delimiter| (weighted(delimiter), *delimiter));
    let is_in_a_header = |delimiter: &u8| has_header(text, *delimiter);
    let scored: Vec<_> = scored
        .map(|(score, delimiter)| (if is_in_a_header(&delimiter) { 2.0 * score } else { score }, delimiter))
        .collect();
    scored
        .into_iter()
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(score, _)| *score > 0.0)
        .map_or_else(|| lone_delimiter(text), |(_, delimiter)| delimiter)
}

/// For a file of one column: the one that parts none of its lines.
fn lone_delimiter(text: &str) -> u8 {
    let mut records = Records::new(text, b',');
    let is_parted =
        (0..SAMPLE_RECORDS).any(|_| records.advance().is_ok_and(|has_one| has_one && records.current.fields.len() > 1));
    if is_parted { b';' } else { b',' }
}

/// Whether some record is several words with no digit at their start, and has the length of the next.
fn has_header(text: &str, delimiter: u8) -> bool {
    let mut records = Records::new(text, delimiter);
    let mut header = 0;
    (0..SAMPLE_RECORDS / 4).any(|_| {
        let Ok(true) = records.advance() else { return false };
        let fields = &records.current.fields;
        let is_wordy = fields
            .iter()
            .all(|field| !content(&text[field.clone()]).starts_with(|letter: char| letter.is_ascii_digit()));
        let follows_one = header > 1 && header == fields.len();
        header = if is_wordy && !records.current.span.is_empty() {
            fields.len()
        } else {
            header * usize::from(records.current.span.is_empty())
        };
        follows_one
    })
}

/// The cells, and the delimiter.
pub(super) fn grid(text: &str) -> Result<(Grid, u8)> {
    let delimiter = delimiter(text);
    // DOS ended a file with this.
    let text = text.trim_end_matches('\x1a');
    let (mut grid, mut records) = (Grid::default(), Records::new(text, delimiter));
    for line in 0.. {
        if !records.advance()? {
            break;
        } else if line > 0 || !text.starts_with(DECLARATION) {
            for (column, field) in records.current.fields.iter().enumerate() {
                grid.set(line, column, Kind::Written, &content(&text[field.clone()]))?;
            }
        }
    }
    Ok((grid, delimiter))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(text: &str, delimiter: u8) -> Result<Vec<Vec<String>>> {
        let (mut records, mut rows) = (Records::new(text, delimiter), Vec::new());
        while records.advance()? {
            rows.push(records.current.fields.iter().map(|field| content(&text[field.clone()]).into_owned()).collect());
        }
        Ok(rows)
    }

    #[test]
    fn each_delimiter_is_found() {
        for (text, wanted) in [
            ("a;b;c\n1,5;2,5;3,5\n4,5;5,5;6,5\n", b';'),
            ("name,tags\nann,a;b;c\nbo,d;e;f\n", b','),
            ("Costs, 2026\n\nitem\tcost\npen, red\t2\n", b'\t'),
            ("\"a;1\",\"b\"\n\"c;2\",\"d\"\n", b','),
            ("amount\n1,5\n2,75\n", b';'),
            ("sep=|\na|b,c\n", b'|'),
            ("a,b\n1,5\n", b','),
        ] {
            assert_eq!(char::from(delimiter(text)), char::from(wanted), "{text}");
        }
    }

    #[test]
    fn a_quote_that_is_never_closed_is_an_error_with_its_line() {
        for text in ["a,b\n1,\"x\n2,y\n", "a,b\n\"x,1\n2,\"y\"\n"] {
            assert!(matches!(split(text, b','), Err(Error::OpenQuote(2))), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_the_csv_crate_writes_is_read(rows in prop::collection::vec(prop::collection::vec("([aé\",;\n\r]+ ?[aé\"])?", 2..5), 1..6)) {
            let mut writer = csv::WriterBuilder::new().flexible(true).terminator(csv::Terminator::CRLF).from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            prop_assert_eq!(split(&String::from_utf8(writer.into_inner().unwrap()).unwrap(), b',').unwrap(), rows);
        }

        #[test]
        fn a_field_reads_back_and_is_no_formula(text in "[-=+@a1 \",;\n]{0,6}") {
            let written = field(&text, b',', false);
            prop_assert_eq!(&split(&format!("{written},x"), b',').unwrap()[0][0], &text);
            prop_assert!(!is_formula(written.trim_start_matches('"')) || !is_formula(&text));
        }

        #[test]
        fn any_text_is_split_or_refused(text in "(sep=)?[é1\",;\t \r\n']{0,24}") {
            prop_assert!(matches!(grid(&text), Ok(_) | Err(Error::OpenQuote(_))));
        }
    }
}
