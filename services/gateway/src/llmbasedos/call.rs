//! One request, and the tools that it calls.

use crate::caller::Caller;
use crate::gate::{Errand, Gateway, Rights};
use mcp_core::rmcp::ErrorData;
use mcp_core::rmcp::model::{CallToolResult, ErrorCode};
use serde_json::Value;
use std::sync::Arc;

pub(super) type Reply<T = Value> = Result<T, ErrorData>;

/// One request of one caller.
pub(super) struct Call<'a> {
    pub(super) gateway: &'a Arc<Gateway>,
    pub(super) caller: &'a Caller,
    pub(super) rights: Rights,
}

pub(super) fn invalid(message: impl Into<String>) -> ErrorData {
    ErrorData::invalid_params(message.into(), None)
}

pub(super) fn text_of(result: &CallToolResult, block: usize) -> &str {
    result.content.get(block).and_then(|block| block.as_text()).map_or("", |block| &block.text)
}

fn checked(result: CallToolResult) -> Reply<CallToolResult> {
    if result.is_error == Some(true) {
        Err(ErrorData::new(ErrorCode(-32000), text_of(&result, 0).to_owned(), None))
    } else {
        Ok(result)
    }
}

impl Call<'_> {
    /// The first permitted tool that its own server calls `name`.
    pub(super) fn find(&self, name: &str) -> Option<mcp_core::HubTool> {
        self.gateway.hub.tools().into_iter().find(|tool| tool.tool.name == name && self.rights.tier().allows_tool(tool))
    }

    /// The request's one call that is counted and logged.
    pub(super) async fn tool(&self, name: &str, mut arguments: Value) -> Reply<CallToolResult> {
        let mut arguments = arguments.as_object_mut().map(std::mem::take).unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());
        checked(
            self.gateway
                .call(
                    self.caller,
                    &self.find(name).map_or(name.to_owned(), |tool| tool.name),
                    arguments,
                    Errand::default(),
                    |_| {},
                )
                .await?,
        )
    }

    /// A further read for a request that has been admitted.
    pub(super) async fn follow_up(&self, name: &str, arguments: Value) -> Reply<CallToolResult> {
        let tool = self.find(name).ok_or_else(|| crate::gate::Refusal::forbidden("tool", name))?;
        checked(
            self.gateway
                .hub
                .call_tool(&tool, arguments.as_object().cloned().unwrap_or_default(), |_| {})
                .await
                .map_err(crate::gate::upstream_error)?,
        )
    }
}
