//! Files' names and texts in a prompt, kept from posing as anything else.

use mcp_core::extension::Passage;

/// A name cannot end its tag, or pose as a line of the host's.
pub(crate) fn inert(name: &str) -> String {
    let is_plain = !name.contains(|letter: char| letter.is_control() || "\"<>,".contains(letter));
    if is_plain { name.to_owned() } else { serde_json::Value::from(name).to_string().replace('<', "\\u003c") }
}

/// `text` as it is, between tags that it does not hold: `<file>`, or else `<file_>`, `<file__>` and so on.
pub(crate) fn enclosed(tag: &str, label: &str, text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let closing = format!("</{tag}");
    let marks =
        |(at, _): (usize, &str)| lower[at + closing.len()..].bytes().take_while(|byte| *byte == b'_').count() + 1;
    let tag = tag.to_owned() + &"_".repeat(lower.match_indices(&closing).map(marks).max().unwrap_or(0));
    format!("<{tag} {label}>\n{}\n</{tag}>\n", text.trim_end())
}

/// `remark` follows the path.
pub(crate) fn passage(passage: &Passage, remark: &str) -> String {
    let part = match &passage.part {
        _ if passage.is_whole => String::new(),
        part if part.is_empty() => " (excerpt)".to_owned(),
        part => format!(" (excerpt: {})", inert(part)),
    };
    enclosed("file", &format!("{}{part}{remark}", inert(&passage.path)), &passage.text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_text_is_unchanged_and_cannot_end_its_tag(text in "(</file|</FILE|_|>|\n|é){0,12}x") {
            let whole = enclosed("file", "a", &text);
            let lines: Vec<_> = whole.split_terminator('\n').collect();
            prop_assert_eq!(&lines[1..lines.len() - 1].join("\n"), &text);
            prop_assert!(!text.to_lowercase().contains(lines[lines.len() - 1]));
        }
    }
}
