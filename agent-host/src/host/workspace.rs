//! A folder, and the servers that run for it.

use std::path::{Path, PathBuf};

use fs_server::FsServer;
use fs_server::watch::Watcher;
use mcp_core::{Config, Hub, ServerSpec};

use super::settings::Settings;
use crate::error::Result;
use crate::{Permissions, Shell};

/// The host scales a picture down itself, so its own file tools may read a whole photo.
const MEDIA_BYTES: u64 = 64 << 20;

/// A folder, and the servers that were started for it. Several conversations can share one.
pub struct Workspace {
    pub(super) folder: PathBuf,
    pub(super) base: PathBuf,
    pub(super) hub: Hub,
    pub(super) files: Option<FsServer>,
    /// The config files that its servers came from.
    pub(super) configs: Vec<PathBuf>,
    /// The servers that the front end has added.
    pub(super) further: Config,
    pub(super) permissions: Permissions,
    /// There is none where a part of the folder is read-only.
    pub(super) shell: Option<Shell>,
    pub(super) watch: Option<Watcher>,
}

/// Where the model's paths start: the first folder of the file tools, or else the conversation's.
pub(super) fn base(settings: &Settings, folder: &Path) -> PathBuf {
    settings.folders.first().map_or(folder.to_owned(), |first| folder.join(&first.path).components().collect())
}

/// What lets other programs work in the folder, and their work be undone.
pub(super) fn shell_and_watch(settings: &Settings, folder: &Path) -> Result<(Option<Shell>, Option<Watcher>)> {
    let base = base(settings, folder);
    let Ok(mut shell) = Shell::new(&base) else { return Ok((None, None)) };
    shell.set_network(settings.command_network);
    shell.variables.clone_from(&settings.command_variables);
    shell.readable = settings.command_folders.iter().map(|path| folder.join(plumbing::home::expand(path))).collect();
    shell.private = vec![settings.data_folder()?, settings.path.clone()];
    let is_inside =
        |path: &Path| dunce::canonicalize(folder.join(path)).is_ok_and(|real| real.starts_with(shell.folder()));
    let is_protected = settings.folders.iter().any(|allowed| allowed.is_read_only && is_inside(&allowed.path));
    let watch = Watcher::new(shell.folder(), shell.private.clone(), &settings.hidden).ok();
    if let Some(Err(error)) = watch.as_ref().map(Watcher::repair) {
        tracing::warn!("{error}");
    }
    Ok(((!is_protected).then_some(shell), watch))
}

/// The servers for `folder`, and the built-in one among them.
pub(super) fn servers(
    settings: &Settings,
    folder: &Path,
    configs: &[PathBuf],
    further: &Config,
) -> Result<(Config, Option<FsServer>)> {
    let mut config = Config::default();
    for path in configs {
        config.merge(Config::load_for(path, folder)?);
    }
    config.merge(further.clone());
    if settings.folders.is_empty() {
        return Ok((config, None));
    }
    // The host asks before each write to git's hooks.
    let builder = FsServer::builder().media_bytes(MEDIA_BYTES).allow_git_hooks(true);
    let mut builder = settings.hidden.iter().fold(builder, |builder, glob| builder.deny(glob));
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

    /// Where the model's paths and commands start: the first folder of the file tools, or else [`Self::folder`].
    pub fn base(&self) -> &Path {
        &self.base
    }

    /// Its servers.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// The config files that its servers came from.
    pub fn configs(&self) -> &[PathBuf] {
        &self.configs
    }

    /// What runs here without a question.
    pub fn permissions(&self) -> &Permissions {
        &self.permissions
    }

    /// Where the model's commands run.
    pub fn shell(&self) -> Option<&Shell> {
        self.shell.as_ref()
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
