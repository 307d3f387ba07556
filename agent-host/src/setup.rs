//! What an agent is made of, as the parts of its loop see it.

use std::path::PathBuf;
use std::sync::Arc;

use llm_backend::{Location, Model, Request};
use mcp_core::{Hub, HubTool};

use crate::own_tools::{LOAD_SKILL, RUN_COMMAND};
use crate::watch::Watch;
use crate::{Approver, Help, Memory, Permissions, Project, Rules, Shell};

/// Assumed where an endpoint does not tell its context size.
pub(crate) const DEFAULT_CONTEXT: usize = 32_768;

pub(crate) struct Setup {
    pub model: Arc<dyn Model>,
    pub hub: Hub,
    pub max_steps: usize,
    pub rules: Rules,
    pub approver: Option<Arc<dyn Approver>>,
    pub memory: Option<Memory>,
    pub permissions: Permissions,
    pub shell: Option<Shell>,
    pub watch: Option<Watch>,
    pub project: Project,
    /// The files that its servers came from.
    pub configs: Vec<PathBuf>,
    pub withheld: Vec<Help>,
    pub passages: Option<bool>,
    /// The settings of each request.
    pub request: Request,
    pub system_prompt: String,
    pub servers: Option<Vec<String>>,
}

impl Setup {
    fn uses(&self, server: &str) -> bool {
        self.servers.as_ref().is_none_or(|names| names.iter().any(|name| name == server))
    }

    pub fn tools(&self) -> Vec<HubTool> {
        self.hub.tools().into_iter().filter(|tool| self.uses(&tool.server)).collect()
    }

    /// The tools that no rule denies.
    pub fn usable_tools(&self) -> Vec<HubTool> {
        self.tools().into_iter().filter(|tool| !self.rules.denies(tool)).collect()
    }

    /// A server's own tool of the same name wins.
    fn may_offer(&self, name: &str) -> bool {
        !self.rules.denies_name(name) && self.tools().iter().all(|tool| tool.name != name)
    }

    /// Where the model's commands run, if it may ask for any.
    pub fn shell(&self) -> Option<&Shell> {
        let can_run = self.approver.is_some() || self.rules.allows_commands;
        self.shell.as_ref().filter(|_| can_run && self.may_offer(RUN_COMMAND))
    }

    pub fn offers_skills(&self) -> bool {
        !self.project.skills().is_empty() && self.may_offer(LOAD_SKILL)
    }

    pub fn gives(&self, help: Help) -> bool {
        !self.withheld.contains(&help)
    }

    pub fn is_embedded(&self) -> bool {
        self.model.location() == Location::InProcess
    }

    /// A model on this machine is taken to be small, and slow to read.
    pub fn is_local(&self) -> bool {
        self.model.location() != Location::Elsewhere
    }

    pub fn sends_passages(&self) -> bool {
        self.passages.unwrap_or(self.is_local())
    }

    pub fn context_size(&self) -> usize {
        self.model.context_size().unwrap_or(DEFAULT_CONTEXT)
    }
}
