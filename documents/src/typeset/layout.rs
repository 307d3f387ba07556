//! Placing paragraphs and tables on A4 pages. Lengths are in points, from the top left.

use super::paragraph::{Piece, Shaper, width_of};
use crate::error::{Result, cannot};
use crate::markup::{Align, Block, Look, Role, Span, Table, column_widths};

pub(super) const PAGE: (f32, f32) = (595.28, 841.89);
const MARGIN: f32 = 68.0;
const WIDTH: f32 = PAGE.0 - 2.0 * MARGIN;
const BODY_SIZE: f32 = 10.5;
const HEADING_SIZES: [f32; 4] = [20.0, 15.5, 12.8, 11.0];
/// The first that lets the words fit is taken.
const TABLE_SIZES: [f32; 4] = [10.0, 8.5, 7.0, 6.0];
const SMALL_SIZE: f32 = 9.0;
const LEADING: f32 = 1.4;
const GAP: f32 = 8.0;
const INDENT: f32 = 20.0;
/// Around a cell's text, in ems.
const PADDING: (f32, f32) = (0.65, 0.4);
/// A row of more lines may be divided between pages.
const MAX_WHOLE_ROW: usize = 20;

pub(super) type Colour = [f32; 3];
const INK: Colour = [0.1, 0.1, 0.1];
const DARK_BLUE: Colour = [0.12, 0.22, 0.39];
const GREY: Colour = [0.38, 0.38, 0.38];
const RULE: Colour = [0.75, 0.77, 0.8];
const SHADE: Colour = [0.93, 0.95, 0.97];

#[derive(Clone)]
pub(super) enum Mark {
    /// `y` is its baseline.
    Text {
        x: f32,
        y: f32,
        pieces: Vec<Piece>,
        colour: Colour,
    },
    Fill {
        x: f32,
        y: f32,
        width: f32,
        height: f32,
        colour: Colour,
    },
}

/// A slice across the page that is never divided, such as one line.
#[derive(Clone, Default)]
struct Strip {
    /// It is dropped at the top of a page.
    space_before: f32,
    height: f32,
    marks: Vec<Mark>,
    keeps_with_next: bool,
    ends_page: bool,
    /// The strips that come before it again if it opens a page.
    header: std::ops::Range<usize>,
}

struct Flow<'a> {
    shaper: &'a mut Shaper,
    strips: Vec<Strip>,
}

/// `pieces` as a line in the box that begins at `x`.
fn line(pieces: Vec<Piece>, (x, width): (f32, f32), y: f32, align: Align, colour: Colour) -> Mark {
    let share = match align {
        Align::Start => 0.0,
        Align::Centre => 0.5,
        Align::End => 1.0,
    };
    Mark::Text { x: x + share * (width - width_of(&pieces)), y, pieces, colour }
}

impl Flow<'_> {
    fn paragraph(&mut self, role: Role, spans: &[Span], previous: Option<Role>) -> Result<()> {
        let follows_an_item = matches!(previous, Some(Role::Item { .. }));
        let (mut size, mut look, mut colour, mut indent, mut space) = (BODY_SIZE, Look::default(), INK, 0.0, GAP);
        match role {
            Role::Heading(level) => {
                size = HEADING_SIZES[usize::from(level - 1).min(HEADING_SIZES.len() - 1)];
                (look.is_bold, colour, space) = (true, DARK_BLUE, size);
            }
            Role::Item { depth, .. } => {
                (indent, space) = (INDENT * f32::from(depth + 1), if follows_an_item { 2.0 } else { GAP })
            }
            Role::InItem(depth) => indent = INDENT * f32::from(depth + 1),
            Role::Quote => (look.is_italic, colour, indent) = (true, GREY, INDENT),
            Role::Code => (look.is_code, size, indent) = (true, SMALL_SIZE, GAP),
            Role::Rule => {
                let marks = vec![Mark::Fill { x: MARGIN, y: GAP / 2.0, width: WIDTH, height: 0.6, colour: RULE }];
                self.strips.push(Strip { space_before: GAP, height: GAP, marks, ..Strip::default() });
                return Ok(());
            }
            Role::PageBreak => {
                self.strips.push(Strip { ends_page: true, ..Strip::default() });
                return Ok(());
            }
            Role::Body => {}
        }
        if matches!(previous, Some(Role::Heading(_))) {
            space *= 0.6;
        }
        let paragraph = self.shaper.paragraph(spans, size, &look)?;
        let mut marker = Vec::new();
        if let Role::Item { number, .. } = role {
            let text = match (number, paragraph.is_right_to_left) {
                (None, _) => "•".to_owned(),
                (Some(number), false) => format!("{number}."),
                (Some(number), true) => format!(".{number}"),
            };
            let shaped = self.shaper.paragraph(&[(text, Look::default())], size, &look)?;
            marker = self.shaper.lines(&shaped, WIDTH)?.concat();
        }
        let (marker_x, indent) = (indent - INDENT + 4.0, indent.max(indent - INDENT + 8.0 + width_of(&marker)));
        let mirrored =
            |x: f32, width: f32| (MARGIN + if paragraph.is_right_to_left { WIDTH - x - width } else { x }, width);
        let align = if paragraph.is_right_to_left { Align::End } else { Align::Start };
        let lines = self.shaper.lines(&paragraph, WIDTH - indent)?;
        let (count, height) = (lines.len(), size * if size > HEADING_SIZES[3] { 1.25 } else { LEADING });
        for (index, pieces) in lines.into_iter().enumerate() {
            let mut marks = match role {
                Role::Quote => vec![Mark::Fill { x: mirrored(6.0, 2.0).0, y: 0.0, width: 2.0, height, colour: RULE }],
                Role::Code => vec![Mark::Fill { x: MARGIN, y: 0.0, width: WIDTH, height: height + 0.5, colour: SHADE }],
                _ => Vec::new(),
            };
            marks.push(line(std::mem::take(&mut marker), mirrored(marker_x, INDENT), size, align, colour));
            marks.push(line(pieces, mirrored(indent, WIDTH - indent), size, align, colour));
            // No page ends in a heading, or parts one line from its paragraph.
            let keeps_with_next = matches!(role, Role::Heading(_)) || (count > 1 && (index == 0 || index == count - 2));
            self.strips.push(Strip {
                space_before: if index == 0 { space } else { 0.0 },
                height,
                marks,
                keeps_with_next,
                ..Strip::default()
            });
        }
        Ok(())
    }

    fn table(&mut self, table: &Table) -> Result<()> {
        let (mut size, mut cells, mut needs) = (0.0, Vec::new(), Vec::new());
        for candidate in TABLE_SIZES {
            (size, cells, needs) = (candidate, Vec::new(), vec![(0.0f32, 0.0f32); table.columns.len()]);
            for (index, row) in table.rows.iter().enumerate() {
                let look = Look { is_bold: index == 0, ..Look::default() };
                let row =
                    row.iter().map(|spans| self.shaper.paragraph(spans, size, &look)).collect::<Result<Vec<_>>>()?;
                for (cell, (least, most)) in row.iter().zip(&mut needs) {
                    let (word, whole) = cell.widths();
                    // A long address is broken, and does not shrink the table.
                    (*least, *most) = (
                        least.max(word.min(WIDTH / 3.0) + 2.0 * PADDING.0 * size),
                        most.max(whole + 2.0 * PADDING.0 * size),
                    );
                }
                cells.push(row);
            }
            if needs.iter().map(|(least, _)| least).sum::<f32>() <= WIDTH {
                break;
            }
        }
        if needs.iter().map(|(least, _)| least.min(8.0 * size)).sum::<f32>() > WIDTH {
            cannot!("a table of {} columns is too wide for a page. Divide it, or write an .xlsx file", needs.len());
        }
        let (widths, (side, top)) = (column_widths(&needs, WIDTH), (PADDING.0 * size, PADDING.1 * size));
        let is_right_to_left = cells.first().and_then(|row| row.first()).is_some_and(|cell| cell.is_right_to_left);
        let (first, mut header) = (self.strips.len(), 0..0);
        for (index, row) in cells.iter().enumerate() {
            let (mut lines, mut x) = (Vec::<Vec<Mark>>::new(), 0.0);
            for ((cell, width), align) in row.iter().zip(&widths).zip(&table.columns) {
                let left = MARGIN + side + if is_right_to_left { WIDTH - x - width } else { x };
                let align = if is_right_to_left && *align == Align::Start { Align::End } else { *align };
                for (number, pieces) in self.shaper.lines(cell, width - 2.0 * side)?.into_iter().enumerate() {
                    lines.resize(lines.len().max(number + 1), Vec::new());
                    lines[number].push(line(
                        pieces,
                        (left, width - 2.0 * side),
                        size + if number == 0 { top } else { 0.0 },
                        align,
                        INK,
                    ));
                }
                x += width;
            }
            let count = lines.len();
            for (number, mut marks) in lines.into_iter().enumerate() {
                let is_last = number + 1 == count;
                let height = 1.3 * size + top * f32::from(u8::from(number == 0) + u8::from(is_last));
                marks.splice(
                    0..0,
                    (index == 0).then_some(Mark::Fill {
                        x: MARGIN,
                        y: 0.0,
                        width: WIDTH,
                        height: height + 0.3,
                        colour: SHADE,
                    }),
                );
                marks.extend(is_last.then_some(Mark::Fill {
                    x: MARGIN,
                    y: height,
                    width: WIDTH,
                    height: 0.5,
                    colour: if index == 0 { DARK_BLUE } else { RULE },
                }));
                let (space_before, keeps_with_next) = (
                    if self.strips.len() == first { 1.5 * GAP } else { 0.0 },
                    count <= MAX_WHOLE_ROW && (index == 0 || !is_last),
                );
                self.strips.push(Strip {
                    space_before,
                    height,
                    marks,
                    keeps_with_next,
                    ends_page: false,
                    header: header.clone(),
                });
            }
            if index == 0 && count <= MAX_WHOLE_ROW {
                header = first..self.strips.len();
            }
        }
        self.strips.last_mut().into_iter().for_each(|last| last.height += GAP);
        Ok(())
    }
}

/// Each page's marks. There is at least one page, and where there are more they are numbered.
pub(super) fn pages(blocks: &[Block], shaper: &mut Shaper) -> Result<Vec<Vec<Mark>>> {
    let (mut flow, mut previous) = (Flow { shaper, strips: Vec::new() }, None);
    for block in blocks {
        previous = match block {
            Block::Paragraph(role, spans) => flow.paragraph(*role, spans, previous).map(|()| Some(*role))?,
            Block::Table(table) => flow.table(table).map(|()| None)?,
        };
    }
    let (Flow { shaper, strips }, bottom) = (flow, PAGE.1 - MARGIN);
    let (mut pages, mut page, mut y) = (Vec::new(), Vec::new(), MARGIN);
    let place = |strip: &Strip, page: &mut Vec<Mark>, y: &mut f32| {
        *y += if *y > MARGIN { strip.space_before } else { 0.0 };
        page.extend(strip.marks.iter().cloned().map(|mut mark| {
            let (Mark::Text { y: own, .. } | Mark::Fill { y: own, .. }) = &mut mark;
            *own += *y;
            mark
        }));
        *y += strip.height;
    };
    for group in strips.split_inclusive(|strip| !strip.keeps_with_next) {
        let whole: f32 = group.iter().map(|strip| strip.space_before + strip.height).sum();
        for (index, strip) in group.iter().enumerate() {
            let needed = if index == 0 && whole < PAGE.1 / 2.0 { whole } else { strip.space_before + strip.height };
            if y + needed > bottom {
                pages.push(std::mem::take(&mut page));
                y = MARGIN;
                strips[strip.header.clone()].iter().for_each(|strip| place(strip, &mut page, &mut y));
            }
            place(strip, &mut page, &mut y);
            if strip.ends_page && y > MARGIN {
                y = bottom;
            }
        }
    }
    pages.push(page);
    let count = pages.len();
    for (page, number) in pages.iter_mut().zip(1..).filter(|_| count > 1) {
        let shaped =
            shaper.paragraph(&[(format!("{number} / {count}"), Look::default())], SMALL_SIZE, &Look::default())?;
        page.push(line(
            shaper.lines(&shaped, WIDTH)?.concat(),
            (MARGIN, WIDTH),
            PAGE.1 - MARGIN / 2.0,
            Align::Centre,
            GREY,
        ));
    }
    Ok(pages)
}
