//! Which tool comes next: by the model's plan, or on a way round a failure.

use std::collections::{HashSet, VecDeque};

use super::calling::Taken;
use super::plan::{self, Plan};
use super::toolbox::Choice;
use super::work::{PLAN_FACT_BYTES, Work};
use crate::error::Result;
use crate::help::questions::{COMMON_STEMS, Topic};
use crate::tools::search::stems;

const MAX_DETOURS: usize = 3;

impl Work<'_> {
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

    pub(super) async fn plan(&mut self, is_offered: impl Fn(&Self, &Choice) -> bool) -> Result<Plan> {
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
    pub(super) async fn first_plan(&mut self) -> Result<Vec<String>> {
        let Plan { words, tools } = self.plan(|work, choice| choice.reads_only || work.wants_a_change).await?;
        self.wanted = words;
        let mut kept = Vec::new();
        for tool in tools {
            // A look before a change is free. After the first look for an answer, a model tends to list tools at random.
            let is_free = self.reads_only(&tool) && (self.wants_a_change || kept.is_empty());
            if is_free || self.needs(&tool).await? {
                kept.push(tool);
            }
        }
        Ok(kept)
    }

    /// The tools that the error of `tool` speaks of, and that have not made a change yet.
    pub(super) fn named_by(&self, tool: &str, why: &str) -> Vec<String> {
        let said = &(&stems(why) - &stems(tool)) - &COMMON_STEMS;
        let is_named = |choice: &&Choice| {
            let name = &choice.tool.name;
            let is_open = choice.reads_only || self.wants_a_change && !self.has_changed_by(name);
            is_open
                && name != tool
                && (why.contains(name) || !choice.reads_only && !self.own_words(choice).is_disjoint(&said))
        };
        self.toolbox.0.iter().filter(is_named).map(|choice| choice.tool.name.clone()).collect()
    }

    /// What to do before `tool` is tried again: a change that its error speaks of, or a look that has not been taken.
    async fn way_round(&mut self, tool: &str, named: &[String]) -> Result<Vec<String>> {
        let is_offered = |work: &Self, choice: &Choice| {
            let name = &choice.tool.name;
            let is_new = !work.facts.listers.contains(name) && work.made.iter().all(|made| made.tool != *name);
            named.contains(name) || name != tool && choice.reads_only && is_new
        };
        let mut tools = self.plan(is_offered).await?.tools;
        tools.truncate(1);
        // The checks are stricter with a change that the request does not ask for.
        if let Some(tool) = tools.first().filter(|tool| !self.reads_only(tool)) {
            self.needs(tool).await?;
        }
        Ok(tools)
    }

    /// A planned change that takes nothing but what the last one took, as opening does after making, comes at once.
    fn reorder(&self, next: &mut VecDeque<String>) {
        let Some(last) = self.made.last() else { return };
        let follows = |tool: &String| {
            let hints = self.catalog.find(tool).and_then(|tool| tool.tool.annotations.as_ref());
            let required = self.toolbox.find(tool).map(Choice::required).unwrap_or_default();
            hints.is_some_and(|hints| hints.destructive_hint == Some(false))
                && required.len() == last.arguments.len()
                && required.iter().all(|name| last.arguments.contains_key(*name))
        };
        next.make_contiguous().sort_by_key(|tool| !follows(tool));
    }

    /// Takes each of `tools`, and goes round what fails. Returns why a change could not be made, if so.
    pub(super) async fn follow(&mut self, tools: Vec<String>) -> Result<Option<String>> {
        let (is_alone, mut next, mut detours) = (tools.len() == 1, VecDeque::from(tools), 0);
        while let Some(tool) = next.pop_front() {
            let taken = Box::pin(self.take(&tool, is_alone)).await?;
            let may_go_on = detours < MAX_DETOURS && self.done.replies < self.cx.setup.max_steps;
            let (why, named, may_insist) = match taken {
                Taken::Done => {
                    if !self.reads_only(&tool) && detours == 0 {
                        self.reorder(&mut next);
                    }
                    continue;
                }
                Taken::Ended(why) => return Ok(Some(why)),
                // The change that a look was for shows whether it was needed.
                _ if self.reads_only(&tool) && self.wants_a_change => continue,
                Taken::Astray(why) => {
                    self.is_needed.extend(next.drain(..).chain([tool]).map(|tool| (tool, false)));
                    next = if may_go_on { self.changes_anew().await?.into() } else { next };
                    detours += 1;
                    if next.is_empty() {
                        return Ok(Some(why));
                    }
                    continue;
                }
                Taken::Held(why) => (why, Vec::new(), true),
                Taken::Failed(why) => (why.clone(), self.named_by(&tool, &why), false),
            };
            detours += 1;
            let way = if may_go_on { self.way_round(&tool, &named).await? } else { Vec::new() };
            if !way.is_empty() || may_insist && may_go_on {
                next.retain(|other| !way.contains(other));
                way.into_iter().chain([tool]).rev().for_each(|tool| next.push_front(tool));
            } else if !self.reads_only(&tool) {
                return Ok(Some(why));
            }
        }
        Ok(None)
    }

    /// The changes of a new plan, with none of the tools that have turned out not to be needed.
    pub(super) async fn changes_anew(&mut self) -> Result<Vec<String>> {
        let is_offered = |work: &Self, choice: &Choice| {
            work.is_needed.get(&choice.tool.name) != Some(&false) && !work.has_changed_by(&choice.tool.name)
        };
        let mut tools = Vec::new();
        for tool in self.plan(is_offered).await?.tools {
            if !self.reads_only(&tool) && self.needs(&tool).await? {
                tools.push(tool);
            }
        }
        Ok(tools)
    }
}
