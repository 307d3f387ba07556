//! A text or a path with fields such as `{Name}`, which is filled from each row of a result.

use std::fmt::Write;
use std::ops::Range;

use chrono::NaiveDate;

use crate::error::{Error, Result};
use crate::output::Rows;
use crate::value::{Value, fold, quoted};

/// How people mark a field, the longer of two that begin alike first. The last two also stand in ordinary text.
const BRACKETS: [(&str, &str); 6] = [("{{", "}}"), ("{", "}"), ("<<", ">>"), ("«", "»"), ("[", "]"), ("<", ">")];
const MAX_FIELD_BYTES: usize = 60;
const MAX_WIDTH: usize = 20;
/// A file's name can have 255.
const MAX_NAME_PART_BYTES: usize = 100;
const NOT_IN_NAMES: &str = "/\\:*?\"<>|";

/// A stretch of a text that looks like a field.
struct Mark<'a> {
    span: Range<usize>,
    name: &'a str,
    format: &'a str,
}

struct Field {
    span: Range<usize>,
    column: usize,
    format: String,
}

/// A text whose fields are columns of one result.
pub struct Template<'a> {
    text: &'a str,
    names: &'a [String],
    fields: Vec<Field>,
    /// What is in square or angle brackets and is no column, and so stays as it is.
    pub passed_over: Vec<&'a str>,
}

fn marks(text: &str) -> Vec<Mark<'_>> {
    let mut marks = Vec::<Mark>::new();
    for (start, _) in text.match_indices(['{', '<', '«', '[']) {
        let mark = |(open, close): &(&str, &str)| {
            let rest = plumbing::text::clip(text[start..].strip_prefix(open)?, MAX_FIELD_BYTES);
            let (inside, _) = rest.split_once(close)?;
            let (name, format) = inside.split_once(':').unwrap_or((inside, ""));
            let is_a_name = name.contains(char::is_alphanumeric)
                && name.chars().all(|letter| letter.is_alphanumeric() || " _-.'#%()€$£".contains(letter));
            let span = start..start + open.len() + inside.len() + close.len();
            // What follows a space is a style sheet's value, and no format.
            (is_a_name && !format.starts_with(' ') && !format.contains('\n')).then(|| Mark {
                span,
                name: name.trim(),
                format,
            })
        };
        if marks.last().is_none_or(|last| last.span.end <= start) {
            marks.extend(BRACKETS.iter().find_map(mark));
        }
    }
    marks
}

/// `First Name`, `first_name` and `FIRSTNAME` are one.
fn key(name: &str) -> String {
    fold(name).chars().filter(|letter| letter.is_alphanumeric()).collect()
}

fn formatted(value: &Value, format: &str) -> Option<String> {
    let text = value.to_string();
    let count = |digits: &str| digits.parse::<usize>().ok().filter(|count| *count <= MAX_WIDTH);
    match format {
        "" => Some(text),
        "lower" => Some(text.to_lowercase()),
        "upper" => Some(text.to_uppercase()),
        _ if format.contains('%') => {
            let mut written = String::new();
            write!(written, "{}", text.get(..10)?.parse::<NaiveDate>().ok()?.format(format)).ok()?;
            Some(written)
        }
        _ if let Some(places) = format.strip_prefix('.') => {
            Some(format!("{:.*}", count(places.trim_end_matches('f'))?, value.number()?))
        }
        _ => Some(format!("{text:0>0$}", count(format.strip_prefix('0')?.trim_end_matches('d'))?)),
    }
}

/// A column with cents shows them in every row.
fn usual_format(rows: &Rows, column: usize) -> &'static str {
    let places = |row: &Vec<Value>| match &row[column] {
        value @ Value::Real(_) => value.to_string().split_once('.').map(|(_, fraction)| fraction.len()),
        _ => None,
    };
    let are_numbers = rows.values.iter().all(|row| row[column] == Value::Null || row[column].number().is_some());
    if are_numbers && rows.values.iter().filter_map(places).max() == Some(2) { ".2f" } else { "" }
}

impl<'a> Template<'a> {
    /// The names in `text` that look like fields, each once.
    pub fn names_in(text: &str) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        marks(text).into_iter().map(|mark| mark.name).filter(|name| seen.insert(key(name))).collect()
    }

    /// A name in braces that is no column is an error.
    pub fn new(text: &'a str, rows: &'a Rows) -> Result<Self> {
        Self::with_marks(text, marks(text), rows)
    }

    /// Only braces mark its fields, since a folder may be called `Scans [name]`.
    pub fn in_braces(text: &'a str, rows: &'a Rows) -> Result<Self> {
        Self::with_marks(text, marks(text).into_iter().filter(|mark| text[mark.span.clone()].starts_with('{')), rows)
    }

    fn with_marks(text: &'a str, marks: impl IntoIterator<Item = Mark<'a>>, rows: &'a Rows) -> Result<Self> {
        let mut template = Self { text, names: &rows.names, fields: Vec::new(), passed_over: Vec::new() };
        for Mark { span, name, format } in marks {
            let written = &text[span.clone()];
            match rows.names.iter().position(|own| key(own) == key(name)) {
                Some(column) => {
                    let format = if format.is_empty() { usual_format(rows, column) } else { format }.to_owned();
                    template.fields.push(Field { span, column, format });
                }
                None if written.starts_with('{') || written.starts_with("<<") => {
                    let columns = rows.names.join(", ");
                    return Err(Error::Refused(format!("{written} is no column. The columns are: {columns}.")));
                }
                None => template.passed_over.push(written),
            }
        }
        Ok(template)
    }

    /// Whether it has no field, and so is the same for every row.
    pub fn is_fixed(&self) -> bool {
        self.fields.is_empty()
    }

    fn filled(&self, row: &[Value], fit: impl Fn(&str, String) -> Result<String>) -> Result<String> {
        let (mut filled, mut done) = (String::new(), 0);
        for Field { span, column, format } in &self.fields {
            let (name, value) = (&self.names[*column], &row[*column]);
            let text = if *value == Value::Null { Some(String::new()) } else { formatted(value, format) };
            let text = text.ok_or_else(|| {
                Error::Refused(format!(
                    "{name} is {}, which cannot be written as {format:?}. A format is one such as %Y-%m for a date, \
                     02 or .2f for a number, lower or upper.",
                    quoted(&value.to_string())
                ))
            })?;
            filled.extend([&self.text[done..span.start], &fit(name, text)?]);
            done = span.end;
        }
        Ok(filled + &self.text[done..])
    }

    /// The text for this row. `escape` is given each value.
    pub fn fill(&self, row: &[Value], escape: impl Fn(String) -> String) -> Result<String> {
        self.filled(row, |_, text| Ok(escape(text)))
    }

    /// The path for this row. A value becomes a part of one name, which every system takes, and must not be empty.
    pub fn path(&self, row: &[Value]) -> Result<String> {
        self.filled(row, |name, text| {
            let words: Vec<_> = text.split_whitespace().collect();
            let safe =
                words.join(" ").replace(|letter: char| letter.is_control() || NOT_IN_NAMES.contains(letter), "-");
            match plumbing::text::clip(&safe, MAX_NAME_PART_BYTES).trim_matches(['.', ' ']) {
                "" => Err(Error::Refused(format!("{name} is empty, so it gives no name."))),
                part => Ok(part.to_owned()),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(values: &[[Value; 2]]) -> Rows {
        let mut rows = Rows::new(usize::MAX);
        rows.names = vec!["First Name".into(), "due".into()];
        rows.values = values.iter().map(|row| row.to_vec()).collect();
        rows
    }

    fn filled(text: &str, due: Value) -> Result<String> {
        let rows = rows(&[[Value::Text("Ann".into()), due]]);
        Template::new(text, &rows)?.fill(&rows.values[0], |value| value)
    }

    #[test]
    fn a_field_is_found_however_it_is_marked() {
        let text = "{first_name} {{ FIRST NAME }} [FirstName] <<due>> «due» <due> [sic] <b> a {color: red}";
        assert_eq!(filled(text, Value::Integer(7)).unwrap(), "Ann Ann Ann 7 7 7 [sic] <b> a {color: red}");
    }

    #[test]
    fn a_name_in_braces_must_be_a_column() {
        let error = filled("{surname}", Value::Null).unwrap_err().to_string();
        assert_eq!(error, "{surname} is no column. The columns are: First Name, due.");
    }

    #[test]
    fn dates_and_numbers_take_a_format() {
        assert_eq!(filled("{due:%Y-%m}", Value::Text("2026-05-04 10:00:00".into())).unwrap(), "2026-05");
        assert_eq!(filled("{due:02} {due:.2f}", Value::Integer(7)).unwrap(), "07 7.00");
        assert!(filled("{due:%Y}", Value::Text("03/04/2026".into())).is_err());
        assert!(filled("{due:%H}", Value::Text("2026-05-04".into())).is_err());
    }

    #[test]
    fn a_column_with_cents_shows_them_in_every_row() {
        let rows = rows(&[[Value::Null, Value::Real(12.5)], [Value::Null, Value::Real(3.25)]]);
        assert_eq!(Template::new("{due}", &rows).unwrap().fill(&rows.values[0], |value| value).unwrap(), "12.50");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_value_stays_within_one_name(value in "[aé./\\\\:* \n]{0,6}") {
            let rows = rows(&[[Value::Text(value), Value::Null]]);
            if let Ok(path) = Template::new("out/{first name}", &rows).unwrap().path(&rows.values[0]) {
                let name = &path["out/".len()..];
                prop_assert!(!name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', ':', '*', '\n']));
            }
        }

        #[test]
        fn any_text_is_filled_or_refused(text in "(due|[{}<>«»\\[\\]:%0.é ]){0,12}") {
            let outcome = filled(&text, Value::Integer(7));
            prop_assert!(text.contains("due") || outcome.is_err() || outcome.unwrap() == text);
        }
    }
}
