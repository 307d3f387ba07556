//! `read_media_file`: a file's bytes, a picture that is scaled to fit a reply, or a PDF's page as a picture.

use base64::prelude::*;
use mcp_core::rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use plumbing::picture::{self, ImageFormat, RgbImage};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::confinement::spelling::uri;
use crate::confinement::{Intent, Place, read_at};
use crate::error::{At, Result, refuse};
use crate::os::Access;
use crate::text::Charset;

/// In base64 this comes to just under 1 MB, the most that desktop clients take.
pub(crate) const MEDIA_BYTES_PER_REPLY_BYTE: u64 = 7;
/// Clients fail the whole conversation on any other type of image.
const SHOWN_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_PICTURE_BYTES: u64 = 256 << 20;
/// Hosted models refuse a picture with a longer side.
const MAX_SIDE: usize = 8000;
/// They scale it to about this anyway.
const SCALED_SIDE: u32 = 2000;
const MIN_SIDE: u32 = 16;
const SAMPLE_BYTES: u64 = 64 << 10;
/// Small print on an A4 page can be read at this size.
const PAGE_SIDE: u16 = 1600;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    path: String,
    /// A PDF's page to see, from 1
    page: Option<usize>,
}

fn media_type(bytes: &[u8]) -> &'static str {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]);
    let start = start.trim_start_matches('\u{feff}').trim_start();
    match infer::get(bytes).map(|kind| kind.mime_type()) {
        Some("audio/x-wav") => "audio/wav",
        Some("audio/x-flac") => "audio/flac",
        None | Some("text/xml") if start.starts_with('<') && start.contains("<svg") => "image/svg+xml",
        // Signatures of two or three letters, such as "BM", also start ordinary sentences.
        None | Some("image/bmp" | "audio/mpeg" | "application/vnd.microsoft.portable-executable")
            if Charset::detect(bytes, true).is_some() =>
        {
            "text/plain"
        }
        Some(kind) => kind,
        None => "application/octet-stream",
    }
}

/// A whole file, and the media type that its content shows.
pub(super) fn blob(call: &Call, place: &Place) -> Result<(Vec<u8>, &'static str)> {
    let (file, meta) = place.file(Access::Read)?;
    let limit = call.media_bytes;
    if meta.len() > limit {
        let path = place.path.display();
        let size = meta.len();
        let needed = meta.len().div_ceil(MEDIA_BYTES_PER_REPLY_BYTE * 1000);
        refuse!(
            "{path} has {size} bytes, over the limit of {limit}. To allow it, start fs-server with --reply-kb {needed}."
        );
    }
    let bytes = read_at(&file, 0, limit).at(&place.path)?;
    let kind = media_type(&bytes);
    Ok((bytes, kind))
}

/// `pixels` in at most `room` bytes, and the size that they then have.
fn fitted(mut pixels: RgbImage, source: ImageFormat, room: u64) -> picture::ImageResult<(ContentBlock, (u32, u32))> {
    loop {
        let (file, format) = picture::encode(&pixels, source, room as usize)?;
        let side = pixels.width().max(pixels.height());
        if file.len() as u64 <= room || side < MIN_SIDE {
            return Ok((ContentBlock::image(BASE64_STANDARD.encode(file), format.to_mime_type()), pixels.dimensions()));
        }
        pixels = picture::shrunk(pixels, side * 3 / 4);
    }
}

/// A picture that is too large for a reply, made small enough. `None` for any other file.
fn scaled(call: &Call, place: &Place) -> Result<Option<CallToolResult>> {
    let (path, (file, meta)) = (place.path.display(), place.file(Access::Read)?);
    let start = read_at(&file, 0, SAMPLE_BYTES).at(&place.path)?;
    let kind = media_type(&start);
    let fits = meta.len() <= call.media_bytes
        && imagesize::blob_size(&start).ok().is_none_or(|size| size.width.max(size.height) <= MAX_SIDE);
    if kind == "image/heif" && !fits {
        refuse!(
            "{path} is a HEIC photo, which cannot be decoded here. Ask the user to export it as JPEG. get_file_info gives its date."
        );
    } else if fits || meta.len() > MAX_PICTURE_BYTES || !(SHOWN_TYPES.contains(&kind) || kind == "image/bmp") {
        return Ok(None);
    }
    let bytes = read_at(&file, 0, MAX_PICTURE_BYTES).at(&place.path)?;
    let fitted =
        picture::decode(&bytes, SCALED_SIDE).and_then(|(pixels, format)| fitted(pixels, format, call.media_bytes));
    match fitted {
        Ok((image, (width, height))) => Ok(Some(CallToolResult::success(vec![
            image,
            ContentBlock::text(format!("[Scaled down to {width}×{height} pixels.]")),
        ]))),
        Err(error) => refuse!("{path} is too large for a reply, and cannot be scaled down: {error}"),
    }
}

/// A page of a PDF as a picture of at most `room` bytes, and a note on it.
fn page(call: &Call, place: &Place, number: usize, room: u64) -> Result<[ContentBlock; 2]> {
    let bytes = read_at(&place.file(Access::Read)?.0, 0, MAX_PICTURE_BYTES).at(&place.path)?;
    let rendered = documents::render_page(&bytes, number, PAGE_SIDE, &|| call.task.check().is_ok());
    let (documents::Rendered { width, height, pages }, pixels) =
        rendered.map_err(|error| crate::content::failure(&place.path, &error))?;
    let Some(Ok((image, _))) =
        RgbImage::from_raw(width, height, pixels).map(|pixels| fitted(pixels, ImageFormat::Png, room))
    else {
        refuse!("Page {number} of {} cannot be drawn.", place.path.display());
    };
    let advice = if pages > 1 { " For another, give its number as page." } else { "" };
    Ok([image, ContentBlock::text(format!("[The picture is page {number} of {pages}.{advice}]"))])
}

pub(super) fn run(call: &Call, Arguments { path, page: number }: Arguments) -> Result<CallToolResult> {
    let place = call.confinement.resolve(&path, Intent::Read)?;
    let (file, meta) = place.file(Access::Read)?;
    let is_pdf = documents::Kind::of(&read_at(&file, 0, SAMPLE_BYTES).at(&place.path)?) == Some(documents::Kind::Pdf);
    // Models fill unused numbers with 0.
    if let Some(number) =
        number.filter(|number| *number > 0).or((meta.len() > call.media_bytes).then_some(1)).filter(|_| is_pdf)
    {
        return Ok(CallToolResult::success(page(call, &place, number, call.media_bytes)?.into()));
    } else if let Some(result) = scaled(call, &place)? {
        return Ok(result);
    }
    let (bytes, kind) = blob(call, &place)?;
    let room = call.media_bytes.saturating_sub(bytes.len() as u64).max(call.media_bytes / 16);
    let data = BASE64_STANDARD.encode(bytes);
    let whole = match kind {
        _ if SHOWN_TYPES.contains(&kind) => ContentBlock::image(data, kind),
        _ if kind.starts_with("audio/") => ContentBlock::audio(data, kind),
        _ => ContentBlock::resource(ResourceContents::blob(data, uri(&place.path)).with_mime_type(kind)),
    };
    let first_page = is_pdf.then(|| page(call, &place, 1, room).ok()).flatten();
    Ok(CallToolResult::success([whole].into_iter().chain(first_page.into_iter().flatten()).collect()))
}
