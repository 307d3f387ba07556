//! Arguments that several tools share, and reading them.

use crate::error::{Error, Result};
use mcp_core::rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize, JsonSchema)]
pub(super) struct PathOnly {
    pub(super) path: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Nothing {}

pub(super) fn parse<A: DeserializeOwned>(tool: &str, arguments: JsonObject) -> Result<A> {
    serde_json::from_value(arguments.into())
        .map_err(|error| Error::Refused(format!("Invalid arguments for {tool}: {error}")))
}
