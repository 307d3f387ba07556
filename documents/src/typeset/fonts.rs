//! Finding a font on this system for each letter.

use std::collections::HashMap;

use fontdb::{Database, FaceInfo, ID, Style};
use skrifa::instance::{LocationRef, Size};
use skrifa::raw::TableProvider;
use skrifa::{FontRef, MetadataProvider, Tag};

use crate::error::{Result, cannot};

/// The best comes first. Each system has one of them, and any other font fills their gaps.
const SANS: [&str; 6] = ["Arial", "Liberation Sans", "Helvetica Neue", "Segoe UI", "Noto Sans", "DejaVu Sans"];
const MONO: [&str; 5] = ["Consolas", "Menlo", "Liberation Mono", "DejaVu Sans Mono", "Courier New"];
/// These draw a box or nothing for every letter.
const STAND_INS: [&str; 3] = ["LastResort", "Last Resort", "Adobe Blank"];
/// The bit by which a font's licence forbids embedding it.
const RESTRICTED: u16 = 0x2;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub is_bold: bool,
    pub is_italic: bool,
    pub is_mono: bool,
}

pub(super) struct Face {
    pub name: String,
    pub data: std::sync::Arc<Vec<u8>>,
    /// In its file, which may be a collection.
    pub index: u32,
    pub font: harfrust::Font,
    pub is_bold: bool,
    pub is_italic: bool,
}

pub(super) struct Fonts {
    database: Database,
    rankings: HashMap<Variant, Vec<ID>>,
    chosen: HashMap<(char, Variant), usize>,
    ids: Vec<ID>,
    pub faces: Vec<Face>,
}

/// Whether the font has an outline for `letter` that may be put into a PDF.
fn draws(data: &[u8], index: u32, letter: char) -> Option<()> {
    let font = FontRef::from_index(data, index).ok()?;
    let has = |table: &[u8; 4]| font.table_data(Tag::new(table)).is_some();
    let is_embeddable = (has(b"glyf") || has(b"CFF "))
        && !has(b"sbix")
        && !font.os2().is_ok_and(|os2| os2.fs_type() & 0xF == RESTRICTED);
    let glyph = font
        .charmap()
        .map(letter)
        .filter(|glyph| is_embeddable && glyph.to_u32() != 0 && !font.charmap().is_symbol())?;
    let bounds = font.glyph_metrics(Size::unscaled(), LocationRef::default()).bounds(glyph);
    (letter.is_whitespace() || bounds.is_some_and(|bounds| bounds.x_max > bounds.x_min)).then_some(())
}

fn is_bold(face: &FaceInfo) -> bool {
    face.weight.0 >= 600
}

impl Fonts {
    pub fn of_this_system() -> Self {
        let mut database = Database::new();
        database.load_system_fonts();
        Self { database, rankings: HashMap::new(), chosen: HashMap::new(), ids: Vec::new(), faces: Vec::new() }
    }

    fn ranking(database: &Database, variant: Variant) -> Vec<ID> {
        let family = |face: &FaceInfo| face.families.first().map_or(String::new(), |(name, _)| name.clone());
        let mut faces: Vec<_> =
            database.faces().filter(|face| !STAND_INS.iter().any(|name| family(face).contains(name))).collect();
        faces.sort_by_cached_key(|face| {
            let preferred = MONO.iter().filter(|_| variant.is_mono).chain(&SANS).position(|name| *name == family(face));
            let weight = face.weight.0.abs_diff(if variant.is_bold { 700 } else { 400 });
            let is_odd = ((face.style != Style::Normal) != variant.is_italic, face.stretch != fontdb::Stretch::Normal);
            (
                preferred.unwrap_or(usize::MAX),
                is_odd,
                weight,
                !family(face).contains("Sans"),
                face.post_script_name.clone(),
            )
        });
        faces.into_iter().map(|face| face.id).collect()
    }

    fn load(&mut self, id: ID) -> Option<usize> {
        if let Some(known) = self.ids.iter().position(|own| *own == id) {
            return Some(known);
        }
        let (info, data) =
            (self.database.face(id)?, std::sync::Arc::new(self.database.with_face_data(id, |data, _| data.to_vec())?));
        let shared: std::sync::Arc<dyn AsRef<[u8]> + Send + Sync> = data.clone();
        let font = harfrust::Font::new(shared, info.index)?;
        let (name, is_italic) = (info.post_script_name.clone(), info.style != Style::Normal);
        self.faces.push(Face { name, data, index: info.index, font, is_bold: is_bold(info), is_italic });
        self.ids.push(id);
        Some(self.faces.len() - 1)
    }

    /// The index of the best face that draws `letter`.
    pub fn face_for(&mut self, letter: char, variant: Variant) -> Result<usize> {
        if let Some(face) = self.chosen.get(&(letter, variant)) {
            return Ok(*face);
        }
        let ranking = self.rankings.entry(variant).or_insert_with(|| Self::ranking(&self.database, variant));
        let found = ranking
            .iter()
            .copied()
            .find(|id| self.database.with_face_data(*id, |data, index| draws(data, index, letter)).flatten().is_some());
        let Some(face) = found.and_then(|id| self.load(id)) else {
            cannot!(
                "no font on this computer can draw {letter:?} (U+{:04X}) in a PDF. Leave it out, or write a .docx file",
                u32::from(letter)
            )
        };
        self.chosen.insert((letter, variant), face);
        Ok(face)
    }
}
