//! A server's tool, and the name that it has among the tools of other servers.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rmcp::model::Tool;

use crate::ToolGlob;
use crate::config::ServerSpec;
use crate::extension::Hints;

/// The longest tool name that model endpoints accept.
const MAX_NAME: usize = 64;

/// A tool, and the name that calls it through a [`Hub`](super::Hub).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HubTool {
    /// The tool's own name, or `server__name` if two servers share it.
    pub name: String,
    /// The server that offers it.
    pub server: String,
    /// The tool as its server lists it.
    pub tool: Tool,
    /// Whether its annotations can be believed: its entry's `trust`, or else whether the server is on this machine.
    pub trusted: bool,
    /// Its part in the [extension](crate::extension). Of a server that is not trusted, only `narrows` is kept.
    pub hints: Arc<Hints>,
}

impl HubTool {
    pub(super) fn new(tool: Tool, spec: &ServerSpec, has_extension: bool) -> Self {
        let trusted = spec.is_trusted();
        let mut hints = if has_extension { Hints::of(&tool) } else { Hints::default() };
        // With `narrows` a tool gains nothing that it could not gain by taking the other's name.
        if !trusted {
            hints = Hints { narrows: hints.narrows, ..Hints::default() };
        }
        Self { name: tool.name.to_string(), server: spec.name.clone(), tool, trusted, hints: hints.into() }
    }

    /// The name that its server gives it, and then that of the tool which it narrows.
    pub fn own_names(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::once(&*self.tool.name).chain(self.hints.narrows.as_deref())
    }

    /// Whether `glob` grants this tool, or the one that it narrows.
    pub fn is_granted_by(&self, glob: &ToolGlob) -> bool {
        self.own_names().any(|name| glob.grants(&self.server, name))
    }

    /// Whether `glob` forbids this tool, under any of its names.
    pub fn is_banned_by(&self, glob: &ToolGlob) -> bool {
        self.own_names().any(|name| glob.bans(&self.server, name)) || glob.is_match(&self.name)
    }

    /// Whether a trusted server says that it changes nothing.
    pub fn reads_only(&self) -> bool {
        self.trusted && self.tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
    }
}

/// Puts its server's name before that of each of `tools` which shares it with another, or with one of `settled`.
pub(super) fn qualify_shared_names(tools: &mut [&mut HubTool], settled: &[HubTool]) {
    let mut counts = HashMap::<String, usize>::new();
    for tool in tools.iter().map(|tool| &**tool).chain(settled) {
        *counts.entry(tool.tool.name.to_string()).or_default() += 1;
    }
    let mut taken: HashSet<String> = settled.iter().map(|tool| tool.name.clone()).collect();
    let is_shared = |tool: &&mut &mut HubTool| counts[&tool.name] > 1 || taken.contains(&tool.name);
    let shared: Vec<_> = tools.iter_mut().filter(is_shared).collect();
    taken.extend(counts.into_keys());
    for tool in shared {
        let mut server = crate::config::as_prefix(&tool.server);
        server.truncate(MAX_NAME.saturating_sub(tool.name.len() + 4).max(1));
        let mut name = format!("{server}__{}", tool.name);
        for number in 2.. {
            if taken.insert(name.clone()) {
                break;
            }
            name = format!("{server}{number}__{}", tool.name);
        }
        tool.name = name;
    }
}
