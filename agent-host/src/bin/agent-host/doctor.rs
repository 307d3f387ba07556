//! `doctor`: what works, and what to do about the rest.

use crate::front;
use crate::terminal::{Format, print, print_json};
use agent_host::Host;
use anyhow::Result;
use mcp_core::ClientError;
use serde_json::json;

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
    if format == Format::Text && reports.is_empty() {
        print("The config names no server that is enabled.");
    }
    let model = host.check_model().await.map_err(|error| error.to_string());
    reports.push(json!({
        "server": "", "ok": model.is_ok(), "transport": "", "protocol": "", "tools": 0,
        "error": model.as_ref().err(), "advice": null, "warnings": [], "model": model.as_ref().ok(),
    }));
    let failed = reports.iter().any(|report| report["ok"] == false);
    match model {
        _ if format == Format::Json => print_json(&reports.into()),
        Ok(state) => print(&format!("ok      model: {state}")),
        Err(error) => print(&format!(
            "FAILED  model: {error}\n        Check --model, --base-url and --api-key-env, or the settings."
        )),
    }
    Ok(failed.into())
}
