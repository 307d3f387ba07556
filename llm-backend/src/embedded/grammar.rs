//! Grammars for calls and answers, in llguidance's Lark dialect.

use serde_json::{Value, json};

use crate::described::ANSWER;
use crate::{Error, Tool};

/// Arguments may come in any order, which takes one bit of the parser's state for each.
const MAX_ARGUMENTS: usize = 64;
/// The time to compile an object grows with the square of its optional properties.
pub(super) const MAX_PROPERTIES: usize = 1000;
const MAX_PROPERTIES_IN_ALL: usize = 5000;

/// How much of a tool's schema its grammar follows. The parser checks the whole schema in any case.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    Exact,
    /// Names and types.
    Simplified,
    Any,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    BareJson,
    TaggedJson,
    Xml,
}

/// What the model may write from the point where the grammar takes over.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub form: Form,
    /// Whether `<tool_call>` is still to be written.
    pub with_opener: bool,
    pub may_answer: bool,
    pub may_think: bool,
    pub answer_schema: Option<&'a Value>,
    pub answer_pattern: Option<&'a str>,
}

/// Refuses a schema whose grammar would hold the engine for seconds.
pub(super) fn check_size(schema: &Value) -> Result<(), Error> {
    let mut waiting = vec![schema];
    let mut total = 0;
    while let Some(schema) = waiting.pop() {
        let count = schema["properties"].as_object().map_or(0, |properties| properties.len());
        total += count;
        if count > MAX_PROPERTIES || total > MAX_PROPERTIES_IN_ALL {
            let limits = format!("{MAX_PROPERTIES} properties in one object, and {MAX_PROPERTIES_IN_ALL} in all");
            return Err(Error::Invalid(format!("a schema can have {limits}")));
        }
        waiting.extend(schema.as_object().into_iter().flat_map(|fields| fields.values()));
        waiting.extend(schema.as_array().into_iter().flatten());
    }
    Ok(())
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// The spacing is Python's, so that a reply has the same tokens when the template writes it as history.
fn json_rule(mut schema: Value) -> String {
    if !schema.is_object() {
        schema = json!({});
    }
    schema["x-guidance"] =
        json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": ", "coerce_one_of": true});
    format!("%json {schema}")
}

pub(super) fn build(shape: Shape, tools: &[(&Tool, Strictness)]) -> String {
    let mut choices = Vec::new();
    let mut rules = String::from("text[lazy]: /(?s:.*)/ \"</parameter>\\n\"\n");
    if !tools.is_empty() {
        let opener = if shape.with_opener && shape.form != Form::BareJson { "\"<tool_call>\"" } else { "" };
        let names: Vec<_> = (0..tools.len()).map(|index| format!("tool{index}")).collect();
        let (before, after) = match shape.form {
            Form::BareJson => ("{\"name\": \"", "}"),
            Form::TaggedJson => ("\n{\"name\": \"", "}\n</tool_call>"),
            Form::Xml => ("\n<function=", "</function>\n</tool_call>"),
        };
        choices.push(format!("{opener} {} ({}) {}", quoted(before), names.join(" | "), quoted(after)));
        rules.extend(
            tools.iter().zip(&names).map(|((tool, strictness), rule)| tool_rules(rule, tool, *strictness, shape.form)),
        );
    }
    match shape.answer_schema.filter(|_| shape.may_answer) {
        Some(schema) => {
            choices.push("answer".into());
            rules.push_str(&format!("answer: {}\n", json_rule(schema.clone())));
        }
        None if let Some(pattern) = shape.answer_pattern.filter(|_| shape.may_answer) => {
            choices.push("ANSWER".into());
            rules.push_str(&format!("ANSWER: /{}/\n", pattern.replace('/', "\\x2f").replace('\n', "\\n")));
        }
        None => choices.extend(shape.may_answer.then(|| quoted(ANSWER))),
    }
    choices.extend(shape.may_think.then(|| quoted("<think>")));
    let lead = if shape.with_opener { "/\\n{1,2}/?" } else { "" };
    format!("start: {lead} ({})\n{rules}", choices.join(" | "))
}

fn tool_rules(rule: &str, tool: &Tool, strictness: Strictness, form: Form) -> String {
    let name = quoted(&tool.name);
    let head = quoted(&if form == Form::Xml {
        format!("{}>\n", tool.name)
    } else {
        format!("{}, \"arguments\": ", &name[1..])
    });
    let simple = Value::from(tool_schema::offered(&tool.schema));
    let is_open = tool.schema.get("additionalProperties").is_some_and(|extra| *extra != false)
        || tool.schema.contains_key("patternProperties");
    let Some(properties) = simple["properties"].as_object().filter(|_| strictness != Strictness::Any && !is_open)
    else {
        return match form {
            Form::Xml => format!("{rule}: {head} (\"<parameter=\" /[^<>\\n]+>\\n/ text)*\n"),
            _ => format!("{rule}: {head} {rule}_any\n{rule}_any: {}\n", json_rule(json!({"type": "object"}))),
        };
    };

    if properties.len() > MAX_ARGUMENTS {
        if form == Form::Xml {
            let names: Vec<_> = properties.keys().map(|key| quoted(&format!("<parameter={key}>\n"))).collect();
            return format!("{rule}: {head} ({rule}_name text)*\n{rule}_name: {}\n", names.join(" | "));
        }
        // So many arguments come in the schema's order.
        let mut whole = if strictness == Strictness::Exact { tool.schema.clone().into() } else { simple };
        tighten(&mut whole);
        return format!("{rule}: {head} {rule}_all\n{rule}_all: {}\n", json_rule(whole));
    }

    let mut rules = String::new();
    let mut choices = Vec::new();
    let mut complete = "true".to_owned();
    for (bit, (key, plain)) in properties.iter().enumerate() {
        let value = format!("{rule}_value{bit}");
        rules.push_str(&format!("{value}: {}\n", json_rule(argument_schema(tool, key, plain, strictness))));
        let mut choice = |text: String, condition: String| {
            choices.push(format!("{text} {rule}_more::set_bit({bit}) %if {condition}"))
        };
        if form == Form::Xml {
            let words = plain["enum"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .map(|word| quoted(&format!("{word}\n</parameter>\n")));
            let body = match words.collect::<Vec<_>>() {
                words if !words.is_empty() => format!("({})", words.join(" | ")),
                _ if tool_schema::Accepted::by(&tool.schema, key).string => "text".to_owned(),
                _ if plain["type"] == "boolean" => "/([Tt]rue|[Ff]alse)/ \"\\n</parameter>\\n\"".to_owned(),
                _ => format!("{value} \"\\n</parameter>\\n\""),
            };
            choice(format!("{} {body}", quoted(&format!("<parameter={key}>\n"))), format!("bit_clear({bit})"));
        } else {
            choice(format!("{} {value}", quoted(&format!("{}: ", quoted(key)))), "is_zeros(_)".to_owned());
            choice(
                format!("{} {value}", quoted(&format!(", {}: ", quoted(key)))),
                format!("and(bit_clear({bit}), not(is_zeros(_)))"),
            );
        }
        if simple["required"].as_array().is_some_and(|required| required.iter().any(|name| name == key)) {
            complete = format!("and(bit_set({bit}), {complete})");
        }
    }
    let (open, close) = if form == Form::Xml { ("", "") } else { ("\"{\"", "\"}\"") };
    if choices.is_empty() {
        return format!("{rule}: {head} {open} {close}\n");
    }
    format!(
        "{rule}: {head} {open} {rule}_more::0x0 {close}\n{rule}_more::_: \"\" %if {complete}\n  | {}\n{rules}",
        choices.join("\n  | ")
    )
}

fn argument_schema(tool: &Tool, key: &str, plain: &Value, strictness: Strictness) -> Value {
    let original =
        tool.schema.get("properties").and_then(|properties| properties.get(key)).filter(|schema| schema.is_object());
    let mut schema = match original {
        Some(original) if strictness == Strictness::Exact => original.clone(),
        _ => return plain.get("type").map_or(json!({}), |kind| json!({"type": kind})),
    };
    if schema.to_string().contains("\"$ref\"") {
        for (key, definitions) in tool.schema.iter().filter(|(key, _)| matches!(key.as_str(), "$defs" | "definitions"))
        {
            schema[key] = definitions.clone();
        }
    }
    tighten(&mut schema);
    schema
}

/// Closes objects, as the checker does, and drops what is only an annotation.
fn tighten(schema: &mut Value) {
    let Some(object) = schema.as_object_mut() else { return };
    object.retain(|key, _| !matches!(key.as_str(), "format" | "description" | "default"));
    if object.get("properties").and_then(Value::as_object).is_some_and(|properties| !properties.is_empty())
        && !object.contains_key("allOf")
    {
        object.entry("additionalProperties").or_insert(false.into());
    }
    for (key, inner) in object {
        match (key.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().for_each(tighten),
            ("anyOf" | "oneOf", Value::Array(branches)) => branches.iter_mut().for_each(tighten),
            ("items", inner) => tighten(inner),
            _ => {}
        }
    }
}
