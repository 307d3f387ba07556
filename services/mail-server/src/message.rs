//! A message's source as readable text.

use anyhow::{Context, Result, ensure};
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders, PartType};
use plumbing::text::abridged;
use serde_json::{Value, json};

use crate::calendar;

const TEXT_BYTES: usize = 50_000;
const MAX_LISTED: usize = 100;
/// The converter is slow on larger or deeper pages, which then only have their tags removed.
const MAX_HTML_BYTES: usize = 2 << 20;
const MAX_HTML_TAGS: usize = 20_000;

fn people(address: Option<&Address>, most: usize) -> Value {
    let person = |person: &mail_parser::Addr| match (person.name(), person.address().unwrap_or_default()) {
        (Some(name), address) => abridged(&format!("{name} <{address}>"), 200),
        (None, address) => abridged(address, 200),
    };
    let all: Vec<_> = address.into_iter().flat_map(Address::iter).collect();
    all.iter()
        .take(most)
        .map(|one| person(one))
        .chain((all.len() > most).then(|| format!("and {} more", all.len() - most)))
        .collect()
}

fn heading(message: &Message, most_people: usize) -> Value {
    json!({
        "subject": abridged(message.subject().unwrap_or_default(), 1000), "from": people(message.from(), 3),
        "to": people(message.to(), most_people), "date": message.date().map(mail_parser::DateTime::to_rfc3339),
    })
}

pub fn summary(uid: u32, seen: bool, size: u32, headers: &[u8]) -> Value {
    let message = MessageParser::default().parse_headers(headers).unwrap_or_default();
    let mut summary = if message.parts.is_empty() {
        json!({"subject": "", "from": [], "to": [], "date": null})
    } else {
        heading(&message, 3)
    };
    let is_mixed = message.parts.first().is_some_and(|part| {
        let is_file = part
            .content_type()
            .is_some_and(|kind| !["text", "multipart"].contains(&kind.ctype().to_lowercase().as_str()));
        is_file || part.is_content_type("multipart", "mixed")
    });
    summary["uid"] = uid.into();
    summary["seen"] = seen.into();
    summary["size"] = size.into();
    summary["has_attachments"] = is_mixed.into();
    summary
}

fn parse(source: &[u8]) -> Result<Message<'_>> {
    let has_content = |message: &Message| {
        let is_readable = |part: &MessagePart| !part.is_encoding_problem || !part.contents().is_empty();
        message.parts.iter().any(is_readable) || (!message.parts.is_empty() && message.subject().is_some())
    };
    let message = MessageParser::default().parse(source).filter(has_content);
    message.context("the message is malformed: nothing in it can be read")
}

fn describe(index: usize, part: &MessagePart) -> Value {
    let kind = part
        .content_type()
        .map(|kind| format!("{}/{}", kind.ctype(), kind.subtype().unwrap_or_default()).to_lowercase());
    let name = abridged(part.attachment_name().unwrap_or_default(), 200);
    let kind = abridged(kind.as_deref().unwrap_or("text/plain"), 100);
    json!({"index": index, "filename": name, "mime_type": kind, "size": part.len()})
}

/// Adds the part of `text` from `offset` that fits in a reply.
fn add_text(reply: &mut Value, text: &str, offset: usize) -> Result<()> {
    ensure!(offset <= text.len(), "offset is past the end: the text has {} bytes", text.len());
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(offset + TEXT_BYTES);
    reply["text"] = text[start..end].into();
    reply["next_offset"] = json!((end < text.len()).then_some(end));
    Ok(())
}

/// iCalendar may fold a line inside a UTF-8 character, so it is unfolded before it is decoded.
fn calendar_bytes(message: &Message, part: &MessagePart) -> Vec<u8> {
    let charset = part.content_type().and_then(|kind| kind.attribute("charset"));
    let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize);
    let raw = raw.filter(|_| charset.is_none_or(|label| label.eq_ignore_ascii_case("utf-8")));
    let bytes = raw.and_then(|raw| match part.encoding {
        Encoding::None => Some(raw.to_vec()),
        Encoding::Base64 => base64_decode(raw),
        Encoding::QuotedPrintable => quoted_printable_decode(raw),
    });
    bytes.unwrap_or_else(|| part.contents().to_vec())
}

fn body(part: &MessagePart) -> Option<String> {
    let html = part.text_contents()?;
    if !matches!(part.body, PartType::Html(_)) {
        return Some(html.to_owned());
    }
    let convertible = html.len() <= MAX_HTML_BYTES && html.matches('<').count() <= MAX_HTML_TAGS;
    let converted =
        convertible.then(|| html2text::config::plain().raw_mode(true).string_from_read(html.as_bytes(), 100_000).ok());
    Some(converted.flatten().unwrap_or_else(|| mail_parser::decoders::html::html_to_text(html)))
}

pub fn whole(uid: u32, source: &[u8], offset: usize) -> Result<Value> {
    let mut reply = readable(&parse(source)?, offset)?;
    reply["uid"] = uid.into();
    Ok(reply)
}

fn readable(message: &Message, offset: usize) -> Result<Value> {
    let mut reply = heading(message, 50);
    reply["cc"] = people(message.cc(), 50);
    reply["message_id"] = json!(message.message_id().map(|id| abridged(id, 300)));
    let joined = |parts: &mut dyn Iterator<Item = &MessagePart>| {
        parts.filter_map(body).collect::<Vec<_>>().join("\n\n").replace("\r\n", "\n")
    };
    let text = Some(joined(&mut message.text_bodies())).filter(|text| !text.trim().is_empty());
    add_text(&mut reply, &text.unwrap_or_else(|| joined(&mut message.html_bodies())), offset)?;
    reply["attachments"] =
        message.attachments().take(MAX_LISTED).enumerate().map(|(index, part)| describe(index, part)).collect();
    if message.parts.iter().any(|part| part.is_encoding_problem) {
        reply["warning"] = "the message is malformed, so parts of it may be missing or garbled".into();
    }
    let is_calendar = |part: &&MessagePart| {
        part.is_content_type("text", "calendar")
            || part.attachment_name().is_some_and(|name| name.to_lowercase().ends_with(".ics"))
    };
    if let Some(part) = message.parts.iter().find(is_calendar) {
        reply["invitation"] =
            calendar::events(&String::from_utf8_lossy(&calendar::unfolded(&calendar_bytes(message, part))), 20_000)
                .unwrap_or_else(|error| json!({"error": format!("{error:#}")}));
    }
    Ok(reply)
}

/// What the attachment is, with its text if it is text, and else its bytes.
pub fn attachment(source: &[u8], index: usize, offset: usize) -> Result<(Value, Option<Vec<u8>>)> {
    let message = parse(source)?;
    let part = message
        .attachments()
        .nth(index)
        .with_context(|| format!("the message has {} attachments, counted from 0", message.attachment_count()))?;
    let mut about = describe(index, part);
    if let Some(forwarded) = part.message() {
        about["message"] = readable(forwarded, offset)?;
        return Ok((about, None));
    }
    match part.text_contents().filter(|_| part.is_text()) {
        Some(text) => add_text(&mut about, text, offset).map(|()| (about, None)),
        None => Ok((about, Some(part.contents().to_vec()))),
    }
}
