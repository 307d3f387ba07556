//! Holding an answer against the host's record: its sources, what they do not bear out, and what was not done.

use plumbing::text::abridged;

use super::run::{Findings, Run};
use crate::conversation::entry::Entry;
use crate::error::Result;
use crate::evidence::{Known, marked};
use crate::turn::Ending;
use crate::{Action, Outcome};

const QUOTED_BYTES: usize = 120;
const MAX_KEPT_FILES: usize = 1000;
/// Of each result, so much is searched for what an answer says.
const SEARCHED_BYTES: usize = 1 << 20;

/// The sentence that says why `request` was not done.
pub(super) fn not_done(request: &str, why: &str) -> String {
    format!("\"{}\": {why}", abridged(request.trim().lines().last().unwrap_or_default(), QUOTED_BYTES))
}

impl Run<'_> {
    /// The numbers and names in an answer about files that are in nothing that the model has been told.
    fn not_found(&self, answer: &str) -> Vec<String> {
        let evidence = &self.ledger.evidence;
        if !self.findings.is_about_files.unwrap_or_else(|| evidence.is_drawn_on(answer)) {
            return Vec::new();
        }
        let mut told = vec![self.cx.setup.system_prompt.as_str()];
        for entry in &self.conversation.entries {
            match entry {
                // A picture may show anything.
                Entry::User { pictures, .. } | Entry::Result { pictures, .. } if !pictures.is_empty() => {
                    return Vec::new();
                }
                Entry::User { text, context, .. } => told.extend([text.as_str(), context]),
                Entry::Result { id, text, advice, .. } if !evidence.reworded.contains(id) => {
                    told.extend([plumbing::text::clip(text, SEARCHED_BYTES), advice])
                }
                Entry::Briefing { briefing, .. } => told.extend(
                    [&briefing.names, &briefing.hints, &briefing.recalled]
                        .into_iter()
                        .chain(&briefing.passages)
                        .map(String::as_str),
                ),
                _ => {}
            }
        }
        let preamble = self.cx.setup.project.preamble(true);
        let known = Known::new(told.into_iter().chain(evidence.texts()).chain([preamble.as_str()]));
        known.lacks(answer).iter().map(|claim| claim.text().to_owned()).collect()
    }

    /// What to ask a model whose answers are checked, if this one says more than the files do.
    pub fn doubt(&self, ending: &Ending) -> Option<String> {
        let has_steps_left = self.replies < self.cx.setup.max_steps;
        let may_ask = self.cx.profile.is_checked && ending.stop.is_none() && self.ledger.is_blank() && has_steps_left;
        let unknown = may_ask.then(|| self.not_found(&ending.answer)).filter(|unknown| !unknown.is_empty())?;
        Some(format!(
            "{} Check that, with a tool if need be, and answer again. If the files do not tell, say so.",
            marked(&unknown)
        ))
    }

    /// Fills in what the host knows of the answer, and keeps its sources in the conversation.
    pub fn account_for(&mut self, ending: &Ending, outcome: &mut Outcome) -> Result<()> {
        if self.replies == 0 {
            return Ok(());
        }
        let Findings { is_about_files, is_checked, .. } = self.findings;
        let only_tells = outcome.changes.is_empty();
        outcome.not_found = std::mem::take(&mut self.findings.not_found);
        if !is_checked && only_tells {
            outcome.not_found.extend(self.not_found(&ending.answer));
        }
        if is_about_files != Some(false) {
            outcome.sources = self.ledger.evidence.sources(&ending.answer, is_about_files == Some(true) && !is_checked);
        }
        outcome.not_done = std::mem::take(&mut self.findings.not_done);
        let obstacle = ending.obstacle.as_ref().filter(|_| ending.stop.is_none());
        outcome.not_done.extend(obstacle.map(|why| not_done(self.conversation.request(), why)));
        outcome.not_done.append(&mut self.ledger.evidence.unread);

        let changed =
            outcome.changes.iter().filter(|change| change.action != Action::Deleted).map(|change| change.path.clone());
        let mut files = if only_tells { std::mem::take(&mut self.findings.files) } else { changed.collect() };
        // A part of a list must not pass for all of it.
        if files.len() > MAX_KEPT_FILES || !self.cx.profile.gets_parts {
            files.clear();
        }
        if files.is_empty() && outcome.sources.is_empty() {
            return Ok(());
        }
        self.conversation.push(Entry::Grounds { sources: outcome.sources.clone(), files })
    }
}
