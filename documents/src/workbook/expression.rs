//! A formula as a tree.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::formula::{self, Reference, Token};

/// Excel allows 64 levels of functions, and 8,192 characters.
const MAX_DEPTH: usize = 200;
const MAX_BYTES: usize = 32 << 10;
/// The signs between two operands, the weakest first.
const INFIX: [&[&str]; 5] = [&["=", "<>", "<", ">", "<=", ">="], &["&"], &["+", "-"], &["*", "/"], &["^"]];

#[derive(Debug, Clone)]
pub(super) enum Expression<'a> {
    Number(f64),
    Text(String),
    Reference(Reference),
    Name(&'a str, &'a str),
    /// Its name is in capitals, with no prefix.
    Call(String, Vec<Self>),
    Infix(&'a str, Box<[Self; 2]>),
    /// An argument that is left out.
    Missing,
    /// It is well formed, but is not computed here.
    Other,
}

struct Parser<'a>(Peekable<IntoIter<Token<'a>>>);

impl<'a> Parser<'a> {
    fn sign(&mut self, wanted: &[&str]) -> Option<&'a str> {
        match self.0.next_if(|token| matches!(token, Token::Sign(sign) if wanted.contains(sign)))? {
            Token::Sign(sign) => Some(sign),
            _ => None,
        }
    }

    fn infix(&mut self, level: usize, depth: usize) -> Option<Expression<'a>> {
        let Some(signs) = INFIX.get(level) else { return self.signed(depth) };
        let mut left = self.infix(level + 1, depth)?;
        while let Some(sign) = self.sign(signs) {
            left = Expression::Infix(sign, Box::new([left, self.infix(level + 1, depth)?]));
        }
        Some(left)
    }

    /// In a sheet, `-2^2` is 4.
    fn signed(&mut self, depth: usize) -> Option<Expression<'a>> {
        let scaled = |value, sign, by| Expression::Infix(sign, Box::new([value, Expression::Number(by)]));
        let mut value = match self.sign(&["+", "-"]) {
            _ if depth > MAX_DEPTH => return None,
            Some("-") => scaled(self.signed(depth + 1)?, "*", -1.0),
            Some(_) => self.signed(depth + 1)?,
            None => self.operand(depth + 1)?,
        };
        while let Some(sign) = self.sign(&["%", ":"]) {
            value = if sign == "%" {
                scaled(value, "/", 100.0)
            } else {
                self.operand(depth + 1).map(|_| Expression::Other)?
            };
        }
        Some(value)
    }

    /// Up to the closing parenthesis.
    fn list(&mut self, depth: usize) -> Option<Vec<Expression<'a>>> {
        let mut items = Vec::new();
        if self.sign(&[")"]).is_some() {
            return Some(items);
        }
        loop {
            let is_missing = matches!(self.0.peek()?, Token::Sign("," | ")"));
            items.push(if is_missing { Expression::Missing } else { self.infix(0, depth)? });
            if self.sign(&[",", ")"])? == ")" {
                return Some(items);
            }
        }
    }

    fn operand(&mut self, depth: usize) -> Option<Expression<'a>> {
        Some(match self.0.next()? {
            Token::Number(number) => Expression::Number(number),
            Token::Text(text) => Expression::Text(text),
            Token::Reference(reference) => Expression::Reference(reference),
            Token::Name(name, columns) => Expression::Name(name, columns),
            Token::Constant => Expression::Other,
            Token::Function(name) => {
                Expression::Call(name.trim_start_matches("_xlfn.").to_uppercase(), self.list(depth)?)
            }
            Token::Sign("(") => {
                let mut items = self.list(depth)?;
                items.pop().map(|last| if items.is_empty() { last } else { Expression::Other })?
            }
            Token::Sign(_) => return None,
        })
    }
}

/// `None` if `formula`, which has no `=` at its start, is not well formed.
pub(super) fn parse(formula: &str) -> Option<Expression<'_>> {
    let tokens = formula::tokens(formula).filter(|_| formula.len() <= MAX_BYTES)?;
    let mut parser = Parser(tokens.into_iter().map(|(token, _)| token).collect::<Vec<_>>().into_iter().peekable());
    parser.infix(0, 0).filter(|_| parser.0.next().is_none())
}
