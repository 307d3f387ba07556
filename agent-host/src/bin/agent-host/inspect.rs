//! The commands that run no model: `tools`, `call`, `login` and `download`.

use agent_host::{Host, Options, Workspace};
use anyhow::{Result, bail};
use mcp_core::rmcp::model::{ContentBlock, JsonObject};
use mcp_core::{ClientError, Hub, Login};
use serde_json::json;

use crate::exit::{INTERRUPTED, Usage};
use crate::front;
use crate::terminal::{self, Asker, Format, Signals, Status, brief, complain, print, print_json};

async fn connect(host: &Host, status: &Status) -> Result<Workspace> {
    status.show("starting");
    let workspace = host.workspace(&front::here()?).await;
    status.hide();
    Ok(workspace?)
}

pub fn print_tools(hub: &Hub) {
    let tools = hub.tools();
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    for group in tools.chunk_by(|a, b| a.server == b.server) {
        print(&format!("{}:", group[0].server));
        group.iter().for_each(|tool| {
            print(&format!(
                "  {:width$}  {}",
                tool.name,
                brief(tool.tool.description.as_deref().unwrap_or_default(), 80)
            ))
        });
    }
}

/// The other servers' tools are listed when one fails. It is an error only if none works.
pub async fn tools(host: &Host, status: &Status, format: Format) -> Result<u8> {
    let workspace = connect(host, status).await?;
    let hub = workspace.hub();
    if format == Format::Json {
        let row = |tool: mcp_core::HubTool| json!({"server": tool.server, "name": tool.name, "description": tool.tool.description.unwrap_or_default()});
        print_json(&hub.tools().into_iter().map(row).collect());
    } else {
        print_tools(hub);
    }
    let none_works = workspace.is_down();
    hub.close().await;
    Ok(none_works.into())
}

pub async fn call(options: Options, tool: &str, arguments: Option<&str>, format: Format) -> Result<u8> {
    let arguments: JsonObject = serde_json::from_str(arguments.unwrap_or("{}"))
        .map_err(|error| Usage(format!("the arguments are not a JSON object: {error}")))?;
    let status = Status::new();
    let cancel = agent_host::CancellationToken::new();
    let asker = Asker::if_terminal(status.clone(), cancel.clone());
    let workspace = connect(&front::builder(options, &status, asker.as_ref()).build()?, &status).await?;
    let hub = workspace.hub();
    let _interrupts = terminal::cancel_on(Signals::InterruptOrTerminate, cancel.clone());
    let progress = |progress: mcp_core::rmcp::model::ProgressNotificationParam| {
        status.show(&progress.message.unwrap_or(progress.progress.to_string()))
    };
    let result = cancel.run_until_cancelled(hub.call_with_progress(tool, arguments, progress)).await;
    status.hide();
    hub.close().await;
    let result = match result {
        None => return Ok(INTERRUPTED),
        Some(Err(error @ ClientError::UnknownTool(_))) => bail!("{error}; `agent-host tools` lists them"),
        Some(result) => result?,
    };
    let failed = result.is_error == Some(true);
    if format == Format::Json {
        print_json(&serde_json::to_value(&result)?);
        return Ok(failed.into());
    }
    for block in &result.content {
        let text = if let ContentBlock::Text(text) = block { text.text.clone() } else { serde_json::to_string(block)? };
        if failed { complain(&text) } else { print(&text) }
    }
    result.structured_content.iter().filter(|_| result.content.is_empty()).for_each(print_json);
    Ok(failed.into())
}

pub async fn login(host: &Host, server: &str) -> Result<u8> {
    let open = |url: &str| {
        complain(&format!("Sign in at this address:\n{url}"));
        terminal::open_in_browser(url);
    };
    host.login(&front::here()?, server, Login::new("agent-host", open)).await?;
    print(&format!("{server} is ready to use."));
    Ok(0)
}

pub async fn download(host: &Host, status: &Status) -> Result<u8> {
    let path = host.download().await?;
    status.hide();
    if let Some(path) = path {
        print(&path.to_string_lossy());
    }
    Ok(0)
}
