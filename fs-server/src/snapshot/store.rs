//! One folder's copy: what was last seen at each path, and files' contents by their hashes.
//!
//! A large file is cloned where the file system can do that. Otherwise it is cut where its content says, so that two
//! versions share most of their chunks.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use blake3::Hash;
use rusqlite::{Connection, ErrorCode, OptionalExtension};

use super::node::Node;
use crate::confinement::spelling::stored;
use crate::error::{At, Error, Result, refuse};
use crate::journal::{Journal, open_private, patiently};
use crate::os;
use crate::task::Task;

const SNAPSHOTS: &str = "snapshots";
const LOCKS: &str = "snapshot-locks";
const DATABASE: &str = "store.sqlite";
const CLONES: &str = "clones";
/// A file up to this size is one chunk.
pub(super) const CHUNK_BYTES: usize = 1 << 20;
/// So much may pile up beyond twice the last known size before what nothing needs is dropped.
const SLACK_BYTES: u64 = 64 << 20;
const SCHEMA: &str = "
    PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA cache_size = -32768; PRAGMA busy_timeout = 30000;
    CREATE TABLE IF NOT EXISTS entries (
        path TEXT PRIMARY KEY, stamp INTEGER, is_copied INTEGER, is_unsure INTEGER, is_key INTEGER, is_derived INTEGER, node TEXT
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS chunks (hash BLOB UNIQUE, data BLOB);
    CREATE TABLE IF NOT EXISTS contents (hash BLOB UNIQUE, chunks BLOB);
    CREATE TABLE IF NOT EXISTS collected (bytes INTEGER);";

/// What is needed of an entry to tell whether to look at it again.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub stamp: i64,
    pub is_copied: bool,
    /// It was copied so soon after a write that another may have left the same stamp.
    pub is_unsure: bool,
    /// It begins as a private key does.
    pub is_key: bool,
    pub is_derived: bool,
}

pub(crate) struct Store {
    pub folder: PathBuf,
    database: Connection,
    _locks: Vec<File>,
}

fn key(top: &Path) -> String {
    blake3::hash(stored::text(top).as_bytes()).to_hex()[..32].to_owned()
}

/// `None` if someone else has it.
fn try_lock(journal: &Journal, key: &str, is_shared: bool) -> Result<Option<File>> {
    let path = journal.folder.join(LOCKS).join(key);
    let file = os::make_private_folders(&journal.folder.join(LOCKS)).and_then(|()| open_private(&path)).at(&path)?;
    match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error).at(&path),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let database = Connection::open(path)?;
    database.execute_batch(SCHEMA).map(|()| database)
}

impl Store {
    /// The folders of all stores.
    pub fn all(journal: &Journal) -> Vec<PathBuf> {
        journal.folder.join(SNAPSHOTS).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    pub fn folder_of(journal: &Journal, top: &Path) -> PathBuf {
        journal.folder.join(SNAPSHOTS).join(key(top))
    }

    /// Waits until no other call is watched in `top`, above it or below it.
    pub fn lock(journal: &Journal, top: &Path, wait: Duration, task: &Task) -> Result<Self> {
        journal.prepare(task)?;
        let all = || top.ancestors().map(|path| try_lock(journal, &key(path), path != top)).collect();
        Self::open(Self::folder_of(journal, top), patiently(top, wait, task, all)?)
    }

    /// The store in `folder`, unless it is in use.
    pub fn if_idle(journal: &Journal, folder: &Path) -> Result<Option<Self>> {
        let lock = try_lock(journal, &folder.file_name().unwrap_or_default().to_string_lossy(), false)?;
        lock.map(|lock| Self::open(folder.to_owned(), vec![lock])).transpose()
    }

    /// Only for reading contents.
    pub fn unlocked(journal: &Journal, top: &Path) -> Result<Self> {
        Self::open(Self::folder_of(journal, top), Vec::new())
    }

    fn open(folder: PathBuf, locks: Vec<File>) -> Result<Self> {
        let path = folder.join(DATABASE);
        os::make_private_folders(&folder.join(CLONES)).at(&folder)?;
        let create = || if path.exists() { Ok(()) } else { open_private(&path).map(drop).at(&path) };
        create()?;
        let is_damaged = |code| matches!(code, ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt);
        let database = match connect(&path) {
            // It must not keep every later command from being undone.
            Err(error) if !locks.is_empty() && error.sqlite_error_code().is_some_and(is_damaged) => {
                fs::rename(&path, path.with_extension("damaged")).at(&path).and_then(|()| create())?;
                connect(&path)
            }
            connected => connected,
        };
        Ok(Self { database: database.map_err(io::Error::other).at(&path)?, folder, _locks: locks })
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.database).map_err(io::Error::other).at(&self.folder)
    }

    /// What `work` has written stays, also if it was cancelled.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.with(|database| database.execute_batch("BEGIN"))?;
        let outcome = work();
        let committed = self.with(|database| database.execute_batch("COMMIT"));
        outcome.and_then(|value| committed.map(|()| value))
    }

    pub(super) fn known(&self) -> Result<HashMap<OsString, Known>> {
        let entry = |row: &rusqlite::Row| {
            let (path, stamp, is_copied, is_unsure, is_key, is_derived): (String, _, _, _, _, _) = row.try_into()?;
            Ok((stored::read(&path).into_os_string(), Known { stamp, is_copied, is_unsure, is_key, is_derived }))
        };
        let query = "SELECT path, stamp, is_copied, is_unsure, is_key, is_derived FROM entries";
        self.with(|database| database.prepare(query)?.query_map([], entry)?.collect())
    }

    pub(super) fn node(&self, path: &Path) -> Result<Node> {
        let query = "SELECT node FROM entries WHERE path = ?";
        let text: String =
            self.with(|database| database.prepare_cached(query)?.query_row([stored::text(path)], |row| row.get(0)))?;
        serde_json::from_str(&text).map_err(io::Error::from).at(&self.folder)
    }

    pub(super) fn set(&self, path: &Path, known: Known, node: &Node) -> Result<()> {
        let Known { stamp, is_copied, is_unsure, is_key, is_derived } = known;
        let node = serde_json::to_string(node).map_err(io::Error::from).at(path)?;
        let row = (stored::text(path), stamp, is_copied, is_unsure, is_key, is_derived, node);
        self.write("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    }

    pub(super) fn forget(&self, path: &Path) -> Result<()> {
        self.write("DELETE FROM entries WHERE path = ?", [stored::text(path)])
    }

    fn write(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        self.with(|database| database.prepare_cached(statement)?.execute(values)).map(drop)
    }

    fn blob(&self, query: &str, hash: &[u8]) -> Result<Option<Vec<u8>>> {
        self.with(|database| database.prepare_cached(query)?.query_row([hash], |row| row.get(0)).optional())
    }

    pub(super) fn keep_chunk(&self, hash: &Hash, bytes: &[u8]) -> Result<()> {
        self.write("INSERT OR IGNORE INTO chunks VALUES (?, ?)", (hash.as_slice(), bytes))
    }

    /// Keeps the first `size` bytes of the file at `path`, and returns their hash.
    pub(super) fn keep(&self, mut file: &File, size: u64, path: &Path, task: &Task) -> Result<Hash> {
        if size > CHUNK_BYTES as u64
            && let Ok(hash) = self.keep_as_clone(file)
        {
            return Ok(hash);
        }
        file.rewind().at(path)?;
        let mut whole = blake3::Hasher::new();
        let mut hashes = Vec::new();
        for chunk in fastcdc::v2020::StreamCDC::new(file.take(size), CHUNK_BYTES / 16, CHUNK_BYTES / 4, CHUNK_BYTES) {
            task.check()?;
            let bytes = chunk.map_err(io::Error::from).at(path)?.data;
            let hash = blake3::hash(&bytes);
            self.keep_chunk(&hash, &bytes)?;
            whole.update(&bytes);
            hashes.extend(hash.as_bytes());
        }
        let hash = whole.finalize();
        self.write("INSERT OR IGNORE INTO contents VALUES (?, ?)", (hash.as_slice(), hashes)).map(|()| hash)
    }

    fn keep_as_clone(&self, file: &File) -> io::Result<Hash> {
        let draft = self.folder.join(CLONES).join("draft");
        let _ = fs::remove_file(&draft);
        let clone = os::clone_file(file, &draft)?;
        let hash = blake3::Hasher::new().update_reader(&clone)?.finalize();
        clone.sync_all()?;
        fs::rename(&draft, draft.with_file_name(hash.to_hex().as_str())).map(|()| hash)
    }

    /// Writes out the content with this hash, and fails if that is not what the store has.
    pub fn read(&self, content: &str, out: &mut impl Write) -> Result<()> {
        let gone = || Error::Refused(format!("The copy in {} is missing or damaged.", self.folder.display()));
        let hash = Hash::from_hex(content).map_err(|_| gone())?;
        let mut whole = blake3::Hasher::new();
        let mut put = |bytes: &[u8]| {
            whole.update(bytes);
            out.write_all(bytes).at(&self.folder)
        };
        if let Ok(mut clone) = File::open(self.folder.join(CLONES).join(content)) {
            let mut buffer = vec![0; CHUNK_BYTES];
            while let count @ 1.. = clone.read(&mut buffer).at(&self.folder)? {
                put(&buffer[..count])?;
            }
        } else {
            let listed = self.blob("SELECT chunks FROM contents WHERE hash = ?", hash.as_slice())?;
            for chunk in listed.as_deref().unwrap_or(hash.as_slice()).chunks(blake3::OUT_LEN) {
                put(&self.blob("SELECT data FROM chunks WHERE hash = ?", chunk)?.ok_or_else(gone)?)?;
            }
        }
        if whole.finalize() != hash {
            refuse!("{}", gone());
        }
        Ok(())
    }

    fn clones(&self) -> impl Iterator<Item = fs::DirEntry> {
        self.folder.join(CLONES).read_dir().into_iter().flatten().flatten()
    }

    pub fn bytes(&self) -> u64 {
        let files = self.clones().map(|entry| entry.path()).chain([self.folder.join(DATABASE)]);
        files.filter_map(|path| path.metadata().ok()).map(|meta| meta.len()).sum()
    }

    /// How long ago the folder's copy last changed.
    pub fn idle_time(folder: &Path) -> Duration {
        let written = folder.join(DATABASE).metadata().and_then(|meta| meta.modified());
        written.map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default())
    }

    pub fn has_grown(&self) -> Result<bool> {
        let query = "SELECT coalesce(max(bytes), 0) FROM collected";
        let last: i64 = self.with(|database| database.query_row(query, [], |row| row.get(0)))?;
        Ok(self.bytes() > 2 * last.unsigned_abs() + SLACK_BYTES)
    }

    /// Drops each content that neither the folder's present copy nor `needed` has.
    pub fn collect(&self, needed: impl Iterator<Item = String>) -> Result<()> {
        let present = "SELECT node ->> 'content' FROM entries WHERE node ->> 'content' NOT NULL";
        let present: Vec<String> = self.with(|db| db.prepare(present)?.query_map([], |row| row.get(0))?.collect())?;
        let needed: HashSet<_> = present.into_iter().chain(needed).collect();
        for clone in self.clones().filter(|entry| entry.file_name().to_str().is_none_or(|name| !needed.contains(name)))
        {
            fs::remove_file(clone.path()).at(&clone.path())?;
        }
        let mut live: HashSet<Vec<u8>> =
            needed.iter().filter_map(|text| Hash::from_hex(text).ok()).map(|hash| hash.as_slice().to_vec()).collect();
        let rows = |query| {
            let pair = |row: &rusqlite::Row| <(Vec<u8>, Vec<u8>)>::try_from(row);
            self.with(|database| database.prepare(query)?.query_map([], pair)?.collect::<rusqlite::Result<Vec<_>>>())
        };
        self.transaction(|| {
            let (kept, dropped): (Vec<_>, Vec<_>) =
                rows("SELECT hash, chunks FROM contents")?.into_iter().partition(|(hash, _)| live.contains(hash));
            live.extend(kept.iter().flat_map(|(_, chunks)| chunks.chunks(blake3::OUT_LEN)).map(<[u8]>::to_vec));
            dropped.iter().try_for_each(|(hash, _)| self.write("DELETE FROM contents WHERE hash = ?", [hash]))?;
            let mut dead = rows("SELECT hash, x'' FROM chunks")?.into_iter().filter(|(hash, _)| !live.contains(hash));
            dead.try_for_each(|(hash, _)| self.write("DELETE FROM chunks WHERE hash = ?", [hash]))
        })?;
        self.with(|database| {
            database.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.collect::<rusqlite::Result<()>>()
        })?;
        self.write("REPLACE INTO collected (rowid, bytes) VALUES (1, ?)", [self.bytes() as i64])
    }

    pub fn remove(self) -> Result<()> {
        drop(self.database);
        plumbing::scratch::remove_all(&self.folder).at(&self.folder)
    }
}
