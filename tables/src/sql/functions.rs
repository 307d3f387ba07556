//! The functions that SQLite lacks, and those of its own that would mislead: sums of floats, and ASCII's cases.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};

use crate::date::{Day, Order};
use crate::number::{Amount, Mark};
use crate::value::{SCALE, as_decimal, compare_texts, fold, tidy};

const FLAGS: FunctionFlags = FunctionFlags::SQLITE_UTF8.union(FunctionFlags::SQLITE_DETERMINISTIC);
const MAX_PATTERN_BYTES: usize = 1000;

/// How many texts the sums have passed over, and the first.
pub(crate) type PassedOver = Arc<Mutex<Option<(u64, String)>>>;

fn text<'a>(context: &'a Context, index: usize) -> Option<std::borrow::Cow<'a, str>> {
    match context.get_raw(index) {
        ValueRef::Null => None,
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
        number => Some(crate::Value::of(number, false).to_string().into()),
    }
}

/// A number, also one in a text that can mean only that.
fn number(value: ValueRef) -> Option<f64> {
    match value {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        _ => Amount::parse(value.as_str().ok()?.trim())
            .filter(|amount| !amount.is_ambiguous())
            .map(|amount| amount.value(Mark::Point)),
    }
}

/// The hours in `1:30` or `26:00:30`.
fn hours(value: ValueRef) -> Option<f64> {
    let Some(clock) = value.as_str().ok().filter(|text| text.contains(':')) else { return number(value) };
    let parts = clock.trim().split(':').map(|part| part.parse::<u32>().ok()).collect::<Option<Vec<_>>>()?;
    let is_a_time = parts.len() <= 3 && parts[1..].iter().all(|part| *part < 60);
    is_a_time.then(|| parts.iter().rev().fold(0.0, |smaller, part| f64::from(*part) + smaller / 60.0))
}

#[derive(Clone, Copy, PartialEq)]
enum Summary {
    Sum,
    /// A sum that is 0 of nothing.
    Total,
    Mean,
    Median,
}

struct Summer(Summary, std::panic::AssertUnwindSafe<PassedOver>);

#[derive(Default)]
pub(super) struct Terms {
    pub count: i64,
    whole: i128,
    /// In parts of `SCALE`.
    decimal: i128,
    /// The terms that are no short decimals.
    rest: f64,
    has_reals: bool,
    /// For a median.
    all: Vec<f64>,
}

impl Terms {
    /// Takes a number, or what `packed` has given.
    pub fn add(&mut self, value: ValueRef, sign: i8) {
        match value {
            ValueRef::Integer(whole) => self.whole += i128::from(sign) * i128::from(whole),
            ValueRef::Real(number) => {
                self.has_reals = true;
                match as_decimal(number) {
                    Some(parts) => self.decimal += i128::from(sign) * parts,
                    None => self.rest += f64::from(sign) * number,
                }
            }
            ValueRef::Blob(bytes) if let ([count, whole, decimal, rest, has_reals], []) = bytes.as_chunks() => {
                let [count, whole, decimal, rest, has_reals] =
                    [count, whole, decimal, rest, has_reals].map(|part| i128::from_le_bytes(*part));
                (self.whole, self.decimal) = (self.whole.saturating_add(whole), self.decimal.saturating_add(decimal));
                (self.rest, self.has_reals) =
                    (self.rest + f64::from_bits(rest as u64), self.has_reals || has_reals != 0);
                self.count = self.count.saturating_add(count as i64);
                return;
            }
            _ => return,
        }
        self.count += i64::from(sign);
    }

    pub fn packed(&self) -> Vec<u8> {
        [self.count.into(), self.whole, self.decimal, self.rest.to_bits().into(), self.has_reals.into()]
            .map(i128::to_le_bytes)
            .concat()
    }
}

fn pass_over(passed_over: &PassedOver, context: &Context) {
    passed_over.lock().get_or_insert_with(|| (0, text(context, 0).unwrap_or_default().into_owned())).0 += 1;
}

impl Summer {
    fn add(&self, context: &Context, terms: &mut Terms, sign: i8) {
        let value = context.get_raw(0);
        match (value, number(value)) {
            (ValueRef::Null | ValueRef::Text(b""), _) => {}
            (ValueRef::Blob(_), _) if self.0 != Summary::Median => terms.add(value, sign),
            (_, None) if sign < 0 => {}
            (_, None) => pass_over(&self.1, context),
            (_, Some(number)) if self.0 == Summary::Median => {
                terms.all.push(number);
                terms.count += 1;
            }
            (ValueRef::Integer(_), _) => terms.add(value, sign),
            (_, Some(number)) => terms.add(ValueRef::Real(number), sign),
        }
    }

    fn result(&self, terms: Option<&mut Terms>) -> Value {
        let Some(terms) = terms.filter(|terms| terms.count > 0) else {
            return if self.0 == Summary::Total { Value::Real(0.0) } else { Value::Null };
        };
        // Through its digits, it becomes the nearest float.
        let exact =
            format!("{}e-{}", terms.whole.saturating_mul(SCALE as i128).saturating_add(terms.decimal), SCALE.log10());
        let sum = exact.parse().unwrap_or(f64::NAN) + terms.rest;
        match self.0 {
            Summary::Sum if let (false, Ok(whole)) = (terms.has_reals, terms.whole.try_into()) => Value::Integer(whole),
            Summary::Sum | Summary::Total => Value::Real(sum),
            Summary::Mean => Value::Real(sum / terms.count as f64),
            Summary::Median => {
                terms.all.sort_by(f64::total_cmp);
                Value::Real(f64::midpoint(terms.all[(terms.all.len() - 1) / 2], terms.all[terms.all.len() / 2]))
            }
        }
    }
}

impl Aggregate<Terms, Value> for Summer {
    fn init(&self, _: &mut Context<'_>) -> Result<Terms> {
        Ok(Terms::default())
    }

    fn step(&self, context: &mut Context<'_>, terms: &mut Terms) -> Result<()> {
        self.add(context, terms, 1);
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, mut terms: Option<Terms>) -> Result<Value> {
        Ok(self.result(terms.as_mut()))
    }
}

impl WindowAggregate<Terms, Value> for Summer {
    fn value(&self, terms: Option<&mut Terms>) -> Result<Value> {
        Ok(self.result(terms))
    }

    fn inverse(&self, context: &mut Context<'_>, terms: &mut Terms) -> Result<()> {
        self.add(context, terms, -1);
        Ok(())
    }
}

/// SQL's `LIKE`, in any case.
pub(crate) fn is_like(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (fold(pattern), fold(text));
    let length_at = |text: &str, piece: &str| {
        let mut letters = text.chars();
        piece
            .chars()
            .all(|wanted| letters.next().is_some_and(|own| wanted == '_' || own == wanted))
            .then(|| text.len() - letters.as_str().len())
    };
    let mut pieces = pattern.split('%');
    let Some(mut rest) = length_at(&text, pieces.next().unwrap_or_default()).map(|length| &text[length..]) else {
        return false;
    };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let starts = |text: &str| text.char_indices().map(|(at, _)| at).chain([text.len()]).collect::<Vec<_>>();
    for piece in pieces {
        let end = match piece.contains('_') {
            true => starts(rest).into_iter().find_map(|at| Some(at + length_at(&rest[at..], piece)?)),
            false => rest.find(piece).map(|at| at + piece.len()),
        };
        let Some(end) = end else { return false };
        rest = &rest[end..];
    }
    last.is_empty()
        || starts(rest)
            .into_iter()
            .rev()
            .nth(last.chars().count())
            .is_some_and(|at| length_at(&rest[at..], last).is_some())
}

fn add_for_text(database: &Connection) -> Result<()> {
    database.create_collation("NOCASE", compare_texts)?;
    database
        .create_scalar_function("lower", 1, FLAGS, |context| Ok(text(context, 0).map(|text| text.to_lowercase())))?;
    database
        .create_scalar_function("upper", 1, FLAGS, |context| Ok(text(context, 0).map(|text| text.to_uppercase())))?;
    database.create_scalar_function("like", 2, FLAGS, |context| match text(context, 0).zip(text(context, 1)) {
        Some((pattern, _)) if pattern.len() > MAX_PATTERN_BYTES => {
            Err(rusqlite::Error::UserFunctionError("the pattern is too long".into()))
        }
        both => Ok(both.map(|(pattern, text)| is_like(&pattern, &text))),
    })?;
    database.create_scalar_function("regexp", 2, FLAGS, |context| {
        let compile = |pattern: ValueRef| {
            regex::RegexBuilder::new(pattern.as_str().unwrap_or_default()).case_insensitive(true).build()
        };
        let pattern = context.get_or_create_aux(0, compile)?;
        Ok(text(context, 1).map(|text| pattern.is_match(&text)))
    })
}

fn add_for_dates(database: &Connection) -> Result<()> {
    for (name, order) in [("dmy", Order::DayFirst), ("mdy", Order::MonthFirst)] {
        database.create_scalar_function(name, 1, FLAGS, move |context| {
            Ok(text(context, 0).and_then(|text| Some(Day::parse(&text)?.iso(&text, order))))
        })?;
    }
    for (name, digits) in [("year", 0..4), ("month", 5..7), ("day", 8..10)] {
        database.create_scalar_function(name, 1, FLAGS, move |context| {
            let iso = text(context, 0).and_then(|text| {
                Some(Day::parse(&text).filter(|day| !day.is_ambiguous())?.iso(&text, Order::DayFirst))
            });
            Ok(iso.and_then(|iso| iso[digits.clone()].parse::<i64>().ok()))
        })?;
    }
    Ok(())
}

fn add_for_numbers(database: &Connection, passed_over: &PassedOver) -> Result<()> {
    let summer = |summary| Summer(summary, std::panic::AssertUnwindSafe(passed_over.clone()));
    for (name, summary) in [("sum", Summary::Sum), ("total", Summary::Total), ("avg", Summary::Mean)] {
        database.create_window_function(name, 1, FLAGS, summer(summary))?;
    }
    database.create_aggregate_function("median", 1, FLAGS, summer(Summary::Median))?;
    for (name, read) in [("number", number as fn(ValueRef) -> _), ("hours", hours)] {
        let passed_over = std::panic::AssertUnwindSafe(passed_over.clone());
        database.create_scalar_function(name, 1, FLAGS, move |context| {
            let read = read(context.get_raw(0));
            if read.is_none() && context.get_raw(0) != ValueRef::Null {
                pass_over(&passed_over, context);
            }
            Ok(read)
        })?;
    }
    let of_one = [
        ("floor", (|it| tidy(it).floor()) as fn(f64) -> f64),
        ("ceil", |it| tidy(it).ceil()),
        ("ceiling", |it| tidy(it).ceil()),
        ("sqrt", f64::sqrt),
        ("ln", f64::ln),
        ("log10", f64::log10),
        ("exp", f64::exp),
    ];
    for (name, function) in of_one {
        database.create_scalar_function(name, 1, FLAGS, move |context| Ok(number(context.get_raw(0)).map(function)))?;
    }
    for name in ["power", "pow"] {
        database.create_scalar_function(name, 2, FLAGS, |context| {
            Ok(number(context.get_raw(0)).zip(number(context.get_raw(1))).map(|(base, power)| base.powf(power)))
        })?;
    }
    // As on paper, 1.005 is rounded up, although the nearest float lies below it.
    database.create_scalar_function("round", 2, FLAGS, |context| {
        let scale = number(context.get_raw(1)).map(|places| 10f64.powi(places.clamp(-15.0, 15.0) as i32));
        Ok(number(context.get_raw(0)).zip(scale).map(|(number, scale)| tidy(number * scale).round() / scale))
    })
}

pub(crate) fn add(database: &Connection) -> Result<PassedOver> {
    let passed_over = PassedOver::default();
    add_for_text(database)
        .and_then(|()| add_for_dates(database))
        .and_then(|()| add_for_numbers(database, &passed_over))?;
    Ok(passed_over)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn like_agrees_with_sqlites_own(pattern in "[aAbé%_]{0,5}", text in "[aBbé]{0,5}") {
            let own = Connection::open_in_memory().unwrap().query_row("SELECT ? LIKE ?", [&text, &pattern], |row| row.get::<_, bool>(0));
            prop_assert_eq!(is_like(&pattern, &text), own.unwrap());
        }
    }
}
