//! `get_file_info`.

use std::fs::File;
use std::io::{BufReader, Seek};

use exif::{In, Tag};

use super::arguments::PathOnly;
use super::list::local_time;
use crate::call::Call;
use crate::cloud;
use crate::confinement::{Intent, read_at};
use crate::error::Result;
use crate::os::{self, Access};
use crate::reply::Reply;

/// The orientations from this one on are turned by a quarter.
const FIRST_TURNED: u32 = 5;
const MAX_DOCUMENT_BYTES: u64 = 512 << 20;

fn exif_of(file: &File) -> Option<exif::Exif> {
    let mut reader = BufReader::new(file);
    reader.rewind().ok()?;
    exif::Reader::new().read_from_container(&mut reader).ok()
}

/// When a picture was taken, by the camera's clock.
pub(super) fn taken(file: &File) -> Option<String> {
    let facts = exif_of(file)?;
    let time = |tag| match &facts.get_field(tag, In::PRIMARY)?.value {
        exif::Value::Ascii(texts) => exif::DateTime::from_ascii(texts.first()?).ok().filter(|time| time.year > 0),
        _ => None,
    };
    Some(time(Tag::DateTimeOriginal).or_else(|| time(Tag::DateTimeDigitized))?.to_string())
}

/// A picture's size as it is shown, and when it was taken.
fn of_picture(file: &File) -> Option<String> {
    let mut reader = BufReader::new(file);
    reader.rewind().ok()?;
    let size = imagesize::reader_size(&mut reader).ok()?;
    let orientation = exif_of(file).and_then(|facts| facts.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0));
    // A HEIF file's size is given as it is shown.
    let is_heif = read_at(file, 4, 4).is_ok_and(|kind| kind == b"ftyp");
    let is_turned = orientation >= Some(FIRST_TURNED) && !is_heif;
    let (width, height) = if is_turned { (size.height, size.width) } else { (size.width, size.height) };
    let taken = taken(file).map(|time| format!("\ntaken: {time}"));
    Some(format!("\nwidth: {width}\nheight: {height}{}", taken.unwrap_or_default()))
}

fn of_content(call: &Call, file: &File) -> Option<String> {
    let start = read_at(file, 0, documents::SAMPLE_BYTES as u64).ok()?;
    if documents::Kind::of(&start).is_none() {
        return of_picture(file)
            .filter(|_| infer::is_image(&start) && crate::text::Charset::detect(&start, false).is_none());
    }
    match documents::extent(&read_at(file, 0, MAX_DOCUMENT_BYTES + 1).ok()?, &|| call.task.check().is_ok()) {
        Ok(extent) => extent.map(|extent| format!("\n{extent}")),
        Err(error) => Some(format!("\npages: unknown, since it {error}")),
    }
}

pub(super) fn run(call: &Call, PathOnly { path }: PathOnly) -> Result<Reply> {
    let place = call.confinement.resolve(&path, Intent::Read)?;
    let meta = place.existing()?;
    let [created, modified, accessed] = [meta.created(), meta.modified(), meta.accessed()].map(local_time);
    let size = meta.len();
    let is_directory = meta.is_dir();
    let is_file = meta.is_file();
    let permissions = os::permission_bits(meta);
    let more = match is_file && cloud::is_placeholder(&place.dir, &place.name) {
        true => Some("\nisOnlyInCloud: true".to_owned()),
        false => place.file(Access::Read).ok().and_then(|(file, _)| of_content(call, &file)),
    };
    Ok(Reply::new(format!(
        "size: {size}\ncreated: {created}\nmodified: {modified}\naccessed: {accessed}\n\
         isDirectory: {is_directory}\nisFile: {is_file}\npermissions: {permissions:03o}{}",
        more.unwrap_or_default()
    )))
}
