//! The files that an indexer may read, under the server's confinement. It is not part of the API, and may change in any release.

use parking_lot::Mutex;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use tokio_util::sync::CancellationToken;

use crate::FsServer;
use crate::error::Result;
use crate::os::{Access, Kind};
use crate::sandbox::Intent;
use crate::secrets::{is_private_key, is_secret_name};
use crate::task::Task;
use crate::walk::{Item, Passed, Visitor, Walk};

/// A file's real path, its size, and when it was last written in nanoseconds.
pub type Found = (PathBuf, u64, i64);

struct Collector<'a>(Mutex<Vec<Found>>, &'a Walk<'a>);

fn found(path: &Path, meta: &Metadata) -> Found {
    (path.to_owned(), meta.len(), crate::change::tree::modified(meta).unwrap_or(0))
}

impl Visitor for Collector<'_> {
    fn wants(&self, _: &Path) -> bool {
        true
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if item.kind == Kind::File && is_secret_name(path) {
            self.1.pass(Passed::Secret, path);
        } else if let Some(Ok(meta)) = (item.kind == Kind::File).then(|| dir.symlink_metadata(&item.name)) {
            self.0.lock().push(found(path, &meta));
        }
    }
}

/// The real path of something that exists and may be seen.
pub fn resolve(server: &FsServer, typed: &str) -> Result<PathBuf> {
    let place = server.settings.sandbox.resolve(typed, Intent::Read)?;
    place.existing()?;
    Ok(place.path)
}

/// The files at or below `path` that are not ignored, denied or secret, and notes on what was passed over.
pub fn files(server: &FsServer, path: &Path, cancelled: CancellationToken) -> Result<(Vec<Found>, Vec<String>)> {
    let sandbox = &server.settings.sandbox;
    let task = Task::new(cancelled);
    let place = sandbox.follow(path, Intent::Read)?;
    if !place.existing()?.is_dir() {
        return Ok((vec![found(&place.path, &place.file(Access::Read)?.1)], Vec::new()));
    }
    let walk = Walk::new(sandbox, &task, &place.path, &[], false)?;
    let collector = Collector(Mutex::default(), &walk);
    walk.run(server.call(sandbox, &task).pool()?, place.folder()?, &collector)?;
    Ok((collector.0.into_inner(), walk.problems()))
}

/// A file's text from its first `limit` bytes, or `None` if it is binary or holds secrets.
pub fn read_text(server: &FsServer, path: &Path, limit: u64) -> Result<Option<String>> {
    let place = server.settings.sandbox.follow(path, Intent::Read)?;
    let text = crate::content::start(&place, limit)?.map(|(text, _)| text);
    Ok(text.filter(|text| !is_secret_name(&place.path) && !is_private_key(text.as_bytes())))
}
