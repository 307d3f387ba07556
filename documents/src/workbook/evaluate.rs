//! Computing the formulas that have no result. Wherever Excel might do otherwise, there is no result: `None`.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::address::{Address, Area};
use super::book::{Book, Value};
use super::expression::{self, Expression};
use super::operands::{Operands, Place, holds};

/// How many formulas may wait for each other.
const MAX_DEPTH: usize = 1500;
/// How many cells may be looked at for one workbook.
const MAX_VISITS: u64 = 300_000_000;

pub(super) struct Evaluator<'a> {
    book: &'a Book,
    /// By page and place in its cells. One that is being computed has none yet, which ends a circle.
    results: RefCell<HashMap<(usize, usize), Option<Value>>>,
    depth: Cell<usize>,
    visits: Cell<u64>,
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
}

impl Operands for Evaluator<'_> {
    fn book(&self) -> &Book {
        self.book
    }

    fn area(&self, expression: &Expression, place: Place) -> Option<(usize, Area)> {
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

    fn filled(&self, (page, area): (usize, Area)) -> Option<Vec<(Address, Value)>> {
        let cells = &self.book.pages[page].cells;
        let rows = self.book.pages[page].rows_of(&area);
        self.visits.set(self.visits.get() + rows.len() as u64);
        let inside = (self.visits.get() < MAX_VISITS).then_some(rows)?.filter(|index| area.contains(cells[*index].at));
        inside.map(|index| Some((cells[index].at, self.cell(page, index)?))).collect()
    }

    fn value_at(&self, page: usize, at: Address) -> Option<Value> {
        let index = self.book.pages[page].cells.binary_search_by_key(&at, |cell| cell.at);
        index.map_or(Some(Value::Empty), |index| self.cell(page, index))
    }

    fn value(&self, expression: &Expression, place: Place) -> Option<Value> {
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
