//! `<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{…}`: Kimi K2.

use super::Syntax;
use crate::parse::cursor::{Cursor, Step};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

const CALL: &str = "<|tool_call_begin|>";

pub(super) struct Kimi;

impl Syntax for Kimi {
    fn openers(&self) -> &'static [&'static str] {
        &["<|tool_calls_section_begin|>", "<|tool_call_section_begin|>", CALL]
    }

    fn closers(&self) -> &'static [&'static str] {
        &["<|tool_call_end|>", "<|tool_calls_section_end|>", "<|tool_call_section_end|>"]
    }

    fn read(&self, opener: &str, cursor: &mut Cursor, _: &Tools) -> Step<Vec<RawCall>> {
        if opener != CALL {
            cursor.expect(CALL)?;
        }
        cursor.space()?;
        let name = cursor.name()?;
        if cursor.eat(":")? {
            cursor.name()?;
        }
        cursor.expect("<|tool_call_argument_begin|>")?;
        Ok(vec![RawCall::new(name, Dialect::default().object(cursor)?)])
    }
}
