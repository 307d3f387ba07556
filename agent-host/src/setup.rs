//! What an agent is made of, as the parts of its loop see it.

use std::collections::HashSet;
use std::sync::Arc;

use llm_backend::{Location, Model, Request};
use mcp_core::{Hub, HubTool};
use parking_lot::Mutex;

use crate::approval::Grant;
use crate::{Approver, Help, Memory, Rules};

/// Assumed where an endpoint does not tell its context size.
const DEFAULT_CONTEXT: usize = 32_768;

pub(crate) struct Setup {
    pub model: Arc<dyn Model>,
    pub hub: Hub,
    pub max_steps: usize,
    pub rules: Rules,
    pub approver: Option<Arc<dyn Approver>>,
    pub memory: Option<Memory>,
    pub grants: Mutex<HashSet<Grant>>,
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
