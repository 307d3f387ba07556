//! A Word file as it is read: paragraphs and rows, each with its place in the XML, and the lines that show them.

use super::marks::{self, FENCE, fenced};
use super::piece::Piece;
use crate::markup::{Look, Role};
use crate::xml::Element;

/// What parts a cell's lines and a row's cells, in a table and in a table within that.
pub(super) const LINE_JOINTS: [&str; 2] = ["<br>", " ¶ "];
pub(super) const CELL_JOINTS: [char; 2] = ['|', '¦'];

pub(super) struct Paragraph<'a> {
    pub element: Element<'a>,
    pub role: Role,
    /// What a read puts before its words, such as `## ` or `  1. `.
    pub label: String,
    pub pieces: Vec<Piece<'a>>,
}

pub(super) enum Cell<'a> {
    Own(Vec<Block<'a>>),
    /// A merged cell covers it, or the row skips it. It shows this.
    Covered(&'static str),
}

pub(super) struct Row<'a> {
    pub element: Element<'a>,
    pub cells: Vec<Cell<'a>>,
    /// For a table's first row, the length of its longest.
    pub heads: Option<usize>,
}

pub(super) enum Block<'a> {
    Paragraph(Paragraph<'a>),
    Row(Row<'a>),
    /// Text that lies in another part, such as a chart's values.
    Fixed(String),
}

pub(super) struct Line {
    /// With its marks fenced.
    pub text: String,
    /// The index of the block that it shows, unless it only parts two.
    pub block: Option<usize>,
}

impl<'a> Paragraph<'a> {
    /// Its letters and the piece of each, without the blanks at its end and the line breaks at its start.
    pub fn letters(&self) -> Vec<(char, &Piece<'a>, usize)> {
        let all = self
            .pieces
            .iter()
            .flat_map(|piece| piece.text.chars().zip(0..).map(move |(letter, index)| (letter, piece, index)));
        let mut letters: Vec<_> = all.skip_while(|(letter, ..)| *letter == '\n').collect();
        letters.truncate(letters.iter().rposition(|(letter, ..)| !letter.is_whitespace()).map_or(0, |last| last + 1));
        letters
    }

    /// Without its label.
    pub fn text(&self) -> String {
        marks::written(&self.letters())
    }

    pub fn properties(&self) -> Option<Element<'a>> {
        self.element.child("pPr")
    }

    /// The run with most of its words.
    pub fn usual_run(&self) -> Option<Element<'a>> {
        let plain = self.pieces.iter().filter(|piece| piece.look == Look::default());
        plain
            .filter_map(|piece| Some((piece.text.len(), piece.origin.filter(|origin| !origin.is_symbolic)?.run)))
            .max_by_key(|(length, _)| *length)
            .map(|(_, run)| run)
    }
}

impl<'a> Block<'a> {
    pub fn paragraph(&self) -> Option<&Paragraph<'a>> {
        if let Self::Paragraph(paragraph) = self { Some(paragraph) } else { None }
    }

    pub fn element(&self) -> Option<Element<'a>> {
        match self {
            Self::Paragraph(Paragraph { element, .. }) | Self::Row(Row { element, .. }) => Some(*element),
            Self::Fixed(_) => None,
        }
    }

    fn role(&self) -> Option<Role> {
        self.paragraph().map(|paragraph| paragraph.role)
    }
}

impl Cell<'_> {
    /// `depth` is that of its table, from 0.
    pub fn text(&self, depth: usize) -> String {
        match self {
            Self::Covered(mark) => fenced(mark),
            Self::Own(blocks) => {
                let texts: Vec<_> = lines(blocks, depth + 1).into_iter().map(|line| line.text).collect();
                let text = texts.join(&fenced(LINE_JOINTS[depth.min(1)]));
                if depth == 0 { text.replace('|', "\\|") } else { text }
            }
        }
    }
}

impl Row<'_> {
    fn text(&self, depth: usize) -> String {
        let joint = CELL_JOINTS[depth.min(1)];
        let cells = self.cells.iter().map(|cell| cell.text(depth)).chain(std::iter::repeat(String::new()));
        let cells: Vec<_> = cells.take(self.heads.unwrap_or(0).max(self.cells.len())).collect();
        [fenced(&format!("{joint} ")), cells.join(&fenced(&format!(" {joint} "))), fenced(&format!(" {joint}"))]
            .concat()
    }
}

/// `depth` is how many tables the blocks are inside. In one, no line is empty.
pub(super) fn lines(blocks: &[Block], depth: usize) -> Vec<Line> {
    let (mut lines, mut previous) = (Vec::new(), None::<&Block>);
    let between = |text: &str| (depth == 0).then(|| Line { text: fenced(text), block: None });
    for (index, block) in blocks.iter().enumerate() {
        let text = match block {
            Block::Paragraph(Paragraph { role: Role::Rule, .. }) => fenced("---"),
            Block::Paragraph(paragraph) => match paragraph.text() {
                text if text.is_empty() => continue,
                text => fenced(&paragraph.label) + &text,
            },
            Block::Row(row) => row.text(depth),
            Block::Fixed(text) => text.lines().map(fenced).collect::<Vec<_>>().join("\n"),
        };
        let (was_code, is_code) =
            (previous.and_then(Block::role) == Some(Role::Code), block.role() == Some(Role::Code));
        let goes_on = match (previous.map(Block::role), block) {
            (None, _) | (_, Block::Row(Row { heads: None, .. })) => true,
            (
                Some(Some(Role::Item { number: before, .. })),
                Block::Paragraph(Paragraph { role: Role::Item { number, depth }, .. }),
            ) => {
                before.is_some() == number.is_some()
                    || *depth > 0
                    || previous.and_then(Block::paragraph).is_some_and(|it| it.label.starts_with(' '))
            }
            _ => was_code && is_code,
        };
        let joints = [(was_code && !is_code, "```"), (!goes_on, ""), (is_code && !was_code, "```")];
        lines.extend(joints.into_iter().filter(|(is_needed, _)| *is_needed).filter_map(|(_, text)| between(text)));
        let own = text
            .split('\n')
            .map(|line| if depth == 0 { line } else { line.trim() })
            .filter(|line| depth == 0 || !line.trim_matches(FENCE).is_empty());
        lines.extend(own.map(|line| Line { text: line.to_owned(), block: Some(index) }));
        if let Block::Row(Row { heads: Some(width), .. }) = block {
            lines.extend(between(&("|---".repeat(*width) + "|")));
        }
        previous = Some(block);
    }
    lines.extend(between("```").filter(|_| previous.and_then(Block::role) == Some(Role::Code)));
    lines
}
