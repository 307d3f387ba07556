//! Instructions that reach the model in the middle of its work: a skill that it loads, and a subfolder's `AGENTS.md`.

use std::path::PathBuf;

use llm_backend::ToolCall;
use mcp_core::extension::PreviewedFile;
use serde_json::Value;

use super::output::Output;
use crate::Conversation;
use crate::agent::setup::RunContext;
use crate::conversation::entry::{Entry, Guidance};
use crate::conversation::ledger::Ledger;
use crate::error::Result;

/// Answers a call of `load_skill`.
pub(super) async fn load_skill(
    cx: &RunContext<'_>,
    conversation: &mut Conversation,
    ledger: &mut Ledger,
    call: &ToolCall,
) -> Result<Output> {
    let [name, file] = ["name", "file"].map(|key| call.arguments.get(key).and_then(Value::as_str).unwrap_or_default());
    let (project, hub) = (&cx.setup.project, &cx.setup.hub);
    let skill = match project.skill(name) {
        Some(skill) => Some(Ok(skill.clone())),
        None => cx.reporter.unless_cancelled(project.skill_at(hub, name)).await?,
    };
    let skill = match skill {
        Some(Ok(skill)) => skill,
        Some(Err(why)) => return Ok(Output::impossible(why)),
        None => return Ok(Output::impossible("There is no skill of that name.")),
    };
    let is_in_use = conversation.guidance().any(|(_, given)| given.name == skill.name);
    if !skill.is_for_the_model && !is_in_use {
        return Ok(Output::impossible(format!("Only the user can start that skill, by typing /{}.", skill.name)));
    }
    if skill.folder().is_some_and(|folder| project.hides(&folder.join(file))) {
        return Ok(Output::failed(crate::Failure::Forbidden, "The user has hidden that file."));
    }
    ledger.has_read.extend(skill.server().map(|_| format!("the skill {}", skill.name)));
    // A server's further files bind commands as its instructions do, so those come first.
    if !file.is_empty() && (is_in_use || skill.server().is_none()) {
        let text = cx.reporter.unless_cancelled(skill.file(hub, file)).await?;
        return Ok(text.map_or_else(|error| Output::impossible(error.to_string()), |text| Output::text(text).paged()));
    }
    match cx.reporter.unless_cancelled(skill.instructions(hub)).await? {
        Ok(guidance) => {
            let output = Output::text(&guidance.text).paged();
            conversation.push(Entry::Guidance(guidance)).map(|()| output)
        }
        Err(error) => Ok(Output::impossible(error.to_string())),
    }
}

/// Where a file that a call names is on this machine. A server with no preview has only given its path.
pub(super) fn path_of(file: &PreviewedFile) -> PathBuf {
    let path = url::Url::parse(&file.uri).ok().and_then(|uri| uri.to_file_path().ok());
    path.unwrap_or_else(|| file.uri.clone().into())
}

/// The instructions for `paths` that the model had not had when it wrote its last reply. `None` if there are none. Those that
/// another result of that reply already carries are not repeated.
pub(super) fn for_subfolders(
    cx: &RunContext<'_>,
    conversation: &mut Conversation,
    ledger: &mut Ledger,
    paths: impl IntoIterator<Item = PathBuf>,
) -> Result<Option<String>> {
    let project = &cx.setup.project;
    let reply = conversation.entries.iter().rposition(|entry| matches!(entry, Entry::Assistant { .. })).unwrap_or(0);
    let mut news = None::<String>;
    for found in project.nested_instructions(paths) {
        let name = project.name_of(&found.files[0]);
        let text = format!("Follow these instructions for the files in their folder:\n{}", found.text);
        let guidance = Guidance { name, text, server: None };
        let given = conversation.guidance().find(|(_, given)| **given == guidance).map(|(index, _)| index);
        if given.is_some_and(|index| index < reply) {
            continue;
        }
        let news = news.get_or_insert_default();
        if given.is_none() {
            cx.reporter.notice(format!("following {}", guidance.name));
            found.warnings.iter().for_each(|warning| cx.reporter.notice(warning));
            ledger.has_read.insert(guidance.name.clone());
            news.extend(["\n", &guidance.text]);
            conversation.push(Entry::Guidance(guidance))?;
        }
    }
    Ok(news)
}
