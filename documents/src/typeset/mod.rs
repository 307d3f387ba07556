//! A new PDF from Markdown, in this system's fonts.

mod embed;
mod fonts;
mod layout;
mod objects;
mod paragraph;

use std::collections::BTreeMap;
use std::rc::Rc;

use harfrust::{GlyphId, ShaperFont};
use pdf_writer::types::{ActionType, AnnotationType, TextRenderingMode};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str, TextStr};

use self::embed::Subset;
use self::fonts::Face;
use self::layout::{Colour, Mark, PAGE};
use self::objects::{Numbers, deflated};
use self::paragraph::{Piece, Shaper, width_of};
use crate::error::Result;
use crate::markup;

const LINK_BLUE: Colour = [0.02, 0.33, 0.73];
/// These are in ems.
const RAISE: f32 = 0.5;
const SLANT: f32 = 0.2;
const EMBOLDENING: f32 = 0.035;

/// One page's content. Here `y` is from the bottom.
struct Canvas<'a> {
    content: Content,
    links: Vec<(Rect, Rc<str>)>,
    faces: &'a [Face],
    subsets: &'a mut BTreeMap<usize, Subset>,
}

impl Canvas<'_> {
    fn fill(&mut self, x: f32, y: f32, width: f32, height: f32, [red, green, blue]: Colour) {
        self.content.set_fill_rgb(red, green, blue).rect(x, y, width, height).fill_nonzero();
    }

    fn piece(&mut self, piece: &Piece, mut x: f32, y: f32, [red, green, blue]: Colour) {
        let (face, subset, size) = (&self.faces[piece.face], self.subsets.entry(piece.face).or_default(), piece.size);
        let (shaper, content) = (ShaperFont::new(&face.font), &mut self.content);
        // A face that has no bold or italic form is made to look so.
        let (is_stroked, slant) =
            (piece.look.is_bold && !face.is_bold, if piece.look.is_italic && !face.is_italic { SLANT } else { 0.0 });
        content.set_fill_rgb(red, green, blue);
        if is_stroked {
            content
                .save_state()
                .set_stroke_rgb(red, green, blue)
                .set_line_width(EMBOLDENING * size)
                .set_text_rendering_mode(TextRenderingMode::FillStroke);
        }
        content.begin_text().set_font(Name(format!("F{}", piece.face).as_bytes()), size);
        let y = y + if piece.look.is_raised { RAISE * size } else { 0.0 };
        // Where a reader puts the next glyph unless it is told otherwise.
        let mut pen = (f32::MAX, y);
        for cluster in piece.clusters.iter() {
            let text = Some(cluster.text.as_str()).filter(|_| cluster.glyphs.len() == 1);
            let codes: Vec<_> = cluster.glyphs.iter().map(|glyph| subset.add(glyph.id, text)).collect();
            let needs_text = !codes.iter().all(|(_, is_named)| *is_named);
            if needs_text {
                content
                    .begin_marked_content_with_properties(Name(b"Span"))
                    .properties()
                    .actual_text(TextStr(&cluster.text));
            }
            for (glyph, (code, _)) in cluster.glyphs.iter().zip(codes) {
                let at = (x + glyph.offset.0 * size, y + glyph.offset.1 * size);
                if (at.0 - pen.0).abs() > 0.01 || at.1 != pen.1 {
                    content.set_text_matrix([1.0, 0.0, slant, 1.0, at.0, at.1]);
                }
                content.show(Str(&code.to_be_bytes()));
                let own =
                    shaper.glyph_h_advance(GlyphId::new(glyph.id.into())) as f32 / f32::from(face.font.units_per_em());
                (pen, x) = ((at.0 + own * size, at.1), x + glyph.advance * size);
            }
            if needs_text {
                content.end_marked_content();
            }
        }
        content.end_text();
        if is_stroked {
            content.restore_state();
        }
    }

    fn line(&mut self, pieces: &[Piece], mut x: f32, y: f32, colour: Colour) {
        for run in pieces.chunk_by(|a, b| (&a.look.link, a.look.is_struck) == (&b.look.link, b.look.is_struck)) {
            let (Piece { look, size, .. }, width) = (&run[0], width_of(run));
            let (start, colour) = (x, if look.link.is_some() { LINK_BLUE } else { colour });
            for piece in run {
                self.piece(piece, x, y, colour);
                x += piece.width;
            }
            if look.is_struck {
                self.fill(start, y + 0.27 * size, width, 0.06 * size, colour);
            }
            if let Some(address) = &look.link {
                self.fill(start, y - 0.15 * size, width, 0.05 * size, colour);
                self.links.push((Rect::new(start, y - 0.25 * size, x, y + 0.9 * size), Rc::clone(address)));
            }
        }
    }
}

/// Text that no font here can draw is an error.
pub fn new_pdf(markdown: &str) -> Result<Vec<u8>> {
    let blocks = markup::parse(markdown)?;
    let mut shaper = Shaper::new();
    let pages = layout::pages(&blocks, &mut shaper)?;
    let (mut pdf, mut numbers, mut subsets) = (Pdf::new(), Numbers(Ref::new(1)), BTreeMap::new());
    let [catalog, tree, info, resources] = std::array::from_fn(|_| numbers.next());
    let mut kids = Vec::new();
    for marks in pages {
        let mut canvas =
            Canvas { content: Content::new(), links: Vec::new(), faces: &shaper.fonts.faces, subsets: &mut subsets };
        for mark in marks {
            match mark {
                Mark::Text { x, y, pieces, colour } => canvas.line(&pieces, x, PAGE.1 - y, colour),
                Mark::Fill { x, y, width, height, colour } => {
                    canvas.fill(x, PAGE.1 - y - height, width, height, colour)
                }
            }
        }
        let (id, content, links) =
            (numbers.next(), numbers.next(), canvas.links.iter().map(|_| numbers.next()).collect::<Vec<_>>());
        pdf.stream(content, &deflated(&canvas.content.finish())?).filter(Filter::FlateDecode);
        for (link, (area, address)) in links.iter().zip(canvas.links) {
            let address = percent_encoding::utf8_percent_encode(&address, percent_encoding::CONTROLS).to_string();
            let mut annotation = pdf.annotation(*link);
            annotation.subtype(AnnotationType::Link).rect(area).border(0.0, 0.0, 0.0, None);
            annotation.action().action_type(ActionType::Uri).uri(Str(address.as_bytes()));
        }
        let mut page = pdf.page(id);
        page.parent(tree)
            .media_box(Rect::new(0.0, 0.0, PAGE.0, PAGE.1))
            .contents(content)
            .annotations(links)
            .pair(Name(b"Resources"), resources);
        kids.push(id);
    }
    let fonts: Vec<_> = subsets.iter().map(|(face, subset)| (*face, subset, numbers.next())).collect();
    let mut shared = pdf.indirect(resources).dict();
    let mut names = shared.insert(Name(b"Font")).dict();
    fonts.iter().for_each(|(face, _, id)| _ = names.pair(Name(format!("F{face}").as_bytes()), *id));
    names.finish();
    shared.finish();
    for (face, subset, id) in fonts {
        subset.write(&shaper.fonts.faces[face], &mut pdf, id, &mut numbers)?;
    }
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).count(kids.len() as i32).kids(kids);
    pdf.document_info(info).producer(TextStr(crate::MAKER)).title(TextStr(&markup::title(&blocks).unwrap_or_default()));
    Ok(pdf.finish())
}
