//! `undo_change` and `list_changes`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::Nothing;
use crate::call::Call;
use crate::change::{self, Wanted};
use crate::error::Result;
use crate::reply::Reply;

const LISTED: usize = 30;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Undo {
    /// A change id. Leave out for your newest change
    pub id: Option<String>,
}

pub(super) fn undo(call: &Call, Undo { id }: Undo) -> Result<Reply> {
    let own = call.own_changes.lock().clone();
    let wanted = id.as_deref().map(str::trim).filter(|id| !id.is_empty()).map_or(Wanted::Own(&own), Wanted::Id);
    if call.buffers.editor.get().is_some() {
        // Text that was typed since is later work, as it would be if it had been saved.
        call.save_unsaved(&change::paths_to_undo(call.scope(), wanted)?)?;
    }
    let reply = change::undo(call.scope(), wanted)?.reply(call.confinement);
    call.own_changes.lock().extend(reply.details.change_id.clone());
    Ok(reply)
}

pub(super) fn list(call: &Call, Nothing {}: Nothing) -> Result<Reply> {
    let changes =
        call.journal.changes()?.filter(|change| change.paths.iter().all(|path| call.confinement.may_read(path)));
    let changes = changes.filter(|change| call.task.may_touch(change.caller.as_deref()));
    let mut rows: Vec<_> = changes.take(LISTED + 1).map(|change| change.to_string()).collect();
    let note = (rows.len() > LISTED).then(|| "There are older changes. `fs-server history` lists all.".to_owned());
    rows.truncate(LISTED);
    let heading = if rows.is_empty() { "No changes are recorded." } else { "Changes, newest first:" };
    Ok(Reply::new(call.listed(heading.to_owned(), rows.into_iter())).noting(note))
}
