//! Amounts and dates within running text.

use std::ops::Range;

use crate::date::{Day, Order};
use crate::number::{Amount, Mark};
use crate::value::Value;

/// A date such as `Monday the 4th of May 2026` has this many runs of letters or digits.
const MAX_DATE_WORDS: usize = 6;
const SEPARATORS: &str = ".,'’ \u{a0}\u{202f}\u{2009}";

/// Something that people write in many ways, and that code can read.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Figure {
    Amount,
    Date,
}

/// The longest stretches of `line` that have only such letters.
fn runs(line: &str, is_in: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for (at, letter) in line.char_indices().filter(|(_, letter)| is_in(*letter)) {
        match runs.last_mut().filter(|last| last.end == at) {
            Some(last) => last.end += letter.len_utf8(),
            None => runs.push(at..at + letter.len_utf8()),
        }
    }
    runs
}

/// `2 150.00` may be one amount or two, so it gives all three.
fn amounts(line: &str) -> Vec<&str> {
    let trimmed = |text| str::trim_matches(text, |letter: char| !letter.is_ascii_digit());
    let mut found = Vec::new();
    for run in runs(line, |letter| letter.is_ascii_digit() || SEPARATORS.contains(letter)) {
        let whole = trimmed(&line[run]);
        found.extend(Some(whole).filter(|whole| whole.contains(' ') && Amount::parse(whole).is_some()));
        for word in whole.split(' ').map(trimmed) {
            match Amount::parse(word) {
                Some(_) => found.push(word),
                // It is a date, a version, or the fields of a row.
                None => found.extend(word.split(',').flat_map(|field| match Amount::parse(field) {
                    Some(_) => vec![field],
                    None => field.split(|letter: char| !letter.is_ascii_digit()).collect(),
                })),
            }
        }
    }
    found.retain(|text| !text.is_empty());
    found
}

fn dates(line: &str) -> Vec<&str> {
    let words = runs(line, char::is_alphanumeric);
    let mut found = Vec::new();
    let mut first = 0;
    while first < words.len() {
        let stretch = |last: usize| &line[words[first].start..words[last].end];
        let is_a_date = |last: &usize| !stretch(*last).contains(':') && Day::parse(stretch(*last)).is_some();
        let last = (first..words.len().min(first + MAX_DATE_WORDS)).find(is_a_date);
        found.extend(last.map(stretch));
        first = last.unwrap_or(first) + 1;
    }
    found
}

impl Figure {
    /// Each that `text` has, as it is written there. An amount comes without its sign and currency.
    pub fn all_in(self, text: &str) -> impl Iterator<Item = &str> {
        text.lines().flat_map(if self == Self::Amount { amounts } else { dates })
    }

    /// What all of `text` may mean: nothing, one value, or two if it is ambiguous.
    pub fn meanings(self, text: &str) -> Vec<Value> {
        let mut meanings: Vec<_> = match self {
            Self::Amount => (Amount::parse(text).into_iter())
                .flat_map(|amount| [Mark::Point, Mark::Comma].map(|mark| Value::Real(amount.value(mark))))
                .collect(),
            Self::Date => (Day::parse(text).into_iter())
                .flat_map(|day| [Order::DayFirst, Order::MonthFirst].map(|order| Value::Text(day.iso(text, order))))
                .collect(),
        };
        meanings.dedup();
        meanings
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn amounts_are_found_as_they_are_written() {
        let found = |text| Figure::Amount.all_in(text).collect::<Vec<_>>();
        assert_eq!(found("Total: €1.234,50. Paid 20, left 3.5kg"), ["1.234,50", "20", "3.5"]);
        assert_eq!(found("2 150.00"), ["2 150.00", "2", "150.00"]);
        assert_eq!(found("food,12.50,3\nv1.5.0"), ["12.50", "3", "1", "5", "0"]);
    }

    #[test]
    fn dates_are_found_as_they_are_written() {
        let text = "Sent May 7, 2026 12 items, due 31.12.2026.\nle 4 mai 2026 à 10:30; no. 2026-05-05";
        assert_eq!(
            Figure::Date.all_in(text).collect::<Vec<_>>(),
            ["May 7, 2026", "31.12.2026", "4 mai 2026", "2026-05-05"]
        );
    }

    #[test]
    fn an_ambiguous_figure_has_two_meanings() {
        assert_eq!(Figure::Amount.meanings("1,234"), [Value::Real(1234.0), Value::Real(1.234)]);
        assert_eq!(Figure::Date.meanings("13/04/2026"), [Value::Text("2026-04-13".into())]);
        assert_eq!(Figure::Date.meanings("03/04/2026").len(), 2);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn whatever_is_found_is_in_the_text_and_has_a_meaning(text in "(May|2026|[0-9é.,/:’ \n-]){0,16}") {
            for figure in [Figure::Amount, Figure::Date] {
                prop_assert!(figure.all_in(&text).all(|found| text.contains(found) && !figure.meanings(found).is_empty()));
            }
        }
    }
}
