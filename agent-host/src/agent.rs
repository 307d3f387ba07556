//! An agent's settings, and what can be asked of it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use llm_backend::{Model, Request, Sampling, Thinking};
use mcp_core::{Hub, HubTool};
use tokio_util::sync::CancellationToken;

use crate::conversation::Entry;
use crate::turn::Turn;
use crate::{Approver, Conversation, Error, Event, Memory, Outcome, Rules, clip};

const SYSTEM_PROMPT: &str =
    "You are a helpful assistant. Use a tool when the request needs one, and otherwise answer directly.";
/// Assumed where an endpoint does not tell its context size.
const DEFAULT_CONTEXT: usize = 32_768;
const MAX_INSTRUCTION_BYTES: usize = 1500;

/// A model, its tools and its rules. One agent can serve many conversations.
pub struct Agent {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) hub: Hub,
    pub(crate) max_steps: usize,
    pub(crate) rules: Rules,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) memory: Option<Memory>,
    /// The tools that were approved with [`Approval::Always`](crate::Approval::Always).
    pub(crate) approved: Mutex<HashSet<(String, String)>>,
    /// The settings of each request.
    pub(crate) request: Request,
    system_prompt: String,
    servers: Option<Vec<String>>,
}

/// Sets up an [`Agent`].
#[must_use]
pub struct AgentBuilder(Agent);

/// What the user asks.
#[derive(Debug, Clone, Default)]
pub struct Prompt {
    pub(crate) text: String,
    pub(crate) attachments: Vec<String>,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self { text: text.into(), attachments: Vec::new() }
    }
}

impl Prompt {
    /// Adds material, such as a file's text. The user did not say it, so memory takes nothing from it.
    #[must_use]
    pub fn attach(mut self, text: impl Into<String>) -> Self {
        self.attachments.push(text.into());
        self
    }
}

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

    /// Sets the longest reply, in tokens.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.0.request.max_tokens = Some(tokens);
        self
    }

    /// The agent.
    pub fn build(self) -> Agent {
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
            approved: Mutex::default(),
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
        turn.outcome.settle(result)
    }

    /// Goes on with a run that was interrupted. No call that had started runs again.
    pub async fn resume(
        &self,
        conversation: &mut Conversation,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(self, conversation, events, cancel);
        let result = turn.resume().await;
        turn.outcome.settle(result)
    }

    /// Has the model write steps towards `goal`, and runs them. With no goal, goes on with the conversation's plan.
    pub async fn plan(
        &self,
        conversation: &mut Conversation,
        goal: Option<&str>,
        events: &(dyn Fn(Event) + Sync),
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut turn = Turn::new(self, conversation, events, cancel);
        let result = turn.plan(goal).await;
        turn.outcome.settle(result)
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

    /// Undoes the file changes of the latest turn that made any, through fs-server. Returns what it says of each.
    pub async fn undo(&self, conversation: &mut Conversation) -> Result<Vec<String>, Error> {
        Turn::new(self, conversation, &|_| {}, &CancellationToken::new()).close_open_calls()?;
        let (mut reports, mut failure) = (Vec::new(), None);
        for change in conversation.undoable() {
            let tool = self
                .hub
                .tools()
                .into_iter()
                .find(|tool| tool.server == change.server && tool.tool.name == "undo_change");
            let tool = tool.ok_or_else(|| {
                Error::Invalid(format!("the server `{}`, which made the change, is not connected", change.server))
            })?;
            let result =
                self.hub.call(&tool.name, [("id".to_owned(), change.id.as_str().into())].into_iter().collect()).await;
            match crate::calls::text_of(result) {
                (text, true) if !text.contains("already been undone") => {
                    failure = Some(text);
                    break;
                }
                (text, _) => reports.push(text),
            }
            conversation.push(Entry::Undone { change })?;
        }
        if !reports.is_empty() {
            conversation
                .push(Entry::Note { text: format!("I undid these changes of yours:\n{}", reports.join("\n")) })?;
        }
        failure.map_or(Ok(reports.clone()), |why| Err(Error::Invalid([reports, vec![why]].concat().join("\n"))))
    }

    fn uses(&self, server: &str) -> bool {
        self.servers.as_ref().is_none_or(|names| names.iter().any(|name| name == server))
    }

    pub(crate) fn tools(&self) -> Vec<HubTool> {
        self.hub.tools().into_iter().filter(|tool| self.uses(&tool.server)).collect()
    }

    pub(crate) fn context_size(&self) -> usize {
        self.model.context_size().unwrap_or(DEFAULT_CONTEXT)
    }

    /// The system prompt, with what trusted servers say about their use. It has no date, so that it can be cached.
    pub(crate) fn system_prompt(&self, tools: &[HubTool]) -> String {
        let mut prompt = self.system_prompt.clone();
        for status in self.hub.status() {
            let trusted = tools.iter().any(|tool| tool.server == status.name && tool.trusted);
            if let Some(text) = status.info.as_ref().and_then(|info| info.instructions.as_deref()).filter(|_| trusted)
                && prompt.len() < self.system_prompt.len() + self.context_size() / 4
            {
                prompt.extend(["\n", clip(text.trim(), MAX_INSTRUCTION_BYTES)]);
            }
        }
        prompt
    }
}
