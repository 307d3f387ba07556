//! Turns a client's bytes into a message, or into the JSON-RPC error that they have earned.

use rmcp::ErrorData;
use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, ClientRequest, RequestId};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::frame::Outline;

const MAX_BATCH: usize = 1000;

/// rmcp takes one of these with bad parameters for a custom method, and would answer "method not found".
const STANDARD_METHODS: [&str; 14] = [
    "initialize",
    "ping",
    "server/discover",
    "tools/list",
    "prompts/list",
    "prompts/get",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "resources/templates/list",
    "subscriptions/listen",
    "completion/complete",
    "logging/setLevel",
];

#[expect(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub(super) enum Decoded {
    Message(ClientJsonRpcMessage),
    /// The error to send back, as JSON.
    Refused(String),
    /// Something that JSON-RPC forbids answering.
    Ignored,
}

pub(super) enum Input<'a> {
    Single(Box<Decoded>),
    Batch(Vec<&'a RawValue>),
}

/// rmcp leaves out an unknown id, where JSON-RPC 2.0 wants `null`.
pub(super) fn error_json(id: impl serde::Serialize, error: &ErrorData) -> String {
    json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
}

fn refuse(id: impl serde::Serialize, error: ErrorData) -> Decoded {
    Decoded::Refused(error_json(id, &error))
}

/// A broken reply is never answered, but whoever waits for it is told.
fn unreadable(outline: Outline, error: ErrorData) -> Decoded {
    match (outline.is_reply, outline.id) {
        (true, Some(id)) => Decoded::Message(ClientJsonRpcMessage::error(error, Some(id))),
        (true, None) => Decoded::Ignored,
        (false, id) => refuse(id, error),
    }
}

pub(super) fn oversized(outline: Outline, limit: usize) -> Decoded {
    unreadable(outline, ErrorData::invalid_request(format!("the message is over the limit of {limit} bytes"), None))
}

pub(super) fn input(bytes: &[u8], batches_allowed: bool) -> Input<'_> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii();
    let invalid = |text: &str| refuse((), ErrorData::invalid_request(text.to_owned(), None));
    Input::Single(Box::new(match bytes.first() {
        None => Decoded::Ignored,
        Some(b'[') => match serde_json::from_slice::<Vec<&RawValue>>(bytes) {
            Err(error) => refuse((), ErrorData::parse_error(format!("invalid JSON: {error}"), None)),
            Ok(items) if items.is_empty() => invalid("the batch is empty"),
            Ok(_) if !batches_allowed => invalid("only protocol revision 2025-03-26 has batches"),
            Ok(items) if items.len() > MAX_BATCH => invalid(&format!("a batch may hold {MAX_BATCH} messages")),
            Ok(items) => return Input::Batch(items),
        },
        Some(_) => message(bytes),
    }))
}

/// Like [`message`], but `initialize` may not be part of a batch.
pub(super) fn batch_item(item: &RawValue) -> Decoded {
    match message(item.get().as_bytes()) {
        Decoded::Message(ClientJsonRpcMessage::Request(request))
            if matches!(request.request, ClientRequest::InitializeRequest(_)) =>
        {
            refuse(request.id, ErrorData::invalid_request("initialize may not be part of a batch", None))
        }
        decoded => decoded,
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(deserializer).map(Some)
}

fn message(bytes: &[u8]) -> Decoded {
    let envelope = match serde_json::from_slice::<Envelope<'_>>(bytes) {
        Ok(envelope) if bytes.starts_with(b"{") => envelope,
        _ => {
            let error = match serde_json::from_slice::<&RawValue>(bytes) {
                Ok(_) => ErrorData::invalid_request("a message must be one JSON object, each member once", None),
                Err(error) => ErrorData::parse_error(format!("invalid JSON: {error}"), None),
            };
            return unreadable(Outline::of(bytes), error);
        }
    };
    // An id such as 1.5 is no MCP id, but the caller can still match the error by it.
    let readable_id = envelope.id.filter(|id| id.get().starts_with(|c: char| matches!(c, '"' | '-' | '0'..='9')));
    let readable_id = || readable_id.and_then(|id| serde_json::from_str::<Value>(id.get()).ok());
    let invalid = |text: &'static str| refuse(readable_id(), ErrorData::invalid_request(text, None));

    let Some(method) = envelope.method.and_then(|method| serde_json::from_str::<String>(method.get()).ok()) else {
        let outline = Outline::of(bytes);
        if !outline.is_reply {
            return invalid("`method` must be a string");
        }
        return match serde_json::from_slice(bytes) {
            Ok(reply) => Decoded::Message(reply),
            Err(error) => unreadable(outline, ErrorData::parse_error(format!("unreadable reply: {error}"), None)),
        };
    };
    if envelope.jsonrpc.map(RawValue::get) != Some("\"2.0\"") {
        return invalid("`jsonrpc` must be \"2.0\"");
    }
    if envelope.params.is_some_and(|params| !params.get().starts_with(['{', '['])) {
        return invalid("`params` must be an object");
    }
    let Some(id) = envelope.id else {
        return serde_json::from_slice(bytes).map_or(Decoded::Ignored, Decoded::Message);
    };
    let Ok(id) = serde_json::from_str::<RequestId>(id.get()) else {
        return invalid("`id` must be a string or an integer");
    };
    let positional = envelope.params.is_some_and(|params| params.get().starts_with('['));
    match request(&method, bytes, positional) {
        Ok(request) => Decoded::Message(ClientJsonRpcMessage::request(request, id)),
        Err(error) => refuse(id, error),
    }
}

fn request(method: &str, bytes: &[u8], positional: bool) -> Result<ClientRequest, ErrorData> {
    let bad_params = |cause: &dyn std::fmt::Display| {
        ErrorData::invalid_params(format!("invalid params for {method}: {cause}"), None)
    };
    let standard = method == "tools/call" || STANDARD_METHODS.contains(&method);
    if positional && standard {
        return Err(bad_params(&"they must be an object"));
    }
    let parse = |bytes: &[u8]| match method {
        // Going straight to the type spares the hot path a trial of each variant.
        "tools/call" => serde_json::from_slice::<CallToolRequest>(bytes).map(ClientRequest::CallToolRequest),
        _ => serde_json::from_slice::<ClientRequest>(bytes),
    };
    let parsed = match parse(bytes) {
        Ok(request) => request,
        Err(_) => {
            let mut value: Value = serde_json::from_slice(bytes).map_err(|error| {
                if error.to_string().starts_with("recursion limit") {
                    ErrorData::invalid_request("the message nests deeper than 127 levels", None)
                } else {
                    ErrorData::parse_error(format!("invalid JSON: {error}"), None)
                }
            })?;
            // Clients send `"arguments": null` for a tool that takes none.
            if let Some(params) = value.get_mut("params").and_then(Value::as_object_mut) {
                params.retain(|_, member| !member.is_null());
            }
            parse(value.to_string().as_bytes()).map_err(|error| match standard {
                true => bad_params(&error),
                false => ErrorData::new(rmcp::model::ErrorCode::METHOD_NOT_FOUND, method.to_owned(), None),
            })?
        }
    };
    if standard && matches!(parsed, ClientRequest::CustomRequest(_)) {
        return Err(bad_params(&"a member is missing or has the wrong type"));
    }
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_request_damaged_after_its_id_is_answered_under_that_id(at in 8..88usize, byte: u8, cut: bool) {
            let mut bytes =
                br#"{"id":7,"jsonrpc":"2.0","method":"tools/call","params":{"name":"a","arguments":{"b":[1]}}}"#.to_vec();
            if cut { bytes.truncate(at) } else { bytes[at] = byte }
            let Input::Single(decoded) = input(&bytes, false) else { panic!("not a batch") };
            match *decoded {
                Decoded::Message(message) => prop_assert_eq!(message.into_request().unwrap().1, RequestId::Number(7)),
                Decoded::Refused(error) => prop_assert!(error.contains(r#""id":7,"#), "{}", error),
                Decoded::Ignored => prop_assert!(false, "no reply"),
            }
        }
    }
}
