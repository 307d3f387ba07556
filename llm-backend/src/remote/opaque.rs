//! The fields of a reply that mean nothing to us, and that its provider needs back.

use serde_json::{Map, Value};

use crate::Opaque;

/// A turn has other unknown fields too, such as `annotations`, which the same endpoints refuse to take back.
const OF_A_TURN: [&str; 7] = [
    super::api::ITEMS,
    "reasoning_details",
    "extra_content",
    super::api::BLOCKS,
    "reasoning_opaque",
    "encrypted_content",
    "thought_signature",
];
const KNOWN_IN_A_CALL: [&str; 4] = ["index", "id", "type", "function"];
/// The fields of a list's item that a stream sends in pieces.
const STREAMED: [&str; 3] = ["text", "summary", "thinking"];

/// Collects such fields from the chunks of a stream.
#[derive(Default)]
pub(super) struct Collector(Map<String, Value>);

impl Collector {
    /// Returns how many bytes it took.
    pub fn add_from_turn(&mut self, delta: &Value) -> usize {
        self.add(delta, |key| OF_A_TURN.contains(&key))
    }

    /// Returns how many bytes it took.
    pub fn add_from_call(&mut self, entry: &Value) -> usize {
        self.add(entry, |key| !KNOWN_IN_A_CALL.contains(&key))
    }

    fn add(&mut self, object: &Value, is_opaque: impl Fn(&str) -> bool) -> usize {
        let mut bytes = 0;
        for (key, value) in object.as_object().into_iter().flatten() {
            if !is_opaque(key) || is_blank(value) {
                continue;
            }
            bytes += weight(value);
            match (self.0.get_mut(key), value) {
                (Some(Value::Array(items)), Value::Array(more)) => more.iter().for_each(|item| append(items, item)),
                _ => drop(self.0.insert(key.clone(), value.clone())),
            }
        }
        bytes
    }

    pub fn finish(self, host: &str) -> Option<Opaque> {
        Opaque::new(host, self.0)
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// The length of the texts in a value.
fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum::<usize>() + items.len(),
        Value::Object(fields) => fields.values().map(weight).sum::<usize>() + fields.len(),
        _ => 1,
    }
}

/// A block of reasoning comes in pieces, the last with its signature, and is valid only whole.
fn append(items: &mut Vec<Value>, item: &Value) {
    let is_streamed = |block: &Value| STREAMED.iter().any(|key| block[key].is_string());
    let goes_on = |last: &&mut Value| {
        is_streamed(last) && is_blank(&last["signature"]) && ["type", "index"].iter().all(|key| last[key] == item[key])
    };
    let (Some(last), Some(piece)) = (items.last_mut().filter(goes_on), item.as_object()) else {
        return items.push(item.clone());
    };
    for (key, value) in piece.iter().filter(|(_, value)| !is_blank(value)) {
        match (&mut last[key], value) {
            (Value::String(text), Value::String(more)) if STREAMED.contains(&key.as_str()) => text.push_str(more),
            (field, _) => *field = value.clone(),
        }
    }
}

/// Adds to a turn or a call what came with it from `host`.
pub(super) fn restore(target: &mut Value, opaque: Option<&Opaque>, host: &str) {
    for (key, value) in opaque.and_then(|opaque| opaque.fields_for(host)).into_iter().flatten() {
        target[key] = value.clone();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pieces_are_joined_and_go_back_to_their_own_host_alone() {
        let text = |text: &str, signature: Value| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
        let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "AA"});
        let mut collector = Collector::default();
        for item in [
            text("Low ", Value::Null),
            text("tide.", Value::Null),
            text("", json!("sig")),
            sealed.clone(),
            sealed.clone(),
        ] {
            collector.add_from_turn(&json!({"reasoning_details": [item], "annotations": ["x"]}));
        }
        let opaque = collector.finish("a.example");
        let mut turn = json!({});
        restore(&mut turn, opaque.as_ref(), "b.example");
        assert_eq!(turn, json!({}));
        restore(&mut turn, opaque.as_ref(), "a.example");
        assert_eq!(turn, json!({"reasoning_details": [text("Low tide.", json!("sig")), sealed, sealed]}));
    }
}
