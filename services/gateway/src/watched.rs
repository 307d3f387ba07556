//! A file that is read again when it changes. A broken edit keeps the old value.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result};

type Stamp = Option<(u64, Option<SystemTime>, Option<SystemTime>)>;

pub struct Watched<T> {
    source: Option<Source<T>>,
    state: Mutex<(Stamp, Arc<T>)>,
}

struct Source<T> {
    path: PathBuf,
    parse: fn(&str) -> Result<T>,
    if_missing: Option<fn() -> T>,
}

impl<T> Source<T> {
    fn stamp(&self) -> Stamp {
        self.path.metadata().ok().map(|meta| (meta.len(), meta.modified().ok(), meta.created().ok()))
    }

    fn read(&self) -> Result<T> {
        let value = match (mcp_core::internal::read_text(&self.path), self.if_missing) {
            (Err(error), Some(default)) if error.kind() == std::io::ErrorKind::NotFound => Ok(default()),
            (text, _) => text.map_err(Into::into).and_then(|text| (self.parse)(&text)),
        };
        value.with_context(|| self.path.display().to_string())
    }
}

impl<T> Watched<T> {
    pub fn fixed(value: T) -> Self {
        Self { source: None, state: Mutex::new((None, Arc::new(value))) }
    }

    pub fn load(path: &Path, parse: fn(&str) -> Result<T>, if_missing: Option<fn() -> T>) -> Result<Self> {
        let source = Source { path: path.to_owned(), parse, if_missing };
        Ok(Self { state: Mutex::new((source.stamp(), Arc::new(source.read()?))), source: Some(source) })
    }

    /// It looks at the file each time, so that a revoked key never works once more.
    pub fn get(&self) -> Arc<T> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((source, stamp)) =
            self.source.as_ref().map(|source| (source, source.stamp())).filter(|(_, stamp)| *stamp != state.0)
        {
            state.0 = stamp;
            match source.read() {
                Ok(value) => state.1 = Arc::new(value),
                Err(error) => tracing::warn!("{error:#}; keeping the old rules"),
            }
        }
        state.1.clone()
    }
}
