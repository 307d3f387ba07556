//! A tool's result from a JSON value.

use rmcp::model::{CallToolResult, ContentBlock};

const MAX_ERROR_BYTES: usize = 4000;

/// A result with the value as its structured content, or a failed one with the error and all its causes.
pub fn json_result(outcome: Result<serde_json::Value, impl std::fmt::Display>) -> CallToolResult {
    match outcome {
        Ok(value) => CallToolResult::structured(value),
        Err(error) => {
            let text = plumbing::text::abridged(&format!("{error:#}"), MAX_ERROR_BYTES);
            CallToolResult::error(vec![ContentBlock::text(text)])
        }
    }
}
