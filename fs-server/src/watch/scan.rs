//! One listing of the folder, beside what is known of it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::SystemTime;

use cap_std::fs::{Dir, Metadata};
use parking_lot::Mutex;

use crate::call::Call;
use crate::change::tree::modified;
use crate::confinement::Intent;
use crate::error::{Result, refuse};
use crate::journal::record::Entry;
use crate::os::{self, Kind};
use crate::walk::{Item, Visitor, Walk};

const MAX_ENTRIES: usize = 300_000;

/// What an entry keeps when it is renamed. Its number alone may soon be another's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    identity: (u64, u64),
    pub born: Option<SystemTime>,
}

impl Origin {
    pub fn of(meta: &Metadata) -> Option<Self> {
        Some(Self { identity: os::identity(meta)?, born: meta.created().ok().map(|time| time.into_std()) })
    }
}

/// What changes when a file does. A folder's is always the same.
#[derive(Default, PartialEq)]
pub(super) struct Stamp {
    pub size: u64,
    pub origin: Option<Origin>,
    modified: Option<i64>,
    /// Unlike `modified`, no program can set it back.
    touched: Option<i64>,
}

impl Stamp {
    pub fn of(meta: &Metadata) -> Self {
        #[cfg(unix)]
        let touched = Some(
            cap_std::fs::MetadataExt::ctime(meta).saturating_mul(1_000_000_000)
                + cap_std::fs::MetadataExt::ctime_nsec(meta),
        );
        #[cfg(not(unix))]
        let touched = None;
        Self { size: meta.len(), origin: Origin::of(meta), modified: modified(meta), touched }
    }

    /// In nanoseconds since 1970.
    pub fn latest(&self) -> i64 {
        self.touched.or(self.modified).unwrap_or(i64::MAX)
    }
}

/// An entry as it was, and where its content is in the pack.
pub(super) struct Copy {
    pub entry: Entry,
    pub offset: u64,
}

pub(super) struct Known {
    pub kind: Kind,
    pub stamp: Stamp,
    /// `None` if it is too large or cannot be read.
    pub copy: Option<Copy>,
    /// Its stamp is too recent to show that it has not changed.
    is_unsure: bool,
    pub is_secret: bool,
    was_found: AtomicBool,
}

impl Known {
    pub fn new(kind: Kind, stamp: Stamp, copy: Option<Copy>, is_unsure: bool, is_secret: bool) -> Self {
        Self { kind, stamp, copy, is_unsure, is_secret, was_found: false.into() }
    }

    pub fn may_differ(&self, kind: Kind, stamp: &Stamp) -> bool {
        self.is_unsure || self.kind != kind || self.stamp != *stamp
    }
}

pub(super) struct Seen {
    pub path: PathBuf,
    pub kind: Kind,
    pub stamp: Stamp,
}

#[derive(Default)]
pub(super) struct Scan {
    /// What is new, or may have changed.
    pub changed: Vec<Seen>,
    /// What was not found. It may also be ignored now.
    pub gone: Vec<PathBuf>,
    /// The ignored and hidden entries.
    pub left_out: HashMap<PathBuf, (Kind, Option<Origin>)>,
}

struct Comparing<'a> {
    known: &'a HashMap<PathBuf, Known>,
    count: AtomicUsize,
    scan: Mutex<Scan>,
}

impl Visitor for Comparing<'_> {
    fn wants(&self, _: &Path) -> bool {
        self.count.load(Ordering::Relaxed) <= MAX_ENTRIES
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if self.count.fetch_add(1, Ordering::Relaxed) > MAX_ENTRIES {
            return;
        }
        let stamp = match item.kind {
            Kind::Special => return,
            Kind::Folder => Stamp::default(),
            Kind::File | Kind::Link => {
                dir.symlink_metadata(&item.name).map(|meta| Stamp::of(&meta)).unwrap_or_default()
            }
        };
        let known = self.known.get(path).inspect(|known| known.was_found.store(true, Ordering::Relaxed));
        if known.is_none_or(|known| known.may_differ(item.kind, &stamp)) {
            self.scan.lock().changed.push(Seen { path: path.to_owned(), kind: item.kind, stamp });
        }
    }

    fn pass_over(&self, dir: &Dir, item: &Item, path: &Path) {
        let origin = dir.symlink_metadata(&item.name).ok().and_then(|meta| Origin::of(&meta));
        self.scan.lock().left_out.insert(path.to_owned(), (item.kind, origin));
    }
}

pub(super) fn scan(call: &Call, top: &Path, known: &HashMap<PathBuf, Known>) -> Result<Scan> {
    let comparing = Comparing { known, count: 0.into(), scan: Mutex::default() };
    let dir = call.confinement.follow(top, Intent::Read)?.folder()?;
    let outcome = Walk::new(call.confinement, call.task, top, &[], false)?.run(call.pool()?, dir, &comparing);
    let mut scan = comparing.scan.into_inner();
    let missing = known.iter().filter(|(_, known)| !known.was_found.swap(false, Ordering::Relaxed));
    scan.gone = missing.map(|(path, _)| path.clone()).collect();
    if comparing.count.into_inner() > MAX_ENTRIES {
        refuse!("the folder has over {MAX_ENTRIES} files that are not ignored");
    }
    outcome.map(|()| scan)
}
