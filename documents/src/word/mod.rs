//! The XML parts of a Word file.

pub(crate) mod edit;
mod letters;

use std::collections::{HashMap, HashSet};

use crate::Text;
use crate::error::{Error, Result};
use crate::package::Package;

/// Adds the headers, footers and comments, which anydoc leaves out.
pub(crate) fn add_margins(package: &mut Package, text: &mut Text) -> Result<()> {
    for (stem, place) in [("word/header", "Header"), ("word/footer", "Footer"), ("word/comments", "Comments")] {
        let mut paragraphs = Vec::new();
        for name in package.numbered(stem, ".xml") {
            let words: String = letters::of(&package.text(&name)?)?.iter().map(|letter| letter.value).collect();
            paragraphs.extend(words.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned));
        }
        let mut seen = HashSet::new();
        paragraphs.retain(|paragraph| seen.insert(paragraph.clone()));
        if !paragraphs.is_empty() {
            text.begin(place.to_owned());
            text.add(&paragraphs.join("\n"));
        }
    }
    Ok(())
}

/// The file with plain letters for what anydoc would drop, and so change a number: a hyphen that does not break, a
/// symbol, and the raising of a digit. `None` if it has none of them.
pub(crate) fn spelled_out(package: &mut Package) -> Result<Option<Vec<u8>>> {
    let rules = [
        (r"<w:noBreakHyphen\s*/>", "<w:t>-</w:t>"),
        (r"<w:sym [^>]*/>", "<w:t>[symbol]</w:t>"),
        (r#"("superscript"\s*/>(?:<[^>]*/>)*</w:rPr><w:t(?: [^>]*)?>)(\d)"#, "$1^$2"),
    ];
    let mut changed = HashMap::new();
    for name in package.numbered("word/document", ".xml") {
        // A part in another encoding is left to anydoc.
        let Ok(stored) = package.text(&name) else { continue };
        let mut xml = stored.clone();
        for (pattern, plain) in rules {
            xml = regex::Regex::new(pattern).map_err(Error::damaged)?.replace_all(&xml, plain).into_owned();
        }
        changed.extend((xml != stored).then_some((name, Some(xml))));
    }
    (!changed.is_empty()).then(|| package.with(&changed)).transpose()
}
