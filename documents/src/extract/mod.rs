//! From a document's bytes to its text. This runs only in the child.

mod markdown;
mod pdf;
mod sheets;

use std::collections::HashMap;

use anydoc::model::{Block, Document, Inline, inlines_to_plain_text};
use anydoc::{ConvertError, Format};

use crate::error::{Error, MAX_TEXT_BYTES, Result};
use crate::package::Package;
use crate::{Kind, Text, notebook, word};

const SLIDE_LINK: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide";

pub(crate) fn text(bytes: &[u8]) -> Result<Text> {
    let text = match Kind::of(bytes).ok_or(Error::NotADocument)? {
        Kind::Pdf => pdf::text(bytes)?,
        Kind::Notebook => notebook::Notebook::parse(bytes)?.text(),
        Kind::Package => package(bytes)?,
        Kind::Compound => compound(bytes)?,
        Kind::Rtf => rtf(bytes)?,
    };
    if text.markdown.len() > MAX_TEXT_BYTES {
        return Err(Error::TooLarge(format!("its text has over {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    Ok(text)
}

fn parse(bytes: &[u8], format: Format) -> Result<Document> {
    anydoc::to_document(bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => Error::Locked,
        ConvertError::ResourceLimit { detail, .. } => Error::TooLarge(detail),
        ConvertError::Malformed { detail, .. } => Error::damaged(detail),
        other => Error::damaged(other),
    })
}

/// The document's text. A block for which `place` gives a name stands for the start of that place.
fn divided(document: &Document, place: impl Fn(&Block) -> Option<String>) -> Text {
    let mut text = Text::default();
    let writer = markdown::Writer::new(document);
    for block in &document.blocks {
        match place(block) {
            Some(name) => text.begin(name),
            None => text.add(&writer.block(block)),
        }
    }
    writer.notes().for_each(|note| text.add(&note));
    text
}

fn flowing(bytes: &[u8], format: Format) -> Result<Text> {
    Ok(divided(&parse(bytes, format)?, |_| None))
}

fn rtf(bytes: &[u8]) -> Result<Text> {
    let start = memchr::memchr(b'{', bytes).unwrap_or(0);
    let mut text = flowing(&bytes[start..], Format::Rtf)?;
    if bytes.iter().rfind(|byte| byte.is_ascii_graphic()) != Some(&b'}') {
        text.gaps.push("The file is cut off, so its end is missing.".to_owned());
    }
    Ok(text)
}

fn compound(bytes: &[u8]) -> Result<Text> {
    let names = |stream: &str| {
        let name: Vec<_> = stream.encode_utf16().flat_map(u16::to_le_bytes).collect();
        memchr::memmem::find(bytes, &name).is_some()
    };
    match Format::from_bytes(bytes) {
        Some(Format::Excel) => workbook(bytes, Format::Excel),
        Some(format) => flowing(bytes, format),
        None if names("EncryptedPackage") => Err(Error::Locked),
        None if !bytes.len().is_multiple_of(512) => Err(Error::Cut),
        None => Err(Error::NotADocument),
    }
}

fn package(bytes: &[u8]) -> Result<Text> {
    let mut package = Package::open(bytes)?;
    match Format::from_bytes(bytes).ok_or(Error::NotADocument)? {
        Format::Excel if !package.numbered("xl/workbook", ".xml").is_empty() => sheets::xlsx(bytes, &mut package),
        format @ (Format::Excel | Format::Ods) => workbook(bytes, format),
        Format::Pptx => slides(&mut package),
        Format::Docx => {
            let mut text = flowing(word::spelled_out(&mut package)?.as_deref().unwrap_or(bytes), Format::Docx)?;
            word::add_margins(&mut package, &mut text)?;
            Ok(text)
        }
        format => flowing(bytes, format),
    }
}

/// anydoc heads each visible sheet with its name, unless there is only one.
fn workbook(bytes: &[u8], format: Format) -> Result<Text> {
    let mut document = parse(bytes, format)?;
    let (visible, hidden) = sheets::names(bytes);
    if let (Some(Block::Table(_)), Some(name)) = (document.blocks.first(), visible.first()) {
        document.blocks.insert(0, Block::heading(2, vec![Inline::plain(name)]));
    }
    let mut text = divided(&document, |block| match block {
        Block::Heading { content, .. } => Some(format!("Sheet {}", inlines_to_plain_text(content))),
        _ => None,
    });
    if format == Format::Excel && !hidden.is_empty() {
        text.gaps.push(format!("These hidden sheets are left out: {}.", hidden.join(", ")));
    }
    Ok(text)
}

/// anydoc marks the start of a slide only if a link leads to it, so each is given a link to itself.
fn slides(package: &mut Package) -> Result<Text> {
    let mut linked = HashMap::new();
    for name in package.numbered("ppt/slides/_rels/slide", ".xml.rels") {
        let slide = name.trim_start_matches("ppt/slides/_rels/").trim_end_matches(".rels");
        let link = format!(r#"<Relationship Id="itself" Type="{SLIDE_LINK}" Target="{slide}"/></Relationships>"#);
        let links = package.text(&name)?.replace("</Relationships>", &link);
        linked.insert(name, Some(links));
    }
    Ok(divided(&parse(&package.with(&linked)?, Format::Pptx)?, |block| match block {
        Block::Paragraph(inlines) if let [Inline::Anchor(anchor)] = &inlines[..] => {
            anchor.strip_prefix("slide-").map(|number| format!("Slide {number}"))
        }
        _ => None,
    }))
}
