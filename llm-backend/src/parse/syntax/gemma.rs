//! `call:NAME{key:<|"|>value<|"|>}`: Gemma 4 and FunctionGemma.

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

pub(super) struct Gemma;

impl Syntax for Gemma {
    fn openers(&self) -> &'static [&'static str] {
        &["<|tool_call>", "<start_function_call>"]
    }

    fn closers(&self) -> &'static [&'static str] {
        &["<tool_call|>", "<end_function_call>", "<|tool_response>", "<start_function_response>"]
    }

    fn read(&self, _: &str, cursor: &mut Cursor, _: &Tools) -> Step<Vec<RawCall>> {
        if !cursor.token("call:")? {
            return Err(Stop::NotACall);
        }
        let name = cursor.name()?;
        let dialect = Dialect { quotes: &["<|\"|>", "<escape>"], ..Dialect::default() };
        Ok(vec![RawCall::new(name, dialect.object(cursor)?)])
    }
}
