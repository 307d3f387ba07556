//! Values as formulas take them, and where a function gets its arguments' values.

use std::cmp::Ordering;

use super::address::{Address, Area};
use super::book::{Book, Value};
use super::expression::Expression;

/// Each gives `None` where there is no result.
pub(super) trait Operands {
    fn book(&self) -> &Book;
    /// The page and the cells that `expression` names, if it is a reference.
    fn area(&self, expression: &Expression, place: Place) -> Option<(usize, Area)>;
    /// The cells of an area that are not empty.
    fn filled(&self, area: (usize, Area)) -> Option<Vec<(Address, Value)>>;
    fn value_at(&self, page: usize, at: Address) -> Option<Value>;
    fn value(&self, expression: &Expression, place: Place) -> Option<Value>;
}

/// The cell whose formula is being computed.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub page: usize,
    pub at: Address,
}

/// A sheet keeps 15 digits.
pub(super) fn rounded(number: f64) -> f64 {
    if number.fract() == 0.0 { number } else { format!("{number:.14e}").parse().unwrap_or(number) }
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Empty => Some(0.0),
            Self::Number(number) => Some(*number),
            Self::Bool(truth) => Some(u8::from(*truth).into()),
            Self::Text(_) | Self::Error(_) => None,
        }
    }

    pub fn text(&self) -> Option<String> {
        match self {
            Self::Empty => Some(String::new()),
            Self::Number(number) => Some(rounded(*number).to_string()).filter(|text| text.len() <= 11),
            Self::Text(text) => Some(text.clone()),
            Self::Bool(_) | Self::Error(_) => None,
        }
    }

    /// `None` for an error. Two texts that differ have no order here, and give `Some(None)`.
    pub fn compare(&self, other: &Self) -> Option<Option<Ordering>> {
        Some(match (self, other) {
            (Self::Error(_), _) | (_, Self::Error(_)) => return None,
            (Self::Text(_) | Self::Empty, Self::Text(_) | Self::Empty) => {
                (self.text()?.to_lowercase() == other.text()?.to_lowercase()).then_some(Ordering::Equal)
            }
            (Self::Number(_) | Self::Empty, Self::Number(_) | Self::Empty)
            | (Self::Bool(_) | Self::Empty, Self::Bool(_) | Self::Empty) => {
                rounded(self.number()?).partial_cmp(&rounded(other.number()?))
            }
            _ => None,
        })
    }
}

/// Whether `sign`, such as `<=`, holds for an outcome of [`Value::compare`].
pub(super) fn holds(sign: &str, order: Option<Ordering>) -> Option<bool> {
    Some(match sign {
        "=" => order == Some(Ordering::Equal),
        "<>" => order != Some(Ordering::Equal),
        "<" => order?.is_lt(),
        ">" => order?.is_gt(),
        "<=" => order?.is_le(),
        _ => order?.is_ge(),
    })
}
