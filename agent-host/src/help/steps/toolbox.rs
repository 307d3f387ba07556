//! The tools that a model which is led can choose from, each in one line.

use std::collections::HashSet;

use llm_backend::Tool;
use mcp_core::HubTool;
use plumbing::text::{abridged, clip};
use serde_json::Value;

use crate::agent::setup::RunContext;
use crate::context::notes::ServerNotes;
use crate::help::questions::on_one_line;
use crate::tools::catalog::Catalog;
use crate::tools::own::{load_skill_tool, run_command_tool};
use crate::tools::search::{ranked, stems};

const SUMMARY_BYTES: usize = 130;
const DESCRIPTION_BYTES: usize = 400;
/// An opening that all of a server's descriptions have is left out if it is longer than this.
const MIN_COMMON_BYTES: usize = 30;

#[derive(Clone)]
pub(super) struct Choice {
    /// Its description has only what is its own.
    pub tool: Tool,
    /// It is empty for one of the host's.
    pub server: String,
    pub reads_only: bool,
    /// The words of the server's name, and those that the names of all of its tools have.
    pub common_words: HashSet<String>,
}

impl Choice {
    pub fn required(&self) -> Vec<&str> {
        self.tool
            .schema
            .get("required")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect()
    }

    /// The words of its name that tell it from its server's other tools.
    pub fn own_words(&self) -> HashSet<String> {
        &stems(&self.tool.name) - &self.common_words
    }

    /// The first sentence of its description.
    pub fn summary(&self) -> String {
        let description = &self.tool.description;
        abridged(
            description.split_once(". ").map_or(description.trim_end_matches('.'), |(first, _)| first),
            SUMMARY_BYTES,
        )
    }

    pub fn described(&self) -> String {
        format!("{}: {}", self.tool.name, self.tool.description)
    }

    fn line(&self) -> String {
        let required = self.required();
        let takes = if required.is_empty() { String::new() } else { format!("({})", required.join(", ")) };
        on_one_line(&format!("{}{takes}: {}", self.tool.name, self.summary()))
    }
}

fn description(tool: &HubTool) -> &str {
    tool.tool.description.as_deref().unwrap_or_default().trim()
}

/// The tools of one server. `reading` are those that the model has taken to only read.
pub(super) fn choices(catalog: &Catalog, server: &str, reading: &[String]) -> Vec<Choice> {
    let tools: Vec<_> = catalog.preferred().iter().filter(|tool| tool.server == server).collect();
    let first = tools.first().map_or("", |tool| description(tool));
    let shared = |tool: &&HubTool| first.bytes().zip(description(tool).bytes()).take_while(|(a, b)| a == b).count();
    let common = clip(first, tools.iter().skip(1).map(shared).min().unwrap_or(0));
    let common = common.rfind(' ').filter(|end| *end >= MIN_COMMON_BYTES).unwrap_or(0);
    let in_all = tools.iter().map(|tool| stems(&tool.name)).reduce(|all, own| &all & &own);
    let common_words = &stems(server) | &in_all.filter(|_| tools.len() > 2).unwrap_or_default();
    let choice = |tool: &HubTool| {
        let own = description(tool)[common..].split_whitespace().collect::<Vec<_>>().join(" ");
        Choice {
            tool: Tool::new(&tool.name, abridged(&own, DESCRIPTION_BYTES), (*tool.tool.input_schema).clone()),
            server: server.to_owned(),
            reads_only: tool.reads_only() || reading.iter().any(|name| *name == tool.tool.name),
            common_words: common_words.clone(),
        }
    };
    tools.into_iter().map(choice).collect()
}

pub(super) struct Toolbox(pub Vec<Choice>);

impl Toolbox {
    /// Only where the lines would take over a third of the context does `request` decide which are in it.
    pub fn new(cx: &RunContext, catalog: &Catalog, notes: &[ServerNotes], request: &str) -> Self {
        let mut servers: Vec<_> = catalog.preferred().iter().map(|tool| tool.server.as_str()).collect();
        let mut seen = HashSet::new();
        servers.retain(|server| seen.insert(*server));
        let reading =
            |server| notes.iter().find(|notes| notes.server == server).map_or(&[][..], |notes| &notes.reading);
        let mut all: Vec<_> =
            servers.into_iter().flat_map(|server| choices(catalog, server, reading(server))).collect();
        let own = |tool, reads_only| Choice { tool, server: String::new(), reads_only, common_words: HashSet::new() };
        all.extend(catalog.has_commands().then(|| own(run_command_tool(), false)));
        all.extend(catalog.has_skills().then(|| own(load_skill_tool(), true)));
        let mut room = cx.context_size() * 4 / 3;
        if all.iter().map(|choice| choice.line().len()).sum::<usize>() > room {
            let ranked = ranked(all, |choice| [choice.described()], request);
            let fits = |choice: &Choice| room.checked_sub(choice.line().len()).inspect(|left| room = *left).is_some();
            all = ranked.into_iter().map(|(_, choice)| choice).take_while(fits).collect();
        }
        Self(all)
    }

    pub fn find(&self, name: &str) -> Option<&Choice> {
        self.0.iter().find(|choice| choice.tool.name == name)
    }

    pub fn lines(&self) -> String {
        self.0.iter().map(|choice| choice.line() + "\n").collect()
    }
}
