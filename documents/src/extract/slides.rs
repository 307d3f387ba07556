//! PPTX. anydoc reads it, once each slide has been put into a form in which it misreads nothing.

use anydoc::Format;
use anydoc::model::{Block, Inline, inlines_to_plain_text};

use super::chart;
use super::markdown::{Writer, parse};
use crate::draft::{Draft, Link};
use crate::error::{Error, Result};
use crate::markup::power_length;
use crate::package::Package;
use crate::xml::{Splices, Xml};
use crate::{Text, symbols};

/// A chart's title becomes this and a number, which then stands for our own text of it.
const CHART: &str = "\u{fdd0}chart ";

#[derive(Default)]
struct Slide {
    is_hidden: bool,
    comments: Vec<String>,
}

/// Writes out symbols and raised digits.
fn spell_out(xml: &Xml, splices: &mut Splices) {
    for (properties, text) in xml.root().find("r").filter_map(|run| run.child("rPr").zip(run.child("t"))) {
        let font = |kind: &str| {
            properties.child(kind).and_then(|font| font.attribute("typeface")).filter(|name| symbols::is_symbolic(name))
        };
        let (latin, signs) = (font("latin"), font("sym"));
        let shown = |letter: char| match signs
            .as_ref()
            .filter(|_| ('\u{f020}'..='\u{f0ff}').contains(&letter))
            .or(latin.as_ref())
        {
            Some(font) => symbols::meaning(font, letter).unwrap_or(char::REPLACEMENT_CHARACTER),
            None => letter,
        };
        let is_a_power =
            properties.number("baseline").is_some_and(|height| height > 0) && power_length(&text.text()).is_some();
        splices.set_text(
            text,
            &is_a_power.then_some('^').into_iter().chain(text.text().chars().map(shown)).collect::<String>(),
        );
    }
}

fn prepare(draft: &mut Draft, part: &str, charts: &mut Vec<String>, gaps: &mut Vec<String>) -> Result<Slide> {
    // anydoc marks the start of a slide only if a link leads to it.
    let name = part.rsplit('/').next().unwrap_or(part).to_owned();
    draft.add_links(part, &[Link { id: "itself".to_owned(), kind: "slide".to_owned(), target: name }])?;
    for chart in draft.linked(part, "chart")? {
        let xml = draft.xml(&chart)?;
        let (c, number) = (xml.root().prefix(), charts.len());
        if !xml.root().source().contains(CHART) {
            charts.push(chart::text(&xml));
            draft.put(&chart, xml.root().around(&format!("<{c}title>{CHART}{number}</{c}title>")));
        }
    }
    gaps.extend(
        draft
            .linked(part, "chartEx")?
            .first()
            .map(|_| "A chart of one of Office's newer kinds, such as a waterfall, is not read.".to_owned()),
    );
    let mut slide = Slide::default();
    for comments in draft.linked(part, "comments")? {
        let xml = draft.xml(&comments)?;
        slide.comments.extend(xml.root().find("cm").map(|comment| {
            format!("Comment: {}", comment.child("text").map_or(comment.words(), |text| text.text().into_owned()))
        }));
    }
    draft.edit(part, |xml, splices| {
        spell_out(xml, splices);
        Ok(Slide { is_hidden: xml.root().attribute("show").is_some() && !xml.root().is_set("show"), ..slide })
    })
}

pub(super) fn text(package: Package) -> Result<Text> {
    let (mut draft, mut text, mut charts) = (Draft::new(package), Text::default(), Vec::new());
    let main = draft.linked("", "officeDocument")?.pop().ok_or_else(|| Error::damaged("it has no list of slides"))?;
    let (xml, links) = (draft.xml(&main)?, draft.links(&main)?);
    let ids = xml.root().child("sldIdLst").into_iter().flat_map(|list| list.children());
    // Each has two attributes of this name.
    let parts = ids.filter_map(|slide| {
        links.iter().find(|link| slide.attributes().any(|(key, id)| key.ends_with(":id") && id == link.id))
    });
    let mut slides = Vec::new();
    for (link, number) in parts.zip(1..) {
        let slide = prepare(&mut draft, &link.target, &mut charts, &mut text.gaps);
        slides.push(slide.inspect_err(|error| text.gaps.push(format!("Slide {number} {error}."))).unwrap_or_default());
    }
    let document = parse(&draft.pack()?, Format::Pptx)?;
    let (writer, mut current) = (Writer::new(&document), None::<&Slide>);
    let end = |slide: Option<&Slide>, text: &mut Text| {
        slide.into_iter().for_each(|slide| text.add(&slide.comments.join("\n")))
    };
    for block in &document.blocks {
        match block {
            Block::Paragraph(inlines)
                if let [Inline::Anchor(anchor)] = &inlines[..]
                    && let Some(Ok(number)) = anchor.strip_prefix("slide-").map(str::parse::<usize>) =>
            {
                end(current, &mut text);
                current = slides.get(number.wrapping_sub(1));
                text.begin(format!(
                    "Slide {number}{}",
                    if current.is_some_and(|slide| slide.is_hidden) { " (hidden)" } else { "" }
                ));
            }
            Block::Paragraph(inlines)
                if let Some(Ok(number)) =
                    inlines_to_plain_text(inlines).strip_prefix(CHART).map(str::parse::<usize>) =>
            {
                text.add(charts.get(number).map_or("", String::as_str));
            }
            _ => text.add(&writer.block(block)),
        }
    }
    end(current, &mut text);
    text.gaps.dedup();
    Ok(text)
}
