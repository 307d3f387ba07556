//! Computing the formulas that have no result. Wherever Excel might do otherwise, there is no result: `None`.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::HashMap;

use super::address::{Address, Area};
use super::book::{Book, Value};
use super::expression::{self, Expression};

/// How many formulas may wait for each other.
const MAX_DEPTH: usize = 1500;
/// How many cells may be looked at for one workbook.
const MAX_VISITS: u64 = 300_000_000;

pub(super) struct Evaluator<'a> {
    pub book: &'a Book,
    /// By page and place in its cells. One that is being computed has none yet, which ends a circle.
    results: RefCell<HashMap<(usize, usize), Option<Value>>>,
    depth: Cell<usize>,
    visits: Cell<u64>,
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

fn infix(sign: &str, left: Value, right: Value) -> Option<Value> {
    let number = match (sign, &left, &right) {
        (_, Value::Error(_), _) => return Some(left),
        (_, _, Value::Error(_)) => return Some(right),
        ("&", ..) => return Some(Value::Text(left.text()? + &right.text()?)),
        ("+", ..) => left.number()? + right.number()?,
        ("-", ..) => left.number()? - right.number()?,
        ("*", ..) => left.number()? * right.number()?,
        ("/", ..) if right.number()? == 0.0 => return left.number().map(|_| Value::Error("#DIV/0!".into())),
        ("/", ..) => left.number()? / right.number()?,
        ("^", ..) if left.number()? != 0.0 => left.number()?.powf(right.number()?),
        ("^", ..) => return None,
        _ => return holds(sign, left.compare(&right)?).map(Value::Bool),
    };
    // A sheet takes what is left of two nearly equal numbers for 0.
    let cancels = matches!(sign, "+" | "-") && number.abs() < left.number()?.abs() * 1e-15;
    number.is_finite().then_some(Value::Number(if cancels { 0.0 } else { number + 0.0 }))
}

impl<'a> Evaluator<'a> {
    pub fn new(book: &'a Book) -> Self {
        Self { book, results: RefCell::default(), depth: Cell::new(0), visits: Cell::new(0) }
    }

    /// The value of the cell at `index` in its page.
    pub fn cell(&self, page: usize, index: usize) -> Option<Value> {
        let cell = &self.book.pages[page].cells[index];
        let Some(formula) = cell.formula.as_deref().filter(|_| cell.value == Value::Empty) else {
            return Some(cell.value.clone());
        };
        if let Some(known) = self.results.borrow().get(&(page, index)) {
            return known.clone();
        }
        self.results.borrow_mut().insert((page, index), None);
        let result = self.deeper(|| self.value(&expression::parse(formula)?, Place { page, at: cell.at }));
        let result = result.map(|value| if value == Value::Empty { Value::Number(0.0) } else { value });
        self.results.borrow_mut().insert((page, index), result.clone());
        result
    }

    fn deeper<T>(&self, work: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let result = (depth < MAX_DEPTH).then(work).flatten();
        self.depth.set(depth);
        result
    }

    /// The page and the cells that `expression` names, if it is a reference.
    pub fn area(&self, expression: &Expression, place: Place) -> Option<(usize, Area)> {
        match expression {
            Expression::Reference(reference) => Some((
                reference.sheet.as_deref().map_or(Some(place.page), |name| self.book.page_called(name))?,
                reference.area,
            )),
            Expression::Name(name, columns) => self.book.table_area(name, columns, place.at.row).or_else(|| {
                let formula = self.book.definition(name).filter(|formula| formula.matches('$').count() >= 2)?;
                self.deeper(|| self.area(&expression::parse(formula)?, place))
            }),
            _ => None,
        }
    }

    /// The cells of an area that are not empty.
    pub fn filled(&self, (page, area): (usize, Area)) -> Option<Vec<(Address, Value)>> {
        let cells = &self.book.pages[page].cells;
        let rows = self.book.pages[page].rows_of(&area);
        self.visits.set(self.visits.get() + rows.len() as u64);
        let inside = (self.visits.get() < MAX_VISITS).then_some(rows)?.filter(|index| area.contains(cells[*index].at));
        inside.map(|index| Some((cells[index].at, self.cell(page, index)?))).collect()
    }

    pub fn value_at(&self, page: usize, at: Address) -> Option<Value> {
        let index = self.book.pages[page].cells.binary_search_by_key(&at, |cell| cell.at);
        index.map_or(Some(Value::Empty), |index| self.cell(page, index))
    }

    pub fn value(&self, expression: &Expression, place: Place) -> Option<Value> {
        match expression {
            Expression::Number(number) => Some(Value::Number(*number)),
            Expression::Text(text) => Some(Value::Text(text.clone())),
            Expression::Name(name, "") if let Ok(truth) = name.to_lowercase().parse() => Some(Value::Bool(truth)),
            Expression::Reference(_) | Expression::Name(..) => {
                let (page, area) = self.area(expression, place).filter(|(_, area)| area.start() == area.end())?;
                self.value_at(page, area.start())
            }
            Expression::Infix(sign, operands) => {
                self.deeper(|| infix(sign, self.value(&operands[0], place)?, self.value(&operands[1], place)?))
            }
            Expression::Call(name, arguments) => self.deeper(|| super::functions::call(self, name, arguments, place)),
            Expression::Missing | Expression::Other => None,
        }
    }
}
