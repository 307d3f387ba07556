//! `<tool_call>NAME<arg_key>KEY</arg_key><arg_value>value</arg_value></tool_call>`: GLM 4.5 and later.

use tool_schema::Object;

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::{Dialect, insert};
use crate::parse::validate::{RawCall, Tools};

pub(super) struct Glm;

impl Syntax for Glm {
    fn openers(&self) -> &'static [&'static str] {
        &["<tool_call>"]
    }

    fn read(&self, _: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>> {
        let gap = cursor.space()?;
        let name = cursor.name()?;
        cursor.space()?;
        // Prose such as "between <tool_call> and </tool_call>" has the same shape.
        let plausible = !name.is_empty() && (gap != " " || tools.get(name).is_some());
        if plausible && cursor.sees("{")? {
            return Ok(vec![RawCall::new(name, Dialect::default().object(cursor)?)]);
        } else if !plausible
            || cursor.peek()?.is_some_and(|next| next != '<')
            || name.chars().all(|letter| letter == '.')
        {
            return Err(Stop::NotACall);
        }
        let mut arguments = Object::new();
        while cursor.token("<arg_key>")? {
            let key = cursor.until("</arg_key>")?.trim();
            cursor.expect("<arg_value>")?;
            let text = cursor.value_text(["<arg_value>", "</arg_value>"], &["<arg_key>", "</tool_call>"])?;
            insert(&mut arguments, key, tools.typed(name, key, text))?;
        }
        cursor.expect("</tool_call>")?;
        Ok(vec![RawCall::new(name, arguments)])
    }
}
