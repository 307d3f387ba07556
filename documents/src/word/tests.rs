//! Edits of documents that are made here, read back here. Those of other programs are tested in `conformance`.

use proptest::prelude::*;

use super::{PartReaders, new_word};
use crate::error::Result;

const NO_PARTS: PartReaders = PartReaders { chart: |_| String::new(), inserted: |_| Ok(crate::Text::default()) };

fn text(file: &[u8]) -> Result<crate::Text> {
    super::text(file, NO_PARTS)
}

fn revised(file: &[u8], wanted: &str) -> Result<Vec<u8>> {
    super::revised(file, wanted, NO_PARTS)
}

/// Markdown that reads back as it is.
fn markdown() -> impl Strategy<Value = String> {
    let words = || {
        prop::collection::vec("[a-cé茶]{1,2}|~~[de]~~|[f]\\^[12] g|\\[[hi]\\]\\(https://[jk]\\.example\\)|l & m", 1..4)
            .prop_map(|words| words.join(" "))
    };
    let lines = move |label: &'static str| {
        prop::collection::vec(words(), 1..4)
            .prop_map(move |all| all.iter().map(|words| format!("{label}{words}\n")).collect::<String>())
    };
    let row = move || {
        (words(), prop::option::of(words())).prop_map(|(a, b)| format!("| {a} | {} |\n", b.unwrap_or_default()))
    };
    let table = (row(), prop::collection::vec(row(), 0..3))
        .prop_map(|(header, rows)| format!("{header}|---|---|\n{}\nend\n", rows.concat()));
    let block = prop_oneof![
        lines(""),
        lines("- ").prop_map(|list| list + "\nend\n"),
        words().prop_map(|words| format!("## {words}\n")),
        table
    ];
    prop::collection::vec(block, 1..5).prop_map(|blocks| blocks.join("\n"))
}

fn filled_lines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !super::labels::is_a_joint(line)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Default::default() })]

    #[test]
    fn a_new_document_reads_as_it_was_written(source in markdown()) {
        let file = new_word(&source).unwrap();
        prop_assert_eq!(&text(&file).unwrap().markdown, &source);
        prop_assert_eq!(super::stretches(&file, NO_PARTS).unwrap().concat(), source);
    }

    #[test]
    fn any_line_can_be_removed_doubled_or_reworded(source in markdown(), index: prop::sample::Index, kind in 0..3) {
        let line = *index.get(&filled_lines(&source));
        let new = [String::new(), format!("{line}\n{}", line.replace('a', "x")), line.replace(['a', 'd', '1', 'j', '茶'], "7")][kind as usize].clone();
        let at = line.as_ptr() as usize - source.as_ptr() as usize;
        let wanted = format!("{}{new}{}", &source[..at], &source[at + line.len()..]);
        let result = text(&revised(&new_word(&source).unwrap(), &wanted).unwrap()).unwrap().markdown;
        prop_assert_eq!(filled_lines(&result), filled_lines(&wanted));
    }

    #[test]
    fn any_other_text_is_made_or_refused(source in markdown(), wanted in markdown()) {
        if let Ok(file) = revised(&new_word(&source).unwrap(), &wanted) {
            let result = text(&file).unwrap().markdown;
            prop_assert_eq!(filled_lines(&result), filled_lines(&wanted));
        }
    }

    #[test]
    fn no_markup_panics(source in "([-*#>|`~^\\[\\]()é1. ]|\n|<br>|---){0,24}", wanted in "([-#|¦~^\\[\\]()é1. ]|\n|<br>|---){0,24}") {
        if let Ok(file) = new_word(&source) {
            let _ = revised(&file, &wanted);
        }
    }
}
