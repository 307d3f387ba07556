//! The vector store's query time and recall beside exact search, on real embeddings.
//!
//! usage: vector-search EMBEDDING_GGUF TEXTS_FILE. The file has a text on each line; the last 200 are the queries.
#![expect(clippy::print_stdout, reason = "it prints its figures")]

use std::time::Instant;

use anyhow::{Context, Result};
use llm_backend::{Embedded, Embedder};
use store::Database;
use store::vectors::Vectors;

const QUERIES: usize = 200;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, model, texts] =
        std::env::args().collect::<Vec<_>>().try_into().ok().context("usage: vector-search GGUF TEXTS")?;
    let texts = std::fs::read_to_string(texts)?.lines().map(str::to_owned).collect();
    let all = Embedded::builder(model).truncate(true).load_embedder().await?.embed(texts).await?.vectors;
    let (stored, queries) = all.split_at(all.len().checked_sub(QUERIES).context("too few texts")?);

    let folder = tempfile::tempdir()?;
    let database = Database::open(&folder.path().join("db"), &[store::vector_tables!()])?;
    let vectors = Vectors::new(folder.path().join("index"));
    database.write(|sql| {
        Vectors::reset(sql, "m")
            .and_then(|()| stored.iter().try_for_each(|vector| Vectors::insert(sql, "m", vector).map(drop)))
    })?;
    let sql = database.connection();
    let start = Instant::now();
    vectors.prepare(&sql)?;
    let build = start.elapsed().as_secs_f64();

    let mut times = [Vec::new(), Vec::new()];
    let mut hits = 0;
    for query in queries {
        let start = Instant::now();
        let found = vectors.search(&sql, "m", query, 10)?;
        times[0].push(start.elapsed());
        let start = Instant::now();
        let exact = Vectors::exact(&sql, query, 10, "SELECT id FROM vectors", [])?;
        times[1].push(start.elapsed());
        hits += found.iter().filter(|hit| exact.contains(hit)).count();
    }
    times.iter_mut().for_each(|times| times.sort());
    let [index_ms, exact_ms] = times.map(|times| times[QUERIES / 2].as_secs_f64() * 1000.0);
    let recall = hits as f64 / (QUERIES * 10) as f64;
    println!(
        "{}",
        serde_json::json!({"vectors": stored.len(), "build_s": build, "index_ms": index_ms, "exact_ms": exact_ms, "recall_at_10": recall})
    );
    Ok(())
}
