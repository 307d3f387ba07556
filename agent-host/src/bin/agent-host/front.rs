//! The host, tied to this terminal.

use std::path::PathBuf;
use std::sync::Arc;

use agent_host::{Attachment, Host, HostBuilder, Options, Startup};
use anyhow::{Context, Result};

use crate::terminal::{Asker, Status, complain};

/// The folder that the command was started in.
pub fn here() -> Result<PathBuf> {
    std::env::current_dir().context("the current folder cannot be read")
}

/// Shows a step of the start on the status line, or above it.
pub fn show(step: &Startup, status: &Status) {
    match step {
        Startup::Downloading { name, done, total, .. } => status.download(name, *done, *total),
        Startup::Warning(text) => status.above(|| complain(&format!("agent-host: {text}"))),
        Startup::Instructions(files) => {
            let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
            status.above(|| complain(&format!("Instructions: {}", names.join(", "))));
        }
        Startup::Picked { name, memory_bytes, .. } => status.above(|| {
            let file = name.rsplit(':').next().unwrap_or_default();
            let memory = indicatif::HumanBytes(*memory_bytes);
            complain(&format!(
                "No model is set. {file} suits this machine's {memory} of memory; --model or --base-url picks another."
            ));
        }),
        _ => status.show("loading the model"),
    }
}

/// A host that reports on `status`, and asks `asker`.
pub fn builder(options: Options, status: &Status, asker: Option<&Asker>) -> HostBuilder {
    let status = status.clone();
    let builder = Host::builder(options).on_startup(move |step| show(&step, &status));
    match asker {
        Some(asker) => builder.approver(Arc::new(asker.clone())).handler(asker.clone()).commands(),
        None => builder,
    }
}

/// Reads the files of `--attach`.
pub async fn attachments(paths: &[PathBuf]) -> Result<Vec<Attachment>> {
    let paths = paths.to_vec();
    let read =
        move || paths.iter().map(|path| Attachment::read(&plumbing::home::expand(path))).collect::<Result<_, _>>();
    Ok(tokio::task::spawn_blocking(read).await??)
}
