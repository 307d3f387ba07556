//! Which tool comes next: by the model's plan, or on a way round a failure.

use std::collections::VecDeque;

use super::calling::Taken;
use super::toolbox::Choice;
use super::work::Work;
use crate::error::Result;

const MAX_DETOURS: usize = 4;

impl Work<'_> {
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
        // What the next tool is called for, if it is on a way round.
        let mut purpose = None;
        while let Some(tool) = next.pop_front() {
            let taken = Box::pin(self.take(&tool, purpose.take(), is_alone)).await?;
            let may_go_on = detours < MAX_DETOURS && self.done.replies < self.cx.setup.max_steps;
            let (why, task, helpers, may_insist) = match taken {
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
                    self.is_needed.extend(next.drain(..).chain([tool.clone()]).map(|tool| (tool, false)));
                    next = if may_go_on { self.changes_instead(&tool).await?.into() } else { next };
                    detours += 1;
                    if next.is_empty() {
                        return Ok(Some(why));
                    }
                    continue;
                }
                Taken::Held { why, helpers } => (why, self.wanted.clone(), helpers, true),
                Taken::Failed(why) => {
                    let task = format!("put right what {tool} complains of: {why}");
                    (why.clone(), task, self.named_by(&tool, &why), false)
                }
            };
            detours += 1;
            let way = if may_go_on { self.way_round(&tool, &task, &helpers).await? } else { None };
            purpose = way.as_ref().filter(|way| helpers.contains(way)).map(|_| why.clone());
            if way.is_some() || may_insist && may_go_on {
                if let Some(at) = next.iter().position(|other| Some(other) == way.as_ref()) {
                    next.remove(at);
                }
                way.into_iter().chain([tool]).rev().for_each(|tool| next.push_front(tool));
            } else if !self.reads_only(&tool) {
                return Ok(Some(why));
            }
        }
        Ok(None)
    }
}
