//! The numbers and names in an answer, and whether some texts have them.
//!
//! They are told by their form alone: digits, capitals in the middle of a sentence, and the shape of a file's name.

use std::collections::HashSet;

use tables::Figure;

const MAX_CLAIMS: usize = 200;
const MAX_MARKED: usize = 8;
const PHRASE_WORDS: usize = 3;
/// In a text with more words in capitals than one in this many, as German has, one alone is not taken for a name.
const CAPITALS_ONE_IN: usize = 5;
const MIN_NAME_LETTERS: usize = 3;

/// A number or a name, as an answer has it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Claim<'a> {
    Number(&'a str),
    Date(&'a str),
    Name(&'a str),
}

impl Claim<'_> {
    pub fn is_a_figure(&self) -> bool {
        !matches!(self, Self::Name(_))
    }

    pub fn text(&self) -> &str {
        let (Self::Number(text) | Self::Date(text) | Self::Name(text)) = self;
        text
    }
}

fn is_capitalised(word: &str) -> bool {
    // A month or a weekday is a part of a date, which a file may write in figures.
    let fits_a_date = || {
        [format!("1 {word} 2000"), format!("{word} 1 May 2000")]
            .iter()
            .any(|date| !Figure::Date.meanings(date).is_empty())
    };
    word.starts_with(char::is_uppercase) && word.chars().count() >= MIN_NAME_LETTERS && !fits_a_date()
}

/// Such as `report.pdf`, `ann@example.org` or `KX-58213`.
fn is_a_code(word: &str) -> bool {
    let is_dotted = word.rsplit_once('.').is_some_and(|(stem, ending)| {
        stem.len() > 1
            && (2..=4).contains(&ending.len())
            && ending.starts_with(|letter: char| letter.is_ascii_lowercase())
    });
    word.is_ascii() && (is_dotted || word.starts_with(char::is_alphabetic) && word.contains(char::is_numeric))
}

/// A line without its bullet or its number in a list.
fn unlisted(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '-', '*', '#', '>']);
    let rest = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
    rest.strip_prefix(". ").or(rest.strip_prefix(") ")).filter(|_| line.len() - rest.len() <= 2).unwrap_or(line)
}

/// Each once. Code in fences has none.
pub(crate) fn claims(answer: &str) -> Vec<Claim<'_>> {
    let mut found = Vec::new();
    let words = || answer.split_whitespace();
    let has_many_capitals = words().filter(|word| is_capitalised(word)).count() > 2 + words().count() / CAPITALS_ONE_IN;
    for line in answer.split("```").step_by(2).flat_map(str::lines).map(unlisted) {
        let dates: Vec<_> = Figure::Date.all_in(line).collect();
        let (mut codes, mut before) = (Vec::new(), "");
        for spaced in line.split_whitespace() {
            let word = spaced.trim_matches(|letter: char| !letter.is_alphanumeric());
            let word = word.split(['\'', '’']).next().unwrap_or(word);
            let begins_a_sentence =
                before.is_empty() || before.trim_end_matches('*').ends_with(['.', ':', '!', '?', '|']);
            let follows_a_name = is_capitalised(before) && before.ends_with(char::is_alphabetic);
            if is_a_code(word) {
                codes.push(word);
            } else if is_capitalised(word)
                && !begins_a_sentence
                && !line.starts_with('|')
                && (follows_a_name || !has_many_capitals)
            {
                found.push(Claim::Name(word));
            }
            before = spaced;
        }
        let is_alone = |number: &&str| {
            dates.iter().chain(&codes).all(|whole| !whole.as_bytes().as_ptr_range().contains(&number.as_ptr()))
                && !number.contains(' ')
        };
        found.extend(Figure::Amount.all_in(line).filter(is_alone).map(Claim::Number));
        found.extend(dates.iter().copied().map(Claim::Date).chain(codes.iter().copied().map(Claim::Name)));
    }
    let mut seen = HashSet::new();
    found.retain(|claim| seen.len() < MAX_CLAIMS && seen.insert(claim.text().to_owned()));
    found
}

/// What some texts have.
pub(crate) struct Known {
    lower: String,
    numbers: Vec<f64>,
    dates: HashSet<String>,
}

impl Known {
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut known = Self { lower: String::new(), numbers: Vec::new(), dates: HashSet::new() };
        for text in texts {
            known.lower.extend([&text.to_lowercase(), "\n"]);
            let amounts = Figure::Amount.all_in(text).flat_map(|amount| Figure::Amount.meanings(amount));
            known.numbers.extend(amounts.filter_map(|value| value.number()));
            // A field of a row, or a part of a time, may have been read as one number with its neighbour.
            known
                .numbers
                .extend(text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|run| run.parse::<f64>().ok()));
            // An hour may be told by the other clock.
            let hours =
                text.match_indices(':').filter_map(|(at, _)| text.get(at.checked_sub(2)?..at)?.parse::<u8>().ok());
            known.numbers.extend(hours.filter(|hour| (13..24).contains(hour)).map(|hour| f64::from(hour - 12)));
            known.dates.extend(
                Figure::Date.all_in(text).flat_map(|date| Figure::Date.meanings(date)).map(|date| date.to_string()),
            );
        }
        known.numbers.sort_by(f64::total_cmp);
        known
    }

    /// A number also counts if it is a known one that has been rounded, or a known share as a percentage.
    fn has_number(&self, written: &str) -> bool {
        let near = |number: f64, slack: f64| {
            let first = self.numbers.partition_point(|known| *known < number - slack);
            self.numbers[first..].iter().take_while(move |known| **known <= number + slack)
        };
        Figure::Amount.meanings(written).iter().filter_map(tables::Value::number).any(|number| {
            let places = number.to_string().split_once('.').map_or(0, |(_, fraction)| fraction.len());
            let slack = 0.5 / 10f64.powi(places as i32) + 1e-9;
            // A small whole number is a count, which nobody rounds.
            let is_a_count = places == 0 && number < 100.0;
            near(number, if is_a_count { 0.0 } else { slack }).next().is_some()
                || near(number / 100.0, slack / 100.0).any(|share| *share > 0.0 && *share < 1.0)
        })
    }

    /// Whether this number is known as it is, but for its sign.
    pub fn has_exactly(&self, number: &str) -> bool {
        number.parse::<f64>().is_ok_and(|number| self.numbers.contains(&number.abs()))
    }

    pub fn has(&self, claim: &Claim) -> bool {
        match claim {
            Claim::Number(written) => self.has_number(written),
            Claim::Name(name) => self.lower.contains(name.to_lowercase().trim_end_matches('s')),
            Claim::Date(written) => {
                let is_known = Figure::Date.meanings(written).iter().any(|date| self.dates.contains(&date.to_string()));
                is_known || Figure::Amount.all_in(written).all(|part| self.has_number(part))
            }
        }
    }

    /// What `answer` says that is not known. A count of the items that it lists is its own.
    pub fn lacks<'a>(&self, answer: &'a str) -> Vec<Claim<'a>> {
        let items = answer.lines().filter(|line| unlisted(line).len() < line.trim_start().len()).count().to_string();
        claims(answer).into_iter().filter(|claim| !self.has(claim) && claim.text() != items).collect()
    }
}

/// Whether a few words in a row stand in both.
pub(super) fn shares_a_phrase(answer: &str, text: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let (said, there) = (words(answer), words(text));
    let phrases: HashSet<_> = said.windows(PHRASE_WORDS.min(said.len().max(1))).collect();
    there.windows(PHRASE_WORDS.min(said.len().max(1))).any(|phrase| phrases.contains(phrase))
}

/// The sentence that tells the user of them.
pub(crate) fn marked(unknown: &[String]) -> String {
    let more =
        if unknown.len() > MAX_MARKED { format!(" and {} more", unknown.len() - MAX_MARKED) } else { String::new() };
    format!("Not found in the files: {}{more}.", unknown[..unknown.len().min(MAX_MARKED)].join(", "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn lacking(answer: &str) -> Vec<String> {
        let known = Known::new(["Hotel Lago, 2026-05-07, 1.312,60\nshare 0.25\nmean 45.6667\nbill.pdf"].into_iter());
        known.lacks(answer).iter().map(|claim| claim.text().to_owned()).collect()
    }

    #[test]
    fn a_figure_is_known_in_any_spelling() {
        assert_eq!(lacking("You paid 1,312.6 at Hotel Lago on May 7, 2026, or 25%, and 45.67 a day."), [""; 0]);
    }

    #[test]
    fn a_number_or_a_name_from_nowhere_is_not() {
        assert_eq!(lacking("There were 9 stays at Hotel Brio, see bills.xlsx."), ["Brio", "9", "bills.xlsx"]);
    }

    #[test]
    fn the_numbers_of_a_list_are_no_claims() {
        assert_eq!(lacking("These 2:\n1. Lago\n2. bill.pdf"), [""; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_text_bears_itself_out(text in "(May|Ann|2026|a.pdf|[0-9éİ.,/:%' \n-]){0,16}") {
            prop_assert_eq!(Known::new([text.as_str()].into_iter()).lacks(&text), []);
        }
    }
}
