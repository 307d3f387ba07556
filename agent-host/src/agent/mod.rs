//! An agent: its settings, and what can be asked of it. `run.rs` does the work.

mod answer;
mod by_parts;
mod by_steps;
mod plan;
pub(crate) mod prompt;
mod run;
pub(crate) mod setup;
pub(crate) mod step;

use std::sync::Arc;

use llm_backend::{Embedder, Model, Request, Sampling, Thinking, ToolChoice};
use mcp_core::Hub;
use run::Run;
use setup::{DEFAULT_MAX_STEPS, RunContext, SYSTEM_PROMPT, Setup};
use tokio_util::sync::CancellationToken;

use crate::context::{request, summary};
use crate::conversation::entry::Entry;
use crate::conversation::undo;
use crate::event::Reporter;
use crate::help::questions::Topic;
use crate::help::{parts, small_talk, steps};
use crate::model::LazyEmbedder;
use crate::tools::catalog::Catalog;
use crate::tools::results::close_open_calls;
use crate::tools::watch;
use crate::{
    Approver, Conversation, Error, Event, Help, Memory, ModelSize, Outcome, Project, Prompt, Rules, Shell, Undo,
};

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

    /// Finds passages of long documents by their meaning too, and not only by their words.
    pub fn embedder(self, embedder: Arc<dyn Embedder>) -> Self {
        let lazy = LazyEmbedder::new(move || Box::pin(std::future::ready(Ok(embedder.clone()))));
        Self(Setup { embedder: Some(Arc::new(lazy)), ..self.0 })
    }

    /// Uses only these of the hub's servers.
    pub fn servers(self, names: Vec<String>) -> Self {
        Self(Setup { servers: Some(names), ..self.0 })
    }

    /// Does without one way of helping the model.
    pub fn without(mut self, help: Help) -> Self {
        self.0.overrides.without.push(help);
        self
    }

    /// Sets whether passages of the folder's files go with each request. By default they go only to a model
    /// that is known to run on this machine.
    pub fn passages(mut self, passages: bool) -> Self {
        self.0.overrides.passages = Some(passages);
        self
    }

    /// Sets how capable the model is taken to be. By default its parameters say, or else where it runs.
    pub fn profile(mut self, size: ModelSize) -> Self {
        self.0.overrides.size = Some(size);
        self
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
    pub fn build(self) -> Agent {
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
            embedder: None,
            examples: Arc::default(),
            notes: Default::default(),
            folder: None,
            permissions: Default::default(),
            shell: None,
            watch: None,
            project: Project::default(),
            configs: Vec::new(),
            overrides: Default::default(),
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
        let mut run = Run::new(self.context(events, cancel).await, conversation);
        let ending = run.respond(prompt.into()).await;
        run.finish(ending).await
    }

    /// Has an embedded model read the tools and the folder's names, so that the first answer comes sooner. Run it while
    /// the user types, and drop it at any time.
    pub async fn read_ahead(&self) {
        if !self.0.profile().has_grammar {
            return;
        }
        let cancel = CancellationToken::new();
        let cx = self.context(&|_| {}, &cancel).await;
        let catalog = Catalog::new(&self.0, &cx.profile);
        if cx.profile.gets_small_talk {
            self.0.model.read_ahead(small_talk::opening(&cx)).await;
        }
        if cx.profile.gets_steps && !catalog.other_servers().is_empty() {
            return self.0.model.read_ahead(steps::opening(&cx, &catalog)).await;
        } else if parts::suits(&cx, &catalog) {
            self.0.model.read_ahead(parts::opening(&cx)).await;
        }
        let entries = vec![Entry::User { text: "?".into(), context: String::new(), pictures: Vec::new() }];
        let mut conversation = Conversation { entries, ..Conversation::new() };
        // Tools that are picked depend on the request.
        if request::brief(&cx, &catalog, &mut conversation, "", None).await.is_ok() && conversation.picked.is_none() {
            self.0.model.read_ahead(request::next(&cx, &catalog, &conversation, ToolChoice::Auto)).await;
        }
    }

    /// Like [`Self::read_ahead`], for the first questions that are the same on any server.
    pub(crate) async fn read_before_servers(&self) {
        let cancel = CancellationToken::new();
        let cx = self.context(&|_| {}, &cancel).await;
        let openings = [
            cx.profile.gets_small_talk.then(|| small_talk::opening(&cx)),
            cx.profile.gets_steps.then(|| Topic::Wish.request(&cx, "", "?")),
            cx.profile.gets_parts.then(|| parts::opening(&cx)),
        ];
        for opening in openings.into_iter().flatten() {
            self.0.model.read_ahead(opening).await;
        }
    }

    /// Goes on with the latest run or plan, if it was interrupted. No call that had started runs again.
    pub async fn resume(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut run = Run::new(self.context(events, cancel).await, conversation);
        let ending = if run.conversation.is_planning() { plan::follow(&mut run).await } else { run.resume().await };
        run.finish(ending).await
    }

    /// Has the model write steps towards `goal`, and runs them.
    pub async fn plan(
        &self,
        conversation: &mut Conversation,
        goal: impl Into<Prompt>,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut run = Run::new(self.context(events, cancel).await, conversation);
        let ending = plan::start(&mut run, goal.into()).await;
        run.finish(ending).await
    }

    /// Goes on with the conversation's latest plan, whatever has been said since.
    pub async fn resume_plan(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut run = Run::new(self.context(events, cancel).await, conversation);
        let ending = plan::follow(&mut run).await;
        run.finish(ending).await
    }

    /// Replaces the conversation so far with a summary. Returns false if there was nothing to summarise.
    pub async fn compact(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Result<bool, Error> {
        let cx = self.context(events, cancel).await;
        close_open_calls(conversation, &cx.reporter)?;
        let compacted = summary::compact(&cx, conversation, 0).await;
        conversation.save(&cx.reporter).await.and(compacted)
    }

    /// Undoes the file changes of the latest turn that made any, newest first.
    ///
    /// A change that cannot be undone, such as a call of another server's tool that left the folder alone, is reported.
    /// It does not stop the others, and the next undo goes on before it, unless that can now take back
    /// what this one has left of a command.
    pub async fn undo(&self, conversation: &mut Conversation, cancel: &CancellationToken) -> Result<Vec<Undo>, Error> {
        let reporter = Reporter::new(&|_| {}, cancel);
        let reports = undo::undo(self.0.journals(), conversation, &reporter).await;
        conversation.save(&reporter).await.and(reports)
    }

    /// Makes the changes again that the latest undo took back. There are none once the conversation has gone on.
    pub async fn redo(&self, conversation: &mut Conversation, cancel: &CancellationToken) -> Result<Vec<Undo>, Error> {
        let reporter = Reporter::new(&|_| {}, cancel);
        let reports = undo::redo(self.0.journals(), conversation).await;
        conversation.save(&reporter).await.and(reports)
    }

    /// Undoes the latest turn's file changes, and takes the turn out of what the model sees. Returns its prompt, to run
    /// again, and the undos.
    pub async fn take_back(
        &self,
        conversation: &mut Conversation,
        cancel: &CancellationToken,
    ) -> Result<(Prompt, Vec<Undo>), Error> {
        let reporter = Reporter::new(&|_| {}, cancel);
        let taken = undo::take_back(self.0.journals(), conversation, &reporter).await;
        conversation.save(&reporter).await.and(taken)
    }

    /// What the conversation has done to files and not undone, with unified diffs.
    pub async fn diff(&self, conversation: &Conversation) -> Result<String, Error> {
        let watcher = watch::watcher(self.0.watch.as_ref())?;
        let ids = undo::standing(&conversation.entries).into_iter().map(|change| change.id).collect::<Vec<_>>();
        watch::blocking(move || watcher.diff(&ids)).await
    }

    /// Starts the skill that `prompt` names, if the user has typed `/NAME WORDS`. Any other prompt stays as it is.
    pub async fn with_skill(&self, mut prompt: Prompt) -> Result<Prompt, Error> {
        let text = prompt.text.trim();
        let (first, words) =
            text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim()));
        let skill = first.strip_prefix('/').and_then(|name| self.0.project.skill(name));
        let Some(skill) = skill.filter(|skill| skill.is_for_the_user && prompt.own_words) else { return Ok(prompt) };
        let mut guidance = skill.instructions(&self.0.hub).await?;
        guidance.text = guidance.text.replace("$ARGUMENTS", words);
        prompt.own_words = !words.is_empty();
        prompt.text = if words.is_empty() { format!("Use the skill {}.", skill.name) } else { words.to_owned() };
        prompt.attachments.insert(0, guidance.text.clone());
        Ok(Prompt { skill: Some(guidance), ..prompt })
    }

    /// Its project's instructions and skills.
    pub fn project(&self) -> &Project {
        &self.0.project
    }

    /// How many tokens its model holds, if that is known.
    pub fn context_size(&self) -> Option<usize> {
        self.0.model.context_size()
    }

    /// How many tokens a conversation may have before it is too long: its model's context, or the size that is assumed.
    pub fn room(&self) -> usize {
        self.context_size().unwrap_or(setup::DEFAULT_CONTEXT)
    }

    /// What its model runs on, if that is embedded.
    pub fn device(&self) -> Option<llm_backend::Device> {
        self.0.model.device()
    }

    /// Whether its model is known to run on this machine, so that what it reads stays here.
    pub async fn is_known_to_be_local(&self) -> bool {
        self.0.model.prepare().await;
        self.0.model.is_known_to_be_local()
    }

    /// Whether its model is offered `run_command`.
    pub fn runs_commands(&self) -> bool {
        Catalog::new(&self.0, &self.0.profile()).has_commands()
    }

    /// How capable its model is taken to be. An endpoint's may turn out otherwise at the first run.
    pub fn profile(&self) -> ModelSize {
        self.0.profile().size
    }

    async fn context<'a>(
        &'a self,
        events: &'a (dyn Fn(Event) + Sync),
        cancel: &'a CancellationToken,
    ) -> RunContext<'a> {
        RunContext::new(&self.0, Reporter::new(events, cancel)).await
    }
}
