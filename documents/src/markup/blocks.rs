//! The paragraphs and tables that a new document is made of.

use std::rc::Rc;

use crate::error::{Result, cannot};

/// How some letters are set.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Look {
    pub is_bold: bool,
    pub is_italic: bool,
    pub is_code: bool,
    pub is_struck: bool,
    pub is_raised: bool,
    pub is_hidden: bool,
    pub link: Option<Rc<str>>,
}

pub(crate) type Span = (String, Look);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    Body,
    /// From 1.
    Heading(u8),
    /// `depth` is from 0. A bullet has no number.
    Item {
        depth: u8,
        number: Option<u32>,
    },
    /// A later paragraph of an item at this depth.
    InItem(u8),
    Quote,
    Code,
    Rule,
    PageBreak,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Align {
    Start,
    Centre,
    End,
}

pub(crate) struct Table {
    pub columns: Vec<Align>,
    /// The first is the header. Each has a cell for each column.
    pub rows: Vec<Vec<Vec<Span>>>,
}

pub(crate) enum Block {
    Paragraph(Role, Vec<Span>),
    Table(Table),
}

pub(crate) fn plain(spans: &[Span]) -> String {
    spans.iter().map(|(text, _)| text.as_str()).collect()
}

/// Neither XML nor a font has these.
pub(crate) fn check_letters(text: &str) -> Result<()> {
    let is_barred = |letter: &char| {
        (letter.is_control() && !"\t\n\r".contains(*letter)) || ('\u{fffe}'..='\u{ffff}').contains(letter)
    };
    match text.chars().find(is_barred) {
        Some(letter) => cannot!("a document cannot hold the control character U+{:04X}", u32::from(letter)),
        None => Ok(()),
    }
}

/// The length of the raised text with which `text` begins, as in `10^6`, if it is that after a caret.
pub(crate) fn power_length(text: &str) -> Option<usize> {
    let digits = text.strip_prefix(['-', '−']).unwrap_or(text);
    let count = digits.bytes().take_while(u8::is_ascii_digit).count();
    (count > 0).then_some(text.len() - digits.len() + count)
}

/// The first heading.
pub(crate) fn title(blocks: &[Block]) -> Option<String> {
    blocks
        .iter()
        .find_map(|block| if let Block::Paragraph(Role::Heading(_), spans) = block { Some(plain(spans)) } else { None })
}

/// `needs` has the width of each column's longest word, and that of its longest line. Columns whose text is short get all that it needs, and the others share the rest.
pub(crate) fn column_widths(needs: &[(f32, f32)], room: f32) -> Vec<f32> {
    let total = |widths: &[f32]| widths.iter().sum::<f32>();
    let capped = |cap: f32, keeps_words: bool| {
        needs.iter().map(|(least, most)| most.min(cap).max(if keeps_words { *least } else { 0.0 })).collect::<Vec<_>>()
    };
    let keeps_words = total(&capped(0.0, true)) <= room;
    let mut caps = (0..=room as u32).rev().map(|cap| capped(cap as f32, keeps_words));
    let widths = caps.find(|widths| total(widths) <= room).unwrap_or_default();
    widths.iter().map(|width| width * room / total(&widths)).collect()
}
