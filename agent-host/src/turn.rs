//! The loop: ask the model, run its calls, and ask again.

use futures::StreamExt;
use llm_backend::{Finish, Message, Reply, Request, ToolChoice};
use tokio_util::sync::CancellationToken;

use crate::changes::Ledger;
use crate::conversation::{Call, Entry};
use crate::error::{Error, Result};
use crate::event::Sink;
use crate::files::Files;
use crate::help::{Recovery, decline_tool, intent, unwrap_decline};
use crate::toolbox::Offer;
use crate::{Agent, Conversation, Event, Outcome, Prompt, StopReason};

/// How often in a row a call that cannot run is sent back to the model.
const MAX_RETRIES: usize = 3;
/// How often in a row an empty answer is asked for again.
const MAX_EMPTY_RETRIES: usize = 2;
/// Follows an answer that did not reach its end, so that a resumed run does not take it for one.
const CUT_OFF: &str = "(Your answer was cut off there.)";

/// One run of an agent on a conversation.
pub(crate) struct Turn<'a> {
    pub agent: &'a Agent,
    pub conversation: &'a mut Conversation,
    pub emit: Sink<'a>,
    pub cancel: &'a CancellationToken,
    pub outcome: Outcome,
    /// The last call that was refused, or failed to change something, unless one has succeeded in that since.
    pub setback: Option<String>,
    pub ledger: Ledger,
    pub recovery: Recovery,
    /// The files in results that the model has yet to be sent.
    pub newly_seen: Vec<(String, String)>,
}

impl<'a> Turn<'a> {
    pub fn new(
        agent: &'a Agent,
        conversation: &'a mut Conversation,
        emit: Sink<'a>,
        cancel: &'a CancellationToken,
    ) -> Self {
        Self {
            agent,
            conversation,
            emit,
            cancel,
            outcome: Outcome::default(),
            setback: None,
            ledger: Ledger::default(),
            recovery: Recovery::default(),
            newly_seen: Vec::new(),
        }
    }

    /// How the run ended.
    pub fn finish(mut self, result: Result<()>) -> Outcome {
        let request = self.conversation.entries.iter().rfind(|entry| matches!(entry, Entry::User { .. }));
        let was_expected = self.ledger.was_tried
            || request.and_then(Entry::task).is_some_and(|request| !intent::only_asks(request))
            || intent::claims_change(&self.outcome.answer);
        self.outcome.lacks_change =
            was_expected && self.outcome.steps > 0 && self.ledger.is_blank() && !Files::all(self.agent).is_empty();
        self.outcome.changes = self.ledger.into_changes();
        self.outcome.settle(result)
    }

    pub fn notice(&self, text: impl Into<String>) {
        (self.emit)(Event::Notice { text: text.into() });
    }

    pub fn progress(&self, text: impl Into<String>) {
        (self.emit)(Event::Progress { text: text.into() });
    }

    pub async fn respond(&mut self, Prompt { text, mut attachments, own_words }: Prompt) -> Result<()> {
        let (agent, cancel) = (self.agent, self.cancel);
        if let Some(memory) = &agent.memory {
            match cancel.run_until_cancelled(memory.recall(&text)).await.ok_or(Error::Cancelled)? {
                Ok(facts) => attachments.extend(facts),
                Err(error) => self.notice(format!("memory could not be searched: {error}")),
            }
        }
        self.begin(&text, attachments.join("\n\n"))?;
        self.work().await?;
        if own_words {
            self.learn(&text).await;
        }
        Ok(())
    }

    /// The answer stands whatever happens here.
    pub async fn learn(&mut self, said: &str) {
        let Some(memory) = &self.agent.memory else { return };
        self.progress("updating memory");
        let mut usage = llm_backend::Usage::default();
        match self.cancel.run_until_cancelled(memory.learn(&*self.agent.model, said, &mut usage)).await {
            Some(Ok(changes)) => changes.into_iter().for_each(|change| self.notice(change)),
            Some(Err(error)) => self.notice(format!("memory could not be updated: {error}")),
            None => {}
        }
        self.outcome.usage += usage;
    }

    pub fn begin(&mut self, text: &str, context: String) -> Result<()> {
        // A prompt that can never fit must not enter the history, where it would fail every later one.
        let (size, room) = (text.len() + context.len(), self.agent.model.context_size().unwrap_or(usize::MAX));
        if size / 8 > room {
            return Err(llm_backend::Error::ContextOverflow(format!(
                "it has {size} bytes, and the context holds {room} tokens"
            ))
            .into());
        }
        self.close_open_calls()?;
        self.conversation.push(Entry::User { text: text.to_owned(), context })
    }

    pub async fn resume(&mut self) -> Result<()> {
        let said = |entry: &&Entry| entry.message().is_some();
        match self.conversation.entries.iter().rev().find(said) {
            None => return Err(Error::Invalid("the conversation is empty, so it needs a prompt".into())),
            Some(Entry::Assistant { text, calls, .. }) if calls.is_empty() => {
                self.outcome.answer.clone_from(text);
                return Ok(());
            }
            Some(_) => {}
        }
        // In another folder, the paths in a waiting call would mean other files.
        let moved_from = self.conversation.moved_from.take();
        let (dropped, waiting): (Vec<_>, Vec<_>) =
            self.conversation.open_calls().into_iter().partition(|(_, started)| *started || moved_from.is_some());
        self.close(dropped)?;
        if let Some(folder) = moved_from {
            let text = format!("This conversation began in {}, and goes on in another folder.", folder.display());
            self.notice(&text);
            self.conversation.push(Entry::Note { text })?;
        }
        self.run_calls(waiting.into_iter().map(|(call, _)| call).collect()).await?;
        self.work().await
    }

    /// Runs until the model answers or a limit is reached.
    pub async fn work(&mut self) -> Result<()> {
        let request = self.conversation.request().to_owned();
        self.recovery = Recovery::starting_from(&self.ledger);
        self.cancel.run_until_cancelled(self.brief(&request)).await.ok_or(Error::Cancelled)?;
        let mut failures = 0;
        let mut silences = 0;
        for step in 1..=self.agent.max_steps {
            let Reply { text, reasoning, calls, failure, finish, .. } = self.ask().await?;
            if let Some(why) = failure {
                failures += 1;
                (self.emit)(Event::InvalidCall { reason: why.clone() });
                // The broken call is not replayed: a model that sees one tends to write it again.
                let text = if text.is_empty() { "(I tried to call a tool.)".to_owned() } else { text };
                self.conversation.push(Entry::Assistant { text, reasoning: String::new(), calls: Vec::new() })?;
                self.conversation.push(Entry::Note {
                    text: format!("Your tool call was not run: {why}. Correct it and call again."),
                })?;
                if failures > MAX_RETRIES {
                    self.outcome.stop(
                        StopReason::InvalidCalls,
                        format!("the model made {failures} invalid calls in a row; the last: {why}"),
                    );
                    return Ok(());
                }
                continue;
            }
            failures = 0;
            if calls.is_empty() && text.trim().is_empty() {
                silences += 1;
                if silences > MAX_EMPTY_RETRIES {
                    self.outcome.stop(StopReason::Error, format!("the model gave an empty answer {silences} times"));
                    return Ok(());
                }
                self.conversation.push(Entry::Assistant { text: String::new(), reasoning, calls: Vec::new() })?;
                self.conversation.push(Entry::Note { text: "Your reply was empty. Give your answer now.".into() })?;
                continue;
            }
            silences = 0;
            let calls: Vec<_> = calls
                .into_iter()
                .map(|call| Call { id: self.unused_id(call.id), name: call.name, arguments: call.arguments })
                .collect();
            self.conversation.push(Entry::Assistant { text: text.clone(), reasoning, calls: calls.clone() })?;
            if calls.is_empty() {
                let may_go_on = finish == Finish::Stop && step < self.agent.max_steps;
                if may_go_on && let Some(text) = self.objection(&request, &text) {
                    (self.emit)(Event::Retract);
                    self.conversation.push(Entry::Note { text })?;
                    continue;
                }
                self.outcome.answer = text;
                if finish == Finish::Length {
                    self.outcome.stop(StopReason::Length, "the answer was cut off at the token limit");
                    self.conversation.push(Entry::Note { text: CUT_OFF.to_owned() })?;
                }
                return Ok(());
            }
            self.run_calls(calls).await?;
        }
        self.outcome.stop(StopReason::MaxSteps, format!("there was no answer within {} steps", self.agent.max_steps));
        Ok(())
    }

    /// Some endpoints give every reply's call the same id.
    fn unused_id(&self, id: String) -> String {
        if self.conversation.result(&id).is_some() {
            uuid::Uuid::new_v4().simple().to_string()[..9].to_owned()
        } else {
            id
        }
    }

    /// The conversation as this agent's model may see it.
    pub fn messages(&self) -> Vec<Message> {
        self.conversation.messages(|briefing| crate::help::worded(briefing, self.agent))
    }

    pub fn request(&self) -> Request {
        let Offer { listed, unlisted } = self.offer();
        let mut request = self.agent.request.clone();
        request.messages = vec![Message::system(self.agent.system_prompt(&self.agent.tools()))];
        request.messages.extend(crate::help::examples(self.agent));
        // The next conversation in this folder is likely to begin with the same names.
        let index = request.messages.len();
        request.shared = vec![(index, 0)];
        if let (Some(first), (None, _)) = (self.conversation.briefings.get(&0), self.conversation.summary()) {
            request.shared.push((index, first.names.trim_end().len()));
        }
        request.messages.extend(self.messages());
        request.tools = listed;
        request.unlisted_tools = unlisted;
        request.tool_choice = self.recovery.next_choice.clone();
        if request.tool_choice == ToolChoice::Required {
            request.unlisted_tools.push(decline_tool());
        }
        request
    }

    /// The next reply, after making room for it if need be.
    async fn ask(&mut self) -> Result<Reply> {
        self.conversation.seen.extend(self.newly_seen.drain(..));
        let mut request = self.request();
        if self.is_nearly_full(&request) {
            match self.compact(self.agent.context_size() / 2).await {
                // The request may well still fit.
                Err(error @ (Error::Model(_) | Error::Invalid(_))) => {
                    self.notice(format!("older turns could not be summarised: {error}"))
                }
                compacted => request = if compacted? { self.request() } else { request },
            }
        }
        (self.emit)(Event::Asking { step: self.outcome.steps + 1 });
        let mut size = crate::compact::size(&request);
        let mut reply = match self.generate(request, true).await {
            Err(Error::Model(llm_backend::Error::ContextOverflow(why))) => {
                // The estimate was wrong, so this time as little as possible is kept.
                if !self.compact(0).await? {
                    return Err(llm_backend::Error::ContextOverflow(why).into());
                }
                let request = self.request();
                size = crate::compact::size(&request);
                self.generate(request, true).await?
            }
            reply => reply?,
        };
        if std::mem::take(&mut self.recovery.next_choice) == ToolChoice::Required {
            unwrap_decline(&mut reply);
        }
        self.conversation.measured = Some((size, reply.usage.prompt_tokens)).filter(|(_, tokens)| *tokens > 0);
        self.outcome.steps += 1;
        Ok(reply)
    }

    /// One request. Its text is reported only if it is `spoken` to the user.
    pub async fn generate(&mut self, request: Request, spoken: bool) -> Result<Reply> {
        use llm_backend::Event as Model;
        let (mut stream, mut shown) = (self.agent.model.generate(request), String::new());
        while let Some(event) = self.cancel.run_until_cancelled(stream.next()).await {
            match event.ok_or_else(|| llm_backend::Error::Inference("it stopped without a reply".into()))?? {
                Model::Text(text) if spoken => {
                    shown.push_str(&text);
                    (self.emit)(Event::Text(text))
                }
                Model::Reasoning(text) if spoken => (self.emit)(Event::Reasoning(text)),
                Model::Retract if spoken => {
                    shown.clear();
                    (self.emit)(Event::Retract)
                }
                Model::Reading { done, total, .. } => {
                    self.progress(format!("reading the prompt, {done} of {total} tokens"))
                }
                Model::Writing { tokens, .. } => self.progress(format!("writing, {tokens} tokens so far")),
                Model::Warning(text) => self.notice(text),
                Model::Done(reply) => {
                    self.outcome.usage += reply.usage;
                    (self.emit)(Event::Used(reply.usage));
                    return Ok(reply);
                }
                _ => {}
            }
        }
        // The user has read this much, and may refer to it.
        if !shown.is_empty() {
            self.conversation.push(Entry::Assistant { text: shown, reasoning: String::new(), calls: Vec::new() })?;
            self.conversation.push(Entry::Note { text: CUT_OFF.to_owned() })?;
        }
        Err(Error::Cancelled)
    }
}
