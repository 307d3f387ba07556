//! JSON in `<tools>`: Qwen2.5-Coder. The same tag holds the list of tools, which a model may recite.

use serde_json::Value;

use super::Syntax;
use super::bare::{is_attempt, names_a_tool};
use super::tagged_json::{from_json, starts_object};
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

pub(super) const OPENER: &str = "<tools>";

pub(super) struct ToolsTag;

fn is_definition(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_definition),
        _ => value.get("function").unwrap_or(value)["parameters"]["properties"].is_object(),
    }
}

impl Syntax for ToolsTag {
    fn openers(&self) -> &'static [&'static str] {
        &[OPENER]
    }

    fn closers(&self) -> &'static [&'static str] {
        &["</tools>"]
    }

    fn read(&self, _: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>> {
        let mut calls = Vec::new();
        while starts_object(cursor)? {
            let start = cursor.at;
            match Dialect::default().value(cursor) {
                Ok(value) if is_attempt(&value, tools) && !is_definition(&value) => calls.extend(from_json(value)?),
                Err(stop) if stop == Stop::More || names_a_tool(&cursor.text[start..cursor.at], tools) => {
                    return Err(stop);
                }
                _ => return Err(Stop::NotACall),
            }
        }
        if calls.is_empty() { Err(Stop::NotACall) } else { Ok(calls) }
    }
}
