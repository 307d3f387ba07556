//! Making some blocks read as a new text does: paragraphs and rows are reworded, added and removed.

use super::labels::{self, is_a_joint};
use super::marks::{Parser, unfenced};
use super::model::{Block, Cell, LINE_JOINTS, Paragraph, Row, lines};
use super::read::members;
use super::reword::{reword, spans};
use super::write::{PAGE_BREAK, Writer, copied};
use crate::error::{Result, cannot};
use crate::markup::{self, Role, Span, Table};
use crate::xml::{Element, Splices};

pub(super) struct Reviser<'a, 'b> {
    pub writer: Writer<'a, 'b>,
    pub splices: Splices,
    /// Whether a block has come or gone, after which lists and notes count anew.
    pub is_renumbered: bool,
}

/// The lines of the new text that make one block.
struct Wanted {
    /// The index of the block that it was.
    old: Option<usize>,
    text: String,
    /// Whether an empty line comes before it.
    is_apart: bool,
}

/// The blocks of one body or cell, and the place among them where something is added.
#[derive(Clone, Copy)]
struct Place<'a, 'b> {
    blocks: &'b [Block<'a>],
    /// The block that it follows, and the one that follows it.
    before: Option<usize>,
    after: Option<usize>,
    depth: usize,
}

fn parsed(text: &str) -> Vec<Span> {
    spans(&Parser::beside("").letters(text))
}

fn wanted(blocks: &[Block], new: &[&str], depth: usize) -> Vec<Wanted> {
    let old: Vec<_> =
        lines(blocks, depth).into_iter().filter_map(|line| Some((unfenced(&line.text), line.block?))).collect();
    let new: Vec<_> = new.iter().map(|line| if is_a_joint(line) { "" } else { line }).collect();
    let texts: Vec<_> = old.iter().map(|(text, _)| if is_a_joint(text) { "" } else { text }).collect();
    let (mut all, mut gaps) = (Vec::<Wanted>::new(), 0);
    for (line, partner) in new.iter().zip(super::pairing::partners(&texts, &new)) {
        if line.is_empty() {
            gaps += 1;
            continue;
        }
        let block = partner.map(|partner| old[partner].1);
        let goes_on = |last: &&mut Wanted| match block {
            Some(_) => last.old == block,
            None => {
                let is_plain = |text: &str| {
                    labels::cells(text, depth).is_none()
                        && !matches!(labels::split(text).0, Role::Heading(_) | Role::Rule)
                };
                let is_in_code =
                    last.old.and_then(|old| blocks[old].paragraph()).is_some_and(|own| own.role == Role::Code);
                let is_a_list = matches!(labels::split(&last.text).0, Role::Item { .. });
                is_in_code && gaps == 0
                    || (gaps == 0
                        && depth == 0
                        && !is_a_list
                        && is_plain(&last.text)
                        && is_plain(line)
                        && labels::split(line).0 == Role::Body)
            }
        };
        match all.last_mut().filter(goes_on) {
            Some(last) => last.text.extend([&"\n".repeat(gaps + 1), *line]),
            None => all.push(Wanted { old: block, text: (*line).to_owned(), is_apart: gaps > 0 }),
        }
        gaps = 0;
    }
    // Lines that are put into the middle of a block belong to it.
    let mut joined = Vec::<Wanted>::new();
    let mut latest = None::<(usize, usize)>;
    for one in all {
        match latest.filter(|(old, _)| Some(*old) == one.old) {
            Some((_, at)) => {
                let rest: Vec<_> = joined.drain(at + 1..).chain([one]).collect();
                rest.iter()
                    .for_each(|more| joined[at].text.extend([if more.is_apart { "\n\n" } else { "\n" }, &more.text]));
            }
            None => {
                latest = one.old.map(|old| (old, joined.len())).or(latest);
                joined.push(one);
            }
        }
    }
    joined
}

impl<'a, 'b> Place<'a, 'b> {
    /// The paragraphs that have words, the nearest first.
    fn neighbours(self) -> impl Iterator<Item = &'b Paragraph<'a>> {
        let (above, below) = self.blocks.split_at(self.before.map_or(0, |before| before + 1));
        let shown = |block: &'b Block<'a>| block.paragraph().filter(|paragraph| !paragraph.text().is_empty());
        let (mut above, mut below) = (above.iter().rev().filter_map(shown), below.iter().filter_map(shown));
        [above.next(), below.next()].into_iter().flatten().chain(above).chain(below)
    }

    fn row(self, index: Option<usize>) -> Option<&'b Row<'a>> {
        if let Block::Row(row) = &self.blocks[index?] { Some(row) } else { None }
    }

    /// The paragraph whose look `text` takes, the role that it has, and its words without a label that Word adds.
    fn model(self, text: &str) -> (Option<&'b Paragraph<'a>>, Role, &str) {
        let (role, label, words) = labels::split(text);
        let pattern = labels::pattern(label);
        let is_typed_alike = |own: &&Paragraph| {
            own.label.is_empty() && labels::pattern(labels::split(&unfenced(&own.text())).1) == pattern
        };
        let with_role =
            |role: Role| self.neighbours().find(|own| own.role == role && (role != Role::Body || own.label.is_empty()));
        let adjacent = || [self.before, self.after].into_iter().filter_map(|index| self.blocks[index?].paragraph());
        // A list can have labels of its own, such as `Article 3`.
        let by_label = |own: &'b Paragraph<'a>| {
            let length = text.match_indices(' ').nth(own.label.matches(' ').count().checked_sub(1)?)?.0 + 1;
            let is_alike = matches!(own.role, Role::Item { .. })
                && own.label.contains(|letter: char| !letter.is_alphabetic() && letter != ' ')
                && labels::pattern(&text[..length]) == labels::pattern(&own.label);
            is_alike.then(|| (Some(own), own.role, &text[length..]))
        };
        match role {
            _ if let Some(found) = adjacent().find_map(by_label) => found,
            Role::Item { .. } if let Some(typed) = self.neighbours().take(2).find(is_typed_alike) => {
                (Some(typed), Role::Body, text)
            }
            Role::Item { number, .. }
                if let Some(found) =
                    self.neighbours().take(if number == Some(1) { 0 } else { usize::MAX }).find_map(by_label) =>
            {
                found
            }
            Role::Item { .. } if matches!(pattern.trim(), "-" | "1.") => (None, role, words),
            Role::Item { .. } | Role::Body => (with_role(Role::Body), Role::Body, text),
            Role::Heading(_) if let Some(own) = with_role(role).filter(|own| own.label.trim().contains(' ')) => {
                (Some(own), role, labels::after_marker(words))
            }
            _ => (with_role(role), role, words),
        }
    }
}

impl<'a> Reviser<'a, '_> {
    /// `place` is where it stands.
    fn paragraph(&mut self, paragraph: &Paragraph, text: &str, place: Place) -> Result<()> {
        let (role, label, words) = labels::split(text);
        let was_typed = paragraph.label.is_empty()
            && (!matches!(role, Role::Heading(_) | Role::Item { .. })
                || labels::split(&unfenced(&paragraph.text())).0 != Role::Body);
        let words = match text.strip_prefix(&paragraph.label) {
            Some(words) if !paragraph.label.is_empty() || was_typed || paragraph.role == Role::Code => words,
            _ if !label.is_empty() && labels::pattern(label) == labels::pattern(&paragraph.label) => words,
            _ if paragraph.role == role && matches!(role, Role::Heading(_)) => labels::after_marker(words),
            _ if paragraph.role == Role::Body && !paragraph.label.is_empty() => {
                cannot!("the label {:?} cannot be changed", paragraph.label.trim())
            }
            _ => {
                let (model, role, words) = place.model(text);
                let properties = model.map_or_else(
                    || self.writer.paragraph_properties(role, None, Vec::new()),
                    |model| copied(model.properties()),
                );
                match (paragraph.properties(), paragraph.element.children().next()) {
                    _ if role == paragraph.role && role == Role::Body => {}
                    (Some(own), _) if own.child("sectPr").is_some() => {
                        cannot!("this paragraph ends a section, and keeps its style: {words:.80}")
                    }
                    (Some(own), _) => self.splices.replace(own, properties),
                    (None, first) => {
                        first.into_iter().for_each(|first| self.splices.insert(first.span().start, properties.clone()))
                    }
                }
                self.is_renumbered = true;
                words
            }
        };
        reword(paragraph, words, None, &mut self.writer, &mut self.splices)
    }

    /// `above` is the cell over it.
    fn cell(&mut self, blocks: &[Block<'a>], text: &str, above: Option<&Cell>, depth: usize) -> Result<()> {
        let new: Vec<_> = text.split(LINE_JOINTS[depth.min(1)]).map(str::trim).collect();
        let shown = lines(blocks, depth + 1);
        let Some(first) = blocks.first().and_then(Block::paragraph).filter(|_| shown.is_empty() || text.is_empty())
        else {
            return self.blocks(blocks, &new, depth + 1);
        };
        // An empty cell keeps its paragraph, and with it the look of what is typed there.
        let model = if let Some(Cell::Own(blocks)) = above { blocks.first().and_then(Block::paragraph) } else { None };
        let base = first.element.child("r").or(model.and_then(Paragraph::usual_run)).and_then(|run| run.child("rPr"));
        reword(first, &new.join("\n"), base, &mut self.writer, &mut self.splices)?;
        blocks.iter().skip(1).filter(|_| !shown.is_empty()).try_for_each(|block| self.remove(block))
    }

    fn row(&mut self, row: &Row<'a>, text: &str, above: Option<&Row>, depth: usize) -> Result<()> {
        let cells = labels::cells(text, depth).unwrap_or_default();
        if cells.len() < row.cells.len()
            || cells[row.cells.len()..].iter().any(|cell| !cell.is_empty())
            || cells.len() > row.heads.unwrap_or(0).max(row.cells.len())
        {
            cannot!(
                "this row must keep its {} cells, since a table's columns cannot be changed: {text:.120}",
                row.cells.len()
            );
        }
        for (column, (cell, text)) in row.cells.iter().zip(&cells).enumerate() {
            match cell {
                _ if labels::cells(&format!("|{}|", unfenced(&cell.text(0))), 0)
                    .is_some_and(|old| old == [text.clone()]) => {}
                Cell::Own(blocks) => self.cell(
                    blocks,
                    text,
                    above.filter(|above| above.heads.is_none()).and_then(|above| above.cells.get(column)),
                    depth,
                )?,
                Cell::Covered(_) => {
                    cannot!("cell {} of this row is merged with another, which has the text: {text:.80}", column + 1)
                }
            }
        }
        Ok(())
    }

    fn row_like(&mut self, model: &Row, cells: &[String], depth: usize) -> Result<String> {
        if cells.len() > model.cells.len() {
            cannot!("a new row can have {} cells, like its neighbour: {:.120}", model.cells.len(), cells.join(" | "));
        }
        let (mut elements, mut xml) = (members(model.element, "tc").into_iter(), copied(model.element.child("trPr")));
        for (column, cell) in model.cells.iter().enumerate() {
            let is_own = matches!(cell, Cell::Own(..) | Cell::Covered(crate::text::MERGED_ABOVE));
            let Some(element) = is_own.then(|| elements.next()).flatten() else { continue };
            let first = if let Cell::Own(blocks) = cell { blocks.first().and_then(Block::paragraph) } else { None };
            let lines = cells.get(column).map_or("", String::as_str).split(LINE_JOINTS[depth.min(1)]);
            let paragraph = |line: &str| match first {
                Some(model) => self
                    .writer
                    .paragraph_like(model, &parsed(line.trim().strip_prefix(&model.label).unwrap_or(line.trim()))),
                None => self.writer.paragraph(Role::Body, &parsed(line.trim()), None, false),
            };
            xml +=
                &format!("<w:tc>{}{}</w:tc>", copied(element.child("tcPr")), lines.map(paragraph).collect::<String>());
        }
        Ok(format!("<w:tr>{xml}</w:tr>"))
    }

    /// The table that `row` is in, or else the block's own element.
    fn outermost(&self, block: &Block<'a>) -> Option<Element<'a>> {
        let element = block.element()?;
        let holds = |table: &Element| matches!(block, Block::Row(_)) && table.span().contains(&element.span().start);
        self.writer.part.xml.root().find("tbl").filter(holds).last().or(Some(element))
    }

    fn add_rows(&mut self, rows: &[Vec<String>], is_apart: bool, place: Place<'a, '_>) -> Result<Option<String>> {
        let (before, after) = (place.row(place.before), place.row(place.after));
        let inner = after.filter(|after| after.heads.is_none());
        // The look of a header is not that of a row below it.
        let (model, at) = match (before.filter(|before| !is_apart || inner.is_some() || before.heads.is_some()), after)
        {
            (Some(before), _) => {
                (inner.filter(|_| before.heads.is_some()).unwrap_or(before), before.element.span().end)
            }
            (None, Some(after)) => (after, after.element.span().start),
            (None, None) => {
                let width = rows.iter().map(Vec::len).max().unwrap_or(0);
                let cell = |row: &Vec<String>, column: usize| {
                    parsed(&row.get(column).map_or("", String::as_str).replace(LINE_JOINTS[0], "\n"))
                };
                let rows = rows.iter().map(|row| (0..width).map(|column| cell(row, column)).collect()).collect();
                let table = self.writer.table(&Table { columns: vec![markup::Align::Start; width], rows });
                return Ok(Some(format!("{}{table}<w:p/>", if before.is_some() { "<w:p/>" } else { "" })));
            }
        };
        let xml = rows.iter().map(|cells| self.row_like(model, cells, place.depth)).collect::<Result<String>>()?;
        self.splices.insert(at, xml);
        Ok(None)
    }

    fn add(&mut self, new: &[Wanted], place: Place<'a, '_>) -> Result<()> {
        let cells = |one: &Wanted| labels::cells(&one.text, place.depth);
        let (mut xml, mut list) = (String::new(), None);
        for group in new.chunk_by(|a, b| cells(a).is_some() && cells(b).is_some()) {
            if let Some(rows) = group.iter().map(cells).collect::<Option<Vec<_>>>() {
                let place = Place { before: place.before.filter(|_| xml.is_empty()), ..place };
                xml.extend(self.add_rows(&rows, group[0].is_apart, place)?);
                continue;
            }
            let (model, role, words) = place.model(&group[0].text);
            list = match role {
                Role::Item { depth, number: Some(number) } if model.is_none() => list
                    .filter(|(own, _)| *own == depth)
                    .or_else(|| Some((depth, self.writer.assets.list(depth, Some(number))))),
                _ => None,
            };
            xml += &match model {
                Some(model) => self.writer.paragraph_like(model, &parsed(words)),
                None => self.writer.paragraph(role, &parsed(words), list.map(|(_, id)| id), false),
            };
        }
        self.is_renumbered = true;
        if xml.is_empty() {
            return Ok(());
        }
        let above = place.blocks[..place.before.map_or(0, |before| before + 1)]
            .iter()
            .rev()
            .find_map(|block| self.outermost(block));
        let below = || place.blocks[place.after.unwrap_or(0)..].iter().find_map(|block| self.outermost(block));
        let Some(at) = above.map(|element| element.span().end).or_else(|| Some(below()?.span().start)) else {
            cannot!("it has no paragraph to add beside")
        };
        if place.row(place.before).is_some() && place.row(place.after).is_some_and(|row| row.heads.is_none()) {
            cannot!("a paragraph cannot stand between two rows of a table: {:.80}", new[0].text);
        }
        self.splices.insert(at, xml);
        Ok(())
    }

    fn remove(&mut self, block: &Block) -> Result<()> {
        let Some(element) = block.element() else {
            cannot!("the text of a chart, a diagram or an inserted file cannot be changed")
        };
        let marks = |kind: &str| {
            element.find("fldChar").filter(|mark| mark.attribute("fldCharType").is_some_and(|own| own == kind)).count()
        };
        if marks("begin") != marks("end") {
            cannot!("this is a part of a field that Word fills in, and cannot be removed: {:.80}", element.words());
        }
        // The end of a section holds its margins and headers, and other places can refer to a bookmark.
        let section =
            element.child("pPr").filter(|properties| properties.child("sectPr").is_some()).map_or("", Element::source);
        let breaks_a_page = element.name() == "p"
            && element.find("br").any(|own| own.attribute("type").is_some_and(|kind| kind == "page"));
        let kept = [section, if breaks_a_page { PAGE_BREAK } else { "" }].concat();
        let bookmarks: String =
            element.all().filter(|own| own.name().starts_with("bookmark")).map(Element::source).collect();
        self.splices.replace(element, bookmarks + &if kept.is_empty() { kept } else { element.around(&kept) });
        self.is_renumbered = true;
        Ok(())
    }

    /// `depth` is how many tables the blocks are inside.
    pub fn blocks(&mut self, blocks: &[Block<'a>], new: &[&str], depth: usize) -> Result<()> {
        let mut old = std::collections::BTreeMap::<usize, Vec<String>>::new();
        lines(blocks, depth)
            .into_iter()
            .filter_map(|line| Some((line.block?, unfenced(&line.text))))
            .for_each(|(block, text)| old.entry(block).or_default().push(text));
        let wanted = wanted(blocks, new, depth);
        let mut place = Place { blocks, before: None, after: None, depth };
        let mut groups = wanted.chunk_by(|a, b| a.old.is_none() && b.old.is_none()).peekable();
        while let Some(group) = groups.next() {
            place.after = groups.peek().and_then(|next| next[0].old);
            let Wanted { old: Some(index), text, .. } = &group[0] else {
                self.add(group, place)?;
                continue;
            };
            let filled = |line: &&str| !is_a_joint(line);
            let is_same = old.remove(index).is_some_and(|lines| {
                lines.iter().map(String::as_str).filter(filled).eq(text.split('\n').filter(filled))
            });
            match &blocks[*index] {
                _ if is_same => {}
                Block::Paragraph(paragraph) => self.paragraph(paragraph, text, place)?,
                Block::Row(row) => self.row(row, text, place.row(index.checked_sub(1)), depth)?,
                fixed @ Block::Fixed(_) => self.remove(fixed)?,
            }
            place.before = Some(*index);
        }
        old.into_iter()
            .filter(|(_, lines)| !lines.iter().all(|line| is_a_joint(line)))
            .try_for_each(|(index, _)| self.remove(&blocks[index]))
    }
}
