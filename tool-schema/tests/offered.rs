//! What a model is offered allows all that the tool takes.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn offered(argument: &Value) -> Value {
    let schema = json!({"type": "object", "properties": {"x": argument}, "$defs": {"Word": {"type": "string"}}});
    tool_schema::offered(schema.as_object().unwrap())["properties"]["x"].clone()
}

#[test]
fn loose_values_stay_loose_and_limits_reach_the_model() {
    let text = json!({"type": "string"});
    let choice = |name: &str, text: &str| json!({"const": name, "description": text});
    for (given, expected) in [
        (json!({"type": "array"}), json!({"type": "array", "items": {}})),
        (json!({"description": "Anything."}), json!({"description": "Anything."})),
        (json!(true), json!({})),
        (
            json!({"type": ["string", "array"], "items": {"$ref": "#/$defs/Word"}}),
            json!({"anyOf": [text, {"type": "array", "items": text}]}),
        ),
        (json!({"type": "object"}), json!({"type": "object", "additionalProperties": true})),
        (
            json!({"type": "object", "additionalProperties": text}),
            json!({"type": "object", "additionalProperties": text}),
        ),
        (
            json!({"anyOf": [{"type": "object", "properties": {}, "additionalProperties": text}, {"type": "null"}]}),
            json!({"anyOf": [{"type": "object", "additionalProperties": text}, {"type": "null"}]}),
        ),
        (
            json!({"type": "integer", "minimum": 1, "maximum": 9, "format": "uint", "default": 2}),
            json!({"type": "integer", "minimum": 1, "maximum": 9, "default": 2}),
        ),
        (
            json!({"type": "string", "description": "A code.", "pattern": "\\d+", "maxLength": 5000}),
            json!({"type": "string", "description": "A code. (maxLength: 5000, pattern: \\d+)"}),
        ),
        (
            json!({"oneOf": [choice("dry", "Looks."), choice("wipe", "Deletes.")]}),
            json!({"type": "string", "description": "\"dry\": Looks. \"wipe\": Deletes.", "enum": ["dry", "wipe"]}),
        ),
    ] {
        assert_eq!(offered(&given), expected);
    }
}

#[test]
fn a_recursive_schema_ends() {
    let properties: serde_json::Map<_, _> = (0..20).map(|n| (format!("p{n}"), json!({"$ref": "#"}))).collect();
    let schema = json!({"type": "object", "properties": properties, "anyOf": [{"$ref": "#"}, {}]});
    let text = Value::from(tool_schema::offered(schema.as_object().unwrap())).to_string();
    assert!(!text.contains("$ref") && text.len() < 200_000, "{}", text.len());
}

fn schemas() -> impl Strategy<Value = Value> {
    let leaves = prop::sample::select(vec![
        json!({}),
        json!({"type": "string", "maxLength": 1}),
        json!({"$ref": "#/$defs/Word"}),
        json!({"type": "integer", "minimum": 1}),
        json!({"type": "number", "maximum": 1}),
        json!({"type": ["boolean", "null"]}),
        json!({"enum": ["a", 2, null]}),
        json!({"const": "bb"}),
        json!({"type": "array"}),
        json!({"type": "object"}),
    ]);
    leaves.prop_recursive(3, 16, 2, |inner| {
        (inner.clone(), inner, 0..7usize).prop_map(|(a, b, form)| {
            [
                json!({"anyOf": [a, b]}),
                json!({"oneOf": [a, b]}),
                json!({"allOf": [a, b]}),
                json!({"type": ["array", "string"], "items": a}),
                json!({"type": "array", "prefixItems": [a], "items": b}),
                json!({"type": "object", "properties": {"k": a, "m": b}, "required": ["k"]}),
                json!({"type": "object", "additionalProperties": a}),
            ][form]
                .clone()
        })
    })
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nothing_that_the_tool_takes_is_ruled_out(schema in schemas()) {
        let original = jsonschema::validator_for(&json!({"allOf": [schema], "$defs": {"Word": {"type": "string"}}})).unwrap();
        let simplified = jsonschema::validator_for(&offered(&schema)).unwrap();
        for leaf in [json!(null), json!(true), json!(0), json!(2), json!(0.5), json!("a"), json!("bb"), json!([]), json!({})] {
            for value in [json!([leaf]), json!(["a", leaf]), json!({"k": leaf}), json!({"k": [leaf], "m": leaf}), leaf] {
                prop_assert!(!original.is_valid(&value) || simplified.is_valid(&value), "{value} under {}", offered(&schema));
            }
        }
    }
}
