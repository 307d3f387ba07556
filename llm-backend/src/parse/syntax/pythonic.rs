//! `[NAME(key='value')]`: Llama 3.2 and 4, LFM2 and OLMo 3. Only literals are values; nothing is evaluated.

use tool_schema::Object;

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::{Dialect, insert};
use crate::parse::validate::{RawCall, Tools};

pub(super) struct Pythonic;

impl Syntax for Pythonic {
    fn openers(&self) -> &'static [&'static str] {
        &["<|tool_call_start|>", "<function_calls>", "<|python_start|>", "<|python_tag|>", "<tool_call>", "["]
    }

    fn closers(&self) -> &'static [&'static str] {
        &["<|tool_call_end|>", "</function_calls>", "<|python_end|>"]
    }

    fn read(&self, opener: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>> {
        let listed = opener == "[" || cursor.token("[")?;
        let mut calls = Vec::new();
        loop {
            cursor.space()?;
            let start = cursor.at;
            let name = cursor.name()?;
            if name.is_empty() || !cursor.eat("(")? || (opener == "[" && calls.is_empty() && tools.get(name).is_none())
            {
                cursor.at = start;
                break;
            }
            calls.push(RawCall::new(name, arguments(cursor)?));
            cursor.token(",")?;
        }
        if calls.is_empty() {
            return Err(Stop::NotACall);
        } else if listed {
            cursor.expect("]")?;
        }
        Ok(calls)
    }
}

fn arguments(cursor: &mut Cursor) -> Step<Object> {
    let mut arguments = Object::new();
    while !cursor.token(")")? {
        let key = cursor.name()?;
        if key.is_empty() || !cursor.token("=")? {
            return Err(cursor.broken("an argument written as name=value"));
        }
        let value = Dialect { python: true, ..Dialect::default() }.value(cursor)?;
        insert(&mut arguments, key, value)?;
        if !cursor.token(",")? {
            cursor.expect(")")?;
            break;
        }
    }
    Ok(arguments)
}
