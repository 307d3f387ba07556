//! Leading the model through one request: a plan, each tool's calls, and a reply. Each question has only what it needs.
//!
//! After a failure, or results that do not answer, the model is invited to plan again. It is never made to.

use std::collections::{HashMap, HashSet, VecDeque};

use llm_backend::Message;
use mcp_core::rmcp::model::JsonObject;
use plumbing::text::abridged;
use serde_json::Value;

use super::arguments::Filling;
use super::doubts::{Doubt, Seen};
use super::facts::Facts;
use super::plan::{self, Plan};
use super::toolbox::Choice;
use super::{Toolbox, history, learn, look};
use crate::agent::setup::RunContext;
use crate::context::{overview, whereabouts};
use crate::conversation::entry::Entry;
use crate::conversation::ledger::Ledger;
use crate::error::Result;
use crate::evidence::{Known, marked};
use crate::help::leads::EMPTY;
use crate::help::questions::{COMMON_STEMS, Topic, background, reply_to};
use crate::help::review;
use crate::model::question::NONE;
use crate::tools::call::Caller;
use crate::tools::catalog::Catalog;
use crate::tools::items;
use crate::tools::search::stems;
use crate::turn::Answered;
use crate::{CallOutcome, Conversation, Event, Failure};

const PLAN_FACT_BYTES: usize = 500;
const CALL_FACT_BYTES: usize = 700;
const WHY_BYTES: usize = 300;
/// All but the latest results are shown in so many bytes.
const OLDER_RESULT_BYTES: usize = 400;
const MAX_TRIES: usize = 4;
const MAX_REPLY_TOKENS: u32 = 1000;
const MAX_PLANS: usize = 5;
const MAX_PLANS_FOR_AN_ANSWER: usize = 3;

/// What has come of a request.
#[derive(Default)]
pub(crate) struct Done {
    pub answer: String,
    pub replies: usize,
    pub not_found: Vec<String>,
    /// Why it is not done, or not all of it.
    pub obstacle: Option<String>,
}

/// What has come of a tool's calls.
enum Taken {
    Done,
    /// With why, for the user.
    Failed(String),
    /// The user or a rule has refused one, or it may have run. Nothing further is tried.
    Ended(String),
}

/// A call that has been made, or held back.
struct Made {
    tool: String,
    arguments: JsonObject,
    has_worked: bool,
    result: String,
}

pub(crate) struct Work<'a> {
    cx: &'a RunContext<'a>,
    catalog: &'a Catalog,
    conversation: &'a mut Conversation,
    ledger: &'a mut Ledger,
    request: &'a str,
    wants_a_change: bool,
    /// The request in the model's words.
    wanted: String,
    /// What goes before each question: the standing instructions and the earlier turns.
    lead: String,
    /// The time and the places, and the folder's files.
    whereabouts: String,
    toolbox: Toolbox,
    facts: Facts,
    seen: Seen,
    made: Vec<Made>,
    questioned: Vec<String>,
    /// For each tool that may change something and has been asked about, whether the request wants it.
    is_needed: HashMap<String, bool>,
    done: Done,
}

impl<'a> Work<'a> {
    /// `None` for a request that is only talk.
    pub async fn begin(
        cx: &'a RunContext<'a>,
        catalog: &'a Catalog,
        conversation: &'a mut Conversation,
        ledger: &'a mut Ledger,
        request: &'a str,
    ) -> Result<Option<Self>> {
        let wish = Topic::Wish.ask(cx, "", request, Some("get|set|chat")).await?;
        if wish == "chat" {
            return Ok(None);
        }
        let notes = learn::notes(cx, catalog).await?;
        let toolbox = Toolbox::new(cx, catalog, &notes, request);
        let history = history::of(conversation, request);
        let facts = Facts::gather(cx, catalog, if cx.profile.gets_notes { &notes } else { &[] }, request);
        let facts = cx.reporter.unless_cancelled(facts).await?;
        let standing = format!("{}\n{}", background(cx, conversation), facts.remarks);
        let lead = format!("{standing}{}", history.text).trim_start().to_owned();
        let briefing = conversation.briefings().into_values().last().filter(|_| catalog.has_files());
        let files = briefing.map(|briefing| overview::worded(briefing, cx.profile.gets_passages));
        let whereabouts = files.unwrap_or_else(|| whereabouts::places(cx, catalog) + &whereabouts::time());
        let mut shown = format!("{}{whereabouts}{}", whereabouts::places(cx, catalog), history.shown);
        shown.extend(facts.texts().flat_map(|text| [text, "\n"]));
        let seen = Seen { said: format!("{standing}\n{}{request}", history.said), shown, read: String::new() };
        let (wants_a_change, (wanted, made, questioned, is_needed, done)) = (wish != "get", Default::default());
        Ok(Some(Self {
            cx,
            catalog,
            conversation,
            ledger,
            request,
            wants_a_change,
            wanted,
            lead,
            whereabouts,
            toolbox,
            facts,
            seen,
            made,
            questioned,
            is_needed,
            done,
        }))
    }

    fn known(&mut self, servers: &[Option<&str>], room: usize) -> String {
        let last =
            self.made.last().filter(|made| made.has_worked).map(|made| abridged(&made.result, OLDER_RESULT_BYTES));
        let words = format!("{} {} {}", self.request, self.wanted, last.unwrap_or_default());
        let mut shown: Vec<_> = servers.iter().flat_map(|server| self.facts.suiting(&words, *server, room)).collect();
        let mut seen = std::collections::HashSet::new();
        shown.reverse();
        shown.retain(|(source, _)| seen.insert(source.to_string()));
        let text: String = shown.iter().rev().map(|(_, text)| text.as_str()).collect();
        self.ledger.has_read.extend(shown.iter().map(|(source, _)| format!("what {} holds", source.path)));
        self.ledger.evidence.show(shown);
        if text.is_empty() { text } else { format!("Known:\n{text}") }
    }

    /// The calls and their results. Those of the latest tool share a page.
    fn record(&self) -> String {
        let latest = self
            .made
            .iter()
            .rev()
            .take_while(|made| self.made.last().is_some_and(|last| last.tool == made.tool))
            .count();
        let line = |(index, Made { tool, arguments, has_worked, result }): (usize, &Made)| {
            let room = if index + latest >= self.made.len() {
                self.cx.profile.page_bytes / latest.min(4)
            } else {
                OLDER_RESULT_BYTES
            };
            let result = items::fitted(result, &format!("{} {}", self.request, self.wanted), room);
            let arguments = abridged(&Value::from(arguments.clone()).to_string(), OLDER_RESULT_BYTES);
            format!("{tool} {arguments}\n{}: {result}\n", if *has_worked { "Result" } else { "Failed" })
        };
        self.made.iter().enumerate().map(line).collect()
    }

    fn so_far(&self) -> String {
        if self.made.is_empty() { String::new() } else { format!("So far:\n{}", self.record()) }
    }

    fn reads_only(&self, tool: &str) -> bool {
        self.toolbox.find(tool).is_some_and(|choice| choice.reads_only)
    }

    fn has_changed_by(&self, tool: &str) -> bool {
        !self.reads_only(tool) && self.made.iter().any(|made| made.tool == tool && made.has_worked)
    }

    /// The words of a tool's name that tell it from its server's others.
    fn own_words(&self, choice: &Choice) -> HashSet<String> {
        &stems(&choice.tool.name) - &stems(&choice.server)
    }

    /// Whether the request asks for what `tool` changes.
    async fn needs(&mut self, tool: &str) -> Result<bool> {
        let Some(choice) = self.toolbox.find(tool) else { return Ok(false) };
        if let Some(is_needed) = self.is_needed.get(tool) {
            return Ok(*is_needed);
        }
        let given = format!("Tool: {tool}: {}", choice.summary());
        let mut is_needed =
            !self.cx.profile.has_checked_writes || self.own_words(choice).is_subset(&stems(self.request));
        for words in [self.request, &self.wanted] {
            is_needed = is_needed || Topic::Need.ask(self.cx, &given, words, Some("yes|no")).await? == "yes";
        }
        self.is_needed.insert(tool.to_owned(), is_needed);
        Ok(is_needed)
    }

    async fn plan(&mut self, is_offered: impl Fn(&Self, &Choice) -> bool) -> Result<Plan> {
        let files = if self.catalog.has_files() { self.whereabouts.clone() } else { String::new() };
        let known = self.known(&[None], PLAN_FACT_BYTES);
        let question = plan::question(
            self.cx,
            &self.toolbox,
            &format!("{files}{}{known}{}", self.lead, self.so_far()),
            self.request,
        );
        self.done.replies += 1;
        let offered: Vec<_> = self.toolbox.0.iter().filter(|choice| is_offered(self, choice)).collect();
        plan::ask(self.cx, question, &offered, self.done.replies == 1).await
    }

    /// For a request that only asks, the tools that may change something are not on offer.
    async fn first_plan(&mut self) -> Result<Vec<String>> {
        let Plan { words, tools } = self.plan(|work, choice| choice.reads_only || work.wants_a_change).await?;
        self.wanted = words;
        let mut kept = Vec::new();
        for tool in tools {
            if self.reads_only(&tool) || self.needs(&tool).await? {
                kept.push(tool);
            }
        }
        Ok(kept)
    }

    /// What to do before `tool` is tried again: a change that its error names, or a look. With nothing, it is given up.
    async fn way_round(&mut self, tool: &str, why: &str) -> Result<Vec<String>> {
        let named = &stems(why) - &stems(tool);
        let is_named = |work: &Self, choice: &Choice| {
            work.wants_a_change && !choice.reads_only && !(&work.own_words(choice) - &COMMON_STEMS).is_disjoint(&named)
                || why.contains(&choice.tool.name)
        };
        let is_a_retry = self.made.iter().filter(|made| made.tool == tool).count() < 2 && self.reads_only(tool);
        let is_offered = |work: &Self, choice: &Choice| match choice.tool.name == tool {
            true => is_a_retry,
            false => {
                (choice.reads_only || work.wants_a_change && is_named(work, choice))
                    && !work.has_changed_by(&choice.tool.name)
            }
        };
        let mut tools = self.plan(is_offered).await?.tools;
        tools.truncate(2);
        Ok(tools)
    }

    /// The inner error has the call that is held back, and why.
    async fn arguments(
        &mut self,
        choice: &Choice,
        is_alone: bool,
    ) -> Result<Result<Vec<JsonObject>, (JsonObject, Taken)>> {
        let known = self.known(&[None, Some(&choice.server)], CALL_FACT_BYTES);
        let given = format!("{}{}{known}{}", self.whereabouts, self.lead, self.so_far());
        let wanted = self.wanted.clone();
        let mut filling = Filling::new(choice, given, self.request, &wanted);
        let mut filled = filling.fill(self.cx, if is_alone { &wanted } else { "" }).await?;
        loop {
            let calls = match filled {
                Ok(calls) => calls,
                Err(why) => return Ok(Err((JsonObject::new(), Taken::Failed(why)))),
            };
            let is_checked = !choice.reads_only && self.cx.profile.has_checked_writes;
            let doubts = calls.iter().filter(|_| is_checked).flat_map(|call| {
                let doubts = self.seen.doubts(&wanted, call, &choice.tool.schema, |name| self.facts.inside(name));
                doubts.into_iter().map(move |doubt| (call.clone(), doubt))
            });
            let is_new = |(_, doubt): &(_, Doubt)| {
                matches!(doubt, Doubt::Absent(_)) || !self.questioned.iter().any(|name| name == doubt.name())
            };
            let Some((call, doubt)) = { doubts }.find(is_new) else { return Ok(Ok(calls)) };
            self.questioned.push(doubt.name().to_owned());
            match doubt {
                Doubt::Partial { .. } => filled = filling.ask(self.cx, &doubt.to_string()).await?,
                doubt => return Ok(Err((call, Taken::Failed(doubt.to_string())))),
            }
        }
    }

    /// Many servers send an error, or a change of nothing, as an ordinary result.
    async fn outcome(&self, choice: &Choice, result: &str) -> Result<CallOutcome> {
        if self.catalog.find(&choice.tool.name).is_none_or(|tool| tool.hints.preview) || result.trim().is_empty() {
            return Ok(CallOutcome::Ran);
        } else if items::is_empty(result) && result.contains('[') {
            return Ok(CallOutcome::NoEffect);
        }
        Ok(match &*Topic::Outcome.ask(self.cx, "", &abridged(result, WHY_BYTES), Some("done|failed|nothing")).await? {
            "failed" => CallOutcome::Failed,
            "nothing" => CallOutcome::NoEffect,
            _ => CallOutcome::Ran,
        })
    }

    async fn call(&mut self, choice: &Choice, arguments: JsonObject) -> Result<Taken> {
        let (recorded, tool) = (self.ledger.calls.len(), choice.tool.name.clone());
        let caller = Caller::new(self.cx, self.catalog, self.conversation, self.ledger, 1);
        let report = caller.make(&tool, Value::from(arguments.clone())).await?;
        let outcome = match report.failure {
            None if choice.reads_only && items::is_empty(&report.text) => CallOutcome::NoEffect,
            // A result of any length is no error.
            None if choice.reads_only && (report.text.len() > WHY_BYTES || report.text.starts_with('[')) => {
                CallOutcome::Ran
            }
            None => match self.outcome(choice, &report.text).await? {
                CallOutcome::NoEffect if choice.reads_only => CallOutcome::Ran,
                outcome => outcome,
            },
            Some(Failure::Forbidden | Failure::Lost | Failure::Timeout) => {
                return Ok(Taken::Ended(abridged(&report.text, WHY_BYTES)));
            }
            Some(_) => CallOutcome::Failed,
        };
        self.ledger.calls[recorded..].iter_mut().for_each(|recorded| recorded.outcome = outcome);
        let taken = match outcome {
            CallOutcome::Ran => Taken::Done,
            CallOutcome::NoEffect => Taken::Failed(match self.seen.absent(&self.wanted).join(" ") {
                names if names.is_empty() => "I could not find anything that matches.".to_owned(),
                names => format!("I could not find {names}."),
            }),
            _ => Taken::Failed(abridged(&report.text, WHY_BYTES)),
        };
        if outcome == CallOutcome::Ran {
            self.seen.take_in(&arguments, &report.text, choice.reads_only);
        }
        let result = if outcome == CallOutcome::NoEffect { EMPTY.to_owned() } else { report.text };
        self.made.push(Made { tool, arguments, has_worked: outcome == CallOutcome::Ran, result });
        Ok(taken)
    }

    /// Has the model write the calls of `tool`, and makes them until one fails. None that has worked is made twice.
    async fn take(&mut self, tool: &str, is_alone: bool) -> Result<Taken> {
        let Some(choice) = self.toolbox.find(tool).cloned() else { return Ok(Taken::Done) };
        let calls = match self.arguments(&choice, is_alone).await? {
            Ok(calls) => calls,
            Err((arguments, taken)) => {
                if let Taken::Failed(why) = &taken {
                    self.made.push(Made { tool: tool.to_owned(), arguments, has_worked: false, result: why.clone() });
                }
                return Ok(taken);
            }
        };
        for arguments in calls {
            let last_change = self.made.iter().rposition(|made| made.has_worked && !self.reads_only(&made.tool));
            let counted = &self.made[last_change.filter(|_| choice.reads_only).unwrap_or(0)..];
            if !counted.iter().any(|made| made.has_worked && made.tool == tool && made.arguments == arguments)
                && let taken @ (Taken::Failed(_) | Taken::Ended(_)) = self.call(&choice, arguments).await?
            {
                return Ok(taken);
            }
        }
        Ok(Taken::Done)
    }

    /// Takes each of `tools`, and goes round what fails. Returns why a change could not be made, if so.
    async fn follow(&mut self, tools: Vec<String>) -> Result<Option<String>> {
        let is_alone = tools.len() == 1;
        let (mut next, mut tries) = (VecDeque::from(tools), HashMap::<String, usize>::new());
        while let Some(tool) = next.pop_front() {
            let why = match Box::pin(self.take(&tool, is_alone)).await? {
                Taken::Done => continue,
                Taken::Ended(why) => return Ok(Some(why)),
                Taken::Failed(why) => why,
            };
            let tried = tries.entry(tool.clone()).or_default();
            *tried += 1;
            let may_go_on = *tried < MAX_TRIES && self.done.replies < MAX_PLANS.min(self.cx.setup.max_steps);
            let mut way = if may_go_on { self.way_round(&tool, &why).await? } else { Vec::new() };
            if !may_go_on && !self.reads_only(&tool) {
                return Ok(Some(why));
            } else if may_go_on && (!way.is_empty() || !self.reads_only(&tool)) {
                way.retain(|other| *other != tool);
                next.retain(|other| !way.contains(other) || self.reads_only(other));
                way.into_iter().chain([tool]).rev().for_each(|tool| next.push_front(tool));
            }
        }
        Ok(None)
    }

    /// The model's reply from the results, unless they have none. What they do not bear out is questioned once, and then marked.
    async fn reply(&mut self) -> Result<Option<String>> {
        let known = if self.wants_a_change { String::new() } else { self.known(&[None], PLAN_FACT_BYTES) };
        let mut question =
            Topic::Report.request(self.cx, &format!("{}{known}{}", self.lead, self.record()), self.request);
        question.max_tokens = Some(MAX_REPLY_TOKENS);
        let written = self.made.iter().map(|made| Value::from(made.arguments.clone()).to_string()).collect::<String>();
        let known = Known::new([self.seen.said.as_str(), &self.seen.shown, &written].into_iter());
        let unknown =
            |answer: &str| known.lacks(answer).iter().map(|claim| claim.text().to_owned()).collect::<Vec<_>>();
        let mut answer = reply_to(self.cx, question.clone()).await?;
        if let doubted @ [_, ..] = &unknown(&answer)[..] {
            let again = format!("{} Reply again, from the results alone.", marked(doubted));
            question.messages.extend([Message::assistant(&answer), Message::user(again)]);
            answer = reply_to(self.cx, question).await?;
        }
        let answer = Some(answer).filter(|answer| !answer.is_empty() && !answer.contains(NONE));
        self.done.not_found = unknown(answer.as_deref().unwrap_or_default());
        Ok(answer)
    }

    /// The error is why the request is not done.
    async fn answer(&mut self, tools: Vec<String>) -> Result<Result<String, String>> {
        if self.wants_a_change && !self.is_needed.is_empty() && tools.iter().all(|tool| self.reads_only(tool)) {
            return Ok(Err("I have no tool for that.".to_owned()));
        } else if let Some(why) = self.follow(tools).await? {
            return Ok(Err(why));
        }
        let has_changed = |work: &Self| work.made.iter().any(|made| work.has_changed_by(&made.tool));
        if self.wants_a_change && !has_changed(self) {
            // It has only looked so far, and may now know what to change.
            let mut tools = self.plan(|_, _| true).await?.tools;
            for tool in std::mem::take(&mut tools) {
                tools.extend((!self.reads_only(&tool) && self.needs(&tool).await?).then_some(tool));
            }
            if let Some(why) = self.follow(tools).await? {
                return Ok(Err(why));
            }
        }
        loop {
            let answer = self.reply().await?;
            if self.wants_a_change && !has_changed(self) {
                let is_told = review::answer(self.cx, answer.as_deref().unwrap_or_default()).await
                    != Some(Answered::ClaimsChange);
                return Ok(answer.filter(|_| is_told).ok_or("I made no call that changes anything.".to_owned()));
            } else if self.wants_a_change {
                return Ok(Ok(answer.unwrap_or("Done.".to_owned())));
            } else if let Some(answer) = answer {
                return Ok(Ok(answer));
            }
            // A tool that takes nothing, or only the folder, would give the same again.
            let is_spent = |work: &Self, choice: &Choice| {
                let mut calls = work.made.iter().filter(|made| made.tool == choice.tool.name);
                calls.clone().count() > 1
                    || calls.any(|made| made.arguments.values().all(|value| *value == look::folder(work.cx)))
            };
            let may_go_on = self.done.replies < MAX_PLANS_FOR_AN_ANSWER.min(self.cx.setup.max_steps);
            let tools = if may_go_on {
                self.plan(|work, choice| choice.reads_only && !is_spent(work, choice)).await?.tools
            } else {
                Vec::new()
            };
            if tools.is_empty() {
                let failure = self.made.last().filter(|made| !made.has_worked && made.result != EMPTY);
                return Ok(Err(
                    failure.map_or("I could not find it.".to_owned(), |made| abridged(&made.result, WHY_BYTES))
                ));
            } else if let Some(why) = self.follow(tools).await? {
                return Ok(Err(why));
            }
        }
    }

    /// With `has_parts`, it is `None` for a request that turns out to be about the folder's files alone.
    pub async fn carry_out(mut self, has_parts: bool) -> Result<Option<Done>> {
        let tools = self.first_plan().await?;
        let others = self.catalog.other_servers();
        if has_parts
            && !tools.iter().filter_map(|tool| self.toolbox.find(tool)).any(|choice| others.contains(&&*choice.server))
        {
            return Ok(None);
        }
        // Where something is not done the words are the host's, since the model's might say otherwise.
        self.done.answer = Box::pin(self.answer(tools)).await?.unwrap_or_else(|why| {
            let wanted =
                Some(self.wanted.trim_end_matches('.')).filter(|words| !words.is_empty()).unwrap_or(self.request);
            let all = if self.made.iter().any(|made| self.has_changed_by(&made.tool)) { "all of " } else { "" };
            let answer = format!("I could not do {all}this: {wanted}. {why}");
            self.done.obstacle = Some(why);
            answer
        });
        self.cx.reporter.emit(Event::Asking { step: self.done.replies });
        self.cx.reporter.emit(Event::Text(self.done.answer.clone()));
        self.conversation.push(Entry::said(&self.done.answer))?;
        Ok(Some(self.done))
    }
}
