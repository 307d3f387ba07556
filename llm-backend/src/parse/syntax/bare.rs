//! JSON with no tag. It must be told apart from JSON that is the answer.

use serde_json::Value;

use super::Syntax;
use super::tagged_json::{ARGUMENT_KEYS, NAME_KEYS, OTHER_KEYS, from_json};
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

pub(super) struct Bare;

impl Syntax for Bare {
    fn openers(&self) -> &'static [&'static str] {
        &["{", "["]
    }

    fn read(&self, opener: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>> {
        let start = cursor.at - opener.len();
        // Other JSON streams at once, since its first key gives it away.
        if (opener == "[" && !cursor.token("{")?) || !(cursor.token("\"")? || cursor.eat("'")?) {
            return Err(Stop::NotACall);
        }
        let key = cursor.name()?;
        if !NAME_KEYS
            .iter()
            .chain(&ARGUMENT_KEYS)
            .chain(&OTHER_KEYS)
            .chain(&["tool_calls", "tool_call"])
            .any(|known| *known == key)
        {
            return Err(Stop::NotACall);
        }
        cursor.at = start;
        match Dialect::default().value(cursor) {
            Ok(value) if is_attempt(&value, tools) => from_json(value),
            Err(Stop::Broken(why)) if names_a_tool(&cursor.text[start..cursor.at], tools) => Err(Stop::Broken(why)),
            Err(Stop::More) => Err(Stop::More),
            _ => Err(Stop::NotACall),
        }
    }
}

pub(super) fn is_attempt(value: &Value, tools: &Tools) -> bool {
    let Some(object) = value.as_object() else {
        return value.as_array().is_some_and(|items| items.iter().any(|item| is_attempt(item, tools)));
    };
    let name = NAME_KEYS.iter().find_map(|key| value[key].as_str());
    let known = name.is_some_and(|name| tools.get(name).is_some());
    let has_arguments = ARGUMENT_KEYS.iter().any(|key| object.contains_key(*key));
    let only_call_keys =
        object.keys().all(|key| NAME_KEYS.iter().chain(&ARGUMENT_KEYS).chain(&OTHER_KEYS).any(|known| known == key));
    match name {
        // A tool's definition is something to show, not to run.
        _ if object.contains_key("description") => false,
        Some(_) if known => has_arguments || only_call_keys || is_flattened(value, tools.get(name.unwrap_or_default())),
        Some(name) => {
            only_call_keys && !name.contains(' ') && (value["arguments"].is_object() || value["parameters"].is_object())
        }
        None => ["function", "tool_calls", "tool_call"].iter().any(|key| is_attempt(&value[key], tools)),
    }
}

/// Whether the tool's arguments stand beside its name instead of under `arguments`.
fn is_flattened(value: &Value, tool: Option<&crate::Tool>) -> bool {
    let properties = tool.and_then(|tool| tool.schema.get("properties")?.as_object());
    properties.is_some_and(|properties| properties.keys().any(|key| key != "name" && !value[key].is_null()))
}

pub(super) fn names_a_tool(text: &str, tools: &Tools) -> bool {
    let words: Vec<_> = text.split(['"', '\'']).take(64).collect();
    words.windows(3).any(|words| NAME_KEYS.contains(&words[0]) && tools.get(words[2]).is_some())
}
