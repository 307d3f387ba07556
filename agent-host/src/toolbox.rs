//! Which tools the model is offered: all of them if they fit, else the relevant ones and a way to find more.
//!
//! The offer stays the same throughout a conversation, since a change would discard the cached prompt. A tool that
//! is found later is described in a message.

use std::collections::HashSet;

use llm_backend::Tool;
use mcp_core::HubTool;
use serde_json::{Value, json};

use crate::calls::Resolved;
use crate::clip;
use crate::help::{Help, Kit};
use crate::results::Output;
use crate::turn::Turn;

pub(crate) const SEARCH_TOOLS: &str = "search_tools";
pub(crate) const USE_TOOL: &str = "use_tool";
pub(crate) const READ_RESULT: &str = "read_result";
/// OpenAI takes 128 in one request, the host's own included.
const MAX_OFFERED: usize = 110;
/// While there is room, the first tools in the list make up this many, since a prompt need share no word with any.
const MIN_OFFERED: usize = 16;
const PICKED_BY_WORDS: usize = 8;
const DESCRIBED_AT_ONCE: usize = 4;
const MAX_DESCRIPTION_BYTES: usize = 4000;
/// What an embedded model reads in about a minute on a CPU.
const EMBEDDED_TOOL_BYTES: usize = 8000;

pub(crate) struct Offer {
    pub listed: Vec<Tool>,
    pub unlisted: Vec<Tool>,
}

pub(crate) fn builtin(name: &str, description: &str, schema: Value) -> Tool {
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
fn search<'a>(tools: &'a [HubTool], query: &str) -> Vec<&'a HubTool> {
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
    ranked.into_iter().take(PICKED_BY_WORDS).map(|(_, tool)| tool).collect()
}

/// The names of the `wanted` tools and then of the first of `all`, as far as they fit in `room` bytes.
fn pick(wanted: Vec<&HubTool>, all: &[HubTool], mut room: usize) -> Vec<String> {
    let mut kept = Vec::new();
    let candidates =
        wanted.into_iter().map(|tool| (tool, MAX_OFFERED)).chain(all.iter().map(|tool| (tool, MIN_OFFERED)));
    for (tool, most) in candidates {
        let size = size(&offered(tool));
        if kept.len() < most && (size <= room || kept.is_empty()) && !kept.contains(&tool.name) {
            room = room.saturating_sub(size);
            kept.push(tool.name.clone());
        }
    }
    kept
}

fn search_tool() -> Tool {
    let schema = json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]});
    builtin(SEARCH_TOOLS, "Find more tools, when none of these can do the job. It does not search files.", schema)
}

/// An endpoint may hold its model to the listed names. The arguments are text, since not all take an open object.
fn use_tool() -> Tool {
    let properties =
        json!({"name": {"type": "string"}, "arguments": {"type": "string", "description": "A JSON object"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["name", "arguments"]});
    builtin(USE_TOOL, "Call a tool that search_tools found.", schema)
}

fn read_result_tool() -> Tool {
    let properties = json!({"id": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}});
    let schema = json!({"type": "object", "properties": properties, "required": ["id", "offset"]});
    builtin(READ_RESULT, "Read more of a tool result that was cut.", schema)
}

impl Turn<'_> {
    /// The servers' tools that the kit does not stand in for.
    fn candidates(&self, kit: Option<&Kit>) -> Vec<HubTool> {
        let mut tools = self.agent.usable_tools();
        tools.retain(|tool| kit.is_none_or(|kit| tool.server != kit.server()));
        tools
    }

    /// Settles the offer, the first time that there are too many tools. Later, describes those that suit the request.
    pub fn choose_tools(&mut self) -> String {
        let tools = self.candidates(Kit::of(self.agent).as_ref());
        let task = self.conversation.task().unwrap_or_default().to_owned();
        if self.conversation.picked.is_some() {
            let mut found = search(&tools, &task);
            found.truncate(DESCRIBED_AT_ONCE / 2);
            found.retain(|tool| !self.conversation.described.contains(&tool.name));
            return self.describe(found);
        }
        // At four bytes a token, the tools may take a third of the context.
        let mut budget = self.agent.context_size() * 4 / 3;
        if self.agent.is_embedded() && self.agent.gives(Help::FewTools) {
            budget = budget.min(EMBEDDED_TOOL_BYTES);
        }
        if tools.len() > MAX_OFFERED || tools.iter().map(|tool| size(&offered(tool))).sum::<usize>() > budget {
            let called = self.conversation.calls_from(0).flatten().rev();
            let mut wanted = search(&tools, &task);
            wanted.extend(called.filter_map(|call| tools.iter().find(|tool| tool.name == call.name)));
            self.conversation.picked = Some(pick(wanted, &tools, budget));
        }
        String::new()
    }

    /// The tools for the next request.
    pub fn offer(&self) -> Offer {
        let kit = Kit::of(self.agent);
        let all = self.agent.usable_tools();
        let mut picked = self.candidates(kit.as_ref());
        picked.retain(|tool| self.conversation.picked.as_ref().is_none_or(|names| names.contains(&tool.name)));
        let mut listed = kit.as_ref().map(Kit::tools).unwrap_or_default();
        listed.extend(picked.iter().map(offered));

        // An embedded model has a grammar of all that it may call, so that is kept to what it has been told of.
        let is_embedded = self.agent.is_embedded();
        let is_known = |tool: &HubTool| {
            self.conversation.described.contains(&tool.name) || kit.as_ref().is_some_and(|kit| kit.mentions(tool))
        };
        let hidden = all.iter().filter(|tool| picked.iter().all(|other| other.name != tool.name));
        let mut unlisted: Vec<_> = hidden.filter(|tool| !is_embedded || is_known(tool)).map(offered).collect();

        let mut own = Vec::new();
        if picked.len() < all.len() {
            own.push(search_tool());
            own.extend((!is_embedded).then(use_tool));
        }
        own.extend((!all.is_empty()).then(read_result_tool));
        // A server's own tool of the same name wins.
        own.retain(|builtin| all.iter().all(|tool| tool.name != builtin.name));
        // A result that was cut says how to read on.
        unlisted.extend(own.extract_if(.., |tool| is_embedded && tool.name == READ_RESULT));
        listed.extend(own);
        Offer { listed, unlisted }
    }

    /// Tells of those of `tools` that are not on offer.
    fn describe(&mut self, mut tools: Vec<&HubTool>) -> String {
        let listed = self.offer().listed;
        tools.retain(|tool| listed.iter().all(|other| other.name != tool.name));
        if tools.is_empty() {
            return String::new();
        }
        let mut text = format!(
            "You can also call these tools{}:\n",
            if self.agent.is_embedded() { "" } else { ", with use_tool" }
        );
        for tool in tools.into_iter().take(DESCRIBED_AT_ONCE) {
            let Tool { name, description, schema, .. } = offered(tool);
            let parameters = tool_schema::portable(&schema);
            text.push_str(&format!(
                "{}\n",
                json!({"name": name, "description": description, "parameters": parameters})
            ));
            self.conversation.described.push(name);
        }
        text
    }

    pub fn search_tools(&mut self, query: &str) -> Output {
        let tools = self.agent.usable_tools();
        match self.describe(search(&tools, query)) {
            text if text.is_empty() => {
                Output::text("No further tool matches. Use those that you have, or try other words.")
            }
            text => Output::text(text),
        }
    }

    pub fn use_tool(&self, name: &str, arguments: &str) -> Resolved {
        let Some(tool) = self.agent.usable_tools().into_iter().find(|tool| tool.name == name) else {
            return Resolved::Answer(Output::error("There is no tool of that name. Find one with search_tools."));
        };
        let checked = serde_json::from_str(arguments).map_err(|error| error.to_string()).and_then(|arguments| {
            tool_schema::Checker::new(&tool.tool.input_schema).check(arguments).map_err(|error| error.to_string())
        });
        match checked {
            Ok(arguments) => Resolved::send(&tool, arguments),
            Err(why) => Resolved::Answer(Output::error(format!("invalid arguments for {name}: {why}"))),
        }
    }
}
