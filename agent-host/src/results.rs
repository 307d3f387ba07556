//! What came of a call.

use fs_server::FileChange;
use mcp_core::ClientError;
use mcp_core::rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

/// A server's result, or the host's own answer to a call that it did not pass on.
#[derive(Default)]
pub(crate) struct Output {
    pub text: String,
    pub is_error: bool,
    /// The blocks of `text` after the first, in which fs-server has its notes.
    pub notes: String,
    /// What the host adds for the model.
    pub advice: String,
    pub sequel: Sequel,
    /// The id of the change in fs-server's journal.
    pub change_id: Option<String>,
    pub changes: Vec<FileChange>,
}

/// What should follow a call that the host has answered itself.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sequel {
    #[default]
    Anything,
    /// The request says enough for the call to be corrected.
    Correction,
    /// Only the user can say what is meant, so the model must not be pressed to go on.
    Question,
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}

/// Media is described, since the model reads only text.
fn text_of(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text.clone(),
            _ => "[binary content, which you cannot read]".to_owned(),
        },
        ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri),
        ContentBlock::Image(image) => format!("[an image of type {}, which you cannot see]", image.mime_type),
        _ => "[audio or other content, which you cannot read]".to_owned(),
    }
}

impl From<Result<CallToolResult, ClientError>> for Output {
    fn from(result: Result<CallToolResult, ClientError>) -> Self {
        let result = match result {
            Ok(result) => result,
            Err(error) => return Self::error(error.to_string()),
        };
        let text = result.content.iter().map(text_of).collect::<Vec<_>>().join("\n");
        let meta = |key| result.meta.as_ref()?.get(key);
        Self {
            text: result.structured_content.as_ref().filter(|_| text.is_empty()).map_or(text, ToString::to_string),
            is_error: result.is_error == Some(true),
            notes: result.content.iter().skip(1).map(|block| format!("\n{}", text_of(block))).collect(),
            advice: String::new(),
            sequel: Sequel::Anything,
            change_id: meta(fs_server::CHANGE_ID).and_then(|id| id.as_str()).map(str::to_owned),
            changes: meta(fs_server::CHANGES)
                .and_then(|list| serde::Deserialize::deserialize(list).ok())
                .unwrap_or_default(),
        }
    }
}
