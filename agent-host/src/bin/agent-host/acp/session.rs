//! One of the editor's sessions. It is answered at once, and starts its servers and its model meanwhile.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use agent_client_protocol::v1::schema::*;
use agent_host::{CancellationToken, Conversation, Host, Permissions, Session, Sessions, Start};
use mcp_core::Config;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::approve::EditorApprover;
use super::buffers::Buffers;
use super::content::Said;
use super::elicit::Elicitor;
use super::options::Choices;
use super::turn;
use super::updates::Updates;
use super::wire::{Connection, Reply, failed};

/// What all the sessions have.
pub struct Common {
    pub host: Host,
    pub store: Sessions,
    pub editor: Mutex<ClientCapabilities>,
    /// How far a model's download is, whichever session waits for it.
    pub startup: watch::Receiver<String>,
}

enum State {
    /// It has no servers and no agent, and other programs may go on with its conversation.
    Asleep(Box<Conversation>),
    /// With the model that it has.
    Awake(Box<Session>, Option<String>),
    Closed,
}

pub struct Open {
    common: Arc<Common>,
    /// Its servers' questions go to this session.
    host: Host,
    folder: PathBuf,
    servers: Config,
    updates: Arc<Updates>,
    state: tokio::sync::Mutex<State>,
    choices: Mutex<Choices>,
    /// What the user has allowed in it, which outlasts a sleep.
    permissions: Mutex<Option<Permissions>>,
    pub last_used: Mutex<Instant>,
    /// Stops the prompts that have come so far.
    work: Mutex<CancellationToken>,
    /// Stops the start that nobody waits for yet.
    starting: Mutex<CancellationToken>,
    /// Stops the reading ahead.
    idle: CancellationToken,
    /// What the user is told with the first answer, since an editor may show nothing before that.
    notes: Mutex<Vec<String>>,
}

impl Open {
    pub fn new(
        common: Arc<Common>,
        folder: PathBuf,
        servers: Config,
        conversation: Conversation,
        connection: Connection,
    ) -> Self {
        let id = SessionId::new(conversation.future_id().unwrap_or_default());
        let updates = Arc::new(Updates::new(connection, id, common.host.settings().base(&folder)));
        let elicitor = Elicitor { updates: updates.clone(), modes: common.editor.lock().elicitation.clone() };
        Self {
            host: common.host.with_handler(elicitor),
            choices: Choices::new(common.host.settings()).into(),
            common,
            folder,
            servers,
            updates,
            state: State::Asleep(conversation.into()).into(),
            permissions: Mutex::default(),
            last_used: Instant::now().into(),
            work: Mutex::default(),
            starting: Mutex::default(),
            idle: CancellationToken::new(),
            notes: Mutex::default(),
        }
    }

    pub fn id(&self) -> &SessionId {
        &self.updates.id
    }

    pub fn options(&self) -> Vec<SessionConfigOption> {
        self.choices.lock().options(self.host.settings())
    }

    /// It counts from the next prompt on.
    pub fn set_option(&self, request: &SetSessionConfigOptionRequest) -> Reply<()> {
        let mut choices = self.choices.lock();
        let earlier = choices.model.clone();
        choices.set(self.host.settings(), request)?;
        if choices.model != earlier {
            std::mem::take(&mut *self.starting.lock()).cancel();
        }
        Ok(())
    }

    /// Shows the download of a model while `work` goes on.
    async fn with_progress<T>(&self, work: impl Future<Output = T>) -> T {
        let mut startup = self.common.startup.clone();
        startup.mark_unchanged();
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                Ok(()) = startup.changed() => self.updates.progress(startup.borrow().clone(), false),
            }
        }
    }

    async fn open(&self, model: Option<&str>) -> Result<Session, agent_host::Error> {
        let mut session =
            self.host.opening_with(model).open_with(&self.folder, Start::New, self.servers.clone()).await?;
        self.host.set_approver(&mut session, Arc::new(EditorApprover(self.updates.clone())));
        let earlier = self.permissions.lock().clone();
        match earlier {
            Some(permissions) => self.host.set_permissions(&mut session, permissions),
            None => *self.permissions.lock() = Some(session.workspace.permissions().clone()),
        }
        let files = self.common.editor.lock().fs.clone();
        if files.read_text_file {
            session.workspace.set_editor(Arc::new(Buffers::new(
                self.updates.clone(),
                &self.folder,
                files.write_text_file,
            )));
        }
        let project = session.agent.project();
        let read = project.files().iter().map(|file| format!("Instructions: {}", file.display()));
        let failures =
            session.workspace.hub().status().into_iter().filter_map(|server| Some(server.error?.to_string()));
        let device = session.agent.device().and_then(|device| device.warning());
        *self.notes.lock() = read.chain(project.warnings().iter().cloned()).chain(failures).chain(device).collect();
        self.updates.send(turn::commands(&session));
        Ok(session)
    }

    /// The session, with what the user has chosen. It may be dropped at any time.
    async fn awake<'a>(&self, state: &'a mut State) -> Reply<&'a mut Session> {
        let Choices { model: wanted, has_network } = self.choices.lock().clone();
        if let State::Asleep(conversation) = state {
            let mut session = self.open(wanted.as_deref()).await.map_err(failed)?;
            if conversation.id().is_some() {
                self.common.store.hold(conversation).map_err(failed)?;
            }
            session.conversation = std::mem::take(conversation);
            *state = State::Awake(session.into(), wanted.clone());
        }
        let State::Awake(session, model) = state else { return Err(failed("the session is closed")) };
        if *model != wanted {
            let name = wanted.as_deref().unwrap_or(self.host.settings().model_name());
            self.host.switch_model(session, name).await.map_err(failed)?;
            *model = wanted;
        }
        session.workspace.shell().iter().for_each(|shell| shell.set_network(has_network));
        Ok(session)
    }

    /// Gets ready while the user types. If that fails, the first prompt tries again and tells why.
    pub async fn start(&self) {
        let starting = self.starting.lock().clone();
        let Some(mut state) = starting.run_until_cancelled(self.state.lock()).await else { return };
        let session = starting.run_until_cancelled(self.with_progress(self.awake(&mut state))).await;
        self.updates.end_progress(matches!(session, Some(Ok(_))));
        if let Some(Ok(session)) = session
            && !session.conversation.has_begun_work()
        {
            starting.run_until_cancelled(self.idle.run_until_cancelled(session.agent.read_ahead())).await;
        }
    }

    /// Whether it has servers, or is starting them.
    pub fn is_awake(&self) -> bool {
        self.state.try_lock().map_or(true, |state| matches!(*state, State::Awake(..)))
    }

    /// Frees its servers and files, unless it is at work. Its next prompt wakes it.
    pub async fn sleep(&self) {
        std::mem::take(&mut *self.starting.lock()).cancel();
        // A start lets go as soon as it runs again.
        tokio::task::yield_now().await;
        let Ok(mut state) = self.state.try_lock() else { return };
        if let State::Awake(session, _) = &mut *state {
            session.workspace.close().await;
            *state = State::Asleep(std::mem::take(&mut session.conversation).into());
        }
        if let State::Asleep(conversation) = &mut *state {
            conversation.release();
        }
    }

    /// Ends its work and its servers. Gives its conversation, which is stored only if something has been said in it.
    pub async fn close(&self) -> Option<Conversation> {
        self.starting.lock().cancel();
        self.cancel();
        match std::mem::replace(&mut *self.state.lock().await, State::Closed) {
            State::Awake(mut session, _) => {
                session.workspace.close().await;
                Some(std::mem::take(&mut session.conversation))
            }
            State::Asleep(conversation) => Some(*conversation),
            State::Closed => None,
        }
    }

    pub async fn replay(&self) {
        if let State::Asleep(conversation) = &*self.state.lock().await {
            self.updates.replay(conversation);
        }
    }

    pub fn next_work(&self) -> CancellationToken {
        self.idle.cancel();
        *self.last_used.lock() = Instant::now();
        self.work.lock().clone()
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *self.work.lock()).cancel();
    }

    pub async fn prompt(&self, blocks: Vec<ContentBlock>, cancel: &CancellationToken) -> Reply<StopReason> {
        let Some(mut state) = cancel.run_until_cancelled(self.state.lock()).await else {
            return Ok(StopReason::Cancelled);
        };
        let work = async {
            let ready = async {
                let session = self.awake(&mut state).await?;
                Reply::Ok((Said::read(blocks, &session.workspace).await?, session))
            };
            let Some((said, session)) = cancel.run_until_cancelled(ready).await.transpose()? else {
                return Ok(StopReason::Cancelled);
            };
            self.updates.end_progress(true);
            std::mem::take(&mut *self.notes.lock()).iter().for_each(|note| self.updates.note(note));
            turn::take(session, said, &self.updates, cancel).await
        };
        let ending = self.with_progress(Box::pin(work)).await;
        self.updates.end_progress(ending.is_ok() && !cancel.is_cancelled());
        ending
    }
}
