//! How many pages, slides or sheets a document has, and which program made it. This runs only in the child.

use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::error::Result;
use crate::package::Package;
use crate::xml::Xml;

/// A document's length.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Extent {
    Pages(usize),
    /// A text has no pages until it is laid out. Its program has stored this count.
    SavedPages(usize),
    Slides(usize),
    Sheets(usize),
}

impl std::fmt::Display for Extent {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pages(count) => write!(out, "pages: {count}"),
            Self::SavedPages(count) => write!(out, "pages: {count}, as its program last counted them"),
            Self::Slides(count) => write!(out, "slides: {count}"),
            Self::Sheets(count) => write!(out, "sheets: {count}"),
        }
    }
}

fn of_package(package: &mut Package) -> Option<Extent> {
    let mut part = |name: &str| Xml::parse(package.text(name).ok()?).ok();
    let count = |xml: Xml, list: &str| xml.root().child(list).map_or(0, |list| list.children().count());
    let of_word = |xml: Xml| xml.root().child("Pages")?.text().parse().ok();
    let of_open_document =
        |xml: Xml| xml.root().all().find_map(|element| element.number("page-count")).map(|count| count as usize);
    (part("ppt/presentation.xml").map(|xml| Extent::Slides(count(xml, "sldIdLst"))))
        .or_else(|| part("xl/workbook.xml").map(|xml| Extent::Sheets(count(xml, "sheets"))))
        .or_else(|| {
            part("docProps/app.xml")
                .and_then(of_word)
                .or_else(|| part("meta.xml").and_then(of_open_document))
                .map(Extent::SavedPages)
        })
}

pub(crate) fn of(bytes: &[u8]) -> Result<Option<Extent>> {
    Ok(match Kind::of(bytes) {
        Some(Kind::Pdf) => Some(Extent::Pages(crate::pdf::page_count(bytes)?)),
        Some(Kind::Package) => of_package(&mut Package::open(bytes)?),
        _ => None,
    })
}

pub(crate) fn maker(bytes: &[u8]) -> Option<String> {
    match Kind::of(bytes)? {
        // A program that signs a PDF or adds notes to it writes a second end.
        Kind::Pdf if memchr::memmem::find_iter(bytes, b"%%EOF").count() == 1 => crate::pdf::producer(bytes),
        Kind::Package => crate::draft::Draft::new(Package::open(bytes).ok()?).maker(),
        _ => None,
    }
}
