//! A picture, in a size and format that every model which sees can take.

use std::io::Cursor;
use std::sync::Arc;

use base64::prelude::*;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, Rgb, RgbImage};
use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_FILE_BYTES: usize = 64 << 20;
/// Enough for a photo of 200 megapixels.
const MAX_DECODED_BYTES: u64 = 1 << 30;
/// PNG keeps small text sharp. A picture that takes more than this as PNG is a photo.
const MAX_PNG_BYTES: usize = 1 << 20;
const JPEG_QUALITY: u8 = 85;
/// The larger of the rates that hosted models charge.
const PIXELS_PER_TOKEN: usize = 750;
const MIN_TOKENS: usize = 85;
const MAX_NAME_BYTES: usize = 200;

/// A picture for a model. Clones share its data.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    name: String,
    width: u32,
    height: u32,
    media_type: String,
    /// The file in base64, which is how it is stored and sent.
    data: Arc<str>,
}

impl Picture {
    /// A larger picture is scaled down until its longer side has this many pixels.
    pub const MAX_SIDE: u32 = 1280;

    /// Reads a PNG, JPEG, GIF, WebP or BMP file. It is turned upright, scaled down and written again, so nothing but
    /// its pixels is kept: a photo's place and time go to no model. Of an animation, that is the first frame.
    pub fn decode(name: &str, file: &[u8]) -> Result<Self, Error> {
        let name = plumbing::text::clip(name, MAX_NAME_BYTES).replace(char::is_control, " ");
        if file.len() > MAX_FILE_BYTES {
            return Err(Error::Picture { name, reason: format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20) });
        }
        let encoded = read(file).and_then(|(pixels, format)| Ok((pixels.dimensions(), write(&pixels, format)?)));
        match encoded {
            Ok(((width, height), (bytes, format))) => {
                let media_type = format.to_mime_type().to_owned();
                Ok(Self { name, width, height, media_type, data: BASE64_STANDARD.encode(bytes).into() })
            }
            Err(error) => Err(Error::Picture { name, reason: error.to_string() }),
        }
    }

    /// The scaled file, in base64.
    pub fn base64(&self) -> &str {
        &self.data
    }

    /// The type of that file.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// Like [`Self::decode`], for a file in base64.
    pub fn from_base64(name: &str, data: &str) -> Result<Self, Error> {
        let letters: Vec<_> = data.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
        let file = BASE64_STANDARD_NO_PAD.decode(letters);
        let file =
            file.map_err(|_| Error::Picture { name: name.to_owned(), reason: "it is not valid base64".into() })?;
        Self::decode(name, &file)
    }

    /// Whether a file begins as a picture does, in any format.
    pub fn is_picture(file: &[u8]) -> bool {
        image::guess_format(file).is_ok()
    }

    /// What it is called for the user, and for a model that cannot see.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its width and height, in pixels.
    pub fn size(&self) -> (u32, u32) {
        (self.width, self.height)
    }

    /// About how much of a model's context it takes.
    pub fn tokens(&self) -> usize {
        (self.width as usize * self.height as usize / PIXELS_PER_TOKEN).max(MIN_TOKENS)
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }

    #[cfg(feature = "embedded")]
    pub(crate) fn digest(&self) -> blake3::Hasher {
        let mut hash = blake3::Hasher::new();
        hash.update(self.data.as_bytes());
        hash
    }

    #[cfg(feature = "embedded")]
    pub(crate) fn pixels(&self) -> Result<RgbImage, Error> {
        let failed = |reason: String| Error::Picture { name: self.name.clone(), reason };
        let file = BASE64_STANDARD.decode(&*self.data).map_err(|error| failed(error.to_string()))?;
        read(&file).map(|(pixels, _)| pixels).map_err(|error| failed(error.to_string()))
    }
}

fn read(file: &[u8]) -> ImageResult<(RgbImage, ImageFormat)> {
    let format = image::guess_format(file)?;
    let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if image.width().max(image.height()) > Picture::MAX_SIDE {
        image = image.thumbnail(Picture::MAX_SIDE, Picture::MAX_SIDE);
    }
    image.apply_orientation(orientation);
    Ok((on_white(image), format))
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

fn write(pixels: &RgbImage, source: ImageFormat) -> ImageResult<(Vec<u8>, ImageFormat)> {
    let mut file = Cursor::new(Vec::new());
    if source != ImageFormat::Jpeg {
        pixels.write_to(&mut file, ImageFormat::Png)?;
        if file.get_ref().len() <= MAX_PNG_BYTES {
            return Ok((file.into_inner(), ImageFormat::Png));
        }
    }
    let mut file = Vec::new();
    pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY))?;
    Ok((file, ImageFormat::Jpeg))
}

impl std::fmt::Display for Picture {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} ({}×{})", self.name, self.width, self.height)
    }
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Picture({self})")
    }
}
