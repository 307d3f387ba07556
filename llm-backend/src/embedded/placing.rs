//! Giving a prompt the slot in which least of it must be read, and putting away the conversation that was there.

use std::cmp::Reverse;
use std::time::Instant;

use super::prefix_cache::Kind;
use super::prompt::{Prompt, common_prefix};
use super::sight::is_picture;
use super::slots::Slots;

/// Fewer tokens than this are read again sooner than they are worth a wait, a slot or a file.
const WORTH_KEEPING: usize = 64;

impl Slots<'_> {
    /// Whether another request is about to read much of this prompt, so that it is better to wait and copy that.
    pub fn is_being_read(&self, prompt: &Prompt) -> bool {
        // A recurrent state must be copied before a batch takes it past the end of what is shared.
        let margin = if self.is_recurrent { self.chunk } else { WORTH_KEEPING };
        self.all.iter().any(|slot| {
            let shared = slot.prompt.as_ref().map_or(0, |other| common_prefix(other, &prompt.tokens));
            shared > slot.held.tokens.len() + margin
        })
    }

    /// Takes an idle slot, with as much of the prompt in it as the memory or the disk has.
    pub fn claim(&mut self, prompt: &Prompt) -> Option<usize> {
        let idle = self.idle();
        let kept = |id: usize| self.reachable(id, prompt.reusable(&self.all[id].held.tokens));
        let loses_little = |id: usize, kept: usize| {
            let held = &self.all[id].held;
            held.tokens.len() < kept + WORTH_KEEPING || (1..=kept).contains(&held.turn)
        };
        let can_go_on = |id: usize| idle.contains(&id) && loses_little(id, kept(id));
        let best = (0..self.all.len()).max_by_key(|id| (kept(*id), can_go_on(*id), Reverse(*id)))?;
        let length = kept(best);
        let goes_on = can_go_on(best);
        let others = idle.iter().copied().filter(|id| *id != best);
        let other = others.min_by_key(|id| (!loses_little(*id, 0), !self.all[*id].held.is_aside));
        let id = other.filter(|_| !goes_on).or(idle.contains(&best).then_some(best))?;

        let stored = self.cache.as_mut().and_then(|cache| cache.load(&prompt.tokens, length));
        self.all[id].prompt = Some(prompt.tokens.clone());
        if id != best {
            self.evict(id);
            self.copy(best, id);
        } else if !goes_on {
            self.put_away(id);
        }
        if let Some((tokens, state)) = stored {
            self.restore(id, tokens, &state);
        }
        self.rewind(id, prompt.reusable(&self.all[id].held.tokens));
        self.all[id].last_used = Some(Instant::now());
        Some(id)
    }

    /// Stores the slot's tokens as a prefix that other conversations will have.
    pub fn share(&mut self, id: usize) {
        let held = &mut self.all[id].held;
        if let Some(cache) = &mut self.cache {
            cache.store(Kind::Shared, &held.tokens, held.tokens.len(), self.context.save(id, false));
            held.on_disk = held.tokens.len();
        }
    }

    /// Stores the slot's conversation, if conversations are kept.
    fn put_away(&mut self, id: usize) {
        let held = &self.all[id].held;
        let turn = held.turn;
        // Such a state cannot be cut once it has been restored.
        let end = if self.is_recurrent || self.window > 0 { turn } else { held.tokens.len() };
        if self
            .cache
            .as_ref()
            .is_none_or(|cache| !cache.keeps_conversations || cache.was_emptied_after(self.all[id].last_used))
            || turn == 0
            || held.is_aside
            || end < held.on_disk + WORTH_KEEPING
            || self.reachable(id, end) != end
            || held.tokens[..end].iter().any(is_picture)
        {
            return;
        }
        self.rewind(id, end);
        let tokens = &self.all[id].held.tokens;
        if let Some(cache) = self.cache.as_mut().filter(|_| tokens.len() == end) {
            cache.store(Kind::Conversation, tokens, turn, self.context.save(id, false));
        }
    }

    pub fn evict(&mut self, id: usize) {
        self.put_away(id);
        self.clear(id);
    }
}
