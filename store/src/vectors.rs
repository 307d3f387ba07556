//! Vectors of unit length in SQLite, with an HNSW index derived from them.
//!
//! A row never changes and its id is never used again. The index file covers the rows up to some id;
//! newer rows are compared one by one, and deleted ones are dropped from its answers. So an index that is
//! old, missing or damaged costs time and never correctness, and processes can share it without a lock.

use parking_lot::Mutex;
use std::fs::{self, File};
use std::path::PathBuf;

use rusqlite::{Connection, OptionalExtension, Transaction};
use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

use crate::{Error, Result};

/// The tables, to be part of a database's first migration.
#[macro_export]
macro_rules! vector_tables {
    () => {
        "CREATE TABLE vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, vector BLOB NOT NULL);
         CREATE TABLE vector_space (model TEXT NOT NULL, generation TEXT NOT NULL);"
    };
}

/// Up to this many rows are compared one by one before the index takes them in.
const MAX_UNINDEXED: i64 = 1000;

/// The vectors of one database.
pub struct Vectors {
    folder: PathBuf,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    generation: String,
    /// The highest id that the index covers.
    covers: i64,
    index: Index,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Refused(format!("the vector index failed: {error}"))
}

fn decode(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes))
}

fn score(bytes: &[u8], query: &[f32]) -> f32 {
    // Eight sums at once let the compiler use vector instructions.
    let mut sums = [0.0; 8];
    let (wide, rest) = bytes.as_chunks::<32>();
    let (query_wide, query_rest) = query.as_chunks::<8>();
    for (bytes, query) in wide.iter().zip(query_wide) {
        sums.iter_mut().zip(decode(bytes)).zip(query).for_each(|((sum, a), b)| *sum += a * b);
    }
    sums.iter().sum::<f32>() + decode(rest).zip(query_rest).map(|(a, b)| a * b).sum::<f32>()
}

fn new_index(dimensions: usize) -> Result<Index> {
    let metric = MetricKind::IP;
    let quantization = ScalarKind::F16;
    let options = IndexOptions {
        dimensions,
        metric,
        quantization,
        connectivity: 24,
        expansion_add: 128,
        expansion_search: 256,
        multi: false,
    };
    Index::new(&options).map_err(failed)
}

fn checksum(path: &std::path::Path) -> std::io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_hex()[..32].to_owned())
}

impl Vectors {
    /// Keeps the index file in `folder`, which holds nothing else.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, loaded: Mutex::default() }
    }

    /// The identity of the model that made the stored vectors.
    pub fn model(sql: &Connection) -> Result<Option<String>> {
        Ok(sql.query_row("SELECT model FROM vector_space", [], |row| row.get(0)).optional()?)
    }

    /// Deletes every vector, and takes only this model's from now on.
    pub fn reset(sql: &Transaction, model: &str) -> Result<()> {
        sql.execute_batch("DELETE FROM vectors; DELETE FROM vector_space")?;
        sql.execute("INSERT INTO vector_space VALUES (?, ?)", [model, &uuid::Uuid::new_v4().simple().to_string()])?;
        Ok(())
    }

    /// The generation of the stored vectors, if `vector` may be compared with them.
    fn check(sql: &Connection, model: &str, vector: &[f32]) -> Result<String> {
        let query = "SELECT generation FROM vector_space WHERE model = ? AND coalesce((SELECT length(vector) FROM vectors LIMIT 1), ?2) = ?2";
        let generation =
            sql.prepare_cached(query)?.query_row((model, vector.len() as i64 * 4), |row| row.get(0)).optional()?;
        generation.ok_or_else(|| Error::Refused("the stored vectors are from another embedding model".into()))
    }

    /// Stores a vector, and returns its id.
    pub fn insert(sql: &Transaction, model: &str, vector: &[f32]) -> Result<i64> {
        Self::check(sql, model, vector)?;
        let bytes: Vec<_> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
        Ok(sql.prepare_cached("INSERT INTO vectors (vector) VALUES (?)")?.insert([bytes])?)
    }

    /// The best `count` among the ids that the query `ids` selects, compared one by one.
    pub fn exact(
        sql: &Connection,
        query: &[f32],
        count: usize,
        ids: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<(i64, f32)>> {
        Self::scan(sql, query, count, &format!("id IN ({ids})"), values)
    }

    fn scan(
        sql: &Connection,
        query: &[f32],
        count: usize,
        condition: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<(i64, f32)>> {
        let mut rows = sql.prepare_cached(&format!("SELECT id, vector FROM vectors WHERE {condition}"))?;
        let rows = rows.query_map(values, |row| Ok((row.get(0)?, score(row.get_ref(1)?.as_blob()?, query))))?;
        Ok(best(rows.collect::<Result<_, _>>()?, count))
    }

    /// The ids and cosines of the `count` nearest vectors, the nearest first.
    pub fn search(&self, sql: &Connection, model: &str, query: &[f32], count: usize) -> Result<Vec<(i64, f32)>> {
        let generation = Self::check(sql, model, query)?;
        let mut loaded = self.loaded.lock();
        self.refresh(&mut loaded, sql, &generation, query.len())?;
        let mut found = Self::scan(sql, query, count, "id > ?", [loaded.as_ref().map_or(0, |loaded| loaded.covers)])?;
        let mut wanted = count * 2;
        while let Some(Loaded { index, .. }) = &*loaded {
            let keys = serde_json::Value::from(index.search(query, wanted).map_err(failed)?.keys).to_string();
            let alive = Self::exact(sql, query, count, "SELECT value FROM json_each(?)", [keys])?;
            if alive.len() >= count || wanted >= index.size() {
                found.extend(alive);
                break;
            }
            wanted *= 4;
        }
        Ok(best(found, count))
    }

    /// Brings the index up to date now, so that the next search need not.
    pub fn prepare(&self, sql: &Connection) -> Result<()> {
        let query = "SELECT generation, length(vector) / 4 FROM vector_space, vectors LIMIT 1";
        let Some((generation, dimensions)) =
            sql.query_row(query, [], |row| Ok((row.get::<_, String>(0)?, row.get::<_, u32>(1)?))).optional()?
        else {
            return Ok(());
        };
        self.refresh(&mut self.loaded.lock(), sql, &generation, dimensions as usize)
    }

    fn refresh(
        &self,
        loaded: &mut Option<Loaded>,
        sql: &Connection,
        generation: &str,
        dimensions: usize,
    ) -> Result<()> {
        loaded.take_if(|loaded| loaded.generation != generation);
        let is_behind = |loaded: &Option<Loaded>| -> Result<bool> {
            let covers = loaded.as_ref().map_or(0, |loaded| loaded.covers);
            Ok(sql
                .prepare_cached("SELECT 1 FROM vectors WHERE id > ? LIMIT 1 OFFSET ?")?
                .exists([covers, MAX_UNINDEXED])?)
        };
        if !is_behind(loaded)? {
            return Ok(());
        }
        let highest: i64 =
            sql.query_row("SELECT seq FROM sqlite_sequence WHERE name = 'vectors'", [], |row| row.get(0))?;
        *loaded = self.load(generation, dimensions, highest).or(loaded.take());
        if !is_behind(loaded)? {
            return Ok(());
        }
        let live: i64 = sql.query_row("SELECT count(*) FROM vectors", [], |row| row.get(0))?;
        // An index that is mostly deleted rows is started afresh.
        let mut index = match loaded.take().filter(|loaded| loaded.index.size() as i64 <= live * 2) {
            Some(loaded) => loaded,
            None => Loaded { generation: generation.to_owned(), covers: 0, index: new_index(dimensions)? },
        };
        index.extend(sql)?;
        if let Err(error) = self.save(&index) {
            tracing::warn!("cannot save the vector index in {}: {error}", self.folder.display());
        }
        *loaded = Some(index);
        Ok(())
    }

    /// Files are named `GENERATION.COVERS.CHECKSUM`.
    fn load(&self, generation: &str, dimensions: usize, highest: i64) -> Option<Loaded> {
        fs::read_dir(&self.folder).ok()?.flatten().find_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let path = entry.path();
            let (covers, sum) = name.strip_prefix(generation)?.strip_prefix('.')?.split_once('.')?;
            // An index that is ahead of the rows belongs to a database that was since restored from a backup.
            let covers = covers
                .parse()
                .ok()
                .filter(|covers| *covers <= highest && checksum(&path).is_ok_and(|actual| actual == sum))?;
            let index = new_index(dimensions).ok()?;
            index.load(path.to_str()?).ok()?;
            index.change_expansion_search(256);
            Some(Loaded { generation: generation.to_owned(), covers, index })
        })
    }

    fn save(&self, Loaded { generation, covers, index }: &Loaded) -> std::io::Result<()> {
        crate::private_folder(&self.folder)?;
        let older: Vec<_> = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()).collect();
        let draft = tempfile::NamedTempFile::new_in(&self.folder)?.into_temp_path();
        index.save(&draft.to_string_lossy()).map_err(std::io::Error::other)?;
        let path = self.folder.join(format!("{generation}.{covers}.{}", checksum(&draft)?));
        draft.persist(&path)?;
        older.iter().filter(|old| **old != path).for_each(|old| drop(fs::remove_file(old)));
        Ok(())
    }
}

impl Loaded {
    fn extend(&mut self, sql: &Connection) -> Result<()> {
        let mut next = sql.prepare("SELECT id, vector FROM vectors WHERE id > ? ORDER BY id LIMIT 8192")?;
        loop {
            let rows =
                next.query_map([self.covers], |row| Ok((row.get(0)?, decode(row.get_ref(1)?.as_blob()?).collect())))?;
            let rows: Vec<(i64, Vec<f32>)> = rows.collect::<Result<_, _>>()?;
            let Some((last, _)) = rows.last() else { return Ok(()) };
            self.index.reserve(self.index.size() + rows.len()).map_err(failed)?;
            // Rows that usearch adds from several threads at once can end up unreachable, a few in each thousand.
            rows.iter().try_for_each(|(id, vector)| self.index.add(*id as u64, vector).map_err(failed))?;
            self.covers = *last;
        }
    }
}

fn best(mut scored: Vec<(i64, f32)>, count: usize) -> Vec<(i64, f32)> {
    scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    scored.truncate(count);
    scored
}
