//! Writing the request for the next reply, and making room for it.

use llm_backend::{Message, Reply, Request, ToolChoice};

use crate::conversation::Measure;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::generate::Audience;
use crate::own_tools::{decline_tool, unwrap_decline};
use crate::toolbox::Offer;
use crate::turn::Turn;
use crate::{Event, compact, help};

impl Turn<'_> {
    /// The conversation as this agent's model may see it.
    pub fn messages(&self) -> Vec<Message> {
        self.conversation.messages(|briefing| help::worded(briefing, self.setup))
    }

    fn request(&self) -> Request {
        let Offer { listed, unlisted } = self.offer();
        let mut request = self.setup.request.clone();
        request.messages = vec![Message::system(help::system_prompt(self.setup))];
        request.messages.extend(help::examples(self.setup));
        // The next conversation in this folder is likely to begin with the same names.
        let index = request.messages.len();
        request.shared = vec![(index, 0)];
        let preamble = self.setup.project.preamble(self.setup.offers_skills());
        request.shared.extend((!preamble.is_empty()).then_some((index, preamble.trim_end().len())));
        if let (Some(first), (None, _)) = (self.conversation.briefings().values().next(), self.conversation.summary()) {
            request.shared.push((index, preamble.len() + first.names.trim_end().len()));
        }
        request.states_date = self.conversation.briefings().values().any(|briefing| !briefing.names.is_empty());
        request.messages.extend(self.messages());
        // Here it leaves the tools and the examples the same in every project.
        if let Some(first) =
            request.messages.get_mut(index).and_then(Message::content_mut).filter(|_| !preamble.is_empty())
        {
            first.prepend(&preamble);
        }
        request.tools = listed;
        request.unlisted_tools = unlisted;
        request.tool_choice = self.recovery.next_choice.clone();
        if request.tool_choice == ToolChoice::Required {
            request.unlisted_tools.push(decline_tool());
        }
        request
    }

    /// Has the model read what the first request will begin with. The conversation must be a new one that is not kept.
    pub async fn read_ahead(&mut self) -> Result<()> {
        self.conversation.push(Entry::User { text: "?".into(), context: String::new(), pictures: Vec::new() })?;
        self.brief("").await?;
        // Tools that are picked depend on the request.
        if self.conversation.picked.is_none() {
            self.setup.model.read_ahead(self.request()).await;
        }
        Ok(())
    }

    /// The next reply, after making room for it if need be.
    pub async fn ask(&mut self) -> Result<Reply> {
        self.conversation.seen.extend(self.newly_seen.drain(..));
        let mut request = self.request();
        if self.is_nearly_full(&request) {
            match self.compact(self.setup.context_size() / 2).await {
                // The request may well still fit.
                Err(error @ (Error::Model(_) | Error::Invalid(_))) => {
                    self.notice(format!("older turns could not be summarised: {error}"))
                }
                compacted => request = if compacted? { self.request() } else { request },
            }
        }
        (self.emit)(Event::Asking { step: self.outcome.steps + 1 });
        let mut size = compact::size(&request);
        let mut reply = match self.generate(request, Audience::User).await {
            Err(Error::Model(llm_backend::Error::ContextOverflow(why))) => {
                // The estimate was wrong, so this time as little as possible is kept.
                if !self.compact(0).await? {
                    self.set_prompt_aside()?;
                    return Err(llm_backend::Error::ContextOverflow(why).into());
                }
                // The endpoint may have turned out to hold less than the tools were chosen for.
                if self.conversation.picked.is_none() {
                    self.choose_tools();
                }
                let request = self.request();
                size = compact::size(&request);
                let reply = self.generate(request, Audience::User).await;
                if matches!(reply, Err(Error::Model(llm_backend::Error::ContextOverflow(_)))) {
                    self.set_prompt_aside()?;
                }
                reply?
            }
            reply => reply?,
        };
        if std::mem::take(&mut self.recovery.next_choice) == ToolChoice::Required {
            unwrap_decline(&mut reply);
        }
        self.conversation.measured =
            Some(Measure { bytes: size, tokens: reply.usage.prompt_tokens }).filter(|measure| measure.tokens > 0);
        self.outcome.steps += 1;
        Ok(reply)
    }
}
