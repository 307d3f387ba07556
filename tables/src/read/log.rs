//! A log as a table: each line whole, and its first fields.

use crate::error::Result;
use crate::grid::{Grid, Kind};
use crate::table::Table;

/// What follows is the words of a message.
const MAX_FIELDS: usize = 10;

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

pub(super) fn table(text: &str) -> Result<Table> {
    let mut grid = Grid::default();
    let mut headings = vec!["line".to_owned()];
    for (number, line) in (0..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        grid.set(number, 0, Kind::Text, line)?;
        for (place, (key, value)) in (1..=MAX_FIELDS).zip(fields(line)) {
            let heading = key.map_or_else(|| format!("field{place}"), str::to_owned);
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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_line_that_has_text_is_one_row(text in "(line|[aé1=\"\\[\\] \n]){0,24}") {
            let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
            prop_assert_eq!(table(&text).unwrap().lines.len(), lines);
        }
    }
}
