//! From a PDF's codes to letters, where its fonts' tables do not give them.

use std::collections::HashMap;

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, GlyphId, MetadataProvider};

/// In TrueType's usual order of glyphs, the space, the digits and the letters beyond ASCII are these.
const SPACE: u32 = 3;
const DIGITS: std::ops::Range<u32> = 19..29;
const BEYOND_ASCII: std::ops::Range<u32> = 98..172;
/// PDFDocEncoding from 0x80 on. The rest is Latin-1.
const HIGH_LETTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

/// A text string of the file's structure.
pub(super) fn decoded(bytes: &[u8]) -> String {
    let letter =
        |byte: &u8| byte.checked_sub(0x80).and_then(|at| HIGH_LETTERS.chars().nth(at.into())).unwrap_or((*byte).into());
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned(),
        None => bytes.iter().map(letter).collect(),
    }
}

/// The letters that an embedded font has its glyphs for.
pub(super) struct OwnLetters {
    pub by_glyph: HashMap<u32, char>,
    /// The font does not say, but seems to have the usual order.
    pub is_a_guess: bool,
}

impl OwnLetters {
    pub fn of(data: &[u8]) -> Option<Self> {
        let font = FontRef::new(data).ok()?;
        let mut by_glyph = HashMap::new();
        for (code, glyph) in font.charmap().mappings().filter(|_| !font.charmap().is_symbol()) {
            by_glyph.entry(glyph.to_u32()).or_insert(char::from_u32(code)?);
        }
        if !by_glyph.is_empty() {
            return Some(Self { by_glyph, is_a_guess: false });
        }
        let metrics = font.glyph_metrics(Size::unscaled(), LocationRef::default());
        let widths: Vec<_> = DIGITS
            .filter_map(|glyph| metrics.advance_width(GlyphId::new(glyph)))
            .filter(|width| *width > 0.0)
            .collect();
        let has_digits = metrics.glyph_count() > BEYOND_ASCII.end && widths.iter().all(|width| *width == widths[0]);
        let has_a_space = metrics.bounds(GlyphId::new(SPACE)).is_none_or(|bounds| bounds.x_max == bounds.x_min);
        let high: Vec<_> = (0x80..=0xFF).take(BEYOND_ASCII.len()).collect();
        let by_glyph =
            (SPACE..).zip(' '..='~').chain(BEYOND_ASCII.zip(encoding_rs::MACINTOSH.decode(&high).0.chars())).collect();
        (has_digits && has_a_space).then_some(Self { by_glyph, is_a_guess: true })
    }
}
