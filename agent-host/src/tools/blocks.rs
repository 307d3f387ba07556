//! From MCP's content blocks to what a model takes: text and pictures. What is neither is described.

use base64::prelude::*;
use llm_backend::Picture;
use mcp_core::rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use serde_json::Value;

/// The most pictures that go to a model at once.
pub(crate) const MAX_PICTURES: usize = 20;
/// A text this long is not said twice.
const LONG_BYTES: usize = 200;

/// The text of each block, and the pictures among them.
#[derive(Default)]
pub(crate) struct Blocks {
    pub texts: Vec<String>,
    pub pictures: Vec<Picture>,
    /// How many blobs and pictures could only be described.
    pub unreadable: usize,
}

impl Blocks {
    /// `source` names the pictures that have no name of their own.
    pub fn add(&mut self, block: &ContentBlock, source: &str) {
        let text = match block {
            ContentBlock::Text(text) => text.text.clone(),
            ContentBlock::Image(image) => self.picture(source, &image.data),
            ContentBlock::Audio(audio) => format!("[audio of type {}, which you cannot hear]", audio.mime_type),
            ContentBlock::Resource(embedded) => return self.add_resource(&embedded.resource),
            ContentBlock::ResourceLink(link) => described_link(link),
            other => serde_json::to_string(other).unwrap_or_default(),
        };
        self.texts.push(text);
    }

    pub fn add_resource(&mut self, resource: &ResourceContents) {
        let text = match resource {
            ResourceContents::TextResourceContents { uri, mime_type, text, .. } => {
                titled(uri, mime_type.as_deref(), text)
            }
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                self.blob(uri, mime_type.as_deref(), blob)
            }
            other => serde_json::to_string(other).unwrap_or_default(),
        };
        self.texts.push(text);
    }

    fn blob(&mut self, uri: &str, media_type: Option<&str>, data: &str) -> String {
        let Ok(bytes) = BASE64_STANDARD.decode(data.split_ascii_whitespace().collect::<String>()) else {
            self.unreadable += 1;
            return titled(uri, media_type, "[Its content is not valid base64.]");
        };
        match text_in(&bytes, media_type.unwrap_or_default()) {
            Some(text) => titled(uri, media_type, &text),
            None if Picture::is_picture(&bytes) => self.picture(uri, data),
            None => {
                self.unreadable += 1;
                titled(uri, media_type, &format!("[{} bytes of binary content, which you cannot read]", bytes.len()))
            }
        }
    }

    fn picture(&mut self, name: &str, data: &str) -> String {
        if self.pictures.len() >= MAX_PICTURES {
            return format!("[a picture, which is left out since only {MAX_PICTURES} are shown]");
        }
        match Picture::from_base64(name, data) {
            Ok(picture) => {
                let text = format!("[the picture {picture}]");
                self.pictures.push(picture);
                text
            }
            Err(error) => {
                self.unreadable += 1;
                format!("[{error}]")
            }
        }
    }
}

fn titled(uri: &str, media_type: Option<&str>, text: &str) -> String {
    let kind = media_type.map(|kind| format!(" ({kind})")).unwrap_or_default();
    format!("[the resource {uri}{kind}]\n{text}")
}

fn described_link(link: &Resource) -> String {
    let size = link.size.map(|size| format!("{size} bytes"));
    let facts =
        [Some(&link.name), link.title.as_ref(), link.description.as_ref(), link.mime_type.as_ref(), size.as_ref()];
    let mut facts: Vec<_> = facts.into_iter().flatten().map(String::as_str).filter(|fact| *fact != link.uri).collect();
    facts.dedup();
    format!("[a link to {}: {}]", link.uri, facts.join("; "))
}

/// The text in a blob, unless its type or its bytes say that it is something else.
fn text_in(bytes: &[u8], media_type: &str) -> Option<String> {
    let media_type = media_type.to_lowercase();
    let charset = media_type.split_once("charset=").map(|(_, name)| name.trim_matches(['"', ';', ' ']));
    if let Some(encoding) = charset.and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes())) {
        return Some(encoding.decode(bytes).0.into_owned());
    }
    let is_certain = media_type.starts_with("text/") || std::str::from_utf8(bytes).is_ok();
    fs_server::plain_text_of(bytes).filter(|_| is_certain && media_type != "application/pdf")
}

/// A result's structured content, unless its blocks say the same.
pub(crate) fn further_data(result: &CallToolResult) -> Option<String> {
    let mut data = result.structured_content.clone()?;
    let texts: Vec<_> =
        result.content.iter().filter_map(ContentBlock::as_text).map(|block| block.text.trim()).collect();
    let says = |text: &str, value: &Value| {
        value.as_str().map(str::trim) == Some(text)
            || serde_json::from_str(text).is_ok_and(|parsed: Value| parsed == *value)
    };
    let is_said = |value: &Value| {
        let is_listed = |items: &Vec<Value>| {
            items.len() == texts.len() && texts.iter().zip(items).all(|(text, item)| says(text, item))
        };
        texts.iter().any(|text| says(text, value)) || (!texts.is_empty() && value.as_array().is_some_and(is_listed))
    };
    // The official SDKs wrap a bare value in an object with one key.
    let wrapped = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let whole = data.to_string();
    if is_said(&data) || wrapped.is_some_and(is_said) || texts.iter().any(|text| text.contains(&whole)) {
        return None;
    }
    let blocks = serde_json::to_value(&result.content).unwrap_or_default();
    drop_repeats(&mut data, &blocks);
    Some(data.to_string())
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(other) => other == text,
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        _ => false,
    }
}

/// Takes out the long texts that `blocks` has too, such as a picture's base64.
fn drop_repeats(data: &mut Value, blocks: &Value) {
    match data {
        Value::String(text) if text.len() > LONG_BYTES && holds(blocks, text) => *text = "(as above)".into(),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_repeats(item, blocks)),
        Value::Object(fields) => fields.values_mut().for_each(|field| drop_repeats(field, blocks)),
        _ => {}
    }
}
