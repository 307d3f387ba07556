//! Facts that last from one conversation to the next.

pub(crate) mod learn;

use std::path::Path;
use std::sync::Arc;

use llm_backend::Embedder;
use store::Database;
use store::rusqlite::{OptionalExtension, params};
use store::vectors::Vectors;

use crate::error::{Error, Result, stored};

const MIGRATIONS: &[&str] = &[concat!(
    store::vector_tables!(),
    "CREATE TABLE facts (
         id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE, updated INTEGER NOT NULL,
         vector INTEGER UNIQUE REFERENCES vectors ON DELETE SET NULL
     );
     CREATE TRIGGER fact_deleted AFTER DELETE ON facts BEGIN DELETE FROM vectors WHERE id = old.vector; END;"
)];
const MAX_FACT_BYTES: usize = 2000;
/// Below this cosine a fact has little to do with the prompt.
const MIN_RELEVANCE: f32 = 0.25;
const RECALLED_FACTS: usize = 20;

/// Long-term memory. SQLite holds the facts; their vectors and the index are derived from them.
#[derive(Clone)]
pub struct Memory {
    database: Database,
    vectors: Arc<Vectors>,
    embedder: Option<Arc<dyn Embedder>>,
    budget_tokens: usize,
}

/// Something remembered.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Fact {
    /// What [`Memory::forget`] takes.
    pub id: i64,
    /// The fact.
    pub text: String,
    /// In a search, its cosine with the query.
    pub score: Option<f32>,
}

impl Memory {
    /// Opens or creates the memory in `folder`. Listing and forgetting need no more than this.
    pub fn open(folder: &Path) -> Result<Self> {
        let database = stored(Database::open(&folder.join("memory.sqlite"), MIGRATIONS))?;
        Ok(Self {
            database,
            vectors: Arc::new(Vectors::new(folder.join("memory-index"))),
            embedder: None,
            budget_tokens: 300,
        })
    }

    /// Sets the embedding model. If it is not the one last used, every fact is embedded again.
    #[must_use]
    pub fn embedder(self, embedder: Arc<dyn Embedder>) -> Self {
        Self { embedder: Some(embedder), ..self }
    }

    /// Sets how many tokens of facts may join a prompt: 300 by default.
    #[must_use]
    pub fn budget_tokens(self, budget_tokens: usize) -> Self {
        Self { budget_tokens, ..self }
    }

    /// Every fact, oldest first.
    pub fn list(&self) -> Result<Vec<Fact>> {
        self.select("ORDER BY id")
    }

    fn select(&self, condition: &str) -> Result<Vec<Fact>> {
        let connection = self.database.connection();
        let mut query = stored(connection.prepare_cached(&format!("SELECT id, text FROM facts {condition}")))?;
        stored(
            query
                .query_map([], |row| Ok(Fact { id: row.get(0)?, text: row.get(1)?, score: None }))
                .and_then(Iterator::collect),
        )
    }

    /// Deletes a fact for good.
    pub fn forget(&self, id: i64) -> Result<()> {
        if stored(self.database.connection().execute("DELETE FROM facts WHERE id = ?", [id]))? == 0 {
            return Err(Error::Invalid(format!("there is no fact with the id {id}")));
        }
        stored(self.database.scrub())
    }

    /// Stores a fact as it is, and returns its id.
    pub async fn add(&self, text: &str) -> Result<i64> {
        self.put(text, None).await
    }

    async fn put(&self, text: &str, replaces: Option<i64>) -> Result<i64> {
        let text = text.trim();
        if text.is_empty() || text.len() > MAX_FACT_BYTES {
            return Err(Error::Invalid(format!("a fact takes 1 to {MAX_FACT_BYTES} bytes")));
        }
        let (model, vector) = self.embed(text).await?;
        stored(
            self.database
                .write_when_free(|sql| {
                    sql.execute("DELETE FROM facts WHERE id = ?", [replaces])?;
                    if let Some(id) =
                        sql.query_row("SELECT id FROM facts WHERE text = ?", [text], |row| row.get(0)).optional()?
                    {
                        return Ok(id);
                    }
                    let vector = Vectors::insert(sql, &model, &vector)?;
                    Ok(sql.prepare("INSERT INTO facts VALUES (?, ?, ?, ?)")?.insert(params![
                        replaces,
                        text,
                        store::now(),
                        vector
                    ])?)
                })
                .await,
        )
    }

    /// The `count` facts nearest in meaning to `query`, the nearest first.
    pub async fn search(&self, query: &str, count: usize) -> Result<Vec<Fact>> {
        let (model, vector) = self.embed(plumbing::text::clip(query, MAX_FACT_BYTES)).await?;
        let connection = self.database.connection();
        let mut facts = Vec::new();
        for (vector, score) in stored(self.vectors.search(&connection, &model, &vector, count.min(1000)))? {
            let fact = |row: &store::rusqlite::Row| Ok(Fact { id: row.get(0)?, text: row.get(1)?, score: Some(score) });
            facts.extend(stored(
                connection.query_row("SELECT id, text FROM facts WHERE vector = ?", [vector], fact).optional(),
            )?);
        }
        Ok(facts)
    }

    /// Embeds `text`, after making sure that every stored vector is from the same model.
    async fn embed(&self, text: &str) -> Result<(String, Vec<f32>)> {
        let embedder =
            self.embedder.as_ref().ok_or_else(|| Error::Invalid("memory needs an embedding model for this".into()))?;
        let model = embedder.identity();
        let vector = embedder.embed(vec![text.to_owned()]).await?.vectors.pop().unwrap_or_default();
        let previous = stored(Vectors::model(&self.database.connection()))?;
        if previous.as_ref() != Some(&model) {
            previous.inspect(|_| tracing::warn!("the embedding model has changed, so memory is embedded again"));
            stored(
                self.database
                    .write_when_free(|sql| {
                        if Vectors::model(sql)?.as_ref() == Some(&model) { Ok(()) } else { Vectors::reset(sql, &model) }
                    })
                    .await,
            )?;
        }
        loop {
            let facts = self.select("WHERE vector IS NULL LIMIT 256")?;
            if facts.is_empty() {
                return Ok((model, vector));
            }
            let vectors = embedder.embed(facts.iter().map(|fact| fact.text.clone()).collect()).await?.vectors;
            if vectors.len() != facts.len() {
                return Err(Error::Invalid("the embedding model did not give one vector for each text".into()));
            }
            stored(
                self.database
                    .write_when_free(|sql| {
                        for (fact, vector) in facts.iter().zip(&vectors) {
                            if sql
                                .prepare_cached("SELECT 1 FROM facts WHERE id = ? AND text = ? AND vector IS NULL")?
                                .exists(params![fact.id, fact.text])?
                            {
                                sql.execute(
                                    "UPDATE facts SET vector = ? WHERE id = ?",
                                    [Vectors::insert(sql, &model, vector)?, fact.id],
                                )?;
                            }
                        }
                        Ok(())
                    })
                    .await,
            )?;
        }
    }

    /// The facts that bear on `prompt`, as a note for the model, within the budget.
    pub(crate) async fn recall(&self, prompt: &str) -> Result<Option<String>> {
        if prompt.trim().is_empty() || self.select("LIMIT 1")?.is_empty() {
            return Ok(None);
        }
        let mut lines = String::new();
        let room = self.budget_tokens.saturating_mul(3);
        for fact in self.search(prompt, RECALLED_FACTS).await?.iter().filter(|fact| fact.score >= Some(MIN_RELEVANCE)) {
            if lines.len() + fact.text.len() + 3 <= room {
                lines.extend(["\n- ", &fact.text.replace('\n', " ")]);
            }
        }
        Ok((!lines.is_empty()).then(|| format!("Remembered from earlier conversations:{lines}")))
    }
}
