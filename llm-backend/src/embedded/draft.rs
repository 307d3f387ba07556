//! Guessing the next tokens from the context. Every guess is checked against the model's own choice.

use llama_cpp_2::token::LlamaToken;

pub(super) const MAX_DRAFT: usize = 31;

/// What followed the longest earlier occurrence of the end of `tokens`, if that is at least `min_match` long.
///
/// A wrong guess costs a good part of a step for each token, so the guess grows with the evidence. It ends where
/// another occurrence, more than half as long, went on differently: in a form, that is where the next value begins.
pub(super) fn from_context(tokens: &[LlamaToken], min_match: usize) -> Vec<LlamaToken> {
    let matched = |end: usize| {
        tokens[..end].iter().rev().zip(tokens.iter().rev()).take(MAX_DRAFT).take_while(|(a, b)| a == b).count()
    };
    let occurrences: Vec<_> = (1..tokens.len())
        .filter(|end| tokens[end - 1] == tokens[tokens.len() - 1])
        .map(|end| (matched(end), end))
        .collect();
    let Some(&(length, end)) = occurrences.iter().max().filter(|(length, _)| *length >= min_match) else {
        return Vec::new();
    };
    // A few tokens cost little more than one. Beyond that, a multiple of four is the cheapest for each.
    let most = if length < 4 { length - 1 } else { (length + 1) / 4 * 4 - 1 };
    let guess = &tokens[end..tokens.len().min(end + most)];
    let rivals = occurrences.iter().filter(|(other, _)| other * 2 > length);
    let agreed = rivals.filter_map(|(_, end)| guess.iter().zip(&tokens[*end..]).position(|(a, b)| a != b)).min();
    guess[..agreed.unwrap_or(guess.len())].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess(text: &str) -> String {
        let tokens: Vec<_> = text.bytes().map(|byte| LlamaToken(byte.into())).collect();
        from_context(&tokens, 2).iter().map(|token| char::from(token.0 as u8)).collect()
    }

    #[test]
    fn a_guess_ends_where_earlier_occurrences_differ() {
        assert_eq!(guess("1 record: n=Ann; 2 record: n=Bob; 3 record:"), " n=");
        assert_eq!(guess("1 record: n=Ann; 2 record:"), " n=Ann;");
        assert_eq!(guess("a long line: first. Fine: second. a long line:"), " first. Fin", "a short match is no rival");
        assert_eq!(guess("nothing repeats?"), "");
    }
}
