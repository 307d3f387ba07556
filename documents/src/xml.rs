//! An XML part as elements with their places in the text, so that an edit changes only the bytes that it means.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::{escape, partial_escape, unescape};
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;

use crate::error::{Error, Result};

pub(crate) struct Xml {
    text: String,
    /// Each element comes before its descendants.
    nodes: Vec<Node>,
}

struct Node {
    start: u32,
    content: Range<u32>,
    end: u32,
    /// The first node after its descendants.
    next: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    xml: &'a Xml,
    index: usize,
}

impl PartialEq for Element<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.xml, other.xml)
    }
}

impl Xml {
    pub fn parse(text: String) -> Result<Self> {
        u32::try_from(text.len()).map_err(|_| Error::TooLarge("one of its parts has over 4 GiB".into()))?;
        let first = text.find('<').unwrap_or(0);
        let mut reader = Reader::from_str(&text[first..]);
        let mut nodes = Vec::<Node>::new();
        let mut open = Vec::new();
        loop {
            let start = first as u32 + reader.buffer_position() as u32;
            let event = reader.read_event().map_err(Error::damaged)?;
            let end = first as u32 + reader.buffer_position() as u32;
            let count = nodes.len() as u32;
            match event {
                Event::Start(_) | Event::Empty(_) => {
                    open.extend(matches!(event, Event::Start(_)).then_some(nodes.len()));
                    nodes.push(Node { start, content: end..end, end, next: count + 1 });
                }
                Event::End(_) => {
                    let node = &mut nodes[open.pop().ok_or_else(|| Error::damaged("an end tag has no start"))?];
                    (node.content.end, node.end, node.next) = (start, end, count);
                }
                Event::Eof if nodes.is_empty() || !open.is_empty() => return Err(Error::damaged("a part is cut off")),
                Event::Eof => return Ok(Self { text, nodes }),
                _ => {}
            }
        }
    }

    pub fn root(&self) -> Element<'_> {
        Element { xml: self, index: 0 }
    }
}

impl<'a> Element<'a> {
    fn node(self) -> &'a Node {
        &self.xml.nodes[self.index]
    }

    pub fn span(self) -> Range<usize> {
        self.node().start as usize..self.node().end as usize
    }

    /// It is empty, at the element's end, for one such as `<a/>`.
    pub fn content_span(self) -> Range<usize> {
        self.node().content.start as usize..self.node().content.end as usize
    }

    /// All of it, as it is written.
    pub fn source(self) -> &'a str {
        &self.xml.text[self.span()]
    }

    /// Itself with other content.
    pub fn around(self, content: &str) -> String {
        format!("<{}>{content}</{}>", self.tag(), self.full_name())
    }

    /// The start tag, from its name to the end of its attributes.
    fn tag(self) -> &'a str {
        let tag = &self.xml.text[self.span().start + 1..self.content_span().start - 1];
        tag.strip_suffix('/').unwrap_or(tag)
    }

    fn full_name(self) -> &'a str {
        self.tag().split_ascii_whitespace().next().unwrap_or_default()
    }

    /// Without its prefix.
    pub fn name(self) -> &'a str {
        &self.full_name()[self.prefix().len()..]
    }

    /// With its colon, or empty.
    pub fn prefix(self) -> &'a str {
        self.full_name().split_inclusive(':').next().filter(|part| part.ends_with(':')).unwrap_or_default()
    }

    /// Each attribute's name with its prefix, and its value as it is written.
    pub fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut attributes = Attributes::new(self.tag(), self.full_name().len());
        attributes.with_checks(false);
        attributes.map_while(|attribute| {
            let attribute = attribute.ok()?;
            let Cow::Borrowed(value) = attribute.value else { return None };
            Some((std::str::from_utf8(attribute.key.0).ok()?, std::str::from_utf8(value).ok()?))
        })
    }

    fn written(self, name: &str) -> Option<(&'a str, &'a str)> {
        self.attributes().find(|(key, _)| key.rsplit(':').next() == Some(name) && !key.starts_with("xmlns"))
    }

    /// By its name without a prefix.
    pub fn attribute(self, name: &str) -> Option<Cow<'a, str>> {
        unescape(self.written(name)?.1).ok()
    }

    pub fn number(self, name: &str) -> Option<u32> {
        self.written(name)?.1.parse().ok()
    }

    pub fn is_set(self, name: &str) -> bool {
        matches!(self.written(name), Some((_, "1" | "true")))
    }

    /// The content of an element that has no children.
    pub fn text(self) -> Cow<'a, str> {
        let written = &self.xml.text[self.content_span()];
        let plain = written.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>"));
        plain.map_or_else(|| unescape(written).unwrap_or(written.into()), Into::into)
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let at = move |index: usize| (index < self.node().next as usize).then_some(Self { index, ..self });
        std::iter::successors(at(self.index + 1), move |child| at(child.node().next as usize))
    }

    pub fn named(self, name: &'a str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    /// The attribute `val` of a child, which is how Office writes a property.
    pub fn value(self, child: &str) -> Option<Cow<'a, str>> {
        self.child(child)?.attribute("val")
    }

    /// Those of this name, at any depth.
    pub fn find(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.all().filter(move |element| element.name() == name)
    }

    /// The text of its elements `t`, with a space after each paragraph.
    pub fn words(self) -> String {
        let texts = self.all().filter_map(|element| match element.name() {
            "t" => Some(element.text()),
            "p" | "br" => Some(" ".into()),
            _ => None,
        });
        texts.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Itself, and all below it.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (self.index..self.node().next as usize).map(move |index| Self { index, ..self })
    }

    fn offset_of(self, piece: &str) -> usize {
        piece.as_ptr() as usize - self.xml.text.as_ptr() as usize
    }
}

/// Changes to one part. One that lies inside another is dropped.
#[derive(Default)]
pub(crate) struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn insert(&mut self, at: usize, text: String) {
        self.0.push((at..at, text));
    }

    pub fn replace(&mut self, element: Element, text: String) {
        self.0.push((element.span(), text));
    }

    pub fn remove(&mut self, element: Element) {
        self.replace(element, String::new());
    }

    pub fn set_text(&mut self, element: Element, text: &str) {
        if element.text() != text {
            self.set_content(element, element.content_span(), &partial_escape(text));
        }
    }

    /// Adds after the last child. It can be called once for an element.
    pub fn append(&mut self, element: Element, text: &str) {
        self.set_content(element, element.content_span().end..element.content_span().end, text);
    }

    fn set_content(&mut self, element: Element, span: Range<usize>, text: &str) {
        let end = element.span().end;
        self.0.push(match element.content_span().start == end {
            true => (end - "/>".len()..end, format!(">{text}</{}>", element.full_name())),
            false => (span, text.to_owned()),
        });
    }

    pub fn set_attribute(&mut self, element: Element, name: &str, value: impl ToString) {
        let value = value.to_string();
        match element.written(name) {
            Some(_) if element.attribute(name).is_some_and(|old| old == value) => {}
            Some((_, old)) => {
                let start = element.offset_of(old);
                self.0.push((start..start + old.len(), escape(&value).into_owned()));
            }
            None => {
                let end = element.offset_of(element.tag()) + element.tag().len();
                self.insert(end, format!(" {name}=\"{}\"", escape(&value)));
            }
        }
    }

    pub fn remove_attribute(&mut self, element: Element, name: &str) {
        if let Some((key, value)) = element.written(name) {
            self.0.push((element.offset_of(key) - 1..element.offset_of(value) + value.len() + 1, String::new()));
        }
    }

    /// The whole part, changed.
    pub fn apply(self, xml: &Xml) -> String {
        self.within(&xml.text, 0..xml.text.len())
    }

    /// One element, changed.
    pub fn apply_to(self, element: Element) -> String {
        self.within(&element.xml.text, element.span())
    }

    fn within(mut self, text: &str, whole: Range<usize>) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, !span.is_empty(), std::cmp::Reverse(span.end)));
        let mut changed = String::with_capacity(whole.len());
        let mut done = whole.start;
        for (span, new) in self.0 {
            if span.start >= done {
                changed.extend([&text[done..span.start], &new]);
                done = span.end;
            }
        }
        changed + &text[done..whole.end]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_bytes_change() {
        let xml = Xml::parse("\u{feff}<?xml?>\r\n<x:a  k='1&amp;'><b n=\"2\" /><!-- <c/> --><c>&lt;</c></x:a>".into())
            .unwrap();
        let [b, c] = ["b", "c"].map(|name| xml.root().child(name).unwrap());
        assert_eq!((xml.root().name(), &*xml.root().attribute("k").unwrap(), &*c.text()), ("a", "1&", "<"));
        let mut splices = Splices::default();
        splices.remove_attribute(b, "n");
        splices.append(b, "<d/>");
        splices.set_attribute(b, "m", "\"");
        splices.set_text(c, "&");
        assert_eq!(
            splices.apply(&xml),
            "\u{feff}<?xml?>\r\n<x:a  k='1&amp;'><b  m=\"&quot;\"><d/></b><!-- <c/> --><c>&amp;</c></x:a>"
        );
    }
}
