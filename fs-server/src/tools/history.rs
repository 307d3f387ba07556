//! `undo_change` and `list_changes`.

use std::sync::PoisonError;

use mcp_core::rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, Nothing, reply};
use crate::change::{self, Wanted};
use crate::error::Result;

const LISTED: usize = 30;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Undo {
    /// A change id. Leave out for your newest change
    id: Option<String>,
}

pub(super) fn undo(call: &Call, Undo { id }: Undo) -> Result<CallToolResult> {
    let own = call.own_changes.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let wanted = id.as_deref().map(str::trim).filter(|id| !id.is_empty()).map_or(Wanted::Own(&own), Wanted::Id);
    let (undone, landed) = change::undo(call.scope(), wanted)?;
    call.changed(landed, format!("Successfully undid change {}: {}", undone.id, undone.summary), None)
}

pub(super) fn list(call: &Call, Nothing {}: Nothing) -> Result<CallToolResult> {
    let changes = call.journal.changes()?.filter(|change| change.paths.iter().all(|path| call.sandbox.may_read(path)));
    let mut rows: Vec<_> = changes.take(LISTED + 1).map(|change| change.to_string()).collect();
    let note = (rows.len() > LISTED).then(|| "There are older changes. `fs-server history` lists all.".to_owned());
    rows.truncate(LISTED);
    let heading = if rows.is_empty() { "No changes are recorded." } else { "Changes, newest first:" };
    reply(call.listed(heading.to_owned(), rows.into_iter()), note)
}
