//! What a zip, tar or tar.gz file holds, or saved mail has attached. Nothing here trusts a name or a size in it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use chrono::{Local, NaiveDate};
use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use crate::change::tree::copy_exactly;
use crate::confinement::{Place, read_at};
use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access, Kind};
use crate::task::Task;
use crate::text::Charset;

const MAX_MEMBERS: usize = 500_000;
const MAX_BYTES: u64 = 64 << 30;
/// Nothing but a run of one byte packs this well. An archive that does is a bomb, unless it is small.
const MAX_RATIO: u64 = 200;
const SMALL_BYTES: u64 = 32 << 20;
const TAR_SIGNATURE: (usize, &[u8]) = (257, b"ustar");
/// A document can have no more.
const MAX_MAIL_BYTES: u64 = 512 << 20;
const END_BYTES: u64 = 66_000;
const BLOCK_BYTES: u64 = 512;

pub(crate) struct Member {
    /// As the archive has it.
    pub name: String,
    pub kind: Kind,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: Option<i64>,
    pub is_executable: bool,
    /// Its number in a zip, or where its content begins in a tar.
    place: u64,
}

enum Contents {
    Zip(ZipArchive<BufReader<File>>),
    /// It is unpacked, and there only if it was asked for.
    Tar(Option<File>),
}

pub(crate) struct Archive<'a> {
    pub members: Vec<Member>,
    contents: Contents,
    path: &'a Path,
    task: &'a Task,
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("{} cannot be unpacked: {cause}.", path.display()))
}

fn most_bytes(packed: u64) -> u64 {
    packed.saturating_mul(MAX_RATIO).clamp(SMALL_BYTES, MAX_BYTES)
}

fn bomb(path: &Path) -> Error {
    damaged(
        path,
        format!(
            "it may be a bomb. An archive can have {MAX_MEMBERS} entries, and unpack to {MAX_RATIO} times its size or {} GiB",
            MAX_BYTES >> 30
        ),
    )
}

impl Member {
    /// Its path below the destination, or `None` if it would lead out of that. Windows' programs write `\`.
    pub fn path(&self) -> Option<PathBuf> {
        let names = || self.name.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
        let has_a_drive = self.name.as_bytes().get(1) == Some(&b':') || (cfg!(windows) && self.name.contains(':'));
        let leaves =
            self.name.starts_with(['/', '\\']) || has_a_drive || names().any(|name| name.trim_end_matches(' ') == "..");
        (!leaves && !self.name.contains('\0')).then(|| names().collect())
    }
}

fn zip_members(zip: &mut ZipArchive<BufReader<File>>) -> zip::result::ZipResult<Vec<Member>> {
    let count = zip.len();
    // Windows writes names in its region's encoding. The crate takes the western one, which cannot be guessed.
    let names = (0..count)
        .map(|index| Ok(zip.by_index_raw(index)?.name_raw().to_vec()))
        .collect::<zip::result::ZipResult<Vec<_>>>()?;
    let legacy: Vec<_> = names.into_iter().filter(|name| std::str::from_utf8(name).is_err()).collect();
    let guess = Charset::detect(&legacy.join(&b'\n'), true)
        .filter(|guess| !guess.encoding.is_single_byte() || guess.encoding == encoding_rs::IBM866);
    let member = |index: usize| {
        let entry = zip.by_index_raw(index)?;
        let time = entry.last_modified().and_then(|time| {
            let day = NaiveDate::from_ymd_opt(time.year().into(), time.month().into(), time.day().into())?;
            day.and_hms_opt(time.hour().into(), time.minute().into(), time.second().into())?
                .and_local_timezone(Local)
                .earliest()?
                .timestamp_nanos_opt()
        });
        Ok(Member {
            // Many programs write UTF-8 and do not say so.
            name: std::str::from_utf8(entry.name_raw())
                .map_or_else(|_| guess.map_or(entry.name().into(), |guess| guess.decode(entry.name_raw())), Into::into)
                .into_owned(),
            kind: if entry.is_symlink() {
                Kind::Link
            } else if entry.is_dir() {
                Kind::Folder
            } else {
                Kind::File
            },
            size: entry.size(),
            modified: time,
            is_executable: entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0),
            place: index as u64,
        })
    };
    (0..count).map(member).collect()
}

/// How many entries the record at the `end` of a zip file counts, unless there are too many for it.
fn listed_entries(end: &[u8]) -> Option<usize> {
    let count = end[memchr::memmem::rfind(end, b"PK\x05\x06")?..].get(10..12)?;
    Some(u16::from_le_bytes(count.try_into().ok()?)).filter(|count| *count < u16::MAX).map(Into::into)
}

/// With `unpacked`, the files' contents go there, one after another.
fn tar_members(
    stream: impl Read,
    mut unpacked: Option<&File>,
    most: u64,
    path: &Path,
    task: &Task,
) -> Result<Vec<Member>> {
    let mut archive = tar::Archive::new(stream.take(most + MAX_MEMBERS as u64 * BLOCK_BYTES));
    let (mut members, mut place) = (Vec::<Member>::new(), 0u64);
    let mut by_name = std::collections::HashMap::new();
    for entry in archive.entries().map_err(|error| damaged(path, error))? {
        task.advance(1)?;
        let mut entry = entry.map_err(|error| damaged(path, error))?;
        let (header, size) = (entry.header().clone(), entry.size());
        if members.len() >= MAX_MEMBERS || place.saturating_add(size) > most {
            return Err(bomb(path));
        }
        let linked = entry
            .link_name_bytes()
            .filter(|_| header.entry_type().is_hard_link())
            .and_then(|name| by_name.get(&*name).copied());
        let (kind, (size, start)) = match header.entry_type() {
            own if own.is_pax_global_extensions() => continue,
            own if own.is_dir() => (Kind::Folder, (0, 0)),
            own if own.is_file() || own.is_gnu_sparse() || own.is_contiguous() => (Kind::File, (size, place)),
            _ => linked.map_or((Kind::Link, (0, 0)), |content| (Kind::File, content)),
        };
        if kind == Kind::File && linked.is_none() {
            unpacked.iter_mut().try_for_each(|file| copy_exactly(&mut entry, file, size, path, task))?;
            by_name.insert(entry.path_bytes().into_owned(), (size, start));
            place += size;
        }
        members.push(Member {
            name: String::from_utf8_lossy(&entry.path_bytes()).into_owned(),
            modified: header.mtime().ok().and_then(|seconds| i64::try_from(seconds).ok()?.checked_mul(1_000_000_000)),
            is_executable: header.mode().is_ok_and(|mode| mode & 0o100 != 0),
            place: start,
            kind,
            size,
        });
    }
    // gzip's checksum comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(|error| damaged(path, error))?;
    Ok(members)
}

impl<'a> Archive<'a> {
    /// `None` if the file is no archive. With `for_unpacking`, one that would fill the disk is refused.
    pub fn open(place: &'a Place, for_unpacking: bool, task: &'a Task) -> Result<Option<Self>> {
        let (path, (mut file, meta)) = (&*place.path, place.file(Access::Read)?);
        let start = read_at(&file, 0, 64 << 10).and_then(|start| file.rewind().map(|()| start)).at(path)?;
        let is_tar = |start: &[u8]| start.get(TAR_SIGNATURE.0..).is_some_and(|rest| rest.starts_with(TAR_SIGNATURE.1));
        let mut unzipped = Vec::new();
        let _ = MultiGzDecoder::new(&start[..]).take(BLOCK_BYTES).read_to_end(&mut unzipped);
        let most = most_bytes(meta.len());
        let (members, contents) = if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
            let end = read_at(&file, meta.len().saturating_sub(END_BYTES), END_BYTES).at(path)?;
            let mut zip = ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(path, error))?;
            if for_unpacking && listed_entries(&end).is_some_and(|listed| listed > zip.len()) {
                return Err(damaged(path, "two of its entries have one name, so one would be lost"));
            }
            (zip_members(&mut zip).map_err(|error| damaged(path, error))?, Contents::Zip(zip))
        } else if is_tar(&start) || is_tar(&unzipped) {
            let unpacked = for_unpacking.then(tempfile::tempfile).transpose().at(&std::env::temp_dir())?;
            let stream: Box<dyn Read> = if is_tar(&start) {
                Box::new(BufReader::new(file))
            } else {
                Box::new(MultiGzDecoder::new(BufReader::new(file)))
            };
            (tar_members(stream, unpacked.as_ref(), most, path, task)?, Contents::Tar(unpacked))
        } else if documents::Kind::of(&start) == Some(documents::Kind::Mail) {
            let mail = read_at(&file, 0, MAX_MAIL_BYTES + 1).at(path)?;
            let packed = documents::attachments(&mail, &|| task.check().is_ok())
                .map_err(|error| damaged(path, format!("it {error}")))?;
            let stored = tempfile::tempfile()
                .and_then(|mut stored| stored.write_all(&packed).map(|()| stored))
                .at(&std::env::temp_dir())?;
            let mut zip = ZipArchive::new(BufReader::new(stored)).map_err(|error| damaged(path, error))?;
            (zip_members(&mut zip).map_err(|error| damaged(path, error))?, Contents::Zip(zip))
        } else {
            return Ok(None);
        };
        let this = Self { members, contents, path, task };
        if for_unpacking && (this.members.len() > MAX_MEMBERS || this.bytes() > most) {
            return Err(bomb(path));
        }
        Ok(Some(this))
    }

    pub fn bytes(&self) -> u64 {
        self.members.iter().fold(0, |sum, member| sum.saturating_add(member.size))
    }

    pub fn check_room(&self, folder: &Path) -> Result<()> {
        if folder.ancestors().find_map(os::free_bytes).is_some_and(|free| free < self.bytes()) {
            refuse!("{} unpacks to {} MB, for which the disk has no room.", self.path.display(), self.bytes() >> 20);
        }
        Ok(())
    }

    /// Writes out the member at `index`, and fails if it is not what the archive says.
    pub fn copy(&mut self, index: usize, out: &mut impl Write) -> Result<()> {
        let Member { name, size, place, .. } = &self.members[index];
        let failed = |cause: &dyn std::fmt::Display| damaged(self.path, format!("{name:?}: {cause}"));
        match &mut self.contents {
            Contents::Zip(zip) => {
                let mut entry = zip.by_index(*place as usize).map_err(|error| failed(&error))?;
                copy_exactly(&mut entry, out, *size, self.path, self.task)?;
                match entry.read(&mut [0]) {
                    Ok(0) => Ok(()),
                    Ok(_) => Err(failed(&"it is larger than it says")),
                    Err(error) => Err(failed(&error)),
                }
            }
            Contents::Tar(Some(file)) => {
                file.seek(SeekFrom::Start(*place)).at(self.path)?;
                copy_exactly(file, out, *size, self.path, self.task)
            }
            Contents::Tar(None) => Err(failed(&"it was only listed")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn no_name_leads_out(name in "[a./\\\\: ]{0,9}") {
            let member = Member { name, kind: Kind::File, size: 0, modified: None, is_executable: false, place: 0 };
            let is_inside = |path: PathBuf| path.components().all(|part| matches!(part, std::path::Component::Normal(_)));
            prop_assert!(member.path().is_none_or(is_inside));
        }
    }
}
