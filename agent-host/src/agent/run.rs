//! One run of an agent. It carries out the steps that a [`Turn`] decides on.

use futures::FutureExt;
use llm_backend::{Message, Picture, Reply, Request, ToolCall, ToolChoice};

use super::setup::RunContext;
use crate::context::{request, summary};
use crate::conversation::Measure;
use crate::conversation::entry::{Ended, Entry};
use crate::conversation::ledger::Ledger;
use crate::error::{Error, Result};
use crate::help::{parts, review, small_talk, steps};
use crate::model::{Audience, generate};
use crate::tools::blocks::MAX_PICTURES;
use crate::tools::call::{Caller, new_id};
use crate::tools::catalog::Catalog;
use crate::tools::own::unwrap_decline;
use crate::tools::{offer, results};
use crate::turn::{Asked, Call, Effect, Ending, Input, Policy, Situation, Step, Turn};
use crate::{Conversation, Event, Outcome, Prompt};

/// What is known of a request besides its answer.
#[derive(Default)]
pub(super) struct Findings {
    /// The model has been told that a file which it names is not there.
    pub knows_of_absence: bool,
    /// Whether it is about the files, if the model has said so.
    pub is_about_files: Option<bool>,
    /// The host has put the answer together, and has held what the model wrote of it against the files.
    pub is_checked: bool,
    pub not_found: Vec<String>,
    pub not_done: Vec<String>,
    /// The files that were found for it.
    pub files: Vec<String>,
}

pub(super) struct Run<'a> {
    pub cx: RunContext<'a>,
    pub conversation: &'a mut Conversation,
    pub ledger: Ledger,
    pub replies: usize,
    /// Whether any of its turns tried, was asked for or claimed a change. `None` if nobody knows.
    pub expects_change: Option<bool>,
    /// What is known of its latest request besides the answer.
    pub findings: Findings,
    /// How many entries the conversation had before it.
    start: usize,
}

impl<'a> Run<'a> {
    pub fn new(cx: RunContext<'a>, conversation: &'a mut Conversation) -> Self {
        Self {
            cx,
            start: conversation.entries.len(),
            conversation,
            ledger: Ledger::default(),
            replies: 0,
            expects_change: None,
            findings: Findings::default(),
        }
    }

    /// The servers' tools may change between two replies.
    pub fn catalog(&self) -> Catalog {
        Catalog::new(self.cx.setup, &self.cx.profile)
    }

    pub async fn respond(&mut self, prompt: Prompt) -> Result<Ending> {
        let memory = self.cx.setup.memory.as_ref();
        let mut recalled = None;
        if let Some(memory) = memory {
            match self.cx.reporter.unless_cancelled(memory.recall(&prompt.text)).await? {
                Ok(facts) => recalled = facts,
                Err(error) => self.cx.reporter.notice(format!("memory could not be searched: {error}")),
            }
        }
        self.begin(&prompt)?;
        let ending = self.work(Vec::new(), recalled).await?;
        if let Some(memory) = memory.filter(|_| prompt.own_words) {
            crate::context::memory::learn::from_prompt(&self.cx, memory, &prompt.text).await;
        }
        Ok(ending)
    }

    /// Enters the prompt. One that can never fit must stay out of the history, where it would fail every later one.
    pub fn begin(&mut self, prompt: &Prompt) -> Result<()> {
        let setup = self.cx.setup;
        let context = prompt.attachments.join("\n\n");
        let bytes = prompt.text.len() + context.len();
        let picture_tokens: usize = prompt.pictures.iter().map(Picture::tokens).sum();
        let room = setup.model.context_size().unwrap_or(usize::MAX);
        self.cx.reporter.check()?;
        // Models differ in what they make of a text or a picture, so this takes the least that any does.
        if bytes / 8 + picture_tokens / 4 > room {
            let pictures =
                if picture_tokens > 0 { format!(" and {} pictures", prompt.pictures.len()) } else { String::new() };
            let why = format!("it has {bytes} bytes{pictures}, and the context holds {room} tokens");
            return Err(llm_backend::Error::ContextOverflow(why).into());
        } else if prompt.pictures.len() > MAX_PICTURES {
            return Err(Error::Invalid(format!("a prompt takes at most {MAX_PICTURES} pictures")));
        }
        results::close_open_calls(self.conversation, &self.cx.reporter)?;
        if !context.is_empty() || !prompt.pictures.is_empty() {
            self.ledger.has_read.insert("what was attached".to_owned());
        }
        self.conversation.push(Entry::User {
            text: prompt.text.clone(),
            context,
            pictures: prompt.pictures.clone(),
        })?;
        prompt.skill.iter().try_for_each(|skill| self.conversation.push(Entry::Guidance(skill.clone())))?;
        if self.conversation.configs() != setup.configs {
            let configs = setup.configs.iter().map(|path| path.to_string_lossy().into_owned()).collect();
            self.conversation.push(Entry::Servers { configs })?;
        }
        Ok(())
    }

    pub async fn resume(&mut self) -> Result<Ending> {
        self.cx.reporter.check()?;
        match self.conversation.entries.iter().rfind(|entry| entry.message().is_some()) {
            None => return Err(Error::Invalid("the conversation is empty, so it needs a prompt".into())),
            Some(Entry::Assistant { text, calls, .. }) if calls.is_empty() => {
                return Ok(Ending { answer: text.clone(), ..Ending::default() });
            }
            Some(_) => {}
        }
        let turn = &self.conversation.entries[self.conversation.turn_start()..];
        if turn.iter().any(|entry| matches!(entry, Entry::Result { .. })) {
            self.ledger.has_read.insert("the results before it was stopped".to_owned());
        }
        // In another folder, the paths in a waiting call would mean other files.
        let moved_from = self.conversation.moved_from.take();
        let (dropped, waiting): (Vec<_>, Vec<_>) =
            self.conversation.open_calls().into_iter().partition(|open| open.has_started || moved_from.is_some());
        results::close(self.conversation, &self.cx.reporter, dropped)?;
        if let Some(folder) = moved_from {
            let text = format!("This conversation began in {}, and goes on in another folder.", folder.display());
            self.cx.reporter.notice(&text);
            self.conversation.push(Entry::Note { text })?;
        }
        self.work(waiting.into_iter().map(|open| open.call).collect(), None).await
    }

    /// Works on the current request until its turn ends. `waiting` are calls that an interrupt left.
    pub async fn work(&mut self, waiting: Vec<ToolCall>, recalled: Option<String>) -> Result<Ending> {
        if waiting.is_empty() && self.may_be_led() && small_talk::is_all(&self.cx, self.conversation).boxed().await? {
            return self.greet(&recalled.unwrap_or_default()).boxed().await;
        }
        let request = self.conversation.request().to_owned();
        if self.cx.profile.gets_parts || self.cx.profile.gets_steps {
            // The parts of a request that is resumed need its overview again.
            self.conversation.briefed = None;
        }
        let catalog = self.catalog();
        let overview = request::brief(&self.cx, &catalog, self.conversation, &request, recalled).await?;
        self.ledger.has_read.extend(overview.shown.iter().map(|(source, _)| source.path.clone()));
        self.ledger.evidence.show(overview.shown);
        self.findings = Findings { knows_of_absence: overview.tells_of_absence, ..Findings::default() };
        if !waiting.is_empty() || !self.may_be_led() {
            return self.work_freely(&request, None, waiting).await;
        }
        let source = overview.source.filter(|_| parts::suits(&self.cx, &catalog));
        let has_others = !catalog.other_servers().is_empty();
        if has_others && steps::suits(&self.cx, &request) {
            if let Some(ending) = self.work_by_steps(&request, source.is_some()).boxed().await? {
                return Ok(ending);
            }
        } else if has_others {
            return self.work_freely(&request, None, waiting).await;
        }
        match source {
            Some(source) => self.work_by_parts(&request, &source).boxed().await,
            None => self.work_freely(&request, None, waiting).await,
        }
    }

    async fn greet(&mut self, recalled: &str) -> Result<Ending> {
        let request = small_talk::reply(&self.cx, &self.catalog(), self.conversation, recalled);
        self.cx.reporter.emit(Event::Asking { step: self.replies + 1 });
        let answer = generate(&self.cx, self.conversation, request, Audience::User).await?.text;
        self.conversation.push(Entry::said(&answer))?;
        self.replies += 1;
        (self.expects_change, self.findings.is_about_files) = (Some(false), Some(false));
        Ok(Ending { answer, ..Ending::default() })
    }

    /// Whether the request is words alone, and nothing has been changed for it that would be changed again.
    fn may_be_led(&self) -> bool {
        let turn = &self.conversation.entries[self.conversation.turn_start()..];
        matches!(turn.first(), Some(Entry::User { context, pictures, .. }) if context.is_empty() && pictures.is_empty())
            && !turn.iter().any(|entry| matches!(entry, Entry::Started { .. }))
    }

    /// Lets the model call tools until it answers. `asked` is what the request wants, if that is known.
    pub async fn work_freely(&mut self, request: &str, asked: Option<Asked>, waiting: Vec<ToolCall>) -> Result<Ending> {
        let mut ending = self.take_turn(request, asked, waiting).await?;
        if let Some(doubt) = self.doubt(&ending) {
            self.cx.reporter.emit(Event::Retract);
            self.conversation.push(Entry::note(doubt))?;
            ending = self.take_turn(request, Some(Asked::Reply), Vec::new()).await?;
        }
        Ok(ending)
    }

    async fn take_turn(&mut self, request: &str, asked: Option<Asked>, waiting: Vec<ToolCall>) -> Result<Ending> {
        let RunContext { setup, profile, .. } = &self.cx;
        let catalog = self.catalog();
        let policy = Policy {
            max_steps: setup.max_steps,
            is_strict_on_repeats: profile.is_strict_on_repeats,
            is_checked: profile.is_checked,
            is_suggestible: profile.is_suggestible,
        };
        let situation = Situation {
            request: request.to_owned(),
            can_read: catalog.usable().iter().any(|tool| tool.reads_only()),
            can_change: catalog.usable().iter().any(|tool| !tool.reads_only()),
            can_run: catalog.has_commands(),
            can_be_forced: profile.has_grammar,
            is_undoable: catalog.usable().iter().all(|tool| tool.reads_only() || tool.hints.undo.is_some()),
            purposes: catalog.purposes(),
            knows_of_absence: self.findings.knows_of_absence,
            asked,
        };
        let waiting = waiting.into_iter().map(|call| Call { kind: catalog.kind(&call), call }).collect();
        let (mut turn, first) = Turn::start(policy, situation, waiting);
        let ending = self.drive(&mut turn, first, request, catalog).boxed().await;
        self.expects_change = self.expects_change.max(turn.ending().expects_change);
        ending
    }

    /// The loop. Its large futures are boxed, since without optimisation each level keeps a copy of them on the stack.
    async fn drive(&mut self, turn: &mut Turn, mut step: Step, request: &str, mut catalog: Catalog) -> Result<Ending> {
        loop {
            let input = match step {
                Step::Ask(choice) => {
                    catalog = self.catalog();
                    let reply = self.ask(&catalog, choice).boxed().await?;
                    let kinds = reply.calls.iter().map(|call| catalog.kind(call)).collect();
                    Input::Reply(Box::new(reply), kinds)
                }
                Step::Call { calls, of } => {
                    let mut caller = Caller::new(&self.cx, &catalog, self.conversation, &mut self.ledger, of);
                    Input::Reports(caller.run(calls).boxed().await?)
                }
                Step::ReviewRequest => Input::Asked(review::request(&self.cx, request).await),
                Step::ReviewAnswer(answer) => Input::Answered(review::answer(&self.cx, &answer).await),
                Step::End(ending) => return Ok(ending),
            };
            let effects;
            (effects, step) = turn.advance(input);
            for effect in effects {
                match effect {
                    Effect::Record(entry) => self.conversation.push(entry)?,
                    Effect::Emit(event) => self.cx.reporter.emit(event),
                }
            }
        }
    }

    /// The model's next reply, after making room for it if need be.
    pub async fn ask(&mut self, catalog: &Catalog, choice: ToolChoice) -> Result<Reply> {
        let Self { cx, conversation, .. } = self;
        let next = |conversation: &Conversation| request::next(cx, catalog, conversation, choice.clone());
        conversation.seen.send();
        let mut request = next(conversation);
        if summary::is_nearly_full(cx, conversation, &request) {
            match summary::compact(cx, conversation, cx.context_size() / 2).await {
                // The request may well still fit.
                Err(error @ (Error::Model(_) | Error::Invalid(_))) => {
                    cx.reporter.notice(format!("older turns could not be summarised: {error}"))
                }
                compacted => request = if compacted? { next(conversation) } else { request },
            }
        }
        cx.reporter.emit(Event::Asking { step: self.replies + 1 });
        let mut bytes = summary::size(&request);
        let mut reply = generate(cx, conversation, request, Audience::User).await;
        // The estimate was wrong, so this time as little as possible is kept.
        if is_overflow(&reply) && summary::compact(cx, conversation, 0).await? {
            // The endpoint may have turned out to hold less than the tools were chosen for.
            if conversation.picked.is_none() {
                offer::choose(cx, catalog, conversation);
            }
            let request = next(conversation);
            bytes = summary::size(&request);
            reply = generate(cx, conversation, request, Audience::User).await;
        }
        if cx.profile.is_checked && matches!(reply, Err(Error::Model(llm_backend::Error::Looping))) {
            cx.reporter.emit(Event::Retract);
            reply = generate(cx, conversation, unlooped(next(conversation)), Audience::User).await;
        }
        if is_overflow(&reply) {
            summary::set_prompt_aside(conversation)?;
        }
        let mut reply = reply?;
        if choice == ToolChoice::Required {
            unwrap_decline(&mut reply);
        }
        // Some endpoints give every reply's call the same id.
        for call in reply.calls.iter_mut().filter(|call| conversation.result(&call.id).is_some()) {
            call.id = new_id();
        }
        conversation.measured = Some(Measure { bytes, tokens: reply.usage.prompt_tokens }).filter(|it| it.tokens > 0);
        self.replies += 1;
        Ok(reply)
    }

    /// How the run ended.
    pub async fn finish(mut self, ending: Result<Ending>) -> Outcome {
        let is_unchanged = self.replies > 0 && self.ledger.is_blank() && self.catalog().has_files();
        let mut outcome = Outcome {
            steps: self.replies,
            usage: self.cx.reporter.usage(),
            changes: self.ledger.changes(),
            calls: std::mem::take(&mut self.ledger.calls),
            lacks_change: is_unchanged && self.expects_change != Some(false),
            expects_change: self.expects_change == Some(true),
            ..Outcome::default()
        };
        let ending = ending.and_then(|ending| self.account_for(&ending, &mut outcome).map(|()| ending));
        let result = ending.map(|Ending { answer, stop, .. }| {
            outcome.answer = answer;
            stop.into_iter().for_each(|(reason, why)| outcome.stop(reason, why));
        });
        let has_failed = result.is_err();
        let outcome = outcome.settle(result);
        let kept = match self.conversation.entries.len() - self.start {
            0 => Ok(()),
            entries => self.conversation.push(Entry::Ended(Box::new(Ended { entries, ..(&outcome).into() }))),
        };
        let saved = kept.and(self.conversation.save(&self.cx.reporter).await);
        if has_failed { outcome } else { outcome.settle(saved) }
    }
}

/// The request once more, for a model that has gone round in circles on it.
fn unlooped(mut request: Request) -> Request {
    request
        .messages
        .push(Message::user("Your reply kept repeating itself. Call one tool, or answer in at most three sentences."));
    request.sampling.temperature = Some(0.7);
    request.sampling.presence_penalty = Some(1.0);
    request
}

fn is_overflow(reply: &Result<Reply>) -> bool {
    matches!(reply, Err(Error::Model(llm_backend::Error::ContextOverflow(_))))
}
