//! JSON in a model's words.

use serde_json::Value;

/// The JSON value in a reply, which an endpoint without structured output may have wrapped in words.
pub(crate) fn json_in(text: &str) -> Value {
    let start = text.find(['{', '[']).unwrap_or(0);
    serde_json::Deserializer::from_str(&text[start..]).into_iter().next().and_then(Result::ok).unwrap_or_default()
}
