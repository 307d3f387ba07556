//! Extracted text on disk, by the hash of the document's content. A file is a checksum and then JSON.
//! Any of them can be deleted at any time.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use crate::Text;
use crate::error::Result;

const MAX_BYTES: u64 = 512 << 20;
const MAX_AGE: Duration = Duration::from_secs(30 * 86_400);
/// Change it whenever a document's text would come out differently.
const KEY_CONTEXT: &str = "fs-server document text 2";

pub(crate) struct Cache {
    folder: PathBuf,
    max_bytes: u64,
    /// How much may be written before the folder is measured again.
    allowance: AtomicU64,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, max_bytes: MAX_BYTES, allowance: AtomicU64::new(0) }
    }

    pub fn path_for(&self, document: &[u8]) -> PathBuf {
        self.folder.join(blake3::Hasher::new_derive_key(KEY_CONTEXT).update(document).finalize().to_hex().as_str())
    }

    pub fn load(path: &Path) -> Option<Result<Text>> {
        let stored = fs::read(path).ok()?;
        let (checksum, json) = stored.split_first_chunk()?;
        serde_json::from_slice(json).ok().filter(|_| blake3::hash(json) == *checksum)
    }

    pub fn store(&self, path: &Path, outcome: &Result<Text>) -> std::io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        let json = serde_json::to_vec(outcome)?;
        // A temporary file is its owner's alone.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(blake3::hash(&json).as_bytes())?;
        file.write_all(&json)?;
        file.persist(path)?;
        let spend = |left: u64| left.checked_sub((blake3::OUT_LEN + json.len()) as u64);
        if self.allowance.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_err() {
            self.allowance.store(self.max_bytes / 16, Ordering::Relaxed);
            self.prune()?;
        }
        Ok(())
    }

    /// Keeps the newest files that leave room for the allowance.
    fn prune(&self) -> std::io::Result<()> {
        let about = |entry: fs::DirEntry| {
            let meta = entry.metadata().ok()?;
            Some((meta.modified().ok()?, meta.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(about).collect();
        files.sort_unstable();
        let mut total = self.max_bytes / 16;
        for (written, size, path) in files.into_iter().rev() {
            total += size;
            if total > self.max_bytes || SystemTime::now().duration_since(written).is_ok_and(|age| age > MAX_AGE) {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_bound() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { max_bytes: 16_000, ..Cache::new(folder.path().to_owned()) };
        for number in 0..200u8 {
            let mut text = Text::default();
            text.add(&"x".repeat(400));
            cache.store(&cache.path_for(&[number]), &Ok(text)).unwrap();
            let sizes = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
            assert!(sizes.sum::<u64>() <= 16_000);
        }
        assert!(Cache::load(&cache.path_for(&[199])).is_some() && Cache::load(&cache.path_for(&[0])).is_none());
    }
}
