//! `[TOOL_CALLS]NAME[ARGS]{…}`: newer Mistral models.

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

pub(super) struct Mistral;

impl Syntax for Mistral {
    fn openers(&self) -> &'static [&'static str] {
        &["[TOOL_CALLS]"]
    }

    fn read(&self, _: &str, cursor: &mut Cursor, _: &Tools) -> Step<Vec<RawCall>> {
        cursor.space()?;
        let name = cursor.name()?;
        if name.is_empty() || cursor.peek()?.is_some_and(|next| !matches!(next, '[' | '{')) {
            return Err(Stop::NotACall);
        } else if cursor.eat("[CALL_ID]")? {
            cursor.name()?;
        }
        cursor.eat("[ARGS]")?;
        Ok(vec![RawCall::new(name, Dialect::default().object(cursor)?)])
    }
}
