//! The one reader of replies: text in chunks goes in; answer, reasoning and checked calls come out.
//!
//! It is pure, and linear in its input: an undecided stretch is read again only once it has grown by a quarter.

mod cursor;
mod literal;
mod markers;
mod output;
mod syntax;
#[cfg(test)]
mod tests;
mod validate;

use cursor::{Cursor, Step, Stop};
use markers::{Marker, Markers};
use output::Output;
pub(crate) use validate::NativeCall;
use validate::{RawCall, Tools};

use crate::{Event, Finish, InvalidCall, Reply, Tool};

const MAX_CALLS: usize = 128;

pub(crate) struct Parser {
    tools: Tools,
    markers: Markers,
    text: String,
    /// Everything before this has been classified.
    at: usize,
    /// The length at which an undecided stretch is next tried.
    retry_at: usize,
    /// No call opens before this, because an attempt has read that far already.
    tried_until: usize,
    /// The tag that ends the open reasoning block.
    thinking: Option<&'static str>,
    has_thought: bool,
    /// The fence of the open code block.
    fence: Option<String>,
    after_call: bool,
    /// Whether an endpoint has split the reasoning off itself.
    has_separate_reasoning: bool,
    keeps_repeats: bool,
    out: Output,
}

impl Parser {
    pub fn new(tools: &[Tool]) -> Self {
        Self {
            tools: Tools(tools.to_vec()),
            markers: Markers::new(!tools.is_empty()),
            text: String::new(),
            at: 0,
            retry_at: 0,
            tried_until: 0,
            thinking: None,
            has_thought: false,
            fence: None,
            after_call: false,
            has_separate_reasoning: false,
            keeps_repeats: false,
            out: Output::default(),
        }
    }

    /// As [`Request::keeps_repeats`](crate::Request::keeps_repeats).
    pub fn keeping_repeats(self, keeps_repeats: bool) -> Self {
        Self { keeps_repeats, ..self }
    }

    /// Drops the word with which [`crate::described`] has answers begin.
    pub fn strip_answer_label(&mut self) {
        self.markers.add(crate::described::ANSWER, Marker::Label);
    }

    /// Starts inside a reasoning block if `prompt` ends by opening one.
    #[cfg(feature = "embedded")]
    pub fn continue_from(&mut self, prompt: &str) {
        self.thinking =
            markers::REASONING.iter().find(|(open, _)| prompt.trim_end().ends_with(open)).map(|(_, close)| *close);
        self.has_thought = markers::REASONING.iter().any(|(_, close)| prompt.trim_end().ends_with(close));
    }

    /// The tag that would end the reasoning, while it lasts.
    #[cfg(feature = "embedded")]
    pub fn reasoning_end(&self) -> Option<&'static str> {
        self.thinking
    }

    #[cfg(feature = "embedded")]
    pub fn has_thought(&self) -> bool {
        self.has_thought
    }

    /// Whether the next token may decide between a call and an answer: reasoning is over, and nothing is said yet.
    #[cfg(feature = "embedded")]
    pub fn is_at_a_fork(&self) -> bool {
        self.thinking.is_none() && self.out.text.is_empty()
    }

    /// Whether the reply has made `most` calls, or has just made one again. Unless repeats are kept, that is dropped.
    #[cfg(feature = "embedded")]
    pub fn has_called_enough(&mut self, most: usize) -> bool {
        if self.out.calls.split_last().is_some_and(|(last, earlier)| earlier.contains(last)) {
            self.out.calls.pop_if(|_| !self.keeps_repeats);
            return true;
        }
        self.out.calls.len() >= most && self.text.trim_end().ends_with('>')
    }

    #[cfg(feature = "embedded")]
    pub fn in_code_block(&self) -> bool {
        self.fence.is_some()
    }

    pub fn push(&mut self, chunk: &str) -> Vec<Event> {
        self.text.push_str(chunk);
        if self.text.len() >= self.retry_at {
            self.advance(false);
        }
        std::mem::take(&mut self.out.events)
    }

    /// Takes reasoning that an endpoint has split off itself.
    pub fn push_reasoning(&mut self, chunk: &str) -> Vec<Event> {
        self.has_thought = true;
        self.has_separate_reasoning = true;
        self.out.reason(chunk);
        std::mem::take(&mut self.out.events)
    }

    fn advance(&mut self, ended: bool) {
        let text = std::mem::take(&mut self.text);
        while self.at < text.len() {
            let mut cursor = Cursor { text: &text, at: self.at, ended };
            if self.step(&mut cursor) == Err(Stop::More) {
                let waiting = text.len() - self.at;
                self.retry_at = text.len() + if waiting > 256 { waiting / 4 } else { 0 };
                break;
            }
            self.at = cursor.at;
        }
        self.text = text;
    }

    /// Classifies one piece. It changes nothing if it asks for more text.
    fn step(&mut self, cursor: &mut Cursor) -> Step<()> {
        let start = cursor.at;
        let thinking = self.thinking.is_some();
        let Some((word, marker)) = self.markers.at(cursor)? else {
            let piece = self.markers.plain_run(cursor);
            self.plain(piece);
            return Ok(());
        };
        let before = cursor.text[..start].chars().next_back();
        let line_start = before.is_none_or(|before| before == '\n');
        let quoted = matches!(before, Some('`' | '"' | '\''));
        cursor.at += word.len();
        match marker {
            Marker::Close if self.thinking == Some(word) && before != Some('`') => {
                self.out.end_reasoning();
                self.thinking = None;
                self.has_thought = true;
                self.fence = None;
                self.after_call = false;
            }
            Marker::Close if word == "<|end|>" && !quoted => {}
            // The prompt opened the block, so all that came before was reasoning.
            Marker::Close
                if !thinking
                    && !self.has_thought
                    && !quoted
                    && self.fence.is_none()
                    && (before != Some(' ') || cursor.sees("\n")?) =>
            {
                self.out.retract(&cursor.text[..start]);
                self.has_thought = true;
                self.after_call = false;
            }
            Marker::Open(_) if thinking && self.out.reasoning.is_empty() => {}
            Marker::Open(close)
                if !thinking
                    && !quoted
                    && self.fence.is_none()
                    && (self.out.text.is_empty() || line_start || self.after_call) =>
            {
                self.out.flush(false);
                self.thinking = Some(close);
                self.after_call = false;
            }
            Marker::Label if !thinking && self.out.text.is_empty() => {}
            Marker::Noise if !quoted => {}
            Marker::Trailer if self.after_call => self.out.hold_markup(word),
            Marker::ValueEnd if !thinking && !self.out.calls.is_empty() => {
                let why = "a value holds this syntax's own end tags, so its end is unclear";
                self.out.fail(InvalidCall::Malformed(why.into()));
            }
            Marker::Fence
                if self.after_call
                    || cursor.text[..start]
                        .trim_end_matches(' ')
                        .chars()
                        .next_back()
                        .is_none_or(|before| before == '\n') =>
            {
                self.code_fence(word, start, cursor)?;
            }
            Marker::Call if start >= self.tried_until && before != Some('`') => {
                self.call(word, start, line_start, cursor)?
            }
            _ => self.plain(word),
        }
        Ok(())
    }

    /// As in CommonMark: a fence is closed by one at least as long, and a line with more backticks is no fence.
    fn code_fence(&mut self, word: &str, start: usize, cursor: &mut Cursor) -> Step<()> {
        cursor.take_while(|letter| word.starts_with(letter))?;
        let fence = &cursor.text[start..cursor.at];
        cursor.name()?;
        let end = cursor.at;
        let mut line = Cursor { text: cursor.text, at: cursor.at, ended: cursor.ended };
        line.take_while(|letter| !matches!(letter, '\n' | '`'))?;
        match &self.fence {
            Some(open) if fence.starts_with(open) => self.fence = None,
            None if line.peek()? != Some('`')
                && (cursor.text[..start].trim_end_matches(' ').ends_with('\n') || !self.after_call) =>
            {
                self.fence = Some(fence.to_owned())
            }
            _ => {}
        }
        self.out.hold(&cursor.text[start..end]);
        Ok(())
    }

    fn plain(&mut self, piece: &str) {
        let separator = self.after_call && matches!(piece, ";" | ",");
        if piece.starts_with(char::is_whitespace) || separator {
            self.out.hold(piece);
        } else {
            self.after_call = false;
            self.out.prose(piece, self.thinking.is_some());
        }
    }

    fn call(&mut self, opener: &str, start: usize, line_start: bool, cursor: &mut Cursor) -> Step<()> {
        let body = cursor.at;
        let unmarked = syntax::is_unmarked(opener);
        // In the middle of a sentence, unmarked JSON is being talked about.
        if unmarked
            && cursor.text[..start].trim_end_matches(' ').ends_with(char::is_alphanumeric)
            && !self.out.is_holding_a_fence()
        {
            self.plain(opener);
            return Ok(());
        }
        let mut outcome = Err(Stop::NotACall);
        let mut furthest = body;
        for syntax in syntax::ALL.iter().filter(|syntax| syntax.openers().contains(&opener)) {
            cursor.at = body;
            outcome = syntax.read(opener, cursor, &self.tools);
            furthest = furthest.max(cursor.at);
            if outcome != Err(Stop::NotACall) {
                break;
            }
        }
        if outcome == Err(Stop::NotACall) && !unmarked && opener.starts_with(['<', '[']) {
            cursor.at = body;
            // A tag inside a sentence is being talked about. One that stands apart is an attempt.
            let apart = cursor.peek()?.is_none() || (line_start && !cursor.sees(" ")?) || self.after_call;
            if apart && !syntax::is_common_xml(opener) {
                outcome = Err(Stop::malformed("the call is in no known format"));
            }
        }
        let raw = &cursor.text[start..cursor.at];
        let thinking = self.thinking.is_some();
        let doubtful = unmarked || thinking || self.fence.is_some() || cursor.text[..start].ends_with(['"', '\'', '“']);
        match outcome {
            Err(Stop::More) => return Err(Stop::More),
            Ok(calls) if calls.is_empty() => {}
            Ok(calls) if doubtful => self.out.suggest(calls, raw),
            Ok(calls) => self.out.commit(calls),
            Err(Stop::Broken(why)) if !doubtful => self.out.fail(why),
            // Unmarked text that is broken is an attempt only if it looks like the end of the reply.
            Err(Stop::Broken(why)) if !thinking && ends_like_a_call(cursor)? => {
                cursor.at = cursor.text.len();
                self.out.fail(why);
            }
            Err(stop) => {
                // Short misses are read again, as a call may start within them.
                self.tried_until = if furthest - start > 200 { furthest } else { 0 };
                self.out.saw_draft |= thinking && stop != Stop::NotACall;
                cursor.at = body;
                self.plain(opener);
                return Ok(());
            }
        }
        self.after_call = true;
        Ok(())
    }

    /// Ends the reply. `native` are the calls that an endpoint sent apart, which replace any in the text.
    pub fn finish(mut self, finish: Finish, native: Vec<NativeCall>) -> (Vec<Event>, Reply) {
        self.advance(true);
        if self.has_separate_reasoning && self.text.trim().is_empty() && native.is_empty() {
            let parser = Self::new(&self.tools.0).keeping_repeats(self.keeps_repeats);
            return (self.out.events, ending_of_reasoning(parser, self.out.reasoning, finish));
        }
        self.out.finish(self.thinking.is_some(), finish);
        let Output { events, text, reasoning, calls, failure, saw_draft, released, .. } = self.out;
        let read_native = |call: NativeCall| match RawCall::with_value(&call.name, call.arguments.into()) {
            Ok(raw) => Ok(RawCall { id: call.id, opaque: call.opaque, ..raw }),
            Err(Stop::Broken(why)) => Err(why),
            Err(_) => Err(InvalidCall::CutOff),
        };
        let attempts = match failure {
            Some(why) if native.is_empty() || why == InvalidCall::CutOff => Err(why),
            _ if native.is_empty()
                && !calls.is_empty()
                && released.iter().any(|call| self.tools.get(&call.name).is_some() && !calls.contains(call)) =>
            {
                Err(InvalidCall::Unclear)
            }
            _ if !native.is_empty() => native.into_iter().map(read_native).collect(),
            _ => Ok(calls),
        };
        let checked = match attempts {
            Ok(calls) if calls.is_empty() && !(saw_draft && text.is_empty() && self.thinking.is_none()) => {
                Ok(Vec::new())
            }
            _ if finish == Finish::Length => Err(InvalidCall::Length),
            Ok(calls) if calls.is_empty() => Err(InvalidCall::InReasoning),
            Ok(calls) if calls.len() > MAX_CALLS => Err(InvalidCall::TooMany(MAX_CALLS)),
            attempts => attempts.and_then(|calls| self.tools.check(calls)),
        };
        let (mut calls, failure) = checked.map_or_else(|why| (Vec::new(), Some(why)), |calls| (calls, None));
        calls.dedup_by(|call, last| !self.keeps_repeats && call.name == last.name && call.arguments == last.arguments);
        let reasoning = reasoning.trim().to_owned();
        (events, Reply { text, reasoning, calls, failure, finish, ..Reply::default() })
    }
}

/// A server that misses the end of the reasoning leaves the call in it, so that is read like reasoning that is still open.
fn ending_of_reasoning(mut parser: Parser, reasoning: String, finish: Finish) -> Reply {
    parser.thinking = Some(markers::REASONING[0].1);
    parser.push(&reasoning);
    let Reply { calls, failure, .. } = parser.finish(finish, Vec::new()).1;
    Reply { reasoning: reasoning.trim().to_owned(), calls, failure, finish, ..Reply::default() }
}

fn ends_like_a_call(cursor: &Cursor) -> Step<bool> {
    if !cursor.ended {
        return Err(Stop::More);
    }
    let rest = cursor.rest().trim_end().trim_end_matches('`').trim_end();
    Ok(rest.is_empty() || rest.ends_with(['}', ']', '>']))
}
