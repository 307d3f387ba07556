//! Telling when a reply has fallen into a loop.

use std::time::{Duration, Instant};

use crate::Error;

const MAX_PERIOD: usize = 2048;
const MIN_REPEATS: usize = 3;
const MIN_SPAN: usize = 256;
const WINDOW: usize = MAX_PERIOD * MIN_REPEATS;
/// Real text repeats too, as in a table of zeros. It is a loop once it has gone on for this long, or this far.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_BYTES: usize = 1 << 20;

/// Watches the raw text of one reply.
#[derive(Default)]
pub(crate) struct Loops {
    tail: Vec<u8>,
    /// When the text began to repeat, and how many bytes have come since.
    repeating: Option<(Instant, usize)>,
}

fn ends_in_repeats(text: &[u8]) -> bool {
    (1..=MAX_PERIOD).any(|period| {
        let Some(start) = text.len().checked_sub(MIN_SPAN.max(period * MIN_REPEATS)) else { return false };
        text[start..text.len() - period] == text[start + period..]
    })
}

impl Loops {
    pub fn push(&mut self, piece: &[u8], now: Instant) -> Result<(), Error> {
        self.tail.extend(piece);
        if self.tail.len() > 2 * WINDOW {
            self.tail.drain(..self.tail.len() - WINDOW);
        }
        if !ends_in_repeats(&self.tail) {
            self.repeating = None;
            return Ok(());
        }
        let Some((since, bytes)) = &mut self.repeating else {
            self.repeating = Some((now, 0));
            return Ok(());
        };
        *bytes += piece.len();
        if now.duration_since(*since) >= PATIENCE || *bytes >= PATIENCE_BYTES { Err(Error::Looping) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of `pieces` pass, when they come `gap` apart.
    fn passed(pieces: impl Iterator<Item = String>, gap: Duration) -> usize {
        let mut loops = Loops::default();
        let start = Instant::now();
        (0..)
            .zip(pieces)
            .take_while(|(index, piece)| loops.push(piece.as_bytes(), start + gap * *index).is_ok())
            .count()
    }

    #[test]
    fn a_slow_loop_is_stopped_by_time_and_a_fast_one_by_size() {
        let again = || std::iter::repeat_n("and so on ".to_owned(), 200_000);
        assert_eq!(passed(again(), Duration::from_millis(100)), 75);
        assert!((100_000..110_000).contains(&passed(again(), Duration::ZERO)));
    }

    #[test]
    fn text_that_moves_on_is_left_alone() {
        let row = |number| if number % 50 == 0 { format!("row {number}\n") } else { "0,0,0,0,\n".to_owned() };
        assert_eq!(passed((0..2000).map(row), Duration::from_millis(100)), 2000);
    }
}
