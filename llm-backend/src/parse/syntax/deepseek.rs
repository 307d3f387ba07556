//! DeepSeek R1, V3 and V3.1.

use super::Syntax;
use crate::parse::cursor::{Cursor, Step};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

const CALL: &str = "<｜tool▁call▁begin｜>";

pub(super) struct DeepSeek;

impl Syntax for DeepSeek {
    fn openers(&self) -> &'static [&'static str] {
        &["<｜tool▁calls▁begin｜>", CALL]
    }

    fn closers(&self) -> &'static [&'static str] {
        &["<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>"]
    }

    fn read(&self, opener: &str, cursor: &mut Cursor, _: &Tools) -> Step<Vec<RawCall>> {
        if opener != CALL {
            cursor.expect(CALL)?;
        }
        cursor.space()?;
        let mut name = cursor.name()?;
        cursor.expect("<｜tool▁sep｜>")?;
        // R1 and V3 put the word "function" first, and the name after the separator.
        if name == "function" && !cursor.sees("{")? {
            name = cursor.name()?;
        }
        let fenced = cursor.token("```")?;
        cursor.name()?;
        let arguments = Dialect::default().object(cursor)?;
        if fenced {
            cursor.token("```")?;
        }
        Ok(vec![RawCall::new(name, arguments)])
    }
}
