//! What an endpoint's error means. Few providers give a code, so it goes by their words.

use serde_json::Value;

use crate::Error;

const OVERFLOWS: [&str; 25] = [
    "context length",
    "context size",
    "context window",
    "context limit",
    "context overflow",
    "context_length",
    "than the context",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "maximum number of tokens allowed",
    "maximum prompt length",
    "maximum model length",
    "maximum allowed input length",
    "max_model_len",
    "model token limit",
    "prompt token count of",
    "prompt exceeds max length",
    "range of input length",
    "reduce the length of the messages",
    "request too large",
    "request_too_large",
    "too many tokens",
    "`inputs` tokens + `max_new_tokens`",
];
/// The server has run the model, and cannot read the call that it wrote.
const UNREADABLE_CALLS: [&str; 6] = [
    "error parsing tool call",
    "failed to parse tool call",
    "failed to parse input",
    "failed to call a function",
    "tool_use_failed",
    "invalid_tool_call",
];

fn has_any(reason: &str, phrases: &[&str]) -> bool {
    let reason = reason.to_lowercase();
    phrases.iter().any(|phrase| reason.contains(phrase))
}

/// The words in an error body, whichever of the usual shapes it has, with its code and the field that it is about.
pub(super) fn message_of(body: &Value) -> String {
    let body = body.get(0).unwrap_or(body);
    if body["error"].is_object() {
        return message_of(&body["error"]);
    }
    let places = [&body["error"], &body["message"], &body["detail"], body];
    let mut message = places.iter().find_map(|place| place.as_str()).map_or_else(|| body.to_string(), str::to_owned);
    // OpenRouter says only that its provider failed, and has the provider's own error here.
    match &body["metadata"]["raw"] {
        Value::Null => {}
        Value::String(raw) => {
            message += &format!(": {}", serde_json::from_str(raw).map_or_else(|_| raw.clone(), |raw| message_of(&raw)))
        }
        raw => message += &format!(": {}", message_of(raw)),
    }
    for label in ["code", "param"].into_iter().filter_map(|key| body[key].as_str()) {
        if !message.contains(label) {
            message += &format!(" ({label})");
        }
    }
    message
}

/// A limit on the rate of tokens has much the same words.
pub(super) fn is_overflow(status: Option<u16>, reason: &str) -> bool {
    status != Some(429) && has_any(reason, &OVERFLOWS)
}

/// The context size that the words of an overflow give: their smallest round number that is not the request's own.
pub(super) fn context_in(reason: &str, max_tokens: Option<u32>) -> Option<usize> {
    let reason = reason.replace(',', "");
    let numbers = reason.split(|letter: char| !letter.is_alphanumeric()).filter_map(|word| word.parse::<u32>().ok());
    let is_size = |number: &u32| *number >= 2048 && (number.is_multiple_of(512) || number.is_multiple_of(1000));
    numbers.filter(|number| is_size(number) && Some(*number) != max_tokens).min().map(|size| size as usize)
}

/// The reason, if the endpoint has refused the request as it was written.
pub(super) fn refusal(error: &Error) -> Option<&str> {
    let Error::Endpoint { status: Some(400 | 404 | 422 | 500 | 501), reason, .. } = error else { return None };
    Some(reason)
}

pub(super) fn is_about_tools(reason: &str) -> bool {
    let refusals =
        ["support", "jinja", "enable", "unknown", "unrecognized", "not permitted", "not allowed", "unexpected"];
    has_any(reason, &["tool", "function call"]) && has_any(reason, &refusals)
}

pub(super) fn is_about_a_turn_after_a_result(reason: &str) -> bool {
    has_any(reason, &["after role 'tool'", "must alternate"])
}

pub(super) fn is_about_several_calls(reason: &str) -> bool {
    has_any(reason, &["single tool-call", "single tool call", "one tool call", "parallel tool call"])
}

pub(super) fn is_about_an_unreadable_call(reason: &str) -> bool {
    has_any(reason, &UNREADABLE_CALLS)
}

/// Whether the same request would fail again, although its status says that the server is at fault.
pub(super) fn is_lasting(reason: &str) -> bool {
    [is_about_tools, is_about_a_turn_after_a_result, is_about_several_calls, is_about_an_unreadable_call]
        .iter()
        .any(|is_about| is_about(reason))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_providers_overflow_is_known_with_its_size() {
        for (reason, size) in [
            ("This model's maximum context length is 8192 tokens. However, you requested 20000 tokens", Some(8192)),
            ("prompt is too long: 210345 tokens > 200000 maximum", Some(200_000)),
            ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048576)", Some(1 << 20)),
            ("This model's maximum prompt length is 131,072 but the request contains 537812 tokens", Some(131_072)),
            ("request (5013 tokens) exceeds the available context size (4096 tokens)", Some(4096)),
            ("prompt token count of 70211 exceeds the limit of 64000", Some(64_000)),
            ("Input is too long for requested model.", None),
            ("the input length exceeds the context length", None),
        ] {
            assert!(is_overflow(Some(400), reason), "{reason}");
            assert_eq!(context_in(reason, None), size, "{reason}");
        }
        assert!(!is_overflow(Some(429), "Too many tokens, please wait before trying again."));
        assert_eq!(
            context_in("maximum context length is 8192; 7011 in the messages, 2048 in the reply", Some(2048)),
            Some(8192)
        );
    }

    #[test]
    fn the_cause_behind_a_router_is_shown() {
        let raw = json!({"error": {"message": "Bad value", "param": "top_k"}}).to_string();
        let body = json!({"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}});
        assert_eq!(message_of(&body), "Provider returned error: Bad value (top_k)");
    }
}
