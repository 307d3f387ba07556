//! Reading each document once.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;
use parking_lot::Mutex;

use crate::Text;
use crate::cache::Cache;
use crate::child::{self, KeepWaiting};
use crate::error::{Error, Result};

const MAX_REMEMBERED_BYTES: usize = 128 << 20;
const ENTRY_BYTES: usize = 500;
/// A file's times are this coarse on FAT. A younger file could change again and keep them.
const SETTLING: Duration = Duration::from_secs(2);

/// What changes when a file does.
#[derive(PartialEq, Eq, Hash)]
struct Stamp {
    path: PathBuf,
    size: u64,
    modified: SystemTime,
    /// On Unix, its inode and the time of its last change of any kind. Elsewhere, the time of its creation.
    identity: (u64, SystemTime),
}

impl Stamp {
    fn of(path: &Path, meta: &Metadata) -> Option<Self> {
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            let changed = Duration::new(meta.ctime().try_into().ok()?, meta.ctime_nsec().try_into().ok()?);
            (meta.ino(), SystemTime::UNIX_EPOCH + changed)
        };
        #[cfg(not(unix))]
        let identity = (0, meta.created().ok()?);
        let modified = meta.modified().ok()?;
        let is_fresh = |time: SystemTime| time.elapsed().is_ok_and(|age| age < SETTLING);
        (!is_fresh(modified) && !is_fresh(identity.1)).then(|| Self {
            path: path.to_owned(),
            size: meta.len(),
            modified,
            identity,
        })
    }
}

#[derive(Default)]
struct Remembered {
    outcomes: HashMap<Stamp, Result<Arc<Text>>>,
    bytes: usize,
}

/// Reads documents through the user's cache, and keeps the recent ones in memory.
pub struct Reader {
    cache: Option<Cache>,
    remembered: Mutex<Remembered>,
}

impl Reader {
    /// Touches no file yet.
    pub fn for_user() -> Self {
        Self { cache: Self::cache_folder().map(Cache::new), remembered: Mutex::default() }
    }

    /// Where the user's cache is.
    pub fn cache_folder() -> Option<PathBuf> {
        Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("fs-server").join("documents"))
    }

    /// The text of `file`, which is open at `path`. Its position is lost.
    pub fn read(&self, mut file: &File, path: &Path, keep_waiting: KeepWaiting) -> Result<Arc<Text>> {
        let meta = file.metadata()?;
        let stamp = Stamp::of(path, &meta);
        if let Some(outcome) = stamp.as_ref().and_then(|stamp| self.remembered.lock().outcomes.get(stamp).cloned()) {
            return outcome;
        }
        child::check_size(meta.len())?;
        let mut bytes = Vec::with_capacity(meta.len() as usize);
        file.rewind()?;
        file.take(meta.len()).read_to_end(&mut bytes)?;
        let outcome = self.by_content(&bytes, keep_waiting).map(Arc::new);
        if let Some(stamp) = stamp.filter(|_| !matches!(outcome, Err(Error::GivenUp | Error::System(_)))) {
            let size = ENTRY_BYTES + outcome.as_ref().map_or(0, |text| text.markdown.len());
            let mut remembered = self.remembered.lock();
            if remembered.bytes + size > MAX_REMEMBERED_BYTES {
                *remembered = Remembered::default();
            }
            remembered.bytes += size;
            remembered.outcomes.insert(stamp, outcome.clone());
        }
        outcome
    }

    fn by_content(&self, bytes: &[u8], keep_waiting: KeepWaiting) -> Result<Text> {
        let Some(cache) = &self.cache else { return child::read(bytes, keep_waiting) };
        let path = cache.path_for(bytes);
        Cache::load(&path).unwrap_or_else(|| {
            let outcome = child::read(bytes, keep_waiting);
            if outcome.as_ref().err().is_none_or(Error::is_lasting) {
                // Without the cache it is only slower.
                let _ = cache.store(&path, &outcome);
            }
            outcome
        })
    }
}
