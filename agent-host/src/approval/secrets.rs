//! Finding the files with secrets that a call names, where no server says which those are.

use std::collections::BTreeSet;
use std::path::Path;

use fs_server::is_secret_name;
use mcp_core::rmcp::model::JsonObject;
use serde_json::Value;

pub(crate) fn in_arguments(arguments: &JsonObject) -> Vec<String> {
    let mut found = BTreeSet::new();
    // What is written to a file names nothing that is read.
    let is_payload = |key: &str| arguments.contains_key("path") && matches!(key, "content" | "edits");
    arguments.iter().filter(|(key, _)| !is_payload(key)).for_each(|(_, value)| collect(value, &mut found));
    found.into_iter().collect()
}

pub(crate) fn in_text(text: &str) -> Vec<String> {
    let mut found = BTreeSet::new();
    collect(&text.into(), &mut found);
    found.into_iter().collect()
}

fn collect(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let text = percent_encoding::percent_decode_str(text).decode_utf8_lossy().replace('\\', "/");
            let words = text.split(|letter: char| letter.is_whitespace() || "\"'`()[]{}<>,;:=|&*?#".contains(letter));
            // In code, `event.key` is no file.
            let is_member = |word: &str| word.len() < text.len() && word.ends_with(".key") && !word.contains('/');
            found.extend(words.filter(|word| is_secret_name(Path::new(word)) && !is_member(word)).map(str::to_owned));
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
        Value::Object(object) => object.values().for_each(|member| collect(member, found)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_found_wherever_a_text_names_it() {
        let named = |value| {
            let mut found = BTreeSet::new();
            collect(&value, &mut found);
            found.into_iter().collect::<Vec<_>>()
        };
        assert_eq!(named(json!({"code": "print(open('.env').read())"})), [".env"]);
        assert_eq!(named(json!([{"uri": "file:///app/%2Eenv.local"}])), ["///app/.env.local"]);
        assert_eq!(named(json!("type C:\\keys\\ID_RSA")), ["/keys/ID_RSA"]);
        assert!(named(json!("cat .env.example id_rsa.pub; echo process.env.PORT event.key")).is_empty());
    }
}
