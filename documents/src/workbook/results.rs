//! After an edit, no formula keeps a result that its inputs no longer give. It gets the new one, or none.

use std::collections::{BTreeMap, BTreeSet};

use super::address::{Address, Area};
use super::book::{Book, Value};
use super::cells::{self, area_of, cells_of, escaped, sheet_data};
use super::evaluate::Evaluator;
use super::formula::{self, Token, is_same_name};
use super::parts::Parts;
use crate::error::Result;
use crate::xml::{Element, Splices, Xml};

/// What these depend on cannot be read from their references.
const UNTRACEABLE: [&str; 4] = ["INDIRECT", "OFFSET", "CELL", "GETPIVOTDATA"];
const POSITIONAL: [&str; 2] = ["ROW", "ROWS"];
const MAX_NAME_DEPTH: usize = 16;
/// What comes after `calcPr` in a workbook.
const AFTER_SETTINGS: [&str; 9] = [
    "oleSize",
    "customWorkbookViews",
    "pivotCaches",
    "smartTagPr",
    "smartTagTypes",
    "webPublishing",
    "fileRecoveryPr",
    "webPublishObjects",
    "extLst",
];

/// What an edit has done to one sheet, by the new addresses.
pub(super) struct Touched<'a> {
    pub sheet: &'a str,
    pub cells: Vec<Address>,
    /// The rows on both sides of each removed one.
    pub seams: BTreeSet<u32>,
    pub has_moved_rows: bool,
}

/// A formula, and the areas that it reads. Without those it may read anything.
struct Dependent {
    page: usize,
    index: usize,
    inputs: Option<Vec<(usize, Area)>>,
}

struct Tracer<'a> {
    book: &'a Book,
    has_moved_rows: bool,
}

impl Tracer<'_> {
    fn inputs(&self, formula: &str, page: usize, at: Address, depth: usize) -> Option<Vec<(usize, Area)>> {
        let (mut inputs, mut is_stretched) = (Vec::new(), false);
        for (token, _) in formula::tokens(formula).filter(|_| depth < MAX_NAME_DEPTH)? {
            match token {
                Token::Reference(reference) => match reference.sheet.as_deref() {
                    None => inputs.push((page, reference.area)),
                    Some(name) if name.contains(':') => {
                        inputs.extend((0..self.book.pages.len()).map(|page| (page, reference.area)))
                    }
                    Some(name) => inputs.extend(self.book.page_called(name).map(|page| (page, reference.area))),
                },
                Token::Name(name, columns) => {
                    let tables =
                        self.book.tables.iter().filter(|table| name.is_empty() || is_same_name(&table.name, name));
                    let whole = tables.filter_map(|table| Some((self.book.page_called(&table.sheet)?, table.area)));
                    inputs
                        .extend(self.book.table_area(name, columns, at.row).map_or(whole.collect(), |area| vec![area]));
                    for (_, definition) in self.book.names.iter().filter(|(own, _)| is_same_name(own, name)) {
                        inputs.extend(self.inputs(definition, page, at, depth + 1)?);
                    }
                }
                Token::Function(name)
                    if UNTRACEABLE.contains(&name) || (self.has_moved_rows && POSITIONAL.contains(&name)) =>
                {
                    return None;
                }
                Token::Sign(":") => return None,
                Token::Function("SUMIF" | "AVERAGEIF") => is_stretched = true,
                _ => {}
            }
        }
        // These take as many cells from the start of their last range as their first has.
        let most = |length: fn(&Area) -> u32| inputs.iter().map(|(_, area)| length(area)).max().unwrap_or(0);
        let (rows, columns) =
            (most(|area| area.end().row - area.start().row), most(|area| area.end().column - area.start().column));
        for (_, area) in inputs.iter_mut().filter(|_| is_stretched) {
            *area = Area::between(
                area.start(),
                Address { row: area.start().row + rows, column: area.start().column + columns },
            );
        }
        Some(inputs)
    }
}

/// For each page, the rows of the changed cells in each column.
struct Changed(Vec<BTreeMap<u32, BTreeSet<u32>>>);

impl Changed {
    fn add(&mut self, page: usize, at: Address) {
        self.0[page].entry(at.column).or_default().insert(at.row);
    }

    fn has_any(&self, page: usize, area: &Area) -> bool {
        self.0[page].range(area.columns()).any(|(_, rows)| rows.range(area.rows()).next().is_some())
    }
}

/// For each page, the first cell of each array formula and all that it fills.
type Arrays = Vec<BTreeMap<Address, Area>>;

/// The page and index of each cell whose formula's result is out of date.
fn stale(book: &Book, arrays: &Arrays, touched: &Touched) -> Vec<(usize, usize)> {
    let (edited, tracer) = (book.page_called(touched.sheet), Tracer { book, has_moved_rows: touched.has_moved_rows });
    let mut changed = Changed(vec![BTreeMap::new(); book.pages.len()]);
    edited.iter().for_each(|page| touched.cells.iter().for_each(|at| changed.add(*page, *at)));
    let mut waiting = Vec::new();
    for (page, sheet) in book.pages.iter().enumerate() {
        let formulas =
            sheet.cells.iter().enumerate().filter_map(|(index, cell)| Some((index, cell.at, cell.formula.as_deref()?)));
        waiting.extend(formulas.map(|(index, at, formula)| Dependent {
            page,
            index,
            inputs: tracer.inputs(formula, page, at, 0),
        }));
    }
    let has_shrunk = |page: usize, area: &Area| {
        Some(page) == edited && area.is_range && touched.seams.range(area.rows()).next().is_some()
    };
    let mut found = Vec::new();
    loop {
        let count = found.len();
        waiting.retain(|Dependent { page, index, inputs }| {
            let at = book.pages[*page].cells[*index].at;
            let is_stale = changed.has_any(*page, &Area::between(at, at))
                || inputs.as_ref().is_none_or(|all| {
                    all.iter().any(|(page, area)| changed.has_any(*page, area) || has_shrunk(*page, area))
                });
            if is_stale {
                let filled = arrays[*page].get(&at).copied().unwrap_or(Area::between(at, at));
                for index in book.pages[*page]
                    .rows_of(&filled)
                    .filter(|index| filled.contains(book.pages[*page].cells[*index].at))
                {
                    changed.add(*page, book.pages[*page].cells[index].at);
                    found.push((*page, index));
                }
            }
            !is_stale
        });
        if found.len() == count {
            return found;
        }
        // A chain of formulas may run either way.
        waiting.reverse();
    }
}

fn store(cell: Element, result: Option<&Value>, splices: &mut Splices) {
    let (kind, text) = match result {
        Some(Value::Number(number)) => (None, Some(number.to_string())),
        Some(Value::Text(text)) => (Some("str"), Some(escaped(text))),
        Some(Value::Bool(truth)) => (Some("b"), Some(u8::from(*truth).to_string())),
        Some(Value::Error(error)) => (Some("e"), Some(error.clone())),
        Some(Value::Empty) | None => (None, None),
    };
    match kind {
        Some(kind) => splices.set_attribute(cell, "t", kind),
        None => splices.remove_attribute(cell, "t"),
    }
    let prefix = cell.prefix();
    let new = text.map(|text| format!("<{prefix}v>{text}</{prefix}v>")).unwrap_or_default();
    match cell.child("v").or(cell.child("is")) {
        Some(old) => splices.replace(old, new),
        None => splices.insert(cell.child("f").map_or(cell.content_span().start, |formula| formula.span().end), new),
    }
}

/// Has Excel compute every formula when it opens the workbook.
fn compute_on_load(xml: &Xml, splices: &mut Splices) -> Result<()> {
    let workbook = xml.root();
    let new = format!("<{}calcPr fullCalcOnLoad=\"1\"/>", workbook.prefix());
    match (workbook.child("calcPr"), workbook.children().find(|child| AFTER_SETTINGS.contains(&child.name()))) {
        (Some(settings), _) if settings.is_set("fullCalcOnLoad") => {}
        (Some(settings), _) => splices.set_attribute(settings, "fullCalcOnLoad", 1),
        (None, Some(next)) => splices.insert(next.span().start, new),
        (None, None) => splices.append(workbook, &new),
    }
    Ok(())
}

/// Returns the formulas that are left with no result, each as `Sheet!A1`. `was_uncomputed` is for a workbook that
/// stored a placeholder for every result, none of which may stay beside real ones.
pub(super) fn renew(parts: &mut Parts, touched: &Touched, was_uncomputed: bool) -> Result<Vec<String>> {
    let mut book = Book::read(&parts.pack()?)?;
    let part_of = |parts: &Parts, name: &str| {
        parts.sheets.iter().find(|(own, _)| own == name).map(|(_, part)| part.clone()).unwrap_or_default()
    };
    let mut arrays = Arrays::new();
    for page in &book.pages {
        let has_formulas = page.cells.iter().any(|cell| cell.formula.is_some());
        let part = part_of(parts, &page.name);
        let xml = has_formulas.then(|| parts.xml(&part)).transpose()?;
        let formulas = xml.iter().flat_map(sheet_data).flat_map(cells::formulas);
        let own = formulas.filter(|(_, formula)| formula.attribute("t").is_some_and(|kind| kind == "array"));
        arrays.push(own.filter_map(|(at, formula)| Some((at, area_of(formula)?))).collect());
    }
    let mut stale = stale(&book, &arrays, touched);
    for (page, sheet) in
        book.pages.iter().enumerate().filter(|_| was_uncomputed && !stale.is_empty()).collect::<Vec<_>>()
    {
        stale.extend(
            (0..sheet.cells.len()).filter(|index| sheet.cells[*index].formula.is_some()).map(|index| (page, index)),
        );
    }
    stale.sort_unstable();
    stale.dedup();
    for (page, index) in &stale {
        let cell = &mut book.pages[*page].cells[*index];
        cell.value = Value::Empty;
        // An array is not computed here, and what it has filled is not known either.
        if cell.formula.is_none() || arrays[*page].contains_key(&cell.at) {
            cell.formula = Some("#N/A".into());
        }
    }
    let evaluator = Evaluator::new(&book);
    let mut unknown = Vec::new();
    for own in stale.chunk_by(|a, b| a.0 == b.0) {
        let page = &book.pages[own[0].0];
        let results: BTreeMap<_, _> =
            own.iter().map(|(number, index)| (page.cells[*index].at, evaluator.cell(*number, *index))).collect();
        unknown
            .extend(results.iter().filter(|(_, result)| result.is_none()).map(|(at, _)| format!("{}!{at}", page.name)));
        let part = part_of(parts, &page.name);
        parts.edit(&part, |xml, splices| {
            for (at, cell) in cells::rows(sheet_data(xml)?).flat_map(cells_of) {
                results.get(&at).inspect(|result| store(cell, result.as_ref(), splices));
            }
            Ok(())
        })?;
    }
    if !stale.is_empty() {
        let workbook = parts.workbook.clone();
        parts.edit(&workbook, compute_on_load)?;
    }
    Ok(unknown)
}
