//! JSON after a tag: Hermes, Qwen 2.5 and 3, Granite, Phi-4, Llama 3 and older Mistral.

use serde_json::Value;

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

pub(super) const NAME_KEYS: [&str; 4] = ["name", "tool_name", "tool", "function"];
pub(super) const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];
pub(super) const OTHER_KEYS: [&str; 3] = ["type", "id", "index"];
const END_TAGS: &[&str] = &["</tool_call>", "<|/tool_call|>", "</tool_calls>", "</TOOLCALL>", "<|eom_id|>"];

pub(super) struct TaggedJson;

impl Syntax for TaggedJson {
    fn openers(&self) -> &'static [&'static str] {
        &["<tool_call>", "<tool_calls>", "<|tool_call|>", "<|python_tag|>", "[TOOL_CALLS]", "<TOOLCALL>", "functools"]
    }

    fn closers(&self) -> &'static [&'static str] {
        END_TAGS
    }

    fn read(&self, opener: &str, cursor: &mut Cursor, _: &Tools) -> Step<Vec<RawCall>> {
        // `functools` is also a word, so only a list directly after it counts.
        if opener == "functools" && !cursor.sees("[")? {
            return Err(Stop::NotACall);
        }
        let fenced = cursor.token("```")?;
        if fenced {
            cursor.name()?;
        }
        let mut calls = Vec::new();
        while starts_object(cursor)? {
            calls.extend(from_json(Dialect { closers: END_TAGS, ..Dialect::default() }.value(cursor)?)?);
            let _ = cursor.token(";")? || cursor.eat(",")?;
        }
        if fenced {
            cursor.eat("```")?;
        }
        if calls.is_empty() { Err(Stop::NotACall) } else { Ok(calls) }
    }
}

pub(super) fn starts_object(cursor: &mut Cursor) -> Step<bool> {
    cursor.space()?;
    let start = cursor.at;
    cursor.eat("[")?;
    let found = cursor.token("{")?;
    cursor.at = start;
    Ok(found)
}

/// The calls in an object, a list of them, or OpenAI's wrappers.
pub(super) fn from_json(value: Value) -> Step<Vec<RawCall>> {
    let broken = |why: &str| Err(Stop::malformed(why));
    let mut object = match value {
        Value::Array(items) => {
            return items.into_iter().try_fold(Vec::new(), |mut all, item| {
                all.extend(from_json(item)?);
                Ok(all)
            });
        }
        Value::Object(object) => object,
        _ => return broken("a call must be a JSON object"),
    };
    object.retain(|key, _| !OTHER_KEYS.contains(&key.as_str()));
    let is_wrapper = |(key, value): (&String, &Value)| {
        matches!(key.as_str(), "function" | "tool_calls" | "tool_call") && !value.is_string()
    };
    if object.len() == 1 && object.iter().all(is_wrapper) {
        return from_json(object.into_values().next().unwrap_or_default());
    }
    let mut take = |keys: [&str; 4]| {
        let mut values: Vec<_> = keys.iter().filter_map(|key| object.remove(*key)).collect();
        values.dedup();
        values
    };
    let names = take(NAME_KEYS);
    let mut arguments = take(ARGUMENT_KEYS);
    match &names[..] {
        [Value::String(name)] if arguments.len() <= 1 && object.is_empty() => {
            Ok(vec![RawCall::with_value(name, arguments.pop().unwrap_or_default())?])
        }
        [Value::String(_)] => broken("a call has only `name` and `arguments`; every argument goes inside `arguments`"),
        _ => broken("a call needs exactly one `name`"),
    }
}
