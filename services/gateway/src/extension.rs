//! Passing on the extension with which servers help a host. A caller learns no more by it than by its tier's tools.

use std::time::Duration;

use futures::future::join_all;
use mcp_core::HubTool;
use mcp_core::extension::{Context, ContextRequest, Hints, Preview, PreviewRequest, Reveals};
use mcp_core::rmcp::ErrorData;
use mcp_core::rmcp::model::Tool;

use crate::caller::Caller;
use crate::gate::{Gateway, Refusal, Rights, upstream_error};

/// A server that takes longer is left out of the context.
const CONTEXT_WAIT: Duration = Duration::from_secs(10);

/// Those of `tools` that the caller may use, under the gateway's names.
pub fn listed(gateway: &Gateway, rights: &Rights, tools: Vec<HubTool>) -> Vec<Tool> {
    let usual = gateway.hub.tools();
    let listed = |HubTool { name, server, mut tool, trusted, hints, .. }| {
        let mut hints = Hints::clone(&hints);
        for other in [&mut hints.narrows, &mut hints.undo].into_iter().flatten() {
            let found = usual.iter().find(|tool| tool.server == server && tool.tool.name == **other);
            if let Some(tool) = found {
                other.clone_from(&tool.name);
            } else if usual.iter().any(|tool| tool.tool.name == **other) {
                // Without its server's name, a tool that is not listed would be taken for another server's.
                *other = format!("{server}__{other}");
            }
        }
        hints.attach(&mut tool);
        tool.name = String::into(name);
        // Clients trust a local gateway, so it must not repeat the claims of a server that it does not trust.
        tool.annotations.take_if(|_| !trusted);
        tool
    };
    tools.into_iter().filter(|tool| rights.tier().allows_tool(tool)).map(listed).collect()
}

/// Each server that has one of the request's tools gets an equal share of the room.
pub async fn context(gateway: &Gateway, caller: &Caller, request: ContextRequest) -> Result<Context, ErrorData> {
    let revealing = |rights: &Rights| {
        let mut tools = [gateway.hub.tools(), gateway.hub.plain_tools()].concat();
        tools.retain(|tool| {
            tool.hints.reveals.is_some() && request.tools.contains(&tool.name) && rights.tier().allows_tool(tool)
        });
        tools.sort_by(|a, b| a.server.cmp(&b.server));
        Some(tools)
    };
    let (tools, _, mut entry) = gateway.admit(caller, "context", "", revealing).await?;
    let servers: Vec<_> = tools.chunk_by(|a, b| a.server == b.server).collect();
    let ask = async |tools: &&[HubTool]| {
        let mut own = request.clone();
        own.tools = tools.iter().map(|tool| tool.tool.name.to_string()).collect();
        own.name_bytes /= servers.len();
        own.passage_bytes /= servers.len();
        let answer = tokio::time::timeout(CONTEXT_WAIT, gateway.hub.context(&tools[0].server, &own)).await;
        let mut sources = answer.ok().and_then(Result::ok).unwrap_or_default().sources;
        for source in &mut sources {
            let tool = tools.iter().find(|tool| tool.tool.name == source.tool).unwrap_or(&tools[0]);
            source.tool.clone_from(&tool.name);
        }
        sources
    };
    let sources = join_all(servers.iter().map(ask)).await;
    entry.outcome = "ok";
    Ok(sources.into_iter().flatten().collect())
}

/// A host previews each call that it makes, so only a preview with the effect counts against the rate.
pub async fn preview(gateway: &Gateway, caller: &Caller, request: PreviewRequest) -> Result<Preview, ErrorData> {
    let PreviewRequest { name, arguments, effect, .. } = request;
    let find = |rights: &Rights| gateway.tool(rights, &name).filter(|tool| tool.hints.preview);
    let (tool, rights, mut entry) = if effect {
        let (tool, rights, entry) = gateway.admit(caller, "preview", &name, find).await?;
        (tool, rights, Some(entry))
    } else {
        let rights = gateway.rights(caller)?;
        (find(&rights).ok_or_else(|| Refusal::forbidden("tool", &name))?, rights, None)
    };
    // An effect quotes the files.
    let reads_them = |other: &HubTool| {
        other.server == tool.server && other.hints.reveals == Some(Reveals::Text) && rights.tier().allows_tool(other)
    };
    let preview = gateway.hub.preview(&tool, arguments, effect && gateway.hub.tools().iter().any(reads_them)).await;
    if let Some(entry) = &mut entry {
        entry.outcome = if preview.is_ok() { "ok" } else { "error" };
    }
    let mut preview = preview.map_err(upstream_error)?;
    // Two servers may each have a `.env`, and approving one must not approve the other.
    for file in preview.files.iter_mut().filter(|file| file.is_secret && tool.name != tool.tool.name) {
        file.path.clone_from(&file.uri);
    }
    Ok(preview)
}
