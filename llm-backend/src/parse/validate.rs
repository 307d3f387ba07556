//! From calls as they were written to calls that may run.

use serde_json::Value;
use tool_schema::{Accepted, Checker, Object};

use super::cursor::{Step, Stop};
use super::literal;
use crate::{InvalidCall, Opaque, Tool, ToolCall};

const SHOWN_NAMES: usize = 40;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct RawCall {
    pub name: String,
    pub arguments: Object,
    /// What an endpoint gave it, if it came apart from the text.
    pub id: String,
    pub opaque: Option<Opaque>,
}

/// A call that an endpoint sent apart from the text.
#[derive(Debug, Default)]
pub(crate) struct NativeCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub opaque: Option<Opaque>,
}

impl RawCall {
    pub fn new(name: &str, arguments: Object) -> Self {
        Self { name: name.to_owned(), arguments, id: String::new(), opaque: None }
    }

    /// Arguments may come as an object, as the text of one, or not at all.
    pub fn with_value(name: &str, arguments: Value) -> Step<Self> {
        match arguments {
            Value::Object(arguments) => Ok(Self::new(name, arguments)),
            Value::Null => Ok(Self::new(name, Object::new())),
            Value::String(text) if text.trim().is_empty() => Ok(Self::new(name, Object::new())),
            Value::String(text) => Self::with_value(name, literal::whole(&text)?),
            _ => Err(Stop::malformed("the arguments must be a JSON object")),
        }
    }
}

pub(super) struct Tools(pub Vec<Tool>);

impl Tools {
    pub fn get(&self, name: &str) -> Option<&Tool> {
        // Servers for gpt-oss let the next token of its header run into the name.
        let name = name.split("<|").next().unwrap_or(name).trim();
        let spellings = [Some(name), name.strip_prefix('/'), name.strip_prefix("functions.")];
        spellings.into_iter().flatten().find_map(|name| self.0.iter().find(|tool| tool.name == name))
    }

    /// The value that `text` means for this argument, in a syntax where every value is bare text.
    pub fn typed(&self, tool: &str, argument: &str, text: &str) -> Value {
        let Some(tool) = self.get(tool) else { return text.into() };
        let accepted = Accepted::by(&tool.schema, argument);
        let value = match text.trim() {
            _ if !accepted.string => literal::whole(text).ok(),
            "null" | "None" if accepted.null => Some(Value::Null),
            json if accepted.anything && json.starts_with(['{', '[']) => serde_json::from_str(json).ok(),
            _ => None,
        };
        value.unwrap_or_else(|| text.into())
    }

    /// Checks all the calls of one reply.
    pub fn check(&self, calls: Vec<RawCall>) -> Result<Vec<ToolCall>, InvalidCall> {
        let mut checked = Vec::<ToolCall>::new();
        let mut checkers = std::collections::HashMap::new();
        for RawCall { name, arguments, id, opaque } in calls {
            let Some(tool) = self.get(&name) else {
                let known = self.0.iter().take(SHOWN_NAMES).map(|tool| tool.name.clone()).collect();
                return Err(InvalidCall::UnknownTool { name: plumbing::text::clip(&name, 100).to_owned(), known });
            };
            let checker = checkers.entry(&tool.name).or_insert_with(|| Checker::new(&tool.schema));
            let arguments = checker
                .check(arguments)
                .map_err(|error| InvalidCall::Arguments { tool: tool.name.clone(), reason: error.to_string() })?;
            let usable = !id.is_empty() && checked.iter().all(|other| other.id != id);
            // Mistral's templates insist on nine letters and digits.
            let id = if usable { id } else { uuid::Uuid::new_v4().simple().to_string()[..9].to_owned() };
            checked.push(ToolCall { id, name: tool.name.clone(), arguments, opaque });
        }
        Ok(checked)
    }
}
