//! Evaluated prefixes on disk, so that a tool list or a conversation is read once and not at each launch.
//!
//! A file is found by the tokens that a prompt must begin with, and is named for their count and hash. It holds
//! llama.cpp's state, all the tokens of that, their count, and a BLAKE3 checksum that is keyed with the hash. A damaged
//! or foreign file is a miss.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Instant, SystemTime};

use llama_cpp_2::token::LlamaToken;

/// Part of every key. The state's layout belongs to llama.cpp, so this changes with its version too.
const FORMAT: &str = "prefix 3, llama-cpp-sys-2 0.1.161";
/// Of each kind. A lookup lists them all.
const MAX_FILES: usize = 256;
/// This file's time is when conversations were last forgotten.
const FORGOTTEN: &str = "forgotten";

/// Each kind has its own share of the room, so that conversations never push a tool list out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Shared,
    Conversation,
}

impl Kind {
    fn extension(self) -> &'static str {
        if self == Self::Shared { "prefix" } else { "conversation" }
    }

    fn files(self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(move |path| path.extension().is_some_and(|extension| extension == self.extension()))
    }
}

/// Deletes the stored states of conversations. Those that a running program still holds are not stored later.
pub(super) fn forget_conversations(folder: &Path) -> io::Result<()> {
    // Where the folder cannot be made, nothing can be stored either.
    if fs::create_dir_all(folder).is_ok() {
        File::create(folder.join(FORGOTTEN))?.set_modified(SystemTime::now())?;
    }
    Kind::Conversation.files(folder).try_for_each(fs::remove_file)
}

pub(super) struct PrefixCache {
    folder: PathBuf,
    /// For each kind.
    max_bytes: u64,
    /// The model and the settings that shape its state.
    scope: String,
    pub keeps_conversations: bool,
    writer: Option<JoinHandle<()>>,
}

fn bytes_of(tokens: &[LlamaToken]) -> Vec<u8> {
    tokens.iter().flat_map(|token| token.0.to_le_bytes()).collect()
}

impl PrefixCache {
    pub fn new(folder: PathBuf, max_bytes: u64, scope: String, keeps_conversations: bool) -> Self {
        let max_bytes = if keeps_conversations { max_bytes / 2 } else { max_bytes };
        Self { folder, max_bytes, scope, keeps_conversations, writer: None }
    }

    pub fn was_emptied_after(&self, time: Option<Instant>) -> bool {
        let emptied = self.folder.join(FORGOTTEN).metadata().and_then(|meta| meta.modified());
        let age = emptied.ok().and_then(|emptied| emptied.elapsed().ok());
        age.zip(time).is_some_and(|(age, time)| age < time.elapsed())
    }

    fn entry(&self, kind: Kind, tokens: &[LlamaToken]) -> (PathBuf, [u8; 32]) {
        let key =
            blake3::Hasher::new_derive_key(FORMAT).update(self.scope.as_bytes()).update(&bytes_of(tokens)).finalize();
        (self.folder.join(format!("{}-{}.{}", tokens.len(), &key.to_hex()[..40], kind.extension())), key.into())
    }

    /// The lengths of the prefixes of `tokens` that have a file, among those longer than `known`.
    fn stored(&self, kind: Kind, tokens: &[LlamaToken], known: usize) -> Vec<usize> {
        let length = |path: PathBuf| {
            let length =
                path.file_name()?.to_str()?.split_once('-')?.0.parse().ok().filter(|length| *length > known)?;
            (self.entry(kind, tokens.get(..length)?).0 == path).then_some(length)
        };
        kind.files(&self.folder).filter_map(length).collect()
    }

    /// The tokens and state that have the most of `prompt`, if that is more than `known`. They may go on differently.
    pub fn load(&mut self, prompt: &[LlamaToken], known: usize) -> Option<(Vec<LlamaToken>, Vec<u8>)> {
        let _ = self.writer.take().map(JoinHandle::join);
        let kinds = [Kind::Shared].into_iter().chain(self.keeps_conversations.then_some(Kind::Conversation));
        let of = |kind| self.stored(kind, prompt, known).into_iter().map(move |length| (length, kind));
        let mut found: Vec<_> = kinds.flat_map(of).collect();
        found.sort_by_key(|(length, _)| Reverse(*length));
        found.into_iter().find_map(|(length, kind)| self.read(kind, &prompt[..length]))
    }

    fn read(&self, kind: Kind, opening: &[LlamaToken]) -> Option<(Vec<LlamaToken>, Vec<u8>)> {
        let (path, key) = self.entry(kind, opening);
        path.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= self.max_bytes)?;
        let mut bytes = fs::read(&path).ok()?;
        let (body, _) =
            bytes.split_last_chunk::<32>().filter(|(body, checksum)| blake3::keyed_hash(&key, body) == **checksum)?;
        let (body, count) = body.split_last_chunk::<4>()?;
        let end = body.len().checked_sub(4 * u32::from_le_bytes(*count) as usize)?;
        let tokens = body[end..].as_chunks().0.iter().map(|token| LlamaToken(i32::from_le_bytes(*token))).collect();
        // The time marks it as recently used.
        let _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        bytes.truncate(end);
        Some((tokens, bytes))
    }

    /// Stores the state of `tokens` for prompts that have the first `opening` of them. It is written in the background.
    pub fn store(&mut self, kind: Kind, tokens: &[LlamaToken], opening: usize, state: Vec<u8>) {
        if state.is_empty() {
            return;
        }
        let (path, key) = self.entry(kind, &tokens[..opening]);
        let trailer = [bytes_of(tokens), (tokens.len() as u32).to_le_bytes().into()].concat();
        let Some(room) = self.max_bytes.checked_sub((state.len() + trailer.len() + 32) as u64) else { return };
        // A conversation's file takes the place of those of its earlier turns.
        let outdated = if kind == Kind::Conversation { self.stored(kind, &tokens[..opening], 0) } else { Vec::new() };
        let outdated: Vec<_> = outdated.into_iter().map(|length| self.entry(kind, &tokens[..length]).0).collect();
        let folder = self.folder.clone();
        let write = move || -> io::Result<()> {
            fs::create_dir_all(&folder)?;
            outdated.into_iter().for_each(|path| drop(fs::remove_file(path)));
            shrink(&folder, kind, room);
            let mut file = tempfile::Builder::new().suffix(&format!(".{}", kind.extension())).tempfile_in(&folder)?;
            let checksum = blake3::Hasher::new_keyed(&key).update(&state).update(&trailer).finalize();
            [&state[..], &trailer, checksum.as_bytes()].iter().try_for_each(|part| file.write_all(part))?;
            Ok(file.persist(path).map(drop)?)
        };
        let earlier = self.writer.take();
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
fn shrink(folder: &Path, kind: Kind, mut room: u64) {
    let mut files: Vec<_> = kind.files(folder).filter_map(|path| Some((path.metadata().ok()?, path))).collect();
    files.sort_by_key(|(meta, _)| Reverse(meta.modified().ok()));
    for (index, (meta, path)) in files.into_iter().enumerate() {
        match room.checked_sub(meta.len()).filter(|_| index + 1 < MAX_FILES) {
            Some(left) => room = left,
            None => drop(fs::remove_file(path)),
        }
    }
}
