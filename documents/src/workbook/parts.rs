//! The parts of an XLSX, how they are linked, and the changes to them so far.

use std::ops::RangeInclusive;

use super::address::Area;
use crate::error::{Error, Result};
use crate::package::{Changes, Package};
use crate::xml::{Splices, Xml};

/// A range that Excel has formatted as a table.
pub(super) struct ExcelTable {
    pub part: String,
    pub sheet: String,
    pub name: String,
    pub area: Area,
    /// Its rows without the header and the totals.
    pub body: RangeInclusive<u32>,
    pub headings: Vec<String>,
}

pub(super) struct Parts<'a> {
    package: Package<'a>,
    changes: Changes,
    pub workbook: String,
    /// Each worksheet's name and part.
    pub sheets: Vec<(String, String)>,
}

/// A link from one part to another.
struct Link {
    id: String,
    /// The last word of its type, such as `worksheet`.
    kind: String,
    part: String,
}

fn links_part(part: &str) -> String {
    let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}_rels/{name}.rels")
}

/// The part that `target` names in the links of `from`.
fn resolve(from: &str, target: &str) -> String {
    let mut names: Vec<_> = from.split('/').filter(|_| !target.starts_with('/')).collect();
    names.pop();
    for name in target.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." { _ = names.pop() } else { names.push(name) }
    }
    names.join("/")
}

impl<'a> Parts<'a> {
    pub fn new(package: Package<'a>) -> Result<Self> {
        let mut parts = Self { package, changes: Changes::new(), workbook: String::new(), sheets: Vec::new() };
        parts.workbook =
            parts.linked("", "officeDocument")?.pop().filter(|part| part.ends_with(".xml")).ok_or(Error::NoXlsx)?;
        let workbook = parts.workbook.clone();
        let (xml, links) = (parts.xml(&workbook)?, parts.links(&workbook)?);
        for sheet in xml.root().child("sheets").ok_or(Error::NoXlsx)?.children() {
            let link = links
                .iter()
                .find(|link| link.kind == "worksheet" && sheet.attribute("id").is_some_and(|id| id == link.id));
            parts
                .sheets
                .extend(link.map(|link| (sheet.attribute("name").unwrap_or_default().into_owned(), link.part.clone())));
        }
        Ok(parts)
    }

    pub fn xml(&mut self, part: &str) -> Result<Xml> {
        Xml::parse(match self.changes.get(part) {
            Some(Some(text)) => text.clone(),
            _ => self.package.text(part)?,
        })
    }

    /// Makes the splices that `plan` asks for.
    pub fn edit<T>(&mut self, part: &str, plan: impl FnOnce(&Xml, &mut Splices) -> Result<T>) -> Result<T> {
        let (xml, mut splices) = (self.xml(part)?, Splices::default());
        let outcome = plan(&xml, &mut splices)?;
        if !splices.is_empty() {
            self.changes.insert(part.to_owned(), Some(splices.apply(&xml)));
        }
        Ok(outcome)
    }

    fn links(&mut self, part: &str) -> Result<Vec<Link>> {
        if !self.package.has(&links_part(part)) {
            return Ok(Vec::new());
        }
        let xml = self.xml(&links_part(part))?;
        let links = xml.root().children().filter_map(|link| {
            let kind = link.attribute("Type")?.rsplit('/').next()?.to_owned();
            Some(Link { id: link.attribute("Id")?.into_owned(), kind, part: resolve(part, &link.attribute("Target")?) })
        });
        Ok(links.filter(|link| self.package.has(&link.part)).collect())
    }

    /// The parts of this kind that `part` links to.
    pub fn linked(&mut self, part: &str, kind: &str) -> Result<Vec<String>> {
        Ok(self.links(part)?.into_iter().filter(|link| link.kind == kind).map(|link| link.part).collect())
    }

    /// The XML parts in a folder of this name, such as `charts`.
    pub fn in_folder(&self, folder: &str) -> Vec<String> {
        let is_in_it = |name: &&str| name.ends_with(".xml") && name.rsplit('/').nth(1) == Some(folder);
        self.package.names().filter(is_in_it).map(str::to_owned).collect()
    }

    pub fn excel_tables(&mut self) -> Result<Vec<ExcelTable>> {
        let mut tables = Vec::new();
        for (sheet, sheet_part) in self.sheets.clone() {
            for part in self.linked(&sheet_part, "table")? {
                let xml = self.xml(&part)?;
                let table = xml.root();
                let Some(area) = table.attribute("ref").and_then(|text| Area::parse(&text)) else { continue };
                let first = area.start().row + table.number("headerRowCount").unwrap_or(1).min(1);
                let columns = table.child("tableColumns").into_iter().flat_map(|columns| columns.children());
                tables.push(ExcelTable {
                    name: table.attribute("displayName").unwrap_or_default().into_owned(),
                    body: first..=area.end().row.saturating_sub(table.number("totalsRowCount").unwrap_or(0)),
                    headings: columns.map(|column| column.attribute("name").unwrap_or_default().into_owned()).collect(),
                    sheet: sheet.clone(),
                    part,
                    area,
                });
            }
        }
        Ok(tables)
    }

    pub fn is_computed_on_load(&mut self) -> Result<bool> {
        let xml = self.xml(&self.workbook.clone())?;
        Ok(xml.root().child("calcPr").is_some_and(|settings| settings.is_set("fullCalcOnLoad")))
    }

    /// Excel takes a workbook for damaged if this list names a cell that has no formula. It makes the list again.
    pub fn drop_calculation_chain(&mut self) -> Result<()> {
        let workbook = self.workbook.clone();
        for chain in self.linked(&workbook, "calcChain")? {
            for (list, key, from) in
                [(links_part(&workbook), "Target", &*workbook), ("[Content_Types].xml".to_owned(), "PartName", "")]
            {
                self.edit(&list, |xml, splices| {
                    let mentions = xml
                        .root()
                        .children()
                        .filter(|it| it.attribute(key).is_some_and(|it| resolve(from, &it) == chain));
                    mentions.for_each(|mention| splices.remove(mention));
                    Ok(())
                })?;
            }
            self.changes.insert(chain, None);
        }
        Ok(())
    }

    pub fn to_bytes(&mut self) -> Result<Vec<u8>> {
        self.package.with(&self.changes)
    }
}
