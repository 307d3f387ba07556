//! The tools that an agent has at one moment, and what they say of themselves.

use llm_backend::ToolCall;
use mcp_core::HubTool;
use mcp_core::extension::Role;
use serde_json::Value;

use super::files::each::arguments::Arguments;
use super::files::{self, FOR_EACH_FILE};
use super::own::{LOAD_SKILL, REPEAT_CALL, RUN_COMMAND, USE_TOOL};
use crate::agent::setup::Setup;
use crate::host::profile::Profile;
use crate::turn::CallKind;
use plumbing::text::clip;

const MAX_PURPOSE_BYTES: usize = 200;
const MAX_PURPOSES: usize = 40;
/// The tools that no plain one stands in for.
const JOB_ROLES: [Role; 9] = [
    Role::List,
    Role::Query,
    Role::Save,
    Role::Update,
    Role::Join,
    Role::Fill,
    Role::Pack,
    Role::Unpack,
    Role::Compare,
];

pub(crate) struct Catalog {
    /// Those that a rule denies too, so that a call of one is told why it does not run.
    all: Vec<HubTool>,
    usable: Vec<HubTool>,
    /// How many of the usable ones, from the first, suit the model best.
    preferred: usize,
    has_commands: bool,
    has_skills: bool,
    /// The names of those of the host's tools for files that can be used.
    for_files: Vec<&'static str>,
}

/// What stands before a tool's own name where several servers have that, or else nothing.
pub(crate) fn name_prefix(name: &str) -> &str {
    name.rsplit_once("__").map_or("", |(prefix, _)| prefix)
}

impl Catalog {
    pub fn new(setup: &Setup, profile: &Profile) -> Self {
        let is_used = |tool: &HubTool| setup.servers.as_ref().is_none_or(|names| names.contains(&tool.server));
        let mut usual = setup.hub.tools();
        let mut all = if profile.gets_plain_tools { setup.hub.plain_tools() } else { std::mem::take(&mut usual) };
        let listed: std::collections::HashSet<_> = all.iter().map(|tool| tool.name.clone()).collect();
        usual.retain(|tool| is_used(tool) && !listed.contains(&tool.name));
        all.retain(is_used);
        if profile.gets_job_tools {
            let is_for_a_job = |tool: &mut HubTool| tool.hints.role.is_some_and(|role| JOB_ROLES.contains(&role));
            all.extend(usual.extract_if(.., is_for_a_job));
        }
        let preferred = all.iter().filter(|tool| !setup.rules.denies(tool)).count();
        all.extend(usual);
        // A server's own tool of the same name wins.
        let may_offer = |name| !setup.rules.denies_name(name) && all.iter().all(|tool| tool.name != name);
        let can_be_approved = setup.approver.is_some() || setup.rules.allows_commands;
        let has = |role| {
            all.iter()
                .any(|tool| tool.hints.role == Some(role) && !setup.rules.denies(tool) && setup.rules.allows(tool))
        };
        let can_read = has(Role::List) && has(Role::Read);
        Self {
            for_files: files::NAMES.into_iter().filter(|name| can_read && may_offer(name)).collect(),
            has_commands: setup.shell.is_some() && can_be_approved && may_offer(RUN_COMMAND),
            has_skills: setup.project.has_skills() && may_offer(LOAD_SKILL),
            usable: all.iter().filter(|tool| !setup.rules.denies(tool)).cloned().collect(),
            preferred,
            all,
        }
    }

    pub fn find(&self, name: &str) -> Option<&HubTool> {
        self.all.iter().find(|tool| tool.name == name)
    }

    /// The tools that no rule denies.
    pub fn usable(&self) -> &[HubTool] {
        &self.usable
    }

    /// Those to list. For a small model, a server's plain tools stand in for its usual ones.
    pub fn preferred(&self) -> &[HubTool] {
        &self.usable[..self.preferred]
    }

    /// The usable tool with this role on the same server as `other`. A gateway has several servers behind it, which their
    /// tools' prefixes tell apart.
    pub fn beside(&self, other: &HubTool, role: Role) -> Option<&HubTool> {
        let is_beside = |tool: &&HubTool| {
            tool.server == other.server && name_prefix(&tool.tool.name) == name_prefix(&other.tool.name)
        };
        self.usable.iter().filter(is_beside).find(|tool| tool.hints.role == Some(role))
    }

    pub fn has_commands(&self) -> bool {
        self.has_commands
    }

    pub fn has_skills(&self) -> bool {
        self.has_skills
    }

    /// Whether this is one of the host's own tools for files, and can be used.
    pub fn is_for_files(&self, name: &str) -> bool {
        self.for_files.contains(&name)
    }

    /// One tool for each server that the host's own tools for files can work with.
    pub fn listers(&self) -> impl Iterator<Item = &HubTool> {
        self.usable.iter().filter(|tool| tool.hints.role == Some(Role::List))
    }

    /// The servers that do not speak the extension, so that the host knows only what their tools say.
    pub fn other_servers(&self) -> Vec<&str> {
        let is_known = |server: &str| self.all.iter().any(|tool| tool.server == server && tool.hints.preview);
        let mut servers: Vec<_> = self.usable.iter().map(|tool| tool.server.as_str()).collect();
        let mut seen = std::collections::HashSet::new();
        servers.retain(|server| seen.insert(*server) && !is_known(server));
        servers
    }

    /// Whether a server says that its tools work on files.
    pub fn has_files(&self) -> bool {
        self.usable.iter().any(|tool| tool.hints.preview)
    }

    /// The tools of `server` that let the model be shown what that holds.
    pub fn revealing(&self, server: &str) -> impl Iterator<Item = &HubTool> {
        self.usable.iter().filter(move |tool| tool.server == server && tool.hints.reveals.is_some())
    }

    pub fn servers_with_context(&self) -> Vec<&str> {
        let mut servers = Vec::new();
        for tool in self.usable.iter().filter(|tool| tool.hints.reveals.is_some()) {
            if !servers.contains(&&*tool.server) {
                servers.push(&tool.server);
            }
        }
        servers
    }

    /// Which tool is for which job, a line each.
    pub fn purposes(&self) -> String {
        let mut jobs = Vec::<(&str, Vec<&str>)>::new();
        for tool in self.preferred() {
            let Some(purpose) = tool.hints.purpose.as_deref() else { continue };
            match jobs.iter_mut().find(|(job, _)| *job == purpose) {
                Some((_, names)) => names.push(&tool.name),
                None => jobs.push((purpose, vec![&tool.name])),
            }
        }
        let line = |(job, names): &(&str, Vec<&str>)| {
            format!("\n- To {}, call {}.", clip(job, MAX_PURPOSE_BYTES), names.join(" or "))
        };
        jobs.iter().take(MAX_PURPOSES).map(line).collect()
    }

    /// The name that rules and approvals know `tool` by: that of the tool which it narrows, if it has one.
    pub fn standard_name<'a>(&'a self, tool: &'a HubTool) -> &'a str {
        let Some(narrowed) = &tool.hints.narrows else { return &tool.name };
        let found = self.all.iter().find(|other| other.server == tool.server && other.tool.name == **narrowed);
        found.map_or(narrowed, |other| &other.name)
    }

    pub fn kind(&self, call: &ToolCall) -> CallKind {
        let inner = || self.find(call.arguments.get("name").and_then(Value::as_str).filter(|_| call.name == USE_TOOL)?);
        match self.find(&call.name).or_else(inner) {
            Some(tool) if tool.reads_only() => CallKind::Reads { is_plain: tool.hints.plain },
            Some(tool) => CallKind::Changes { is_plain: tool.hints.plain, is_undoable: tool.hints.undo.is_some() },
            None if call.name == FOR_EACH_FILE && Arguments::changes(&call.arguments) => {
                CallKind::Changes { is_plain: false, is_undoable: true }
            }
            None if call.name == RUN_COMMAND => CallKind::Command,
            None if call.name == REPEAT_CALL => CallKind::Repeat,
            None => CallKind::Reads { is_plain: false },
        }
    }
}
