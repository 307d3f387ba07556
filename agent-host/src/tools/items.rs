//! A result as a list of items, so that the ones which match a request can be shown first. Any server's results are told
//! apart by their form alone.

use plumbing::text::abridged;

use super::search;

/// Of a longer result, the rest is not searched.
const MAX_ITEMS: usize = 20_000;
const MAX_QUOTED_BYTES: usize = 2000;
const MIN_PARAGRAPHS: usize = 3;

/// The length of the string that `text` begins with, with its quotes. `None` if it is never closed.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

/// What stands in quotes in `text`.
pub(crate) fn quoted(text: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(['"', '\'']) {
        let is_an_apostrophe = rest[..start].ends_with(char::is_alphanumeric);
        rest = &rest[start..];
        let line = &rest.as_bytes()[..rest.len().min(MAX_QUOTED_BYTES)];
        let length = quoted_length(line).filter(|_| !is_an_apostrophe);
        found.extend(length.map(|length| &rest[1..length - 1]));
        rest = &rest[length.unwrap_or(1)..];
    }
    found
}

/// JSON without its indentation, and with every value as it was written. `None` for any other text.
pub(crate) fn compact(text: &str) -> Option<String> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok().filter(|_| text.trim_start().starts_with(['{', '[']))?;
    let (mut rest, mut compact) = (text, String::new());
    while let Some(letter) = rest.chars().next() {
        let length = if letter == '"' { quoted_length(rest.as_bytes())? } else { letter.len_utf8() };
        compact.extend((!letter.is_whitespace()).then(|| &rest[..length]));
        rest = &rest[length..];
    }
    Some(compact)
}

/// Whether it has no content: nothing, or only empty lists, under whatever keys.
pub(crate) fn is_empty(text: &str) -> bool {
    fn holds_nothing(value: &serde_json::Value) -> bool {
        let inner = value.as_object().map(|all| all.values().all(holds_nothing));
        inner.or(value.as_array().map(Vec::is_empty)).unwrap_or(value.is_null())
    }
    text.trim().is_empty() || serde_json::from_str(text).is_ok_and(|value| holds_nothing(&value))
}

/// Whether it is one key with the value 0, as a count of what was changed is.
pub(crate) fn is_only_zero(text: &str) -> bool {
    let inner = text.trim_matches(|letter: char| "[]{}".contains(letter) || letter.is_whitespace());
    inner.split_once(':').is_some_and(|(key, value)| quoted(key).len() == 1 && value.trim() == "0")
}

/// For a JSON object, whether its keys or its status say that it is an error. `None` for any other text.
pub(crate) fn tells_of_failure(text: &str) -> Option<bool> {
    use serde_json::Value;
    let tells = |(key, value): (&String, &Value)| match (&*key.to_lowercase(), value) {
        ("error" | "errors", value) => !is_empty(&value.to_string()) && *value != false && *value != "" && *value != 0,
        ("ok" | "success", value) => *value == false,
        ("status", Value::String(status)) => ["error", "failed", "failure"].contains(&&*status.to_lowercase()),
        _ => false,
    };
    Some(serde_json::from_str::<Value>(text).ok()?.as_object()?.iter().any(tells))
}

/// The members of the outermost lists of JSON, or of a Python literal.
fn members(text: &str) -> Option<Vec<&str>> {
    let bytes = text.as_bytes();
    let (mut found, mut at, mut depth, mut list) = (Vec::new(), 0, 0_usize, None);
    while let Some(byte) = bytes.get(at) {
        match (byte, &mut list) {
            (b'"' | b'\'', _) => at += quoted_length(&bytes[at..])? - 1,
            (b'[', None) => (depth, list) = (depth + 1, Some((depth + 1, at + 1))),
            (b'[' | b'{' | b'(', _) => depth += 1,
            (b',' | b']', Some((own, start))) if *own == depth => {
                found.push(text[std::mem::replace(start, at + 1)..at].trim());
                if *byte == b']' {
                    (depth, list) = (depth - 1, None);
                }
            }
            (b']' | b'}' | b')', _) => depth = depth.checked_sub(1)?,
            _ if depth == 0 && !byte.is_ascii_whitespace() => return None,
            _ => {}
        }
        at += 1;
    }
    found.retain(|member| !member.is_empty());
    // An object may have much besides its lists.
    (found.iter().map(|member| member.len() + 2).sum::<usize>() * 3 >= text.len() * 2).then_some(found)
}

/// The keys of a record in JSON or Python, each with its value as it is written.
pub(crate) fn fields(record: &str) -> Vec<(&str, &str)> {
    let Some(inner) = record.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else { return Vec::new() };
    let as_a_list = format!("[{inner}]");
    let field = |member: &str| {
        let start = member.as_ptr().addr() - as_a_list.as_ptr().addr();
        let member = &record[start..start + member.len()];
        let key = quoted_length(member.as_bytes()).filter(|_| member.starts_with(['"', '\'']))?;
        Some((&member[1..key - 1], member[key..].trim_start().strip_prefix(':')?.trim()))
    };
    members(&as_a_list).unwrap_or_default().into_iter().filter_map(field).collect()
}

/// Its records, or else its paragraphs, or else its lines.
pub(crate) fn of(text: &str) -> Vec<&str> {
    let parts = |separator| text.split(separator).map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>();
    let paragraphs = || Some(parts("\n\n")).filter(|all| all.len() >= MIN_PARAGRAPHS);
    let mut items = members(text).or_else(paragraphs).unwrap_or_else(|| parts("\n"));
    items.truncate(MAX_ITEMS);
    items
}

/// The items of `text` that share words with `request`, the best first and a line each, within `room` bytes.
pub(crate) fn matching(text: &str, request: &str, room: usize) -> String {
    let mut ranked = ranked(text, request);
    ranked.retain(|(score, _)| *score > 0.0);
    within(ranked, room).join("\n")
}

fn ranked<'a>(text: &'a str, request: &str) -> Vec<(f64, &'a str)> {
    search::ranked(of(text), |item| [*item], request)
}

fn within(ranked: Vec<(f64, &str)>, room: usize) -> Vec<String> {
    let (most, mut used) = (if ranked.len() > 1 { room / 2 } else { room }, 0);
    let fits = |item: &String| {
        used += item.len();
        used <= room + 3
    };
    ranked.into_iter().map(|(_, item)| abridged(item, most)).take_while(fits).collect()
}

/// All of `text` if it fits in `room` bytes. Else the items that match `request`, then the first ones, and their count.
pub(crate) fn fitted(text: &str, request: &str, room: usize) -> String {
    if text.len() <= room {
        return text.trim().to_owned();
    }
    let ranked = ranked(text, request);
    let (count, shown) = (ranked.len(), within(ranked, room));
    format!("{}\n(These are only {} of its {count} parts.)", shown.join("\n"), shown.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn compact_json_keeps_each_value_as_written() {
        assert_eq!(compact("{\n \"a b\": [1.50, 1e400, \"\\\" x\"]\n}").unwrap(), r#"{"a b":[1.50,1e400,"\" x"]}"#);
        assert_eq!(compact("[FILE] a b"), None);
    }

    #[test]
    fn records_are_found_in_json_and_in_python() {
        assert_eq!(
            of(r#"{"a":[{"x":[1,2]},{"x":"],"}],"b":["one long name"]}"#),
            [r#"{"x":[1,2]}"#, r#"{"x":"],"}"#, r#""one long name""#]
        );
        assert_eq!(of("[{'n': \"O'Neil\"}, {'n': None}]"), ["{'n': \"O'Neil\"}", "{'n': None}"]);
        assert_eq!(of("[DIR] docs\n[FILE] a.txt"), ["[DIR] docs", "[FILE] a.txt"]);
    }

    #[test]
    fn a_record_has_its_fields_as_they_are_written() {
        assert_eq!(fields(r#"{'a': "O'Neil, T", 'b':[1, 2]}"#), [("a", r#""O'Neil, T""#), ("b", "[1, 2]")]);
    }

    #[test]
    fn a_long_result_leads_with_what_matches() {
        let lines: Vec<_> = (0..100).map(|number| format!("row {number}")).chain(["the heron".to_owned()]).collect();
        assert_eq!(
            fitted(&lines.join("\n"), "Any herons?", 18),
            "the heron\nrow 0\nrow 1\n(These are only 3 of its 101 parts.)"
        );
    }

    #[test]
    fn a_count_of_none_is_told_from_a_zero_among_other_values() {
        assert!(is_only_zero("[{'affected_rows': 0}]"));
        assert!(!is_only_zero(r#"{"state":"locked","open":0}"#));
    }

    #[test]
    fn an_object_is_a_failure_only_by_its_keys_or_its_status() {
        assert_eq!(tells_of_failure(r#"{"booked":false,"Error":"Sign in"}"#), Some(true));
        assert_eq!(tells_of_failure(r#"{"status":"Failed"}"#), Some(true));
        assert_eq!(tells_of_failure(r#"{"locked":false,"left":4,"errors":[]}"#), Some(false));
        assert_eq!(tells_of_failure("Error: sign in"), None);
    }

    #[test]
    fn only_lists_with_nothing_in_them_are_empty() {
        assert!(is_empty(r#"{"entities": [], "next": null}"#));
        assert!(!is_empty(r#"{"count": 0}"#));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn items_are_parts_of_the_text(text in r#"(\[|\]|\{|\}|\(|,|"|'|\\|é|1| |\n){0,24}"#) {
            prop_assert!(of(&text).iter().all(|item| !item.is_empty() && text.contains(item)));
            prop_assert!(fields(&text).iter().all(|(key, value)| text.contains(key) && text.contains(value)));
            prop_assert!(quoted(&text).iter().all(|inner| text.contains(inner)));
            let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
            prop_assert!(compact(&text).is_none_or(|compact| value(&compact) == value(&text)));
        }
    }
}
