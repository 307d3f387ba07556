//! Cutting a text into passages.

/// About 200 tokens, which small embedding models were trained on.
const MAX_BYTES: usize = 800;

pub struct Chunk {
    pub first_line: u32,
    pub last_line: u32,
    pub text: String,
}

/// Cuts at a blank line where it can, else at a line's end, else between words.
pub fn cut(text: &str) -> Vec<Chunk> {
    let text = text.replace("\r\n", "\n");
    let mut chunks = Vec::new();
    let mut line = 1;
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let window = &rest[..rest.floor_char_boundary(MAX_BYTES)];
        let after = |mark: &str| {
            window.rfind(mark).map(|at| at + mark.len()).filter(|end| *end > MAX_BYTES / 4 && window.len() < rest.len())
        };
        let (piece, later) = rest.split_at(["\n\n", "\n", " "].into_iter().find_map(after).unwrap_or(window.len()));
        let newlines = |text: &str| text.matches('\n').count() as u32;
        let first_line = line + newlines(&piece[..piece.len() - piece.trim_start().len()]);
        let body = piece.trim();
        chunks.extend((!body.is_empty()).then(|| Chunk {
            first_line,
            last_line: first_line + newlines(body),
            text: body.to_owned(),
        }));
        line += newlines(piece);
        rest = later;
    }
    chunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

        #[test]
        fn nothing_is_lost_and_the_lines_are_right(text in "([a-z茶]{1,300}| |\n|\r\n|\n\n){0,60}") {
            let chunks = super::cut(&text);
            let lines = text.lines().collect::<Vec<_>>();
            let letters = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(chunks.iter().map(|chunk| letters(&chunk.text)).collect::<String>(), letters(&text));
            for chunk in chunks {
                prop_assert!(lines[chunk.first_line as usize - 1..chunk.last_line as usize].join("\n").contains(&chunk.text));
            }
        }
    }
}
