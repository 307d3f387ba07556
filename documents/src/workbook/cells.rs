//! The rows and cells of a sheet's XML, and setting cells in it.

use std::collections::{BTreeMap, HashMap};

use quick_xml::escape::partial_escape;

use super::address::{Address, Area};
use super::dates::Calendar;
use super::request::Input;
use super::styles::{self, Styles};
use super::{expression, formula};
use crate::error::{Error, Result, cannot};
use crate::xml::{Element, Splices, Xml};

const MAX_TEXT_UNITS: usize = 32_767;

pub(super) fn sheet_data(xml: &Xml) -> Result<Element<'_>> {
    xml.root().child("sheetData").ok_or_else(|| Error::damaged("a sheet has no cells"))
}

/// Each row with its index. One that does not say follows the one before.
pub(super) fn rows<'a>(data: Element<'a>) -> impl Iterator<Item = (u32, Element<'a>)> {
    data.named("row").scan(0u32, |count, row| {
        *count = row.number("r").unwrap_or(count.saturating_add(1));
        Some((count.saturating_sub(1), row))
    })
}

pub(super) fn cells_of<'a>((row, element): (u32, Element<'a>)) -> impl Iterator<Item = (Address, Element<'a>)> {
    element.named("c").scan(0, move |next, cell| {
        let column = cell.attribute("r").and_then(|text| Address::parse(&text)).map_or(*next, |at| at.column);
        *next = column + 1;
        Some((Address { row, column }, cell))
    })
}

/// Each cell's address, and the element with its formula.
pub(super) fn formulas<'a>(data: Element<'a>) -> impl Iterator<Item = (Address, Element<'a>)> {
    rows(data).flat_map(cells_of).filter_map(|(at, cell)| Some((at, cell.child("f")?)))
}

pub(super) fn area_of(element: Element) -> Option<Area> {
    Area::parse(&element.attribute("ref")?)
}

/// Writes every row's and cell's address out, so that one can be put between them.
pub(super) fn spell_addresses(xml: &Xml, splices: &mut Splices) -> Result<()> {
    for (index, row) in rows(sheet_data(xml)?) {
        splices.set_attribute(row, "r", index + 1);
        let unnamed = cells_of((index, row)).filter(|(_, cell)| cell.attribute("r").is_none());
        unnamed.for_each(|(at, cell)| splices.set_attribute(cell, "r", at));
    }
    Ok(())
}

/// Gives each cell its own formula, in the shared groups whose first cell and formula `is_meant` picks.
pub(super) fn unshare(xml: &Xml, splices: &mut Splices, is_meant: impl Fn(Address, &str) -> bool) -> Result<()> {
    let mut groups = HashMap::new();
    for (at, element) in
        formulas(sheet_data(xml)?).filter(|(_, it)| it.attribute("t").is_some_and(|kind| kind == "shared"))
    {
        if !element.text().is_empty() && is_meant(at, &element.text()) {
            groups.insert(element.number("si"), (at, element.text()));
        }
        if let Some((first, text)) = groups.get(&element.number("si")) {
            let Some(own) = formula::copied(text, *first, at) else { cannot!("the formula in {at} cannot be read") };
            splices.set_text(element, &own);
            ["t", "si", "ref"].iter().for_each(|name| splices.remove_attribute(element, name));
        }
    }
    Ok(())
}

/// Text as a cell holds it. A character that XML lacks is written as `_x000B_`.
pub(super) fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let is_escape = |next: &str| next.starts_with("_x") && next.ends_with('_');
        match letter {
            '_' if !text.get(at..at + "_x0000_".len()).is_some_and(is_escape) => safe.push(letter),
            '_' | '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}' => {
                safe += &format!("_x{:04X}_", u32::from(letter))
            }
            _ => safe.push(letter),
        }
    }
    partial_escape(&safe).into_owned()
}

/// A whole cell. `prefix` is that of the sheet's elements.
pub(super) fn written(prefix: &str, at: Address, style: u32, input: &Input, calendar: Calendar) -> Result<String> {
    let number = |number: f64| ("", format!("<{prefix}v>{number}</{prefix}v>"));
    let (kind, content) = match input {
        Input::Empty => ("", String::new()),
        Input::Number(value) => number(*value),
        Input::Date(iso) if let Some(days) = calendar.days_of(iso) => number(days),
        Input::Bool(truth) => (" t=\"b\"", number(u8::from(*truth).into()).1),
        Input::Text(text) if text.encode_utf16().count() > MAX_TEXT_UNITS => {
            cannot!("the text for {at} has over {MAX_TEXT_UNITS} characters, the most that a cell holds")
        }
        Input::Text(text) | Input::Date(text) => (
            " t=\"inlineStr\"",
            format!("<{prefix}is><{prefix}t xml:space=\"preserve\">{}</{prefix}t></{prefix}is>", escaped(text)),
        ),
        Input::Formula(typed) => match formula::stored(typed).filter(|text| expression::parse(text).is_some()) {
            Some(text) => ("", format!("<{prefix}f>{}</{prefix}f>", escaped(&text))),
            None => cannot!(
                "the formula for {at} is not well formed. Write it in English, with commas. For text, begin with '="
            ),
        },
    };
    let style = if style == 0 { String::new() } else { format!(" s=\"{style}\"") };
    Ok(format!("<{prefix}c r=\"{at}\"{style}{kind}>{content}</{prefix}c>"))
}

/// Sets cells in one sheet.
pub(super) struct Setter<'a> {
    pub styles: &'a mut Styles,
    pub calendar: Calendar,
    /// The columns from this one on are new, and look like the one before it.
    pub first_new_column: Option<u32>,
}

fn check_settable(xml: &Xml, inputs: &BTreeMap<Address, Input>) -> Result<()> {
    let within = |area: Area| inputs.range(area.start()..=area.end()).filter(move |(at, _)| area.contains(**at));
    for area in xml.root().child("mergeCells").into_iter().flat_map(Element::children).filter_map(area_of) {
        if let Some((at, _)) = within(area).find(|(at, input)| **at != area.start() && **input != Input::Empty) {
            cannot!("{at} is covered by the merged cells {area}. Set {} instead", area.start());
        }
    }
    let arrays = formulas(sheet_data(xml)?).filter(|(_, it)| it.attribute("t").is_some_and(|kind| kind != "shared"));
    for area in arrays.filter_map(|(_, formula)| area_of(formula)).filter(|area| area.start() != area.end()) {
        if let Some((at, _)) = within(area).next() {
            cannot!("{at} is a part of the array formula in {area}");
        }
    }
    Ok(())
}

impl Setter<'_> {
    /// `row` has the style of each of its cells, and is there if the sheet has it.
    fn cell(
        &mut self,
        xml: &Xml,
        row: Option<(Element, &BTreeMap<u32, u32>)>,
        at: Address,
        input: &Input,
    ) -> Result<String> {
        let of_cell = |column: u32| row.and_then(|(_, cells)| cells.get(&column).copied());
        let of_row = || row.filter(|(row, _)| row.is_set("customFormat")).and_then(|(row, _)| row.number("s"));
        let of_column = || {
            let holds_it = |it: &Element| {
                (it.number("min").unwrap_or(0)..=it.number("max").unwrap_or(0)).contains(&(at.column + 1))
            };
            xml.root().child("cols")?.children().find(holds_it)?.number("style")
        };
        let neighbour =
            self.first_new_column.filter(|first| at.column >= *first).and_then(|first| of_cell(first.checked_sub(1)?));
        let like_neighbour = neighbour.and_then(|style| self.styles.with_format(style, styles::GENERAL));
        let mut style = like_neighbour.or(of_cell(at.column)).or_else(of_row).or_else(of_column).unwrap_or(0);
        if self.styles.is_locked(style) && xml.root().child("sheetProtection").is_some_and(|it| it.is_set("sheet")) {
            cannot!("{at} is locked, since its sheet is protected. The user can lift that in Excel");
        }
        let input = match input {
            Input::Number(number) if self.styles.is_text(style) => &Input::Text(number.to_string()),
            Input::Date(iso) if self.styles.is_date(style) || self.calendar.days_of(iso).is_none() => input,
            Input::Date(iso) => {
                match self.styles.with_format(style, styles::format_for(iso)).filter(|_| !self.styles.is_text(style)) {
                    Some(dated) => {
                        style = dated;
                        input
                    }
                    None => &Input::Text(iso.clone()),
                }
            }
            _ => input,
        };
        written(xml.root().prefix(), at, style, input, self.calendar)
    }

    fn set_in_row(
        &mut self,
        xml: &Xml,
        splices: &mut Splices,
        row: (u32, Element),
        inputs: &[(&Address, &Input)],
    ) -> Result<()> {
        let cells: BTreeMap<_, _> = cells_of(row).map(|(at, cell)| (at.column, cell)).collect();
        let styles = cells.iter().map(|(column, cell)| (*column, cell.number("s").unwrap_or(0))).collect();
        let mut last = String::new();
        for (at, input) in inputs {
            let new = self.cell(xml, Some((row.1, &styles)), **at, input)?;
            match cells.range(at.column..).next() {
                Some((column, old)) if *column == at.column => splices.replace(*old, new),
                Some((_, next)) => splices.insert(next.span().start, new),
                None => last += &new,
            }
        }
        if inputs.iter().any(|(at, _)| !cells.contains_key(&at.column)) {
            splices.remove_attribute(row.1, "spans");
        }
        if !last.is_empty() {
            splices.append(row.1, &last);
        }
        Ok(())
    }

    pub fn set(&mut self, xml: &Xml, splices: &mut Splices, inputs: &BTreeMap<Address, Input>) -> Result<()> {
        check_settable(xml, inputs)?;
        let (data, prefix) = (sheet_data(xml)?, xml.root().prefix());
        let present: BTreeMap<_, _> = rows(data).collect();
        let mut last = String::new();
        for inputs in inputs.iter().collect::<Vec<_>>().chunk_by(|a, b| a.0.row == b.0.row) {
            let index = inputs[0].0.row;
            if let Some(row) = present.get(&index) {
                self.set_in_row(xml, splices, (index, *row), inputs)?;
                continue;
            }
            let cells: String =
                inputs.iter().map(|(at, input)| self.cell(xml, None, **at, input)).collect::<Result<_>>()?;
            let row = format!("<{prefix}row r=\"{}\">{cells}</{prefix}row>", index + 1);
            match present.range(index..).next() {
                Some((_, next)) => splices.insert(next.span().start, row),
                None => last += &row,
            }
        }
        if !last.is_empty() {
            splices.append(data, &last);
        }
        if let Some((element, old)) = xml.root().child("dimension").and_then(|it| Some((it, area_of(it)?))) {
            let bound = |pick: fn(u32, u32) -> u32, corner: Address| {
                inputs.keys().fold(corner, |a, b| Address { row: pick(a.row, b.row), column: pick(a.column, b.column) })
            };
            splices.set_attribute(
                element,
                "ref",
                Area::between(bound(u32::min, old.start()), bound(u32::max, old.end())),
            );
        }
        Ok(())
    }
}
