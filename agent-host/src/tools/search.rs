//! Finding the tools that suit a request, by their words.

use std::collections::HashSet;

use mcp_core::HubTool;
use plumbing::text::clip;
use rust_stemmers::{Algorithm, Stemmer};

const PICKED_BY_WORDS: usize = 8;
const MAX_TEXT_BYTES: usize = 4000;

/// Word stems, so that "listing files" meets `list_file` and `listFiles`. Scripts without spaces count by character.
fn stems(text: &str) -> HashSet<String> {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(text.chars()).zip(text.chars()) {
        if (before.is_lowercase() && letter.is_uppercase()) || before >= '\u{2e80}' || letter >= '\u{2e80}' {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    let stemmer = Stemmer::create(Algorithm::English);
    let stem = |word: &str| stemmer.stem(word).into_owned();
    spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| word.len() > 1).map(stem).collect()
}

/// The tools that share rare words with `query`, the best first. A word in the name counts double.
pub(crate) fn search<'a>(tools: &'a [HubTool], query: &str) -> Vec<&'a HubTool> {
    let words = |tool: &HubTool| {
        let description = clip(tool.tool.description.as_deref().unwrap_or_default(), MAX_TEXT_BYTES);
        [stems(&tool.name), stems(&format!("{} {} {description}", tool.server, tool.name))]
    };
    let words: Vec<_> = tools.iter().map(words).collect();
    let mut scores = vec![0.0; tools.len()];
    for word in stems(clip(query, MAX_TEXT_BYTES)).into_iter().collect::<std::collections::BTreeSet<_>>() {
        let rarity =
            (1.0 + tools.len() as f64 / words.iter().filter(|[_, all]| all.contains(&word)).count().max(1) as f64).ln();
        for (score, fields) in scores.iter_mut().zip(&words) {
            *score += rarity * fields.iter().filter(|field| field.contains(&word)).count() as f64;
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(tools).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(PICKED_BY_WORDS).map(|(_, tool)| tool).collect()
}
