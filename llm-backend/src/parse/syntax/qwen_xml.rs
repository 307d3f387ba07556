//! `<function=NAME><parameter=KEY>value</parameter></function>`: Qwen3-Coder, Qwen3.5 and Nemotron.

use tool_schema::Object;

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::{Dialect, insert};
use crate::parse::validate::{RawCall, Tools};

pub(super) struct QwenXml;

impl Syntax for QwenXml {
    fn openers(&self) -> &'static [&'static str] {
        &["<tool_call>", "<function="]
    }

    fn closers(&self) -> &'static [&'static str] {
        &["</tool_call>", "</function>"]
    }

    fn read(&self, opener: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>> {
        let tagged = opener == "<tool_call>";
        if tagged && !cursor.token("<function=")? {
            return Err(Stop::NotACall);
        }
        let name = cursor.name()?;
        let opened = cursor.token(">")?;
        cursor.space()?;
        if opened && cursor.sees("{")? {
            // Llama 3.1 puts JSON in the same tag.
            return Ok(vec![RawCall::new(name, Dialect::default().object(cursor)?)]);
        } else if !tagged && cursor.peek()?.is_some_and(|next| next != '<') {
            return Err(Stop::NotACall);
        }
        let mut arguments = Object::new();
        while cursor.token("<parameter=")? {
            let key = cursor.take_while(|letter| !matches!(letter, '>' | '<' | '\n'))?.trim();
            cursor.expect(">")?;
            let text =
                cursor.value_text(["<parameter=", "</parameter>"], &["<parameter=", "</function>", "</tool_call>"])?;
            // One newline at each end belongs to the syntax.
            let text = match text.strip_prefix("\r\n") {
                Some(text) => text.strip_suffix("\r\n").unwrap_or(text),
                None => text
                    .strip_suffix('\n')
                    .unwrap_or(text)
                    .strip_prefix('\n')
                    .unwrap_or(text.strip_suffix('\n').unwrap_or(text)),
            };
            insert(&mut arguments, key, tools.typed(name, key, text))?;
        }
        if !cursor.sees("</tool_call>")? {
            cursor.expect("</function>")?;
        }
        // A forgotten end tag would make one value swallow the next argument.
        let declared = tools.get(name).and_then(|tool| tool.schema.get("properties")?.as_object());
        for key in declared.into_iter().flat_map(Object::keys).filter(|key| !arguments.contains_key(*key)) {
            let tag = format!("\n<parameter={key}>");
            if arguments.values().any(|value| value.as_str().is_some_and(|text| text.contains(&tag))) {
                return Err(Stop::malformed(format!("`</parameter>` is missing before `{key}`")));
            }
        }
        Ok(vec![RawCall::new(name, arguments)])
    }
}
