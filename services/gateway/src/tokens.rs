//! Counting tokens without the model's tokeniser.

use serde_json::Value;

/// An image costs by its size in pixels, which says little about its length in base64.
const IMAGE_TOKENS: i64 = 1500;

fn count(value: &Value, of_text: fn(&str) -> i64) -> i64 {
    let member = |(key, field): (&String, &Value)| match key.as_str() {
        "image_url" => IMAGE_TOKENS,
        _ => count(field, of_text) + key.len() as i64 / 3,
    };
    match value {
        Value::String(text) => of_text(text),
        Value::Array(items) => items.iter().map(|item| count(item, of_text) + 2).sum(),
        Value::Object(fields) => fields.iter().map(member).sum(),
        Value::Null => 0,
        scalar => scalar.to_string().len() as i64,
    }
}

/// On the high side for real text: a token for every three small letters of a word, and for each other byte.
pub fn estimate(value: &Value) -> i64 {
    count(value, |text| {
        let runs = text
            .as_bytes()
            .chunk_by(|before, next| (before.is_ascii_alphabetic() || *before == b' ') && next.is_ascii_lowercase());
        // The space before a word is part of its first token.
        runs.map(|run| run.trim_ascii_start().len().div_ceil(3).max(1) as i64).sum()
    })
}

/// No tokeniser makes more than one token of a byte.
pub fn most(value: &Value) -> i64 {
    count(value, |text| text.len() as i64)
}
