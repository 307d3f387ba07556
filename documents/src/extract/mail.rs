//! Saved mail: one message, or a mailbox of them.

use std::collections::HashSet;
use std::io::{Cursor, Write};

use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::Text;
use crate::error::{Error, Result};

/// A message can be forwarded inside so many others.
const MAX_DEPTH: usize = 10;
/// No paragraph is broken.
const LINE_LETTERS: usize = 100_000;
const MAX_NAME_LETTERS: usize = 60;

/// Each message's source.
fn sources(bytes: &[u8]) -> Vec<Vec<u8>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    match bytes.starts_with(b"From ") {
        true => MessageIterator::new(bytes).flatten().map(|message| message.unwrap_contents()).collect(),
        false => vec![bytes.to_vec()],
    }
}

/// The words of a page, with each row of a table on one line.
pub(super) fn html_text(html: &str) -> Result<String> {
    let mut html = html.to_owned();
    for (pattern, plain) in [
        (r"(?i)(?:</(?:p|div)>\s*)*</t[dh]>\s*<t[dh]\b[^>]*>(?:\s*<(?:p|div)\b[^>]*>)*", " | "),
        (r"(?i)</?(?:s|del|strike)(?:\s[^>]*)?>", "~~"),
    ] {
        html = regex::Regex::new(pattern).map_err(Error::damaged)?.replace_all(&html, plain).into_owned();
    }
    let converter = html2text::config::plain_no_decorate().link_footnotes(true).raw_mode(true).use_doc_css();
    let text = converter.string_from_read(html.as_bytes(), LINE_LETTERS).map_err(Error::damaged)?;
    let lines = text.lines().map(|line| line.trim_matches(|letter: char| letter.is_whitespace() || letter == '|'));
    Ok(lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}

fn people(address: Option<&Address>) -> Option<String> {
    let person = |person: &mail_parser::Addr| match (person.name(), person.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    };
    Some(address?.iter().map(person).collect::<Vec<_>>().join(", "))
}

/// A name that any system takes for a file's.
fn file_name(part: &MessagePart) -> String {
    let given = part.attachment_name().or(part.message().and_then(Message::subject)).unwrap_or_default();
    let given =
        if part.attachment_name().is_some() { given.rsplit(['/', '\\']).next().unwrap_or(given) } else { given };
    let plain = given.replace(|letter: char| letter.is_control() || "<>:\"/\\|?*".contains(letter), "_");
    let (stem, ending) = match (plain.rsplit_once('.').filter(|_| part.attachment_name().is_some()), &part.body) {
        (Some(both), _) => both,
        (None, PartType::Message(_)) => (&*plain, "eml"),
        (None, _) if part.attachment_name().is_some() => (&*plain, ""),
        (None, _) => (
            &*plain,
            part.content_type()
                .and_then(|kind| kind.subtype())
                .filter(|own| own.chars().all(char::is_alphanumeric))
                .unwrap_or("bin"),
        ),
    };
    let name =
        format!("{:.MAX_NAME_LETTERS$}.{ending:.10}", if stem.trim().is_empty() { "attachment" } else { stem.trim() });
    name.trim_end_matches(['.', ' ']).to_owned()
}

/// Each attachment under a name of its own.
fn named<'a>(message: &'a Message) -> Vec<(String, &'a MessagePart<'a>)> {
    let mut taken = HashSet::new();
    let unique = |part: &'a MessagePart<'a>| {
        let name = file_name(part);
        let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{stem} ({number}){ending}")));
        (names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default(), part)
    };
    message.attachments().map(unique).collect()
}

/// An attachment's bytes as they were sent. The parser would give a text in UTF-8.
fn content(message: &Message, part: &MessagePart) -> Vec<u8> {
    use mail_parser::decoders::{base64::base64_decode, quoted_printable::quoted_printable_decode};
    let raw = message.raw_message().get(part.offset_body as usize..part.offset_end as usize).filter(|_| part.is_text());
    let sent = raw.and_then(|raw| match part.encoding {
        mail_parser::Encoding::None => Some(raw.to_vec()),
        mail_parser::Encoding::Base64 => base64_decode(raw),
        mail_parser::Encoding::QuotedPrintable => quoted_printable_decode(raw),
    });
    sent.unwrap_or_else(|| part.contents().to_vec())
}

pub(super) fn body(message: &Message) -> Result<String> {
    let part = |part: &MessagePart| match &part.body {
        PartType::Html(html) => html_text(html),
        PartType::Text(text) => Ok(text.replace("\r\n", "\n").trim().to_owned()),
        _ => Ok(String::new()),
    };
    let plain = message.text_bodies().map(part).collect::<Result<Vec<_>>>()?.join("\n\n");
    let rich =
        message.html_bodies().filter(|own| own.is_text_html()).map(part).collect::<Result<Vec<_>>>()?.join("\n\n");
    // Some senders' plain part only says to look at the other.
    let words = rich
        .split_whitespace()
        .filter(|word| !word.contains(['[', ':']))
        .map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric()));
    let known: HashSet<_> = plain.split(|letter: char| !letter.is_alphanumeric()).collect();
    let (missing, present): (Vec<_>, Vec<_>) = words
        .flat_map(|word| word.split(|letter: char| !letter.is_alphanumeric()))
        .partition(|word| !word.is_empty() && !known.contains(word));
    let lacks_a_number = missing.iter().any(|word| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_digit()));
    Ok(if lacks_a_number || missing.len() * 4 > present.len() { rich } else { plain })
}

fn add(message: &Message, depth: usize, text: &mut Text) -> Result<()> {
    let attachments = named(message);
    let headers = [
        ("From", people(message.from())),
        ("To", people(message.to())),
        ("Cc", people(message.cc())),
        ("Bcc", people(message.bcc())),
        ("Reply-To", people(message.reply_to())),
        ("Date", message.date().map(|date| date.to_rfc3339())),
        ("Subject", message.subject().map(str::to_owned)),
    ];
    let listed = attachments
        .iter()
        .map(|(name, part)| ("Attachment", Some(format!("{name} ({} bytes)", content(message, part).len()))));
    let lines = headers
        .into_iter()
        .chain(listed)
        .filter_map(|(name, value)| Some(format!("{name}: {}\n", value?.replace(char::is_control, " "))));
    text.add(&lines.collect::<String>());
    text.add(&body(message)?);
    if attachments.iter().any(|(_, part)| !part.is_message() || depth == MAX_DEPTH) {
        text.gaps.push("Attachments are only named. To read them, save them with extract_archive.".to_owned());
    }
    if message.parts.iter().any(|part| part.is_encoding_problem) {
        text.gaps.push("A part of a message is damaged or cut off, and may be garbled.".to_owned());
    }
    for forwarded in attachments.iter().filter_map(|(_, part)| part.message()).filter(|_| depth < MAX_DEPTH) {
        text.add("[attached message]");
        add(forwarded, depth + 1, text)?;
    }
    Ok(())
}

pub(super) fn text(bytes: &[u8]) -> Result<Text> {
    let (sources, mut text) = (sources(bytes), Text::default());
    for (source, number) in sources.iter().zip(1..) {
        if sources.len() > 1 {
            text.begin(format!("Message {number}"));
        }
        match MessageParser::default().parse(source) {
            Some(message) => add(&message, 0, &mut text)?,
            None => text.add(&String::from_utf8_lossy(source)),
        }
    }
    text.gaps.sort();
    text.gaps.dedup();
    Ok(text)
}

/// A zip file of the attachments. Those of a mailbox are in a folder for each message.
pub(crate) fn attachments(bytes: &[u8]) -> Result<Vec<u8>> {
    let (sources, mut writer) = (sources(bytes), ZipWriter::new(Cursor::new(Vec::new())));
    for (source, number) in sources.iter().zip(1..) {
        let Some(message) = MessageParser::default().parse(source) else { continue };
        let folder = if sources.len() > 1 { format!("Message {number}/") } else { String::new() };
        let sent = message.date().and_then(|it| {
            zip::DateTime::from_date_and_time(it.year, it.month, it.day, it.hour, it.minute, it.second).ok()
        });
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(sent.unwrap_or_default());
        for (name, part) in named(&message) {
            writer.start_file(format!("{folder}{name}"), options).map_err(Error::damaged)?;
            writer.write_all(&content(&message, part))?;
        }
    }
    Ok(writer.finish().map_err(Error::damaged)?.into_inner())
}
