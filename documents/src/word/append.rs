//! Adding Markdown at the end of a Word file, which may be a new one.

use super::assets::{Assets, NAMESPACE};
use super::model::{Block, Paragraph};
use super::read::PartReaders;
use super::story::{self, Source};
use super::write::Writer;
use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::markup::{self, Role};
use crate::package::Package;

const BODY: &str = "word/document.xml";
const A4: &str = "<w:sectPr><w:pgSz w:w=\"11906\" w:h=\"16838\"/>\
    <w:pgMar w:top=\"1360\" w:right=\"1360\" w:bottom=\"1360\" w:left=\"1360\" w:header=\"708\" w:footer=\"708\" w:gutter=\"0\"/></w:sectPr>";
const DEFAULTS: &str = "<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts w:ascii=\"Calibri\" w:hAnsi=\"Calibri\" w:cs=\"Arial\"/>\
    <w:sz w:val=\"22\"/><w:szCs w:val=\"22\"/></w:rPr></w:rPrDefault>\
    <w:pPrDefault><w:pPr><w:spacing w:after=\"160\" w:line=\"264\" w:lineRule=\"auto\"/></w:pPr></w:pPrDefault></w:docDefaults>\
    <w:style w:type=\"paragraph\" w:default=\"1\" w:styleId=\"Normal\"><w:name w:val=\"Normal\"/><w:qFormat/></w:style>";
/// Without this, Word opens the file in its mode for old ones.
const SETTINGS: &str = "<w:compat><w:compatSetting w:name=\"compatibilityMode\" w:uri=\"http://schemas.microsoft.com/office/word\" w:val=\"15\"/></w:compat>";

/// The paragraph of the document whose look a new one takes. A numbered item needs the one that it follows.
fn model<'a, 'b>(paragraphs: &[&'b Paragraph<'a>], role: Role) -> Option<&'b Paragraph<'a>> {
    paragraphs
        .iter()
        .rev()
        .copied()
        .find(|other| other.role == role && role != Role::Rule && !matches!(role, Role::Item { number: Some(_), .. }))
}

fn add(draft: &mut Draft, blocks: &[markup::Block]) -> Result<()> {
    let source = Source::load(draft)?;
    let stories =
        source.stories(draft, PartReaders { chart: |_| String::new(), inserted: |_| Ok(crate::Text::default()) });
    let (part, old) = &stories.all[0].copies[0];
    let body = part.xml.root().child("body").ok_or(Error::NotEditable)?;
    part.check_editable()?;
    let own: std::collections::HashSet<_> =
        super::read::members(body, "p").into_iter().map(|element| element.span().start).collect();
    let shown = old.iter().filter_map(Block::paragraph).filter(|paragraph| !paragraph.text().is_empty());
    let paragraphs: Vec<_> = shown.filter(|paragraph| own.contains(&paragraph.element.span().start)).collect();
    let mut assets = Assets::new(&source);
    let (mut writer, mut xml) = (Writer { part, assets: &mut assets }, String::new());
    // For each depth, the next number, and the new list or the old paragraph that it goes on from.
    let mut open = std::collections::BTreeMap::<u8, (u32, std::result::Result<u32, &Paragraph>)>::new();
    if let Some(last @ Paragraph { role: Role::Item { depth, number: Some(number) }, .. }) = paragraphs.last() {
        open.insert(*depth, (number.saturating_add(1), Err(last)));
    }
    let mut follows_a_table =
        body.children().filter(|child| child.name() != "sectPr").last().is_some_and(|last| last.name() == "tbl");
    for block in blocks {
        xml += &match block {
            // Word would join two tables.
            markup::Block::Table(table) => {
                (if follows_a_table { "<w:p/>" } else { "" }).to_owned() + &writer.table(table)
            }
            markup::Block::Paragraph(role @ Role::Item { depth, number: Some(number) }, spans) => {
                open.retain(|other, (next, _)| other < depth || (other == depth && next == number));
                let (next, list) =
                    open.entry(*depth).or_insert_with(|| (*number, Ok(writer.assets.list(*depth, Some(*number)))));
                *next += 1;
                match list {
                    Ok(list) => writer.paragraph(*role, spans, Some(*list), follows_a_table),
                    Err(model) => writer.paragraph_like(model, spans),
                }
            }
            markup::Block::Paragraph(role, spans) => {
                match model(&paragraphs, *role).filter(|_| !follows_a_table || *role != Role::Body) {
                    Some(model) => writer.paragraph_like(model, spans),
                    None => writer.paragraph(*role, spans, None, follows_a_table),
                }
            }
        };
        follows_a_table = matches!(block, markup::Block::Table(_));
    }
    xml += if follows_a_table || (xml.is_empty() && old.is_empty()) { "<w:p/>" } else { "" };
    let mut splices = crate::xml::Splices::default();
    // Word ends a new document, and a table, with an empty paragraph.
    let last = body.children().filter(|child| child.name() != "sectPr").last();
    let is_spare = |last: &crate::xml::Element| {
        last.name() == "p" && last.children().next().is_none() && matches!(blocks, [markup::Block::Paragraph(..), ..])
    };
    match (last.filter(|last| is_spare(last) && paragraphs.is_empty()), body.child("sectPr")) {
        (Some(spare), _) => splices.replace(spare, xml),
        (None, Some(section)) => splices.insert(section.span().start, xml),
        (None, None) => splices.append(body, &xml),
    }
    draft.put(&part.name, splices.apply(&part.xml));
    assets.save(draft)
}

/// A DOCX with real styles for headings, lists and tables.
pub fn new_word(markdown: &str) -> Result<Vec<u8>> {
    let mut draft = Draft::empty()?;
    draft.add_part(
        "",
        "officeDocument",
        BODY,
        "wordprocessingml.document.main",
        &format!("<w:document {NAMESPACE}><w:body>{A4}</w:body></w:document>"),
    )?;
    for (kind, content) in [("styles", DEFAULTS), ("settings", SETTINGS)] {
        draft.add_part(
            BODY,
            kind,
            &format!("word/{kind}.xml"),
            &format!("wordprocessingml.{kind}"),
            &format!("<w:{kind} {NAMESPACE}>{content}</w:{kind}>"),
        )?;
    }
    add(&mut draft, &markup::parse(markdown)?)?;
    draft.pack()
}

pub(super) fn appended(bytes: &[u8], markdown: &str, others: PartReaders) -> Result<Vec<u8>> {
    let (mut draft, blocks) = (Draft::new(Package::open(bytes)?), markup::parse(markdown)?);
    add(&mut draft, &blocks)?;
    let new = draft.pack()?;
    let words = |block: &markup::Block| match block {
        markup::Block::Paragraph(_, spans) => markup::plain(spans),
        markup::Block::Table(table) => table.rows.iter().flatten().map(|cell| markup::plain(cell)).collect(),
    };
    super::guard::check_addition(
        &story::texts(bytes, others)?,
        &story::texts(&new, others)?,
        &blocks.iter().map(words).collect::<String>(),
    )?;
    Ok(new)
}
