//! Values as models write them: JSON, with Python's spellings and Gemma's quoting.
//!
//! It repairs only what has one possible meaning, and never completes a value.

use serde_json::Value;
use tool_schema::Object;

use super::cursor::{Cursor, Step, Stop};

const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    /// Python keeps the backslash of an unknown escape. In JSON one shows that the model did not escape at all.
    pub python: bool,
    /// Tokens that open and close a string without escapes.
    pub quotes: &'static [&'static str],
    /// Tags that may stand in for the outermost closing brace.
    pub closers: &'static [&'static str],
}

/// A text that is one value and nothing else.
pub(super) fn whole(text: &str) -> Step<Value> {
    let mut cursor = Cursor { text, at: 0, ended: true };
    let value = Dialect::default().value(&mut cursor)?;
    if cursor.rest().trim().is_empty() { Ok(value) } else { Err(Stop::malformed("there is text after the value")) }
}

pub(super) fn insert(object: &mut Object, key: &str, value: Value) -> Step<()> {
    match object.insert(key.to_owned(), value) {
        None => Ok(()),
        Some(_) => Err(Stop::malformed(format!("`{}` is given twice", plumbing::text::clip(key, 100)))),
    }
}

impl Dialect {
    pub fn value(self, cursor: &mut Cursor) -> Step<Value> {
        self.nested(cursor, 0)
    }

    pub fn object(self, cursor: &mut Cursor) -> Step<Object> {
        cursor.expect("{")?;
        self.members(cursor, 0)
    }

    fn nested(self, cursor: &mut Cursor, depth: usize) -> Step<Value> {
        if depth > MAX_DEPTH {
            return Err(Stop::malformed(format!("values are nested more than {MAX_DEPTH} deep")));
        } else if cursor.token("{")? {
            return self.members(cursor, depth).map(Value::Object);
        } else if let Some(text) = self.string(cursor)? {
            return Ok(text.into());
        }
        for (open, close) in [("[", "]"), ("(", ")")].into_iter().take(if self.python { 2 } else { 1 }) {
            if cursor.eat(open)? {
                let mut items = Vec::new();
                while !cursor.token(close)? {
                    items.push(self.nested(cursor, depth + 1)?);
                    if !cursor.token(",")? {
                        cursor.expect(close)?;
                        break;
                    }
                }
                return Ok(items.into());
            }
        }
        match cursor.take_while(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '+' | '.' | '_'))? {
            "true" | "True" => Ok(true.into()),
            "false" | "False" => Ok(false.into()),
            "null" | "None" => Ok(Value::Null),
            "" => Err(cursor.broken("a value")),
            word => word.parse().map(Value::Number).map_err(|_| {
                Stop::malformed(format!("`{}` is not a literal value; put text in quotes", &word[..word.len().min(40)]))
            }),
        }
    }

    fn members(self, cursor: &mut Cursor, depth: usize) -> Step<Object> {
        let mut object = Object::new();
        while !cursor.token("}")? {
            let key = match self.string(cursor)? {
                Some(key) => key,
                None => {
                    Some(cursor.name()?).filter(|key| !key.is_empty()).ok_or_else(|| cursor.broken("a key"))?.to_owned()
                }
            };
            cursor.expect(":")?;
            let value = self.nested(cursor, depth + 1)?;
            insert(&mut object, &key, value)?;
            if !cursor.token(",")? {
                if depth > 0 || !cursor.sees_any(self.closers)? {
                    cursor.expect("}")?;
                }
                break;
            }
        }
        Ok(object)
    }

    fn string(self, cursor: &mut Cursor) -> Step<Option<String>> {
        for quote in self.quotes {
            if cursor.eat(quote)? {
                return Ok(Some(cursor.until(quote)?.to_owned()));
            }
        }
        for quote in ["\"\"\"", "'''", "\"", "'"].into_iter().skip(if self.python { 0 } else { 2 }) {
            if cursor.eat(quote)? {
                let mut text = String::new();
                loop {
                    text.push_str(cursor.take_while(|letter| letter != '\\' && !quote.starts_with(letter))?);
                    if cursor.eat(quote)? {
                        return Ok(Some(text));
                    }
                    match cursor.next()? {
                        '\\' => self.escape(cursor, &mut text)?,
                        letter => text.push(letter),
                    }
                }
            }
        }
        Ok(None)
    }

    fn escape(self, cursor: &mut Cursor, text: &mut String) -> Step<()> {
        let invalid = || Stop::malformed("a string has an invalid escape; write a backslash as \\\\");
        let hex = |cursor: &mut Cursor, digits| {
            (0..digits).try_fold(0, |code, _| Ok(code << 4 | cursor.next()?.to_digit(16).ok_or_else(invalid)?))
        };
        let code = match cursor.next()? {
            'n' => 10,
            't' => 9,
            'r' => 13,
            'b' => 8,
            'f' => 12,
            '/' if !self.python => '/'.into(),
            letter @ ('\\' | '"' | '\'') => letter.into(),
            'u' => match hex(cursor, 4)? {
                high @ 0xD800..0xDC00 if cursor.eat("\\u")? => {
                    let low = hex(cursor, 4)?.checked_sub(0xDC00).filter(|low| *low < 0x400).ok_or_else(invalid)?;
                    0x10000 + ((high - 0xD800) << 10) + low
                }
                code => code,
            },
            'x' if self.python => hex(cursor, 2)?,
            'U' if self.python => hex(cursor, 8)?,
            letter if self.python && !matches!(letter, '0'..='7' | 'a' | 'v' | 'N' | '\n') => {
                text.push('\\');
                letter.into()
            }
            _ => return Err(invalid()),
        };
        text.push(char::from_u32(code).ok_or_else(invalid)?);
        Ok(())
    }
}
