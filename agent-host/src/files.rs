//! An fs-server among the hub's servers, and the questions that the host puts to it apart from the model.

use fs_server::host::{self, Effect, Inspection, Question, Rehearsal, Survey, SurveyRequest};
use mcp_core::rmcp::model::JsonObject;
use mcp_core::{Hub, HubTool};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::setup::Setup;

/// One trusted fs-server, whether it runs in this process or comes from a config.
#[derive(Clone)]
pub(crate) struct Files {
    hub: Hub,
    /// Its tools that neither the config nor a rule holds back. There is at least one.
    tools: Vec<HubTool>,
}

/// The values of the arguments that file tools take paths in.
pub(crate) fn paths_in(arguments: &JsonObject) -> Vec<&str> {
    let single = ["path", "source", "destination"].into_iter().filter_map(|key| arguments.get(key));
    let several = arguments.get("paths").and_then(Value::as_array).into_iter().flatten();
    single.chain(several).filter_map(Value::as_str).collect()
}

impl Files {
    pub fn all(setup: &Setup) -> Vec<Self> {
        let usable = setup.usable_tools();
        let mut found = Vec::new();
        for status in setup.hub.status() {
            let name = status.info.as_ref().and_then(|info| Some(info.server_info.as_ref()?.name.as_str()));
            let tools: Vec<_> =
                usable.iter().filter(|tool| tool.server == status.name && tool.trusted).cloned().collect();
            if name == Some(host::SERVER_NAME) && !tools.is_empty() {
                found.push(Self { hub: setup.hub.clone(), tools });
            }
        }
        found
    }

    /// The one that has `tool`.
    pub fn of(setup: &Setup, tool: &HubTool) -> Option<Self> {
        Self::all(setup).into_iter().find(|files| files.server() == tool.server)
    }

    pub fn server(&self) -> &str {
        &self.tools[0].server
    }

    /// The tool that the server itself calls `name`.
    pub fn tool(&self, name: &str) -> Option<&HubTool> {
        self.tools.iter().find(|tool| tool.tool.name == name)
    }

    /// Whether the model may list the folder, and so be shown its names.
    pub fn shows_names(&self) -> bool {
        self.tool("list_directory").is_some()
    }

    /// Whether the model may read files, and so be shown their text.
    pub fn shows_text(&self) -> bool {
        self.tool("read_text_file").is_some()
    }

    pub async fn survey(&self, request: SurveyRequest) -> Option<Survey> {
        self.ask(host::SURVEY, request).await
    }

    /// `None` if the path may not be used.
    pub async fn inspect(&self, question: Question) -> Option<Inspection> {
        self.ask(host::INSPECT, question).await
    }

    /// What a call of one of its tools would do, in words for the user. Nothing is changed.
    pub async fn rehearse(&self, tool: &HubTool, arguments: &JsonObject) -> Option<String> {
        let request = Rehearsal { tool: tool.tool.name.to_string(), arguments: arguments.clone() };
        self.ask::<Effect>(host::REHEARSE, request).await.map(|effect| effect.text)
    }

    /// Calls one of the tools that the server does not list.
    async fn ask<T: DeserializeOwned>(&self, name: &'static str, request: impl Serialize) -> Option<T> {
        let mut tool = self.tools[0].clone();
        tool.tool.name = name.into();
        let Ok(Value::Object(arguments)) = serde_json::to_value(request) else { return None };
        let result = self.hub.call_tool(&tool, arguments, |_| {}).await;
        let result = result.inspect_err(|error| tracing::debug!("{name} failed: {error}")).ok()?;
        serde_json::from_value(result.structured_content?).ok()
    }
}

/// The paths to suggest in place of a missing one. For a change, only a file of the very same name can be meant.
pub(crate) fn suggestions(missing: &Inspection, is_change: bool) -> &[String] {
    if is_change || !missing.same_name.is_empty() { &missing.same_name } else { &missing.nearest }
}
