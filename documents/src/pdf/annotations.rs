//! What lies on top of a page: a form's answers, links, struck words and notes.

use hayro::hayro_interpret::util::{RectExt, TransformExt};
use hayro::hayro_syntax::object::{self, Array, Dict, Name, Object};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Point, Rect, Vec2};

use super::drawing::{Drawing, Glyph};
use super::encodings::decoded;
use crate::text::{check_box, is_own_address, is_right_to_left};

const HIDDEN_FLAGS: u32 = 1 << 1 | 1 << 5;
const PASSWORD_FLAG: u32 = 1 << 13;
const PUSH_BUTTON_FLAG: u32 = 1 << 16;
const MAX_PARENTS: usize = 32;
const ANSWER_SIZE: f64 = 10.0;

fn one_line(object: Object) -> Option<String> {
    let text = match object {
        Object::String(text) => decoded(&text),
        Object::Name(name) => name.as_str().to_owned(),
        Object::Stream(stream) => decoded(&stream.decoded().ok()?),
        _ => return None,
    };
    let words: Vec<_> = text
        .split(|letter: char| letter.is_whitespace() || letter.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    (!words.is_empty()).then(|| words.join(" "))
}

pub(super) fn text_at(dict: &Dict, key: &str) -> Option<String> {
    one_line(dict.get(key)?)
}

/// What a form's field shows.
fn answer(widget: &Dict) -> Option<String> {
    let lineage = || std::iter::successors(Some(widget.clone()), |field| field.get("Parent")).take(MAX_PARENTS);
    let inherited = |key: &str| lineage().find_map(|field| field.get::<Object>(key));
    let flags = lineage().find_map(|field| field.get::<u32>("Ff")).unwrap_or(0);
    match inherited("FT")?.into_name()?.as_str() {
        "Btn" if flags & PUSH_BUTTON_FLAG == 0 => {
            let looks = widget.get::<Dict>("AP").and_then(|looks| looks.get::<Dict>("N"));
            let value = inherited("V").and_then(Object::into_name);
            let value = value.filter(|value| looks.is_none_or(|looks| looks.contains_key(value)));
            let is_on = widget.get::<Name>("AS").or(value).is_some_and(|state| !matches!(state.as_str(), "Off" | ""));
            Some(check_box(is_on).to_owned())
        }
        "Tx" if flags & PASSWORD_FLAG == 0 => one_line(inherited("V")?),
        "Ch" => {
            let options = inherited("Opt").and_then(Object::into_array).unwrap_or_default();
            let pairs: Vec<Vec<_>> =
                options.filter_iter::<Array>().map(|pair| pair.filter_iter().map(one_line).collect()).collect();
            let shown = |code: String| {
                let pair = pairs.iter().find(|pair| pair.first().is_some_and(|own| own.as_ref() == Some(&code)));
                pair.and_then(|pair| pair.get(1)?.clone()).unwrap_or(code)
            };
            let chosen = match inherited("V")? {
                Object::Array(several) => several.filter_iter().collect(),
                one => vec![one],
            };
            Some(chosen.into_iter().filter_map(one_line).map(shown).collect::<Vec<_>>().join(", "))
        }
        _ => None,
    }
}

/// A page's glyphs, which can be found by their place.
struct Index<'a> {
    glyphs: &'a mut Vec<Glyph>,
    by_height: Vec<(Point, usize)>,
}

impl<'a> Index<'a> {
    fn new(glyphs: &'a mut Vec<Glyph>) -> Self {
        let mut by_height: Vec<_> =
            glyphs.iter().map(Glyph::centre).zip(0..).filter(|(_, at)| glyphs[*at].text != " ").collect();
        by_height.sort_by(|a, b| a.0.y.total_cmp(&b.0.y));
        Self { glyphs, by_height }
    }

    /// In the order in which they are drawn.
    fn within(&self, area: Rect) -> Vec<usize> {
        let band = self.by_height[self.by_height.partition_point(|(centre, _)| centre.y < area.y0)..].iter();
        let inside = band
            .take_while(|(centre, _)| centre.y <= area.y1)
            .filter(|(centre, _)| (area.x0..=area.x1).contains(&centre.x));
        let mut found: Vec<_> = inside.map(|(_, index)| *index).collect();
        found.sort_unstable();
        found
    }

    fn enclose(&mut self, found: &[usize], before: &str, after: &str) {
        if let Some((first, last)) = found.first().zip(found.last()) {
            self.glyphs[*first].text.insert_str(0, before);
            self.glyphs[*last].text.push_str(after);
        }
    }

    fn link(&mut self, area: Rect, address: &str) {
        let found = self.within(area);
        let text: String = found.iter().map(|index| self.glyphs[*index].text.as_str()).collect();
        let is_one_line = found.windows(2).all(|pair| self.glyphs[pair[0]].origin.x <= self.glyphs[pair[1]].origin.x);
        // A long address is broken over lines, each of which is a link.
        let is_a_piece = text.contains(['/', '.']) && address.contains(text.trim_end_matches(['.', ',']));
        if is_one_line && !is_a_piece && !is_own_address(&text, address) && !text.contains(is_right_to_left) {
            self.enclose(&found, "[", &format!("]({address})"));
        }
    }

    /// Marks the words through which `rule` runs from end to end.
    fn strike(&mut self, rule: Rect) {
        let mut found = self.within(rule.inflate(0.0, 3.0));
        found.retain(|index| (self.glyphs[*index].centre().y - rule.y0).abs() < 0.11 * self.glyphs[*index].size);
        let Some((first, last)) = found.first().zip(found.last()).map(|(a, b)| (&self.glyphs[*a], &self.glyphs[*b]))
        else {
            return;
        };
        let overhang = (first.origin.x - rule.x0).abs().max((last.origin.x + last.advance.x - rule.x1).abs());
        if found.len() > 1 && overhang < 0.4 * first.size && !first.text.starts_with('~') {
            self.enclose(&found, "~~", "~~");
        }
    }

    /// Marks the words among the first `earlier` glyphs that `area` has been painted over.
    fn cover(&mut self, area: Rect, earlier: usize) {
        let mut found = self.within(area);
        // A highlighter paints over words, and then draws them again.
        let place = |index: &usize| (self.glyphs[*index].text.clone(), self.glyphs[*index].origin.x.round() as i64);
        let again: std::collections::HashSet<_> = found.iter().filter(|index| **index >= earlier).map(place).collect();
        let is_redrawn = found.iter().filter(|index| **index < earlier).all(|index| again.contains(&place(index)));
        found.retain(|index| !is_redrawn && *index < earlier && area.height() > 0.6 * self.glyphs[*index].size);
        let lines: Vec<_> = found.chunk_by(|a, b| self.glyphs[*a].origin.y == self.glyphs[*b].origin.y).collect();
        for line in lines {
            let is_new = line.len() > 1 && !self.glyphs[line[0]].text.starts_with('[');
            self.enclose(if is_new { line } else { &[] }, "[hidden: ", "]");
            // It stands above what has been written in its place.
            line.iter()
                .filter(|_| is_new)
                .for_each(|index| self.glyphs[*index].origin.y -= 0.55 * self.glyphs[*index].size);
        }
    }

    /// An answer as one glyph, on the line of the nearest words at its height.
    fn placed(&self, text: String, area: Rect) -> Glyph {
        let line = Rect { y1: area.y1.min(area.y0 + 3.0 * ANSWER_SIZE), ..area };
        let beside =
            self.within(Rect { x0: f64::MIN, x1: f64::MAX, ..line }).into_iter().map(|index| &self.glyphs[index]);
        let distance =
            |glyph: &Glyph| (glyph.origin.x - area.x0).abs() + 8.0 * (glyph.centre().y - line.center().y).abs();
        // Small words inside a field's box are its label, and its answer stands below them.
        let nearest =
            beside.filter(|glyph| !area.contains(glyph.centre())).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let (base, size) =
            nearest.map_or((line.center().y + 0.3 * ANSWER_SIZE, ANSWER_SIZE), |glyph| (glyph.origin.y, glyph.size));
        let width = area.width().min(text.chars().count() as f64 * size / 2.0);
        Glyph { text, origin: Point::new(area.x0, base), advance: Vec2::new(width, 0.0), angle: 0.0, size }
    }
}

/// Puts answers, links and stamps among the glyphs, and marks covered words. `drawn` is what the annotations draw.
/// Returns the notes, and whether some words follow a box that is only drawn.
pub(super) fn merge(page: &Page, drawing: &mut Drawing, mut drawn: Vec<Glyph>) -> (Vec<String>, bool) {
    let mut index = Index::new(&mut drawing.glyphs);
    drawing.rules.iter().filter(|rule| rule.height() == 0.0).for_each(|rule| index.strike(*rule));
    drawing.covers.iter().for_each(|(area, earlier)| index.cover(*area, *earlier));
    let has_a_label = |area: &&Rect| {
        index.within(**area).is_empty() && !index.within(Rect { x1: area.x1 + 14.0, ..**area }).is_empty()
    };
    let boxes = drawing.boxes.iter().filter(has_a_label).take(2).count();
    let upright = page.initial_transform(true).to_kurbo();
    let (mut notes, mut answers) = (Vec::new(), Vec::new());
    for annotation in page.raw().get::<Array>("Annots").unwrap_or_default().filter_iter::<Dict>() {
        let is_shown = annotation.get::<u32>("F").unwrap_or(0) & HIDDEN_FLAGS == 0;
        let area = annotation
            .get::<object::Rect>("Rect")
            .map_or(Rect::ZERO, |area| upright.transform_rect_bbox(area.to_kurbo()));
        let kind = text_at(&annotation, "Subtype").unwrap_or_default();
        let note = match kind.as_str() {
            _ if !is_shown => None,
            "Widget" => {
                if let Some(text) = answer(&annotation).filter(|text| !text.is_empty()) {
                    drawn.retain(|glyph| !area.inflate(1.0, 1.0).contains(glyph.centre()));
                    answers.push(index.placed(text, area));
                }
                None
            }
            "Link" => {
                let address = annotation.get::<Dict>("A").and_then(|action| text_at(&action, "URI"));
                address.inspect(|address| index.link(area, address));
                None
            }
            "Popup" => None,
            "FreeText" if drawn.iter().any(|glyph| area.contains(glyph.centre())) => None,
            "StrikeOut" => {
                index.enclose(&index.within(area), "~~", "~~");
                text_at(&annotation, "Contents")
            }
            "FileAttachment" => {
                Some(format!("an attached file. {}", text_at(&annotation, "Contents").unwrap_or_default()))
            }
            _ => text_at(&annotation, "Contents"),
        };
        let author = text_at(&annotation, "T").map_or(String::new(), |author| format!(" by {author}"));
        notes.extend(note.map(|note| format!("[Note{author}: {}]", note.trim())));
    }
    let has_drawn_boxes = boxes > 1 && answers.is_empty();
    drawing.glyphs.extend(drawn.into_iter().chain(answers));
    (notes, has_drawn_boxes)
}
