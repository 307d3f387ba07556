//! A file that is read again when it changes.

use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};

type Stamp = Option<(u64, Option<SystemTime>, Option<SystemTime>)>;

pub struct Watched<T> {
    source: Option<Source<T>>,
    /// The last part says whether the last read failed.
    state: Mutex<(Stamp, Arc<T>, bool)>,
}

struct Source<T> {
    path: PathBuf,
    parse: fn(&str) -> Result<T>,
    /// Stands in while the file is missing or unusable. Without it, the old value stays.
    fallback: Option<fn() -> T>,
}

impl<T> Source<T> {
    fn stamp(&self) -> Stamp {
        self.path.metadata().ok().map(|meta| (meta.len(), meta.modified().ok(), meta.created().ok()))
    }

    fn read(&self) -> Result<T> {
        let value = match (plumbing::text::read_settings(&self.path), self.fallback) {
            (Err(error), Some(default)) if error.kind() == std::io::ErrorKind::NotFound => Ok(default()),
            (text, _) => text.map_err(Into::into).and_then(|text| (self.parse)(&text)),
        };
        value.with_context(|| self.path.display().to_string())
    }
}

impl<T> Watched<T> {
    pub fn fixed(value: T) -> Self {
        Self { source: None, state: Mutex::new((None, Arc::new(value), false)) }
    }

    pub fn load(path: &Path, parse: fn(&str) -> Result<T>, fallback: Option<fn() -> T>) -> Result<Self> {
        let source = Source { path: path.to_owned(), parse, fallback };
        Ok(Self { state: Mutex::new((source.stamp(), Arc::new(source.read()?), false)), source: Some(source) })
    }

    /// It looks at the file each time, so that a revoked key never works once more.
    pub fn get(&self) -> Arc<T> {
        let mut state = self.state.lock();
        if let Some((source, stamp)) = self
            .source
            .as_ref()
            .map(|source| (source, source.stamp()))
            .filter(|(_, stamp)| *stamp != state.0 || state.2)
        {
            // A repair of the file's owner or mode leaves its stamp as it was.
            let is_news = std::mem::replace(&mut state.0, stamp) != stamp;
            let read = source.read();
            state.2 = read.is_err();
            match (read, source.fallback) {
                (Ok(value), _) => state.1 = Arc::new(value),
                (Err(_), _) if !is_news => {}
                (Err(error), None) => tracing::warn!("{error:#}; keeping the old rules"),
                (Err(error), Some(fallback)) => {
                    tracing::warn!("{error:#}; nothing in it counts until it is repaired");
                    state.1 = Arc::new(fallback());
                }
            }
        }
        state.1.clone()
    }
}
