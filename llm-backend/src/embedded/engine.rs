//! One reply, from the prompt to the last token. This runs on the model's own thread.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use llama_cpp_2::token::LlamaToken;
use llguidance::toktrie::SimpleVob;

use super::advice::advised;
use super::decoder::Decoder;
use super::draft::{self, MAX_DRAFT};
use super::grammar::Form;
use super::guide::{Grammars, Guide, OPENER};
use super::listener::{Listener, send};
use super::llama::Model;
use super::prompt::Prompter;
use super::sampler::Sampler;
use super::sequence::Sequence;
use super::sight::{Projector, is_picture};
use super::slots::{Logits, Slots};
use crate::loops::Loops;
use crate::parse::Parser;
use crate::template::CallStyle;
use crate::{Error, Event, Finish, Message, Reply, Request, Sampling, Thinking, ToolChoice, Usage, history};

/// While nothing of a reply can be shown, progress is reported once in this many tokens.
const PROGRESS_TOKENS: usize = 32;

pub(super) struct Job {
    pub request: Request,
    /// The projector's file, if the request has pictures.
    pub projector: Option<PathBuf>,
    /// Only what the request shares with others is read, and there is no reply.
    pub reads_ahead: bool,
    pub listener: Listener,
    /// The tokens of the reply that the listener has had.
    pub sent: RefCell<Vec<LlamaToken>>,
}

/// What is left to do after a job.
pub(super) enum Next {
    Nothing,
    /// The GPU has failed, so the CPU goes on from what has been sent.
    Repeat(Job),
    /// This conversation's last turn has reasoning, which a template may leave out once the user has spoken again.
    ReadRewritten(Request),
}

/// What the requests share. None holds a cell across a wait.
pub(super) struct Engine<'a> {
    pub model: &'a Model,
    pub slots: RefCell<Slots<'a>>,
    pub prompter: Prompter<'a>,
    /// It is loaded for the first picture.
    pub projector: RefCell<Option<Projector<'a>>>,
    pub grammars: RefCell<Grammars<'a>>,
    pub drafts: bool,
    pub threads: usize,
    /// That the CPU has taken over, until a listener has been told.
    pub warning: RefCell<Option<String>>,
}

impl Engine<'_> {
    pub async fn answer(&self, job: Job) -> Next {
        let outcome = self.reply(&job).await;
        if outcome.is_err() && self.model.gpu_failure().is_some() {
            return Next::Repeat(job);
        }
        let Job { mut request, listener, reads_ahead, .. } = job;
        let ends_turn =
            |reply: &&Reply| reply.calls.is_empty() && reply.failure.is_none() && !reads_ahead && !request.is_aside;
        let last = outcome.as_ref().ok().filter(ends_turn).cloned();
        let _ = listener.send(outcome.map(Event::Done));
        let Some(last) = last else { return Next::Nothing };
        request.messages.push(last.into());
        if history::last_turn_reasons(&request.messages) { Next::ReadRewritten(request) } else { Next::Nothing }
    }

    /// Reads a conversation as it will be written once the user has spoken again, while they are still typing.
    pub async fn read_rewritten(&self, mut request: Request) -> Result<(), Error> {
        let (listener, _events) = tokio::sync::mpsc::unbounded_channel();
        request.shared = vec![(request.messages.len(), 0)];
        request.messages.push(Message::user("?"));
        let mut prompt =
            self.prompter.write(&request.checked()?, self.projector.borrow().as_ref(), &mut Parser::new(&[]))?;
        // No other conversation shares it, so it must not be stored as a prefix.
        let Some(end) = prompt.shared.pop() else { return Ok(()) };
        let sequence = Sequence::claim(&self.slots, &prompt, &listener).await?;
        sequence.read(&prompt, end, &self.projector, &listener).await.map(drop)
    }

    async fn reply(&self, job: &Job) -> Result<Reply, Error> {
        let Job { request, projector, reads_ahead, listener, .. } = job;
        // Beside a picture, a warning would be taken to say that it was not seen.
        send(listener, self.warning.borrow_mut().take_if(|_| !reads_ahead && projector.is_none()).map(Event::Warning))?;
        if let Some(path) = projector.as_ref().filter(|_| self.projector.borrow().is_none()) {
            self.projector.replace(Some(Projector::load(path, self.model, self.threads)?));
        }
        let request = request.clone().checked()?;
        request.response_schema.iter().try_for_each(super::grammar::check_size)?;
        let form = match self.prompter.template.calls.filter(|_| self.prompter.native_tools) {
            Some(CallStyle::Json) => Form::TaggedJson,
            Some(CallStyle::Xml) => Form::Xml,
            _ => Form::BareJson,
        };
        let mut parser = Parser::new(&request.callable()).keeping_repeats(request.keeps_repeats);
        if !self.prompter.native_tools && !request.tools.is_empty() {
            parser.strip_answer_label();
        }
        let prompt = self.prompter.write(&request, self.projector.borrow().as_ref(), &mut parser)?;
        if *reads_ahead {
            let sequence = Sequence::claim(&self.slots, &prompt, listener).await?;
            sequence.read(&prompt, prompt.shared.last().copied().unwrap_or(0), &self.projector, listener).await?;
            return Ok(Reply::default());
        }
        let may_think = self.prompter.template.may_think && request.thinking != Thinking::Off && !parser.has_thought();
        let mut guide = Guide::new(&request, form, !self.prompter.native_tools, may_think);
        // A bad response schema should fail before the prompt is read.
        guide.prepare(&mut self.grammars.borrow_mut(), &parser)?;
        let sequence = Sequence::claim(&self.slots, &prompt, listener).await?;
        let cached = sequence.len();
        let logits = sequence.read(&prompt, prompt.tokens.len(), &self.projector, listener).await?;
        let (finish, written) = self.write(&request, &sequence, logits, &mut guide, &mut parser, job).await?;
        let (events, reply) = parser.finish(finish, Vec::new());
        send(listener, events)?;
        let usage = Usage {
            prompt_tokens: prompt.tokens.len() as u64,
            cached_tokens: cached as u64,
            completion_tokens: written as u64,
        };
        Ok(Reply { usage, ..reply })
    }

    /// Writes the reply. Returns why it ended, and how many tokens it has.
    async fn write(
        &self,
        request: &Request,
        sequence: &Sequence<'_, '_>,
        mut logits: Logits,
        guide: &mut Guide<'_>,
        parser: &mut Parser,
        Job { listener, sent, .. }: &Job,
    ) -> Result<(Finish, usize), Error> {
        let thinks = self.prompter.template.may_think && request.thinking != Thinking::Off && !parser.has_thought();
        let advice = advised(|key| self.model.metadata(key), self.model.parameters(), thinks);
        let vocabulary = self.model.vocabulary();
        let mut sampler = Sampler::new(&request.sampling.or(&advice), vocabulary.size());
        // A call copies names and text, which chance and penalties can only spoil.
        let picks_calls = !request.tools.is_empty() && request.sampling.temperature.is_none();
        let mut likeliest = Sampler::new(&Sampling { temperature: Some(0.0), ..Sampling::default() }, 0);
        let mut decoder = Decoder::new(&request.stop);
        let mut loops = Loops::default();
        let mut unshown = 0;
        let mut all = sequence.tokens().to_vec();
        let start = all.len();
        let mut at = 0;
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
        // Tokens that are written for the model, to end its reasoning or to catch up with a GPU that has failed.
        let mut imposed = VecDeque::from(sent.borrow().clone());
        let (finish, end_token) = loop {
            guide.prepare(&mut self.grammars.borrow_mut(), parser)?;
            if let Some(end) = parser.reasoning_end().filter(|_| budget == 0 && imposed.is_empty()) {
                imposed.extend(self.prompter.tokenizer.continuation(&format!("\n{end}")));
            }
            let token = match imposed.pop_front() {
                Some(token) => token,
                None => {
                    let logits = &logits[at];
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
            if vocabulary.is_end(token) {
                break (Finish::Stop, 1);
            }
            budget = budget.saturating_sub(parser.reasoning_end().is_some().into());
            let piece = vocabulary.piece(token);
            let mut events = parser.push(&decoder.push(&piece));
            unshown = if events.is_empty() { unshown + 1 } else { 0 };
            if unshown > 0 && unshown % PROGRESS_TOKENS == 0 {
                events.push(Event::Writing { tokens: all.len() - start });
            }
            if all.len() - start == sent.borrow().len() {
                send(listener, events)?;
                sent.borrow_mut().push(token);
            }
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
            at = if sequence.tokens().get(all.len() - 1) == Some(&token) {
                at + 1
            } else {
                guide.prepare(&mut self.grammars.borrow_mut(), parser)?;
                let mut draft = match self.drafts && imposed.is_empty() {
                    true => self.draft(&all, guide),
                    false => imposed.iter().take(MAX_DRAFT).copied().collect(),
                };
                draft.truncate(limit - all.len() - 1);
                logits = sequence.write(&all, &draft).await?;
                0
            };
        };
        send(listener, parser.push(&decoder.rest()))?;
        Ok((finish, all.len() - start + end_token))
    }

    /// How many tokens must repeat earlier ones before what followed those is guessed. A second token costs a fifth of a
    /// step. Beside other replies a right guess saves only one reply's share of a step, and after a wrong one a recurrent
    /// state must catch up.
    fn least_match(&self) -> usize {
        let slots = self.slots.borrow();
        match slots.all.len() - slots.idle().len() {
            _ if slots.is_recurrent => 11,
            1 => 2,
            _ => 5,
        }
    }

    fn draft(&self, all: &[LlamaToken], guide: &mut Guide) -> Vec<LlamaToken> {
        let mut forced = self.prompter.tokenizer.continuation(&guide.forced());
        // The model may well join the last forced characters to the free ones after them.
        forced.pop();
        let quoted = draft::from_context(all, self.least_match());
        let mut draft = if quoted.starts_with(&forced) { quoted } else { forced };
        draft.truncate(draft.iter().position(is_picture).unwrap_or(MAX_DRAFT).min(MAX_DRAFT));
        guide.trim(&mut draft);
        draft
    }
}
