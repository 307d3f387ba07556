//! One request to the model, and its events.

use futures::StreamExt;
use llm_backend::{Reply, Request};

use crate::Event;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::turn::Turn;

/// Follows an answer that did not reach its end, so that a resumed run does not take it for one.
pub(crate) const CUT_OFF: &str = "(Your answer was cut off there.)";

/// Whom a reply is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// Its text is reported as it comes.
    User,
    /// It is a summary or a plan, which only the host reads.
    Host,
}

impl Turn<'_> {
    pub async fn generate(&mut self, request: Request, audience: Audience) -> Result<Reply> {
        use llm_backend::Event as Model;
        let mut stream = self.setup.model.generate(request);
        let mut shown = String::new();
        while let Some(event) = self.cancel.run_until_cancelled(stream.next()).await {
            match event.ok_or_else(|| llm_backend::Error::Inference("it stopped without a reply".into()))?? {
                Model::Text(_) | Model::Reasoning(_) | Model::Retract if audience == Audience::Host => {}
                Model::Text(text) => {
                    shown.push_str(&text);
                    (self.emit)(Event::Text(text));
                }
                Model::Reasoning(text) => (self.emit)(Event::Reasoning(text)),
                Model::Retract => {
                    shown.clear();
                    (self.emit)(Event::Retract);
                }
                Model::Reading { done, total, .. } => {
                    self.progress(format!("reading the prompt, {done} of {total} tokens"))
                }
                Model::Writing { tokens, .. } => self.progress(format!("writing, {tokens} tokens so far")),
                Model::Fetching { done, total, .. } => {
                    self.progress(format!(
                        "downloading what the model needs to see, {} of {} MB",
                        done / 1_000_000,
                        total / 1_000_000
                    ));
                }
                // Each request has the same history, and so would bring the same warning.
                Model::Warning(text) if !self.conversation.warned.contains(&text) => {
                    self.notice(&text);
                    self.conversation.warned.insert(text);
                }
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
            self.conversation.push(Entry::said(shown))?;
            self.conversation.push(Entry::note(CUT_OFF))?;
        }
        Err(Error::Cancelled)
    }
}
