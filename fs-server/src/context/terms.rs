//! The words of a request that are worth looking for.

use crate::confinement::spelling::is_unspaced;
use memchr::memmem::Finder;
use rust_stemmers::{Algorithm, Stemmer};

/// One bit each.
const MAX_TERMS: usize = 32;
/// The weight of two characters of a script without spaces.
const PAIR_WEIGHT: f64 = 0.7;

pub(super) struct Term {
    pub text: String,
    /// From 0 to 1, before the folder has been looked at.
    pub weight: f64,
    finder: Finder<'static>,
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The words that look like the name or path of a file.
pub(super) fn file_names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`“”‘’()<>,;?!，。？！：、".contains(letter));
    words.filter_map(|word| {
        let (stem, rest) = word.trim_end_matches(['.', ':']).rsplit_once('.')?;
        // Chinese may go on straight after the extension.
        let extension = rest.split(is_unspaced).next()?;
        let is_extension = (2..=8).contains(&extension.len())
            && extension.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_name = !stem.is_empty() && !stem.contains(['*', '@', ':']);
        (is_extension && is_name).then(|| &word[..stem.len() + 1 + extension.len()])
    })
}

/// The start that a word shares with its other forms.
fn stem(word: &str) -> &str {
    let stem = Stemmer::create(Algorithm::English).stem(word);
    // A term is sought as a word's start, so it keeps only the letters that all forms share: the stem of "policy" is "polici".
    let shared = word.bytes().zip(stem.trim_end_matches('i').bytes()).take_while(|(ours, its)| ours == its).count();
    let root = plumbing::text::clip(word, shared);
    let is_plural = root.len() == 3 && word.strip_suffix('s') == Some(root);
    if root.len() >= 4 || is_plural { root } else { word }
}

pub(super) fn of(query: &str) -> Vec<Term> {
    let mut query = query.to_lowercase();
    // An extension would match every file of its type.
    for name in file_names(&query.clone()) {
        query = query.replace(name, name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    }
    let mut weighed = Vec::<(String, f64)>::new();
    let letters: Vec<_> = query.chars().collect();
    let class = |letter: &char| (is_unspaced(*letter), letter.is_alphanumeric() || *letter == '_');
    for run in letters.chunk_by(|a, b| class(a) == class(b)).filter(|run| class(&run[0]).1) {
        let word = String::from_iter(run);
        if is_unspaced(run[0]) {
            weighed.extend(run.windows(run.len().min(2)).map(|pair| (String::from_iter(pair), PAIR_WEIGHT)));
        } else if word.len() >= 3 {
            weighed.push((stem(&word).to_owned(), weight(run)));
        }
    }
    weighed.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut terms = Vec::<Term>::new();
    for (text, weight) in weighed {
        if terms.len() < MAX_TERMS && terms.iter().all(|term| term.text != text) {
            terms.push(Term { finder: Finder::new(&text).into_owned(), text, weight });
        }
    }
    terms
}

/// In every language the commonest words are short ones, and none of those has a digit.
fn weight(word: &[char]) -> f64 {
    if word.iter().any(|letter| letter.is_numeric()) { 1.0 } else { (word.len().clamp(3, 6) - 2) as f64 / 4.0 }
}

impl Term {
    /// Where it first occurs in lower-case text. A short term must begin a word, and a very short one be all of it.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let length = self.text.len();
        let is_letter = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphabetic);
        self.finder.find_iter(text).find(|at| {
            let end = at + length + usize::from(text.get(at + length) == Some(&b's'));
            !self.text.is_ascii()
                || length > 5
                || (!is_letter(at.checked_sub(1)) && (length > 3 || !is_letter(Some(end))))
        })
    }

    /// Like [`Self::find`], but names are often cut short, as `config` is.
    pub fn is_in_path(&self, path: &str) -> bool {
        let mut words = path.split(|letter: char| !letter.is_alphabetic());
        self.find(path.as_bytes()).is_some() || words.any(|word| word.len() >= 4 && self.text.starts_with(word))
    }
}

/// A bit for each term of which `holds` is true.
pub(super) fn mask(terms: &[Term], holds: impl Fn(&Term) -> bool) -> u32 {
    terms.iter().enumerate().map(|(bit, term)| u32::from(holds(term)) << bit).sum()
}

pub(super) fn weigh(mask: u32, weights: &[f64]) -> f64 {
    weights.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, weight)| weight).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn texts(query: &str) -> Vec<String> {
        of(query).into_iter().map(|term| term.text).collect()
    }

    #[test]
    fn a_request_gives_stems_and_pairs_of_characters() {
        assert_eq!(texts("Which invoices are in ledger.csv?"), ["invoic", "ledger", "which", "are"]);
        assert_eq!(texts("policies policy reservations running"), ["polic", "reserv", "running"]);
        assert_eq!(texts("航班号是"), ["航班", "班号", "号是"]);
        assert_eq!(
            file_names("Put v1.5 in a/b.txt, e.g. 在c.md里. The .tmp files").collect::<Vec<_>>(),
            ["a/b.txt", "在c.md"]
        );
        assert_eq!(of("vet")[0].find(b"velvet vetted vets"), Some(14));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_request_gives_terms_and_names_that_are_in_it(query in "([a-cİé茶的. /]|.){0,60}") {
            prop_assert!(file_names(&query).all(|name| query.contains(name)));
            prop_assert!(texts(&query).iter().all(|term| !term.is_empty() && query.to_lowercase().contains(term)));
        }
    }
}
