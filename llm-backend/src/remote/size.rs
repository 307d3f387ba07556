//! What the tokens that an endpoint reports say about how much of a request it read.

use serde_json::Value;

use super::api::hash;

/// No context is smaller than this, and all are multiples of it.
const CONTEXT_STEP: u64 = 2048;

/// The sizes of a request's parts in characters, with a run of one character counted once as tokenisers nearly do.
#[derive(Clone)]
pub(super) struct Size {
    messages: u64,
    tools: u64,
    /// Of the tools, and then of each message.
    hashes: Vec<u64>,
}

/// A request that was read whole.
pub(super) struct Reading {
    pub size: Size,
    pub tokens: u64,
}

fn weight(text: &str) -> u64 {
    text.chars().zip(text.chars().skip(1)).filter(|(letter, next)| letter != next).count() as u64
}

impl Size {
    pub fn of(body: &Value) -> Self {
        let messages = body["messages"].as_array().map_or(&[][..], Vec::as_slice);
        Self {
            messages: messages.iter().filter_map(|message| message["content"].as_str()).map(weight).sum(),
            tools: body.get("tools").map_or(0, |tools| weight(&tools.to_string())),
            hashes: [&body["tools"]].into_iter().chain(messages).map(hash).collect(),
        }
    }

    fn total(&self) -> u64 {
        self.messages + self.tools
    }

    /// Whether the count fits the messages alone, and is too small for the tools as well. A token is 3 to 6 characters.
    pub fn lacks_tools(&self, prompt_tokens: u64) -> bool {
        self.tools > 0
            && (self.messages / 6..=self.messages / 3 + 40).contains(&prompt_tokens)
            && self.is_doubtful(prompt_tokens)
    }

    /// Whether the count is too small for the request. It may only leave out what was cached.
    pub fn is_doubtful(&self, prompt_tokens: u64) -> bool {
        prompt_tokens > 0 && self.total() > 1000 && prompt_tokens < self.total() / 8
    }

    /// Whether the request could be too long for the smallest context.
    pub fn may_overflow(&self) -> bool {
        self.messages > CONTEXT_STEP * 2 && self.total() > CONTEXT_STEP * 4
    }

    /// The size of the context, if the count shows that the request was cut to fit it: the count stops at a round size
    /// that the request passes, or it has not kept up with what was added since `last`.
    pub fn cut_to(&self, tokens: u64, last: Option<&Reading>) -> Option<usize> {
        if tokens < CONTEXT_STEP / 2 {
            return None;
        } else if tokens.saturating_add(4) % CONTEXT_STEP <= 4 && tokens < self.total() / 4 {
            return usize::try_from(tokens.checked_next_multiple_of(CONTEXT_STEP)?).ok();
        }
        let last = last.filter(|last| self.hashes.starts_with(&last.size.hashes) && last.tokens != tokens)?;
        let added = self.total().saturating_sub(last.size.total());
        let may_leave_out_cached = tokens < added / 3 + 200;
        let has_fallen_behind = added > 1000 && tokens < last.tokens.saturating_add(added / 16);
        if !has_fallen_behind || may_leave_out_cached {
            return None;
        }
        usize::try_from(tokens.max(last.tokens).checked_next_multiple_of(CONTEXT_STEP)?).ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pages(first: &str, count: usize) -> Size {
        let pages = std::iter::repeat_n("a few words ".repeat(400), count);
        let messages = [first.to_owned()].into_iter().chain(pages).map(|text| json!({"content": text}));
        Size::of(&json!({"messages": messages.collect::<Value>()}))
    }

    #[test]
    fn a_count_that_falls_behind_its_own_conversation_gives_the_context() {
        let last = Reading { size: pages("Read.", 3), tokens: 3700 };
        assert_eq!(pages("Read.", 4).cut_to(3650, Some(&last)), Some(4096));
        assert_eq!(pages("Read.", 4).cut_to(4900, Some(&last)), None);
        assert_eq!(pages("Another talk.", 4).cut_to(3650, Some(&last)), None);
        // Only the new page is counted.
        assert_eq!(pages("Read.", 4).cut_to(1200, Some(&last)), None);
        assert_eq!(pages("Read.", 9).cut_to(4095, None), Some(4096));
    }
}
