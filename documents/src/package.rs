//! The parts of a zip package.

use std::collections::HashMap;
use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::error::{Error, MAX_UNPACKED_BYTES, Result};

/// The directory at the end of a zip file, and a comment after it, lie within this.
const END_BYTES: usize = 66_000;

/// The new text of some parts, by their names. One with none is removed.
pub(crate) type Changes = HashMap<String, Option<String>>;

pub(crate) struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let end = &bytes[bytes.len().saturating_sub(END_BYTES)..];
        memchr::memmem::rfind(end, b"PK\x05\x06").ok_or(Error::Cut)?;
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(Error::damaged)?;
        if archive.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_BYTES.into()) {
            return Err(Error::TooLarge(format!("it unpacks to over {} GiB", MAX_UNPACKED_BYTES >> 30)));
        }
        Ok(Self(archive))
    }

    /// The parts whose names are `stem`, any digits and `ending`, in order.
    pub fn numbered(&self, stem: &str, ending: &str) -> Vec<String> {
        let number = |name: &'_ str| {
            let digits = name.strip_prefix(stem)?.strip_suffix(ending)?;
            format!("0{digits}").parse::<u32>().ok()
        };
        let mut names: Vec<_> = self.0.file_names().filter_map(|name| Some((number(name)?, name.to_owned()))).collect();
        names.sort();
        names.into_iter().map(|(_, name)| name).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.file_names()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        let mut text = String::new();
        let part = self.0.by_name(name).map_err(Error::damaged)?;
        part.take(MAX_UNPACKED_BYTES).read_to_string(&mut text).map_err(Error::damaged)?;
        Ok(text)
    }

    /// The package with these parts replaced. Every other part is copied as it is packed.
    pub fn with(&mut self, changed: &Changes) -> Result<Vec<u8>> {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        for index in 0..self.0.len() {
            let part = self.0.by_index_raw(index).map_err(Error::damaged)?;
            match changed.get(part.name()) {
                Some(None) => {}
                Some(Some(text)) => {
                    writer.start_file(part.name(), SimpleFileOptions::default()).map_err(Error::damaged)?;
                    writer.write_all(text.as_bytes())?;
                }
                None => writer.raw_copy_file(part).map_err(Error::damaged)?,
            }
        }
        Ok(writer.finish().map_err(Error::damaged)?.into_inner())
    }
}
