//! The loop: ask the model, run its calls, and ask again.

use llm_backend::{Finish, InvalidCall, Picture, Reply};

use crate::blocks::MAX_PICTURES;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::files::Files;
use crate::generate::CUT_OFF;
use crate::help::intent;
use crate::turn::{Recovery, Turn};
use crate::{Event, Outcome, Prompt, StopReason};

/// How often in a row a call that cannot run is sent back to the model.
const MAX_RETRIES: usize = 3;
/// How often in a row an empty answer is asked for again.
const MAX_EMPTY_RETRIES: usize = 2;

impl Turn<'_> {
    /// Learns where the model runs and how much it holds, on which the prompt depends.
    pub async fn prepare(&self) -> Result<()> {
        self.cancel.run_until_cancelled(self.setup.model.prepare()).await.ok_or(Error::Cancelled)
    }

    pub async fn respond(&mut self, prompt: Prompt) -> Result<()> {
        self.prepare().await?;
        if let Some(memory) = &self.setup.memory {
            match self.cancel.run_until_cancelled(memory.recall(&prompt.text)).await.ok_or(Error::Cancelled)? {
                Ok(facts) => self.recalled = facts,
                Err(error) => self.notice(format!("memory could not be searched: {error}")),
            }
        }
        self.begin(&prompt)?;
        self.work().await?;
        if prompt.own_words {
            self.learn(&prompt.text).await;
        }
        Ok(())
    }

    /// The answer stands whatever happens here.
    async fn learn(&mut self, said: &str) {
        let Some(memory) = &self.setup.memory else { return };
        self.progress("updating memory");
        let mut usage = llm_backend::Usage::default();
        match self.cancel.run_until_cancelled(memory.learn(&*self.setup.model, said, &mut usage)).await {
            Some(Ok(changes)) => changes.into_iter().for_each(|change| self.notice(change)),
            Some(Err(error)) => self.notice(format!("memory could not be updated: {error}")),
            None => {}
        }
        self.outcome.usage += usage;
    }

    /// Enters the prompt. One that can never fit must stay out of the history, where it would fail every later one.
    pub fn begin(&mut self, prompt: &Prompt) -> Result<()> {
        let context = prompt.attachments.join("\n\n");
        let bytes = prompt.text.len() + context.len();
        let picture_tokens: usize = prompt.pictures.iter().map(Picture::tokens).sum();
        let room = self.setup.model.context_size().unwrap_or(usize::MAX);
        // Models differ in what they make of a text or a picture, so this takes the least that any does.
        if bytes / 8 + picture_tokens / 4 > room {
            let pictures =
                if picture_tokens > 0 { format!(" and {} pictures", prompt.pictures.len()) } else { String::new() };
            let why = format!("it has {bytes} bytes{pictures}, and the context holds {room} tokens");
            return Err(llm_backend::Error::ContextOverflow(why).into());
        } else if prompt.pictures.len() > MAX_PICTURES {
            return Err(Error::Invalid(format!("a prompt takes at most {MAX_PICTURES} pictures")));
        }
        self.close_open_calls()?;
        self.conversation.push(Entry::User {
            text: prompt.text.clone(),
            context,
            pictures: prompt.pictures.clone(),
        })?;
        if self.conversation.configs() != self.setup.configs {
            let configs = self.setup.configs.iter().map(|path| path.to_string_lossy().into_owned()).collect();
            self.conversation.push(Entry::Servers { configs })?;
        }
        Ok(())
    }

    pub async fn resume(&mut self) -> Result<()> {
        self.prepare().await?;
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
            self.conversation.open_calls().into_iter().partition(|open| open.has_started || moved_from.is_some());
        self.close(dropped)?;
        if let Some(folder) = moved_from {
            let text = format!("This conversation began in {}, and goes on in another folder.", folder.display());
            self.notice(&text);
            self.conversation.push(Entry::Note { text })?;
        }
        self.run_calls(waiting.into_iter().map(|open| open.call).collect()).await?;
        self.work().await
    }

    /// Runs until the model answers or a limit is reached.
    pub async fn work(&mut self) -> Result<()> {
        let request = self.conversation.request().to_owned();
        self.recovery = Recovery::starting_from(&self.ledger);
        self.cancel.run_until_cancelled(self.brief(&request)).await.ok_or(Error::Cancelled)??;
        let mut failures = 0;
        let mut silences = 0;
        for step in 1..=self.setup.max_steps {
            let Reply { text, reasoning, mut calls, failure, finish, opaque, .. } = self.ask().await?;
            if let Some(cause) = failure {
                failures += 1;
                self.send_back(text, &cause)?;
                if failures > MAX_RETRIES {
                    let why = format!("the model made {failures} invalid calls in a row; the last: {cause}");
                    self.outcome.stop(StopReason::InvalidCalls, why);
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
                self.conversation.push(Entry::Assistant { text: String::new(), reasoning, calls, opaque })?;
                self.conversation.push(Entry::note("Your reply was empty. Give your answer now."))?;
                continue;
            }
            silences = 0;
            // Some endpoints give every reply's call the same id.
            for call in calls.iter_mut().filter(|call| self.conversation.result(&call.id).is_some()) {
                call.id = uuid::Uuid::new_v4().simple().to_string()[..9].to_owned();
            }
            self.conversation.push(Entry::Assistant { text: text.clone(), reasoning, calls: calls.clone(), opaque })?;
            if !calls.is_empty() {
                self.run_calls(calls).await?;
                continue;
            }
            let may_go_on = finish == Finish::Stop && step < self.setup.max_steps;
            if may_go_on && let Some(objection) = self.objection(&request, &text) {
                (self.emit)(Event::Retract);
                self.conversation.push(Entry::note(objection))?;
                continue;
            }
            self.outcome.answer = text;
            if finish == Finish::Length {
                self.outcome.stop(StopReason::Length, "the answer was cut off at the token limit");
                self.conversation.push(Entry::note(CUT_OFF))?;
            }
            return Ok(());
        }
        self.outcome.stop(StopReason::MaxSteps, format!("there was no answer within {} steps", self.setup.max_steps));
        Ok(())
    }

    /// Tells the model why its call did not run. The call is not replayed: a model that sees one tends to write it again.
    fn send_back(&mut self, text: String, cause: &InvalidCall) -> Result<()> {
        (self.emit)(Event::InvalidCall { reason: cause.to_string(), cause: cause.clone() });
        self.conversation.push(Entry::said(if text.is_empty() { "(I tried to call a tool.)" } else { &text }))?;
        self.conversation.push(Entry::note(format!("Your tool call was not run: {cause}. Correct it and call again.")))
    }

    /// How the run ended.
    pub async fn finish(mut self, result: Result<()>) -> Outcome {
        let result = result.and(self.save().await);
        let request = self.conversation.entries.iter().rfind(|entry| matches!(entry, Entry::User { .. }));
        let was_expected = self.ledger.was_tried
            || request.and_then(Entry::task).is_some_and(|request| !intent::only_asks(request))
            || intent::claims_change(&self.outcome.answer);
        self.outcome.lacks_change =
            was_expected && self.outcome.steps > 0 && self.ledger.is_blank() && !Files::all(self.setup).is_empty();
        self.outcome.changes = self.ledger.into_changes();
        self.outcome.settle(result)
    }
}
