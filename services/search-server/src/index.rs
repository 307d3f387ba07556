//! Keeping the index in step with the files. Each file is one transaction, so a kill loses only the file in hand.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;

use anyhow::Result;
use fs_server::{FsServer, indexing};
use llm_backend::Embedder;
use serde_json::{Value, json};
use store::Database;
use store::rusqlite::params;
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
    updating: tokio::sync::Mutex<()>,
}

pub fn bounds(path: &Path) -> [String; 2] {
    let path = path.to_string_lossy();
    [path.to_string(), format!("{}{MAIN_SEPARATOR}", path.trim_end_matches(MAIN_SEPARATOR))]
}

impl Index {
    pub fn open(folder: &Path, files: FsServer) -> Result<Self> {
        let database = Database::open(&folder.join("index.sqlite"), MIGRATIONS)?;
        Ok(Self { database, vectors: Vectors::new(folder.join("hnsw")), files, updating: Default::default() })
    }

    /// The size, time and hash of each indexed file below `top`. Another model's index is emptied first.
    fn known(&self, model: &str, top: &Path) -> Result<HashMap<String, (i64, i64, String)>> {
        Ok(self.database.write(|sql| {
            if Vectors::model(sql)?.as_deref() != Some(model) {
                sql.execute("DELETE FROM files", [])?;
                Vectors::reset(sql, model)?;
            }
            let mut query =
                sql.prepare(&format!("SELECT path, size, modified, hash FROM files WHERE {AT_OR_BELOW}"))?;
            Ok(query
                .query_map(bounds(top), |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?))))?
                .collect::<Result<_, _>>()?)
        })?)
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
        let index = self.clone();
        let start = top.clone();
        let (mut found, mut problems) =
            tokio::task::spawn_blocking(move || indexing::files(&index.files, &start, cancelled)).await??;
        found.sort();
        let model = embedder.identity();
        let mut indexed = 0;
        let mut unchanged = 0;
        let mut known = self.known(&model, &top)?;
        for (done, (path, size, modified)) in found.iter().enumerate() {
            progress.send_replace((done, found.len()));
            let name = path.to_string_lossy();
            let size = size.cast_signed();
            let earlier = known.get(&*name).cloned();
            if earlier.as_ref().is_none_or(|earlier| (earlier.0, earlier.1) != (size, *modified)) {
                let text = match indexing::read_text(&self.files, path, MAX_FILE_BYTES) {
                    Ok(Some(_)) if size.cast_unsigned() > MAX_FILE_BYTES => {
                        Err(format!("{name} is larger than {} MiB", MAX_FILE_BYTES >> 20))
                    }
                    // A binary file is recorded with no passages, so that it is not read again.
                    text => text.map(Option::unwrap_or_default).map_err(|error| error.to_string()),
                };
                let Ok(text) = text.map_err(|why| problems.push(why)) else { continue };
                let hash = blake3::hash(text.as_bytes()).to_string();
                if earlier.is_none_or(|earlier| earlier.2 != hash) {
                    self.add(embedder, (name.to_string(), size, *modified, hash), &text).await?;
                    indexed += usize::from(!text.is_empty());
                    known.remove(&*name);
                    continue;
                }
                self.database
                    .connection()
                    .execute("UPDATE files SET size = ?, modified = ? WHERE path = ?", params![size, modified, name])?;
            }
            unchanged += 1;
            known.remove(&*name);
        }
        self.database.write(|sql| {
            Ok(known.keys().try_for_each(|gone| sql.execute("DELETE FROM files WHERE path = ?", [gone]).map(drop))?)
        })?;
        let index = self.clone();
        tokio::task::spawn_blocking(move || index.vectors.prepare(&index.database.connection())).await??;
        let chunks: i64 = self.database.connection().query_row("SELECT count(*) FROM chunks", [], |row| row.get(0))?;
        let skipped = problems.len();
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
