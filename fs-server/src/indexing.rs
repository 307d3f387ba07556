//! The files that an indexer may read, under the server's confinement. It is not part of the API, and may change in any release.

use parking_lot::Mutex;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use tokio_util::sync::CancellationToken;

use crate::confinement::Intent;
use crate::error::{Result, refuse};
use crate::os::{Access, Kind};
use crate::secrets::{is_private_key, is_secret_name};
use crate::task::Task;
use crate::walk::{Item, Passed, Visitor, Walk};
use crate::{FsServer, content};

/// A file that may be read.
pub struct Found {
    /// Its real path.
    pub path: PathBuf,
    /// In bytes.
    pub size: u64,
    /// When it was last written, in nanoseconds.
    pub modified: i64,
}

/// What a walk has found.
#[derive(Default)]
pub struct Listing {
    /// In no order.
    pub files: Vec<Found>,
    /// How many entries it passed over.
    pub skipped: usize,
    /// Which those are, and why.
    pub notes: Vec<String>,
}

struct Collector<'a>(Mutex<Vec<Found>>, &'a Walk<'a>);

fn found(path: &Path, meta: &Metadata) -> Found {
    Found { path: path.to_owned(), size: meta.len(), modified: crate::os::modified(meta).unwrap_or(0) }
}

impl Visitor for Collector<'_> {
    fn wants(&self, _: &Path) -> bool {
        true
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if item.kind == Kind::File && is_secret_name(path) {
            self.1.pass(Passed::Secret, path);
        } else if item.kind == Kind::Link {
            self.1.pass(Passed::Link, path);
        } else if let Some(Ok(meta)) = (item.kind == Kind::File).then(|| dir.symlink_metadata(&item.name)) {
            self.0.lock().push(found(path, &meta));
        }
    }
}

/// The real path of something that exists and may be seen.
pub fn resolve(server: &FsServer, typed: &str) -> Result<PathBuf> {
    let place = server.settings.confinement.resolve(typed, Intent::Read)?;
    place.existing()?;
    Ok(place.path)
}

/// The files at or below `path` that are not ignored, denied or secret.
pub fn files(server: &FsServer, path: &Path, cancelled: CancellationToken) -> Result<Listing> {
    let confinement = &server.settings.confinement;
    let task = Task::new(cancelled);
    let place = confinement.follow(path, Intent::Read)?;
    if !place.existing()?.is_dir() {
        return Ok(Listing { files: vec![found(&place.path, &place.file(Access::Read)?.1)], ..Listing::default() });
    }
    let walk = Walk::new(confinement, &task, &place.path, &[], false)?;
    let collector = Collector(Mutex::default(), &walk);
    walk.run(server.call(confinement, &task).pool()?, place.folder()?, &collector)?;
    let (ignored, passed) = walk.counts();
    let mut notes = walk.problems();
    notes.extend((ignored > 0).then(|| format!("Skipped {ignored} ignored entries (.gitignore or .git)")));
    Ok(Listing { files: collector.0.into_inner(), skipped: ignored + passed, notes })
}

/// A file's text, or `None` if it is binary or holds secrets. One with more than `limit` bytes of it is refused.
pub fn read_text(server: &FsServer, path: &Path, limit: u64) -> Result<Option<String>> {
    let confinement = &server.settings.confinement;
    let place = confinement.follow(path, Intent::Read)?;
    match content::start(&server.call(confinement, &Task::default()), &place, limit)? {
        Some((text, _)) if is_secret_name(&place.path) || is_private_key(text.as_bytes()) => Ok(None),
        Some((_, false)) => refuse!("{} has more than {} MiB of text.", path.display(), limit >> 20),
        text => Ok(text.map(|(text, _)| text)),
    }
}

/// The page, sheet or slide that has a document's line, counted from 1.
pub fn place_of(server: &FsServer, path: &Path, line: usize) -> Option<String> {
    let confinement = &server.settings.confinement;
    let place = confinement.follow(path, Intent::Read).ok()?;
    let text = content::document_at(&server.call(confinement, &Task::default()), &place).ok()??;
    let offset = text.markdown.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    text.place_at(offset).map(str::to_owned)
}
