//! Checks a tool's arguments, after undoing the liberties that clients and models take.

use serde_json::{Value, json};

use crate::Object;
use crate::shape::Shape;

/// Why arguments were refused. The text names the field, in words that a model can act on.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct ArgumentError(String);

/// One tool's compiled input schema.
#[derive(Debug)]
pub struct Checker {
    schema: Value,
    validator: Option<jsonschema::Validator>,
}

/// Why `schema` is not a valid one, if it is not.
pub fn fault(schema: &Object) -> Option<String> {
    jsonschema::validator_for(&Value::Object(schema.clone())).err().map(|error| error.to_string())
}

impl Checker {
    /// Compiles `schema`. One that does not compile, such as one with a remote `$ref`, is checked in its
    /// portable form. Nothing is ever fetched.
    pub fn new(schema: &Object) -> Self {
        let original = Value::Object(schema.clone());
        // Servers differ in what they take for a URL or a date, so a format is left to them.
        let compile = |schema: &Value| jsonschema::options().should_validate_formats(false).build(schema).ok();
        let validator = compile(&original).or_else(|| compile(&Value::Object(crate::portable(schema))));
        Self { schema: original, validator }
    }

    /// Whether the tool names no argument and invites none.
    pub fn takes_nothing(&self) -> bool {
        let shape = Shape::of(&self.schema, [&self.schema]);
        shape.property_names().is_empty() && shape.all("properties").next().is_some() && !shape.invites_extras()
    }

    /// Returns `arguments` as the tool expects them: a null that the schema does not allow is dropped, a number,
    /// boolean, array or object sent as a string is read, and a whole number may stand for its digits. An argument that the schema does not name is refused.
    pub fn check(&self, arguments: Object) -> Result<Object, ArgumentError> {
        let mut value = Value::Object(arguments);
        self.tidy(&mut value, &Shape::of(&self.schema, [&self.schema]), "")?;
        if let Some(Err(error)) = self.validator.as_ref().map(|validator| validator.validate(&value)) {
            let field = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
            let problem = error.masked_with("the value").to_string();
            return Err(ArgumentError(if field.is_empty() { problem } else { format!("`{field}`: {problem}") }));
        }
        match value {
            Value::Object(arguments) => Ok(arguments),
            _ => Err(ArgumentError("the arguments must be an object".to_owned())),
        }
    }

    fn tidy(&self, value: &mut Value, shape: &Shape<'_>, path: &str) -> Result<(), ArgumentError> {
        if let Some(typed) = retyped(value, shape) {
            *value = typed;
        }
        match value {
            Value::Array(items) => {
                let item_shape = Shape::of(&self.schema, shape.all("items"));
                items.iter_mut().enumerate().try_for_each(|(index, item)| {
                    let own = shape
                        .all("prefixItems")
                        .find_map(|tuple| tuple.get(index))
                        .map(|own| Shape::of(&self.schema, [own]));
                    self.tidy(item, own.as_ref().unwrap_or(&item_shape), &format!("{path}{index}."))
                })
            }
            Value::Object(object) => self.tidy_object(object, shape, path),
            _ => Ok(()),
        }
    }

    fn tidy_object(&self, object: &mut Object, shape: &Shape<'_>, path: &str) -> Result<(), ArgumentError> {
        let names = shape.property_names();
        // A nested object that names no property is free-form.
        let closed = !shape.invites_extras()
            && (!names.is_empty() || (path.is_empty() && shape.all("properties").next().is_some()));
        // gpt-oss fills a call that has no arguments with an empty key.
        if path.is_empty() && !names.contains(&"") {
            object.retain(|name, value| !name.is_empty() || !(value.is_null() || *value == "" || *value == json!({})));
        }
        let mut absent = Vec::new();
        for (name, value) in object.iter_mut() {
            let mut nodes = shape.property(name);
            let named = !nodes.is_empty();
            if !named && closed {
                let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
                let name: String = name.chars().take(80).collect();
                return Err(ArgumentError(format!("unknown argument `{path}{name}`; the valid ones are: {known}")));
            }
            if !named {
                nodes.extend(shape.all("additionalProperties"));
            }
            let field = Shape::of(&self.schema, nodes);
            let is_nothing = named && means_nothing(value, &field);
            if is_nothing && *value != "" && field.allows_null() {
                *value = Value::Null;
            } else if is_nothing && !shape.requires(name) {
                absent.push(name.clone());
            } else if value.is_array() || value.is_object() || retyped(value, &field).is_some() {
                self.tidy(value, &field, &format!("{path}{name}."))?;
            }
        }
        for name in absent {
            object.shift_remove(&name);
        }
        Ok(())
    }
}

fn means_nothing(value: &Value, shape: &Shape<'_>) -> bool {
    let Some(text @ ("" | "null" | "None")) = value.as_str() else { return value.is_null() };
    let types = shape.types();
    let outside_choices = shape.choices().next().is_some() && !shape.choices().any(|choice| choice == text);
    outside_choices || (!types.is_empty() && !types.contains(&"string"))
}

/// The value that was meant, where `value` has a type that the schema does not allow.
fn retyped(value: &Value, shape: &Shape<'_>) -> Option<Value> {
    let meant = match value {
        Value::String(text) => {
            let types = shape.types();
            if types.is_empty() || types.contains(&"string") {
                return None;
            }
            match text.trim() {
                "True" => Value::Bool(true),
                "False" => Value::Bool(false),
                text => serde_json::from_str(text).ok().filter(|parsed: &Value| !parsed.is_string())?,
            }
        }
        Value::Number(number) if number.is_f64() => value.clone(),
        Value::Number(number) => {
            let types = shape.types();
            let is_text = types.contains(&"string") && !types.contains(&"integer") && !types.contains(&"number");
            return is_text.then(|| number.to_string().into());
        }
        _ => return None,
    };
    // JSON Schema counts 5.0 as an integer, but a typed handler does not.
    let whole = meant.as_f64().filter(|n| meant.is_f64() && n.fract() == 0.0 && n.abs() < 9e15);
    match whole {
        Some(whole) if shape.types().contains(&"integer") => Some(Value::from(whole as i64)),
        _ => (meant != *value).then_some(meant),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(arguments: Value) -> Result<Value, String> {
        let schema = json!({
            "type": "object",
            "required": ["path"],
            "$defs": {"Edit": {"type": "object", "properties": {"line": {"type": "integer"}}}},
            "properties": {
                "path": {"type": "string"},
                "head": {"type": ["integer", "null"], "minimum": 0},
                "dry": {"type": "boolean"},
                "order": {"enum": ["name", "size"]},
                "edits": {"type": "array", "items": {"$ref": "#/$defs/Edit"}},
                "labels": {"type": "object"}
            }
        });
        let checked = Checker::new(schema.as_object().unwrap()).check(arguments.as_object().unwrap().clone());
        checked.map(Value::Object).map_err(|error| error.to_string())
    }

    #[test]
    fn stringified_and_null_values_are_read() {
        let sent = json!({"path": "007", "head": "5", "dry": "True", "order": "", "edits": "[{\"line\": 2.0}]"});
        assert_eq!(check(sent), Ok(json!({"path": "007", "head": 5, "dry": true, "edits": [{"line": 2}]})));
        assert_eq!(check(json!({"path": "", "head": "", "dry": null})), Ok(json!({"path": ""})));
    }

    #[test]
    fn null_stays_where_it_is_allowed_and_a_whole_number_can_be_a_name() {
        assert_eq!(
            check(json!({"path": 2031, "head": "None", "order": null})),
            Ok(json!({"path": "2031", "head": null}))
        );
        assert!(check(json!({"path": 1.5})).is_err());
    }

    #[test]
    fn a_free_form_object_is_left_alone() {
        let sent = json!({"path": "a", "labels": {"any": "5", "none": null}});
        assert_eq!(check(sent.clone()), Ok(sent));
    }

    #[test]
    fn errors_name_the_field() {
        for (sent, field) in [
            (json!({}), "path"),
            (json!({"path": null}), "`path`"),
            (json!({"path": "a", "head": -1}), "`head`"),
            (json!({"path": "a", "head": "a few"}), "`head`"),
            (json!({"path": "a", "dry_run": true}), "`dry_run`"),
            (json!({"path": "a", "edits": [{"lnie": 1}]}), "`edits.0.lnie`"),
            (json!({"path": "a", "edits": [{"line": 1.5}]}), "`edits.0.line`"),
        ] {
            let error = check(sent).unwrap_err();
            assert!(error.contains(field), "{error}");
        }
    }
}
