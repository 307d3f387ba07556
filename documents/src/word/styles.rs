//! What a document's styles and lists say of a paragraph or a run.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use anydoc::model::MarkerKind;

use crate::markup::Role;
use crate::xml::{Element, Xml};

const MAX_BASES: usize = 20;
const LEVELS: usize = 9;

pub(super) struct Styles<'a> {
    by_id: HashMap<Cow<'a, str>, Element<'a>>,
    /// By their ids.
    definitions: HashMap<u32, Element<'a>>,
    lists: HashMap<u32, Element<'a>>,
    /// For each definition, the latest number at each level.
    counters: HashMap<u32, [Option<u32>; LEVELS]>,
    begun: HashSet<(u32, usize)>,
}

/// Whether a property such as `<w:strike/>` is on.
pub(super) fn is_on(property: Element) -> bool {
    property.attribute("val").is_none_or(|value| !matches!(&*value, "0" | "false" | "off"))
}

fn counted(number: u32, format: &str) -> String {
    let kind = match format {
        "lowerLetter" => MarkerKind::LowerAlpha,
        "upperLetter" => MarkerKind::UpperAlpha,
        "lowerRoman" => MarkerKind::LowerRoman,
        "upperRoman" => MarkerKind::UpperRoman,
        "decimalZero" => return format!("{number:02}"),
        "none" => return String::new(),
        _ => MarkerKind::Decimal,
    };
    kind.label(number.into()).trim_end_matches('.').to_owned()
}

impl<'a> Styles<'a> {
    pub fn new(styles: Option<&'a Xml>, numbering: Option<&'a Xml>) -> Self {
        let all = |xml: Option<&'a Xml>, name: &'a str| xml.into_iter().flat_map(move |xml| xml.root().named(name));
        Self {
            by_id: all(styles, "style").filter_map(|style| Some((style.attribute("styleId")?, style))).collect(),
            definitions: all(numbering, "abstractNum")
                .filter_map(|it| Some((it.number("abstractNumId")?, it)))
                .collect(),
            lists: all(numbering, "num").filter_map(|it| Some((it.number("numId")?, it))).collect(),
            counters: HashMap::new(),
            begun: HashSet::new(),
        }
    }

    /// The style that `properties` name by `key`, and those that it is based on.
    fn lineage(&self, properties: Option<Element<'a>>, key: &str) -> impl Iterator<Item = Element<'a>> {
        let style = |id: Option<Cow<'a, str>>| self.by_id.get(&id?).copied();
        std::iter::successors(style(properties.and_then(|own| own.value(key))), move |own| style(own.value("basedOn")))
            .take(MAX_BASES)
    }

    /// The properties that bear on a run, the weightiest first.
    pub fn of_run(&self, run: Element<'a>, paragraph: Element<'a>) -> Vec<Element<'a>> {
        let own = run.child("rPr");
        let styles = self.lineage(own, "rStyle").chain(self.lineage(paragraph.child("pPr"), "pStyle"));
        own.into_iter().chain(styles.filter_map(|style| style.child("rPr"))).collect()
    }

    fn definition(&self, list: Element<'a>) -> Option<(u32, Element<'a>)> {
        let direct = |list: Element| {
            let id = list.child("abstractNumId")?.number("val")?;
            Some((id, *self.definitions.get(&id)?))
        };
        let own = direct(list)?;
        let shared = || {
            direct(
                *self
                    .lists
                    .get(&self.by_id.get(&own.1.value("numStyleLink")?)?.find("numId").next()?.number("val")?)?,
            )
        };
        shared().or(Some(own))
    }

    /// Counts a paragraph of a list. Gives its level, its number unless it has a bullet, and its marker.
    fn count(&mut self, id: u32, level: Option<u32>, style: Option<Cow<str>>) -> Option<(usize, Option<u32>, String)> {
        let list = *self.lists.get(&id)?;
        let (shared, definition) = self.definition(list)?;
        let by_style =
            || definition.named("lvl").find(|own| style.is_some() && own.value("pStyle") == style)?.number("ilvl");
        let level = (level.or_else(by_style).unwrap_or(0) as usize).min(LEVELS - 1);
        let at = |parent: Element<'a>, name: &'a str, level: usize| {
            parent.named(name).find(|own| own.number("ilvl") == Some(level as u32))
        };
        let rules = |level: usize| {
            at(list, "lvlOverride", level).and_then(|own| own.child("lvl")).or(at(definition, "lvl", level))
        };
        let restart = |level: usize| at(list, "lvlOverride", level)?.child("startOverride")?.number("val");
        let start = |level: usize| restart(level).or_else(|| rules(level)?.child("start")?.number("val")).unwrap_or(1);
        let format = |level: usize| rules(level).and_then(|own| own.value("numFmt")).unwrap_or_default();
        let counters = self.counters.entry(shared).or_default();
        let starts_anew = self.begun.insert((id, level)) && restart(level).is_some();
        let number = counters[level].filter(|_| !starts_anew).map_or(start(level), |last| last.saturating_add(1));
        counters[level..].fill(None);
        counters[level] = Some(number);
        if format(level) == "bullet" {
            return Some((level, None, "-".to_owned()));
        }
        let mut marker = rules(level)?.value("lvlText")?.into_owned();
        for (outer, counter) in counters.iter_mut().enumerate().take(level + 1) {
            let is_legal = rules(level).is_some_and(|own| own.child("isLgl").is_some());
            let place = format!("%{}", outer + 1);
            if marker.contains(&place) {
                marker = marker.replace(
                    &place,
                    &counted(
                        *counter.get_or_insert(start(outer)),
                        &if is_legal { "decimal".into() } else { format(outer) },
                    ),
                );
            }
        }
        Some((level, Some(number), marker.trim().to_owned())).filter(|(.., marker)| !marker.is_empty())
    }

    /// A paragraph's role and label. Each must be asked for once, in order.
    pub fn of_paragraph(&mut self, paragraph: Element<'a>) -> (Role, String) {
        let own = paragraph.child("pPr");
        let styles: Vec<_> = self.lineage(own, "pStyle").collect();
        let all = || own.into_iter().chain(styles.iter().filter_map(|style| style.child("pPr")));
        let listed = |key: &str| all().find_map(|properties| properties.child("numPr")?.child(key)?.number("val"));
        let id = own.and_then(|own| own.value("pStyle"));
        let name = styles
            .first()
            .and_then(|style| style.value("name"))
            .or(id.clone())
            .unwrap_or_default()
            .to_lowercase()
            .replace(' ', "");
        let item = listed("numId").and_then(|list| self.count(list, listed("ilvl"), id));
        let outline = || {
            all()
                .find_map(|properties| properties.child("outlineLvl")?.number("val"))
                .filter(|level| *level < 9)
                .map(|level| level as u8 + 1)
        };
        let heading = name
            .strip_prefix("heading")
            .and_then(|level| level.parse().ok())
            .or((name == "title").then_some(1))
            .or_else(outline);
        match (heading.map(|level: u8| level.clamp(1, 6)), item, name.as_str()) {
            (Some(level), item, _) => {
                let number =
                    item.filter(|(_, number, _)| number.is_some()).map_or(String::new(), |(.., marker)| marker + " ");
                (Role::Heading(level), format!("{} {number}", "#".repeat(level.into())))
            }
            (None, Some((level, number, marker)), _) => {
                // Word's own styles for deeper items are lists of their own.
                let named =
                    ["listbullet", "listnumber"].iter().find_map(|stem| name.strip_prefix(stem)?.parse::<usize>().ok());
                let depth = named.map_or(level, |number| level.max(number.clamp(1, LEVELS) - 1));
                (Role::Item { depth: depth as u8, number }, format!("{}{marker} ", "  ".repeat(depth)))
            }
            (.., "quote" | "intensequote" | "quotations" | "blocktext") => (Role::Quote, "> ".to_owned()),
            (.., "sourcecode" | "htmlpreformatted" | "preformattedtext") => (Role::Code, String::new()),
            (.., "horizontalline") if paragraph.words().is_empty() => (Role::Rule, String::new()),
            _ => (Role::Body, String::new()),
        }
    }
}
