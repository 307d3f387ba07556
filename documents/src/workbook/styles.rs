//! A workbook's cell styles: what an edit must know of them, and the few that it adds.

use super::parts::Parts;
use crate::error::{Error, Result};
use crate::xml::{Element, Splices, Xml};

pub(super) const GENERAL: u32 = 0;
const DATE: u32 = 14;
const TIME: u32 = 21;
const DATE_AND_TIME: u32 = 22;
const TEXT: u32 = 49;

/// Whether a number format with this id or code shows a date or a time.
pub(super) fn is_date(id: u32, code: &str) -> bool {
    matches!(id, 14..=22 | 27..=36 | 45..=47 | 50..=58)
        || (!code.eq_ignore_ascii_case("general")
            && ssfmt::NumberFormat::parse(code).is_ok_and(|format| format.is_date_format()))
}

/// The built-in format for an ISO date or time.
pub(super) fn format_for(iso: &str) -> u32 {
    match (iso.contains('-'), iso.contains(':')) {
        (true, true) => DATE_AND_TIME,
        (true, false) => DATE,
        (false, _) => TIME,
    }
}

#[derive(Clone)]
struct Style {
    format: u32,
    is_date: bool,
    is_locked: bool,
    /// The workbook's own style that it is, or is made from.
    origin: usize,
}

pub(super) struct Styles {
    part: Option<String>,
    all: Vec<Style>,
    stored: usize,
}

fn stored(xml: &Xml) -> impl Iterator<Item = Element<'_>> {
    xml.root().child("cellXfs").into_iter().flat_map(|list| list.named("xf"))
}

impl Styles {
    pub fn read(parts: &mut Parts) -> Result<Self> {
        let workbook = parts.workbook.clone();
        let part = parts.linked(&workbook, "styles")?.pop();
        let mut all = Vec::new();
        if let Some(xml) = part.as_ref().map(|part| parts.xml(part)).transpose()? {
            for (origin, style) in stored(&xml).enumerate() {
                let format = style.number("numFmtId").unwrap_or(GENERAL);
                let mut codes = xml.root().child("numFmts").into_iter().flat_map(Element::children);
                let code = codes
                    .find(|code| code.number("numFmtId") == Some(format))
                    .and_then(|code| code.attribute("formatCode"));
                let lock = style.child("protection").filter(|it| it.attribute("locked").is_some());
                let is_locked = lock.is_none_or(|lock| lock.is_set("locked"));
                all.push(Style {
                    format,
                    is_date: is_date(format, code.as_deref().unwrap_or("General")),
                    is_locked,
                    origin,
                });
            }
        }
        Ok(Self { part, stored: all.len(), all })
    }

    pub fn is_date(&self, style: u32) -> bool {
        self.all.get(style as usize).is_some_and(|style| style.is_date)
    }

    pub fn is_text(&self, style: u32) -> bool {
        self.all.get(style as usize).is_some_and(|style| style.format == TEXT)
    }

    pub fn is_locked(&self, style: u32) -> bool {
        self.all.get(style as usize).is_none_or(|style| style.is_locked)
    }

    /// A style like this one, with a built-in number format. `None` if the workbook has no styles.
    pub fn with_format(&mut self, style: u32, format: u32) -> Option<u32> {
        let wanted = Style { format, is_date: is_date(format, "General"), ..self.all.get(style as usize)?.clone() };
        let known = self.all.iter().position(|other| (other.origin, other.format) == (wanted.origin, format));
        let index = known.unwrap_or(self.all.len());
        self.all.extend(known.is_none().then_some(wanted));
        index.try_into().ok()
    }

    pub fn save(&self, parts: &mut Parts) -> Result<()> {
        let Some(part) = self.part.as_ref().filter(|_| self.all.len() > self.stored) else { return Ok(()) };
        parts.edit(part, |xml, splices| {
            let list = xml.root().child("cellXfs").ok_or_else(|| Error::damaged("it has no styles"))?;
            let copy = |style: &Style| {
                let (origin, mut own) = (stored(xml).nth(style.origin)?, Splices::default());
                own.set_attribute(origin, "numFmtId", style.format);
                own.set_attribute(origin, "applyNumberFormat", 1);
                Some(own.apply_to(origin))
            };
            splices.append(list, &self.all[self.stored..].iter().filter_map(copy).collect::<String>());
            splices.set_attribute(list, "count", self.all.len());
            Ok(())
        })
    }
}
