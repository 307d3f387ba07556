//! Scaling a picture for a model.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageReader, Limits, Rgb};
pub use image::{ImageFormat, ImageResult, RgbImage};

/// Enough for a photo of 200 megapixels.
const MAX_DECODED_BYTES: u64 = 1 << 30;
const JPEG_QUALITY: u8 = 85;

/// A picture's pixels, upright, with no side longer than `max_side`. Of an animation, that is the first frame.
pub fn decode(file: &[u8], max_side: u32) -> ImageResult<(RgbImage, ImageFormat)> {
    let format = image::guess_format(file)?;
    let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if image.width().max(image.height()) > max_side {
        image = image.thumbnail(max_side, max_side);
    }
    image.apply_orientation(orientation);
    Ok((on_white(image), format))
}

/// The same picture, whose longer side is `side`.
pub fn shrunk(pixels: RgbImage, side: u32) -> RgbImage {
    DynamicImage::from(pixels).thumbnail(side, side).into_rgb8()
}

/// Models take no transparency, and black lines on a clear ground would be lost on black.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}

/// PNG keeps small text sharp. A picture that was a JPEG, or takes more than `max_png_bytes`, is a photo.
pub fn encode(pixels: &RgbImage, source: ImageFormat, max_png_bytes: usize) -> ImageResult<(Vec<u8>, ImageFormat)> {
    let mut file = Cursor::new(Vec::new());
    if source != ImageFormat::Jpeg {
        pixels.write_to(&mut file, ImageFormat::Png)?;
        if file.get_ref().len() <= max_png_bytes {
            return Ok((file.into_inner(), ImageFormat::Png));
        }
    }
    let mut file = Vec::new();
    pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY))?;
    Ok((file, ImageFormat::Jpeg))
}
