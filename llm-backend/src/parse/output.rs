//! What a reply has produced so far, and what is held back until its meaning is clear.

use super::validate::RawCall;
use crate::{Event, Finish, InvalidCall};

#[derive(Default)]
pub(super) struct Output {
    pub events: Vec<Event>,
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<RawCall>,
    pub failure: Option<InvalidCall>,
    /// Whether the reasoning held a call.
    pub saw_draft: bool,
    /// Calls that prose turned into text.
    pub released: Vec<RawCall>,
    /// White space, fences and doubtful calls. Prose after them releases them as text.
    held: String,
    /// The calls in `held`, which run only if they end the reply.
    suggested: Vec<RawCall>,
}

impl Output {
    pub fn hold(&mut self, piece: &str) {
        self.held.push_str(piece);
    }

    /// Whether a fence and its language are the last thing read.
    pub fn is_holding_a_fence(&self) -> bool {
        self.held.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == ' ').ends_with(['`', '~'])
    }

    pub fn hold_markup(&mut self, markup: &str) {
        if !self.suggested.is_empty() {
            self.hold(markup);
        }
    }

    pub fn suggest(&mut self, calls: Vec<RawCall>, raw: &str) {
        self.suggested.extend(calls);
        self.hold(raw);
    }

    pub fn commit(&mut self, calls: Vec<RawCall>) {
        if self.suggested == calls {
            self.drop_held();
        } else if !self
            .held
            .trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, ';' | ','))
            .is_empty()
        {
            self.flush(false);
        }
        self.held.clear();
        self.hold("\n");
        self.calls.extend(calls);
    }

    /// Nothing after a broken call is shown, since it may be the rest of the markup.
    pub fn fail(&mut self, why: InvalidCall) {
        self.drop_held();
        self.failure.get_or_insert(why);
    }

    fn drop_held(&mut self) {
        self.held.clear();
        self.suggested.clear();
    }

    pub fn prose(&mut self, piece: &str, thinking: bool) {
        self.hold(piece);
        self.flush(thinking);
    }

    /// Releases what is held, up to its trailing white space.
    pub fn flush(&mut self, thinking: bool) {
        self.saw_draft |= thinking && !self.suggested.is_empty();
        let held = std::mem::take(&mut self.held);
        self.released.extend(self.suggested.drain(..).filter(|_| !thinking));
        let piece = held.trim_end();
        if thinking {
            self.reason(piece);
        } else if self.failure.is_none() {
            let piece = if self.text.is_empty() { piece.trim_start() } else { piece };
            self.text.push_str(piece);
            match self.events.last_mut() {
                Some(Event::Text(last)) => last.push_str(piece),
                _ => self.events.extend((!piece.is_empty()).then(|| Event::Text(piece.to_owned()))),
            }
        }
        self.hold(&held[piece.len()..]);
    }

    pub fn reason(&mut self, piece: &str) {
        let piece = if self.reasoning.is_empty() { piece.trim_start() } else { piece };
        self.reasoning.push_str(piece);
        match self.events.last_mut() {
            Some(Event::Reasoning(last)) => last.push_str(piece),
            _ => self.events.extend((!piece.is_empty()).then(|| Event::Reasoning(piece.to_owned()))),
        }
    }

    pub fn end_reasoning(&mut self) {
        self.flush(true);
        self.held.clear();
    }

    /// Everything so far, which is `raw`, turns out to be reasoning.
    pub fn retract(&mut self, raw: &str) {
        self.saw_draft |= !self.calls.is_empty() || !self.suggested.is_empty() || self.failure.is_some();
        self.events.extend((!self.text.is_empty()).then_some(Event::Retract));
        self.drop_held();
        self.text = String::new();
        self.calls = Vec::new();
        self.released = Vec::new();
        self.failure = None;
        self.reason(raw.trim_end());
    }

    pub fn finish(&mut self, thinking: bool, finish: Finish) {
        if self.suggested.is_empty() || (thinking && finish != Finish::Stop) {
            self.flush(thinking);
        }
        self.calls.append(&mut self.suggested);
    }
}
