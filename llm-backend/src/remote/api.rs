//! The APIs in which a reply can be asked for. Each request is first written for Chat Completions and then translated,
//! and each event of a reply becomes one of its chunks.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use url::Url;

/// For Responses, the field of a turn that keeps its reasoning items, and the `phase` of its message.
pub(super) const ITEMS: &str = "reasoning_items";
/// For Messages, the field of a turn that keeps its thinking blocks.
pub(super) const BLOCKS: &str = "thinking_blocks";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Api {
    #[default]
    Chat,
    /// OpenAI's newest models take tools only here.
    Responses,
    /// Anthropic caches a prompt only here.
    Messages,
}

impl Api {
    /// The API that the end of `url` names, which is taken off it, or else the one that suits its host.
    pub fn split_from(url: &mut Url) -> Self {
        let path = url.path().trim_end_matches('/').to_owned();
        let routes =
            [("/chat/completions", Self::Chat), ("/responses", Self::Responses), ("/messages", Self::Messages)];
        let named = routes.into_iter().find_map(|(route, api)| Some((path.strip_suffix(route)?, api)));
        let (base, api) = named.unwrap_or(match url.host_str() {
            Some("api.openai.com") => (&path, Self::Responses),
            Some("api.anthropic.com") => (&path, Self::Messages),
            _ => (&path, Self::Chat),
        });
        url.set_path(if base.is_empty() { "/v1" } else { base });
        api
    }

    /// The fields of a chat request for which it has no counterpart.
    pub fn lacks(self) -> &'static [&'static str] {
        match self {
            Self::Chat => &[],
            Self::Responses => {
                &["top_k", "min_p", "repeat_penalty", "presence_penalty", "frequency_penalty", "seed", "stop"]
            }
            Self::Messages => &["min_p", "repeat_penalty", "presence_penalty", "frequency_penalty", "seed"],
        }
    }

    /// Its own optional parts: a word by which a refusal names one, and the field that is then left out.
    pub fn extras(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Chat => &[],
            Self::Responses => &[
                ("summary", "summary"),
                ("include", "include"),
                ("effort", "effort"),
                ("reasoning", "summary"),
                ("format", "response_format"),
            ],
            Self::Messages => &[
                ("cache_control", "cache_control"),
                ("disabled", "disabled"),
                ("thinking", "thinking"),
                ("output_config", "response_format"),
            ],
        }
    }

    /// The field of a turn in which its sealed reasoning is kept, and a word by which a refusal of that is known.
    pub fn sealed_reasoning(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Chat => None,
            Self::Responses => Some((ITEMS, "invalid_encrypted_content")),
            Self::Messages => Some((BLOCKS, "signature")),
        }
    }
}

pub(super) fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn without_nulls(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    value
}

pub(super) fn hash(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_url_or_else_its_host_picks_the_api() {
        for (given, base, api) in [
            ("https://api.openai.com/v1", "/v1", Api::Responses),
            ("https://api.openai.com/v1/chat/completions", "/v1", Api::Chat),
            ("https://api.anthropic.com", "/v1", Api::Messages),
            ("http://localhost:8080/v1/messages/", "/v1", Api::Messages),
            ("https://a.example/openai/v1/responses?api-version=1", "/openai/v1", Api::Responses),
            ("http://localhost:11434/v1/", "/v1", Api::Chat),
        ] {
            let mut url = Url::parse(given).unwrap();
            assert_eq!((Api::split_from(&mut url), url.path()), (api, base));
        }
    }
}
