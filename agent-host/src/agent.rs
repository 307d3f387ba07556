//! An agent's settings, and what can be asked of it.

use std::sync::Arc;

use llm_backend::{Location, Model, Request, Sampling, Thinking};
use mcp_core::Hub;
use tokio_util::sync::CancellationToken;

use crate::setup::Setup;
use crate::turn::Turn;
use crate::{Approver, Conversation, Error, Event, Help, Memory, Outcome, Project, Prompt, Rules, Shell, Undo};

const SYSTEM_PROMPT: &str =
    "You are a helpful assistant. Use a tool when the request needs one, and otherwise answer directly.";
/// A small model that has not seen a result yet goes on making calls for every file that it knows of.
const MAX_CALLS: usize = 3;
const DEFAULT_MAX_TOKENS: u32 = 4096;
/// On a CPU, even a short thought takes longer than the rest of a job.
const DEFAULT_THINKING: Thinking = Thinking::Off;
pub(crate) const DEFAULT_MAX_STEPS: usize = 25;

/// A model, its tools and its rules. One agent can serve many conversations.
pub struct Agent(pub(crate) Setup);

/// Sets up an [`Agent`].
#[must_use]
pub struct AgentBuilder(pub(crate) Setup);

impl AgentBuilder {
    /// Sets the most replies in one run: 25 by default.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self(Setup { max_steps, ..self.0 })
    }

    /// Replaces the system prompt.
    pub fn system_prompt(self, text: impl Into<String>) -> Self {
        Self(Setup { system_prompt: text.into(), ..self.0 })
    }

    /// Sets which tools run unasked, and which never run.
    pub fn rules(self, rules: Rules) -> Self {
        Self(Setup { rules, ..self.0 })
    }

    /// Sets whom to ask. With nobody, a call that needs approval is refused.
    pub fn approver(self, approver: Arc<dyn Approver>) -> Self {
        Self(Setup { approver: Some(approver), ..self.0 })
    }

    /// Offers `run_command`, if there is an approver or the rules allow it by that name.
    pub fn commands(self, shell: Shell) -> Self {
        Self(Setup { shell: Some(shell), ..self.0 })
    }

    /// Gives the model a project's instructions and skills.
    pub fn project(self, project: Project) -> Self {
        Self(Setup { project, ..self.0 })
    }

    /// Recalls facts for each prompt, and learns from it afterwards.
    pub fn memory(self, memory: Memory) -> Self {
        Self(Setup { memory: Some(memory), ..self.0 })
    }

    /// Uses only these of the hub's servers.
    pub fn servers(self, names: Vec<String>) -> Self {
        Self(Setup { servers: Some(names), ..self.0 })
    }

    /// Does without one way of helping the model.
    pub fn without(mut self, help: Help) -> Self {
        self.0.withheld.push(help);
        self
    }

    /// Sets whether passages of the folder's files go with each request. By default they go only to a model on
    /// this machine.
    pub fn passages(self, passages: bool) -> Self {
        Self(Setup { passages: Some(passages), ..self.0 })
    }

    /// Sets how tokens are chosen.
    pub fn sampling(mut self, sampling: Sampling) -> Self {
        self.0.request.sampling = sampling;
        self
    }

    /// Sets how much the model may think.
    pub fn thinking(mut self, thinking: Thinking) -> Self {
        self.0.request.thinking = thinking;
        self
    }

    /// Sets the longest reply, in tokens: 4,096 by default for an embedded model.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.0.request.max_tokens = Some(tokens);
        self
    }

    /// The agent.
    pub fn build(mut self) -> Agent {
        let request = &mut self.0.request;
        request.stop_loops = true;
        // An endpoint has its own bounds, and may refuse these fields.
        if self.0.model.location() == Location::InProcess {
            request.max_calls = Some(MAX_CALLS);
            request.max_tokens.get_or_insert(DEFAULT_MAX_TOKENS);
            if request.thinking == Thinking::Auto {
                request.thinking = DEFAULT_THINKING;
            }
        }
        Agent(self.0)
    }
}

impl Agent {
    /// An agent in which `model` uses the tools of `hub`.
    pub fn builder(model: Arc<dyn Model>, hub: Hub) -> AgentBuilder {
        AgentBuilder(Setup {
            model,
            hub,
            max_steps: DEFAULT_MAX_STEPS,
            rules: Rules::default(),
            approver: None,
            memory: None,
            permissions: Default::default(),
            shell: None,
            watch: None,
            project: Project::default(),
            configs: Vec::new(),
            withheld: Vec::new(),
            passages: None,
            request: Request::default(),
            system_prompt: SYSTEM_PROMPT.to_owned(),
            servers: None,
        })
    }

    /// Works on `prompt` until the model answers, a limit is reached or `cancel` fires.
    pub async fn run(
        &self,
        conversation: &mut Conversation,
        prompt: impl Into<Prompt>,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(&self.0, conversation, events, cancel);
        let result = turn.respond(prompt.into()).await;
        turn.finish(result).await
    }

    /// Has an embedded model read the tools and the folder's names, so that the first answer comes sooner. Run it while
    /// the user types, and drop it at any time.
    pub async fn read_ahead(&self) {
        if self.0.is_embedded() {
            let _ = Turn::new(&self.0, &mut Conversation::new(), &|_| {}, &CancellationToken::new()).read_ahead().await;
        }
    }

    /// Goes on with the latest run or plan, if it was interrupted. No call that had started runs again.
    pub async fn resume(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(&self.0, conversation, events, cancel);
        let result = if turn.conversation.is_planning() { turn.follow_plan().await } else { turn.resume().await };
        turn.finish(result).await
    }

    /// Has the model write steps towards `goal`, and runs them.
    pub async fn plan(
        &self,
        conversation: &mut Conversation,
        goal: impl Into<Prompt>,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(&self.0, conversation, events, cancel);
        let result = turn.plan(goal.into()).await;
        turn.finish(result).await
    }

    /// Goes on with the conversation's latest plan, whatever has been said since.
    pub async fn resume_plan(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(&self.0, conversation, events, cancel);
        let result = turn.follow_plan().await;
        turn.finish(result).await
    }

    /// Replaces the conversation so far with a summary. Returns false if there was nothing to summarise.
    pub async fn compact(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Result<bool, Error> {
        let mut turn = Turn::new(&self.0, conversation, events, cancel);
        turn.close_open_calls()?;
        turn.prepare().await?;
        let compacted = turn.compact(0).await;
        turn.save().await.and(compacted)
    }

    /// Undoes the file changes of the latest turn that made any, newest first.
    ///
    /// A change that cannot be undone, such as a call of another server's tool that left the folder alone, is reported.
    /// It does not stop the others, and the next undo goes on before it.
    pub async fn undo(&self, conversation: &mut Conversation, cancel: &CancellationToken) -> Result<Vec<Undo>, Error> {
        let mut turn = Turn::new(&self.0, conversation, &|_| {}, cancel);
        let reports = turn.undo().await;
        turn.save().await.and(reports)
    }

    /// Makes the changes again that the latest undo took back. There are none once the conversation has gone on.
    pub async fn redo(&self, conversation: &mut Conversation, cancel: &CancellationToken) -> Result<Vec<Undo>, Error> {
        let mut turn = Turn::new(&self.0, conversation, &|_| {}, cancel);
        let reports = turn.redo().await;
        turn.save().await.and(reports)
    }

    /// Undoes the latest turn's file changes, and takes the turn out of what the model sees. Returns its prompt, to run
    /// again, and the undos.
    pub async fn take_back(
        &self,
        conversation: &mut Conversation,
        cancel: &CancellationToken,
    ) -> Result<(Prompt, Vec<Undo>), Error> {
        let mut turn = Turn::new(&self.0, conversation, &|_| {}, cancel);
        let taken = turn.take_back().await;
        turn.save().await.and(taken)
    }

    /// What the conversation has done to files and not undone, with unified diffs.
    pub async fn diff(&self, conversation: &Conversation) -> Result<String, Error> {
        let watch =
            self.0.watch.as_ref().ok_or_else(|| Error::Invalid("this agent has no folder with a journal".into()))?;
        let ids = crate::undo::standing(&conversation.entries).into_iter().map(|change| change.id).collect::<Vec<_>>();
        watch.with(move |watcher| watcher.diff(&ids)).await
    }

    /// Its project's instructions and skills.
    pub fn project(&self) -> &Project {
        &self.0.project
    }

    /// How many tokens its model holds, if that is known.
    pub fn context_size(&self) -> Option<usize> {
        self.0.model.context_size()
    }

    /// Whether its model is offered `run_command`.
    pub fn runs_commands(&self) -> bool {
        self.0.shell().is_some()
    }
}
