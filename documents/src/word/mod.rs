//! Word files: reading one, making one, and changing one so that it reads as a given text.
//!
//! `read` gives each paragraph and row with its place in the XML. `revise` compares their lines with the new text, and
//! `reword` changes the words of one paragraph. `guard` then reads the result.

mod append;
mod assets;
mod guard;
mod labels;
mod marks;
mod math;
mod model;
mod pairing;
mod piece;
mod read;
mod revise;
mod reword;
mod settle;
mod story;
mod styles;
#[cfg(test)]
mod tests;
mod write;

pub use append::new_word;
pub(crate) use read::PartReaders;

use self::assets::Assets;
use self::marks::{FENCE, unfenced};
use self::revise::Reviser;
use self::story::{Source, Stories, with_stories};
use self::write::Writer;
use crate::Text;
use crate::draft::Draft;
use crate::error::{Result, cannot};
use crate::package::Package;
use crate::xml::Splices;

pub(crate) fn text(bytes: &[u8], others: PartReaders) -> Result<Text> {
    with_stories(bytes, others, |stories| stories.text())
}

/// The text in stretches. The first and every second one are the document's own words, and the others are marks.
pub(crate) fn stretches(bytes: &[u8], others: PartReaders) -> Result<Vec<String>> {
    with_stories(bytes, others, |stories| stories.fenced_text().split(FENCE).map(str::to_owned).collect())
}

/// The lines of `wanted` for each story. They are parted by lines such as `[Header]`, which the text may have too.
fn divide<'a>(stories: &Stories, wanted: &'a str) -> Result<Vec<Vec<&'a str>>> {
    let marks: Vec<_> = stories.all.iter().filter_map(|story| Some(format!("[{}]", story.place?))).collect();
    let is_a_mark = |line: &str| marks.iter().any(|mark| mark == line);
    let old = stories.fenced_text();
    let mut old = old.lines().filter(|line| is_a_mark(&unfenced(line))).map(|line| line.starts_with(FENCE));
    let mut parts = vec![Vec::new()];
    for line in wanted.lines() {
        match parts.last_mut() {
            Some(part) if !is_a_mark(line) || old.next() != Some(true) => part.push(line),
            _ => parts.push(Vec::new()),
        }
    }
    if parts.len() != stories.all.len() {
        cannot!("the lines {} only mark the parts of the document, and must stay", marks.join(", "));
    }
    Ok(parts)
}

/// A note goes with the words that refer to it.
fn drop_unused_notes(parts: &mut [Vec<&str>]) {
    let [body, others @ ..] = parts else { return };
    let body = body.concat();
    for lines in others {
        let mut is_used = true;
        lines.retain(|line| {
            let number = line.split_once("]:").map(|(start, _)| start).filter(|start| start.starts_with("[^"));
            is_used = number.map_or(is_used, |number| body.contains(&format!("{number}]")));
            is_used
        });
    }
}

/// `markdown` goes at the end of the body. Rows with no header go into the table that is there.
pub(crate) fn appended(bytes: &[u8], markdown: &str, others: PartReaders) -> Result<Vec<u8>> {
    let is_a_row = |line: &str| labels::cells(line, 0).is_some() && !labels::is_a_joint(line);
    let (body, old) = with_stories(bytes, others, |stories| (unfenced(&stories.all[0].text), stories.text().markdown))?;
    match old.strip_prefix(&body).filter(|_| body.ends_with('|') && markdown.trim().lines().all(is_a_row)) {
        Some(rest) => revised(bytes, &format!("{body}\n{}{rest}", markdown.trim()), others),
        None => append::appended(bytes, markdown, others),
    }
}

/// The file, changed so that it reads as `wanted`.
pub(crate) fn revised(bytes: &[u8], wanted: &str, others: PartReaders) -> Result<Vec<u8>> {
    crate::markup::check_letters(wanted)?;
    let mut draft = Draft::new(Package::open(bytes)?);
    let source = Source::load(&mut draft)?;
    let (stories, mut assets) = (source.stories(&mut draft, others), Assets::new(&source));
    let (mut changed, mut is_renumbered, mut parts) = (Vec::new(), false, divide(&stories, wanted)?);
    drop_unused_notes(&mut parts);
    for (story, lines) in stories.all.iter().zip(&parts) {
        for (part, blocks) in &story.copies {
            let mut reviser =
                Reviser { writer: Writer { part, assets: &mut assets }, splices: Splices::default(), is_renumbered };
            reviser.blocks(blocks, lines, 0)?;
            is_renumbered = reviser.is_renumbered;
            if !reviser.splices.is_empty() {
                part.check_editable()?;
                draft.put(&part.name, reviser.splices.apply(&part.xml));
                changed.push(part.name.as_str());
            }
        }
    }
    assets.save(&mut draft)?;
    settle::settle(&mut draft, &source, &changed)?;
    let new = if changed.is_empty() { bytes.to_vec() } else { draft.pack()? };
    // A header that has become empty, or the same as another, is no longer shown.
    let mut shown = Vec::<(_, String)>::new();
    for (story, lines) in stories.all.iter().zip(parts) {
        let own = (story.place, lines.join("\n").trim().to_owned());
        shown.extend((!own.1.is_empty() && !shown.contains(&own)).then_some(own));
    }
    guard::check(
        &shown.into_iter().map(|(_, text)| text + "\n").collect::<String>(),
        &story::texts(&new, others)?.join("\n"),
        is_renumbered,
    )?;
    Ok(new)
}
