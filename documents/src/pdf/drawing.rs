//! What a page draws: its glyphs, its straight lines and its pictures. Lengths are in points, from the top left.

use std::collections::HashMap;

use hayro::hayro_interpret::font::{Glyph as Drawn, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::util::TransformExt;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, Paint, RenderContent, SoftMask, interpret_page,
};
use hayro::hayro_syntax::object::{self, Dict};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, PathEl, Point, Rect, Shape, Vec2};
use unicode_normalization::UnicodeNormalization;

use super::encodings::{OwnLetters, decoded};

const UNITS_PER_EM: f64 = 1000.0;
const BOX_SIDES: std::ops::Range<f64> = 7.0..16.0;
const MAX_RULE_WIDTH: f64 = 2.5;
/// A page with more is a map or a plan.
const MAX_RULES: usize = 20_000;

pub(super) struct Glyph {
    pub text: String,
    /// Its start, on the baseline.
    pub origin: Point,
    /// From there to its end.
    pub advance: Vec2,
    /// The direction of its line, in radians.
    pub angle: f64,
    pub size: f64,
}

impl Glyph {
    /// The middle of a small letter.
    pub fn centre(&self) -> Point {
        self.origin + self.advance / 2.0 + Vec2::from_angle(self.angle).turn_90() * self.size * -0.3
    }
}

#[derive(Default)]
pub(super) struct Drawing {
    pub bounds: Rect,
    /// In the order in which they are drawn.
    pub glyphs: Vec<Glyph>,
    /// Each has no height, or no width.
    pub rules: Vec<Rect>,
    /// Each opaque rectangle, and how many glyphs were drawn before it.
    pub covers: Vec<(Rect, usize)>,
    /// The shapes that are as large as a check box.
    pub boxes: Vec<Rect>,
    /// The bounds of what can be drawn on, the innermost last. Inside a group or a shaped clip, nothing is sure to cover.
    clips: Vec<Rect>,
    pub picture_area: f64,
    pub curves: usize,
    /// The letters of each font that the PDF gives none for, by its key.
    own_letters: HashMap<u128, Option<OwnLetters>>,
    /// Whether some letters have only been guessed.
    pub has_guesses: bool,
    /// For each open span of marked content, its first glyph and the text that it stands for.
    spans: Vec<(usize, Option<String>)>,
}

/// Ligatures and the joined forms of Arabic become their letters.
fn letters(text: &str) -> String {
    let mut letters = String::new();
    for letter in text.chars() {
        match letter {
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fd5}' => {
                letters.extend([letter].into_iter().nfkc())
            }
            '\u{ad}' => letters.push('-'),
            '\u{200b}' | '\u{feff}' => {}
            _ if letter.is_whitespace() => letters.push(' '),
            _ if letter.is_control() => letters.push(char::REPLACEMENT_CHARACTER),
            _ => letters.push(letter),
        }
    }
    letters
}

/// Whether `path` is one upright rectangle.
fn fills(path: &BezPath) -> bool {
    path.elements().len() <= 6 && path.area().abs() > 0.999 * path.bounding_box().area()
}

fn text_of(glyph: &Drawn) -> String {
    let font = || if let Drawn::Outline(outline) = glyph { outline.font_data()?.postscript_name } else { None };
    match glyph.as_unicode() {
        Some(BfString::Char(private @ '\u{f020}'..='\u{f0ff}')) => {
            let name = font().unwrap_or_else(|| "Symbol".to_owned());
            crate::symbols::meaning(&name, private).unwrap_or(private).to_string()
        }
        Some(BfString::Char(letter)) if letter.is_ascii_graphic() => letter.to_string(),
        Some(BfString::Char(letter)) => letters(letter.encode_utf8(&mut [0; 4])),
        Some(BfString::String(text)) => letters(&text),
        // TeX's bitmap fonts name no letters, but keep them at their usual codes.
        None => match (glyph, char::from_u32(glyph.char_code()).filter(char::is_ascii_graphic)) {
            (Drawn::Type3(_), Some(letter)) => letter.to_string(),
            (Drawn::Outline(outline), _) if outline.outline().is_empty() => " ".to_owned(),
            _ => char::REPLACEMENT_CHARACTER.to_string(),
        },
    }
}

impl Drawing {
    pub fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>, content: RenderContent) -> Self {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let settings = InterpreterSettings { render_content: content, ..InterpreterSettings::default() };
        let mut context = Context::new(page.initial_transform(true).to_kurbo(), bounds, cache, page.xref(), settings);
        let mut drawing = Self { bounds, ..Self::default() };
        interpret_page(page, &mut context, &mut drawing);
        let is_on_the_page = |glyph: &Glyph| bounds.inflate(glyph.size, glyph.size).contains(glyph.origin);
        drawing.glyphs.retain(|glyph| !glyph.text.is_empty() && glyph.size > 0.0 && is_on_the_page(glyph));
        drawing
    }

    /// The letter that a glyph's own font has it for.
    fn own_letter(&mut self, glyph: &Drawn) -> Option<String> {
        let Drawn::Outline(outline) = glyph else { return None };
        let read = || OwnLetters::of((*outline.font_data()?.data).as_ref());
        let font = self.own_letters.entry(outline.identifier().font_key()).or_insert_with(read).as_ref()?;
        self.has_guesses |= font.is_a_guess;
        Some(letters(font.by_glyph.get(&outline.glyph_id().to_u32())?.encode_utf8(&mut [0; 4])))
    }

    fn add_rule(&mut self, area: Rect) {
        let Point { x, y } = area.center();
        match (area.width() <= MAX_RULE_WIDTH, area.height() <= MAX_RULE_WIDTH) {
            _ if self.rules.len() >= MAX_RULES => {}
            (false, true) => self.rules.push(Rect { y0: y, y1: y, ..area }),
            (true, false) => self.rules.push(Rect { x0: x, x1: x, ..area }),
            _ => {}
        }
    }
}

impl<'a> Device<'a> for Drawing {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let width = |glyph: &Drawn| match glyph {
            Drawn::Outline(outline) => outline.advance_width().map_or(UNITS_PER_EM / 2.0, f64::from),
            Drawn::Type3(shape) => shape.advance_width().map_or(UNITS_PER_EM / 2.0, f64::from),
        };
        // A Type 3 font may have any scale, so its size is judged by its widths.
        let usual = run.glyphs().iter().map(|glyph| width(glyph)).sum::<f64>() / run.glyphs().len() as f64;
        let is_unnamed = run.glyphs().iter().all(|glyph| glyph.as_unicode().is_none());
        for glyph in run.glyphs() {
            let text = is_unnamed.then(|| self.own_letter(glyph)).flatten().unwrap_or_else(|| text_of(glyph));
            let is_odd = matches!(**glyph, Drawn::Type3(_)) && usual > 0.0 && !(150.0..1500.0).contains(&usual);
            let transform = props.transform * glyph.transform();
            let [a, b, c, d, x, y] = transform.as_coeffs();
            let (along, up) = (Vec2::new(a, b), Vec2::new(c, d));
            let size = up.length() * if is_odd { 2.0 * usual } else { UNITS_PER_EM };
            let (direction, advance) = match run.writing_mode() {
                WritingMode::Horizontal => (along, along * width(glyph)),
                WritingMode::Vertical => (-up, -up * UNITS_PER_EM),
            };
            self.glyphs.push(Glyph { text, origin: Point::new(x, y), advance, angle: direction.angle(), size });
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let area = props.transform.transform_rect_bbox(path.bounding_box());
        if BOX_SIDES.contains(&area.width())
            && (area.width() - area.height()).abs() < 1.0
            && self.boxes.len() < MAX_RULES
        {
            self.boxes.push(area);
        }
        let is_opaque = matches!(&props.paint, Paint::Color(colour) if colour.to_rgba().to_rgba8()[3] == u8::MAX)
            && props.soft_mask.is_none()
            && matches!(props.blend_mode, BlendMode::Normal);
        if is_opaque
            && matches!(mode, DrawMode::Fill(_))
            && area.height() > MAX_RULE_WIDTH
            && self.covers.len() < MAX_RULES
            && fills(&(props.transform * path.clone()))
        {
            self.covers.push((self.clips.iter().fold(area, |area, clip| area.intersect(*clip)), self.glyphs.len()));
        }
        if path.elements().iter().any(|element| matches!(element, PathEl::CurveTo(..) | PathEl::QuadTo(..))) {
            self.curves += 1;
        } else if let DrawMode::Fill(_) = mode {
            for part in path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_))) {
                if matches!(part, [PathEl::MoveTo(_), _, ..]) {
                    self.add_rule(props.transform.transform_rect_bbox(part.bounding_box()));
                }
            }
        } else {
            path.segments().for_each(|side| self.add_rule(props.transform.transform_rect_bbox(side.bounding_box())));
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let scaled = props.transform * Affine::scale_non_uniform(image.width().into(), image.height().into());
        self.picture_area += scaled.determinant().abs();
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let actual = properties.and_then(|properties| properties.get::<object::String>("ActualText"));
        self.spans.push((self.glyphs.len(), actual.map(|text| letters(&decoded(&text)))));
    }

    fn end_marked_content(&mut self) {
        let Some((start, Some(text))) = self.spans.pop() else { return };
        let Some([first, rest @ ..]) = self.glyphs.get_mut(start..) else { return };
        let along = Vec2::from_angle(first.angle);
        let ends = rest.iter().chain([&*first]).flat_map(|glyph| [glyph.origin, glyph.origin + glyph.advance]);
        let (low, high) = ends
            .map(|end| (end - first.origin).dot(along))
            .fold((0.0, 0.0), |(low, high), at| (at.min(low), at.max(high)));
        // A span of several lines keeps its glyphs' own letters.
        if rest.iter().all(|glyph| (glyph.origin - first.origin).cross(along).abs() < first.size) {
            (first.text, first.origin, first.advance) = (text, first.origin + along * low, along * (high - low));
            self.glyphs.truncate(start + 1);
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.clips.push(if fills(&clip.path) { clip.path.bounding_box() } else { Rect::ZERO });
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {
        self.clips.push(Rect::ZERO);
    }

    fn pop_transparency_group(&mut self) {
        self.clips.pop();
    }
}
