//! Which tools run unasked, and which never run.

use mcp_core::{HubTool, ToolGlob};

use crate::Error;
use crate::tools::own::RUN_COMMAND;

/// Standing decisions about tools. A glob matches a tool's name, or `server__name`. Deny wins.
///
/// A rule for a tool also holds for the plain tools that narrow it.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    allow: Vec<ToolGlob>,
    deny: Vec<ToolGlob>,
    pub(crate) allows_commands: bool,
}

fn matcher(glob: &str) -> Result<ToolGlob, Error> {
    glob.parse().map_err(|error: mcp_core::BadGlob| Error::Invalid(error.to_string()))
}

impl Rules {
    /// Lets matching tools run without asking. `*` lets all, and it alone lets them name a file with secrets.
    /// Commands run unasked only by the very name `run_command`.
    pub fn allow(mut self, glob: &str) -> Result<Self, Error> {
        self.allow.push(matcher(glob)?);
        self.allows_commands |= glob == RUN_COMMAND;
        Ok(self)
    }

    /// Never lets matching tools run.
    pub fn deny(mut self, glob: &str) -> Result<Self, Error> {
        self.deny.push(matcher(glob)?);
        Ok(self)
    }

    pub(crate) fn denies(&self, tool: &HubTool) -> bool {
        self.deny.iter().any(|glob| tool.is_banned_by(glob))
    }

    /// For one of the host's own tools.
    pub(crate) fn denies_name(&self, name: &str) -> bool {
        self.deny.iter().any(|glob| glob.is_match(name))
    }

    pub(crate) fn allows_everything(&self) -> bool {
        self.allow.iter().any(ToolGlob::is_everything)
    }

    /// A server's word that a tool is harmless counts only if the server is trusted.
    pub(crate) fn allows(&self, tool: &HubTool) -> bool {
        let closed_world = tool.tool.annotations.as_ref().is_some_and(|hints| hints.open_world_hint == Some(false));
        (tool.reads_only() && closed_world) || self.grants(tool)
    }

    /// Whether the user has written a rule for it.
    pub(crate) fn grants(&self, tool: &HubTool) -> bool {
        self.allow.iter().any(|glob| tool.is_granted_by(glob))
    }
}
