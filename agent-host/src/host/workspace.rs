//! A folder, and the servers that run for it.

use std::path::{Path, PathBuf};

use fs_server::FsServer;
use mcp_core::{Config, Hub, ServerSpec};

use super::settings::Settings;
use crate::error::Result;

/// The host scales a picture down itself, so its own file tools may read a whole photo.
const MEDIA_BYTES: u64 = 64 << 20;

/// A folder, and the servers that were started for it. Several conversations can share one.
pub struct Workspace {
    pub(super) folder: PathBuf,
    pub(super) hub: Hub,
    pub(super) files: Option<FsServer>,
}

/// The servers that the settings name for `folder`, and the built-in one among them.
pub(super) fn servers(settings: &Settings, folder: &Path) -> Result<(Config, Option<FsServer>)> {
    let mut config = Config::default();
    for path in &settings.configs {
        config.merge(Config::load_for(path, folder)?);
    }
    if settings.folders.is_empty() {
        return Ok((config, None));
    }
    let mut builder = FsServer::builder().media_bytes(MEDIA_BYTES);
    for allowed in &settings.folders {
        let path: PathBuf = folder.join(&allowed.path).components().collect();
        builder = if allowed.is_read_only { builder.read_only_folder(path) } else { builder.folder(path) };
    }
    let mut names = std::iter::once("files".to_owned()).chain((2..).map(|number| format!("files{number}")));
    let name = names.find(|name| config.servers().iter().all(|server| server.name() != name)).unwrap_or_default();
    let files = builder.build()?;
    config.extend([ServerSpec::embedded(name, files.clone())]);
    Ok((config, Some(files)))
}

impl Workspace {
    /// The folder at which relative paths start.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its servers.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// The names of the servers that are running.
    pub fn running(&self) -> Vec<String> {
        self.hub.status().into_iter().filter(|server| server.error.is_none()).map(|server| server.name).collect()
    }

    /// Whether there are servers, and none of them runs.
    pub fn is_down(&self) -> bool {
        !self.hub.status().is_empty() && self.running().is_empty()
    }

    /// Ends its servers, and waits for them to exit.
    pub async fn close(&self) {
        self.hub.close().await;
    }
}

/// Waits for a change in flight, so that an interrupt leaves no file half written.
impl Drop for Workspace {
    fn drop(&mut self) {
        if let Some(files) = &self.files {
            files.finish_changes();
        }
    }
}
