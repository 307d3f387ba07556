//! Shaping a paragraph's words, and breaking them into lines. Lengths are in points.

use std::collections::HashMap;
use std::rc::Rc;

use harfrust::{Buffer, Direction, ShapeOptions, ShaperFont};
use unicode_bidi::{BidiClass, BidiInfo, Level, bidi_class};
use unicode_linebreak::BreakOpportunity;
use unicode_normalization::char::is_combining_mark;

use super::fonts::{Fonts, Variant};
use crate::error::{Error, Result, cannot};
use crate::markup::{Look, Span};

const RAISED_SCALE: f32 = 0.7;
const CODE_SCALE: f32 = 0.92;
const TAB: &str = "    ";

/// Its lengths are in ems.
pub(super) struct Glyph {
    pub id: u16,
    pub advance: f32,
    pub offset: (f32, f32),
}

/// Glyphs that stand for some letters together, as a ligature or a letter with its marks does.
pub(super) struct Cluster {
    pub text: String,
    pub glyphs: Vec<Glyph>,
}

/// A word or a part of one, or the blanks after it, in one font.
#[derive(Clone)]
pub(super) struct Piece {
    /// From left to right.
    pub clusters: Rc<[Cluster]>,
    pub face: usize,
    pub size: f32,
    pub width: f32,
    pub look: Look,
    text: String,
    level: Level,
    /// Whether a line may or must end after it.
    end: Option<BreakOpportunity>,
}

pub(super) struct Paragraph {
    pieces: Vec<Piece>,
    pub is_right_to_left: bool,
}

pub(super) struct Shaper {
    pub fonts: Fonts,
    shaped: HashMap<(usize, bool, String), Rc<[Cluster]>>,
}

impl Piece {
    fn is_blank(&self) -> bool {
        self.text.trim_matches([' ', '\n']).is_empty()
    }
}

pub(super) fn width_of(pieces: &[Piece]) -> f32 {
    pieces.iter().map(|piece| piece.width).sum()
}

fn trimmed(pieces: &[Piece]) -> &[Piece] {
    &pieces[..pieces.iter().rposition(|piece| !piece.is_blank()).map_or(0, |last| last + 1)]
}

/// Whether `letter` only steers its neighbours, as a joiner or a variation selector does.
fn is_invisible(letter: char) -> bool {
    use BidiClass::*;
    matches!(letter, '\n' | '\u{200e}' | '\u{200f}' | '\u{fe00}'..='\u{fe0f}')
        || matches!(bidi_class(letter), BN | LRE | RLE | LRO | RLO | PDF | LRI | RLI | FSI | PDI)
}

impl Paragraph {
    fn runs(&self, ends: impl Fn(BreakOpportunity) -> bool) -> impl Iterator<Item = &[Piece]> {
        self.pieces.split_inclusive(move |piece| piece.end.is_some_and(&ends))
    }

    /// The width of its longest word, and that which it needs to break no line.
    pub fn widths(&self) -> (f32, f32) {
        let widest =
            |runs: &mut dyn Iterator<Item = &[Piece]>| runs.map(|run| width_of(trimmed(run))).fold(0.0, f32::max);
        (widest(&mut self.runs(|_| true)), widest(&mut self.runs(|end| end == BreakOpportunity::Mandatory)))
    }
}

impl Shaper {
    pub fn new() -> Self {
        Self { fonts: Fonts::of_this_system(), shaped: HashMap::new() }
    }

    fn clusters(&self, face: usize, is_right_to_left: bool, text: &str) -> Result<Rc<[Cluster]>> {
        let font = &self.fonts.faces[face].font;
        let mut buffer = Buffer::new();
        buffer.push_str(text);
        buffer.set_direction(if is_right_to_left { Direction::RightToLeft } else { Direction::LeftToRight });
        buffer.guess_segment_properties();
        buffer.set_flags(harfrust::BufferFlags::REMOVE_DEFAULT_IGNORABLES);
        harfrust::shape(&ShaperFont::new(font), &mut buffer, ShapeOptions::default())
            .map_err(|error| Error::Cannot(format!("a font fails: {error}")))?;
        let em = |units: i32| units as f32 / f32::from(font.units_per_em());
        let placed: Vec<_> = buffer.glyph_infos().iter().zip(buffer.glyph_positions()).collect();
        if placed.iter().any(|(info, _)| info.glyph_id == 0) {
            cannot!("no font on this computer can draw {text:?} in a PDF. Leave it out, or write a .docx file");
        }
        let mut starts: Vec<_> = placed.iter().map(|(info, _)| info.cluster as usize).chain([text.len()]).collect();
        starts.sort_unstable();
        let cluster = |glyphs: &[(&harfrust::GlyphInfo, &harfrust::GlyphPosition)]| {
            let start = glyphs[0].0.cluster as usize;
            let glyph = |(info, at): &(&harfrust::GlyphInfo, &harfrust::GlyphPosition)| Glyph {
                id: info.glyph_id as u16,
                advance: em(at.x_advance),
                offset: (em(at.x_offset), em(at.y_offset)),
            };
            Cluster {
                text: text[start..starts[starts.partition_point(|other| *other <= start)]].to_owned(),
                glyphs: glyphs.iter().map(glyph).collect(),
            }
        };
        Ok(placed.chunk_by(|a, b| a.0.cluster == b.0.cluster).map(cluster).collect())
    }

    /// `piece` with the glyphs of its text.
    fn shape(&mut self, piece: Piece) -> Result<Piece> {
        let key = (piece.face, piece.level.is_rtl(), piece.text.replace('\n', ""));
        let clusters = self.shaped.get(&key).cloned().map_or_else(|| self.clusters(key.0, key.1, &key.2), Ok)?;
        self.shaped.insert(key, Rc::clone(&clusters));
        let width =
            piece.size * clusters.iter().flat_map(|cluster| &cluster.glyphs).map(|glyph| glyph.advance).sum::<f32>();
        Ok(Piece { clusters, width, ..piece })
    }

    /// `base` is added to the look of each span.
    pub fn paragraph(&mut self, spans: &[Span], size: f32, base: &Look) -> Result<Paragraph> {
        let spans: Vec<_> = spans
            .iter()
            .map(|(text, look)| (text.replace('\t', TAB).replace(['\r', '\u{2028}', '\u{2029}'], "\n"), look))
            .collect();
        let text: String = spans.iter().map(|(text, _)| text.as_str()).collect();
        let bidi = BidiInfo::new(&text, None);
        // A reader could not tell a word that is broken at a hyphen or a slash from two.
        let mut ends = unicode_linebreak::linebreaks(&text)
            .filter(|(at, _)| !text[..*at].ends_with(|last: char| !last.is_whitespace() && last < '\u{2e80}'))
            .peekable();
        let (mut pieces, mut offset) = (Vec::<Piece>::new(), 0);
        for (text, own) in spans {
            let look = Look {
                is_bold: own.is_bold || base.is_bold,
                is_italic: own.is_italic || base.is_italic,
                is_code: own.is_code || base.is_code,
                ..own.clone()
            };
            let variant = Variant { is_bold: look.is_bold, is_italic: look.is_italic, is_mono: look.is_code };
            let size = size
                * if look.is_raised {
                    RAISED_SCALE
                } else if own.is_code {
                    CODE_SCALE
                } else {
                    1.0
                };
            let first = pieces.len();
            for letter in text.chars() {
                let last = pieces[first..].last_mut().filter(|last| last.end.is_none());
                let stays = |last: &Piece| {
                    is_invisible(letter)
                        || (is_combining_mark(letter)
                            && self.fonts.faces[last.face].font.charmap().map_unicode(letter).is_some())
                };
                let face = match &last {
                    Some(last) if stays(last) => last.face,
                    _ => self.fonts.face_for(if is_invisible(letter) { ' ' } else { letter }, variant)?,
                };
                let level = bidi.levels[offset];
                match last.filter(|last| {
                    (last.face, last.level, last.is_blank()) == (face, level, letter == ' ' || letter == '\n')
                }) {
                    Some(last) => last.text.push(letter),
                    None => pieces.push(Piece {
                        clusters: Rc::new([]),
                        face,
                        size,
                        width: 0.0,
                        look: look.clone(),
                        text: letter.into(),
                        level,
                        end: None,
                    }),
                }
                offset += letter.len_utf8();
                let end = ends.next_if(|(at, _)| *at == offset).map(|(_, end)| end);
                pieces.last_mut().into_iter().for_each(|last| last.end = end);
            }
        }
        let is_right_to_left = bidi.paragraphs.first().is_some_and(|first| first.level.is_rtl());
        Ok(Paragraph {
            pieces: pieces.into_iter().map(|piece| self.shape(piece)).collect::<Result<_>>()?,
            is_right_to_left,
        })
    }

    /// A word that is wider than any line, as one word for each of its clusters.
    fn broken(&mut self, word: &[Piece]) -> Result<Vec<Vec<Piece>>> {
        let mut parts = Vec::new();
        for piece in word {
            let mut texts: Vec<_> = piece.clusters.iter().map(|cluster| cluster.text.clone()).collect();
            if piece.level.is_rtl() {
                texts.reverse();
            }
            for text in texts {
                parts.push(vec![self.shape(Piece { text, ..piece.clone() })?]);
            }
        }
        Ok(parts)
    }

    /// Each has its pieces from left to right. There is at least one.
    pub fn lines(&mut self, paragraph: &Paragraph, width: f32) -> Result<Vec<Vec<Piece>>> {
        let mut lines = Vec::new();
        for run in paragraph.runs(|end| end == BreakOpportunity::Mandatory) {
            let (mut line, mut used) = (Vec::new(), 0.0);
            for word in run.split_inclusive(|piece| piece.end.is_some()) {
                for word in
                    if width_of(trimmed(word)) > width + 0.01 { self.broken(word)? } else { vec![word.to_vec()] }
                {
                    if used > 0.0 && used + width_of(trimmed(&word)) > width + 0.01 {
                        lines.push(std::mem::take(&mut line));
                        used = 0.0;
                    }
                    used += width_of(&word);
                    line.extend(word);
                }
            }
            lines.push(line);
        }
        lines.resize(lines.len().max(1), Vec::new());
        let in_visual_order = |line: &Vec<Piece>| {
            let levels: Vec<_> = trimmed(line).iter().map(|piece| piece.level).collect();
            BidiInfo::reorder_visual(&levels).into_iter().map(|index| line[index].clone()).collect()
        };
        Ok(lines.iter().map(in_visual_order).collect())
    }
}
