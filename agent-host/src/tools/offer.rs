//! Which tools the model is offered: all of them if they fit, else the relevant ones and a way to find more.
//!
//! The offer stays the same throughout a conversation, since a change would discard the cached prompt. A tool that
//! is found later is described in a message.

use llm_backend::Tool;
use mcp_core::HubTool;
use serde_json::json;

use super::catalog::Catalog;
use super::output::Output;
use super::own::{load_skill_tool, read_result_tool, repeat_call_tool, run_command_tool, search_tool, use_tool};
use super::search::search;
use crate::Conversation;
use crate::agent::setup::RunContext;
use plumbing::text::clip;

/// OpenAI takes 128 in one request, the host's own included.
const MAX_OFFERED: usize = 110;
/// While there is room, the first tools in the list make up this many, since a prompt need share no word with any.
const MIN_OFFERED: usize = 16;
/// Those of three file servers.
const MAX_PLAIN: usize = 48;
const DESCRIBED_AT_ONCE: usize = 4;
const MAX_DESCRIPTION_BYTES: usize = 4000;

pub(crate) struct Offer {
    pub listed: Vec<Tool>,
    pub unlisted: Vec<Tool>,
}

fn offered(tool: &HubTool) -> Tool {
    let description = clip(tool.tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_BYTES);
    Tool::new(&tool.name, description, (*tool.tool.input_schema).clone())
}

pub(crate) fn size(tool: &Tool) -> usize {
    tool.name.len() + tool.description.len() + serde_json::to_string(&tool.schema).map_or(0, |text| text.len()) + 60
}

/// The names of the `wanted` tools and then of the first of `all`, as far as they fit in `room` bytes and `most` tools.
fn pick(wanted: Vec<&HubTool>, all: &[HubTool], mut room: usize, most: usize) -> Vec<String> {
    let mut kept = Vec::new();
    let candidates = wanted.into_iter().map(|tool| (tool, most)).chain(all.iter().map(|tool| (tool, MIN_OFFERED)));
    for (tool, most) in candidates {
        let size = size(&offered(tool));
        if kept.len() < most && (size <= room || kept.is_empty()) && !kept.contains(&tool.name) {
            room = room.saturating_sub(size);
            kept.push(tool.name.clone());
        }
    }
    kept
}

/// The plain tools that are always listed, and the tools that are picked from.
fn candidates(catalog: &Catalog) -> (Vec<HubTool>, Vec<HubTool>) {
    let mut plain = 0;
    catalog.preferred().iter().cloned().partition(|tool| {
        plain += usize::from(tool.hints.plain);
        tool.hints.plain && plain <= MAX_PLAIN
    })
}

/// Settles the offer, the first time that there are too many tools. Later, describes those that suit the request.
pub(crate) fn choose(cx: &RunContext, catalog: &Catalog, conversation: &mut Conversation) -> String {
    let (plain, tools) = candidates(catalog);
    let task = conversation.task().unwrap_or_default().to_owned();
    if conversation.picked.is_some() {
        let mut found = search(&tools, &task);
        found.truncate(DESCRIBED_AT_ONCE / 2);
        found.retain(|tool| !conversation.described.contains(&tool.name));
        return describe(cx, catalog, conversation, found);
    }
    // At four bytes a token, the tools may take a third of the context.
    let budget = (cx.context_size() * 4 / 3).min(cx.profile.tool_bytes);
    let most = MAX_OFFERED - plain.len();
    if tools.len() > most || tools.iter().map(|tool| size(&offered(tool))).sum::<usize>() > budget {
        let mut wanted = search(&tools, &task);
        wanted.extend(conversation.calls().rev().filter_map(|call| tools.iter().find(|tool| tool.name == call.name)));
        conversation.picked = Some(pick(wanted, &tools, budget, most));
    }
    String::new()
}

/// The tools for the next request.
pub(crate) fn current(cx: &RunContext, catalog: &Catalog, conversation: &Conversation) -> Offer {
    let all = catalog.usable();
    let (mut picked, others) = candidates(catalog);
    let is_picked = |tool: &HubTool| conversation.picked.as_ref().is_none_or(|names| names.contains(&tool.name));
    picked.extend(others.into_iter().filter(is_picked));

    // A grammar has all that may be called, so that is kept to what the model has been told of.
    let has_grammar = cx.profile.has_grammar;
    let hidden = all.iter().filter(|tool| picked.iter().all(|other| other.name != tool.name));
    let known = hidden.filter(|tool| !has_grammar || conversation.described.contains(&tool.name));
    let mut offer = Offer { listed: picked.iter().map(offered).collect(), unlisted: known.map(offered).collect() };

    // A server's own tool of the same name wins.
    let is_free = |own: &Tool| catalog.find(&own.name).is_none();
    let mut own = Vec::from_iter(catalog.has_commands().then(run_command_tool));
    own.extend(catalog.has_skills().then(load_skill_tool));
    let for_files = super::files::tools().into_iter().filter(|tool| catalog.is_for_files(&tool.name));
    match cx.profile.gets_job_tools {
        true => own.extend(for_files),
        false => offer.unlisted.extend(for_files.filter(|_| !has_grammar)),
    }
    if picked.len() < all.len() {
        own.push(search_tool());
        own.extend((!has_grammar).then(use_tool));
    }
    offer.listed.extend(own.into_iter().filter(is_free));
    // A result that was cut or held back says how to go on. An endpoint may hold its model to the listed names.
    if !offer.listed.is_empty() {
        let list = if has_grammar { &mut offer.unlisted } else { &mut offer.listed };
        list.extend([read_result_tool(), repeat_call_tool()].into_iter().filter(is_free));
    }
    offer
}

/// Tells of those of `tools` that are not on offer.
fn describe(cx: &RunContext, catalog: &Catalog, conversation: &mut Conversation, mut tools: Vec<&HubTool>) -> String {
    let listed = current(cx, catalog, conversation).listed;
    tools.retain(|tool| listed.iter().all(|other| other.name != tool.name));
    if tools.is_empty() {
        return String::new();
    }
    let how = if cx.profile.has_grammar { "" } else { ", with use_tool" };
    let mut text = format!("You can also call these tools{how}:\n");
    for tool in tools.into_iter().take(DESCRIBED_AT_ONCE) {
        let Tool { name, description, schema, .. } = offered(tool);
        let parameters = tool_schema::offered(&schema);
        text.push_str(&format!("{}\n", json!({"name": name, "description": description, "parameters": parameters})));
        conversation.described.push(name);
    }
    text
}

pub(super) fn search_tools(cx: &RunContext, catalog: &Catalog, conversation: &mut Conversation, query: &str) -> Output {
    let mut tools = catalog.usable().to_vec();
    tools.retain(|tool| !tool.hints.plain || conversation.picked.is_some());
    match describe(cx, catalog, conversation, search(&tools, query)) {
        text if text.is_empty() => {
            Output::text("No further tool matches. Use those that you have, or try other words.")
        }
        text => Output::text(text),
    }
}
