//! Summarising older turns when the context fills up.

use llm_backend::{Message, Request, Role, Thinking};

use crate::conversation::Entry;
use crate::error::{Error, Result};
use crate::turn::Turn;
use crate::{clip, toolbox};

const INSTRUCTIONS: &str = "Summarise the conversation below so that its work can go on without it. Keep the user's requests, \
    the facts found, names and paths, what has been done and what is left. Write only the summary.";

fn message_size(message: &Message) -> usize {
    let calls = message
        .calls
        .iter()
        .map(|call| call.name.len() + serde_json::to_string(&call.arguments).map_or(0, |text| text.len()) + 40);
    message.text.len() + message.reasoning.len() + calls.sum::<usize>() + 16
}

/// A request's size in bytes.
pub(crate) fn size(request: &Request) -> usize {
    request.messages.iter().map(message_size).chain(request.tools.iter().map(toolbox::size)).sum()
}

pub(crate) fn written(message: Message) -> String {
    let calls = message
        .calls
        .iter()
        .map(|call| format!("\n(calls {} {})", call.name, serde_json::Value::from(call.arguments.clone())));
    let speaker = match message.role {
        Role::Assistant => "Assistant",
        Role::Tool => "Tool result",
        _ => "User",
    };
    format!("{speaker}: {}{}\n\n", message.text, calls.collect::<String>())
}

impl Turn<'_> {
    /// Whether the request would leave less than a fifth of the context for the reply.
    pub fn is_nearly_full(&self, request: &Request) -> bool {
        let (bytes, (known_bytes, known_tokens)) = (size(request), self.conversation.measured.unwrap_or_default());
        let tokens = match bytes.checked_sub(known_bytes).filter(|_| known_bytes > 0) {
            Some(more) => known_tokens as usize + more / 3,
            None => bytes / 4,
        };
        tokens > self.agent.context_size() / 5 * 4
    }

    /// Summarises all but the last `keep_bytes`. Returns false if there is nothing to summarise.
    pub async fn compact(&mut self, keep_bytes: usize) -> Result<bool> {
        let (entries, (earlier, covered)) = (&self.conversation.entries, self.conversation.summary());
        // A reply stays with its results, and a request that has no reply yet stays whole.
        let mut cut = entries.len() - usize::from(entries.last().and_then(Entry::task).is_some());
        let mut kept = 0;
        for (index, entry) in entries.iter().enumerate().skip(covered).rev() {
            kept += entry.message().as_ref().map_or(0, message_size);
            // The newest results stay if anything does, since the model has yet to see them.
            if (kept <= keep_bytes || (keep_bytes > 0 && cut == entries.len()))
                && matches!(entry, Entry::User { .. } | Entry::Step { .. } | Entry::Assistant { .. })
            {
                cut = index;
            }
        }
        let old = &entries[covered..cut.max(covered)];
        if old
            .iter()
            .enumerate()
            .all(|(index, entry)| entry.message().is_none() || covered + index == self.conversation.turn_start())
        {
            return Ok(false);
        }
        let (text, mut summary): (String, _) =
            (old.iter().filter_map(Entry::message).map(written).collect(), earlier.unwrap_or_default().to_owned());
        self.progress("summarising the conversation");

        let (context, mut rest) = (self.agent.context_size(), text.as_str());
        let (mut piece, mut max_tokens) = (context * 3 / 2, Some((context / 8).clamp(32, 2000) as u32));
        while !rest.is_empty() {
            let (part, before) =
                (clip(rest, piece), if summary.is_empty() { String::new() } else { format!("Earlier: {summary}\n\n") });
            let mut request = Request::new(vec![
                Message::system(INSTRUCTIONS),
                Message::user(format!("{before}{part}\nWrite the summary now.")),
            ]);
            (request.sampling, request.max_tokens) = (self.agent.request.sampling.clone(), max_tokens);
            request.thinking = Thinking::Off;
            match self.generate(request, false).await {
                Err(Error::Model(llm_backend::Error::ContextOverflow(_))) if piece > 512 => piece /= 2,
                // Some models think although they are told not to, and spend the whole allowance on that.
                Ok(reply) if reply.text.is_empty() && max_tokens.is_some() => max_tokens = None,
                Ok(reply) if reply.text.is_empty() => {
                    return Err(Error::Invalid("the model gave an empty summary, so nothing was dropped".into()));
                }
                reply => (summary, rest) = (reply?.text, &rest[part.len()..]),
            }
        }
        self.conversation.push(Entry::Summary { text: summary, covers: cut })?;
        self.conversation.measured = None;
        self.notice("older turns were summarised to make room in the context");
        Ok(true)
    }
}
