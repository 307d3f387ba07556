//! Which calls run at once, which ask first, and which never run.

use futures::future::BoxFuture;
use mcp_core::rmcp::model::JsonObject;
use mcp_core::{HubTool, ToolGlob};

use crate::own_tools::RUN_COMMAND;
use crate::{Error, Permission};

/// Decides on calls that may not run unasked.
pub trait Approver: Send + Sync {
    /// Asks. The future is dropped if the run is cancelled.
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Approval>;
}

/// A call that waits for approval.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The call's id, as in [`Event::ToolCall`](crate::Event::ToolCall).
    pub id: String,
    /// The server that has the tool.
    pub server: String,
    /// The tool.
    pub name: String,
    /// The arguments.
    pub arguments: JsonObject,
    /// For a change to files, what it would do.
    pub diff: Option<String>,
    /// The files that it names and that may hold secrets, which the model would then see.
    pub secrets: Vec<String>,
    /// What else the user must know, such as that a command has no sandbox or cannot be undone.
    pub cautions: Vec<String>,
    /// What [`Approval::Always`] and [`Approval::Keep`] would grant.
    pub grants: Vec<Permission>,
}

/// The answer to an [`ApprovalRequest`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Approval {
    /// Run this call.
    Once,
    /// Run this call, and this agent's later calls of the same tool. Where the request has secrets, it is those
    /// files that are approved, and for a command its first words.
    Always,
    /// The same, and keep that for this folder's later conversations.
    Keep,
    /// Do not run it. The model is told this reason, which may be empty.
    Deny(String),
}

/// Standing decisions about tools. A glob matches a tool's name, or `server__name`. Deny wins.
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
        (tool.reads_only() && closed_world) || self.allow.iter().any(|glob| tool.is_granted_by(glob))
    }
}
