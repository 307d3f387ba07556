//! A log as a table: each line whole, and its first fields.

use crate::date::Day;
use crate::error::Result;
use crate::grid::{Grid, Kind};
use crate::table::Table;

/// What follows is the words of a message.
const MAX_FIELDS: usize = 10;
const MAX_PREAMBLE_LINES: usize = 10;
const UNITS: [&str; 16] = ["ns", "us", "µs", "ms", "s", "min", "kB", "KB", "MB", "GB", "C", "F", "V", "W", "kWh", "kg"];

/// Spaces part the fields, but not within quotes or square brackets. A `key=` before a value is left out.
fn fields(line: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = Some(rest.trim_start()).filter(|rest| !rest.is_empty())?;
        let is_a_key =
            |(key, _): &(&str, &str)| !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || it == '_');
        let (key, after) = rest.split_once('=').filter(is_a_key).unzip();
        let text = after.unwrap_or(rest);
        let enclosed = |(open, close)| text.strip_prefix(open)?.split_once(close);
        let value;
        (value, rest) = [('"', '"'), ('[', ']')]
            .into_iter()
            .find_map(enclosed)
            .or_else(|| text.split_once(char::is_whitespace))
            .unwrap_or((text, ""));
        Some((key, value))
    })
}

/// The column and the value of a field with a key. `took=12ms` is 12 in `took_ms`, so that two units are never summed.
fn measure<'a>(key: &str, value: &'a str) -> (String, &'a str) {
    let number = value.trim_end_matches(|letter: char| letter.is_alphabetic() || letter == '°');
    match value[number.len()..].trim_start_matches('°') {
        unit if UNITS.contains(&unit) && number.parse::<f64>().is_ok() => (format!("{key}_{unit}"), number),
        _ => (key.to_owned(), value),
    }
}

pub(super) fn table(text: &str) -> Result<Table> {
    let mut grid = Grid::default();
    let mut headings = vec!["line".to_owned()];
    let lines = || (0..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    // A title and the like, before the entries, have no fields.
    let is_dated = |(_, line): (_, &str)| fields(line).next().is_some_and(|(_, value)| Day::parse(value).is_some());
    let preamble = lines()
        .take(MAX_PREAMBLE_LINES)
        .position(is_dated)
        .filter(|at| lines().skip(*at).take(MAX_PREAMBLE_LINES).all(is_dated));
    for (index, (number, line)) in lines().enumerate() {
        grid.set(number, 0, Kind::Text, line)?;
        for (place, (key, value)) in (1..=MAX_FIELDS).zip(fields(line)).filter(|_| Some(index) >= preamble) {
            let (heading, value) = key.map_or_else(|| (format!("field{place}"), value), |key| measure(key, value));
            let known = headings.iter().position(|own| *own == heading);
            if known.is_none() && headings.len() <= MAX_FIELDS {
                headings.push(heading.clone());
            }
            let column = known.or_else(|| headings.iter().position(|own| *own == heading)).filter(|column| *column > 0);
            // A key may stand twice in a line.
            let is_free =
                |column: &usize| grid.columns.get(*column).is_none_or(|cells| cells.codes.len() < grid.lines.len());
            if let Some(column) = column.filter(is_free) {
                grid.set(number, column, Kind::Written, value)?;
            }
        }
    }
    Table::named(grid, headings, None)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quotes_and_brackets_hold_a_field_together() {
        let line = r#"10.0.0.1 - [1/May/2026:08:00 +0000] "GET /a?b=1 HTTP/1.1" 404 user="A B" ["#;
        let values: Vec<_> = fields(line).map(|(_, value)| value).collect();
        assert_eq!(values, ["10.0.0.1", "-", "1/May/2026:08:00 +0000", "GET /a?b=1 HTTP/1.1", "404", "A B", "["]);
    }

    #[test]
    fn a_title_has_no_fields_and_a_unit_goes_into_the_name() {
        let table = table("Logger of the shed\n2026-05-01 temp=2.5C\n2026-05-02 temp=11C\n").unwrap();
        assert_eq!(table.columns.iter().map(|column| &*column.name).collect::<Vec<_>>(), ["line", "field1", "temp_C"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_line_that_has_text_is_one_row(text in "(line|[aé1=\"\\[\\] \n]){0,24}") {
            let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
            prop_assert_eq!(table(&text).unwrap().lines.len(), lines);
        }
    }
}
