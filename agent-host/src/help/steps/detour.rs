//! The tools that may help where a call lacks something, or has failed. They are found by the words of their names.

use std::collections::HashSet;

use mcp_core::rmcp::model::JsonObject;
use serde_json::json;

use super::learn::is_a_place;
use super::toolbox::Choice;
use super::work::Work;
use crate::error::Result;
use crate::help::questions::COMMON_STEMS;
use crate::tools::search::stems;

const MAX_TRIED: usize = 3;

/// The names of those with the best score, if that is above nothing.
fn best<'a>(all: impl Iterator<Item = &'a Choice>, score: impl Fn(&Choice) -> usize) -> Vec<String> {
    let scored: Vec<_> = all.map(|choice| (score(choice), choice)).filter(|(score, _)| *score > 0).collect();
    let most = scored.iter().map(|(score, _)| *score).max();
    let best = scored.into_iter().filter(|(score, _)| Some(*score) == most);
    best.take(MAX_TRIED).map(|(_, choice)| choice.tool.name.clone()).collect()
}

/// Whether it changes something, takes nothing but a place, and speaks of one.
pub(super) fn makes_a_place(choice: &Choice) -> bool {
    !choice.reads_only && matches!(choice.required()[..], [name] if is_a_place(name)) && is_a_place(&choice.tool.name)
}

impl Work<'_> {
    fn has_had(&self, tool: &str) -> bool {
        self.made.iter().any(|made| made.tool == tool)
    }

    /// What to look up with `supplier`: the job, and after that each name in it that has not been looked up. `None` if that is all.
    pub(super) fn left_for(&self, supplier: &str) -> Option<String> {
        let calls: Vec<_> = self.made.iter().filter(|made| made.tool == supplier).map(|made| &made.arguments).collect();
        if calls.is_empty() {
            return Some(self.wanted.clone());
        }
        let (asked, words) = (json!(calls).to_string(), self.wanted.split([' ', ',']).skip(1).collect::<Vec<_>>());
        let names = words.split(|word| !word.starts_with(char::is_uppercase)).map(|run| run.join(" "));
        names.filter(|_| calls.len() < MAX_TRIED).find(|name| !asked.contains(name.as_str()))
    }

    /// A reading tool that gives what an argument takes, for a value that the model has guessed, or has left in the user's terms.
    /// A figure may also come from a look at the thing that the call is on.
    pub(super) fn supplier(&self, choice: &Choice, call: &JsonObject) -> Option<String> {
        let said = stems(self.request);
        call.iter().find_map(|(name, value)| {
            let own = &choice.tool.schema.get("properties")?[name];
            let about = stems(&format!("{name} {}", own["description"].as_str().unwrap_or_default()));
            let telling: HashSet<_> = &(&about - &COMMON_STEMS) - &stems(&choice.tool.name);
            let (is_a_guess, is_made_up) = (self.seen.is_a_guess(value, own), self.seen.is_made_up(value));
            let score = |other: &Choice| {
                let [takes] = other.required()[..] else { return 0 };
                let shared = other.own_words().intersection(&telling).count();
                let is_new = !self.has_had(&other.tool.name);
                if is_made_up && is_new && call.contains_key(takes) {
                    1 + 2 * shared
                } else if is_a_guess && self.left_for(&other.tool.name).is_some() {
                    shared
                } else {
                    shared * usize::from(is_new && value.is_number() && stems(takes).is_subset(&(&said - &about)))
                }
            };
            let others = self.toolbox.0.iter().filter(|other| other.server == choice.server && other.reads_only);
            best(others.filter(|other| !other.required().contains(&name.as_str())), score).into_iter().next()
        })
    }

    /// The tools that the error of `tool` speaks of. A change that the request asks for is made only once.
    pub(super) fn named_by(&self, tool: &str, error: &str) -> Vec<String> {
        let said = &(&stems(error) - &stems(tool)) - &COMMON_STEMS;
        let is_open = |choice: &&Choice| match &choice.tool.name {
            name if name == tool => false,
            name if choice.reads_only => !self.has_had(name),
            name => self.wants_a_change && !(self.has_changed_by(name) && self.is_needed.get(name) == Some(&true)),
        };
        let score = |choice: &Choice| {
            let is_whole = error.contains(&choice.tool.name);
            let shared = choice.own_words().intersection(&said).count();
            match choice.reads_only {
                true => usize::from(is_whole || shared > 0 && choice.required().len() == 1),
                false => 2 * (shared + usize::from(is_whole)),
            }
        };
        best(self.toolbox.0.iter().filter(is_open), score)
    }

    pub(super) fn place_makers(&self, server: &str) -> Vec<String> {
        best(self.toolbox.0.iter(), |choice| usize::from(choice.server == server && makes_a_place(choice)))
    }

    /// What to do before `tool` is tried again: one of `helpers` that the model takes to serve `task`, or a look that it plans.
    pub(super) async fn way_round(&mut self, tool: &str, task: &str, helpers: &[String]) -> Result<Option<String>> {
        for helper in helpers {
            let Some(choice) = self.toolbox.find(helper) else { continue };
            if choice.reads_only || self.is_needed.get(helper) == Some(&true) {
                return Ok(Some(helper.clone()));
            } else if self.serves(choice, task).await? {
                // The checks are stricter with a change that the request does not ask for.
                self.needs(helper).await?;
                return Ok(Some(helper.clone()));
            }
        }
        if self.reads_only(tool) {
            return Ok(None);
        }
        let tools = self.plan(None, false).await?.tools;
        Ok(tools.into_iter().find(|other| self.reads_only(other) && !self.has_had(other)))
    }
}
