//! The XML parts of a Word file.

pub(crate) mod edit;
mod letters;

use crate::Text;
use crate::error::Result;
use crate::package::Package;

/// Adds the headers, footers and comments, which anydoc leaves out.
pub(crate) fn add_margins(package: &mut Package, text: &mut Text) -> Result<()> {
    for (stem, place) in [("word/header", "Header"), ("word/footer", "Footer"), ("word/comments", "Comments")] {
        let mut paragraphs = Vec::new();
        for name in package.numbered(stem, ".xml") {
            let words: String = letters::of(&package.text(&name)?)?.iter().map(|letter| letter.value).collect();
            paragraphs.extend(words.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned));
        }
        let mut seen = std::collections::HashSet::new();
        paragraphs.retain(|paragraph| seen.insert(paragraph.clone()));
        if !paragraphs.is_empty() {
            text.begin(place.to_owned());
            text.add(&paragraphs.join("\n"));
        }
    }
    Ok(())
}
