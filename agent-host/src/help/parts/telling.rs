//! From the rows of a result to words for the user, or to a new file.

use fs_server::Query;
use serde_json::Value;

use super::job::{Ended, Job};
use crate::error::Result;
use crate::evidence::Known;
use crate::help::questions::Topic;

const MAX_TOLD_ROWS: usize = 200;
/// In a column with no more decimals than this, every number gets as many.
const MAX_EVENED_PLACES: usize = 2;

/// Nobody writes more, so they come from a division.
const MAX_WRITTEN_PLACES: usize = 9;

/// What a division has left is given to the cent, unless the number is small.
pub(super) fn cell(value: &Value) -> String {
    let text = tables::Value::from(value).to_string().replace(['\r', '\n'], " ");
    match (value.as_f64(), text.split_once('.').map(|(_, fraction)| fraction.len())) {
        (Some(number), Some(places)) if places > MAX_WRITTEN_PLACES && number.abs() >= 1.0 => format!("{number:.2}"),
        _ => text,
    }
}

/// Whether it has no row, or only one of nulls, as a sum of nothing has.
pub(super) fn is_blank(found: &Query) -> bool {
    found.values.iter().flatten().all(Value::is_null)
}

pub(super) fn line(row: &[Value]) -> String {
    row.iter().map(cell).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(", ")
}

/// The most decimals that a number of a column has.
fn places<'a>(column: impl Iterator<Item = &'a Value>) -> usize {
    let own = |value: &Value| cell(value).split_once('.').map_or(0, |(_, fraction)| fraction.len());
    column.filter(|value| value.is_number()).map(own).max().unwrap_or(0)
}

/// A list or a Markdown table of the first rows.
pub(super) fn listed(found: &Query) -> String {
    let rows = &found.values[..found.values.len().min(MAX_TOLD_ROWS)];
    let row = |cells: Vec<String>| {
        format!("| {} |", cells.iter().map(|text| text.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
    };
    let mut lines: Vec<_> = match found.names.len() {
        1 => rows.iter().map(|values| format!("- {}", line(values))).collect(),
        width => {
            let head = [row(found.names.clone()), "|---".repeat(width) + "|"];
            let places: Vec<_> = (0..width).map(|at| places(rows.iter().filter_map(|row| row.get(at)))).collect();
            let even = |(value, places): (&Value, &usize)| match value.as_f64() {
                Some(number) if (1..=MAX_EVENED_PLACES).contains(places) => format!("{number:.places$}"),
                _ => cell(value),
            };
            head.into_iter()
                .chain(rows.iter().map(|values| row(values.iter().zip(&places).map(even).collect())))
                .collect()
        }
    };
    lines.extend(
        (found.rows > rows.len() as u64)
            .then(|| format!("\nThese are the first {} of {} rows.", rows.len(), found.rows)),
    );
    lines.join("\n")
}

impl Job<'_> {
    /// Ends the part by telling a result. A small model's query that finds nothing is more often wrong than right.
    pub(super) async fn ended_with(&self, found: &Query, notes: Vec<String>) -> Result<Ended> {
        let text = [self.told(found).await?].into_iter().chain(notes).collect::<Vec<_>>().join("\n\n");
        Ok(if is_blank(found) {
            Ended::NotDone { text, why: "no row was found for it".to_owned() }
        } else if let [only] = &found.values[..]
            && let pairs = found.names.iter().zip(only).map(|(name, value)| format!("{name}: {}", cell(value)))
            && !self.is_answered_by(&pairs.collect::<Vec<_>>().join(", ")).await?
        {
            Ended::InPart(text)
        } else {
            Ended::Done(text)
        })
    }

    /// One row is put into a sentence by the model, which must have all of it and nothing else. More are listed by code.
    pub(super) async fn told(&self, found: &Query) -> Result<String> {
        let row = match &found.values[..] {
            _ if is_blank(found) => return Ok("I could not find any row that matches.".to_owned()),
            [only] => only,
            _ => return Ok(listed(found)),
        };
        let pairs: Vec<_> = found
            .names
            .iter()
            .zip(row)
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, cell(value)))
            .collect();
        let plain = pairs.iter().map(|(name, text)| format!("{name}: {text}")).collect::<Vec<_>>().join("\n");
        let given = self.with_history(&format!("The result, worked out from the files:\n{plain}"));
        let sentence = Topic::Tell.ask(self.cx, &given, self.own_words(), None).await?;
        let has_no_more =
            Known::new([given.as_str(), self.request.words, &found.sql].into_iter()).lacks(&sentence).is_empty();
        let names_the_file = self.destination.as_ref().is_some_and(|path| sentence.contains(path));
        if sentence.is_empty() || sentence.contains('\n') || names_the_file || !has_no_more {
            return Ok(plain);
        }
        let (said, lower) = (Known::new([sentence.as_str()].into_iter()), sentence.to_lowercase());
        let is_said = |text: &str| match text.parse::<f64>() {
            Ok(_) => said.has_exactly(text),
            Err(_) => lower.contains(&text.to_lowercase()),
        };
        // "You spent 250" may be right for -250, and "Your profit is 250" is not.
        let is_negative = |text: &str| text.parse::<f64>().is_ok_and(|number| number < 0.0);
        let hides_a_sign = pairs.iter().any(|(_, text)| is_negative(text) && !sentence.contains(text));
        Ok(match pairs.iter().filter(|(_, text)| is_said(text)).count() {
            all if all == pairs.len() && !hides_a_sign => sentence,
            1.. if self.destination.is_none() => format!("{sentence}\n\n{plain}"),
            _ => plain,
        })
    }
}
