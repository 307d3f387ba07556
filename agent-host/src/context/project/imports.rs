//! The `@PATH` with which a file of instructions takes in another, as in Claude Code and goose.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// The paths that `text` names after an `@`, outside code and comments. A space in one is written `\ `.
pub(super) fn paths(text: &str) -> Vec<String> {
    let is_inert =
        |(event, _): &(Event, Range<usize>)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let is_comment = |(event, span): &(Event, Range<usize>)| {
        matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_))
            && text[span.clone()].trim_start().starts_with("<!--")
    };
    let mut prose = String::new();
    let mut end = 0;
    for (_, span) in Parser::new(text).into_offset_iter().filter(|event| is_inert(event) || is_comment(event)) {
        prose.extend([&text[end..span.start.max(end)], " "]);
        end = end.max(span.end);
    }
    prose.push_str(&text[end..]);
    let path = |word: &str| {
        let path = word.trim_start_matches(['(', '*']).strip_prefix('@')?.split('#').next()?;
        let path = path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']);
        (!path.is_empty()).then(|| path.replace('\0', " "))
    };
    prose.replace("\\ ", "\0").split_whitespace().filter_map(path).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_is_taken_from_prose_alone() {
        let text = "@a.md\nSee @docs/my_own\\ file.md#top, (@b.md). Write to me@c.org.\n\n`@d.md` <!-- @e.md -->\n\n```\n@f.md\n```\n- @~/g.md";
        assert_eq!(paths(text), ["a.md", "docs/my_own file.md", "b.md", "~/g.md"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_path_on_the_first_line_is_found_whatever_follows(rest in "(`|```|<!--|-->|@|é|\\\\| |\n|    ){0,20}") {
            prop_assert_eq!(&paths(&format!("@a.md\n\n{rest}"))[0], "a.md");
        }
    }
}
