//! The commands that run no model: `tools`, `call`, `doctor`, `login` and `download`.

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

fn advice(server: &str, error: &ClientError) -> String {
    match error {
        ClientError::Config { .. } => "Correct the entry, or set the variable that it names.".into(),
        ClientError::Unauthorized { .. } => {
            format!("Run `agent-host login {server}` with the same config, or check the token in its headers.")
        }
        ClientError::Start { .. } => {
            "Run its command by hand, or open its URL, and check that it is installed and running.".into()
        }
        _ => "Look at the server's own log, or run again with RUST_LOG=debug.".into(),
    }
}

pub async fn doctor(host: &Host, format: Format) -> Result<u8> {
    let workspace = host.workspace(&front::here()?).await?;
    let hub = workspace.hub();
    let mut reports = Vec::new();
    for server in hub.status() {
        let name = &server.name;
        let mut warnings = server.warnings;
        let tools: Vec<_> = hub.tools().into_iter().filter(|tool| tool.server == *name).collect();
        let offers = server.info.as_ref().map(|info| &info.capabilities);
        let (has_resources, has_prompts) =
            offers.map_or((false, false), |offers| (offers.resources.is_some(), offers.prompts.is_some()));
        if has_prompts && let Err(error) = hub.prompts(name).await {
            warnings.push(format!("its prompts cannot be listed: {error}"));
        }
        if tools.iter().any(|tool| !tool.trusted) {
            warnings.push("every call will ask first, since it is remote. Add \"trust\": true to its entry to believe its read-only marks".into());
        }
        let protocol = server.info.as_ref().map(|info| info.protocol_version.to_string());
        if format == Format::Text {
            let extras = [(has_resources, ", resources"), (has_prompts, ", prompts")]
                .map(|(has, name)| if has { name } else { "" })
                .concat();
            print(&match &server.error {
                None => format!(
                    "ok      {name}: {}, protocol {}, {} tools{extras}",
                    server.transport.unwrap_or_default(),
                    protocol.as_deref().unwrap_or_default(),
                    tools.len()
                ),
                Some(error) => format!(
                    "FAILED  {}\n        {}",
                    error.to_string().replace('\n', "\n        "),
                    advice(name, error)
                ),
            });
            warnings.iter().for_each(|warning| print(&format!("        note: {warning}")));
        }
        reports.push(json!({
            "server": name, "ok": server.error.is_none(), "transport": server.transport, "protocol": protocol, "tools": tools.len(),
            "error": server.error.as_ref().map(ToString::to_string), "advice": server.error.as_ref().map(|error| advice(name, error)), "warnings": warnings,
        }));
    }
    hub.close().await;
    let failed = reports.iter().any(|report| report["ok"] == false);
    if format == Format::Json {
        print_json(&reports.into());
    } else if reports.is_empty() {
        print("The config names no server that is enabled.");
    }
    Ok(failed.into())
}

/// Opens only web addresses, and passes each as one argument with no shell.
fn open_in_browser(url: &str) {
    complain(&format!("Sign in at this address:\n{url}"));
    let (program, arguments): (_, &[&str]) = match std::env::var("BROWSER") {
        Ok(browser) if !browser.is_empty() => (browser, &[]),
        _ if cfg!(target_os = "macos") => ("open".into(), &[]),
        _ if cfg!(windows) => ("rundll32".into(), &["url.dll,FileProtocolHandler"]),
        _ => ("xdg-open".into(), &[]),
    };
    if url.starts_with("https://") || url.starts_with("http://") {
        let quiet = std::process::Stdio::null;
        // Without a browser the user follows the printed address.
        let _ = std::process::Command::new(program)
            .args(arguments)
            .arg(url)
            .stdin(quiet())
            .stdout(quiet())
            .stderr(quiet())
            .spawn();
    }
}

pub async fn login(host: &Host, server: &str) -> Result<u8> {
    host.login(&front::here()?, server, Login::new("agent-host", open_in_browser)).await?;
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
