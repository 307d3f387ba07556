//! Removing and adding rows, and moving all that refers to the rows after them.

use super::address::{Address, Area, Line, ROWS};
use super::cells::{self, area_of, cells_of, sheet_data};
use super::formula::{self, is_same_name};
use super::parts::Parts;
use super::request::RowChanges;
use crate::error::{Result, cannot};
use crate::xml::{Element, Splices, Xml};

/// The elements whose text is a formula, outside the cells.
const FORMULAS: [&str; 7] =
    ["f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula"];
/// These mean nothing without a child.
const LISTS: [&str; 8] = [
    "mergeCells",
    "dataValidations",
    "hyperlinks",
    "ignoredErrors",
    "protectedRanges",
    "conditionalFormattings",
    "sparklines",
    "sparklineGroups",
];

/// Which ranges that end with the table's last row take the new rows in.
#[derive(Clone, Copy, PartialEq)]
enum Growth {
    None,
    /// Those that cover all its rows, as a total's or a chart's does.
    Whole,
    /// Of those, the ones that end in a `$`. A running sum does not.
    WholeAndFixed,
    /// All, as for a format.
    Any,
}

pub(super) struct Mover<'a> {
    pub sheet: &'a str,
    pub changes: &'a RowChanges,
}

impl Mover<'_> {
    fn is_removed(&self, row: u32) -> bool {
        self.changes.removed.binary_search(&row).is_ok()
    }

    fn added(&self) -> u32 {
        self.changes.added.len() as u32
    }

    /// Where the top edge of `row` goes, apart from the new rows.
    fn closed_up(&self, row: u32) -> u32 {
        row - self.changes.removed.partition_point(|removed| *removed < row) as u32
    }

    /// For a removed row, where the next one goes.
    pub fn row(&self, row: u32) -> u32 {
        self.closed_up(row) + if row >= self.changes.rows.end { self.added() } else { 0 }
    }

    pub fn first_added(&self) -> u32 {
        self.closed_up(self.changes.rows.end)
    }

    /// `None` if all of it is removed.
    fn area(&self, mut area: Area, growth: Growth) -> Option<Area> {
        let (Some(first), Some(last)) = (area.first.row, area.last.row) else { return Some(area) };
        let RowChanges { rows, columns, .. } = self.changes;
        let (top, after) = (area.start().row, area.end().row + 1);
        let is_whole = area.is_range && top <= rows.start && (top + 1 < after || rows.len() == 1);
        let may_grow = after == rows.end && area.start().column < columns.end && area.end().column >= columns.start;
        let grows = may_grow
            && (growth == Growth::Any
                || (is_whole && (growth == Growth::Whole || (growth == Growth::WholeAndFixed && last.is_fixed))));
        let after = if after == ROWS {
            ROWS
        } else {
            self.closed_up(after) + if after > rows.end || grows { self.added() } else { 0 }
        };
        let (top, bottom) = (self.row(top), after.min(ROWS).checked_sub(1)?);
        (area.first.row, area.last.row) = (Some(Line { index: top, ..first }), Some(Line { index: bottom, ..last }));
        area.is_range |= top != bottom;
        (top <= bottom).then_some(area)
    }

    /// `is_here` is whether a reference with no sheet means the edited one. `owner` names what has the formula.
    fn formula(&self, text: &str, is_here: bool, growth: Growth, owner: &dyn Fn() -> String) -> Result<String> {
        let may_refer_here = is_here || text.to_lowercase().contains(&self.sheet.to_lowercase().replace('\'', "''"));
        let mut gone = None;
        let moved = formula::with_areas(text, |reference| {
            let is_moved = reference.sheet.as_deref().map_or(is_here, |name| is_same_name(name, self.sheet));
            let area = if is_moved { self.area(reference.area, growth) } else { Some(reference.area) };
            gone = area.is_none().then_some(reference.area);
            area
        });
        match (moved, gone) {
            (Some(moved), _) => Ok(moved),
            (None, Some(area)) => cannot!(
                "{} refers to {area}, which would be removed. Change that first, or empty the cells instead",
                owner()
            ),
            (None, None) if may_refer_here => cannot!("{} cannot be read, so its references cannot be moved", owner()),
            (None, None) => Ok(text.to_owned()),
        }
    }

    fn areas(&self, list: &str, growth: Growth) -> String {
        let moved = |text: &str| {
            Area::parse(text).map_or(Some(text.to_owned()), |area| Some(self.area(area, growth)?.to_string()))
        };
        list.split_whitespace().filter_map(moved).collect::<Vec<_>>().join(" ")
    }

    /// A rule's formula is written for the first cell of its range. If that cell goes, it is written for the next.
    fn rule(&self, text: &str, range: Option<&str>, owner: &dyn Fn() -> String) -> Result<String> {
        let areas = || range.into_iter().flat_map(str::split_whitespace).filter_map(Area::parse);
        let staying =
            |area: Area| area.rows().find(|row| !self.is_removed(*row)).map(|row| Address { row, ..area.start() });
        let ends = areas().next().map(|first| first.start()).zip(areas().find_map(staying));
        let rebased = ends.and_then(|(from, to)| formula::copied(text, from, to));
        self.formula(rebased.as_deref().unwrap_or(text), true, Growth::WholeAndFixed, owner)
    }

    /// Moves the ranges and formulas in and below `element`, which is no cell. Returns whether it stays.
    fn around(&self, element: Element, splices: &mut Splices, is_here: bool, range: Option<&str>) -> Result<bool> {
        let name = element.name();
        let own_range = element.attribute("sqref").or_else(|| Some(element.child("sqref")?.text())).filter(|_| is_here);
        let range = own_range.as_deref().or(range);
        if let Some(old) = own_range.as_deref().filter(|_| name != "selection") {
            let new = self.areas(old, if name == "sparkline" { Growth::None } else { Growth::Any });
            match element.child("sqref") {
                _ if new.is_empty() => return Ok(false),
                Some(child) => splices.set_text(child, &new),
                None => splices.set_attribute(element, "sqref", new),
            }
        }
        if let Some(old) = area_of(element).filter(|_| is_here) {
            let growth = if matches!(name, "table" | "autoFilter" | "dimension" | "worksheetSource") {
                Growth::Any
            } else {
                Growth::None
            };
            match self.area(old, growth) {
                Some(new) if name != "mergeCell" || new.start() != new.end() => {
                    splices.set_attribute(element, "ref", new)
                }
                _ if name.ends_with("omment") => {
                    cannot!("{old} has a comment, which would be lost. The user can remove that in Excel")
                }
                _ => return Ok(false),
            }
        }
        if FORMULAS.contains(&name) && element.children().next().is_none() {
            let owner = || {
                element.attribute("name").map_or("a chart, a rule or a table".into(), |name| format!("the name {name}"))
            };
            let new = match range {
                Some(_) => self.rule(&element.text(), range, &owner)?,
                None => self.formula(&element.text(), is_here, Growth::Whole, &owner)?,
            };
            splices.set_text(element, &new);
        }
        if let Some(breaks) = Some(element).filter(|_| is_here && name == "rowBreaks") {
            breaks.children().for_each(|it| splices.set_attribute(it, "id", self.row(it.number("id").unwrap_or(0))));
        }
        let (mut count, mut staying) = (0, 0);
        for child in element.children().filter(|child| child.name() != "sheetData") {
            count += 1;
            if self.around(child, splices, is_here, range)? { staying += 1 } else { splices.remove(child) }
        }
        if staying < count && element.attribute("count").is_some() {
            splices.set_attribute(element, "count", staying);
        }
        Ok(staying > 0 || count == 0 || !LISTS.contains(&name))
    }

    fn cell_formula(&self, sheet: &str, at: Address, element: Element) -> Result<String> {
        let is_here = sheet == self.sheet;
        let growth = if is_here && self.changes.rows.contains(&at.row) { Growth::WholeAndFixed } else { Growth::Whole };
        self.formula(&element.text(), is_here, growth, &|| format!("the formula in {sheet}!{at}"))
    }

    /// A new row with the look and the formulas of `model`, and none of its values.
    fn like(&self, (index, model): (u32, Element), new: u32) -> Result<String> {
        let mut splices = Splices::default();
        splices.set_attribute(model, "r", new + 1);
        splices.remove_attribute(model, "hidden");
        for (at, cell) in cells_of((index, model)) {
            let (prefix, to) = (cell.prefix(), Address { row: new, ..at });
            let plain = cell.child("f").filter(|formula| formula.attribute("t").is_none() && !self.is_removed(index));
            let moved = plain.map(|formula| self.cell_formula(self.sheet, at, formula)).transpose()?;
            let copied = moved.and_then(|text| formula::copied(&text, Address { row: self.row(index), ..at }, to));
            let content = copied
                .map(|text| format!("<{prefix}f>{}</{prefix}f>", quick_xml::escape::partial_escape(&text)))
                .unwrap_or_default();
            let own = format!("<{prefix}c r=\"{to}\" s=\"{}\">{content}</{prefix}c>", cell.number("s").unwrap_or(0));
            splices.replace(cell, if self.changes.columns.contains(&at.column) { own } else { String::new() });
        }
        Ok(splices.apply_to(model))
    }

    fn own_rows(&self, xml: &Xml, splices: &mut Splices) -> Result<()> {
        let data = sheet_data(xml)?;
        if xml.root().child("sheetProtection").is_some_and(|it| it.is_set("sheet")) {
            cannot!("the sheet {} is protected. The user can lift that in Excel", self.sheet);
        }
        let (mut model, mut next) = (None::<(u32, Element)>, None);
        for (index, row) in cells::rows(data) {
            if self.changes.rows.contains(&index)
                && (!self.is_removed(index) || model.is_none_or(|(old, _)| self.is_removed(old)))
            {
                model = Some((index, row));
            }
            next = next.or((index >= self.changes.rows.end).then_some(row));
            if self.is_removed(index) {
                let is_outside = |(at, cell): &(Address, Element)| {
                    !self.changes.columns.contains(&at.column) && cell.children().next().is_some()
                };
                if let Some((at, _)) = cells_of((index, row)).find(is_outside) {
                    cannot!("{at} lies beside the table, and would be removed with its row");
                }
                splices.remove(row);
            } else if self.row(index) >= ROWS {
                cannot!("a sheet holds {ROWS} rows");
            } else if self.row(index) != index {
                splices.set_attribute(row, "r", self.row(index) + 1);
                cells_of((index, row))
                    .for_each(|(at, cell)| splices.set_attribute(cell, "r", Address { row: self.row(index), ..at }));
            }
        }
        let new =
            (self.first_added()..self.first_added() + self.added()).filter_map(|new| Some(self.like(model?, new)));
        match (new.collect::<Result<String>>()?, next) {
            (new, _) if new.is_empty() => {}
            (new, Some(next)) => splices.insert(next.span().start, new),
            (new, None) => splices.append(data, &new),
        }
        Ok(())
    }

    fn sheet(&self, sheet: &str, xml: &Xml, splices: &mut Splices) -> Result<()> {
        let is_here = sheet == self.sheet;
        for (at, element) in cells::formulas(sheet_data(xml)?) {
            if let Some(old) = area_of(element).filter(|_| is_here) {
                match self.area(old, Growth::None).filter(|new| new.rows().count() == old.rows().count()) {
                    Some(new) => splices.set_attribute(element, "ref", new),
                    None if old.rows().all(|row| self.is_removed(row)) => {}
                    None => cannot!("the rows are a part of the array formula in {old}"),
                }
            }
            if !(is_here && self.is_removed(at.row)) {
                splices.set_text(element, &self.cell_formula(sheet, at, element)?);
            }
        }
        self.around(xml.root(), splices, is_here, None)?;
        if is_here { self.own_rows(xml, splices) } else { Ok(()) }
    }

    /// Pictures, charts and comments' boxes keep their sizes, and move with their top row.
    fn anchors(&self, xml: &Xml, splices: &mut Splices) {
        let number = |element: Element| element.text().trim().parse::<u32>().ok();
        for element in xml.root().all() {
            let rows = || ["from", "to"].into_iter().filter_map(|corner| element.child(corner)?.child("row"));
            if let Some(top) = rows().next().or(element.child("Row")).and_then(number) {
                let moved = |row: u32| (row + self.row(top)).saturating_sub(top).to_string();
                rows()
                    .chain(element.child("Row"))
                    .for_each(|row| splices.set_text(row, &moved(number(row).unwrap_or(0))));
                if let Some(anchor) = element.child("Anchor") {
                    let part = |(index, text): (usize, &str)| {
                        text.trim().parse().ok().filter(|_| index % 4 == 2).map_or(text.to_owned(), moved)
                    };
                    splices.set_text(
                        anchor,
                        &anchor.text().split(',').enumerate().map(part).collect::<Vec<_>>().join(","),
                    );
                }
            }
        }
    }

    /// `part` is the edited sheet's.
    pub fn run(&self, parts: &mut Parts, part: &str) -> Result<()> {
        let around = |parts: &mut Parts, part: &str, is_here| {
            parts.edit(part, |xml, splices| self.around(xml.root(), splices, is_here, None))
        };
        if !parts.linked(part, "pivotTable")?.is_empty() {
            cannot!("the sheet {} has a pivot table, which cannot be moved", self.sheet);
        }
        for (sheet, own) in parts.sheets.clone() {
            let mention = self.sheet.to_lowercase().replace('\'', "''");
            parts.edit(&own, |xml, splices| {
                cells::unshare(xml, splices, |_, text| own == part || text.to_lowercase().contains(&mention))
            })?;
            parts.edit(&own, |xml, splices| self.sheet(&sheet, xml, splices))?;
        }
        for table in parts.excel_tables()? {
            let is_here = table.sheet == self.sheet;
            if is_here && self.added() == 0 && table.body.clone().all(|row| self.is_removed(row)) {
                cannot!("the Excel table {} must keep a row. Empty its cells instead", table.name);
            }
            around(parts, &table.part, is_here)?;
        }
        for other in [parts.workbook.clone()].into_iter().chain(parts.in_folder("charts")) {
            around(parts, &other, false)?;
        }
        for comments in [parts.linked(part, "comments")?, parts.linked(part, "threadedComment")?].concat() {
            around(parts, &comments, true)?;
        }
        for cache in parts.in_folder("pivotCache").into_iter().filter(|name| name.contains("Definition")) {
            parts.edit(&cache, |xml, splices| {
                let mut sources =
                    xml.root().all().filter(|it| it.attribute("sheet").is_some_and(|name| name == self.sheet));
                sources.try_for_each(|source| self.around(source, splices, true, None).map(drop))
            })?;
        }
        for drawing in [parts.linked(part, "drawing")?, parts.linked(part, "vmlDrawing")?].concat() {
            parts.edit(&drawing, |xml, splices| {
                self.anchors(xml, splices);
                Ok(())
            })?;
        }
        Ok(())
    }
}
