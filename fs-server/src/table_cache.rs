//! The tables of the files that were queried last, so that another query need not read them again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use cap_std::fs::Metadata;
use parking_lot::Mutex;
use tables::Table;

use crate::os;

const MAX_BYTES: usize = 256 << 20;
const MAX_FILES: usize = 2000;
const SECOND: i64 = 1_000_000_000;

/// What changes when a file does.
#[derive(PartialEq)]
pub(crate) struct Stamp(Option<(u64, u64)>, u64, Option<i64>, i64);

impl Stamp {
    /// `None` for a file so young that it could change again within one tick of its clock. FAT's tick is the longest.
    pub fn of(meta: &Metadata) -> Option<Self> {
        let touched = os::touched(meta);
        let tick = if touched % SECOND == 0 { 2 * SECOND } else { SECOND / 20 };
        let is_settled = os::nanoseconds(SystemTime::now())?.abs_diff(touched) > tick.unsigned_abs();
        is_settled.then(|| Self(os::identity(meta), meta.len(), os::modified(meta), touched))
    }
}

struct Kept {
    path: PathBuf,
    stamp: Stamp,
    tables: Vec<Arc<Table>>,
    bytes: usize,
}

/// The newest comes last, and stays whatever its size.
#[derive(Default)]
pub(crate) struct TableCache(Mutex<Vec<Kept>>);

impl TableCache {
    pub fn get(&self, path: &Path, stamp: &Stamp) -> Option<Vec<Arc<Table>>> {
        self.0.lock().iter().find(|kept| kept.path == path && kept.stamp == *stamp).map(|kept| kept.tables.clone())
    }

    pub fn put(&self, path: &Path, stamp: Stamp, tables: Vec<Arc<Table>>) {
        let bytes = tables.iter().map(|table| table.bytes()).sum();
        let mut all = self.0.lock();
        all.retain(|kept| kept.path != path);
        let mut total = bytes;
        let fits = |kept: &&Kept| {
            total += kept.bytes;
            total <= MAX_BYTES
        };
        let dropped = all.len() - all.iter().rev().take(MAX_FILES).take_while(fits).count();
        all.drain(..dropped);
        all.push(Kept { path: path.to_owned(), stamp, tables, bytes });
    }
}
