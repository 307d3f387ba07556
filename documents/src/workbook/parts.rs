//! The parts of an XLSX.

use std::ops::{Deref, DerefMut, RangeInclusive};

use super::address::Area;
use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::package::Package;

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

pub(crate) struct Parts<'a> {
    draft: Draft<'a>,
    pub workbook: String,
    /// Each worksheet's name and part.
    pub sheets: Vec<(String, String)>,
}

impl<'a> Deref for Parts<'a> {
    type Target = Draft<'a>;

    fn deref(&self) -> &Draft<'a> {
        &self.draft
    }
}

impl DerefMut for Parts<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.draft
    }
}

impl<'a> Parts<'a> {
    pub fn new(package: Package<'a>) -> Result<Self> {
        let mut parts = Self { draft: Draft::new(package), workbook: String::new(), sheets: Vec::new() };
        parts.workbook =
            parts.linked("", "officeDocument")?.pop().filter(|part| part.ends_with(".xml")).ok_or(Error::NoXlsx)?;
        let workbook = parts.workbook.clone();
        let (xml, links) = (parts.xml(&workbook)?, parts.links(&workbook)?);
        for sheet in xml.root().child("sheets").ok_or(Error::NoXlsx)?.children() {
            let link = links.iter().find(|link| {
                link.kind == "worksheet"
                    && parts.has(&link.target)
                    && sheet.attribute("id").is_some_and(|id| id == link.id)
            });
            parts.sheets.extend(
                link.map(|link| (sheet.attribute("name").unwrap_or_default().into_owned(), link.target.clone())),
            );
        }
        Ok(parts)
    }

    /// The XML parts in a folder of this name, such as `charts`.
    pub fn in_folder(&self, folder: &str) -> Vec<String> {
        let is_in_it = |name: &&str| name.ends_with(".xml") && name.rsplit('/').nth(1) == Some(folder);
        self.package.names().filter(is_in_it).map(str::to_owned).collect()
    }

    pub(super) fn excel_tables(&mut self) -> Result<Vec<ExcelTable>> {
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
        let xml = self.draft.xml(&self.workbook)?;
        Ok(xml.root().child("calcPr").is_some_and(|settings| settings.is_set("fullCalcOnLoad")))
    }

    /// Excel takes a workbook for damaged if this list names a cell that has no formula. It makes the list again.
    pub fn drop_calculation_chain(&mut self) -> Result<()> {
        let workbook = self.workbook.clone();
        self.linked(&workbook, "calcChain")?.iter().try_for_each(|chain| self.remove_part(&workbook, chain))
    }
}
