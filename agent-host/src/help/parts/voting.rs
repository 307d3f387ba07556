//! Choosing among the replies to one question that was asked in several ways.

pub(super) const ROUNDS: u64 = 3;
/// After this round, the most votes win even if many differ.
const ROUNDS_FOR_DISSENT: u64 = 2;

/// The reply that has won.
#[derive(Debug, PartialEq)]
pub(super) struct Winner {
    pub index: usize,
    /// It stands alone, or over a quarter of the replies differ from it.
    pub is_unconfirmed: bool,
    /// It does not stand alone, and over half of the replies are the same.
    pub has_majority: bool,
}

/// `None` if there is no reply, or another round should be asked first. A round has `ways` replies, of which `sound` are
/// those so far that could be meant. Of equals, the earliest wins.
pub(super) fn winner<T>(sound: &[T], agree: impl Fn(&T, &T) -> bool, ways: usize, round: u64) -> Option<Winner> {
    let votes = |own: &T| sound.iter().filter(|other| agree(own, other)).count();
    let (index, votes) = sound.iter().map(votes).enumerate().rev().max_by_key(|(_, votes)| *votes)?;
    let has_company = votes >= ways.min(2);
    let is_unconfirmed = !has_company || votes * 4 < sound.len() * 3;
    let is_last = round >= if has_company { ROUNDS_FOR_DISSENT } else { ROUNDS };
    (!is_unconfirmed || is_last).then_some(Winner {
        index,
        is_unconfirmed,
        has_majority: has_company && votes * 2 > sound.len(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(replies: &str, round: u64) -> Option<(usize, bool)> {
        winner(replies.as_bytes(), |a, b| a == b, 3, round).map(|it| (it.index, it.is_unconfirmed))
    }

    #[test]
    fn dissent_costs_a_second_round_and_is_told_if_it_lasts() {
        assert_eq!(of("aa", 1), Some((0, false)));
        assert_eq!(of("baa", 1), None);
        assert_eq!(of("baaaaa", 2), Some((1, false)));
        assert_eq!(of("baaaab", 2), Some((1, true)));
    }

    #[test]
    fn a_reply_that_stands_alone_is_taken_only_at_the_end() {
        assert_eq!(of("abc", 2), None);
        assert_eq!(of("abc", ROUNDS), Some((0, true)));
    }
}
