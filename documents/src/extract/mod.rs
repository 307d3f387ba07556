//! From a document's bytes to its text. This runs only in the child.

mod chart;
mod format;
pub(crate) mod mail;
mod markdown;
mod ods;
mod sheets;
mod skipped;
mod slides;
mod xls;
mod xlsx;

use anydoc::Format;

use crate::error::{Error, MAX_TEXT_BYTES, Result};
use crate::package::Package;
use crate::xml::Xml;
use crate::{Kind, Text, notebook, pdf, word};

pub(crate) fn text(bytes: &[u8]) -> Result<Text> {
    skipped::listen();
    let mut text = match Kind::of(bytes).ok_or(Error::NotADocument)? {
        Kind::Pdf => pdf::text(bytes)?,
        Kind::Notebook => notebook::Notebook::parse(bytes)?.text(),
        Kind::Package => package(bytes)?,
        Kind::Compound => compound(bytes)?,
        Kind::Rtf => rtf(bytes)?,
        Kind::Mail => mail::text(bytes)?,
    };
    text.gaps.extend(skipped::gap());
    if text.markdown.len() > MAX_TEXT_BYTES {
        return Err(Error::TooLarge(format!("its text has over {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    Ok(text)
}

/// The text of a file that is inserted into a Word file: another document, a web page or plain text.
fn inserted(bytes: &[u8]) -> Result<Text> {
    let mut inserted = Text::default();
    let plain = encoding_rs::UTF_8.decode(bytes).0;
    let archived =
        || mail_parser::MessageParser::default().parse(bytes).filter(|page| page.header("MIME-Version").is_some());
    match Kind::of(bytes) {
        Some(Kind::Package | Kind::Rtf) => return text(bytes),
        _ if let Some(page) = archived() => inserted.add(&mail::body(&page)?),
        _ if plain.trim_start().starts_with('<') => inserted.add(&mail::html_text(&plain)?),
        _ => inserted.add(&plain.replace(|letter: char| letter.is_control() && letter != '\n', " ")),
    }
    Ok(inserted)
}

/// How a Word file's other parts are read.
pub(crate) const PARTS: word::PartReaders = word::PartReaders { chart: chart::text, inserted };

fn flowing(bytes: &[u8], format: Format) -> Result<Text> {
    let (document, mut text) = (markdown::parse(bytes, format)?, Text::default());
    let writer = markdown::Writer::new(&document);
    document.blocks.iter().map(|block| writer.block(block)).chain(writer.notes()).for_each(|block| text.add(&block));
    Ok(text)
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
        Some(Format::Excel) => sheets::text(xls::sheets(bytes)?),
        Some(format) => flowing(bytes, format),
        None if names("EncryptedPackage") => Err(Error::Locked),
        None if !bytes.len().is_multiple_of(512) => Err(Error::Cut),
        None => Err(Error::NotADocument),
    }
}

fn package(bytes: &[u8]) -> Result<Text> {
    let mut package = Package::open(bytes)?;
    match Format::from_bytes(bytes).ok_or(Error::NotADocument)? {
        Format::Excel if package.names().any(|name| name.ends_with("workbook.bin")) => {
            sheets::text(xls::sheets(bytes)?)
        }
        Format::Excel => sheets::text(xlsx::sheets(bytes, package)?),
        Format::Ods if package.text("META-INF/manifest.xml").is_ok_and(|list| list.contains("encryption-data")) => {
            Err(Error::Locked)
        }
        Format::Ods => sheets::text(ods::sheets(&Xml::parse(package.text("content.xml")?)?)?),
        Format::Pptx => slides::text(package),
        Format::Docx => word::text(bytes, PARTS),
        format => flowing(bytes, format),
    }
}
