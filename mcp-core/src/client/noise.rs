//! Picking a server's messages out of its log text, and out of what is only nearly JSON-RPC.

use rmcp::ErrorData;
use rmcp::model::{JsonRpcMessage, ServerJsonRpcMessage, ServerRequest};
use serde_json::Value;

use crate::frame::Outline;

/// How many false starts are tried in one line of noise.
const MAX_FALSE_STARTS: usize = 64;

/// Fails the call that an unusable reply was meant for, which would otherwise wait out its timeout.
pub(super) fn failure(outline: Outline, reason: String) -> Option<ServerJsonRpcMessage> {
    let id = outline.id.filter(|_| outline.is_reply)?;
    Some(ServerJsonRpcMessage::error(ErrorData::parse_error(reason, None), Some(id)))
}

/// Without what JavaScript and Python write but JSON lacks: half a surrogate pair, and numbers that are not finite.
fn as_json(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    let mut in_string = false;
    while let Some(letter) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !in_string && rest.starts_with(word));
        let (length, stand_in) = match (unit(rest), word) {
            (Some(0xD800..0xDC00), _) if matches!(unit(&rest[6..]), Some(0xDC00..0xE000)) => (12, None),
            (Some(0xD800..0xE000), _) => (6, Some("\u{fffd}")),
            (_, Some(word)) => (word.len(), Some("null")),
            _ if rest.starts_with("\\\"") || rest.starts_with("\\\\") => (2, None),
            _ => {
                in_string ^= letter == '"';
                (letter.len_utf8(), None)
            }
        };
        out.push_str(stand_in.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}

/// Some servers send both `result` and `error`, one of them null.
fn message(mut value: Value) -> serde_json::Result<ServerJsonRpcMessage> {
    let unused = if value["error"].is_null() { "error" } else { "result" };
    value.as_object_mut().and_then(|members| members.remove(unused));
    serde_json::from_value(value)
}

/// The messages in a line, which may have log text before, between and after them.
pub(super) fn messages(line: &[u8]) -> Vec<ServerJsonRpcMessage> {
    if let Ok(message) = serde_json::from_slice(line) {
        return vec![message];
    }
    let text = String::from_utf8_lossy(line);
    let (mut found, broken) = search(&text);
    if found.is_empty() && broken.is_some() {
        found = search(&as_json(&text)).0;
    }
    if found.is_empty() {
        tracing::debug!("passed over {} bytes that are not a message", line.len());
        found.extend(broken);
    }
    // A server that logs its input shows our own requests. An answer would come back too, and pass for its reply.
    found.retain(|message| !matches!(message, JsonRpcMessage::Request(sent) if matches!(sent.request, ServerRequest::CustomRequest(_))));
    found
}

/// Also gives the failure for the first reply that cannot be read.
fn search(text: &str) -> (Vec<ServerJsonRpcMessage>, Option<ServerJsonRpcMessage>) {
    let mut found = Vec::new();
    let mut broken = None;
    let mut at = 0;
    let mut false_starts = 0;
    let last = text.rfind("\"jsonrpc\"").unwrap_or(0);
    while let Some(start) =
        text[at..].find('{').map(|start| at + start).filter(|start| *start < last && false_starts < MAX_FALSE_STARTS)
    {
        let rest = &text[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let (length, problem) = match values.next() {
            Some(Ok(value)) if value.get("jsonrpc").is_none() => (values.byte_offset(), None),
            Some(Ok(value)) => (values.byte_offset(), message(value).map(|message| found.push(message)).err()),
            Some(Err(error)) => (1, Some(error)),
            None => break,
        };
        if let Some(error) = problem {
            false_starts += 1;
            broken = broken.or_else(|| failure(Outline::of(rest.as_bytes()), format!("unreadable reply: {error}")));
        }
        at = start + length;
    }
    (found, broken)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rmcp::model::RequestId;

    use super::*;

    #[test]
    fn what_is_nearly_a_reply_is_read_and_a_logged_request_is_not() {
        let read = |line: &str| serde_json::to_value(messages(line.as_bytes())).unwrap();
        let cut = read(
            r#"{"jsonrpc":"2.0","id":1,"error":null,"result":{"a":"NaN \ud83d\ude00 \\ud83d \ud83d","b":-Infinity}}"#,
        );
        assert_eq!(cut[0]["result"], serde_json::json!({"a": "NaN 😀 \\ud83d \u{fffd}", "b": null}));
        assert_eq!(
            read(r#"{"jsonrpc":"2.0","id":1,"result":null,"error":{"code":5,"message":"no"}}"#)[0]["error"]["code"],
            5
        );
        assert_eq!(
            read(r#"Got {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}"#),
            serde_json::json!([])
        );
        let long = r#"{"a": "b"}"#.repeat(100_000) + r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
        assert_eq!(read(&long)[0]["id"], 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_reply_is_found_in_any_noise(before in r#"[a-z {}\[\]"é]{0,30}"#, after in r#"[a-z {}\[\]"é]{0,30}"#) {
            let line = format!(r#"{before}{{"result":{{}},"jsonrpc":"2.0","id":4}}{after}"#);
            let ids: Vec<_> = messages(line.as_bytes()).into_iter().map(|m| m.into_response().unwrap().1).collect();
            prop_assert_eq!(ids, [RequestId::Number(4)]);
        }
    }
}
