//! The styles, lists and links that new content needs. Those that the document lacks are added to it.

use std::collections::BTreeMap;

use super::story::{Part, Source};
use crate::draft::{Draft, Link, last_link_number};
use crate::error::Result;

pub(super) const NAMESPACE: &str = "xmlns:w=\"http://schemas.openxmlformats.org/wordprocessingml/2006/main\"";
/// In half points.
const HEADING_SIZES: [u8; 6] = [40, 30, 26, 23, 22, 22];
const MONO: &str = "<w:rFonts w:ascii=\"Consolas\" w:hAnsi=\"Consolas\" w:cs=\"Courier New\"/><w:sz w:val=\"19\"/>";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Style {
    Heading(u8),
    Bullet,
    Number,
    InItem,
    Quote,
    Code,
    Rule,
    Cell,
    Table,
    Link,
    InlineCode,
}

pub(super) struct Assets<'a> {
    source: &'a Source,
    /// The id of each that has been asked for, and its XML if it is new.
    styles: BTreeMap<Style, (String, String)>,
    lists: Vec<String>,
    bullets: Option<u32>,
    links: BTreeMap<&'a str, Vec<Link>>,
}

impl Style {
    /// Its type, its name in Word, and its properties.
    fn definition(self) -> (&'static str, String, String) {
        let paragraph = |name: &str, own: &str, run: &str| {
            ("paragraph", name.to_owned(), format!("<w:pPr>{own}</w:pPr><w:rPr>{run}</w:rPr>"))
        };
        let border = |side: &str, size: u8, space: u8| {
            format!("<w:{side} w:val=\"single\" w:sz=\"{size}\" w:space=\"{space}\" w:color=\"BFC5CC\"/>")
        };
        let tight = "<w:spacing w:after=\"160\"/><w:contextualSpacing/>";
        match self {
            Self::Heading(level) => {
                let (size, outline) = (HEADING_SIZES[usize::from(level - 1).min(5)], level - 1);
                paragraph(
                    &format!("heading {level}"),
                    &format!(
                        "<w:keepNext/><w:keepLines/><w:spacing w:before=\"280\" w:after=\"100\" w:line=\"240\" w:lineRule=\"auto\"/><w:outlineLvl w:val=\"{outline}\"/>"
                    ),
                    &format!(
                        "<w:b/><w:bCs/><w:color w:val=\"1F3864\"/><w:sz w:val=\"{size}\"/><w:szCs w:val=\"{size}\"/>"
                    ),
                )
            }
            Self::Bullet => paragraph("List Bullet", tight, ""),
            Self::Number => paragraph("List Number", tight, ""),
            Self::InItem => paragraph("List Continue", "<w:ind w:left=\"567\"/>", ""),
            Self::Quote => paragraph(
                "Quote",
                &format!("<w:pBdr>{}</w:pBdr><w:ind w:left=\"400\"/>", border("left", 18, 10)),
                "<w:i/><w:iCs/><w:color w:val=\"595959\"/>",
            ),
            Self::Code => paragraph(
                "Source Code",
                "<w:shd w:val=\"clear\" w:color=\"auto\" w:fill=\"EDF2F7\"/><w:spacing w:line=\"240\" w:lineRule=\"auto\"/>",
                MONO,
            ),
            Self::Rule => paragraph(
                "Horizontal Line",
                &format!("<w:pBdr>{}</w:pBdr><w:spacing w:line=\"120\" w:lineRule=\"exact\"/>", border("bottom", 6, 1)),
                "",
            ),
            Self::Cell => paragraph(
                "Table Text",
                "<w:spacing w:before=\"60\" w:after=\"60\" w:line=\"240\" w:lineRule=\"auto\"/>",
                "",
            ),
            Self::Table => {
                let margins = "<w:tblCellMar><w:left w:w=\"108\" w:type=\"dxa\"/><w:right w:w=\"108\" w:type=\"dxa\"/></w:tblCellMar>";
                (
                    "table",
                    "Ruled Table".to_owned(),
                    format!(
                        "<w:tblPr><w:tblBorders>{}{}</w:tblBorders>{margins}</w:tblPr>",
                        border("bottom", 4, 0),
                        border("insideH", 4, 0)
                    ),
                )
            }
            Self::Link => (
                "character",
                "Hyperlink".to_owned(),
                "<w:rPr><w:color w:val=\"0554BA\"/><w:u w:val=\"single\"/></w:rPr>".to_owned(),
            ),
            Self::InlineCode => ("character", "Source Text".to_owned(), format!("<w:rPr>{MONO}</w:rPr>")),
        }
    }
}

/// A definition of bullets, or of numbers.
fn levels(id: u32, is_numbered: bool) -> String {
    let level = |level: u32| {
        let (format, text) = if is_numbered {
            ("decimal", format!("%{}.", level + 1))
        } else {
            ("bullet", ["•", "–"][level as usize % 2].to_owned())
        };
        format!(
            "<w:lvl w:ilvl=\"{level}\"><w:start w:val=\"1\"/><w:numFmt w:val=\"{format}\"/><w:lvlText w:val=\"{text}\"/><w:lvlJc w:val=\"left\"/>\
             <w:pPr><w:ind w:left=\"{}\" w:hanging=\"397\"/></w:pPr></w:lvl>",
            567 + 397 * level
        )
    };
    format!(
        "<w:abstractNum w:abstractNumId=\"{id}\"><w:multiLevelType w:val=\"multilevel\"/>{}</w:abstractNum>",
        (0..9).map(level).collect::<String>()
    )
}

impl<'a> Assets<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, styles: BTreeMap::new(), lists: Vec::new(), bullets: None, links: BTreeMap::new() }
    }

    /// The style's id, ready for an attribute.
    pub fn style(&mut self, style: Style) -> &str {
        let known = || self.source.styles.iter().flat_map(|(_, xml)| xml.root().named("style"));
        let find_or_make = || {
            let (kind, name, properties) = style.definition();
            let id_of = |name: &str| {
                known()
                    .find(|own| own.value("name").is_some_and(|own| own.eq_ignore_ascii_case(name)))?
                    .attribute("styleId")
                    .map(|id| quick_xml::escape::escape(id).into_owned())
            };
            if let Some(id) = id_of(&name) {
                return (id, String::new());
            }
            let mut id = name.replace(' ', "").replacen('h', "H", usize::from(name.starts_with('h')));
            while known().any(|own| own.attribute("styleId").is_some_and(|own| own == id)) {
                id.push('0');
            }
            let base = id_of("Normal").filter(|_| kind == "paragraph");
            let next = base
                .as_ref()
                .filter(|_| matches!(style, Style::Heading(_)))
                .map_or(String::new(), |id| format!("<w:next w:val=\"{id}\"/>"));
            let base = base.map_or(String::new(), |id| format!("<w:basedOn w:val=\"{id}\"/>"));
            let xml = format!(
                "<w:style w:type=\"{kind}\" w:styleId=\"{id}\"><w:name w:val=\"{name}\"/>{base}{next}<w:qFormat/>{properties}</w:style>"
            );
            (id, xml)
        };
        &self.styles.entry(style).or_insert_with(find_or_make).0
    }

    fn next_id(&self, element: &'static str, attribute: &str) -> u32 {
        let all = self.source.numbering.iter().flat_map(|(_, xml)| xml.root().named(element));
        all.filter_map(|own| own.number(attribute)).max().unwrap_or(0).saturating_add(1)
    }

    /// The id of a list of bullets, or of a new one whose numbers at `depth` begin with `first`.
    pub fn list(&mut self, depth: u8, first: Option<u32>) -> u32 {
        if let (None, Some(id)) = (first, self.bullets) {
            return id;
        }
        let id = self.next_id("num", "numId").saturating_add(self.lists.len() as u32);
        let definition = self.next_id("abstractNum", "abstractNumId").saturating_add(first.is_some().into());
        let restart = first.map_or(String::new(), |first| {
            format!("<w:lvlOverride w:ilvl=\"{depth}\"><w:startOverride w:val=\"{first}\"/></w:lvlOverride>")
        });
        self.lists.push(format!("<w:num w:numId=\"{id}\"><w:abstractNumId w:val=\"{definition}\"/>{restart}</w:num>"));
        self.bullets = self.bullets.or(first.is_none().then_some(id));
        id
    }

    /// The id of a link from `part`.
    pub fn link(&mut self, part: &'a Part, address: &str) -> String {
        let new = self.links.entry(&part.name).or_default();
        let id = format!("rId{}", last_link_number(&part.links) + 1 + new.len() as u64);
        new.push(Link { id: id.clone(), kind: "hyperlink".to_owned(), target: address.to_owned() });
        id
    }

    /// The name of the body's part of this kind, which is made if need be.
    fn shared_part(&self, draft: &mut Draft, kind: &str) -> Result<String> {
        let body = &self.source.parts[0].name;
        if let Some(name) = draft.linked(body, kind)?.pop() {
            return Ok(name);
        }
        let name = format!("{}{kind}.xml", &body[..body.rfind('/').map_or(0, |slash| slash + 1)]);
        draft.add_part(body, kind, &name, &format!("wordprocessingml.{kind}"), &format!("<w:{kind} {NAMESPACE}/>"))?;
        Ok(name)
    }

    pub fn save(self, draft: &mut Draft) -> Result<()> {
        self.links.iter().try_for_each(|(part, links)| draft.add_links(part, links))?;
        let styles: String = self.styles.values().map(|(_, xml)| xml.as_str()).collect();
        if !styles.is_empty() {
            let part = self.shared_part(draft, "styles")?;
            draft.append(&part, &styles)?;
        }
        if !self.lists.is_empty() {
            let (part, first) = (self.shared_part(draft, "numbering")?, self.next_id("abstractNum", "abstractNumId"));
            let new = [levels(first, false), levels(first.saturating_add(1), true), self.lists.concat()].concat();
            // All definitions come before the first list.
            draft.edit(&part, |xml, splices| {
                match xml.root().children().find(|child| matches!(child.name(), "num" | "numIdMacAtCleanup")) {
                    Some(next) => splices.insert(next.span().start, new),
                    None => splices.append(xml.root(), &new),
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
