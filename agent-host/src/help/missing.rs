//! Advice for a call that names a file which is not there.

use mcp_core::extension::{ContextRequest, Preview};
use mcp_core::{Hub, HubTool};

use crate::context::tags::inert;
use crate::tools::catalog::{Catalog, name_prefix};

pub(crate) struct Advice {
    pub text: String,
    /// Whether a file of the very same name is among them.
    pub has_same_name: bool,
}

/// The paths that may have been meant. For a change, only a file of the very same name can be.
pub(crate) async fn advice(hub: &Hub, catalog: &Catalog, tool: &HubTool, preview: &Preview) -> Option<Advice> {
    let mut request = ContextRequest::default();
    request.missing = Some(preview.files.iter().find(|file| file.is_missing)?.path.clone());
    // A gateway has several servers behind it, which the prefixes of their tools tell apart.
    let is_beside = |other: &&HubTool| name_prefix(&other.tool.name) == name_prefix(&tool.tool.name);
    request.tools = catalog.revealing(&tool.server).filter(is_beside).map(|tool| tool.tool.name.to_string()).collect();
    let source = hub.context(&tool.server, &request).await.ok()?.sources.into_iter().next()?;
    let has_same_name = !source.same_name.is_empty();
    let paths = if has_same_name || !tool.reads_only() { source.same_name } else { source.similar };
    let paths: Vec<_> = paths.iter().map(|path| inert(path)).collect();
    (!paths.is_empty()).then(|| Advice { text: format!("\n[These exist: {}]", paths.join(", ")), has_same_name })
}
