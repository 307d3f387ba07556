//! Detecting a file's encoding, and mapping between its bytes and its text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Result, refuse};

/// How much the detector reads from the first byte outside ASCII. It is slow, and sure long before this.
const DETECTION_BYTES: usize = 64 << 10;
/// The detector gives no measure of its certainty, which grows with the bytes outside ASCII that it has read.
const SURE_BYTES: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Charset {
    pub encoding: &'static Encoding,
    /// The length of the byte order mark.
    pub bom: usize,
    pub is_guess: bool,
}

impl Charset {
    pub const UTF_8: Self = Self { encoding: UTF_8, bom: 0, is_guess: false };

    /// `None` for binary data. `complete` is false if `bytes` may stop inside a character.
    pub fn detect(bytes: &[u8], complete: bool) -> Option<Self> {
        if let Some((encoding, bom)) = Encoding::for_bom(bytes) {
            let charset = Self { encoding, bom, is_guess: false };
            let has_nul = bytes.chunks_exact(charset.unit()).any(|unit| unit.iter().all(|byte| *byte == 0));
            return (!has_nul).then_some(charset);
        }
        let encoding = if memchr::memchr(0, bytes).is_some() {
            unmarked_utf16(bytes)?
        } else if starts_as_binary(bytes) {
            return None;
        } else if is_mostly_utf8(bytes, complete) {
            UTF_8
        } else {
            return legacy(bytes, complete).map(|encoding| Self { encoding, bom: 0, is_guess: true });
        };
        Some(Self { encoding, bom: 0, is_guess: false })
    }

    /// Like [`Self::detect`], but an encoding that the caller has `named` counts, unless a byte order mark says otherwise.
    pub fn of(bytes: &[u8], complete: bool, named: Option<&str>) -> Result<Option<Self>> {
        let detected = Self::detect(bytes, complete);
        let Some(name) = named.filter(|name| !name.is_empty()) else { return Ok(detected) };
        let Some(encoding) = Encoding::for_label_no_replacement(name.as_bytes())
            .filter(|encoding| *encoding != encoding_rs::ISO_2022_JP)
        else {
            refuse!("The encoding {name:?} is not supported. Use a name such as windows-1252, GBK or Shift_JIS.");
        };
        let named = Self { encoding, bom: 0, is_guess: false };
        Ok(detected.map(|detected| if detected.bom > 0 { detected } else { named }))
    }

    /// What a reply should say about it.
    pub fn note(self) -> Option<String> {
        let name = self.encoding.name();
        self.is_guess.then(|| format!("The encoding was guessed as {name}. If the text looks wrong, give encoding."))
    }

    /// The size of a code unit.
    pub fn unit(self) -> usize {
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE { 2 } else { 1 }
    }

    /// Decodes bytes from after the byte order mark.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_without_bom_handling(bytes).0
    }

    /// The bytes for `text`, which is to stand among the `existing` ones.
    pub fn encode(self, text: &str, existing: &[u8]) -> Result<Vec<u8>> {
        // A letter that the file has already gets the same bytes, whether or not the guess is right.
        let is_among = |text: &str, known: &str| text.chars().all(|letter| letter.is_ascii() || known.contains(letter));
        if text.contains('\0') {
            refuse!("The new text holds a NUL character, which would make the file binary. Nothing was changed.");
        } else if text.is_ascii() && self.unit() == 1 {
            return Ok(text.into());
        } else if self.is_guess && !is_sure(existing) && !is_among(text, &self.decode(existing)) {
            refuse!(
                "The file is not UTF-8, and has too little text to tell its encoding, so only ASCII can be written. \
                 Nothing was changed. If the guess is right, call edit_file or write_file with encoding set to {:?}.",
                self.encoding.name()
            );
        } else if self.unit() == 2 {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        // Some encoders put a similar character in place of one that they lack, so only a round trip proves a fit.
        // Windows-1252 adds such characters as € to Latin-1. A file that uses none of them may be plain Latin-1.
        let is_extended = |bytes: &[u8]| bytes.iter().any(|byte| (0x80..0xA0).contains(byte));
        let is_latin1 = self.encoding == WINDOWS_1252 && !is_extended(existing);
        let fitted = |text: &str| {
            Some(self.encoding.encode(text).0.into_owned())
                .filter(|bytes| self.decode(bytes) == text && !(is_latin1 && is_extended(bytes)))
        };
        if let Some(bytes) = fitted(text) {
            return Ok(bytes);
        }
        let misfit = text.chars().find(|letter| fitted(letter.encode_utf8(&mut [0; 4])).is_none()).unwrap_or('?');
        refuse!(
            "The file's encoding, {}, cannot hold {misfit:?}. Nothing was changed. Use other characters.",
            if is_latin1 { "Latin-1" } else { self.encoding.name() }
        )
    }

    /// Where in `bytes` each of the ascending `offsets` into their decoded `text` lies.
    pub fn byte_offsets(self, bytes: &[u8], text: &str, offsets: &[usize]) -> Vec<usize> {
        let mut byte = 0;
        let mut done = 0;
        let positions = offsets.iter().map(|&offset| {
            let passed = &text[done..offset];
            byte += match &bytes[byte..] {
                _ if self.unit() == 2 => passed.encode_utf16().count() * 2,
                rest if rest.starts_with(passed.as_bytes()) && (self.encoding == UTF_8 || passed.is_ascii()) => {
                    passed.len()
                }
                rest => self.length_of(rest, passed.chars().count()),
            };
            byte = byte.min(bytes.len());
            done = offset;
            byte
        });
        positions.collect()
    }

    /// How many bytes the first `characters` characters take. A malformed run counts as one.
    fn length_of(self, bytes: &[u8], mut characters: usize) -> usize {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let mut at = 0;
        while characters > 0 && at < bytes.len() {
            let mut out = [0; 16];
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(&bytes[at..=at], &mut out, false);
            at += read;
            let mut made = out[..written].iter().filter(|byte| **byte & 0xC0 != 0x80).count();
            if let DecoderResult::Malformed(_, read_past) = result {
                at -= usize::from(read_past);
                made += 1;
                decoder = self.encoding.new_decoder_without_bom_handling();
            }
            characters = characters.saturating_sub(made);
        }
        at
    }
}

fn is_sure(bytes: &[u8]) -> bool {
    let read = bytes[Encoding::ascii_valid_up_to(bytes)..].iter().take(DETECTION_BYTES);
    read.filter(|byte| !byte.is_ascii()).nth(SURE_BYTES - 1).is_some()
}

/// UTF-8 with a few damaged bytes, as logs have, is still UTF-8.
fn is_mostly_utf8(bytes: &[u8], complete: bool) -> bool {
    match std::str::from_utf8(bytes) {
        Ok(_) => true,
        Err(error) if !complete && error.error_len().is_none() => true,
        Err(_) => {
            let mut good = 0;
            let mut bad = 0;
            for chunk in bytes.utf8_chunks() {
                good += chunk.valid().bytes().filter(|byte| *byte >= 0xC0).count();
                bad += chunk.invalid().len();
            }
            good >= 2 * bad
        }
    }
}

fn is_control(unit: u16) -> bool {
    unit < 0x20 && !matches!(unit, 0x07..=0x0D | 0x1A | 0x1B)
}

/// Data can lack a NUL and still be binary. Text may be full of control characters too, but of one or two kinds.
fn starts_as_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(256)];
    let controls = || start.iter().filter(|byte| is_control(u16::from(**byte)));
    documents::Kind::is_pdf(start)
        || (controls().count() * 10 > start.len()
            && controls().fold(0u32, |kinds, byte| kinds | 1 << byte).count_ones() > 2)
}

fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let reads_as = |order: fn([u8; 2]) -> u16| {
        let units = || bytes.as_chunks().0.iter().map(|pair| order(*pair));
        bytes.len() >= 8 && !units().any(is_control) && units().filter(|unit| *unit < 0x80).count() * 4 > bytes.len()
    };
    if reads_as(u16::from_le_bytes) { Some(UTF_16LE) } else { reads_as(u16::from_be_bytes).then_some(UTF_16BE) }
}

/// The detector's guess, unless the bytes are binary.
fn legacy(bytes: &[u8], complete: bool) -> Option<&'static Encoding> {
    let controls = bytes.iter().filter(|byte| is_control(u16::from(**byte))).count();
    // Signatures of two or three letters, such as "BM", also start ordinary sentences.
    let signed = controls > 0 && infer::get(bytes).is_some_and(|kind| kind.matcher_type() != infer::MatcherType::Text);
    if signed || controls * 50 > bytes.len() {
        return None;
    }
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTION_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], complete && end == bytes.len());
    Some(detector.guess(None, Utf8Detection::Deny))
}
