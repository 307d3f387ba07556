//! Evaluated prefixes on disk, so that a tool list is read once and not at each launch.
//!
//! A file is llama.cpp's state and then its BLAKE3 checksum, keyed with the file's own key. A damaged or
//! foreign file is a miss.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::SystemTime;

use llama_cpp_2::token::LlamaToken;

/// Part of every key. The state's layout belongs to llama.cpp, so this changes with its version too.
const FORMAT: &str = "prefix 1, llama-cpp-sys-2 0.1.161";

pub(super) struct PrefixCache {
    folder: PathBuf,
    max_bytes: u64,
    /// The model and the settings that shape its state.
    scope: String,
    writer: Option<JoinHandle<()>>,
}

impl PrefixCache {
    pub fn new(folder: PathBuf, max_bytes: u64, scope: String) -> Self {
        Self { folder, max_bytes, scope, writer: None }
    }

    fn entry(&self, tokens: &[LlamaToken]) -> (PathBuf, [u8; 32]) {
        let mut hash = blake3::Hasher::new_derive_key(FORMAT);
        hash.update(self.scope.as_bytes())
            .update(&tokens.iter().flat_map(|token| token.0.to_le_bytes()).collect::<Vec<_>>());
        let key = hash.finalize();
        (self.folder.join(format!("{}.prefix", &key.to_hex()[..40])), key.into())
    }

    pub fn load(&self, tokens: &[LlamaToken]) -> Option<Vec<u8>> {
        let (path, key) = self.entry(tokens);
        path.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= self.max_bytes)?;
        let mut bytes = fs::read(&path).ok()?;
        let (state, checksum) = bytes.split_last_chunk::<32>()?;
        if blake3::keyed_hash(&key, state) != *checksum {
            return None;
        }
        // The time marks it as recently used.
        let _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        bytes.truncate(bytes.len() - 32);
        Some(bytes)
    }

    /// Writes in the background, so that the reply does not wait.
    pub fn store(&mut self, tokens: &[LlamaToken], state: Vec<u8>) {
        let (path, key) = self.entry(tokens);
        let folder = self.folder.clone();
        let earlier = self.writer.take();
        let Some(room) = self.max_bytes.checked_sub(state.len() as u64 + 32) else { return self.writer = earlier };
        let write = move || -> io::Result<()> {
            fs::create_dir_all(&folder)?;
            shrink(&folder, room)?;
            let mut file = tempfile::Builder::new().suffix(".prefix").tempfile_in(&folder)?;
            file.write_all(&state)?;
            file.write_all(blake3::keyed_hash(&key, &state).as_bytes())?;
            Ok(file.persist(path).map(drop)?)
        };
        self.writer = std::thread::Builder::new()
            .spawn(move || {
                let _ = earlier.map(JoinHandle::join);
                if let Err(error) = write() {
                    tracing::warn!("cannot save the evaluated prompt for the next launch: {error}");
                }
            })
            .ok();
    }
}

impl Drop for PrefixCache {
    fn drop(&mut self) {
        let _ = self.writer.take().map(JoinHandle::join);
    }
}

/// Removes the least recently used files until the rest fit in `room`.
fn shrink(folder: &Path, mut room: u64) -> io::Result<()> {
    let ours =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.path().extension().is_some_and(|kind| kind == "prefix"));
    let mut files: Vec<_> = ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(meta, _)| std::cmp::Reverse(meta.modified().ok()));
    for (meta, path) in files {
        match room.checked_sub(meta.len()) {
            Some(left) => room = left,
            None => drop(fs::remove_file(path)),
        }
    }
    Ok(())
}
