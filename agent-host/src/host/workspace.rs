//! A folder, and the servers that run for it.

use std::path::{Path, PathBuf};

use fs_server::FsServer;
use fs_server::watch::Watcher;
use mcp_core::{Config, Hub, ServerSpec};

use super::settings::Settings;
use crate::conversation::past;
use crate::conversation::undo::Journals;
use crate::error::Result;
use crate::event::Reporter;
use crate::{CancellationToken, Conversation, History, Permissions, Shell, Undo};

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

/// What lets other programs work in the folder, and their work be undone.
pub(super) fn shell_and_watch(settings: &Settings, folder: &Path) -> Result<(Option<Shell>, Option<Watcher>)> {
    let base = settings.base(folder);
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

/// A server that a config or the settings name.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ListedServer {
    /// Its name.
    pub name: String,
    /// The config that has it. There is none if it is in the settings themselves.
    pub config: Option<PathBuf>,
    /// False if the settings switch it off.
    pub is_enabled: bool,
}

/// Those of a file that cannot be read are left out.
pub(super) fn listed(settings: &Settings, folder: &Path) -> Vec<ListedServer> {
    let mut listed = Vec::<ListedServer>::new();
    for path in settings.configs.iter().chain(settings.has_servers.then_some(&settings.path)) {
        for server in Config::load_for(path, folder).unwrap_or_default().servers() {
            let name = server.name().to_owned();
            listed.retain(|earlier| earlier.name != name);
            let is_enabled = !settings.disabled_servers.contains(&name);
            listed.push(ListedServer { name, config: (*path != settings.path).then(|| path.clone()), is_enabled });
        }
    }
    listed
}

/// The servers for `folder`, and the built-in one among them.
pub(super) fn servers(
    settings: &Settings,
    folder: &Path,
    configs: &[PathBuf],
    further: &Config,
) -> Result<(Config, Option<FsServer>)> {
    let mut config = Config::default();
    for path in configs.iter().chain(settings.has_servers.then_some(&settings.path)) {
        config.merge(Config::load_for(path, folder)?);
    }
    let is_on = |server: &&ServerSpec| !settings.disabled_servers.iter().any(|name| name == server.name());
    let mut config: Config = config.servers().iter().filter(is_on).cloned().collect();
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

    /// Goes by those of an earlier workspace of the same folder, so that what was allowed for now still is.
    pub fn set_permissions(&mut self, permissions: Permissions) {
        self.permissions = permissions;
    }

    /// Has the built-in file tools read the unsaved text in `editor`, and save it before they change its file.
    pub fn set_editor(&self, editor: std::sync::Arc<dyn crate::Editor>) {
        self.files.iter().for_each(|files| files.set_editor(editor.clone()));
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

    /// Undoes the file changes of one [turn](Conversation::turns), newest first. It needs no model.
    pub async fn undo_turn(
        &self,
        conversation: &mut Conversation,
        history: &History,
        number: usize,
    ) -> Result<Vec<Undo>> {
        self.revert(conversation, (history, number), false).await
    }

    /// Makes the changes of a turn again that have been undone.
    pub async fn redo_turn(
        &self,
        conversation: &mut Conversation,
        history: &History,
        number: usize,
    ) -> Result<Vec<Undo>> {
        self.revert(conversation, (history, number), true).await
    }

    async fn revert(
        &self,
        conversation: &mut Conversation,
        turn: (&History, usize),
        is_redo: bool,
    ) -> Result<Vec<Undo>> {
        let cancel = CancellationToken::new();
        let reporter = Reporter::new(&|_| {}, &cancel);
        let journals = Journals { hub: &self.hub, watch: self.watch.as_ref() };
        let reports = past::revert(journals, conversation, turn, is_redo, &reporter).await;
        conversation.save(&reporter).await.and(reports)
    }

    /// Whether its only server is the built-in one for files, which sends nothing anywhere.
    pub fn has_only_files(&self) -> bool {
        self.files.is_some() && self.hub.status().len() == 1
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
