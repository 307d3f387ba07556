//! A call's arguments, from the pieces in which an endpoint streams them.

use serde_json::Value;

/// A stream that has begun its arguments afresh this often is not sending pieces.
const MAX_FRESH_STARTS: usize = 16;

/// Most endpoints send pieces. Some send all that there is so far, or an empty object first, or the whole again.
#[derive(Default)]
pub(super) struct Arguments {
    /// The pieces, one after another.
    joined: String,
    /// The same, but a piece that repeats what came before replaces it.
    latest: String,
    fresh_starts: usize,
}

fn parsed(text: &str) -> Option<Value> {
    let text = text.trim();
    if text.starts_with('{') && text.ends_with('}') { serde_json::from_str(text).ok() } else { None }
}

impl Arguments {
    /// Returns the part of `piece` that is new.
    pub fn push<'a>(&mut self, piece: &'a str) -> &'a str {
        if self.fresh_starts < MAX_FRESH_STARTS {
            self.joined.push_str(piece);
        }
        if self.is_placeholder() && !piece.trim().is_empty() {
            self.latest.clear();
        }
        let new = match piece.strip_prefix(self.latest.as_str()) {
            Some(new) if !self.latest.is_empty() => {
                self.fresh_starts += 1;
                new
            }
            _ if parsed(piece).is_some_and(|whole| parsed(&self.latest) == Some(whole)) => "",
            _ => piece,
        };
        self.latest.push_str(new);
        new
    }

    pub fn is_placeholder(&self) -> bool {
        self.latest.trim() == "{}"
    }

    pub fn is_whole(&self) -> bool {
        parsed(&self.joined).or_else(|| parsed(&self.latest)).is_some()
    }

    /// A piece can look like a repeat by chance, as in `{"a":` and `{"a":1}`, so the plain reading comes first.
    pub fn finish(self) -> String {
        let is_plain = self.fresh_starts < MAX_FRESH_STARTS && parsed(&self.joined).is_some();
        if is_plain { self.joined } else { self.latest }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn read(pieces: impl IntoIterator<Item = String>) -> Option<Value> {
        let mut arguments = Arguments::default();
        for piece in pieces {
            arguments.push(&piece);
        }
        parsed(&arguments.finish())
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_way_of_streaming_gives_the_same_arguments(text in r#"[{}":a0 ]{0,40}"#, size in 1..12usize) {
            let value = json!({"a": {"a": {}}, "text": text});
            let whole = value.to_string();
            let ends = (size..whole.len()).step_by(size).chain([whole.len()]);
            let pieces: Vec<_> = whole.as_bytes().chunks(size).map(|piece| String::from_utf8_lossy(piece).into_owned()).collect();
            prop_assert_eq!(read(pieces.clone()), Some(value.clone()));
            prop_assert_eq!(read(ends.map(|end| whole[..end].to_owned())), Some(value.clone()));
            prop_assert_eq!(read(["{}".to_owned(), whole.clone()]), Some(value.clone()));
            prop_assert_eq!(read([whole, format!("{value:#}")]), Some(value));
        }
    }
}
