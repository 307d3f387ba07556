//! The part of a font that a PDF uses, with the letters that its glyphs stand for.

use std::collections::BTreeMap;

use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Filter, Finish, Name, Pdf, Rect, Ref, Str};
use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, GlyphId, MetadataProvider, Tag};
use subsetter::GlyphRemapper;

use super::fonts::Face;
use super::objects::{Numbers, deflated};
use crate::error::{Error, Result};

const IDENTITY: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
const UNITS_PER_EM: f32 = 1000.0;

/// The glyphs of one face that have been drawn.
#[derive(Default)]
pub(super) struct Subset {
    glyphs: GlyphRemapper,
    texts: BTreeMap<u16, String>,
}

impl Subset {
    /// The glyph's code in the file, and whether a reader will take that code for `text`.
    pub fn add(&mut self, glyph: u16, text: Option<&str>) -> (u16, bool) {
        let code = self.glyphs.remap(glyph);
        (code, text.is_some_and(|text| self.texts.entry(code).or_insert_with(|| text.to_owned()) == text))
    }

    pub fn write(&self, face: &Face, pdf: &mut Pdf, id: Ref, numbers: &mut Numbers) -> Result<()> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Cannot(format!("the font {} cannot be embedded: {cause}", face.name))
        };
        let subset = subsetter::subset(&face.data, face.index, &self.glyphs).map_err(|error| failed(&error))?;
        let font = FontRef::from_index(&face.data, face.index).map_err(|error| failed(&error))?;
        let outlines = FontRef::new(&subset).ok().and_then(|subset| subset.table_data(Tag::new(b"CFF ")));
        let tag: String =
            blake3::hash(&subset).as_bytes()[..6].iter().map(|byte| char::from(b'A' + byte % 26)).collect();
        let name = format!("{tag}+{}", face.name);
        let name = Name(name.as_bytes());
        let [descendant, descriptor, letters, file] = std::array::from_fn(|_| numbers.next());
        pdf.type0_font(id)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(descendant)
            .to_unicode(letters);

        let (size, place) = (Size::new(UNITS_PER_EM), LocationRef::default());
        let advances = font.glyph_metrics(size, place);
        let mut cid = pdf.cid_font(descendant);
        cid.subtype(if outlines.is_some() { CidFontType::Type0 } else { CidFontType::Type2 });
        cid.base_font(name).system_info(IDENTITY).font_descriptor(descriptor);
        if outlines.is_none() {
            cid.cid_to_gid_map_predefined(Name(b"Identity"));
        }
        cid.widths().consecutive(
            0,
            self.glyphs.remapped_gids().map(|glyph| advances.advance_width(GlyphId::new(glyph.into())).unwrap_or(0.0)),
        );
        cid.finish();

        let metrics = font.metrics(size, place);
        let bounds = metrics.bounds.unwrap_or_default();
        let mut about = pdf.font_descriptor(descriptor);
        about.name(name).flags(FontFlags::SYMBOLIC).bbox(Rect::new(
            bounds.x_min,
            bounds.y_min,
            bounds.x_max,
            bounds.y_max,
        ));
        about.italic_angle(metrics.italic_angle).ascent(metrics.ascent).descent(metrics.descent);
        about.cap_height(metrics.cap_height.unwrap_or(metrics.ascent)).stem_v(if face.is_bold { 160.0 } else { 90.0 });
        if outlines.is_some() {
            about.font_file3(file)
        } else {
            about.font_file2(file)
        };
        about.finish();

        let mut map = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        self.texts.iter().for_each(|(code, text)| map.pair_with_multiple(*code, text.chars()));
        pdf.cmap(letters, &deflated(&map.finish())?).filter(Filter::FlateDecode);
        let packed = deflated(outlines.map_or(&subset[..], |table| table.as_bytes()))?;
        let mut stream = pdf.stream(file, &packed);
        stream.filter(Filter::FlateDecode);
        match outlines {
            Some(_) => stream.pair(Name(b"Subtype"), Name(b"CIDFontType0C")),
            None => stream.pair(Name(b"Length1"), subset.len() as i32),
        };
        Ok(())
    }
}
