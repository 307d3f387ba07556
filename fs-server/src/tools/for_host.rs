//! The unlisted tools, which tell agent-host about the folders. `crate::host` has their types.

use mcp_core::rmcp::model::CallToolResult;
use serde::Serialize;

use super::{edit, entries, replace};
use crate::call::Call;
use crate::error::{Result, refuse};
use crate::host::{Effect, EntryKind, Inspection, Question, Rehearsal, SurveyRequest};
use crate::os::Access;
use crate::sandbox::read_at;
use crate::sandbox::{Intent, spelling};
use crate::secrets::{KEY_SAMPLE_BYTES, is_private_key, is_secret_name};

const MAX_TEXT_BYTES: u64 = 4 << 20;
const MAX_SURVEY_BYTES: usize = 100_000;

fn data(value: impl Serialize) -> Result<CallToolResult> {
    let mut result = CallToolResult::success(Vec::new());
    result.structured_content = serde_json::to_value(value).ok();
    Ok(result)
}

pub(super) fn survey(call: &Call, request: SurveyRequest) -> Result<CallToolResult> {
    if request.query.len().max(request.name_bytes).max(request.passage_bytes) > MAX_SURVEY_BYTES {
        refuse!("The query and each budget can have at most {MAX_SURVEY_BYTES} bytes.");
    }
    data(crate::survey::survey(call, &request)?)
}

pub(super) fn inspect(call: &Call, question: Question) -> Result<CallToolResult> {
    let entry = call.sandbox.resolve(&question.path, Intent::ReadEntry)?;
    let place = call.sandbox.resolve(&question.path, Intent::Read)?;
    let start = place.file(Access::Read).ok().and_then(|(file, _)| read_at(&file, 0, KEY_SAMPLE_BYTES as u64).ok());
    let mut inspection = Inspection {
        folder: call.sandbox.roots.first().map(|root| spelling::shown(&root.path)).unwrap_or_default(),
        path: call.sandbox.brief(&entry.path),
        kind: place
            .meta
            .as_ref()
            .or(entry.meta.as_ref())
            .map(|meta| if meta.is_dir() { EntryKind::Folder } else { EntryKind::File }),
        size: place.meta.as_ref().map_or(0, |meta| meta.len()),
        is_secret: is_secret_name(&entry.path)
            || is_secret_name(&place.path)
            || start.is_some_and(|start| is_private_key(&start)),
        is_pattern: crate::walk::is_glob(&entry),
        ..Inspection::default()
    };
    if inspection.is_pattern
        && let Ok(found) = crate::walk::Expansion::of(call.sandbox, call.task, &entry)
    {
        inspection.is_secret |= found.paths.iter().any(|path| is_secret_name(path));
    }
    if question.wants_text && inspection.size <= MAX_TEXT_BYTES {
        inspection.text = crate::content::start(call, &place, MAX_TEXT_BYTES).ok().flatten().map(|(text, _)| text);
    }
    if question.wants_nearest && inspection.kind.is_none() && !inspection.is_pattern {
        (inspection.same_name, inspection.nearest) = crate::survey::nearest(call, &entry.path)?;
    }
    data(inspection)
}

pub(super) fn rehearse(call: &Call, Rehearsal { tool, arguments }: Rehearsal) -> Result<CallToolResult> {
    let text = match tool.as_str() {
        "edit_file" => edit::rehearse(call, super::arguments::parse(&tool, arguments)?),
        "replace_in_files" => replace::rehearse(call, super::arguments::parse(&tool, arguments)?),
        "move_file" => entries::rehearse_transfer(call, "move", super::arguments::parse(&tool, arguments)?),
        "copy_file" => entries::rehearse_transfer(call, "copy", super::arguments::parse(&tool, arguments)?),
        "delete_path" => entries::rehearse_delete(call, super::arguments::parse(&tool, arguments)?),
        _ => refuse!("{tool} does no more than its arguments say."),
    }?;
    data(Effect { text })
}
