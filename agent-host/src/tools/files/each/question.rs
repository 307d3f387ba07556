//! A typed question about one file, and reading its answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tables::Figure;

use crate::tools::files::Halt;

/// With more figures in a file, the model writes its answer freely, and that is checked afterwards.
const MAX_LISTED_FIGURES: usize = 200;
const MAX_CHOICES: usize = 50;
const MAX_TEXT_LETTERS: usize = 300;
const CURRENCY_SIGNS: [char; 4] = ['$', '€', '£', '¥'];
const CURRENCY_CODE_LETTERS: usize = 3;
const MINUSES: [char; 3] = ['-', '−', '–'];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Question {
    /// Its column
    pub name: String,
    pub question: String,
    #[serde(rename = "type", default)]
    pub kind: Kind,
    /// The answers to pick from
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// The file's name tells, so it need not be read
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_name: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    #[default]
    Text,
    Number,
    Date,
    YesNo,
}

pub(super) fn check(questions: &[Question], reserved: &[&str]) -> Result<(), Halt> {
    for (index, Question { name, choices, .. }) in questions.iter().enumerate() {
        let mut taken = reserved.iter().copied().chain(questions[..index].iter().map(|other| other.name.as_str()));
        if name.trim().is_empty() || taken.any(|other| other.eq_ignore_ascii_case(name)) {
            return Err(Halt::because(format!("Each question needs a name of its own, which {name:?} is not.")));
        } else if choices.len() > MAX_CHOICES {
            return Err(Halt::because(format!("A question takes at most {MAX_CHOICES} choices.")));
        }
    }
    Ok(())
}

/// The amounts of `text` as it has them, each with a minus if it has one close by, or the parentheses of a ledger.
fn amounts(text: &str) -> impl Iterator<Item = String> {
    Figure::Amount.all_in(text).map(|amount| {
        let start = amount.as_ptr().addr() - text.as_ptr().addr();
        let (before, after) = (&text[..start], &text[start + amount.len()..]);
        let is_a_fraction =
            |rest: &&str| rest.ends_with(CURRENCY_SIGNS) && amount.bytes().all(|byte| byte.is_ascii_digit());
        let (before, lead) = before.strip_suffix('.').filter(is_a_fraction).map_or((before, ""), |rest| (rest, "0."));
        let code = before.trim_end_matches(' ').trim_end_matches(|letter: char| letter.is_ascii_uppercase());
        let has_a_code = before.trim_end_matches(' ').len() - code.len() == CURRENCY_CODE_LETTERS;
        let bare = if has_a_code { code } else { before.trim_end_matches(CURRENCY_SIGNS) };
        let joins = |letter: char| letter.is_alphanumeric() || letter == '-';
        let is_negative = bare.strip_suffix(MINUSES).is_some_and(|rest| !rest.ends_with(joins))
            || has_cents(amount) && after.strip_prefix(MINUSES).is_some_and(|rest| !rest.starts_with(joins))
            || has_cents(amount) && bare.ends_with('(') && after.starts_with(')');
        format!("{}{lead}{amount}", if is_negative { "-" } else { "" })
    })
}

/// The mark before the last two digits of `amount`, if it has one.
fn cents_mark(amount: &str) -> Option<char> {
    amount.chars().nth_back(2).filter(|letter| matches!(letter, '.' | ','))
}

fn has_cents(amount: &str) -> bool {
    cents_mark(amount).is_some()
}

/// `1.459` has three decimals if the other amounts in `text` have a point before their cents. Else it hardly ever has.
fn number(written: &str, text: &str) -> Option<f64> {
    let mut marks = Figure::Amount.all_in(text).filter_map(cents_mark).peekable();
    let has_decimals = marks.peek().is_some() && marks.all(|mark| written.contains(mark));
    let numbers = Figure::Amount.meanings(written).into_iter().filter_map(|own| own.number());
    let by_size = |a: &f64, b: &f64| a.abs().total_cmp(&b.abs());
    if has_decimals { numbers.min_by(by_size) } else { numbers.max_by(by_size) }
}

/// The first day of each month that `text` names with its year, as a payslip may with no day.
fn months(text: &str) -> Vec<String> {
    let words: Vec<_> = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let pairs = words.windows(2).filter(|pair| pair[0].starts_with(char::is_alphabetic) && pair[1].len() == 4);
    pairs.map(|pair| format!("1 {}", pair.join(" "))).filter(|date| !Figure::Date.meanings(date).is_empty()).collect()
}

impl Question {
    /// The figures in `text` that could answer it.
    fn figures(&self, text: &str) -> Vec<String> {
        let mut found: Vec<_> = match self.kind {
            Kind::Number => amounts(text).collect(),
            Kind::Date if Figure::Date.all_in(text).next().is_none() => months(text),
            Kind::Date => Figure::Date.all_in(text).map(str::to_owned).collect(),
            Kind::Text | Kind::YesNo => Vec::new(),
        };
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The line that asks it.
    pub(super) fn line(&self) -> String {
        let form = match self.kind {
            _ if !self.choices.is_empty() => format!(" ({})", self.choices.join(" or ")),
            Kind::YesNo => " (yes or no)".to_owned(),
            Kind::Text | Kind::Number | Kind::Date => String::new(),
        };
        format!("{}: {}{form}\n", self.name, self.question)
    }

    /// The schema of its answer. `text` is what the model is shown, unless that is a picture.
    pub(super) fn schema(&self, text: Option<&str>) -> Value {
        let figures = text.map(|text| self.figures(text)).filter(|all| all.len() <= MAX_LISTED_FIGURES);
        match (self.kind, figures) {
            _ if !self.choices.is_empty() => json!({"type": "string", "enum": self.choices}),
            (Kind::YesNo, _) => json!({"type": "string", "enum": ["yes", "no"]}),
            (Kind::Number | Kind::Date, Some(figures)) => {
                json!({"type": ["string", "null"], "enum": figures.into_iter().map(Value::from).chain([Value::Null]).collect::<Vec<_>>()})
            }
            _ => json!({"type": ["string", "null"], "maxLength": MAX_TEXT_LETTERS}),
        }
    }

    /// The value of an answer. It is null if that is no choice, or a figure which `text` does not have.
    pub(super) fn value(&self, answer: &Value, text: Option<&str>) -> Value {
        let said = match answer {
            Value::Null => return Value::Null,
            Value::String(said) => said.trim().to_owned(),
            Value::Bool(truth) => if *truth { "yes" } else { "no" }.to_owned(),
            other => other.to_string(),
        };
        let figure = if self.kind == Kind::Date { Figure::Date } else { Figure::Amount };
        let as_written = || {
            let Some(text) = text else { return Some(said.clone()).filter(|said| !figure.meanings(said).is_empty()) };
            let (all, meant) = (self.figures(text), figure.meanings(&said));
            let is_meant = |own: &&String| figure.meanings(own).iter().any(|meaning| meant.contains(meaning));
            all.iter().find(|own| **own == said).or_else(|| all.iter().find(is_meant)).cloned()
        };
        match self.kind {
            _ if !self.choices.is_empty() => {
                json!(self.choices.iter().find(|own| own.to_lowercase() == said.to_lowercase()))
            }
            Kind::YesNo => {
                json!(["no", "yes"].iter().position(|word| word.eq_ignore_ascii_case(&said)).map(|at| at == 1))
            }
            Kind::Text => json!(Some(said).filter(|said| !said.is_empty())),
            // Whether the day or the month comes first is for the whole column to show.
            Kind::Date => json!(as_written()),
            Kind::Number => json!(as_written().and_then(|own| number(&own, text.unwrap_or_default()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BILL: &str = "No. 7-12\n4 May 2026\nRoom 1.234,50\nRefund -€20.00";

    fn value(kind: Kind, answer: Value) -> Value {
        let question =
            Question { name: "a".into(), question: String::new(), kind, choices: Vec::new(), by_name: false };
        question.value(&answer, Some(BILL))
    }

    #[test]
    fn a_figure_is_parsed_as_the_file_has_it() {
        assert_eq!(value(Kind::Number, json!("1.234,50")), json!(1234.5));
        assert_eq!(value(Kind::Number, json!(1234.5)), json!(1234.5));
        assert_eq!(value(Kind::Number, json!("-20.00")), json!(-20.0));
        assert_eq!(value(Kind::Number, json!("12")), json!(12.0));
        assert_eq!(value(Kind::Date, json!("2026-05-04")), json!("4 May 2026"));
    }

    #[test]
    fn a_month_with_no_day_is_taken_for_its_first() {
        assert_eq!(months("Pay for August 2024\nNet 1840"), ["1 August 2024"]);
    }

    #[test]
    fn a_sign_is_found_however_a_bill_writes_it() {
        for line in ["-20.00", "20.00-", "(20.00)", "–20.00", "-EUR 20.00", "($20.00)"] {
            assert_eq!(amounts(&format!("Total {line}\n")).collect::<Vec<_>>(), ["-20.00"], "{line}");
        }
        assert_eq!(amounts("10.00-12.00, room (4), $.50").collect::<Vec<_>>(), ["10.00", "12.00", "4", "0.50"]);
    }

    #[test]
    fn the_other_amounts_tell_whether_three_digits_are_decimals() {
        assert_eq!(
            ["Paid 58.36", "Paid 58,36", "Paid"].map(|text| number("1.459", text)),
            [1.459, 1459.0, 1459.0].map(Some)
        );
    }

    #[test]
    fn a_figure_that_the_file_lacks_is_no_answer() {
        assert_eq!(value(Kind::Number, json!("1214.50")), Value::Null);
        assert_eq!(value(Kind::Date, json!("2026-05-05")), Value::Null);
    }
}
