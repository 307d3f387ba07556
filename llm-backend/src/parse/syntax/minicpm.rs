//! `<function name="NAME"><param name="KEY">value</param></function>`: MiniCPM5.

use tool_schema::Object;

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::insert;
use crate::parse::validate::{RawCall, Tools};

pub(super) struct MiniCpm;

impl Syntax for MiniCpm {
    fn openers(&self) -> &'static [&'static str] {
        &["<function name=\""]
    }

    fn read(&self, _: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>> {
        let name = cursor.name()?;
        // Other XML has this tag too, so a stranger's name must be followed by this syntax's own parameters.
        let opened = cursor.eat("\">")?;
        cursor.space()?;
        if tools.get(name).is_none() && !(opened && cursor.sees_any(&["<param name=", "</function>"])?) {
            return Err(Stop::NotACall);
        }
        let mut arguments = Object::new();
        while cursor.token("<param name=\"")? {
            let key = cursor.until("\">")?;
            let text = if cursor.eat("<![CDATA[")? {
                let text = cursor.until_followed("]]>", &["</param>"])?;
                cursor.expect("</param>")?;
                text
            } else {
                cursor.value_text(["<param name=", "</param>"], &["<param name=", "</function>"])?
            };
            insert(&mut arguments, key, tools.typed(name, key, text))?;
        }
        cursor.expect("</function>")?;
        Ok(vec![RawCall::new(name, arguments)])
    }
}
