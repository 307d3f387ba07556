//! Starting the servers that the settings name.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agent_host::{Agent, Conversation, Memory, Sessions};
use anyhow::{Context, Result, bail};
use fs_server::FsServer;
use mcp_core::{Config, Hub, HubBuilder, ServerSpec};

use crate::models;
use crate::settings::{BuiltInFiles, Settings};
use crate::terminal::{Asker, Status, complain};

pub fn config(settings: &Settings) -> Result<Config> {
    let (flags, mut config) = (&settings.flags, Config::default());
    let of_apps = flags.from.iter().map(|app| app.config_path().context("the home folder is unknown; set HOME"));
    let paths: Vec<_> = of_apps.chain(flags.config.iter().cloned().map(Ok)).collect::<Result<_>>()?;
    for path in &paths {
        config.extend(Config::load(path)?.servers().iter().cloned());
    }
    let folders = if paths.is_empty() && flags.dir.is_empty() { vec![PathBuf::from(".")] } else { flags.dir.clone() };
    if !folders.is_empty() {
        let builder = folders.iter().fold(FsServer::builder(), |builder, folder| {
            match folder.to_str().and_then(|text| text.strip_suffix(":ro")) {
                Some(folder) => builder.read_only_folder(folder),
                None => builder.folder(folder),
            }
        });
        let is_free = |name: &String| config.servers().iter().all(|server| server.name() != name);
        let name = std::iter::once("files".to_owned())
            .chain((2..).map(|number| format!("files{number}")))
            .find(is_free)
            .unwrap_or_default();
        let files = builder.build()?;
        settings.files.get_or_init(|| BuiltInFiles(files.clone()));
        config.extend([ServerSpec::embedded(name, files)]);
    }
    Ok(config)
}

pub fn hub_builder(settings: &Settings, asker: Option<&Asker>) -> Result<HubBuilder> {
    let mut builder = Hub::builder().token_dir(settings.data_folder()?.join("tokens"));
    if let Some(seconds) = settings.flags.tool_timeout.or(settings.file.tool_timeout) {
        builder = builder.call_timeout(Duration::from_secs(seconds));
    }
    Ok(asker.cloned().into_iter().fold(builder, HubBuilder::handler))
}

/// Connects, and reports each server that failed. Returns whether any did.
pub async fn connect(
    settings: &Settings,
    config: &Config,
    asker: Option<&Asker>,
    status: &Status,
) -> Result<(Hub, bool)> {
    let (hub, mut failed) = (hub_builder(settings, asker)?.connect(config).await, false);
    for server in hub.status() {
        failed |= server.error.is_some();
        let warnings = server.warnings.iter().map(|warning| format!("server `{}`: {warning}", server.name));
        server
            .error
            .iter()
            .map(ToString::to_string)
            .chain(warnings)
            .for_each(|line| status.above(|| complain(&format!("agent-host: {line}"))));
    }
    Ok((hub, failed))
}

/// All that `run`, `plan` and `chat` work with.
pub struct Host {
    pub agent: Agent,
    pub hub: Hub,
    pub sessions: Sessions,
    pub memory: Option<Memory>,
}

impl Host {
    /// Starts the servers and loads the models at the same time.
    pub async fn start(settings: &Settings, asker: Option<&Asker>, status: &Status) -> Result<(Self, Conversation)> {
        let (config, sessions) = (config(settings)?, Sessions::open(&settings.data_folder()?)?);
        let conversation = conversation(settings, &sessions)?;
        status.show("starting");
        let models = async {
            let model = models::chat_model(settings, None, status).await?;
            anyhow::Ok((
                model,
                if settings.uses_memory() { Some(models::memory(settings, status).await?) } else { None },
            ))
        };
        let started = tokio::try_join!(connect(settings, &config, asker, status), models);
        status.hide();
        let ((hub, _), (model, memory)) = started?;
        if !config.servers().is_empty() && hub.status().iter().all(|server| server.error.is_some()) {
            bail!("no server started; `agent-host doctor` says more");
        }
        let mut builder = settings.agent(model, hub.clone());
        builder = memory.clone().into_iter().fold(builder, agent_host::AgentBuilder::memory);
        builder = asker.into_iter().fold(builder, |builder, asker| builder.approver(Arc::new(asker.clone())));
        Ok((Self { agent: builder.build(), hub, sessions, memory }, conversation))
    }
}

fn conversation(settings: &Settings, sessions: &Sessions) -> Result<Conversation> {
    if settings.flags.go_on {
        let (all, here) = (sessions.list()?, std::env::current_dir()?);
        let latest = all.iter().find(|session| session.folder.to_string_lossy() == here.to_string_lossy());
        let latest = latest
            .context("this folder has no conversation to continue; `agent-host sessions` lists others, for --resume")?;
        return Ok(sessions.resume(&latest.id)?);
    }
    Ok(settings.flags.resume.as_ref().map_or_else(|| Ok(sessions.start()), |id| sessions.resume(id))?)
}
