//! Working through a request on any server's tools, step by step, for a model that gets that help. `help/steps` has the steps.

use llm_backend::ToolChoice;

use super::answer::not_done;
use super::run::Run;
use crate::conversation::entry::Entry;
use crate::error::Result;
use crate::help::steps::Work;
use crate::turn::Ending;

impl Run<'_> {
    /// With `has_parts`, it is `None` for a request that turns out to be about the folder's files alone, or to be talk.
    pub async fn work_by_steps(&mut self, request: &str, has_parts: bool) -> Result<Option<Ending>> {
        let catalog = self.catalog();
        let work = Box::pin(Work::begin(&self.cx, &catalog, self.conversation, &mut self.ledger, request)).await?;
        let done = match work {
            Some(work) => Box::pin(work.carry_out(has_parts)).await?,
            None if has_parts => None,
            None => {
                let answer = Box::pin(self.ask(&catalog, ToolChoice::None)).await?.text;
                self.conversation.push(Entry::said(&answer))?;
                return Ok(Some(Ending { answer, ..Ending::default() }));
            }
        };
        let Some(done) = done else { return Ok(None) };
        self.replies += done.replies;
        self.expects_change = self.expects_change.max(Some(false));
        self.findings.is_checked = true;
        self.findings.not_found = done.not_found;
        self.findings.not_done.extend(done.obstacle.map(|why| not_done(request, &why)));
        Ok(Some(Ending { answer: done.answer, has_changed: !self.ledger.is_blank(), ..Ending::default() }))
    }
}
