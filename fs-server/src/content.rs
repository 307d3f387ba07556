//! From a file to its text.

use crate::error::{At, Result};
use crate::os::Access;
use crate::sandbox::{Place, read_at};
use crate::text::Charset;

/// The text in a whole file's bytes, in whichever encoding they are. `None` if they are not text.
pub fn text_of(bytes: &[u8]) -> Option<String> {
    Charset::detect(bytes, true).map(|charset| charset.decode(&bytes[charset.bom..]).into_owned())
}

/// The text of a file's first `limit` bytes, and whether that is all of it. `None` if it is binary.
pub(crate) fn start(place: &Place, limit: u64) -> Result<Option<(String, bool)>> {
    let (file, meta) = place.file(Access::Read)?;
    let bytes = read_at(&file, 0, limit).at(&place.path)?;
    let is_all = meta.len() <= limit;
    Ok(Charset::detect(&bytes, is_all).map(|charset| (charset.decode(&bytes[charset.bom..]).into_owned(), is_all)))
}
