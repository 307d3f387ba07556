//! The tokens that the model has evaluated, and going back to an earlier point.
//!
//! Attention can forget any tail. A recurrent state cannot, so copies of it are kept at the points where
//! a later prompt is likely to branch off.

use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;

use super::llama;
use super::prompt::common_prefix;
use super::sight::{Prepared, Projector, UNPLACED};
use crate::Error;

const MAX_PARKED_BYTES: usize = 1 << 30;

/// Why a copy of the recurrent state is kept. There is one for each reason.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    /// The tools and system prompt, for the next conversation.
    Shared,
    /// The user's last message, after which a template drops old reasoning.
    Turn,
    /// The last prompt, since the reply may be written differently as history.
    Step,
    /// Before guessed tokens.
    Draft,
}

/// Makes a context that holds at least this many tokens.
pub(super) type Contexts<'a> = Box<dyn Fn(usize) -> Result<LlamaContext<'a>, String> + 'a>;

pub(super) struct Sequence<'a> {
    context: LlamaContext<'a>,
    contexts: Contexts<'a>,
    batch: LlamaBatch<'a>,
    pub tokens: Vec<LlamaToken>,
    pub is_recurrent: bool,
    checkpoints: Vec<(Reason, usize, Vec<u8>)>,
    /// A restored sliding-window state lacks its older positions, so it cannot be cut below this length.
    floor: usize,
    /// The conversation that a side request displaced.
    parked: Option<Parked>,
}

struct Parked {
    tokens: Vec<LlamaToken>,
    state: Vec<u8>,
    checkpoints: Vec<(Reason, usize, Vec<u8>)>,
}

impl<'a> Sequence<'a> {
    pub fn new(contexts: Contexts<'a>, is_recurrent: bool) -> Result<Self, String> {
        let context = contexts(0)?;
        let batch = LlamaBatch::new(context.n_batch() as usize, 1);
        Ok(Self {
            context,
            contexts,
            batch,
            tokens: Vec::new(),
            is_recurrent,
            checkpoints: Vec::new(),
            floor: 0,
            parked: None,
        })
    }

    pub fn batch_size(&self) -> usize {
        self.context.n_batch() as usize
    }

    /// Moves to a larger context if `length` tokens do not fit in this one.
    fn reserve(&mut self, length: usize) -> Result<(), Error> {
        if length <= self.context.n_ctx() as usize {
            return Ok(());
        }
        let mut larger = (self.contexts)(length).map_err(Error::Inference)?;
        if !self.tokens.is_empty() && !llama::restore_state(&mut larger, &self.save(), false) {
            return Err(Error::Inference(llama::cause("its state could not be moved to a larger context")));
        }
        self.context = larger;
        self.find_floor();
        Ok(())
    }

    fn find_floor(&mut self) {
        self.floor = if self.context.kv_cache_seq_pos_min(0) > 0 { self.tokens.len() } else { 0 };
    }

    fn clear(&mut self) {
        self.context.clear_kv_cache();
        self.tokens.clear();
        self.checkpoints.clear();
        self.floor = 0;
    }

    /// Evaluates at most one batch, and keeps the logits of the last `outputs` tokens.
    pub fn extend(&mut self, tokens: &[LlamaToken], outputs: usize) -> Result<(), Error> {
        self.reserve(self.tokens.len() + tokens.len())?;
        self.batch.clear();
        let first = self.position(self.tokens.len());
        for (index, token) in tokens.iter().enumerate() {
            let position = (first + index) as i32;
            self.batch
                .add(*token, position, &[0], index + outputs >= tokens.len())
                .map_err(|error| Error::Inference(error.to_string()))?;
        }
        if let Err(error) = self.context.decode(&mut self.batch) {
            self.clear();
            return Err(Error::Inference(llama::cause(error)));
        }
        self.tokens.extend(tokens);
        Ok(())
    }

    /// The position of the token at `index`.
    fn position(&self, index: usize) -> usize {
        self.tokens[..index].iter().filter(|token| **token != UNPLACED).count()
    }

    /// Evaluates a whole picture.
    pub fn look(&mut self, projector: &mut Projector, picture: &Prepared) -> Result<(), Error> {
        self.reserve(self.tokens.len() + picture.tokens.len())?;
        let position = self.position(self.tokens.len()) as i32;
        let batch = self.batch_size() as i32;
        if let Err(error) = picture.chunks.eval_chunks(&mut projector.0, &mut self.context, position, 0, batch, false) {
            self.clear();
            return Err(Error::Inference(llama::cause(error)));
        }
        self.tokens.extend(&picture.tokens);
        Ok(())
    }

    /// The scores for the token after the one at `index` in the last batch.
    pub fn logits(&self, index: usize) -> &[f32] {
        self.context.get_logits_ith(index as i32)
    }

    pub fn checkpoint(&mut self, reason: Reason) {
        if self.is_recurrent && !self.tokens.is_empty() {
            self.checkpoints.retain(|(other, ..)| *other != reason);
            self.checkpoints.push((reason, self.tokens.len(), llama::save_state(&self.context, true)));
        }
    }

    /// The longest prefix of at most `length` tokens that [`Self::rewind`] can keep.
    pub fn reachable(&self, length: usize) -> usize {
        match length {
            _ if length >= self.tokens.len() => self.tokens.len(),
            _ if self.is_recurrent => {
                self.checkpoints.iter().map(|(_, at, _)| *at).filter(|at| *at <= length).max().unwrap_or(0)
            }
            _ if length < self.floor => 0,
            _ => length,
        }
    }

    /// Forgets tokens until at most `length` remain.
    pub fn rewind(&mut self, length: usize) {
        let length = self.reachable(length);
        if length == self.tokens.len() {
            return;
        }
        self.checkpoints.retain(|(_, at, _)| *at <= length);
        let position = self.position(length);
        let checkpoint = self.checkpoints.iter().find(|(_, at, _)| *at == length);
        let restored =
            length > 0 && checkpoint.is_none_or(|(.., state)| llama::restore_state(&mut self.context, state, true));
        if restored && self.context.clear_kv_cache_seq(Some(0), Some(position as u32), None) == Ok(true) {
            self.tokens.truncate(length);
        } else {
            self.clear();
        }
    }

    /// Prepares for `prompt`. A conversation that it would mostly discard is set aside for when it comes back,
    /// so that a summary or a title in between does not cost the whole history.
    pub fn switch_to(&mut self, prompt: &[LlamaToken]) {
        let shared = common_prefix(&self.tokens, prompt);
        let returning = self.parked.take_if(|parked| common_prefix(&parked.tokens, prompt) > shared);
        let displaced = shared < self.tokens.len() / 4
            && self.parked.as_ref().is_none_or(|parked| parked.tokens.len() < self.tokens.len())
            && self.context.state_seq_get_size_ext(0, llama::flags(false)) <= MAX_PARKED_BYTES;
        if displaced {
            self.parked =
                Some(Parked { tokens: self.tokens.clone(), state: self.save(), checkpoints: self.checkpoints.clone() });
        }
        if let Some(parked) = returning {
            self.restore(&parked.tokens, &parked.state);
            if !self.tokens.is_empty() {
                self.checkpoints = parked.checkpoints;
            }
        }
    }

    pub fn save(&self) -> Vec<u8> {
        llama::save_state(&self.context, false)
    }

    /// Replaces everything with a saved state. If that fails, the sequence is empty.
    pub fn restore(&mut self, tokens: &[LlamaToken], state: &[u8]) {
        if !self.tokens.is_empty() {
            self.clear();
        }
        if self.reserve(tokens.len()).is_ok() && llama::restore_state(&mut self.context, state, false) {
            self.tokens = tokens.to_vec();
            self.find_floor();
            self.checkpoint(Reason::Shared);
        } else {
            self.clear();
        }
    }
}
