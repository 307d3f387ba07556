//! The parts of a Word file that have text: its body, notes, headers, footers and comments.

use super::marks::{fenced, unfenced};
use super::model::{Block, lines};
use super::read::{PartReaders, Reader};
use super::styles::Styles;
use crate::Text;
use crate::draft::{Draft, Link};
use crate::error::{Error, Result, cannot};
use crate::package::Package;
use crate::xml::Xml;

/// The kind of each link from the body, and the place under which a read shows its part.
const PLACES: [(&str, &str); 5] = [
    ("footnotes", "Footnotes"),
    ("endnotes", "Endnotes"),
    ("header", "Header"),
    ("footer", "Footer"),
    ("comments", "Comments"),
];

pub(super) struct Part {
    pub name: String,
    pub xml: Xml,
    pub links: Vec<Link>,
    place: Option<&'static str>,
}

/// A file's parts, parsed.
pub(super) struct Source {
    /// The body comes first.
    pub parts: Vec<Part>,
    pub styles: Option<(String, Xml)>,
    pub numbering: Option<(String, Xml)>,
    gaps: Vec<String>,
}

pub(super) struct Story<'a> {
    /// The body has none.
    pub place: Option<&'static str>,
    /// Several headers or footers can have the same text, which is shown once.
    pub copies: Vec<(&'a Part, Vec<Block<'a>>)>,
    /// With its marks fenced.
    pub text: String,
}

pub(super) struct Stories<'a> {
    pub all: Vec<Story<'a>>,
    gaps: Vec<String>,
}

impl Source {
    pub fn load(draft: &mut Draft) -> Result<Self> {
        let load = |draft: &mut Draft, name: &str, place| {
            Ok::<_, Error>(Part { xml: draft.xml(name)?, links: draft.links(name)?, name: name.to_owned(), place })
        };
        let main =
            draft.linked("", "officeDocument").unwrap_or_default().pop().unwrap_or("word/document.xml".to_owned());
        let body = draft.has(&main).then(|| load(draft, &main, None)).transpose()?;
        let body = body.filter(|body| body.xml.root().child("body").is_some()).ok_or(Error::NotEditable)?;
        let (mut parts, mut gaps) = (Vec::new(), Vec::new());
        for (kind, place) in PLACES {
            let is_used = |link: &&Link| {
                !["header", "footer"].contains(&kind) || body.xml.root().source().contains(&format!("\"{}\"", link.id))
            };
            let mut names: Vec<_> =
                body.links.iter().filter(|link| link.kind == kind).filter(is_used).map(|link| &link.target).collect();
            names.sort();
            names.dedup();
            for name in names {
                load(draft, name, Some(place)).map_or_else(
                    |_| gaps.push(format!("Its part {name} is damaged, and is left out.")),
                    |part| parts.push(part),
                );
            }
        }
        let mut shared = |kind: &str| {
            let name = draft.linked(&main, kind).ok()?.pop()?;
            let xml = draft.xml(&name).inspect_err(|_| {
                gaps.push(format!("Its part {name} is damaged, so headings or the numbers of lists may be missing."))
            });
            Some((name.clone(), xml.ok()?))
        };
        let (styles, numbering) = (shared("styles"), shared("numbering"));
        parts.insert(0, body);
        Ok(Self { parts, styles, numbering, gaps })
    }

    pub fn stories<'a>(&'a self, draft: &mut Draft, others: PartReaders) -> Stories<'a> {
        let styles = Styles::new(self.styles.as_ref().map(|(_, xml)| xml), self.numbering.as_ref().map(|(_, xml)| xml));
        let (mut reader, mut all) = (Reader::new(draft, styles, others), Vec::<Story>::new());
        for part in &self.parts {
            reader.links = &part.links;
            let (root, mut blocks) = (part.xml.root(), Vec::new());
            match root.name() {
                "footnotes" | "endnotes" => {
                    let by_id: std::collections::HashMap<_, _> =
                        root.children().filter_map(|note| Some((note.attribute("id")?, note))).collect();
                    let own = reader.notes.iter().zip(1..).filter_map(|((kind, id), number)| {
                        Some((*by_id.get(id.as_str()).filter(|note| note.name() == *kind)?, number))
                    });
                    for (note, number) in own.collect::<Vec<_>>() {
                        blocks.extend(reader.labelled(note, &format!("[^{number}]: ")));
                    }
                }
                "comments" => {
                    for comment in root.children() {
                        let author = comment.attribute("author").filter(|name| !name.trim().is_empty());
                        blocks.extend(
                            reader.labelled(comment, &author.map_or(String::new(), |name| format!("{name}: "))),
                        );
                    }
                }
                _ => blocks = reader.blocks(root),
            }
            let text = lines(&blocks, 0).into_iter().map(|line| line.text).collect::<Vec<_>>().join("\n");
            match all.iter_mut().find(|other| other.place == part.place && other.text == text) {
                Some(twin) => twin.copies.push((part, blocks)),
                None if text.is_empty() && part.place.is_some() => {}
                None => all.push(Story { place: part.place, copies: vec![(part, blocks)], text }),
            }
        }
        let mut gaps = [self.gaps.clone(), reader.gaps].concat();
        gaps.sort();
        gaps.dedup();
        Stories { all, gaps }
    }
}

pub(super) fn with_stories<T>(bytes: &[u8], others: PartReaders, work: impl FnOnce(Stories) -> T) -> Result<T> {
    let mut draft = Draft::new(Package::open(bytes)?);
    Ok(work(Source::load(&mut draft)?.stories(&mut draft, others)))
}

/// That of each story.
pub(super) fn texts(bytes: &[u8], others: PartReaders) -> Result<Vec<String>> {
    with_stories(bytes, others, |stories| stories.all.iter().map(|story| unfenced(&story.text)).collect())
}

impl Part {
    pub fn check_editable(&self) -> Result<()> {
        if self.xml.root().prefix() != "w:" {
            cannot!("its XML is not written as Word writes it. Save it again in Word first");
        }
        Ok(())
    }
}

impl Stories<'_> {
    pub fn text(&self) -> Text {
        let mut text = Text::default();
        for story in &self.all {
            story.place.inspect(|place| text.begin((*place).to_owned()));
            text.add(&unfenced(&story.text));
        }
        text.gaps.clone_from(&self.gaps);
        text
    }

    /// The same, with its marks fenced.
    pub fn fenced_text(&self) -> String {
        let blocks = self.all.iter().flat_map(|story| {
            [story.place.map(|place| fenced(&format!("[{place}]"))).unwrap_or_default(), story.text.clone()]
        });
        blocks.filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
    }
}
