//! How far the files have moved on since they were indexed.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::index::Index;

#[derive(Default)]
pub struct Staleness {
    pub changed: HashSet<String>,
    /// Indexed, and now gone, ignored or hidden.
    pub removed: HashSet<String>,
    unindexed: usize,
}

impl Staleness {
    /// Compares the sizes and times of the files at or below `tops` with the index.
    pub async fn of(index: &Arc<Index>, tops: &[PathBuf], cancelled: &CancellationToken) -> Result<Self> {
        let mut staleness = Self::default();
        for top in tops {
            let mut known = index.known(top)?;
            for file in index.list(top, cancelled.clone()).await?.files {
                match known.remove_entry(&*file.path.to_string_lossy()) {
                    Some((path, earlier)) if !earlier.is_current(&file) => drop(staleness.changed.insert(path)),
                    Some(_) => {}
                    None => staleness.unindexed += 1,
                }
            }
            staleness.removed.extend(known.into_keys());
        }
        Ok(staleness)
    }

    /// What to tell the caller, unless the index is current.
    pub fn report(&self) -> Option<Value> {
        (self.changed.len() + self.removed.len() + self.unindexed > 0).then(|| {
            json!({
                "changed": self.changed.len(), "removed": self.removed.len(), "not_indexed": self.unindexed,
                "advice": "The index is out of date, so results may be wrong or missing. Call index_folder, and search again.",
            })
        })
    }
}
