//! From Markdown to paragraphs and tables.

use std::ops::Range;

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};

use super::blocks::{Align, Block, Look, Role, Span, Table, check_letters, plain, power_length};
use crate::error::{Result, cannot};

const MAX_DEPTH: usize = 8;
/// These HTML tags are dropped, and their content stays.
const PLAIN_TAGS: [&str; 8] = ["center", "div", "font", "p", "small", "span", "sub", "u"];

/// The marks around the text at `span`, if they are meant as they stand: those of `20*30*40`, and a single tilde.
fn literal_marks(markdown: &str, span: Range<usize>) -> Option<&str> {
    let source = &markdown[span.clone()];
    let inner = source.trim_start_matches('*');
    let is_a_product = markdown[..span.start].ends_with(char::is_alphanumeric)
        && inner.starts_with(|first: char| first.is_ascii_digit());
    let length = if source.starts_with('~') {
        usize::from(!source.starts_with("~~"))
    } else {
        (source.len() - inner.len()) * usize::from(is_a_product)
    };
    (length > 0).then(|| &source[..length])
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Block>,
    spans: Vec<Span>,
    /// The innermost comes last.
    looks: Vec<Look>,
    /// For each open list, its next number.
    lists: Vec<Option<u32>>,
    quotes: usize,
    /// That of the next paragraph, if its place does not say it.
    role: Option<Role>,
    rows: Vec<Vec<Vec<Span>>>,
    alignments: Vec<Alignment>,
    /// Where the latest cell ends in the source.
    cell_end: usize,
}

impl Builder {
    fn look(&self) -> Look {
        self.looks.last().cloned().unwrap_or_default()
    }

    fn push(&mut self, text: &str, look: Look) {
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some((last, own)) if *own == look => last.push_str(text),
            _ => self.spans.push((text.to_owned(), look)),
        }
    }

    fn add_text(&mut self, mut text: &str) {
        let is_a_power =
            |text: &str| text.match_indices('^').find_map(|(at, _)| Some((at, power_length(&text[at + 1..])?)));
        while let Some((at, length)) = is_a_power(text)
            .filter(|(at, _)| self.role != Some(Role::Code) && text[..*at].ends_with(char::is_alphanumeric))
        {
            self.push(&text[..at], self.look());
            self.push(&text[at + 1..][..length], Look { is_raised: true, ..self.look() });
            text = &text[at + 1 + length..];
        }
        self.push(text, self.look());
    }

    /// Does what a tag says, which is given in small letters without its brackets. Returns whether it is known.
    fn follow(&mut self, tag: &str) -> bool {
        let (look, name) = (self.look(), tag.trim_matches('/').split_whitespace().next().unwrap_or_default());
        let inner = match name {
            "b" | "strong" => Look { is_bold: true, ..look },
            "i" | "em" => Look { is_italic: true, ..look },
            "s" | "del" => Look { is_struck: true, ..look },
            "sup" => Look { is_raised: true, ..look },
            "br" => {
                self.add_text("\n");
                return true;
            }
            _ if tag.contains("page-break") && self.rows.is_empty() => {
                self.end_block();
                self.blocks.push(Block::Paragraph(Role::PageBreak, Vec::new()));
                return true;
            }
            _ => return PLAIN_TAGS.contains(&name),
        };
        if tag.starts_with('/') {
            drop(self.looks.pop())
        } else {
            self.looks.push(inner)
        }
        true
    }

    fn add_html(&mut self, mut html: &str) {
        while let Some((before, rest)) = html.split_once('<') {
            self.add_text(if self.spans.is_empty() { before.trim_start() } else { before });
            html = match (rest.strip_prefix("!--").and_then(|comment| comment.split_once("-->")), rest.split_once('>'))
            {
                (Some((_, after)), _) => after,
                (_, Some((tag, after))) if self.follow(&tag.to_lowercase()) => after,
                _ => {
                    self.add_text("<");
                    rest
                }
            };
        }
        self.add_text(if self.spans.is_empty() { html.trim_start() } else { html });
    }

    fn end_paragraph(&mut self) {
        self.looks.clear();
        if let Some((last, _)) = self.spans.last_mut() {
            last.truncate(last.trim_end_matches('\n').len());
            let inside = self.lists.len().checked_sub(1).map(|depth| Role::InItem(depth.min(MAX_DEPTH) as u8));
            let role = self.role.take().or(inside).unwrap_or(if self.quotes > 0 { Role::Quote } else { Role::Body });
            self.blocks.push(Block::Paragraph(role, std::mem::take(&mut self.spans)));
        }
    }

    /// An item keeps its marker even if it has no words of its own.
    fn end_block(&mut self) {
        self.end_paragraph();
        self.blocks.extend(self.role.take().map(|role| Block::Paragraph(role, Vec::new())));
    }

    fn start(&mut self, tag: Tag) -> Result<()> {
        let look = self.look();
        match tag {
            Tag::Strong => self.looks.push(Look { is_bold: true, ..look }),
            Tag::Emphasis => self.looks.push(Look { is_italic: true, ..look }),
            Tag::Strikethrough => self.looks.push(Look { is_struck: true, ..look }),
            Tag::Link { dest_url, link_type, .. } => {
                let scheme = if link_type == pulldown_cmark::LinkType::Email { "mailto:" } else { "" };
                let is_outside = !dest_url.is_empty() && !dest_url.starts_with('#');
                self.looks.push(Look { link: is_outside.then(|| format!("{scheme}{dest_url}").into()), ..look });
            }
            Tag::Image { dest_url, .. } => cannot!("pictures cannot be put into a document. Leave out {dest_url:.80}"),
            Tag::Paragraph => self.end_paragraph(),
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            Tag::TableCell => {}
            block => {
                self.end_block();
                match block {
                    Tag::Heading { level, .. } => self.role = Some(Role::Heading(level as u8)),
                    Tag::CodeBlock(_) => self.role = Some(Role::Code),
                    Tag::BlockQuote(_) => self.quotes += 1,
                    Tag::List(first) => self.lists.push(first.map(|number| number as u32)),
                    Tag::Table(alignments) => self.alignments = alignments,
                    Tag::Item => {
                        let depth = self.lists.len().saturating_sub(1).min(MAX_DEPTH) as u8;
                        let next = self.lists.last_mut().and_then(Option::as_mut);
                        self.role =
                            Some(Role::Item { depth, number: next.map(|next| std::mem::replace(next, *next + 1)) });
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A column of amounts stands at the right, unless the table says otherwise.
    fn end_table(&mut self) {
        let rows = std::mem::take(&mut self.rows);
        let is_an_amount = |text: &String| {
            let words = text.chars().filter(|letter| letter.is_alphabetic()).count();
            text.contains(|letter: char| letter.is_ascii_digit())
                && words <= 3
                && text.matches(['-', '/', ':']).count() < 2
        };
        let align = |(column, given): (usize, &Alignment)| {
            let cells = || rows.iter().skip(1).map(|row| plain(&row[column])).filter(|text| !text.is_empty());
            match given {
                Alignment::Center => Align::Centre,
                Alignment::Right => Align::End,
                Alignment::None if column > 0 && cells().filter(is_an_amount).count() * 4 > cells().count() * 3 => {
                    Align::End
                }
                _ => Align::Start,
            }
        };
        let columns = self.alignments.iter().enumerate().map(align).collect();
        self.blocks.push(Block::Table(Table { columns, rows }));
    }

    fn end(&mut self, tag: TagEnd, markdown: &str, span: Range<usize>) -> Result<()> {
        match tag {
            TagEnd::Strikethrough | TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link => drop(self.looks.pop()),
            TagEnd::TableCell => {
                self.cell_end = span.end;
                let cell = std::mem::take(&mut self.spans);
                self.rows.last_mut().into_iter().zip([cell]).for_each(|(row, cell)| row.push(cell));
            }
            TagEnd::TableRow
                if markdown
                    .get(self.cell_end..span.end)
                    .is_some_and(|rest| !rest.trim_matches(['|', ' ', '\t', '\r', '\n']).is_empty()) =>
            {
                cannot!("this row has more cells than its table's header: {:.200}", markdown[span].trim())
            }
            TagEnd::TableRow | TagEnd::TableHead => {}
            TagEnd::Table => self.end_table(),
            block => {
                self.end_block();
                match block {
                    TagEnd::BlockQuote(_) => self.quotes -= 1,
                    TagEnd::List(_) => drop(self.lists.pop()),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// A line break in a paragraph stays one, as in an address. An HTML tag that is not known is text, as `<name>` is.
pub(crate) fn parse(markdown: &str) -> Result<Vec<Block>> {
    let markdown = &markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    check_letters(markdown)?;
    let mut builder = Builder::default();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, span) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough)
                if let Some(marks) = literal_marks(markdown, span.clone()) =>
            {
                builder.add_text(marks)
            }
            Event::Start(Tag::HtmlBlock) => {
                builder.end_paragraph();
                builder.add_html(&markdown[span]);
            }
            Event::Start(tag) => builder.start(tag)?,
            Event::End(tag) => builder.end(tag, markdown, span)?,
            Event::InlineHtml(tag) => builder.add_html(&tag),
            Event::Text(text) => {
                // An entity can stand for any letter.
                check_letters(&text)?;
                builder.add_text(&text);
            }
            Event::Code(text) => builder.push(&text, Look { is_code: true, ..builder.look() }),
            Event::SoftBreak | Event::HardBreak => builder.add_text("\n"),
            Event::TaskListMarker(is_done) => builder.add_text(&format!("{} ", crate::text::check_box(is_done))),
            Event::Rule => {
                builder.end_block();
                builder.blocks.push(Block::Paragraph(Role::Rule, Vec::new()));
            }
            _ => {}
        }
    }
    Ok(builder.blocks)
}

/// A table's cells, under the heading that comes before it.
pub struct TitledTable {
    /// Empty if there is no such heading.
    pub title: String,
    /// The first is the header.
    pub rows: Vec<Vec<String>>,
}

/// The tables in `markdown`. If it has any, then any other text than their headings is an error.
pub fn tables_in(markdown: &str) -> Result<Vec<TitledTable>> {
    let (mut tables, mut title, mut other) = (Vec::new(), String::new(), None);
    for block in parse(markdown)? {
        let text = |spans: &Vec<Span>| {
            spans.iter().map(|(text, look)| format!("{}{text}", if look.is_raised { "^" } else { "" })).collect()
        };
        match block {
            Block::Table(table) => {
                let rows = table.rows.iter().map(|row| row.iter().map(text).collect()).collect();
                tables.push(TitledTable { title: std::mem::take(&mut title), rows });
            }
            Block::Paragraph(Role::Heading(_), spans) => title = text(&spans),
            Block::Paragraph(Role::Rule | Role::PageBreak, _) => {}
            Block::Paragraph(_, spans) => other = other.or(Some(text(&spans))),
        }
    }
    match other.filter(|_| !tables.is_empty()) {
        Some(text) => cannot!(
            "a workbook takes only tables, each under a heading that names its sheet. Put this into a cell, or leave it out: {text:.100}"
        ),
        None => Ok(tables),
    }
}
