//! The XML of new runs, paragraphs and tables.

use std::rc::Rc;

use quick_xml::escape::partial_escape;
use unicode_width::UnicodeWidthStr;

use super::assets::{Assets, Style};
use super::model::Paragraph;
use super::story::Part;
use crate::draft::LINKS;
use crate::markup::{self, Align, Look, Role, Span, Table};
use crate::text::is_right_to_left;
use crate::xml::Element;

/// Word wants the properties of a run, and those of a paragraph, in this order.
const ORDER: &str = "pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers pBdr \
    rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint noProof snapToGrid vanish webHidden color \
    bidi spacing w kern position sz szCs highlight u effect bdr shd fitText vertAlign rtl cs em lang ind jc";
/// These belong to one place in the document, and are not copied.
const OWN: [&str; 11] = [
    "ins",
    "del",
    "moveFrom",
    "moveTo",
    "rPrChange",
    "pPrChange",
    "sectPr",
    "pageBreakBefore",
    "vMerge",
    "tblHeader",
    "trPrChange",
];
pub(super) const PAGE_BREAK: &str = "<w:r><w:br w:type=\"page\"/></w:r>";
/// That of the text on a new page, in twentieths of a point.
const TEXT_WIDTH: f32 = 9186.0;
/// That of a bold digit, in any font that may stand in for the usual one.
const LETTER_WIDTH: f32 = 145.0;

/// How a run differs from the one whose properties it takes.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Change {
    pub is_bold: bool,
    pub is_italic: bool,
    pub is_code: bool,
    pub is_struck: Option<bool>,
    pub is_raised: Option<bool>,
    pub is_hidden: Option<bool>,
    pub link: Option<Option<Rc<str>>>,
    /// It leaves a font of symbols.
    pub has_plain_font: bool,
}

pub(super) struct Writer<'a, 'b> {
    pub part: &'a Part,
    pub assets: &'b mut Assets<'a>,
}

impl Change {
    pub fn between(old: &Look, new: &Look) -> Self {
        let differing = |old: bool, new: bool| (old != new).then_some(new);
        Self {
            is_bold: new.is_bold && !old.is_bold,
            is_italic: new.is_italic,
            is_code: new.is_code,
            is_struck: differing(old.is_struck, new.is_struck),
            is_raised: differing(old.is_raised, new.is_raised),
            is_hidden: differing(old.is_hidden, new.is_hidden),
            link: (old.link != new.link).then(|| new.link.clone()),
            has_plain_font: false,
        }
    }
}

/// `properties` for another element.
pub(super) fn copied(properties: Option<Element>) -> String {
    let child = |child: Element| if child.name() == "rPr" { copied(Some(child)) } else { child.source().to_owned() };
    properties.map_or(String::new(), |own| {
        own.around(&own.children().filter(|child| !OWN.contains(&child.name())).map(child).collect::<String>())
    })
}

fn begins_right_to_left(text: &str) -> bool {
    text.chars().find(|letter| letter.is_alphabetic()).is_some_and(is_right_to_left)
}

fn in_order(name: &str, mut properties: Vec<(&str, String)>) -> String {
    properties.retain(|(_, xml)| !xml.is_empty());
    properties.sort_by_key(|(name, _)| ORDER.split_whitespace().position(|own| own == *name).unwrap_or(usize::MAX));
    let content: String = properties.into_iter().map(|(_, xml)| xml).collect();
    if content.is_empty() { content } else { format!("<w:{name}>{content}</w:{name}>") }
}

/// Letters as a run holds them.
pub(super) fn letters(text: &str) -> String {
    let element = |part: &str| match part {
        "\n" => "<w:br/>".to_owned(),
        "\t" => "<w:tab/>".to_owned(),
        _ => format!("<w:t xml:space=\"preserve\">{}</w:t>", partial_escape(part)),
    };
    let parts = text
        .split_inclusive(['\n', '\t'])
        .flat_map(|part| <[_; 2]>::from(part.split_at(part.trim_end_matches(['\n', '\t']).len())));
    parts.filter(|part| !part.is_empty()).map(element).collect()
}

impl Writer<'_, '_> {
    pub fn run_properties(&mut self, base: Option<Element>, change: &Change, is_right_to_left: bool) -> String {
        let mut all: Vec<_> = base
            .into_iter()
            .flat_map(Element::children)
            .filter(|own| !OWN[..4].contains(&own.name()))
            .map(|own| (own.name(), own.source().to_owned()))
            .collect();
        let mut set = |name: &'static str, xml: String| {
            all.retain(|(own, _)| *own != name);
            all.push((name, xml));
        };
        let has = |name: &str| base.is_some_and(|base| base.child(name).is_some());
        for (names, state, on, off) in [
            (&["strike", "dstrike"][..], change.is_struck, "1", "0"),
            (&["vanish"], change.is_hidden, "1", "0"),
            (&["vertAlign"], change.is_raised, "superscript", "baseline"),
            (&["b"], change.is_bold.then_some(true), "1", "0"),
            (&["bCs"], change.is_bold.then_some(true), "1", "0"),
            (&["i"], change.is_italic.then_some(true), "1", "0"),
            (&["rtl"], is_right_to_left.then_some(true), "1", "0"),
        ] {
            let Some(is_on) = state else { continue };
            names.iter().for_each(|name| set(name, String::new()));
            // What the run does not have of its own comes from a style, and must be turned off.
            match if is_on { on } else { off } {
                "1" => set(names[0], format!("<w:{}/>", names[0])),
                value if is_on || !names.iter().any(|name| has(name)) => {
                    set(names[0], format!("<w:{} w:val=\"{value}\"/>", names[0]))
                }
                _ => {}
            }
        }
        match &change.link {
            Some(Some(_)) => set("rStyle", format!("<w:rStyle w:val=\"{}\"/>", self.assets.style(Style::Link))),
            Some(None) => ["rStyle", "u", "color"].into_iter().for_each(|name| set(name, String::new())),
            None if change.is_code => {
                set("rStyle", format!("<w:rStyle w:val=\"{}\"/>", self.assets.style(Style::InlineCode)))
            }
            None => {}
        }
        if change.has_plain_font {
            set("rFonts", String::new());
        }
        in_order("rPr", all)
    }

    pub fn linked(&mut self, runs: &str, address: &str) -> String {
        format!(
            "<w:hyperlink xmlns:r=\"{LINKS}\" r:id=\"{}\">{runs}</w:hyperlink>",
            self.assets.link(self.part, address)
        )
    }

    /// `base` has the properties of plain words.
    pub fn runs(&mut self, spans: &[Span], base: Option<Element>) -> String {
        let mut xml = String::new();
        for spans in spans.chunk_by(|a, b| a.1.link == b.1.link) {
            let run = |(text, look): &Span| {
                let properties =
                    self.run_properties(base, &Change::between(&Look::default(), look), begins_right_to_left(text));
                format!("<w:r>{properties}{}</w:r>", letters(text))
            };
            let runs: String = spans.iter().map(run).collect();
            xml += &spans[0].1.link.as_ref().map_or(runs.clone(), |address| self.linked(&runs, address));
        }
        xml
    }

    pub fn paragraph_like(&mut self, model: &Paragraph, spans: &[Span]) -> String {
        let base =
            model.usual_run().map_or(model.properties().and_then(|own| own.child("rPr")), |run| run.child("rPr"));
        format!("<w:p>{}{}</w:p>", copied(model.properties()), self.runs(spans, base))
    }

    /// Those of a paragraph that has no model. An item is put into `list`, or else into a new one.
    pub fn paragraph_properties(
        &mut self,
        role: Role,
        list: Option<u32>,
        mut more: Vec<(&'static str, String)>,
    ) -> String {
        let style = match role {
            Role::Body | Role::PageBreak => None,
            Role::Heading(level) => Some(Style::Heading(level)),
            Role::Item { depth, number } => {
                let list = list.unwrap_or_else(|| self.assets.list(depth, number));
                more.push((
                    "numPr",
                    format!("<w:numPr><w:ilvl w:val=\"{depth}\"/><w:numId w:val=\"{list}\"/></w:numPr>"),
                ));
                Some(if number.is_some() { Style::Number } else { Style::Bullet })
            }
            Role::InItem(_) => Some(Style::InItem),
            Role::Quote => Some(Style::Quote),
            Role::Code => Some(Style::Code),
            Role::Rule => Some(Style::Rule),
        };
        more.extend(style.map(|style| ("pStyle", format!("<w:pStyle w:val=\"{}\"/>", self.assets.style(style)))));
        in_order("pPr", more)
    }

    pub fn paragraph(&mut self, role: Role, spans: &[Span], list: Option<u32>, follows_a_table: bool) -> String {
        if role == Role::PageBreak {
            return format!("<w:p>{PAGE_BREAK}</w:p>");
        }
        let bidi = begins_right_to_left(&markup::plain(spans)).then(|| ("bidi", "<w:bidi/>".to_owned()));
        let space = (follows_a_table && !matches!(role, Role::Heading(_)))
            .then(|| ("spacing", "<w:spacing w:before=\"240\"/>".to_owned()));
        format!(
            "<w:p>{}{}</w:p>",
            self.paragraph_properties(role, list, bidi.into_iter().chain(space).collect()),
            self.runs(spans, None)
        )
    }

    pub fn table(&mut self, table: &Table) -> String {
        let need = |column: usize| {
            let texts: Vec<_> = table.rows.iter().map(|row| markup::plain(&row[column])).collect();
            let widest = |parts: &mut dyn Iterator<Item = &str>| {
                (parts.map(str::width).max().unwrap_or(0) + 2) as f32 * LETTER_WIDTH
            };
            (
                widest(&mut texts.iter().flat_map(|text| text.split_whitespace())).min(TEXT_WIDTH / 3.0),
                widest(&mut texts.iter().flat_map(|text| text.lines())),
            )
        };
        let needs: Vec<_> = (0..table.columns.len()).map(need).collect();
        let widths: Vec<_> = markup::column_widths(&needs, TEXT_WIDTH).into_iter().map(|width| width as u32).collect();
        let grid: String = widths.iter().map(|width| format!("<w:gridCol w:w=\"{width}\"/>")).collect();
        let (style, cell_style) =
            (self.assets.style(Style::Table).to_owned(), self.assets.style(Style::Cell).to_owned());
        let mut xml = format!(
            "<w:tbl><w:tblPr><w:tblStyle w:val=\"{style}\"/><w:tblW w:w=\"5000\" w:type=\"pct\"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        );
        for (index, row) in table.rows.iter().enumerate() {
            let (header, shade) = if index == 0 {
                ("<w:tblHeader/>", "<w:shd w:val=\"clear\" w:color=\"auto\" w:fill=\"EDF2F7\"/>")
            } else {
                ("", "")
            };
            xml += &format!("<w:tr><w:trPr><w:cantSplit/>{header}</w:trPr>");
            for ((spans, align), width) in row.iter().zip(&table.columns).zip(&widths) {
                let spans: Vec<_> = spans
                    .iter()
                    .map(|(text, look)| (text.clone(), Look { is_bold: look.is_bold || index == 0, ..look.clone() }))
                    .collect();
                let side = match align {
                    Align::Start => "",
                    Align::Centre => "<w:jc w:val=\"center\"/>",
                    Align::End => "<w:jc w:val=\"right\"/>",
                };
                let runs = self.runs(&spans, None);
                xml += &format!(
                    "<w:tc><w:tcPr><w:tcW w:w=\"{width}\" w:type=\"dxa\"/>{shade}</w:tcPr><w:p><w:pPr><w:pStyle w:val=\"{cell_style}\"/>{side}</w:pPr>{runs}</w:p></w:tc>"
                );
            }
            xml += "</w:tr>";
        }
        xml + "</w:tbl>"
    }
}
