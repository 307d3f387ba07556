//! Finding the tools, passages or examples that suit a request, by their words.

use std::collections::{BTreeSet, HashSet};

use mcp_core::HubTool;
use plumbing::text::clip;
use rust_stemmers::{Algorithm, Stemmer};

const PICKED_BY_WORDS: usize = 8;
const MAX_TEXT_BYTES: usize = 4000;

/// Word stems, so that "listing files" meets `list_file` and `listFiles`. Scripts without spaces count by character.
pub(crate) fn stems(text: &str) -> HashSet<String> {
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

/// How many rare words each item shares with `query`. A word counts for each of an item's texts that has it.
pub(crate) fn scores<const N: usize>(items: impl Iterator<Item = [impl AsRef<str>; N]>, query: &str) -> Vec<f64> {
    let wanted: BTreeSet<_> = stems(clip(query, MAX_TEXT_BYTES)).into_iter().collect();
    let shared = |text: &str| stems(text).into_iter().filter(|word| wanted.contains(word)).collect::<Vec<_>>();
    let items: Vec<_> = items.map(|texts| texts.map(|text| shared(text.as_ref()))).collect();
    let mut scores = vec![0.0; items.len()];
    for word in &wanted {
        let counts: Vec<_> =
            items.iter().map(|texts| texts.iter().filter(|text| text.contains(word)).count()).collect();
        let rarity = (1.0 + items.len() as f64 / counts.iter().filter(|count| **count > 0).count().max(1) as f64).ln();
        scores.iter_mut().zip(counts).for_each(|(score, count)| *score += rarity * count as f64);
    }
    scores
}

/// Each of `items` with the score of its `texts`, the best first. Equals keep their order.
pub(crate) fn ranked<T, S: AsRef<str>, const N: usize>(
    items: Vec<T>,
    texts: impl Fn(&T) -> [S; N],
    query: &str,
) -> Vec<(f64, T)> {
    let mut ranked: Vec<_> = scores(items.iter().map(texts), query).into_iter().zip(items).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked
}

/// The tools that share rare words with `query`, the best first. A word in the name counts double.
pub(crate) fn search<'a>(tools: &'a [HubTool], query: &str) -> Vec<&'a HubTool> {
    let texts = |tool: &&HubTool| {
        let description = clip(tool.tool.description.as_deref().unwrap_or_default(), MAX_TEXT_BYTES);
        [tool.name.clone(), format!("{} {} {description}", tool.server, tool.name)]
    };
    let found = ranked(tools.iter().collect(), texts, query).into_iter().filter(|(score, _)| *score > 0.0);
    found.take(PICKED_BY_WORDS).map(|(_, tool)| tool).collect()
}
