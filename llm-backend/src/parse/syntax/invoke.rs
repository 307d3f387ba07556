//! `<invoke name="NAME"><parameter name="KEY">value</parameter></invoke>`: MiniMax, and with other tags DeepSeek's DSML.

use tool_schema::Object;

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::{self, insert};
use crate::parse::validate::{RawCall, Tools};

pub(super) struct Invoke {
    openers: &'static [&'static str],
    closers: &'static [&'static str],
    call: [&'static str; 2],
    parameter: [&'static str; 2],
}

pub(super) const MINIMAX: Invoke = Invoke {
    openers: &["<minimax:tool_call>", "<function_calls>"],
    closers: &["</minimax:tool_call>", "</function_calls>"],
    call: ["<invoke name=\"", "</invoke>"],
    parameter: ["<parameter name=\"", "</parameter>"],
};

pub(super) const DSML: Invoke = Invoke {
    openers: &["<｜DSML｜tool_calls>", "<｜DSML｜function_calls>"],
    closers: &["</｜DSML｜tool_calls>", "</｜DSML｜function_calls>"],
    call: ["<｜DSML｜invoke name=\"", "</｜DSML｜invoke>"],
    parameter: ["<｜DSML｜parameter name=\"", "</｜DSML｜parameter>"],
};

impl Syntax for Invoke {
    fn openers(&self) -> &'static [&'static str] {
        self.openers
    }

    fn closers(&self) -> &'static [&'static str] {
        self.closers
    }

    fn read(&self, _: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>> {
        let mut calls = Vec::new();
        while cursor.token(self.call[0])? {
            let name = cursor.name()?;
            cursor.expect("\"")?;
            cursor.expect(">")?;
            calls.push(RawCall::new(name, self.arguments(name, cursor, tools)?));
        }
        if calls.is_empty() {
            Err(Stop::NotACall)
        } else if cursor.peek()?.is_some() && self.call[0].starts_with(cursor.rest()) {
            Err(Stop::Broken(crate::InvalidCall::CutOff))
        } else {
            Ok(calls)
        }
    }
}

impl Invoke {
    fn arguments(&self, tool: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Object> {
        let [open, close] = self.parameter;
        let mut arguments = Object::new();
        while cursor.token(open)? {
            let key = cursor.until("\"")?;
            let is_string = if cursor.token("string=\"")? { Some(cursor.until("\"")? == "true") } else { None };
            cursor.expect(">")?;
            let text = cursor.until_followed(close, &[open, self.call[1]])?;
            // A forgotten end tag would make this value swallow the next one.
            if text.rsplit_once(open).is_some_and(|(_, after)| !after.contains(close)) {
                return Err(Stop::malformed(format!("a `{close}` is missing")));
            }
            let value = match is_string {
                Some(true) => text.into(),
                Some(false) => literal::whole(text).unwrap_or_else(|_| text.into()),
                None => tools.typed(tool, key, text),
            };
            insert(&mut arguments, key, value)?;
        }
        cursor.expect(self.call[1])?;
        Ok(arguments)
    }
}
