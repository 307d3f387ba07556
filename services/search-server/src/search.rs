//! Ranking passages by meaning and by words together.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use fs_server::indexing;
use llm_backend::Embedder;
use plumbing::text::abridged;
use serde_json::{Value, json};
use store::vectors::Vectors;
use tokio_util::sync::CancellationToken;

use crate::index::{AT_OR_BELOW, Index, bounds};
use crate::staleness::Staleness;

const MAX_QUERY_BYTES: usize = 4000;
const MAX_WORDS: usize = 32;
const PREVIEW_BYTES: usize = 400;

/// What shared words add to a cosine. It levels off, so that they lift an exact name without drowning the meaning.
fn bonus(bm25: f64) -> f64 {
    0.4 * bm25 / (bm25 + 4.0)
}

impl Index {
    pub async fn search(
        self: &Arc<Self>,
        embedder: &dyn Embedder,
        query: &str,
        count: usize,
        path: Option<&str>,
        cancelled: &CancellationToken,
    ) -> Result<Value> {
        ensure!(!query.trim().is_empty() && query.len() <= MAX_QUERY_BYTES, "query takes 1 to {MAX_QUERY_BYTES} bytes");
        let top = path.map(|path| indexing::resolve(&self.files, path)).transpose()?;
        let within = top.as_deref().map(bounds);
        let staleness =
            Staleness::of(self, &top.map_or_else(|| self.folders.clone(), |top| vec![top]), cancelled).await?;
        let model = embedder.identity();
        let vector = embedder.embed(vec![query.to_owned()]).await?.vectors.pop().unwrap_or_default();
        let sql = self.database.connection();
        let wanted = count * 4;
        ensure!(
            Vectors::model(&sql)? == Some(model.clone()),
            "Nothing is indexed with this model yet. Call index_folder first."
        );
        let near = match within.clone() {
            Some(bounds) => {
                Vectors::exact(&sql, &vector, wanted, &format!("SELECT id FROM chunks WHERE {AT_OR_BELOW}"), bounds)?
            }
            None => self.vectors.search(&sql, &model, &vector, wanted)?,
        };
        // Each word is quoted, so nothing in the query is read as FTS5's own syntax.
        let words: Vec<_> = query
            .split_whitespace()
            .take(MAX_WORDS)
            .map(|word| format!("\"{}\"", word.replace(['"', '\0'], " ")))
            .collect();
        let [top, below] = within.unwrap_or_default();
        let matching = format!(
            "SELECT id, -bm25(words) FROM words JOIN chunks ON id = words.rowid WHERE {AT_OR_BELOW} AND words MATCH ?3 ORDER BY 2 DESC LIMIT {wanted}"
        );
        let by_words: HashMap<i64, f64> = sql
            .prepare(&matching)?
            .query_map([top, below, words.join(" OR ")], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;

        let ids: Value = near.iter().map(|(id, _)| *id).chain(by_words.keys().copied()).collect();
        let scored =
            Vectors::exact(&sql, &vector, usize::MAX, "SELECT value FROM json_each(?)", [ids.to_string()])?.into_iter();
        let mut scored: Vec<_> = scored
            .map(|(id, cosine)| (id, f64::from(cosine) + by_words.get(&id).map_or(0.0, |bm25| bonus(*bm25))))
            .collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut passage = sql.prepare(
            "SELECT path, first_line, last_line, text FROM chunks JOIN words ON id = words.rowid WHERE id = ?",
        )?;
        let mut results = Vec::new();
        for (id, score) in scored {
            let (path, first, last, text): (String, u32, u32, String) =
                passage.query_row([id], |row| row.try_into())?;
            // A file that has gone since it was indexed is not shown, nor one with secrets from an older index.
            let is_secret = fs_server::is_secret_name(path.as_ref());
            if results.len() < count
                && !is_secret
                && !staleness.removed.contains(&path)
                && indexing::resolve(&self.files, &path).is_ok()
            {
                let score = (score * 1000.0).round() / 1000.0;
                let preview = abridged(&text, PREVIEW_BYTES);
                let mut result =
                    json!({"path": path, "start_line": first, "end_line": last, "score": score, "preview": preview});
                if staleness.changed.contains(&path) {
                    result["stale"] = true.into();
                } else if let Some(place) = indexing::place_of(&self.files, path.as_ref(), first as usize) {
                    result["place"] = place.into();
                }
                results.push(result);
            }
        }
        let mut reply = json!({"results": results});
        if let Some(report) = staleness.report() {
            reply["stale"] = report;
        }
        Ok(reply)
    }
}
