//! Keeping the index in step with the files. Each file is one transaction, so a kill loses only the file in hand.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use fs_server::indexing::{self, Found, Listing};
use fs_server::{ErrorKind, FsServer};
use llm_backend::Embedder;
use serde_json::{Value, json};
use store::Database;
use store::rusqlite::{Row, params};
use store::vectors::Vectors;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::chunks;

const MIGRATIONS: &[&str] = &[concat!(
    store::vector_tables!(),
    "CREATE TABLE files (path TEXT PRIMARY KEY, size INTEGER NOT NULL, modified INTEGER NOT NULL, hash TEXT NOT NULL);
     CREATE TABLE chunks (
         id INTEGER PRIMARY KEY, path TEXT NOT NULL REFERENCES files ON DELETE CASCADE,
         first_line INTEGER NOT NULL, last_line INTEGER NOT NULL
     );
     CREATE INDEX chunks_by_path ON chunks (path);
     CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2');
     CREATE TRIGGER chunk_deleted AFTER DELETE ON chunks BEGIN
         DELETE FROM vectors WHERE id = old.id; DELETE FROM words WHERE rowid = old.id;
     END;"
)];
/// `?1` is a path, and `?2` the same with a separator after it.
pub const AT_OR_BELOW: &str = "(path = ?1 OR (path >= ?2 AND path < ?2 || char(1114111)))";
const MAX_FILE_BYTES: u64 = 8 << 20;
const SHOWN_PROBLEMS: usize = 20;

pub struct Index {
    pub database: Database,
    pub vectors: Vectors,
    pub files: FsServer,
    /// The folders that may be indexed.
    pub folders: Vec<PathBuf>,
    updating: tokio::sync::Mutex<()>,
}

/// A file as it was indexed.
pub struct Known {
    size: i64,
    modified: i64,
    hash: String,
}

impl Known {
    pub fn is_current(&self, file: &Found) -> bool {
        self.size == file.size.cast_signed() && self.modified == file.modified
    }
}

fn hash_of(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

pub fn bounds(path: &Path) -> [String; 2] {
    let path = path.to_string_lossy();
    [path.to_string(), format!("{}{MAIN_SEPARATOR}", path.trim_end_matches(MAIN_SEPARATOR))]
}

impl Index {
    pub fn open(folder: &Path, files: FsServer, folders: Vec<PathBuf>) -> Result<Self> {
        let database = Database::open(&folder.join("index.sqlite"), MIGRATIONS)?;
        Ok(Self { database, vectors: Vectors::new(folder.join("hnsw")), files, folders, updating: Default::default() })
    }

    /// The indexed files at or below `top`.
    pub fn known(&self, top: &Path) -> Result<HashMap<String, Known>> {
        let sql = self.database.connection();
        let mut query = sql.prepare(&format!("SELECT path, size, modified, hash FROM files WHERE {AT_OR_BELOW}"))?;
        let known =
            |row: &Row| Ok((row.get(0)?, Known { size: row.get(1)?, modified: row.get(2)?, hash: row.get(3)? }));
        Ok(query.query_map(bounds(top), known)?.collect::<Result<_, _>>()?)
    }

    /// Empties the index if it is another model's.
    fn claim_for(&self, model: &str) -> Result<()> {
        Ok(self.database.write(|sql| {
            if Vectors::model(sql)?.as_deref() != Some(model) {
                sql.execute("DELETE FROM files", [])?;
                Vectors::reset(sql, model)?;
            }
            Ok(())
        })?)
    }

    pub async fn list(self: &Arc<Self>, top: &Path, cancelled: CancellationToken) -> Result<Listing> {
        let index = self.clone();
        let top = top.to_owned();
        Ok(tokio::task::spawn_blocking(move || indexing::files(&index.files, &top, cancelled)).await??)
    }

    /// The text to index. A file that has none is recorded with no passages, so that it is not read again.
    async fn text_of(self: &Arc<Self>, file: &Found) -> Result<Result<String, fs_server::Error>> {
        let index = self.clone();
        let path = file.path.clone();
        let read = move || indexing::read_text(&index.files, &path, MAX_FILE_BYTES).map(Option::unwrap_or_default);
        Ok(tokio::task::spawn_blocking(read).await?)
    }

    pub async fn update(
        self: &Arc<Self>,
        embedder: &dyn Embedder,
        path: &str,
        cancelled: CancellationToken,
        progress: watch::Sender<(usize, usize)>,
    ) -> Result<Value> {
        let top = indexing::resolve(&self.files, path)?;
        let _one_at_a_time = self.updating.lock().await;
        let Listing { mut files, mut skipped, notes: mut problems } = self.list(&top, cancelled).await?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        self.claim_for(&embedder.identity())?;
        let mut known = self.known(&top)?;
        let mut indexed = 0;
        let mut unchanged = 0;
        let mut textless = Vec::new();
        for (done, file) in files.iter().enumerate() {
            progress.send_replace((done, files.len()));
            let name = file.path.to_string_lossy();
            let size = file.size.cast_signed();
            let mut hash = known.get(&*name).map(|earlier| earlier.hash.clone());
            let mut is_new = false;
            if !known.get(&*name).is_some_and(|earlier| earlier.is_current(file)) {
                let text = match self.text_of(file).await? {
                    Ok(text) => text,
                    Err(error) => {
                        problems.push(error.to_string());
                        if !matches!(error.kind(), ErrorKind::Document | ErrorKind::Refused) {
                            skipped += 1;
                            continue;
                        }
                        String::new()
                    }
                };
                let current = hash_of(&text);
                is_new = hash.replace(current.clone()).is_none_or(|earlier| earlier != current);
                if is_new {
                    self.add(embedder, (name.to_string(), size, file.modified, current), &text).await?;
                } else {
                    let touch = "UPDATE files SET size = ?, modified = ? WHERE path = ?";
                    self.database.connection().execute(touch, params![size, file.modified, name])?;
                }
            }
            known.remove(&*name);
            let has_text = hash != Some(hash_of(""));
            if !has_text && size > 0 {
                textless.push(name);
            } else if is_new && has_text {
                indexed += 1;
            } else {
                unchanged += 1;
            }
        }
        if !textless.is_empty() {
            skipped += textless.len();
            let shown = textless[..textless.len().min(5)].join("; ");
            problems.insert(
                0,
                format!("Skipped {} files that have no text, too much of it, or a key: {shown}", textless.len()),
            );
        }
        self.database.write(|sql| {
            Ok(known.keys().try_for_each(|gone| sql.execute("DELETE FROM files WHERE path = ?", [gone]).map(drop))?)
        })?;
        let index = self.clone();
        tokio::task::spawn_blocking(move || index.vectors.prepare(&index.database.connection())).await??;
        let chunks: i64 = self.database.connection().query_row("SELECT count(*) FROM chunks", [], |row| row.get(0))?;
        problems.truncate(SHOWN_PROBLEMS);
        Ok(
            json!({"path": top.to_string_lossy(), "indexed": indexed, "unchanged": unchanged, "removed": known.len(), "skipped": skipped, "problems": problems, "chunks": chunks}),
        )
    }

    async fn add(&self, embedder: &dyn Embedder, file: (String, i64, i64, String), text: &str) -> Result<()> {
        let chunks = chunks::cut(text);
        let model = embedder.identity();
        let mut vectors = Vec::new();
        // In small batches, so that a search need not wait for a whole large file.
        for batch in chunks.chunks(16) {
            vectors.extend(embedder.embed(batch.iter().map(|chunk| chunk.text.clone()).collect()).await?.vectors);
        }
        Ok(self.database.write(|sql| {
            sql.execute("DELETE FROM files WHERE path = ?", [&file.0])?;
            sql.execute("INSERT INTO files VALUES (?, ?, ?, ?)", file.clone())?;
            for (chunk, vector) in chunks.iter().zip(&vectors) {
                let id = Vectors::insert(sql, &model, vector)?;
                sql.execute(
                    "INSERT INTO chunks VALUES (?, ?, ?, ?)",
                    params![id, file.0, chunk.first_line, chunk.last_line],
                )?;
                sql.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", params![id, chunk.text])?;
            }
            Ok(())
        })?)
    }
}
