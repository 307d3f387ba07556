//! The commands that need no model: `tools`, `call`, `doctor` and `login`.

use anyhow::{Context, Result, bail};
use mcp_core::rmcp::model::{ContentBlock, JsonObject};
use mcp_core::{ClientError, Config, Hub, Login};
use serde_json::json;

use crate::settings::Settings;
use crate::terminal::{self, Asker, Status, brief, complain, print, print_json};
use crate::{INTERRUPTED, Usage, servers};

async fn connect(settings: &Settings, asker: Option<&Asker>, status: &Status) -> Result<(Hub, bool)> {
    let config = servers::config(settings)?;
    status.show("starting");
    let connected = servers::connect(settings, &config, asker, status).await;
    status.hide();
    connected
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
pub async fn tools(settings: &Settings) -> Result<u8> {
    let (hub, any_failed) = connect(settings, None, &Status::new()).await?;
    if settings.flags.json {
        let row = |tool: mcp_core::HubTool| json!({"server": tool.server, "name": tool.name, "description": tool.tool.description.unwrap_or_default()});
        print_json(&hub.tools().into_iter().map(row).collect());
    } else {
        print_tools(&hub);
    }
    let none_works = any_failed && hub.status().iter().all(|server| server.error.is_some());
    hub.close().await;
    Ok(none_works.into())
}

pub async fn call(settings: &Settings, tool: &str, arguments: Option<&str>) -> Result<u8> {
    let arguments: JsonObject = serde_json::from_str(arguments.unwrap_or("{}"))
        .map_err(|error| Usage(format!("the arguments are not a JSON object: {error}")))?;
    let (status, cancel) = (Status::new(), agent_host::CancellationToken::new());
    let (hub, _) = connect(settings, Asker::if_terminal(status.clone(), cancel.clone()).as_ref(), &status).await?;
    let _interrupts = terminal::cancel_on_interrupt(cancel.clone(), true);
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
    if settings.flags.json {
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

pub async fn doctor(settings: &Settings) -> Result<u8> {
    let config = servers::config(settings)?;
    let (hub, mut reports) = (servers::hub_builder(settings, None)?.connect(&config).await, Vec::new());
    for server in hub.status() {
        let (name, mut warnings) = (&server.name, server.warnings);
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
        if !settings.flags.json {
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
    if settings.flags.json {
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

pub async fn login(settings: &Settings, server: &str) -> Result<u8> {
    let config = servers::config(settings)?;
    let spec = config.servers().iter().find(|spec| spec.name() == server);
    let spec =
        spec.with_context(|| Usage(format!("the config has no server called `{server}`; give --config or --from")))?;
    let builder = servers::hub_builder(settings, None)?.login(Login::new("agent-host", open_in_browser));
    let hub = builder.connect(&Config::from_iter([spec.clone()])).await;
    let failure = hub.status().into_iter().find_map(|status| status.error);
    hub.close().await;
    failure.map_or(Ok(()), Err)?;
    print(&format!("{server} is ready to use."));
    Ok(0)
}
