//! The letters of a Word part, each with its place in the XML.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::error::{Error, Result};

/// What is inside these is deleted, or is a second copy for older programs.
const UNSHOWN: [&[u8]; 3] = [b"del", b"moveFrom", b"Fallback"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// In a text element. Unless that keeps its spaces already, this is where its start tag can be told to.
    Text {
        needs_attribute_at: Option<usize>,
    },
    /// An element of its own, such as a tab.
    Element,
    ParagraphEnd,
}

pub(super) struct Letter {
    pub value: char,
    pub range: Range<usize>,
    pub source: Source,
    pub context: Context,
}

/// What would happen to words that are put beside a letter.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    /// Word computes them again.
    pub is_computed: bool,
    pub is_hidden: bool,
}

/// Whether a field with this instruction keeps what is typed into it.
fn keeps_text(instruction: &str) -> bool {
    ["HYPERLINK", "FORMTEXT"].iter().any(|name| instruction.contains(name))
}

/// Adds the letters of a text element's `content`.
fn add_text(
    xml: &str,
    content: Range<usize>,
    source: Source,
    context: Context,
    letters: &mut Vec<Letter>,
) -> Result<()> {
    let mut start = content.start;
    while let Some(first) = xml[start..content.end].chars().next() {
        let rest = &xml[start..content.end];
        let length = if first == '&' { rest.find(';').map_or(1, |end| end + 1) } else { first.len_utf8() };
        let value =
            quick_xml::escape::unescape(&rest[..length]).map_err(Error::damaged)?.chars().next().unwrap_or(first);
        letters.push(Letter { value, range: start..start + length, source, context });
        start += length;
    }
    Ok(())
}

pub(super) fn of(xml: &str) -> Result<Vec<Letter>> {
    let offset = xml.len() - xml.trim_start_matches('\u{feff}').len();
    let mut reader = Reader::from_str(&xml[offset..]);
    let mut letters = Vec::new();
    let mut open: Vec<Vec<u8>> = Vec::new();
    // For each open field, whether it is computed.
    let mut fields: Vec<bool> = Vec::new();
    let mut is_hidden = false;
    loop {
        let start = offset + reader.buffer_position() as usize;
        let event = reader.read_event().map_err(Error::damaged)?;
        let end = offset + reader.buffer_position() as usize;
        let is_in_run = open.last().is_some_and(|parent| parent == b"w:r");
        let markup = &xml[start..end];
        match &event {
            Event::Start(tag) | Event::Empty(tag) => match tag.name().as_ref() {
                b"w:r" => is_hidden = false,
                b"w:vanish" => is_hidden = !markup.contains("\"0\"") && !markup.contains("\"false\""),
                b"w:fldChar" if markup.contains("\"begin\"") => fields.push(true),
                b"w:fldChar" if markup.contains("\"end\"") => drop(fields.pop()),
                b"w:fldSimple" if !markup.ends_with("/>") => fields.push(!keeps_text(markup)),
                _ => {}
            },
            Event::End(tag) if tag.name().as_ref() == b"w:fldSimple" => drop(fields.pop()),
            Event::Text(_) if keeps_text(markup) => fields.last_mut().into_iter().for_each(|field| *field = false),
            _ => {}
        }
        let context = Context { is_computed: fields.contains(&true), is_hidden };
        match event {
            Event::Start(tag) if UNSHOWN.contains(&tag.local_name().as_ref()) => {
                reader.read_to_end(tag.name()).map_err(Error::damaged)?;
            }
            Event::Start(tag) if is_in_run && tag.name().as_ref() == b"w:t" => {
                let span = reader.read_to_end(tag.name()).map_err(Error::damaged)?;
                let content = end..offset + span.end as usize;
                let keeps_spaces = xml[start..end].contains("xml:space");
                let source = Source::Text { needs_attribute_at: (!keeps_spaces).then_some(end - 1) };
                if xml[content.clone()].contains('<') {
                    // Markup inside text is left alone, and no edit reaches across it.
                    letters.push(Letter { value: '\u{fffc}', range: content, source: Source::ParagraphEnd, context });
                } else {
                    add_text(xml, content, source, context, &mut letters)?;
                }
            }
            Event::Start(tag) => open.push(tag.name().as_ref().to_owned()),
            Event::Empty(tag) if is_in_run => {
                let value = match tag.name().as_ref() {
                    b"w:tab" => '\t',
                    b"w:br" | b"w:cr" => '\n',
                    b"w:noBreakHyphen" => '-',
                    _ => continue,
                };
                letters.push(Letter { value, range: start..end, source: Source::Element, context });
            }
            Event::End(_) if open.pop().is_some_and(|name| name == b"w:p") => {
                letters.push(Letter { value: '\n', range: start..start, source: Source::ParagraphEnd, context });
            }
            Event::Eof => return Ok(letters),
            _ => {}
        }
    }
}
