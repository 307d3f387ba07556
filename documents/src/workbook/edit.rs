//! One edit of a sheet of an XLSX. Only the XML that it means is rewritten.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::address::{Address, Area, COLUMNS, ROWS};
use super::book::Book;
use super::cells::{self, Setter, area_of, sheet_data};
use super::parts::Parts;
use super::request::{Input, RowChanges, SheetEdit};
use super::results::{self, Touched};
use super::rows::Mover;
use super::styles::Styles;
use crate::error::{Error, Result, cannot};
use crate::package::Package;

/// The formulas that an edit has left with no result, each as `Sheet!A1`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Formulas {
    /// A spreadsheet program will compute these.
    pub uncomputed: Vec<String>,
    /// A value has taken the place of these.
    pub replaced: Vec<String>,
}

/// Makes each Excel table that the new columns adjoin take them in. No other heading of one may change.
fn fit_excel_tables(parts: &mut Parts, edit: &SheetEdit, inputs: &BTreeMap<Address, Input>) -> Result<()> {
    for table in parts.excel_tables()?.into_iter().filter(|table| table.sheet == edit.sheet) {
        if let Some(at) = inputs.keys().find(|at| table.area.contains(**at) && at.row < *table.body.start()) {
            cannot!("{at} is a heading of the Excel table {}, which formulas know by its name", table.name);
        } else if edit.new_headings.first()
            != Some(&Address { column: table.area.end().column + 1, ..table.area.start() })
        {
            continue;
        }
        parts.edit(&table.part, |xml, splices| {
            let list = xml.root().child("tableColumns").ok_or_else(|| Error::damaged("a table has no columns"))?;
            let last_id = list.children().filter_map(|column| column.number("id")).max().unwrap_or(0);
            let column = |(at, id): (&Address, u32)| {
                let name = if let Some(Input::Text(name)) = inputs.get(at) { name.as_str() } else { "" };
                format!("<{}tableColumn id=\"{id}\" name=\"{}\"/>", list.prefix(), quick_xml::escape::escape(name))
            };
            splices.append(list, &edit.new_headings.iter().zip(last_id + 1..).map(column).collect::<String>());
            splices.set_attribute(list, "count", table.headings.len() + edit.new_headings.len());
            for (element, area) in
                xml.root().child("autoFilter").into_iter().chain([xml.root()]).filter_map(|it| Some((it, area_of(it)?)))
            {
                let end = Address { column: area.end().column + edit.new_headings.len() as u32, ..area.end() };
                splices.set_attribute(element, "ref", Area::between(area.start(), end));
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A pivot table has its own copy of the cells, which Excel is to read again.
fn refresh_pivots(parts: &mut Parts, sheet: &str) -> Result<()> {
    for cache in parts.in_folder("pivotCache").into_iter().filter(|name| name.contains("Definition")) {
        parts.edit(&cache, |xml, splices| {
            let source = xml.root().all().find(|element| element.name() == "worksheetSource");
            if source.is_some_and(|source| source.attribute("sheet").is_none_or(|name| name == sheet)) {
                splices.set_attribute(xml.root(), "refreshOnLoad", 1);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A value that is merged over rows of a table belongs to each of them. An edit must treat them alike, and then sets only the first.
fn fit_merged_rows(book: &Book, edit: &SheetEdit, inputs: &mut BTreeMap<Address, Input>) -> Result<()> {
    let RowChanges { rows, removed, .. } = &edit.rows;
    let merged = book.page_called(&edit.sheet).into_iter().flat_map(|page| &book.pages[page].merged);
    for area in merged.filter(|area| rows.contains(&area.start().row)) {
        let stays = |row: &u32| rows.contains(row) && removed.binary_search(row).is_err();
        let (first, own) = (area.start(), inputs.get(&area.start()).cloned());
        for at in area.rows().skip(1).take(rows.len()).filter(stays).map(|row| Address { row, ..first }) {
            if !stays(&first.row) {
                cannot!(
                    "the merged cells {area} have their value in a row that would be removed. The user can unmerge them"
                );
            } else if inputs.remove(&at) != own {
                cannot!("the cells {area} are merged, so all of their rows must get the same value");
            }
        }
    }
    Ok(())
}

pub(crate) fn edited(bytes: &[u8], edit: &SheetEdit) -> Result<(Vec<u8>, Formulas)> {
    let mut parts = Parts::new(Package::open(bytes).map_err(|_| Error::NoXlsx)?)?;
    let Some((_, part)) = parts.sheets.iter().find(|(name, _)| *name == edit.sheet).cloned() else {
        cannot!("it has no sheet called {}", edit.sheet)
    };
    let book = Book::read(bytes)?;
    let mut inputs: BTreeMap<_, _> = edit.cells.iter().cloned().collect();
    fit_merged_rows(&book, edit, &mut inputs)?;
    let Book { calendar, has_placeholders, .. } = { book };
    let mut styles = Styles::read(&mut parts)?;
    let mover = Mover { sheet: &edit.sheet, changes: &edit.rows };
    let mut setter =
        Setter { styles: &mut styles, calendar, first_new_column: edit.new_headings.first().map(|at| at.column) };
    let mut set = |parts: &mut Parts, inputs: &BTreeMap<Address, Input>| {
        if let Some(at) = inputs.keys().find(|at| at.row >= ROWS || at.column >= COLUMNS) {
            cannot!("{at} lies beyond a sheet's {ROWS} rows and {COLUMNS} columns");
        }
        parts.edit(&part, |xml, splices| cells::unshare(xml, splices, |at, _| inputs.contains_key(&at)))?;
        parts.edit(&part, |xml, splices| setter.set(xml, splices, inputs))
    };
    let formulas = |parts: &mut Parts| {
        Ok::<Vec<_>, Error>(cells::formulas(sheet_data(&parts.xml(&part)?)?).map(|(at, _)| at).collect())
    };

    parts.edit(&part, cells::spell_addresses)?;
    let old_formulas = formulas(&mut parts)?;
    fit_excel_tables(&mut parts, edit, &inputs)?;
    set(&mut parts, &inputs)?;
    let RowChanges { removed, added, columns, .. } = &edit.rows;
    let mut touched = Touched {
        sheet: &edit.sheet,
        cells: inputs.keys().map(|at| Address { row: mover.row(at.row), ..*at }).collect(),
        seams: removed.iter().map(|row| mover.row(*row)).flat_map(|row| [row.saturating_sub(1), row]).collect(),
        has_moved_rows: !removed.is_empty() || !added.is_empty(),
    };
    if touched.has_moved_rows {
        mover.run(&mut parts, &part)?;
        let rows = added.iter().zip(mover.first_added()..);
        touched
            .cells
            .extend(rows.clone().flat_map(|(_, row)| columns.clone().map(move |column| Address { row, column })));
        let cells = rows.flat_map(|(cells, row)| {
            cells.iter().map(move |(column, input)| (Address { row, column: *column }, input.clone()))
        });
        set(&mut parts, &cells.collect())?;
    }
    styles.save(&mut parts)?;
    if formulas(&mut parts)? != old_formulas {
        parts.drop_calculation_chain()?;
    }
    refresh_pivots(&mut parts, &edit.sheet)?;
    let uncomputed = results::renew(&mut parts, &touched, has_placeholders)?;
    let replaced =
        old_formulas.iter().filter(|at| inputs.get(at).is_some_and(|input| !matches!(input, Input::Formula(_))));
    Ok((parts.pack()?, Formulas { uncomputed, replaced: replaced.map(|at| format!("{}!{at}", edit.sheet)).collect() }))
}
