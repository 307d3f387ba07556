//! Making a zip file.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::Path;

use chrono::{DateTime, Datelike, Local, Timelike};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::change::tree::Tree;
use crate::confinement::spelling::extension;
use crate::error::{At, Result};
use crate::journal::record::Entry;
use crate::os::Kind;

/// Files that are packed already.
const PACKED: [&str; 16] = [
    "7z", "docx", "gif", "gz", "heic", "jpeg", "jpg", "m4a", "mov", "mp3", "mp4", "png", "pptx", "webp", "xlsx", "zip",
];
/// Packing can make a file a little larger, and a plain zip counts to 4 GiB.
const LARGE_BYTES: u64 = 4000 << 20;

/// A zip file in the making, in a temporary file.
pub(crate) struct Packer<'a> {
    writer: ZipWriter<BufWriter<File>>,
    /// The path to use in messages.
    path: &'a Path,
}

fn time_of(entry: &Entry) -> Option<zip::DateTime> {
    let time = DateTime::from_timestamp_nanos(entry.modified?).with_timezone(&Local);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as u8);
    zip::DateTime::from_date_and_time(time.year().try_into().ok()?, month, day, hour, minute, second).ok()
}

impl<'a> Packer<'a> {
    pub fn new(path: &'a Path) -> Result<Self> {
        Ok(Self { writer: ZipWriter::new(BufWriter::new(tempfile::tempfile().at(&std::env::temp_dir())?)), path })
    }

    /// Adds a file or a folder of `tree`.
    pub fn add(&mut self, name: &str, tree: &mut Tree, entry: &Entry) -> Result<()> {
        let is_packed = extension(name.as_ref()).is_some_and(|ending| PACKED.contains(&&*ending.to_lowercase()));
        let mut options = SimpleFileOptions::default()
            .compression_method(if is_packed { CompressionMethod::Stored } else { CompressionMethod::Deflated })
            .last_modified_time(time_of(entry).unwrap_or_default())
            .large_file(entry.size > LARGE_BYTES);
        if let Some(mode) = entry.attributes.as_ref().and_then(|attributes| attributes.mode) {
            options = options.unix_permissions(mode);
        }
        if entry.kind == Kind::Folder {
            return self.writer.add_directory(name, options).map_err(io::Error::from).at(self.path);
        }
        self.writer.start_file(name, options).map_err(io::Error::from).at(self.path)?;
        tree.copy_content(entry, &mut self.writer)
    }

    /// The zip file, at its start.
    pub fn finish(self) -> Result<File> {
        let mut file =
            self.writer.finish().map_err(io::Error::from).and_then(|writer| Ok(writer.into_inner()?)).at(self.path)?;
        file.rewind().map(|()| file).at(self.path)
    }
}
