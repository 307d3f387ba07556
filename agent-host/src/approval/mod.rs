//! Which calls run at once, which ask first, and which never run.

pub(crate) mod first_words;
pub(crate) mod gate;
pub(crate) mod permissions;
pub(crate) mod rules;
pub(crate) mod secrets;

use futures::future::BoxFuture;
use mcp_core::rmcp::model::JsonObject;

use crate::{FilePlan, Permission, PlannedFile};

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
    /// The tool. For a plain tool, it is the standard one that it narrows, such as `edit_file` for `replace_text`.
    pub name: String,
    /// The tool that the model called.
    pub called_as: String,
    /// The arguments, as the model wrote them for that.
    pub arguments: JsonObject,
    /// For a change to files, what it would do.
    pub diff: Option<String>,
    /// For a call that moves, copies or deletes a list of files, that list. [`Approval::Corrected`] can change it.
    pub plan: Option<FilePlan>,
    /// The files that it names and that may hold secrets, which the model would then see.
    pub secrets: Vec<String>,
    /// What else the user must know, such as that a command has no sandbox or cannot be undone.
    pub cautions: Vec<String>,
    /// Whether it is a command that would run with all of the user's rights. The first caution then says so.
    pub is_unconfined: bool,
    /// What [`Approval::Always`] and [`Approval::Keep`] would grant. If it is empty, do not offer them.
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
    /// Run it with these rows in place of its plan's. Rows may be left out, and destinations changed.
    Corrected(Vec<PlannedFile>),
    /// Do not run it. The model is told this reason, which may be empty.
    Deny(String),
}
