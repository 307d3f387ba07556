//! Reads what a schema allows, through references and combinators.

use serde_json::Value;

use crate::Object;

/// References and combinators are followed this deep, which ends recursive schemas.
const MAX_INDIRECTION: usize = 12;
/// Bounds the work on a schema whose references fan out.
const MAX_PARTS: usize = 512;

/// Every schema object that describes one value: the node, and what it refers to or combines.
pub(crate) struct Shape<'a> {
    pub parts: Vec<&'a Object>,
}

impl<'a> Shape<'a> {
    pub fn of(root: &'a Value, nodes: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut shape = Self { parts: Vec::new() };
        for node in nodes {
            shape.gather(root, node, 0);
        }
        shape
    }

    fn gather(&mut self, root: &'a Value, node: &'a Value, depth: usize) {
        let Some(object) = node.as_object() else { return };
        if depth > MAX_INDIRECTION || self.parts.len() >= MAX_PARTS {
            return;
        }
        self.parts.push(object);
        let pointer = object.get("$ref").and_then(Value::as_str).and_then(|target| target.strip_prefix('#'));
        if let Some(target) = pointer.and_then(|pointer| root.pointer(pointer)) {
            self.gather(root, target, depth + 1);
        }
        for key in ["allOf", "anyOf", "oneOf"] {
            for branch in object.get(key).and_then(Value::as_array).into_iter().flatten() {
                self.gather(root, branch, depth + 1);
            }
        }
    }

    pub fn all(&self, key: &'a str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(key))
    }

    /// The values that `enum` and `const` name.
    pub fn choices(&self) -> impl Iterator<Item = &'a Value> {
        self.all("enum").filter_map(Value::as_array).flatten().chain(self.all("const"))
    }

    /// The allowed types. Empty means that any is.
    pub fn types(&self) -> Vec<&'a str> {
        let mut types: Vec<&str> = self
            .all("type")
            .flat_map(|kind| kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice))
            .filter_map(Value::as_str)
            .collect();
        if types.is_empty() {
            types.extend(self.choices().map(|value| -> &'a str { type_of(value) }));
            types.extend(self.all("properties").map(|_| "object"));
            types.extend(self.all("items").map(|_| "array"));
        }
        types
    }

    pub fn allows_null(&self) -> bool {
        let allows = |part: &&'a Object| match part.get("enum").and_then(Value::as_array) {
            Some(choices) => choices.contains(&Value::Null),
            None => Self { parts: vec![*part] }.types().contains(&"null"),
        };
        self.types().is_empty() || self.parts.iter().any(allows)
    }

    pub fn property_names(&self) -> Vec<&'a str> {
        let mut seen = std::collections::HashSet::new();
        let names = self.all("properties").filter_map(Value::as_object).flat_map(Object::keys);
        names.map(String::as_str).filter(|name| seen.insert(*name)).collect()
    }

    pub fn property(&self, name: &str) -> Vec<&'a Value> {
        self.all("properties").filter_map(|properties| properties.get(name)).collect()
    }

    pub fn requires(&self, name: &str) -> bool {
        self.all("required").filter_map(Value::as_array).flatten().any(|required| required == name)
    }

    pub fn invites_extras(&self) -> bool {
        self.all("additionalProperties").chain(self.all("unevaluatedProperties")).any(|extra| extra != false)
            || self.all("patternProperties").next().is_some()
    }
}

pub(crate) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// What one argument of a tool may be.
#[derive(Debug, Clone, Copy)]
pub struct Accepted {
    /// Its schema gives no type.
    pub anything: bool,
    /// It may be a string.
    pub string: bool,
    /// It may be null.
    pub null: bool,
}

impl Accepted {
    /// For the argument `name` of the tool with this `schema`.
    pub fn by(schema: &Object, name: &str) -> Self {
        let schema = &Value::from(schema.clone());
        let shape = Shape::of(schema, Shape::of(schema, [schema]).property(name));
        let types = shape.types();
        Self {
            anything: types.is_empty(),
            string: types.is_empty() || types.contains(&"string"),
            null: shape.allows_null(),
        }
    }
}
