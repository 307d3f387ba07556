//! One of the editor's sessions.

use std::sync::Arc;

use agent_client_protocol::v1::schema::*;
use agent_host::{CancellationToken, Conversation, Host, Outcome, Session, StopReason as Stop, Undo};
use parking_lot::Mutex;

use super::approve::EditorApprover;
use super::content::Said;
use super::updates::Updates;
use super::wire::{Connection, Reply, failed};

const COMMANDS: [(&str, &str); 4] = [
    ("plan", "Work towards a goal in steps"),
    ("undo", "Take back the last turn's file changes"),
    ("redo", "Make the changes again that were undone"),
    ("compact", "Replace the conversation so far with a summary"),
];

pub struct Open {
    session: tokio::sync::Mutex<Session>,
    updates: Arc<Updates>,
    /// Stops the prompts that have come so far.
    work: Mutex<CancellationToken>,
    /// Stops the reading ahead.
    idle: CancellationToken,
    /// What the user is told with the first answer, since an editor shows nothing before that.
    notes: Mutex<Vec<String>>,
}

impl Open {
    pub fn new(host: &Host, mut session: Session, connection: Connection) -> Self {
        let id = SessionId::new(session.conversation.future_id().unwrap_or_default());
        let updates = Arc::new(Updates::new(connection, id, session.workspace.base().to_owned()));
        host.set_approver(&mut session, Arc::new(EditorApprover(updates.clone())));
        let project = session.agent.project();
        let read = project.files().iter().map(|file| format!("Instructions: {}", file.display()));
        let failures =
            session.workspace.hub().status().into_iter().filter_map(|server| Some(server.error?.to_string()));
        let notes = read.chain(project.warnings().iter().cloned()).chain(failures).collect::<Vec<_>>();
        Self {
            session: session.into(),
            updates,
            work: Mutex::default(),
            idle: CancellationToken::new(),
            notes: notes.into(),
        }
    }

    pub fn id(&self) -> &SessionId {
        &self.updates.id
    }

    /// Tells the editor of the commands, and has the model read ahead while the user types.
    pub async fn greet(&self) {
        let session = self.session.lock().await;
        let skills =
            session.agent.project().skills().iter().map(|skill| (skill.name.as_str(), skill.description.as_str()));
        let commands = COMMANDS.into_iter().chain(skills).map(|(name, description)| {
            let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("what to do"));
            AvailableCommand::new(name, description)
                .input((!matches!(name, "undo" | "redo" | "compact")).then_some(input))
        });
        self.updates.send(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect())));
        if session.conversation.id().is_none() {
            self.idle.run_until_cancelled(session.agent.read_ahead()).await;
        }
    }

    /// Stops its work, and tells whether nothing has been said in it, so that it is not stored.
    pub async fn is_blank(&self) -> bool {
        self.idle.cancel();
        self.cancel();
        self.session.lock().await.conversation.id().is_none()
    }

    pub async fn replay(&self) {
        self.updates.replay(&self.session.lock().await.conversation);
    }

    pub fn next_work(&self) -> CancellationToken {
        self.idle.cancel();
        self.work.lock().clone()
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *self.work.lock()).cancel();
    }

    /// Ends its work and its servers, and lets go of the stored conversation.
    pub async fn close(&self) {
        self.idle.cancel();
        self.cancel();
        let mut session = self.session.lock().await;
        session.conversation = Conversation::new();
        session.workspace.close().await;
    }

    pub async fn prompt(&self, blocks: Vec<ContentBlock>, cancel: &CancellationToken) -> Reply<StopReason> {
        let Some(mut session) = cancel.run_until_cancelled(self.session.lock()).await else {
            return Ok(StopReason::Cancelled);
        };
        let Session { agent, conversation, workspace, .. } = &mut *session;
        let Some(said) = cancel.run_until_cancelled(Said::read(blocks, workspace)).await else {
            return Ok(StopReason::Cancelled);
        };
        let said = said?;
        std::mem::take(&mut *self.notes.lock()).iter().for_each(|note| self.updates.note(note));
        let events = |event| self.updates.show(event);
        let (word, rest) = said.text.trim().split_once(char::is_whitespace).unwrap_or((said.text.trim(), ""));
        let skill = agent.project().skills().iter().find(|skill| word.strip_prefix('/') == Some(&skill.name));
        let outcome = match (word, skill) {
            ("/undo", _) => return self.report("undo", agent.undo(conversation, cancel).await),
            ("/redo", _) => return self.report("redo", agent.redo(conversation, cancel).await),
            ("/compact", _) => {
                let text = match agent.compact(conversation, &events, cancel).await {
                    _ if cancel.is_cancelled() => return Ok(StopReason::Cancelled),
                    outcome => {
                        if outcome.map_err(failed)? {
                            "The conversation is summarised."
                        } else {
                            "There is nothing to summarise."
                        }
                    }
                };
                self.updates.note(text);
                return Ok(StopReason::EndTurn);
            }
            ("/plan", _) if rest.is_empty() => agent.resume_plan(conversation, &events, cancel).await,
            ("/plan", _) => agent.plan(conversation, said.prompt(rest), &events, cancel).await,
            (_, Some(skill)) => {
                let prompt = said.prompt(&said.text).attach(skill.instructions().map_err(failed)?);
                agent.run(conversation, prompt, &events, cancel).await
            }
            _ => agent.run(conversation, said.prompt(&said.text), &events, cancel).await,
        };
        self.finish(&outcome, cancel)
    }

    fn report(&self, verb: &str, reports: Result<Vec<Undo>, agent_host::Error>) -> Reply<StopReason> {
        let reports = reports.map_err(failed)?;
        reports.is_empty().then(|| self.updates.note(&format!("There is nothing to {verb}.")));
        reports
            .iter()
            .filter(|report| !report.undone || !report.left.is_empty())
            .for_each(|report| self.updates.note(&report.text));
        self.updates.list_changes(&reports.into_iter().flat_map(|report| report.changes).collect::<Vec<_>>());
        Ok(StopReason::EndTurn)
    }

    fn finish(&self, outcome: &Outcome, cancel: &CancellationToken) -> Reply<StopReason> {
        self.updates.finish(outcome);
        match outcome.stop_reason {
            _ if cancel.is_cancelled() => Ok(StopReason::Cancelled),
            Stop::Answered => Ok(StopReason::EndTurn),
            Stop::Interrupted => Ok(StopReason::Cancelled),
            Stop::Length => Ok(StopReason::MaxTokens),
            Stop::MaxSteps => Ok(StopReason::MaxTurnRequests),
            Stop::Blocked => {
                outcome.error.iter().for_each(|why| self.updates.note(why));
                Ok(StopReason::EndTurn)
            }
            _ => Err(failed(outcome.error.as_deref().unwrap_or("it failed"))),
        }
    }
}
