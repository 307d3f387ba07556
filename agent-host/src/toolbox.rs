//! Which tools the model is offered: all of them if they fit, else the relevant ones and a way to find more.

use std::collections::HashSet;

use llm_backend::Tool;
use mcp_core::HubTool;
use serde_json::{Value, json};

use crate::{Conversation, clip};

pub(crate) const SEARCH_TOOLS: &str = "search_tools";
pub(crate) const READ_RESULT: &str = "read_result";
/// OpenAI takes no more in one request.
const MAX_OFFERED: usize = 126;
/// While there is room, the first tools in the list make up this many, since a prompt need share no word with any.
const MIN_OFFERED: usize = 16;
const FOUND_AT_ONCE: usize = 8;
const MAX_DESCRIPTION_BYTES: usize = 4000;

fn builtin(name: &str, description: &str, schema: Value) -> Tool {
    Tool::new(name, description, schema.as_object().cloned().unwrap_or_default())
}

fn offered(tool: &HubTool) -> Tool {
    let description = clip(tool.tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_BYTES);
    Tool::new(&tool.name, description, (*tool.tool.input_schema).clone())
}

pub(crate) fn size(tool: &Tool) -> usize {
    tool.name.len() + tool.description.len() + serde_json::to_string(&tool.schema).map_or(0, |text| text.len()) + 60
}

/// Word stems, so that "listing files" meets `list_file` and `listFiles`. Scripts without spaces count by character.
fn stems(text: &str) -> HashSet<String> {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(text.chars()).zip(text.chars()) {
        if (before.is_lowercase() && letter.is_uppercase()) || before >= '\u{2e80}' || letter >= '\u{2e80}' {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    let stem = |word: &str| {
        let root = ["ing", "ies", "ed", "es", "s", "e", "y"]
            .iter()
            .find_map(|ending| word.strip_suffix(ending).filter(|root| root.len() > 2));
        root.unwrap_or(word).to_owned()
    };
    spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| word.len() > 1).map(stem).collect()
}

/// The tools that share rare words with `query`, the best first. A word in the name counts double.
pub(crate) fn search<'a>(tools: &'a [HubTool], query: &str) -> Vec<&'a HubTool> {
    let words = |tool: &HubTool| {
        [stems(&tool.name), stems(&format!("{} {} {}", tool.server, tool.name, offered(tool).description))]
    };
    let words: Vec<_> = tools.iter().map(words).collect();
    let mut scores = vec![0.0; tools.len()];
    for word in stems(clip(query, 4000)).into_iter().collect::<std::collections::BTreeSet<_>>() {
        let rarity =
            (1.0 + tools.len() as f64 / words.iter().filter(|[_, all]| all.contains(&word)).count().max(1) as f64).ln();
        for (score, fields) in scores.iter_mut().zip(&words) {
            *score += rarity * fields.iter().filter(|field| field.contains(&word)).count() as f64;
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(tools).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(FOUND_AT_ONCE).map(|(_, tool)| tool).collect()
}

/// Adds `found` to the conversation's tools. Those that it has already keep their place, and so the cached prompt.
pub(crate) fn pick(conversation: &mut Conversation, found: &[&HubTool]) {
    for tool in found.iter().rev() {
        conversation.picked.retain(|name| *name != tool.name);
        conversation.picked.push(tool.name.clone());
    }
}

/// Picks the tools that suit the current request, and in a resumed conversation first those that it has used.
pub(crate) fn pick_for_task(conversation: &mut Conversation, tools: &[HubTool]) {
    if conversation.picked.is_empty() {
        let called = conversation.calls_from(0).flatten().rev();
        let used: Vec<_> = called.filter_map(|call| tools.iter().find(|tool| tool.name == call.name)).collect();
        pick(conversation, &used);
    }
    let found = search(tools, conversation.task().unwrap_or_default());
    pick(conversation, &found);
}

/// The tools for the next request, within `budget` bytes.
pub(crate) fn offer(tools: &[HubTool], conversation: &Conversation, budget: usize) -> Vec<Tool> {
    let mut offer: Vec<_> = tools.iter().map(offered).collect();
    let mut extra = Vec::new();
    if offer.len() > MAX_OFFERED || offer.iter().map(size).sum::<usize>() > budget {
        let (mut room, mut kept) = (budget, HashSet::new());
        for tool in conversation
            .picked
            .iter()
            .rev()
            .filter_map(|name| offer.iter().find(|tool| tool.name == *name))
            .take(MAX_OFFERED)
        {
            if size(tool) <= room || kept.is_empty() {
                room = room.saturating_sub(size(tool));
                kept.insert(tool.name.clone());
            }
        }
        for tool in &offer {
            if kept.len() < MIN_OFFERED && size(tool) <= room && kept.insert(tool.name.clone()) {
                room -= size(tool);
            }
        }
        offer.retain(|tool| kept.contains(&tool.name));
        let description =
            format!("Find more tools. There are {} in all. Give a few words for what you need to do.", tools.len());
        extra.push(builtin(
            SEARCH_TOOLS,
            &description,
            json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}),
        ));
    }
    if conversation.has_cut_results() {
        let properties = json!({"id": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}});
        let schema = json!({"type": "object", "properties": properties, "required": ["id", "offset"]});
        extra.push(builtin(READ_RESULT, "Read more of a tool result that was cut.", schema));
    }
    // A server's own tool of the same name wins.
    extra.retain(|builtin| tools.iter().all(|tool| tool.name != builtin.name));
    offer.extend(extra);
    offer
}
