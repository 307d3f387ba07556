//! What a model's call comes to.

use fs_server::host::Inspection;
use mcp_core::HubTool;
use mcp_core::rmcp::model::JsonObject;

use crate::files::Files;
use crate::output::Output;

/// The call that goes to a server. It differs from the model's where that used the kit or `use_tool`.
pub(crate) struct Target {
    pub tool: HubTool,
    pub arguments: JsonObject,
    /// Its server, if that is fs-server.
    pub files: Option<Files>,
    /// What fs-server has at the paths that it names.
    pub places: Vec<Inspection>,
    /// Whether the kit made it, and so shortens its result.
    pub is_from_kit: bool,
}

impl Target {
    /// Whether it may change files, and has no journal of its own.
    pub fn is_untracked(&self) -> bool {
        self.files.is_none() && !self.tool.reads_only()
    }
}

/// What a model's call comes to.
pub(crate) enum Resolved {
    Send(Box<Target>),
    Answer(Output),
}

impl Resolved {
    pub fn send(tool: &HubTool, arguments: JsonObject) -> Self {
        Self::Send(Box::new(Target {
            tool: tool.clone(),
            arguments,
            files: None,
            places: Vec::new(),
            is_from_kit: false,
        }))
    }
}
