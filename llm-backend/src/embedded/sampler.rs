//! Choosing a token from the model's scores.

use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;
use llguidance::toktrie::SimpleVob;

use crate::{Error, Sampling};

/// How many recent tokens the penalties look at.
const PENALTY_WINDOW: i32 = 64;

/// `None` always takes the best score.
pub(super) struct Sampler(Option<LlamaSampler>);

impl Sampler {
    pub fn new(settings: &Sampling, vocabulary_size: i32) -> Self {
        let or = |value: Option<f64>, default: f32| value.map_or(default, |value| value as f32);
        let penalties =
            (or(settings.repeat_penalty, 1.0), or(settings.frequency_penalty, 0.0), or(settings.presence_penalty, 0.0));
        let mut chain = Vec::new();
        if penalties != (1.0, 0.0, 0.0) {
            chain.push(LlamaSampler::penalties(vocabulary_size, PENALTY_WINDOW, penalties.0, penalties.1, penalties.2));
        }
        let temperature = or(settings.temperature, 0.6);
        if temperature > 0.0 {
            chain.extend([
                LlamaSampler::top_k(settings.top_k.unwrap_or(40).try_into().unwrap_or(0)),
                LlamaSampler::top_p(or(settings.top_p, 0.95), 1),
                LlamaSampler::min_p(or(settings.min_p, 0.05), 1),
                LlamaSampler::temp(temperature),
                // To llama.cpp the largest seed means a random one.
                LlamaSampler::dist(settings.seed.map_or(u32::MAX, |seed| (seed % u64::from(u32::MAX)) as u32)),
            ]);
        } else if !chain.is_empty() {
            chain.push(LlamaSampler::greedy());
        }
        Self((!chain.is_empty()).then(|| LlamaSampler::chain_simple(chain)))
    }

    pub fn choose(&mut self, logits: &[f32], allowed: Option<&SimpleVob>) -> Result<LlamaToken, Error> {
        let candidates =
            (0..).zip(logits).filter(|(id, _)| allowed.is_none_or(|allowed| allowed.is_allowed(*id as u32)));
        let chosen = match &mut self.0 {
            None => {
                candidates.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(id, _)| LlamaToken(id))
            }
            Some(chain) => {
                let candidates = candidates.map(|(id, logit)| LlamaTokenData::new(LlamaToken(id), *logit, 0.0));
                let candidates = LlamaTokenDataArray::from_iter(candidates, false);
                Some(candidates)
                    .filter(|all| !all.data.is_empty())
                    .and_then(|all| all.with_sampler(chain).selected_token())
            }
        };
        chosen
            .filter(|token| !logits[token.0 as usize].is_nan())
            .ok_or_else(|| Error::Inference("it gave no usable scores; the file may be damaged".into()))
    }

    pub fn accept(&mut self, token: LlamaToken) {
        if let Some(chain) = &mut self.0 {
            chain.accept(token);
        }
    }
}
