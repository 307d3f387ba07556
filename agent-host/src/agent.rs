//! An agent's settings, and what can be asked of it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use llm_backend::{Location, Model, Request, Sampling, Thinking};
use mcp_core::{Hub, HubTool};
use tokio_util::sync::CancellationToken;

use crate::guard::Grant;
use crate::turn::Turn;
use crate::{Approver, Conversation, Error, Event, Help, Memory, Outcome, Prompt, Rules, Undo, clip};

const SYSTEM_PROMPT: &str =
    "You are a helpful assistant. Use a tool when the request needs one, and otherwise answer directly.";
/// Assumed where an endpoint does not tell its context size.
const DEFAULT_CONTEXT: usize = 32_768;
/// A small model that has not seen a result yet goes on making calls for every file that it knows of.
const MAX_CALLS: usize = 3;
const DEFAULT_MAX_TOKENS: u32 = 4096;
/// On a CPU, even a short thought takes longer than the rest of a job.
const DEFAULT_THINKING: Thinking = Thinking::Off;
const MAX_INSTRUCTION_BYTES: usize = 1500;

/// A model, its tools and its rules. One agent can serve many conversations.
pub struct Agent {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) hub: Hub,
    pub(crate) max_steps: usize,
    pub(crate) rules: Rules,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) memory: Option<Memory>,
    pub(crate) grants: Mutex<HashSet<Grant>>,
    withheld: Vec<Help>,
    passages: Option<bool>,
    /// The settings of each request.
    pub(crate) request: Request,
    system_prompt: String,
    servers: Option<Vec<String>>,
}

/// Sets up an [`Agent`].
#[must_use]
pub struct AgentBuilder(Agent);

impl AgentBuilder {
    /// Sets the most replies in one run: 25 by default.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self(Agent { max_steps, ..self.0 })
    }

    /// Replaces the system prompt.
    pub fn system_prompt(self, text: impl Into<String>) -> Self {
        Self(Agent { system_prompt: text.into(), ..self.0 })
    }

    /// Sets which tools run unasked, and which never run.
    pub fn rules(self, rules: Rules) -> Self {
        Self(Agent { rules, ..self.0 })
    }

    /// Sets whom to ask. With nobody, a call that needs approval is refused.
    pub fn approver(self, approver: Arc<dyn Approver>) -> Self {
        Self(Agent { approver: Some(approver), ..self.0 })
    }

    /// Recalls facts for each prompt, and learns from it afterwards.
    pub fn memory(self, memory: Memory) -> Self {
        Self(Agent { memory: Some(memory), ..self.0 })
    }

    /// Uses only these of the hub's servers.
    pub fn servers(self, names: Vec<String>) -> Self {
        Self(Agent { servers: Some(names), ..self.0 })
    }

    /// Does without one way of helping the model.
    pub fn without(mut self, help: Help) -> Self {
        self.0.withheld.push(help);
        self
    }

    /// Sets whether passages of the folder's files go with each request. By default they go only to a model on
    /// this machine.
    pub fn passages(self, passages: bool) -> Self {
        Self(Agent { passages: Some(passages), ..self.0 })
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
        self.0
    }
}

impl Agent {
    /// An agent in which `model` uses the tools of `hub`.
    pub fn builder(model: Arc<dyn Model>, hub: Hub) -> AgentBuilder {
        AgentBuilder(Self {
            model,
            hub,
            max_steps: 25,
            rules: Rules::default(),
            approver: None,
            memory: None,
            grants: Mutex::default(),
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
        let mut turn = Turn::new(self, conversation, events, cancel);
        let result = turn.respond(prompt.into()).await;
        turn.finish(result)
    }

    /// Goes on with the latest run or plan, if it was interrupted. No call that had started runs again.
    pub async fn resume(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(self, conversation, events, cancel);
        let result = if turn.conversation.is_planning() { turn.follow_plan().await } else { turn.resume().await };
        turn.finish(result)
    }

    /// Has the model write steps towards `goal`, and runs them.
    pub async fn plan(
        &self,
        conversation: &mut Conversation,
        goal: impl Into<Prompt>,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(self, conversation, events, cancel);
        let result = turn.plan(goal.into()).await;
        turn.finish(result)
    }

    /// Goes on with the conversation's latest plan, whatever has been said since.
    pub async fn resume_plan(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(self, conversation, events, cancel);
        let result = turn.follow_plan().await;
        turn.finish(result)
    }

    /// Replaces the conversation so far with a summary. Returns false if there was nothing to summarise.
    pub async fn compact(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Result<bool, Error> {
        let mut turn = Turn::new(self, conversation, events, cancel);
        turn.close_open_calls()?;
        turn.compact(0).await
    }

    /// Undoes the file changes of the latest turn that made any, through fs-server, newest first.
    ///
    /// A change that cannot be undone does not stop the others, and the next undo goes on before it.
    pub async fn undo(&self, conversation: &mut Conversation, cancel: &CancellationToken) -> Result<Vec<Undo>, Error> {
        Turn::new(self, conversation, &|_| {}, cancel).undo().await
    }

    fn uses(&self, server: &str) -> bool {
        self.servers.as_ref().is_none_or(|names| names.iter().any(|name| name == server))
    }

    pub(crate) fn tools(&self) -> Vec<HubTool> {
        self.hub.tools().into_iter().filter(|tool| self.uses(&tool.server)).collect()
    }

    /// The tools that no rule denies.
    pub(crate) fn usable_tools(&self) -> Vec<HubTool> {
        self.tools().into_iter().filter(|tool| !self.rules.denies(tool)).collect()
    }

    pub(crate) fn gives(&self, help: Help) -> bool {
        !self.withheld.contains(&help)
    }

    pub(crate) fn is_embedded(&self) -> bool {
        self.model.location() == Location::InProcess
    }

    /// A model on this machine is taken to be small, and slow to read.
    pub(crate) fn is_local(&self) -> bool {
        self.model.location() != Location::Elsewhere
    }

    pub(crate) fn sends_passages(&self) -> bool {
        self.passages.unwrap_or(self.is_local())
    }

    pub(crate) fn context_size(&self) -> usize {
        self.model.context_size().unwrap_or(DEFAULT_CONTEXT)
    }

    /// The system prompt, with what trusted servers say about their use. It has no date, so that it can be cached.
    pub(crate) fn system_prompt(&self, tools: &[HubTool]) -> String {
        let mut prompt = self.system_prompt.clone();
        prompt.push_str(&crate::help::guidance(self));
        let own_length = prompt.len();
        for status in self.hub.status() {
            let trusted = tools.iter().any(|tool| tool.server == status.name && tool.trusted);
            if let Some(text) = status.info.as_ref().and_then(|info| info.instructions.as_deref()).filter(|_| trusted)
                && prompt.len() < own_length + self.context_size() / 4
            {
                prompt.extend(["\n", clip(text.trim(), MAX_INSTRUCTION_BYTES)]);
            }
        }
        prompt
    }
}
