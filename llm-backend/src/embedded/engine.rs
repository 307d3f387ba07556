//! One reply, from the prompt to the last token. This runs on the model's own thread.

use std::collections::VecDeque;
use std::time::Instant;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use llguidance::toktrie::SimpleVob;
use tokio::sync::mpsc::UnboundedSender;

use super::advice::advised;
use super::decoder::Decoder;
use super::draft::{self, MAX_DRAFT};
use super::grammar::Form;
use super::guide::{Grammars, Guide, OPENER};
use super::prefix_cache::PrefixCache;
use super::prompt::{Prompt, Prompter, common_prefix};
use super::sampler::Sampler;
use super::sequence::{Reason, Sequence};
use super::sight::{Projector, is_picture};
use crate::loops::Loops;
use crate::parse::Parser;
use crate::template::CallStyle;
use crate::{Error, Event, Finish, Reply, Request, Sampling, Thinking, ToolChoice, Usage};

/// While nothing of a reply can be shown, progress is reported once in this many tokens.
const PROGRESS_TOKENS: usize = 32;

pub(super) type Listener = UnboundedSender<Result<Event, Error>>;

pub(super) struct Engine<'a> {
    pub model: &'a LlamaModel,
    pub sequence: Sequence<'a>,
    pub prompter: Prompter<'a>,
    /// It is loaded for the first picture.
    pub projector: Option<Projector>,
    pub grammars: Grammars<'a>,
    pub cache: Option<PrefixCache>,
    pub drafts: bool,
    /// Tokens in one step of reading the prompt, between which it can be stopped.
    pub chunk: usize,
}

fn send(listener: &Listener, events: impl IntoIterator<Item = Event>) -> Result<(), Error> {
    let sent = events.into_iter().all(|event| listener.send(Ok(event)).is_ok());
    if sent && !listener.is_closed() { Ok(()) } else { Err(Error::Inference("cancelled".into())) }
}

impl Engine<'_> {
    pub fn reply(&mut self, request: Request, listener: &Listener) -> Result<Reply, Error> {
        let request = request.checked()?;
        request.response_schema.iter().try_for_each(super::grammar::check_size)?;
        let form = match self.prompter.template.calls.filter(|_| self.prompter.native_tools) {
            Some(CallStyle::Json) => Form::TaggedJson,
            Some(CallStyle::Xml) => Form::Xml,
            _ => Form::BareJson,
        };
        let mut parser = Parser::new(&request.callable());
        if !self.prompter.native_tools && !request.tools.is_empty() {
            parser.strip_answer_label();
        }
        let prompt = self.prompter.write(&request, self.projector.as_ref(), &mut parser)?;
        let may_think = self.prompter.template.may_think && request.thinking != Thinking::Off && !parser.has_thought();
        let mut guide = Guide::new(&request, form, !self.prompter.native_tools, may_think);
        // A bad response schema should fail before the prompt is read.
        guide.prepare(&mut self.grammars, &parser)?;
        let (cached, last) = self.read(&prompt, listener)?;
        let (finish, written) = self.write(&request, last, &mut guide, &mut parser, listener)?;
        let (events, reply) = parser.finish(finish, Vec::new());
        send(listener, events)?;
        let usage = Usage {
            prompt_tokens: prompt.tokens.len() as u64,
            cached_tokens: cached as u64,
            completion_tokens: written as u64,
        };
        Ok(Reply { usage, ..reply })
    }

    /// Evaluates what is new in the prompt. Returns how much was not, and where in the last batch the logits are.
    fn read(&mut self, prompt: &Prompt, listener: &Listener) -> Result<(usize, usize), Error> {
        let tokens = &prompt.tokens;
        let total = tokens.len();
        let pictures: Vec<_> = prompt.placed_pictures().collect();
        self.sequence.switch_to(tokens);
        // The last token is always evaluated, for its logits.
        let common = common_prefix(&self.sequence.tokens, &tokens[..total - 1]);
        let divided = pictures.iter().find(|(start, picture)| (*start..start + picture.tokens.len()).contains(&common));
        let kept = self.sequence.reachable(divided.map_or(common, |(start, _)| *start));
        let mut longer = prompt.shared.iter().rev().filter(|length| **length > kept);
        match longer.find_map(|length| Some((*length, self.cache.as_ref()?.load(&tokens[..*length])?))) {
            Some((length, state)) => self.sequence.restore(&tokens[..length], &state),
            None => self.sequence.rewind(kept),
        }
        let cached = self.sequence.tokens.len();
        let mut last = 0;
        let history = self.sequence.is_recurrent.then_some(prompt.history);
        while self.sequence.tokens.len() < total {
            let done = self.sequence.tokens.len();
            send(listener, (total - cached > self.chunk).then_some(Event::Reading { done, total }))?;
            let next_picture = pictures.iter().find(|(start, _)| *start >= done);
            if let (Some((_, picture)), Some(projector)) =
                (next_picture.filter(|(start, _)| *start == done), &mut self.projector)
            {
                self.sequence.look(projector, picture)?;
                continue;
            }
            let stops = prompt.shared.iter().copied().chain(history).chain(next_picture.map(|(start, _)| *start));
            let stops = stops.filter(|stop| *stop > done);
            let end = stops.fold(total.min(done + self.chunk), usize::min);
            self.sequence.extend(&tokens[done..end], usize::from(end == total))?;
            last = end - done - 1;
            if prompt.shared.contains(&end) {
                self.sequence.checkpoint(Reason::Shared);
                if let Some(cache) = &mut self.cache {
                    cache.store(&tokens[..end], self.sequence.save());
                }
            }
            if history == Some(end) {
                self.sequence.checkpoint(if prompt.ends_with_user { Reason::Turn } else { Reason::Step });
            }
        }
        Ok((cached, last))
    }

    /// Writes the reply. Returns why it ended, and how many tokens it has.
    fn write(
        &mut self,
        request: &Request,
        mut at: usize,
        guide: &mut Guide,
        parser: &mut Parser,
        listener: &Listener,
    ) -> Result<(Finish, usize), Error> {
        let thinks = self.prompter.template.may_think && request.thinking != Thinking::Off;
        let advice = advised(|key| self.model.meta_val_str(key).ok(), thinks);
        let mut sampler = Sampler::new(&request.sampling.or(&advice), self.model.n_vocab());
        // A call copies names and text, which chance and penalties can only spoil.
        let picks_calls = !request.tools.is_empty() && request.sampling.temperature.is_none();
        let mut likeliest = Sampler::new(&Sampling { temperature: Some(0.0), ..Sampling::default() }, 0);
        let mut decoder = Decoder::new(&request.stop);
        let mut loops = Loops::default();
        let mut unshown = 0;
        let mut all = self.sequence.tokens.clone();
        let start = self.sequence.tokens.len();
        let limit = self
            .prompter
            .context_size
            .min(start.saturating_add(request.max_tokens.map_or(usize::MAX, |most| most as usize)));
        let mut budget = match request.thinking {
            Thinking::Off => 0,
            Thinking::Budget(tokens) => tokens as usize,
            Thinking::Auto | Thinking::On => (limit - start) / 4 * 3,
        };
        // A model that must answer cannot begin a call, where its vocabulary has a token for that.
        let mut openers = self.prompter.tokenizer.continuation(OPENER);
        if openers.len() > 1 || request.tool_choice != ToolChoice::Answer {
            openers.clear();
        }
        // Tokens that are written for the model, to end its reasoning.
        let mut imposed = VecDeque::new();
        let (finish, end_token) = loop {
            guide.prepare(&mut self.grammars, parser)?;
            if let Some(end) = parser.reasoning_end().filter(|_| budget == 0 && imposed.is_empty()) {
                imposed.extend(self.prompter.tokenizer.continuation(&format!("\n{end}")));
            }
            let token = match imposed.pop_front() {
                Some(token) => token,
                None => {
                    let logits = self.sequence.logits(at);
                    let is_decisive = picks_calls && (guide.is_active() || parser.is_at_a_fork());
                    let sampler = if is_decisive { &mut likeliest } else { &mut sampler };
                    let token = sampler.choose(logits, None)?;
                    let mut allowed = guide.objection(token)?;
                    if openers.contains(&token) {
                        let allowed = allowed.get_or_insert_with(|| SimpleVob::alloc_ones(logits.len()));
                        openers.iter().for_each(|opener| allowed.disallow_token(opener.0 as u32));
                    }
                    allowed.map_or(Ok(token), |allowed| sampler.choose(logits, Some(&allowed)))?
                }
            };
            if self.model.vocab().is_eog(token) {
                break (Finish::Stop, 1);
            }
            budget = budget.saturating_sub(parser.reasoning_end().is_some().into());
            let piece = self.prompter.tokenizer.piece(token);
            let mut events = parser.push(&decoder.push(&piece));
            unshown = if events.is_empty() { unshown + 1 } else { 0 };
            if unshown > 0 && unshown % PROGRESS_TOKENS == 0 {
                events.push(Event::Writing { tokens: all.len() - start });
            }
            send(listener, events)?;
            if request.stop_loops {
                loops.push(&piece, Instant::now())?;
            }
            sampler.accept(token);
            guide.accept(token, &piece, parser)?;
            all.push(token);
            if decoder.stopped || guide.finished || request.max_calls.is_some_and(|most| parser.has_called_enough(most))
            {
                break (Finish::Stop, 0);
            } else if all.len() >= limit {
                break (Finish::Length, 0);
            }
            // A token that was guessed right has been evaluated already.
            at = if self.sequence.tokens.get(all.len() - 1) == Some(&token) {
                at + 1
            } else {
                guide.prepare(&mut self.grammars, parser)?;
                let mut draft = if self.drafts { self.draft(&all, guide) } else { Vec::new() };
                draft.truncate(limit - all.len() - 1);
                self.evaluate(&all, &draft)?
            };
        };
        send(listener, parser.push(&decoder.rest()))?;
        Ok((finish, all.len() - start + end_token))
    }

    fn draft(&self, all: &[LlamaToken], guide: &mut Guide) -> Vec<LlamaToken> {
        let mut forced = self.prompter.tokenizer.continuation(&guide.forced());
        // The model may well join the last forced characters to the free ones after them.
        forced.pop();
        let quoted = draft::from_context(all, if self.sequence.is_recurrent { 11 } else { 3 });
        let mut draft = if quoted.starts_with(&forced) { quoted } else { forced };
        draft.truncate(draft.iter().position(is_picture).unwrap_or(MAX_DRAFT).min(MAX_DRAFT));
        guide.trim(&mut draft);
        draft
    }

    /// Brings the sequence to `all` and then `draft`. Returns where the logits after `all` are.
    fn evaluate(&mut self, all: &[LlamaToken], draft: &[LlamaToken]) -> Result<usize, Error> {
        self.sequence.rewind(all.len() - 1);
        // After a wrong guess a recurrent state is back at its checkpoint, and catches up before it guesses again.
        let draft = if self.sequence.tokens.len() + 1 < all.len() { &[] } else { draft };
        if !draft.is_empty() {
            self.sequence.checkpoint(Reason::Draft);
        }
        while all.len() - self.sequence.tokens.len() > self.chunk {
            self.sequence.extend(&all[self.sequence.tokens.len()..][..self.chunk], 0)?;
        }
        let behind = &all[self.sequence.tokens.len()..];
        self.sequence.extend(&[behind, draft].concat(), draft.len() + 1)?;
        Ok(behind.len() - 1)
    }
}
