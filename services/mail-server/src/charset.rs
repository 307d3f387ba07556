//! Text from mail whose label for its encoding is missing, unusual or wrong.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Message, MessagePart, MimeHeaders};

const DETECTION_BYTES: usize = 64 << 10;

fn named(label: &str) -> Option<&'static Encoding> {
    let label = label.trim().to_lowercase();
    Encoding::for_label_no_replacement(match label.as_str() {
        // Mailers write these whatever the bytes are.
        "us-ascii" | "ascii" => return None,
        "cp932" => b"shift_jis",
        "cp936" => b"gbk",
        "cp949" => b"euc-kr",
        "cp950" => b"big5",
        label => label.as_bytes(),
    })
}

/// A byte order mark comes first, then bytes that are plainly UTF-8, then the label, then a guess.
fn decode(bytes: &[u8], label: Option<&str>) -> String {
    let is_damaged_utf8 = || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    let encoding = match label.and_then(named) {
        Some(encoding) if !encoding.is_ascii_compatible() => encoding,
        _ if std::str::from_utf8(bytes).is_ok() => UTF_8,
        Some(encoding) if encoding != UTF_8 || is_damaged_utf8() => encoding,
        _ => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            let start = Encoding::ascii_valid_up_to(bytes);
            let sample = &bytes[start.saturating_sub(64)..];
            detector.feed(&sample[..sample.len().min(DETECTION_BYTES)], sample.len() <= DETECTION_BYTES);
            detector.guess(None, Utf8Detection::Deny)
        }
    };
    encoding.decode(bytes).0.into_owned()
}

fn content<'a>(message: &'a Message, part: &MessagePart) -> Option<Cow<'a, [u8]>> {
    let raw = message.raw_message.get(part.offset_body as usize..part.offset_end as usize)?;
    match part.encoding {
        mail_parser::Encoding::None => Some(raw.into()),
        mail_parser::Encoding::Base64 => base64_decode(raw).map(Into::into),
        mail_parser::Encoding::QuotedPrintable => quoted_printable_decode(raw).map(Into::into),
    }
}

/// The charset in a page's own `<meta>` tag.
fn in_page(bytes: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_lowercase();
    let rest = start.split_once("<meta")?.1.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Some(rest.split(['"', '\'', ' ', ';', '/', '>']).next()?.to_owned())
}

/// A part's text. `prepare` sees the bytes first.
pub fn text(message: &Message, part: &MessagePart, prepare: fn(&[u8]) -> Cow<[u8]>) -> String {
    let label = part.content_type().and_then(|kind| kind.attribute("charset"));
    // The parser knows some encodings, such as UTF-7, that browsers do not.
    let is_rare = label.is_some_and(|label| named(label).is_none() && !label.to_lowercase().ends_with("ascii"));
    let parsed = String::from_utf8_lossy(part.contents());
    match content(message, part).filter(|_| !is_rare || parsed.contains('\u{fffd}')) {
        Some(bytes) => decode(&prepare(&bytes), label.map(str::to_owned).or_else(|| in_page(&bytes)).as_deref()),
        None => parsed.into_owned(),
    }
}

/// Some mailers split a character between two encoded words, which the parser reads one by one.
pub fn subject(message: &Message) -> String {
    let word = |word: &str| {
        let mut parts = word.strip_prefix("=?")?.strip_suffix("?=")?.splitn(3, '?');
        let label = parts.next()?.to_lowercase();
        let kind = parts.next()?;
        let data = parts.next()?;
        let bytes = match kind {
            "B" | "b" => base64_decode(data.as_bytes()),
            _ => quoted_printable_decode(data.replace('_', "=20").as_bytes()),
        };
        Some((label, bytes?))
    };
    let parsed = message.subject().unwrap_or_default();
    let Some(raw) = message.header_raw("Subject").filter(|_| parsed.contains('\u{fffd}')) else {
        return parsed.to_owned();
    };
    let words: Vec<_> = raw.split_whitespace().map(|plain| (plain, word(plain))).collect();
    let label = |(_, word): &(&str, Option<(String, Vec<u8>)>)| word.as_ref().map(|(label, _)| label.clone());
    let runs = words.chunk_by(|a, b| label(a).is_some() && label(a) == label(b)).map(|run| match label(&run[0]) {
        Some(label) => decode(
            &run.iter().flat_map(|(_, word)| word).flat_map(|(_, bytes)| bytes).copied().collect::<Vec<_>>(),
            Some(&label),
        ),
        None => run[0].0.to_owned(),
    });
    runs.collect::<Vec<_>>().join(" ")
}
