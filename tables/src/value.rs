//! One value of a result, and how text and numbers compare.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use rusqlite::types::ValueRef;
use unicode_normalization::UnicodeNormalization;

/// Sums are exact to this part of a unit.
pub(crate) const SCALE: f64 = 1e8;

/// A value of a result or an edit. A date is ISO text.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Bool(bool),
}

/// `number` in parts of [`SCALE`], if it is a whole count of them but for a float's error.
pub(crate) fn as_decimal(number: f64) -> Option<i128> {
    let scaled = number * SCALE;
    if number.abs() < 1e6 {
        let whole = scaled.round();
        return ((scaled - whole).abs() <= (whole.abs() * 1e-9).min(0.02)).then_some(i128::from(whole as i64));
    }
    // A float has room for fewer places here.
    let cents = Some((number * 100.0).round())
        .filter(|cents| cents.abs() < 9e15 && (cents / 100.0 - number).abs() <= number.abs() * 4e-16)?;
    Some(cents as i128 * (SCALE / 100.0) as i128)
}

/// `number` without the error that arithmetic on floats has left, in 15 digits.
pub(crate) fn tidy(number: f64) -> f64 {
    match as_decimal(number) {
        Some(parts) if number.abs() < 1e6 => parts as f64 / SCALE,
        _ => format!("{number:.14e}").parse().unwrap_or(number),
    }
}

impl Value {
    pub(crate) fn of(value: ValueRef, is_bool: bool) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(truth @ (0 | 1)) if is_bool => Self::Bool(truth == 1),
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) if number.is_finite() => Self::Real(tidy(number)),
            ValueRef::Real(number) => Self::Text(number.to_string()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Self::Text(String::from_utf8_lossy(bytes).into_owned()),
        }
    }

    /// Its number, if it is one.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Real(number) => Some(*number),
            _ => None,
        }
    }
}

impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(number) => (*number).into(),
            Value::Real(number) => (*number).into(),
            Value::Text(text) => text.as_str().into(),
            Value::Bool(truth) => (*truth).into(),
        }
    }
}

impl From<&serde_json::Value> for Value {
    fn from(value: &serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(truth) => Self::Bool(*truth),
            serde_json::Value::Number(number) => {
                number.as_i64().map_or_else(|| Self::Real(number.as_f64().unwrap_or_default()), Self::Integer)
            }
            serde_json::Value::String(text) => Self::Text(text.clone()),
            other => Self::Text(other.to_string()),
        }
    }
}

/// A null is empty.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Integer(number) => number.fmt(out),
            Self::Real(number) if *number != 0.0 && !(1e-9..1e18).contains(&number.abs()) => write!(out, "{number:e}"),
            Self::Real(number) => (number + 0.0).fmt(out),
            Self::Text(text) => text.fmt(out),
            Self::Bool(truth) => truth.fmt(out),
        }
    }
}

/// The form in which texts are compared.
pub(crate) fn fold(text: &str) -> Cow<'_, str> {
    match text.is_ascii() {
        true if !text.bytes().any(|byte| byte.is_ascii_uppercase()) => text.into(),
        true => text.to_ascii_lowercase().into(),
        false => text.nfc().flat_map(char::to_lowercase).collect(),
    }
}

pub(crate) fn compare_texts(a: &str, b: &str) -> Ordering {
    match () {
        () if a == b => Ordering::Equal,
        () if a.is_ascii() && b.is_ascii() => {
            a.bytes().map(|byte| byte.to_ascii_lowercase()).cmp(b.bytes().map(|byte| byte.to_ascii_lowercase()))
        }
        () => fold(a).cmp(&fold(b)),
    }
}

/// A cell's text within a sentence: on one line, short, and in quotes.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", plumbing::text::abridged(text, 60).replace(char::is_control, " ").replace('\'', "''"))
}
