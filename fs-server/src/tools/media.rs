//! `read_media_file`: a file's bytes, or a picture that is scaled to fit a reply.

use base64::prelude::*;
use mcp_core::rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use plumbing::picture;

use super::arguments::PathOnly;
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
    let fitted = picture::decode(&bytes, SCALED_SIDE).and_then(|(mut pixels, format)| {
        loop {
            let (file, format) = picture::encode(&pixels, format, call.media_bytes as usize)?;
            let side = pixels.width().max(pixels.height());
            if file.len() as u64 <= call.media_bytes || side < MIN_SIDE {
                break Ok((file, format.to_mime_type(), pixels.dimensions()));
            }
            pixels = picture::shrunk(pixels, side * 3 / 4);
        }
    });
    let (file, kind, (width, height)) = match fitted {
        Ok(fitted) => fitted,
        Err(error) => refuse!("{path} is too large for a reply, and cannot be scaled down: {error}"),
    };
    let note = format!("[Scaled down to {width}×{height} pixels.]");
    Ok(Some(CallToolResult::success(vec![
        ContentBlock::image(BASE64_STANDARD.encode(file), kind),
        ContentBlock::text(note),
    ])))
}

pub(super) fn run(call: &Call, PathOnly { path }: PathOnly) -> Result<CallToolResult> {
    let place = call.confinement.resolve(&path, Intent::Read)?;
    if let Some(result) = scaled(call, &place)? {
        return Ok(result);
    }
    let (bytes, kind) = blob(call, &place)?;
    let data = BASE64_STANDARD.encode(bytes);
    Ok(CallToolResult::success(vec![match kind {
        _ if SHOWN_TYPES.contains(&kind) => ContentBlock::image(data, kind),
        _ if kind.starts_with("audio/") => ContentBlock::audio(data, kind),
        _ => ContentBlock::resource(ResourceContents::blob(data, uri(&place.path)).with_mime_type(kind)),
    }]))
}
