//! anydoc's model as Markdown. Words get no emphasis and no escapes, so that a search or an edit finds them as they are.

use std::collections::HashMap;

use anydoc::model::{Block, CellSlot, Document, Inline, LinkTarget, List, Table, TableKind, checkbox_text};
use anydoc::{ConvertError, Format};

use crate::error::{Error, Result};
use crate::text::{MERGED_ABOVE, MERGED_LEFT, is_own_address};

pub(super) struct Writer<'a> {
    document: &'a Document,
    note_numbers: HashMap<&'a str, usize>,
}

impl<'a> Writer<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self { document, note_numbers: document.notes.iter().map(|note| note.id.as_str()).zip(1..).collect() }
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let notes = self.document.notes.iter().zip(1..);
        notes.map(|(note, number)| format!("[^{number}]: {}", self.blocks(&note.blocks, " ").trim()))
    }

    pub fn block(&self, block: &Block) -> String {
        match block {
            Block::Heading { level, content, .. } => match self.inlines(content).trim() {
                "" => String::new(),
                title => format!("{} {title}", "#".repeat(usize::from(*level).clamp(1, 6))),
            },
            Block::Paragraph(inlines) => self.inlines(inlines),
            Block::List(list) => self.list(list),
            Block::Table(table) => self.table(table),
            Block::BlockQuote(blocks) => self.blocks(blocks, "\n").lines().map(|line| format!("> {line}\n")).collect(),
            Block::CodeBlock { lang, text } => {
                format!("```{}\n{}\n```", lang.as_deref().unwrap_or(""), text.trim_end())
            }
            Block::Rule => "---".to_owned(),
            Block::Math(formula) => format!("$${formula}$$"),
        }
    }

    fn blocks(&self, blocks: &[Block], joint: &str) -> String {
        let texts = blocks.iter().map(|block| self.block(block).trim_end().to_owned());
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(joint)
    }

    fn inlines(&self, inlines: &[Inline]) -> String {
        inlines.iter().map(|inline| self.inline(inline)).collect()
    }

    fn inline(&self, inline: &Inline) -> String {
        match inline {
            Inline::Text { text, style } if style.strike && !text.trim().is_empty() => format!("~~{text}~~"),
            Inline::Text { text, .. } => text.clone(),
            Inline::Link { content, target } => match (self.inlines(content), target) {
                (text, LinkTarget::External(url)) if !text.trim().is_empty() && !is_own_address(&text, url) => {
                    format!("[{text}]({url})")
                }
                (text, _) => text,
            },
            Inline::Image { alt, .. } if alt.trim().is_empty() => "[picture]".to_owned(),
            Inline::Image { alt, .. } => format!("[picture: {}]", alt.split_whitespace().collect::<Vec<_>>().join(" ")),
            Inline::Anchor(_) => String::new(),
            Inline::NoteRef(id) => self.note_numbers.get(&**id).map_or(String::new(), |number| format!("[^{number}]")),
            Inline::LineBreak => "\n".to_owned(),
            Inline::Math(formula) => format!("${formula}$"),
            Inline::Checkbox(is_checked) => checkbox_text(*is_checked).to_owned(),
        }
    }

    fn list(&self, list: &List) -> String {
        let mut text = String::new();
        for (index, item) in list.items.iter().enumerate() {
            let counted = || list.marker.label(list.start.saturating_add(index as u64));
            let marker = item.marker_label.clone().unwrap_or_else(counted);
            text.extend([&marker, " ", &self.blocks(&item.blocks, "\n").replace('\n', "\n  "), "\n"]);
        }
        text
    }

    fn table(&self, table: &Table) -> String {
        let is_frame = table.kind == TableKind::Layout && table.is_single_cell();
        let cell = |row: usize, slot: &CellSlot| match slot {
            CellSlot::Origin(cell) => self.blocks(&cell.blocks, "\n\n"),
            CellSlot::Covered { origin_row, .. } => {
                if *origin_row == row { MERGED_LEFT } else { MERGED_ABOVE }.to_owned()
            }
        };
        let mut rows: Vec<Vec<_>> = table
            .grid
            .iter()
            .enumerate()
            .map(|(index, row)| row.iter().map(|slot| cell(index, slot)).collect())
            .collect();
        rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        if is_frame { rows.concat().concat() } else { crate::text::table(&rows) }
    }
}

pub(super) fn parse(bytes: &[u8], format: Format) -> Result<Document> {
    anydoc::to_document(bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => Error::Locked,
        ConvertError::ResourceLimit { detail, .. } => Error::TooLarge(detail),
        ConvertError::Malformed { detail, .. } => Error::damaged(detail),
        other => Error::damaged(other),
    })
}
