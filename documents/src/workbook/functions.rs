//! The functions that everyday sheets use. Any other has no result here.

use std::cmp::Ordering;

use chrono::Datelike;

use super::address::{Address, Area};
use super::book::Value;
use super::expression::Expression;
use super::operands::{Operands, Place, holds, rounded};

struct Call<'a> {
    evaluator: &'a dyn Operands,
    arguments: &'a [Expression<'a>],
    place: Place,
}

/// What `COUNTIF` and its kin ask of a cell.
struct Criterion {
    sign: &'static str,
    value: Value,
}

impl Criterion {
    /// One with a wildcard, or that may be a date or an amount, is left to Excel.
    fn new(value: Value) -> Option<Self> {
        let Value::Text(text) = &value else {
            return matches!(value, Value::Number(_)).then_some(Self { sign: "=", value });
        };
        let sign = ["<=", ">=", "<>", "<", ">", "="].into_iter().find(|sign| text.starts_with(sign));
        let rest = &text[sign.map_or(0, str::len)..];
        let value = match rest.parse::<f64>() {
            Ok(number) if number.is_finite() => Value::Number(number),
            _ if !rest.starts_with(char::is_alphabetic) || rest.contains(['*', '?', '~']) => return None,
            _ if rest.to_lowercase().parse::<bool>().is_ok() || sign.is_some_and(|sign| sign != "=") => return None,
            _ => Value::Text(rest.to_owned()),
        };
        Some(Self { sign: sign.unwrap_or("="), value }).filter(|criterion| criterion.sign != "<>")
    }

    fn is_met_by(&self, cell: &Value) -> Option<bool> {
        match (cell, &self.value) {
            (Value::Number(_), Value::Number(_)) | (Value::Text(_), Value::Text(_)) => {
                holds(self.sign, cell.compare(&self.value)?)
            }
            (Value::Text(text), _) if text.trim().parse::<f64>().is_ok() => None,
            _ => Some(false),
        }
    }
}

fn summary(name: &str, numbers: &[f64]) -> Option<Value> {
    let all = || numbers.iter().copied();
    Some(Value::Number(match name {
        "SUM" => all().sum::<f64>() + 0.0,
        "COUNT" => numbers.len() as f64,
        "AVERAGE" if numbers.is_empty() => return Some(Value::Error("#DIV/0!".into())),
        "AVERAGE" => all().sum::<f64>() / numbers.len() as f64,
        "MIN" => all().reduce(f64::min).unwrap_or(0.0),
        "MAX" => all().reduce(f64::max).unwrap_or(0.0),
        _ => all().reduce(|a, b| a * b).unwrap_or(0.0),
    }))
}

/// The cell of `to` that lies where `at` does in `from`.
fn counterpart(at: Address, from: &Area, to: &Area) -> Address {
    Address {
        row: at.row - from.start().row + to.start().row,
        column: at.column - from.start().column + to.start().column,
    }
}

impl Call<'_> {
    fn value(&self, index: usize) -> Option<Value> {
        self.evaluator.value(self.arguments.get(index)?, self.place)
    }

    fn number(&self, index: usize) -> Option<f64> {
        self.value(index)?.number()
    }

    fn area(&self, index: usize) -> Option<(usize, Area)> {
        self.evaluator.area(self.arguments.get(index)?, self.place)
    }

    /// The filled cells of each reference, and each other argument, which must be a number or a truth.
    fn values(&self) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        for index in 0..self.arguments.len() {
            match self.area(index) {
                Some(area) => values.extend(self.evaluator.filled(area)?.into_iter().map(|(_, value)| value)),
                None => values.push(Value::Number(self.number(index)?)),
            }
        }
        Some(values)
    }

    /// The cells of the argument `of` for which each pair of a range and a criterion from `first` on is met.
    fn picked(&self, of: usize, first: usize, pairs: usize) -> Option<Vec<Value>> {
        let pair =
            |index: usize| Some((self.area(first + 2 * index)?, Criterion::new(self.value(first + 2 * index + 1)?)?));
        let tests: Vec<_> = (0..pairs).map(pair).collect::<Option<_>>()?;
        let (lead, (page, target)) = (tests.first()?.0, self.area(of)?);
        let mut picked = Vec::new();
        'cells: for (at, _) in self.evaluator.filled(lead)? {
            for ((page, area), criterion) in &tests {
                let cell = self.evaluator.value_at(*page, counterpart(at, &lead.1, area))?;
                if !criterion.is_met_by(&cell)? {
                    continue 'cells;
                }
            }
            picked.push(self.evaluator.value_at(page, counterpart(at, &lead.1, &target))?);
        }
        Some(picked)
    }

    /// How far into the first column of `area`, or its only row, the first argument is.
    fn position(&self, (page, area): (usize, Area)) -> Option<Option<u32>> {
        let wanted = self
            .value(0)
            .filter(|value| value.text().is_some_and(|text| !text.is_empty() && !text.contains(['*', '?', '~'])))?;
        let mut cells = self.evaluator.filled((page, area))?.into_iter();
        let found = cells.find(|(_, value)| value.compare(&wanted) == Some(Some(Ordering::Equal)));
        Some(found.map(|(at, _)| at.row - area.start().row + at.column - area.start().column))
    }

    fn look_up(&self) -> Option<Value> {
        let (page, area) = self.area(1)?;
        let keys = Area::between(area.start(), Address { column: area.start().column, ..area.end() });
        let column = area
            .start()
            .column
            .checked_add((self.number(2)? as u32).checked_sub(1)?)
            .filter(|it| area.columns().contains(it))?;
        match self.position((page, keys))? {
            Some(offset) => self.evaluator.value_at(page, Address { row: area.start().row + offset, column }),
            None => Some(Value::Error("#N/A".into())),
        }
    }

    fn round(&self, to_whole: fn(f64) -> f64) -> Option<f64> {
        let (number, scale) = (self.number(0)?, 10f64.powi(self.number(1)? as i32));
        Some(rounded(to_whole(rounded(number.abs() * scale)) / scale).copysign(number) + 0.0)
    }
}

fn numbers(values: Vec<Value>) -> Option<Vec<f64>> {
    let number = |value: Value| match value {
        Value::Number(number) => Some(Some(number)),
        Value::Error(_) => Some(None),
        _ => None,
    };
    values.into_iter().filter_map(number).collect()
}

pub(super) fn call(evaluator: &dyn Operands, name: &str, arguments: &[Expression], place: Place) -> Option<Value> {
    let call = Call { evaluator, arguments, place };
    let count = arguments.len();
    let day = || evaluator.book().calendar.time(call.number(0).filter(|days| *days > 60.0)?.floor());
    let number = match (name, count) {
        ("SUM" | "COUNT" | "AVERAGE" | "MIN" | "MAX" | "PRODUCT", 1..) => {
            return summary(name, &numbers(call.values()?)?);
        }
        ("SUMIF" | "AVERAGEIF", 2 | 3) => {
            return summary(
                &name[..name.len() - "IF".len()],
                &numbers(call.picked(if count == 3 { 2 } else { 0 }, 0, 1)?)?,
            );
        }
        ("SUMIFS" | "AVERAGEIFS" | "MINIFS" | "MAXIFS", 3..) => {
            return summary(&name[..name.len() - "IFS".len()], &numbers(call.picked(0, 1, count / 2)?)?);
        }
        ("IF", 2 | 3) if call.number(0)? != 0.0 => return call.value(1),
        ("IF", 2) => return Some(Value::Bool(false)),
        ("IF", 3) => return call.value(2),
        ("IFERROR", 2) => {
            return call
                .value(0)
                .and_then(|value| if let Value::Error(_) = value { call.value(1) } else { Some(value) });
        }
        ("AND" | "OR", 1..) => {
            let truths: Vec<_> = (0..count)
                .map(|index| call.value(index).filter(|it| *it != Value::Empty)?.number())
                .collect::<Option<_>>()?;
            let held = truths.iter().filter(|truth| **truth != 0.0).count();
            return Some(Value::Bool(if name == "AND" { held == count } else { held > 0 }));
        }
        ("NOT", 1) => return Some(Value::Bool(call.number(0)? == 0.0)),
        ("TRUE" | "FALSE", 0) => return Some(Value::Bool(name == "TRUE")),
        ("CONCAT" | "CONCATENATE", 1..) => {
            return (0..count).map(|index| call.value(index)?.text()).collect::<Option<_>>().map(Value::Text);
        }
        ("VLOOKUP", 4) if call.number(3)? == 0.0 => return call.look_up(),
        ("COUNTA", 1..) => call.values()?.len() as f64,
        ("COUNTIF" | "COUNTIFS", 2..) => call.picked(0, 0, count / 2)?.len() as f64,
        ("ROUND", 2) => call.round(f64::round)?,
        ("ROUNDUP", 2) => call.round(f64::ceil)?,
        ("ROUNDDOWN", 2) => call.round(f64::floor)?,
        ("ABS", 1) => call.number(0)?.abs(),
        ("INT", 1) => rounded(call.number(0)?).floor(),
        ("YEAR", 1) => day()?.year().into(),
        ("MONTH", 1) => day()?.month().into(),
        ("DAY", 1) => day()?.day().into(),
        _ => return None,
    };
    number.is_finite().then_some(Value::Number(number))
}
