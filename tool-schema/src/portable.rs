//! Rewrites a schema into the subset that every MCP client accepts.

use serde_json::{Value, json};

use crate::Object;
use crate::shape::{Shape, type_of};

/// Below this depth, or past this many nodes, a value is described by its type alone.
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 2000;
const KEPT: [&str; 10] = [
    "default",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
    "format",
    "x-mcp-header",
];
/// Grammar-based endpoints unroll length limits, and fail on large ones.
const MAX_UNROLLED: u64 = 1000;

/// Returns `schema` with references inlined, one plain `type` on each value, `items` on each array and
/// `properties` on each object.
///
/// The result can be looser than `schema`, so arguments are checked against the original.
pub fn portable(schema: &Object) -> Object {
    let root = Value::Object(schema.clone());
    let mut rewriter = Rewriter { root: &root, nodes: 0 };
    let mut result = Object::from_iter([("type".to_owned(), json!("object"))]);
    rewriter.describe_object(&Shape::of(&root, [&root]), 0, &mut result);
    result
}

struct Rewriter<'a> {
    root: &'a Value,
    nodes: usize,
}

impl<'a> Rewriter<'a> {
    fn rewrite(&mut self, nodes: Vec<&'a Value>, depth: usize) -> Value {
        self.nodes += 1;
        let shape = Shape::of(self.root, nodes);
        let types = shape.types();
        let kind = match types.iter().copied().find(|kind| *kind != "null") {
            Some("integer") if types.contains(&"number") => "number",
            Some(kind) => kind,
            None => "object",
        };
        let mut result = Object::from_iter([("type".to_owned(), json!(kind))]);
        result.extend(description(&shape).map(|text| ("description".to_owned(), text.into())));
        for key in KEPT {
            if let Some(value) = shape.all(key).find(|value| is_portable(key, value)) {
                result.insert(key.to_owned(), value.clone());
            }
        }
        if let Some(choices) = closed_choices(&shape, kind) {
            result.insert("enum".to_owned(), choices);
        }
        let exhausted = depth >= MAX_DEPTH || self.nodes > MAX_NODES;
        match kind {
            "array" => {
                let tuples = shape.all("prefixItems").chain(shape.all("items")).filter_map(Value::as_array).flatten();
                let items = if exhausted { Vec::new() } else { shape.all("items").chain(tuples).collect() };
                result.insert("items".to_owned(), self.rewrite(items, depth + 1));
            }
            "object" if exhausted => self.describe_object(&Shape::of(self.root, []), depth, &mut result),
            "object" => self.describe_object(&shape, depth, &mut result),
            _ => {}
        }
        Value::Object(result)
    }

    fn describe_object(&mut self, shape: &Shape<'a>, depth: usize, result: &mut Object) {
        let names = shape.property_names();
        let properties = names.iter().map(|name| ((*name).to_owned(), self.rewrite(shape.property(name), depth + 1)));
        result.insert("properties".to_owned(), Value::Object(properties.collect()));
        let required: Vec<_> = names.iter().filter(|name| self.always_required(shape, name)).collect();
        if !required.is_empty() {
            result.insert("required".to_owned(), json!(required));
        }
        // An empty list of properties would let a model write only `{}`.
        let is_free_form = depth > 0 && names.is_empty() && shape.all("additionalProperties").next().is_none();
        if shape.invites_extras() || is_free_form {
            let extras: Vec<_> = shape.all("additionalProperties").collect();
            let typed = !Shape::of(self.root, extras.iter().copied()).types().is_empty();
            let extras = if typed { self.rewrite(extras, depth + 1) } else { json!({}) };
            result.insert("additionalProperties".to_owned(), extras);
        }
    }

    /// A name that only some alternatives require is optional once they are merged.
    fn always_required(&self, shape: &Shape<'a>, name: &str) -> bool {
        shape.requires(name)
            && shape.all("anyOf").chain(shape.all("oneOf")).filter_map(Value::as_array).all(|branches| {
                let shapes = branches.iter().map(|branch| Shape::of(self.root, [branch]));
                let demands: Vec<bool> =
                    shapes.filter(|branch| branch.types() != ["null"]).map(|branch| branch.requires(name)).collect();
                demands.iter().all(|demand| *demand) || !demands.contains(&true)
            })
    }
}

/// The value's own description, and then those of its named choices. One choice's never stands for the whole.
fn description(shape: &Shape<'_>) -> Option<String> {
    let forks = |part: &&Object| {
        let branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| part.get(key)?.as_array()).flatten();
        branches.filter(|branch| branch["type"] != "null").count() > 1
    };
    let (own, branches) =
        shape.parts.split_at(shape.parts.iter().position(forks).map_or(shape.parts.len(), |at| at + 1));
    let text = |part: &&Object| Some(part.get("description")?.as_str()?.to_owned());
    let choice = |part: &&Object| Some(format!("{}: {}", part.get("const")?, text(part)?));
    let lines: Vec<_> = own.iter().find_map(text).into_iter().chain(branches.iter().filter_map(choice)).collect();
    (!lines.is_empty()).then(|| lines.join(" "))
}

/// The listed values of type `kind`, unless some alternative allows any value of it.
fn closed_choices(shape: &Shape<'_>, kind: &str) -> Option<Value> {
    let open = shape.parts.iter().any(|part| {
        part.get("type").is_some_and(|own| own == kind)
            && !["enum", "const", "anyOf", "oneOf", "allOf", "$ref"].iter().any(|key| part.contains_key(*key))
    });
    let mut choices = Vec::new();
    for choice in shape.choices() {
        let fits = type_of(choice) == kind || (kind == "number" && choice.is_number());
        if fits && !choices.contains(choice) {
            choices.push(choice.clone());
        }
    }
    (!open && !choices.is_empty()).then_some(Value::Array(choices))
}

fn is_portable(key: &str, value: &Value) -> bool {
    match key {
        "format" => value == "date-time",
        "pattern" => value.as_str().is_some_and(|pattern| pattern.starts_with('^') && pattern.ends_with('$')),
        "maxLength" | "maxItems" | "minLength" | "minItems" => value.as_u64().is_some_and(|n| n <= MAX_UNROLLED),
        _ => !value.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(schema: Value) -> Value {
        Value::Object(portable(schema.as_object().unwrap()))
    }

    #[test]
    fn schemars_output_becomes_plain() {
        let schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$defs": {
                "Order": {"oneOf": [{"type": "string", "const": "name"}, {"type": "string", "const": "size"}]},
                "Edit": {"type": "object", "properties": {"old": {"type": "string"}}, "required": ["old"]}
            },
            "type": "object",
            "additionalProperties": false,
            "properties": {
                "head": {"type": ["integer", "null"], "format": "uint", "minimum": 0, "default": null},
                "order": {"description": "Sort key.", "anyOf": [{"$ref": "#/$defs/Order"}, {"type": "null"}]},
                "edits": {"type": "array", "items": {"$ref": "#/$defs/Edit"}},
                "extra": true
            },
            "required": ["edits"]
        });
        let edit = json!({"type": "object", "properties": {"old": {"type": "string"}}, "required": ["old"]});
        let expected = json!({
            "type": "object",
            "properties": {
                "head": {"type": "integer", "minimum": 0},
                "order": {"type": "string", "description": "Sort key.", "enum": ["name", "size"]},
                "edits": {"type": "array", "items": edit},
                "extra": {"type": "object", "properties": {}, "additionalProperties": {}}
            },
            "required": ["edits"]
        });
        assert_eq!(rewritten(schema), expected);
    }

    #[test]
    fn alternatives_merge_and_keep_only_shared_requirements() {
        let variant = |tag: &str, field: &str| {
            json!({"type": "object", "required": ["kind", field],
                   "properties": {"kind": {"type": "string", "const": tag}, field: {"type": "number"}}})
        };
        let result = rewritten(json!({"oneOf": [variant("circle", "radius"), variant("square", "side")]}));
        assert_eq!(result["required"], json!(["kind"]));
        assert_eq!(result["properties"]["kind"]["enum"], json!(["circle", "square"]));
        assert_eq!(result["properties"]["side"], json!({"type": "number"}));
    }

    #[test]
    fn a_choice_keeps_its_description_to_itself() {
        let choice = |name: &str, text: &str| json!({"type": "string", "const": name, "description": text});
        let mode = json!({"oneOf": [choice("dry", "Changes nothing."), choice("wipe", "Deletes all.")]});
        let result = rewritten(json!({"properties": {"mode": mode}}));
        assert_eq!(result["properties"]["mode"]["description"], r#""dry": Changes nothing. "wipe": Deletes all."#);
    }

    #[test]
    fn a_recursive_schema_ends() {
        let properties: Object = (0..20).map(|n| (format!("p{n}"), json!({"$ref": "#"}))).collect();
        let text = rewritten(json!({"type": "object", "properties": properties})).to_string();
        assert!(!text.contains("$ref") && text.len() < 200_000);
    }
}
