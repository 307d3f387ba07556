//! From the XML of one part to its blocks, as with all tracked changes accepted.

use std::rc::Rc;

use super::model::{Block, Cell, Paragraph, Row};
use super::piece::{Origin, Piece};
use super::styles::{Styles, is_on};
use crate::draft::{Draft, Link};
use crate::error::Result;
use crate::markup::Look;
use crate::text::{MERGED_ABOVE, MERGED_LEFT, check_box};
use crate::xml::{Element, Xml};
use crate::{Text, symbols};

/// Word allows 63.
const MAX_SPAN: u32 = 64;

/// How the parts that are not Word's own are read.
#[derive(Clone, Copy)]
pub(crate) struct PartReaders {
    pub chart: fn(&Xml) -> String,
    pub inserted: fn(&[u8]) -> Result<Text>,
}

/// A field that has begun and not ended.
#[derive(Default)]
struct Field {
    instruction: String,
    /// What a form's text field has until it is filled in.
    default: Option<String>,
    is_in_result: bool,
}

pub(super) struct Reader<'a, 'b, 'c> {
    pub draft: &'b mut Draft<'c>,
    styles: Styles<'a>,
    others: PartReaders,
    /// Those of the part that is being read.
    pub links: &'a [Link],
    /// The kind and the id of each note, in the order in which they are referred to.
    pub notes: Vec<(&'a str, String)>,
    pub gaps: Vec<String>,
    fields: Vec<Field>,
    /// What is anchored in the current paragraph, and comes after it.
    floating: Vec<Block<'a>>,
}

impl Field {
    fn is(&self, kind: &str) -> bool {
        self.instruction.split_whitespace().next().is_some_and(|first| first.eq_ignore_ascii_case(kind))
    }

    fn address(&self) -> Option<Rc<str>> {
        let rest = self.instruction.trim().split_once(' ').filter(|_| self.is("HYPERLINK"))?.1.trim_start();
        rest.strip_prefix('"')
            .and_then(|quoted| quoted.split('"').next())
            .or(rest.split(' ').next())
            .filter(|address| !address.starts_with('\\'))
            .map(Rc::from)
    }
}

/// Of two forms of one thing, the newer. The other is for programs that do not know it.
fn chosen(alternatives: Element) -> Option<Element> {
    alternatives
        .child("Choice")
        .filter(|choice| choice.all().any(|it| matches!(it.name(), "t" | "drawing")))
        .or(alternatives.child("Fallback"))
}

/// What a check box or a list of an old form shows.
fn form_answer(data: Element) -> Option<String> {
    if let Some(check) = data.child("checkBox") {
        return Some(check_box(check.child("checked").or(check.child("default")).is_some_and(is_on)).to_owned());
    }
    let list = data.child("ddList")?;
    let index = list.child("result").or(list.child("default")).and_then(|it| it.number("val")).unwrap_or(0);
    Some(list.named("listEntry").nth(index as usize)?.attribute("val")?.into_owned())
}

/// The children of this name, also those inside a content control or the like.
pub(super) fn members<'a>(parent: Element<'a>, name: &str) -> Vec<Element<'a>> {
    let own = |child: Element<'a>| match child.name() {
        own if own == name => vec![child],
        "sdt" | "sdtContent" | "customXml" | "ins" | "moveTo" => members(child, name),
        _ => Vec::new(),
    };
    parent.children().flat_map(own).collect()
}

impl<'a, 'b, 'c> Reader<'a, 'b, 'c> {
    pub fn new(draft: &'b mut Draft<'c>, styles: Styles<'a>, others: PartReaders) -> Self {
        Self {
            draft,
            styles,
            others,
            links: &[],
            notes: Vec::new(),
            gaps: Vec::new(),
            fields: Vec::new(),
            floating: Vec::new(),
        }
    }

    fn target(&self, element: Element, attribute: &str) -> Option<&'a str> {
        let id = element.attribute(attribute)?;
        self.links.iter().find(|link| link.id == id).map(|link| link.target.as_str())
    }

    /// The text of another part, or else a note of what is missing.
    fn linked_text(
        &mut self,
        element: Element,
        attribute: &str,
        what: &str,
        read: fn(&mut Self, &str) -> Result<String>,
    ) -> Option<Block<'a>> {
        let text = self.target(element, attribute).and_then(|part| read(self, part).ok());
        self.gaps.extend(text.is_none().then(|| format!("{what} in it cannot be read, and is left out.")));
        text.filter(|text| !text.trim().is_empty()).map(|text| Block::Fixed(text.trim().to_owned()))
    }

    /// Sets aside a drawing's text boxes, charts and diagrams. Returns whether it has a picture.
    fn drawing(&mut self, element: Element<'a>) -> bool {
        let blocks =
            match element.name() {
                "blip" | "imagedata" => return true,
                "AlternateContent" => return chosen(element).is_some_and(|form| self.drawing(form)),
                "txbxContent" => {
                    let outer = (std::mem::take(&mut self.fields), std::mem::take(&mut self.floating));
                    let blocks = self.blocks(element);
                    (self.fields, self.floating) = outer;
                    blocks
                }
                "textpath" => Vec::from_iter(element.attribute("string").map(|words| Block::Fixed(words.into_owned()))),
                "chart" => Vec::from_iter(self.linked_text(element, "id", "A chart", |this, part| {
                    Ok((this.others.chart)(&this.draft.xml(part)?))
                })),
                "relIds" => Vec::from_iter(self.linked_text(element, "dm", "A diagram", |this, part| {
                    let xml = this.draft.xml(part)?;
                    Ok(xml
                        .root()
                        .find("pt")
                        .map(Element::words)
                        .filter(|words| !words.is_empty())
                        .map(|words| format!("- {words}\n"))
                        .collect())
                })),
                _ => return element.children().filter(|child| self.drawing(*child)).count() > 0,
            };
        self.floating.extend(blocks);
        false
    }

    /// What a part of a run shows that cannot be edited.
    fn fixed(&mut self, node: Element<'a>) -> Option<String> {
        match node.name() {
            "fldChar" => match &*node.attribute("fldCharType")? {
                "begin" => {
                    let data = node.child("ffData");
                    let default = data.and_then(|data| data.child("textInput")?.value("default")).map(Into::into);
                    self.fields.push(Field { default, ..Field::default() });
                    data.and_then(form_answer)
                }
                "separate" => {
                    self.fields.last_mut()?.is_in_result = true;
                    None
                }
                _ => self.fields.pop().filter(|field| !field.is_in_result)?.default,
            },
            "instrText" => {
                self.fields.last_mut()?.instruction.push_str(&node.text());
                None
            }
            kind @ ("footnoteReference" | "endnoteReference") => {
                self.notes.push((kind.trim_end_matches("Reference"), node.attribute("id")?.into_owned()));
                Some(format!("[^{}]", self.notes.len()))
            }
            "ruby" => Some(node.child("rubyBase")?.words()),
            "object" => {
                self.gaps.push("An embedded file or object in it is not read.".to_owned());
                Some("[embedded object]".to_owned())
            }
            "drawing" | "pict" | "AlternateContent" if self.drawing(node) => {
                let about = node.all().find_map(|element| {
                    element.attribute("descr").or(element.attribute("alt")).filter(|words| !words.trim().is_empty())
                });
                Some(about.map_or("[picture]".to_owned(), |words| {
                    format!("[picture: {}]", words.split_whitespace().collect::<Vec<_>>().join(" "))
                }))
            }
            // Word keeps an emoji so.
            "AlternateContent" if node.find("symEx").next().is_some() => Some(node.words()),
            _ => None,
        }
    }

    fn run(&mut self, run: Element<'a>, parent: Element<'a>, address: Option<&Rc<str>>, paragraph: &mut Paragraph<'a>) {
        let properties = self.styles.of_run(run, paragraph.element);
        let property = |name: &str| properties.iter().find_map(|own| own.child(name));
        let look = Look {
            is_struck: ["strike", "dstrike"].iter().any(|name| property(name).is_some_and(is_on)),
            is_hidden: property("vanish").is_some_and(is_on),
            is_raised: property("vertAlign")
                .is_some_and(|own| own.attribute("val").is_some_and(|place| place == "superscript")),
            link: address.cloned().or_else(|| self.fields.iter().find_map(Field::address)),
            ..Look::default()
        };
        let font = properties
            .iter()
            .find_map(|own| own.child("rFonts")?.attribute("ascii"))
            .filter(|font| symbols::is_symbolic(font));
        let sign = |font: &str, letter: char| symbols::meaning(font, letter).unwrap_or(char::REPLACEMENT_CHARACTER);
        for node in run.children() {
            let text = match node.name() {
                "t" => Some(
                    node.text()
                        .chars()
                        .map(|letter| match (letter, &font) {
                            ('\n' | '\r' | '\0'..='\u{8}', _) => ' ',
                            ('\u{f020}'..='\u{f0ff}', None) => sign("Symbol", letter),
                            (_, Some(font)) => sign(font, letter),
                            _ => letter,
                        })
                        .collect(),
                ),
                "tab" | "ptab" => Some("\t".to_owned()),
                "br" | "cr" => Some("\n".to_owned()),
                "noBreakHyphen" => Some("-".to_owned()),
                "sym" => {
                    let code =
                        node.attribute("char").and_then(|code| char::from_u32(u32::from_str_radix(&code, 16).ok()?));
                    Some(
                        sign(&node.attribute("font").unwrap_or_default(), code.unwrap_or(char::REPLACEMENT_CHARACTER))
                            .to_string(),
                    )
                }
                _ => None,
            };
            let piece = match text {
                Some(_) if self.fields.iter().any(|field| !field.is_in_result) => None,
                Some(text) => {
                    let keeps_text = self.fields.iter().all(|field| field.is("HYPERLINK") || field.is("FORMTEXT"));
                    let origin = Origin {
                        node,
                        run,
                        link: Some(parent).filter(|parent| parent.name() == "hyperlink"),
                        is_symbolic: font.is_some(),
                    };
                    Some(Piece { text, look: look.clone(), origin: keeps_text.then_some(origin), check_box: None })
                }
                None => self.fixed(node).map(|text| Piece {
                    text,
                    look: Look { is_raised: false, ..look.clone() },
                    origin: None,
                    check_box: node.child("ffData").and_then(|data| data.child("checkBox")),
                }),
            };
            if piece.as_ref().is_some_and(|piece| piece.text.contains(char::REPLACEMENT_CHARACTER)) {
                self.gaps.push("\u{fffd} stands for a sign of a symbol font, whose meaning is not known.".to_owned());
            }
            paragraph.pieces.extend(piece);
        }
    }

    fn inline(&mut self, parent: Element<'a>, address: Option<&Rc<str>>, paragraph: &mut Paragraph<'a>) {
        for child in parent.children() {
            match child.name() {
                "pPr" | "sdtPr" | "del" | "moveFrom" => {}
                "r" => self.run(child, parent, address, paragraph),
                "hyperlink" => {
                    let anchor = child.attribute("anchor").map_or(String::new(), |anchor| format!("#{anchor}"));
                    let address = self.target(child, "id").map(|target| format!("{target}{anchor}").into());
                    self.inline(child, address.as_ref(), paragraph);
                }
                "fldSimple" => {
                    let instruction = child.attribute("instr").unwrap_or_default().into_owned();
                    self.fields.push(Field { instruction, is_in_result: true, default: None });
                    self.inline(child, address, paragraph);
                    self.fields.pop();
                }
                "oMath" | "oMathPara" => paragraph.pieces.push(Piece {
                    text: format!("${}$", super::math::text(child)),
                    look: Look::default(),
                    origin: None,
                    check_box: None,
                }),
                "AlternateContent" => chosen(child).into_iter().for_each(|form| self.inline(form, address, paragraph)),
                _ => self.inline(child, address, paragraph),
            }
        }
    }

    fn row(&mut self, element: Element<'a>) -> Row<'a> {
        let skipped = element.child("trPr").and_then(|own| own.child("gridBefore")?.number("val")).unwrap_or(0);
        let mut cells: Vec<_> = (0..skipped.min(MAX_SPAN)).map(|_| Cell::Covered("")).collect();
        for cell in members(element, "tc") {
            let property = |name: &str| cell.child("tcPr")?.child(name);
            let goes_on = |name: &str| {
                property(name).is_some_and(|merge| merge.attribute("val").is_none_or(|value| value != "restart"))
            };
            cells.push(match () {
                () if goes_on("vMerge") && cell.words().is_empty() => Cell::Covered(MERGED_ABOVE),
                () if goes_on("hMerge") && cell.words().is_empty() => Cell::Covered(MERGED_LEFT),
                () => Cell::Own(self.blocks(cell)),
            });
            let span = property("gridSpan").and_then(|span| span.number("val")).unwrap_or(1);
            cells.extend((1..span.min(MAX_SPAN)).map(|_| Cell::Covered(MERGED_LEFT)));
        }
        Row { element, cells, heads: None }
    }

    pub fn blocks(&mut self, parent: Element<'a>) -> Vec<Block<'a>> {
        let mut blocks = Vec::new();
        for child in parent.children() {
            match child.name() {
                "p" if child.child("pPr").and_then(|own| own.child("rPr")?.child("del")).is_some()
                    && child.words().is_empty() => {}
                "p" => {
                    let (role, label) = self.styles.of_paragraph(child);
                    let mut paragraph = Paragraph { element: child, role, label, pieces: Vec::new() };
                    self.inline(child, None, &mut paragraph);
                    blocks.push(Block::Paragraph(paragraph));
                    blocks.append(&mut self.floating);
                }
                "tbl" => {
                    let is_kept = |row: &Element| row.child("trPr").is_none_or(|own| own.child("del").is_none());
                    let mut rows: Vec<_> =
                        members(child, "tr").into_iter().filter(is_kept).map(|row| self.row(row)).collect();
                    let width = rows.iter().map(|row| row.cells.len()).max();
                    rows.iter_mut().take(1).for_each(|first| first.heads = width);
                    blocks.extend(rows.into_iter().map(Block::Row));
                }
                "altChunk" => blocks.extend(self.linked_text(child, "id", "An inserted file", |this, part| {
                    let text = (this.others.inserted)(&this.draft.package.bytes(part)?)?;
                    this.gaps.extend(text.gaps);
                    Ok(text.markdown)
                })),
                "AlternateContent" => blocks.extend(chosen(child).map(|form| self.blocks(form)).unwrap_or_default()),
                "sdt" | "sdtContent" | "customXml" | "ins" | "moveTo" | "body" => blocks.extend(self.blocks(child)),
                _ => {}
            }
        }
        blocks
    }

    /// The blocks of a note or a comment, whose first begins with `label`.
    pub fn labelled(&mut self, parent: Element<'a>, label: &str) -> Vec<Block<'a>> {
        let mut blocks = self.blocks(parent);
        if let Some(Block::Paragraph(first)) = blocks.first_mut() {
            let has_a_space = first.pieces.first().is_some_and(|piece| piece.text.starts_with(' '));
            first.label.insert_str(0, if has_a_space { label.trim_end() } else { label });
        }
        blocks
    }
}
