//! A conversation with its agent and servers, and changing those while it goes on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use llm_backend::{Location, Model};
use mcp_core::{Config, Hub};
use tokio_util::sync::CancellationToken;

use super::settings::Choice;
use super::{Host, Workspace, absolute};
use crate::error::{Error, Result};
use crate::{Agent, Approver, Conversation, Permissions};

/// Which conversation to open.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Start {
    /// A new one.
    New,
    /// The folder's latest.
    Latest,
    /// The one whose id starts so.
    Stored(String),
}

/// A conversation, with all that it needs to go on.
#[non_exhaustive]
pub struct Session {
    /// The agent to run it with.
    pub agent: Agent,
    /// It is stored as it happens.
    pub conversation: Conversation,
    /// Its folder and servers.
    pub workspace: Workspace,
    model: Arc<dyn Model>,
    choice: Choice,
    model_name: String,
    approver: Option<Arc<dyn Approver>>,
}

impl Session {
    /// Its model's file, or its name at the endpoint or in the settings.
    pub fn model_name(&self) -> &str {
        &self.model_name
    }
}

impl Host {
    /// Opens a conversation about `folder`. Its servers start while the models load and read ahead.
    pub async fn open(&self, folder: &Path, start: Start) -> Result<Session> {
        self.open_with(folder, start, Config::default()).await
    }

    /// Like [`Self::open`], with these servers beside those of the settings.
    pub async fn open_with(&self, folder: &Path, start: Start, further: Config) -> Result<Session> {
        let model = self.first_model.as_deref();
        let choice = model.map_or_else(|| self.settings.model.clone(), |name| self.settings.other_model(name));
        let model_name = model.unwrap_or(self.settings.model_name()).to_owned();
        let folder = absolute(folder)?;
        let conversation = self.conversation(&folder, start)?;
        let have_started = CancellationToken::new();
        let starting = async {
            let _started = have_started.drop_guard_ref();
            self.start_servers(&folder, &self.settings.configs, further).await
        };
        let loading = async {
            let model = self.load(model, &choice).await?;
            self.memory_if_on().await?;
            have_started.run_until_cancelled(self.read_before_servers(model.clone(), &choice)).await;
            Ok(model)
        };
        let (workspace, model) = tokio::try_join!(starting, loading)?;
        if workspace.is_down() {
            return Err(Error::NoServer);
        }
        let agent = self.builder_for(&workspace, model.clone(), &choice).await?.build();
        Ok(Session { agent, conversation, workspace, model, choice, model_name, approver: None })
    }

    async fn read_before_servers(&self, model: Arc<dyn Model>, choice: &Choice) {
        if model.location() == Location::InProcess {
            let mut builder = self.settings.apply(Agent::builder(model, Hub::connect(&Config::default()).await));
            builder.0.overrides = choice.overrides.clone().or(&builder.0.overrides);
            builder.build().read_before_servers().await;
        }
    }

    /// Opens a conversation to go on with it in `folder`, and starts nothing.
    pub fn conversation(&self, folder: &Path, start: Start) -> Result<Conversation> {
        let sessions = self.sessions()?;
        match start {
            Start::New => Ok(sessions.start(folder)),
            Start::Stored(id) => sessions.resume(&id, folder),
            Start::Latest => {
                let none =
                    "this folder has no conversation to continue; `agent-host sessions` lists others, for --resume";
                sessions.resume(&sessions.latest(folder)?.ok_or_else(|| Error::Invalid(none.into()))?.id, folder)
            }
        }
    }

    async fn rebuild(&self, session: &mut Session) -> Result<()> {
        let builder = self.builder_for(&session.workspace, session.model.clone(), &session.choice).await?;
        session.agent =
            session.approver.iter().fold(builder, |builder, approver| builder.approver(approver.clone())).build();
        session.conversation.unsettle();
        Ok(())
    }

    /// Has this session's agent ask `approver`, in place of the host's own.
    pub fn set_approver(&self, session: &mut Session, approver: Arc<dyn Approver>) {
        session.agent.0.approver = Some(approver.clone());
        session.approver = Some(approver);
    }

    /// Has a session go by the permissions of an earlier one in the same folder, so that what was allowed for now still is.
    pub fn set_permissions(&self, session: &mut Session, permissions: Permissions) {
        session.agent.0.permissions = permissions.clone();
        session.workspace.set_permissions(permissions);
    }

    /// Goes on with another model: a name from the settings, a GGUF, or another model of the same endpoint. If that
    /// cannot be loaded, nothing changes.
    pub async fn switch_model(&self, session: &mut Session, name: &str) -> Result<()> {
        let choice = self.settings.other_model(name);
        let model = self.load(Some(name), &choice).await?;
        model.prepare().await;
        (session.model, session.choice, session.model_name) = (model, choice, name.to_owned());
        self.rebuild(session).await?;
        // This frees the memory of an embedded model that no agent has any more.
        self.models
            .lock()
            .await
            .retain(|_, loaded| loaded.location() != Location::InProcess || Arc::strong_count(loaded) > 1);
        Ok(())
    }

    /// Reads the session's configs and `more`, and its project's instructions, and starts its servers anew. If a config
    /// cannot be read, nothing changes.
    pub async fn reload(&self, session: &mut Session, more: &[PathBuf]) -> Result<()> {
        let old = &session.workspace;
        let configs = [&old.configs[..], more].concat();
        super::workspace::servers(&self.settings, &old.folder, &configs, &old.further)?;
        // A server may hold a port or a lock that its successor needs.
        old.close().await;
        let mut new = self.start_servers(&old.folder, &configs, old.further.clone()).await?;
        new.permissions = old.permissions.clone();
        new.shell.clone_from(&old.shell);
        new.watch.clone_from(&old.watch);
        session.workspace = new;
        self.rebuild(session).await
    }
}
