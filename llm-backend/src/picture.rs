//! A picture, in a size and format that every model which sees can take.

use std::sync::Arc;

use base64::prelude::*;
use plumbing::picture::{decode, encode};
use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_PNG_BYTES: usize = 1 << 20;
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
        let encoded = decode(file, Self::MAX_SIDE)
            .and_then(|(pixels, format)| Ok((pixels.dimensions(), encode(&pixels, format, MAX_PNG_BYTES)?)));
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
    pub(crate) fn pixels(&self) -> Result<image::RgbImage, Error> {
        let failed = |reason: String| Error::Picture { name: self.name.clone(), reason };
        let file = BASE64_STANDARD.decode(&*self.data).map_err(|error| failed(error.to_string()))?;
        decode(&file, Self::MAX_SIDE).map(|(pixels, _)| pixels).map_err(|error| failed(error.to_string()))
    }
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
