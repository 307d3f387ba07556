//! Reading PDFs. This runs only in the child.
//!
//! A page's glyphs become words, lines, columns and then Markdown, by their places alone.

mod annotations;
mod columns;
mod direction;
mod drawing;
mod encodings;
mod grid;
pub(crate) mod join;
mod lines;
mod prose;
mod words;

use std::collections::BTreeMap;

use hayro::hayro_interpret::{InterpreterCache, InterpreterSettings, RenderContent};
use hayro::hayro_syntax::object::{Array, Dict};
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{DecryptionError, LoadPdfError, Pdf};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use serde::{Deserialize, Serialize};

use self::columns::Region;
use self::drawing::Drawing;
use self::lines::Frame;
use crate::Text;
use crate::error::{Error, Result};

/// A page with fewer letters than this, such as a scanner's stamp, may be a scan.
const FEW_LETTERS: usize = 100;
/// So much of such a page is a picture.
const PICTURED_SHARE: f64 = 0.1;
/// A page with no text and so many curves has its letters as outlines.
const MANY_CURVES: usize = 20;
const NAMED_PAGES: usize = 50;
const END_BYTES: usize = 64 << 10;
/// The usual size of the letters is found for so many pages at a time.
const PAGES_A_BATCH: usize = 30;

/// The size of a page's picture.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Rendered {
    pub width: u32,
    pub height: u32,
    /// How many the document has.
    pub pages: usize,
}

struct Sheet {
    parts: Vec<(Frame, Vec<Region>)>,
    notes: Vec<String>,
    letters: usize,
    unknown_letters: usize,
    has_picture: bool,
    has_guesses: bool,
    has_drawn_boxes: bool,
}

fn is_cut(bytes: &[u8]) -> bool {
    memchr::memmem::rfind(&bytes[bytes.len().saturating_sub(END_BYTES)..], b"%%EOF").is_none()
}

fn open(bytes: &[u8]) -> Result<Pdf> {
    let opened = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected | DecryptionError::UnsupportedAlgorithm) => {
            Error::Locked
        }
        _ if is_cut(bytes) => Error::Cut,
        other => Error::damaged(other),
    })?;
    if opened.pages().is_empty() {
        Err(if is_cut(bytes) { Error::Cut } else { Error::damaged("it has no pages") })
    } else {
        Ok(opened)
    }
}

impl Sheet {
    /// Also counts its letters by their size in tenths of a point.
    fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>, sizes: &mut BTreeMap<u32, usize>) -> Self {
        let mut drawing = Drawing::of(page, cache, RenderContent::PAGE);
        let drawn = Drawing::of(page, cache, RenderContent::ANNOTATIONS).glyphs;
        let (notes, has_drawn_boxes) = annotations::merge(page, &mut drawing, drawn);
        let all = || drawing.glyphs.iter().flat_map(|glyph| glyph.text.chars());
        let letters = all().filter(|letter| letter.is_alphanumeric()).count();
        let unknown_letters = all().filter(|letter| matches!(letter, '\u{fffd}' | '\u{e000}'..='\u{f8ff}')).count();
        let is_right_to_left = crate::text::is_mostly_right_to_left(all());
        let has_picture = drawing.picture_area > PICTURED_SHARE * drawing.bounds.area()
            || (letters == 0 && (drawing.picture_area > 0.0 || drawing.curves >= MANY_CURVES));
        let mut parts = Vec::new();
        for (turn, words) in words::by_direction(drawing.glyphs) {
            words
                .iter()
                .for_each(|word| *sizes.entry((word.size * 10.0).round() as u32).or_default() += word.text.len());
            let rules = drawing.rules.iter().map(|rule| turn.transform_rect_bbox(*rule)).collect();
            let frame = Frame { bounds: turn.transform_rect_bbox(drawing.bounds), rules, is_right_to_left };
            let regions = columns::regions(words, &frame);
            parts.push((frame, regions));
        }
        Self { parts, notes, letters, unknown_letters, has_picture, has_guesses: drawing.has_guesses, has_drawn_boxes }
    }
}

/// The size of the body's text. Small print can have more letters than it, and headings can in a short document.
fn body_size(sizes: &BTreeMap<u32, usize>) -> f64 {
    let all: usize = sizes.values().sum();
    let is_common = |(size, count): &(&u32, &usize)| **count * 5 > all && **size <= 125;
    let size = sizes.iter().rfind(is_common).or(sizes.iter().rev().max_by_key(|(_, count)| **count));
    size.map_or(0.0, |(size, _)| f64::from(*size) / 10.0)
}

fn listed(numbers: &[usize]) -> String {
    let named: Vec<_> = numbers.iter().take(NAMED_PAGES).map(usize::to_string).collect();
    let rest =
        if numbers.len() > NAMED_PAGES { format!(" and {} more", numbers.len() - NAMED_PAGES) } else { String::new() };
    format!("{}{rest}", named.join(", "))
}

/// What the file has beside its pages.
fn other_content(pdf: &Pdf) -> Vec<String> {
    let root: Dict = pdf.xref().get(pdf.xref().root_id()).unwrap_or_default();
    let tree = root.get::<Dict>("Names").and_then(|names| names.get::<Dict>("EmbeddedFiles")).unwrap_or_default();
    let leaves = tree.get::<Array>("Kids").unwrap_or_default().filter_iter::<Dict>().chain([tree.clone()]);
    let files = leaves
        .flat_map(|leaf| leaf.get::<Array>("Names").unwrap_or_default().filter_iter::<Dict>().collect::<Vec<_>>());
    let names: Vec<_> = files
        .filter_map(|file| annotations::text_at(&file, "UF").or(annotations::text_at(&file, "F")))
        .take(NAMED_PAGES)
        .collect();
    let attached = (!names.is_empty()).then(|| format!("These attached files are not read: {}.", names.join(", ")));
    let is_dynamic = root.get::<bool>("NeedsRendering") == Some(true);
    attached
        .into_iter()
        .chain(is_dynamic.then(|| "It is an XFA form, whose questions and answers are not read.".to_owned()))
        .collect()
}

pub(crate) fn text(bytes: &[u8]) -> Result<Text> {
    let pdf = open(bytes)?;
    let cache = InterpreterCache::new();
    let (mut text, mut sizes, mut has_text) = (Text::default(), BTreeMap::new(), false);
    let [mut scans, mut pictured, mut garbled, mut ticked] = [const { Vec::new() }; 4];
    let (mut numbers, mut precedent) = (1.., grid::Precedent::default());
    for pages in pdf.pages().chunks(PAGES_A_BATCH) {
        let sheets: Vec<_> = pages.iter().map(|page| Sheet::of(page, &cache, &mut sizes)).collect();
        let body_size = body_size(&sizes);
        for (sheet, number) in sheets.into_iter().zip(&mut numbers) {
            text.begin(format!("Page {number}"));
            let is_unreadable = sheet.unknown_letters > 4 * sheet.letters;
            for (frame, regions) in sheet.parts.iter().filter(|_| !is_unreadable) {
                regions.iter().for_each(|region| text.add(&prose::markdown(region, frame, body_size, &mut precedent)));
            }
            text.add(&sheet.notes.join("\n"));
            has_text |= (sheet.letters > 0 && !is_unreadable) || !sheet.notes.is_empty();
            ticked.extend(sheet.has_drawn_boxes.then_some(number));
            match sheet.letters {
                _ if is_unreadable => scans.push(number),
                0 if sheet.has_picture => scans.push(number),
                ..FEW_LETTERS if sheet.has_picture => pictured.push(number),
                _ if sheet.unknown_letters > 0 || sheet.has_guesses => garbled.push(number),
                _ => {}
            }
        }
    }
    if !has_text && (is_cut(bytes) || !scans.is_empty()) {
        return Err(if is_cut(bytes) { Error::Cut } else { Error::Scan });
    }
    for (numbers, what) in [
        (scans, "are scans or pictures, with no text"),
        (ticked, "may have boxes or buttons that are only drawn, so that their ticks are not read"),
        (pictured, "are mostly pictures, which are not read"),
        (garbled, "have fonts that do not name all their letters, so some may be wrong or shown as \u{fffd}"),
    ] {
        text.gaps.extend(
            (!numbers.is_empty())
                .then(|| format!("These pages {what}: {}. read_media_file shows a page.", listed(&numbers))),
        );
    }
    text.gaps.extend(other_content(&pdf));
    text.gaps.extend(is_cut(bytes).then(|| "The file is cut off, so pages may be missing.".to_owned()));
    Ok(text)
}

pub(crate) fn page_count(bytes: &[u8]) -> Result<usize> {
    Ok(open(bytes)?.pages().len())
}

/// The program that wrote the file.
pub(crate) fn producer(bytes: &[u8]) -> Option<String> {
    Some(encodings::decoded(open(bytes).ok()?.metadata().producer.as_ref()?))
}

/// The page with this number, from 1, as rows of red, green and blue bytes. Its longer side has `side` pixels.
pub(crate) fn render(bytes: &[u8], number: usize, side: u16) -> Result<(Rendered, Vec<u8>)> {
    let pdf = open(bytes)?;
    let pages = pdf.pages().len();
    let page = pdf.pages().get(number.wrapping_sub(1)).ok_or(Error::NoPage(pages))?;
    let (width, height) = page.render_dimensions();
    let scale = f32::from(side) / width.max(height);
    let (x_scale, y_scale) = (scale.max(1.5 / width), scale.max(1.5 / height));
    let settings = PixmapSettings { x_scale, y_scale, bg_color: WHITE };
    let pixmap = hayro::render(
        page,
        &RenderCache::new(),
        &InterpreterSettings::default(),
        &RenderSettings::default(),
        &settings,
    );
    let pixels = pixmap.data().iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
    Ok((Rendered { width: pixmap.width().into(), height: pixmap.height().into(), pages }, pixels))
}
