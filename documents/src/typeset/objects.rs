//! What every object of a PDF needs: a number, and for a stream its packing.

use std::io::Write;

use flate2::write::ZlibEncoder;
use pdf_writer::Ref;

use crate::error::Result;

/// The numbers of a file's objects.
pub(super) struct Numbers(pub Ref);

impl Numbers {
    pub fn next(&mut self) -> Ref {
        self.0.bump()
    }
}

pub(super) fn deflated(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
