//! The parts of a zip package.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::error::{Error, MAX_UNPACKED_BYTES, Result, cannot};

/// The directory at the end of a zip file, and a comment after it, lie within this.
const END_BYTES: usize = 66_000;
const EMPTY_ZIP: [u8; 22] = *b"PK\x05\x06\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

/// The new text of some parts, by their names. One with none is removed.
pub(crate) type Changes = BTreeMap<String, Option<String>>;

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

    pub fn empty() -> Result<Self> {
        Self::open(&EMPTY_ZIP)
    }

    /// The name under which it has the part that a link calls `name`.
    pub fn spelling(&self, name: String) -> String {
        let decoded = percent_encoding::percent_decode_str(&name).decode_utf8_lossy();
        let other = || self.names().find(|own| own.eq_ignore_ascii_case(&decoded)).map(str::to_owned);
        (!self.has(&name)).then(other).flatten().unwrap_or(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.file_names()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    pub fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let part = self.0.by_name(name).map_err(|_| Error::damaged(format!("its part {name} is missing")))?;
        part.take(MAX_UNPACKED_BYTES).read_to_end(&mut bytes).map_err(Error::damaged)?;
        Ok(bytes)
    }

    /// A part in UTF-8 keeps any byte order mark.
    pub fn text(&mut self, name: &str) -> Result<String> {
        String::from_utf8(self.bytes(name)?).or_else(|error| match encoding_rs::UTF_8.decode(error.as_bytes()) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(Error::damaged(format!("its part {name} is not Unicode"))),
        })
    }

    /// The package with these parts replaced or added. Every other part is copied as it is packed.
    pub fn with(&mut self, changed: &Changes) -> Result<Vec<u8>> {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        let write = |writer: &mut ZipWriter<_>, name: &str, text: &str| {
            if text.get(..100).unwrap_or(text).to_lowercase().contains("encoding=\"utf-16") {
                cannot!("its part {name} is in UTF-16. Save it again in Office first");
            }
            writer.start_file(name, SimpleFileOptions::default()).map_err(Error::damaged)?;
            Ok(writer.write_all(text.as_bytes())?)
        };
        for index in 0..self.0.len() {
            let part = self.0.by_index_raw(index).map_err(Error::damaged)?;
            match changed.get(part.name()) {
                Some(None) => {}
                Some(Some(text)) => write(&mut writer, part.name(), text)?,
                None => writer.raw_copy_file(part).map_err(Error::damaged)?,
            }
        }
        for (name, text) in changed.iter().filter(|(name, _)| !self.has(name)) {
            text.iter().try_for_each(|text| write(&mut writer, name, text))?;
        }
        Ok(writer.finish().map_err(Error::damaged)?.into_inner())
    }
}
