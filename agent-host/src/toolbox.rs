//! Which tools the model is offered: all of them if they fit, else the relevant ones and a way to find more.
//!
//! The offer stays the same throughout a conversation, since a change would discard the cached prompt. A tool that
//! is found later is described in a message.

use llm_backend::Tool;
use mcp_core::HubTool;
use serde_json::json;

use crate::help::{Help, Kit};
use crate::output::Output;
use crate::own_tools::{READ_RESULT, load_skill_tool, read_result_tool, run_command_tool, search_tool, use_tool};
use crate::target::Resolved;
use crate::tool_search::search;
use crate::turn::Turn;
use plumbing::text::clip;

/// OpenAI takes 128 in one request, the host's own included.
const MAX_OFFERED: usize = 110;
/// While there is room, the first tools in the list make up this many, since a prompt need share no word with any.
const MIN_OFFERED: usize = 16;
const DESCRIBED_AT_ONCE: usize = 4;
const MAX_DESCRIPTION_BYTES: usize = 4000;
/// What an embedded model reads in about a minute on a CPU.
const EMBEDDED_TOOL_BYTES: usize = 8000;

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

impl Turn<'_> {
    /// The servers' tools that the kit does not stand in for.
    fn candidates(&self, kit: Option<&Kit>) -> Vec<HubTool> {
        let mut tools = self.setup.usable_tools();
        tools.retain(|tool| kit.is_none_or(|kit| tool.server != kit.server()));
        tools
    }

    /// Settles the offer, the first time that there are too many tools. Later, describes those that suit the request.
    pub fn choose_tools(&mut self) -> String {
        let tools = self.candidates(Kit::of(self.setup).as_ref());
        let task = self.conversation.task().unwrap_or_default().to_owned();
        if self.conversation.picked.is_some() {
            let mut found = search(&tools, &task);
            found.truncate(DESCRIBED_AT_ONCE / 2);
            found.retain(|tool| !self.conversation.described.contains(&tool.name));
            return self.describe(found);
        }
        // At four bytes a token, the tools may take a third of the context.
        let mut budget = self.setup.context_size() * 4 / 3;
        if self.setup.is_embedded() && self.setup.gives(Help::FewTools) {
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
        let kit = Kit::of(self.setup);
        let all = self.setup.usable_tools();
        let mut picked = self.candidates(kit.as_ref());
        picked.retain(|tool| self.conversation.picked.as_ref().is_none_or(|names| names.contains(&tool.name)));
        let mut listed = kit.as_ref().map(Kit::tools).unwrap_or_default();
        listed.extend(picked.iter().map(offered));

        // An embedded model has a grammar of all that it may call, so that is kept to what it has been told of.
        let is_embedded = self.setup.is_embedded();
        let is_known = |tool: &HubTool| {
            self.conversation.described.contains(&tool.name) || kit.as_ref().is_some_and(|kit| kit.mentions(tool))
        };
        let hidden = all.iter().filter(|tool| picked.iter().all(|other| other.name != tool.name));
        let mut unlisted: Vec<_> = hidden.filter(|tool| !is_embedded || is_known(tool)).map(offered).collect();

        let mut own = Vec::from_iter(self.setup.shell().map(|_| run_command_tool()));
        own.extend(self.setup.offers_skills().then(load_skill_tool));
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
            if self.setup.is_embedded() { "" } else { ", with use_tool" }
        );
        for tool in tools.into_iter().take(DESCRIBED_AT_ONCE) {
            let Tool { name, description, schema, .. } = offered(tool);
            let parameters = tool_schema::offered(&schema);
            text.push_str(&format!(
                "{}\n",
                json!({"name": name, "description": description, "parameters": parameters})
            ));
            self.conversation.described.push(name);
        }
        text
    }

    pub fn search_tools(&mut self, query: &str) -> Output {
        let tools = self.setup.usable_tools();
        match self.describe(search(&tools, query)) {
            text if text.is_empty() => {
                Output::text("No further tool matches. Use those that you have, or try other words.")
            }
            text => Output::text(text),
        }
    }

    pub fn use_tool(&self, name: &str, arguments: &str) -> Resolved {
        let Some(tool) = self.setup.usable_tools().into_iter().find(|tool| tool.name == name) else {
            return Resolved::Answer(Output::impossible("There is no tool of that name. Find one with search_tools."));
        };
        let checked = serde_json::from_str(arguments).map_err(|error| error.to_string()).and_then(|arguments| {
            tool_schema::Checker::new(&tool.tool.input_schema).check(arguments).map_err(|error| error.to_string())
        });
        match checked {
            Ok(arguments) => Resolved::send(&tool, arguments),
            Err(why) => Resolved::Answer(Output::impossible(format!("invalid arguments for {name}: {why}"))),
        }
    }
}
