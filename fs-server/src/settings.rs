//! What all connections to one server share.

use crate::confinement::Confinement;
use crate::tools::{ToolSet, Tools};
use crate::{Journal, call::Call, task::Task};
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

pub(crate) struct Settings {
    pub confinement: Arc<Confinement>,
    pub deny: Vec<String>,
    pub read_only: bool,
    pub uses_client_roots: bool,
    pub journal: Journal,
    pub author: crate::change::Author,
    pub reply_bytes: usize,
    pub media_bytes: u64,
    pub documents: documents::Reader,
    pub tables: crate::table_cache::TableCache,
    pub buffers: crate::editor::Buffers,
    pub tools: Tools,
    pub listed: ToolSet,
    pub pool: OnceLock<Option<rayon::ThreadPool>>,
}

impl Settings {
    /// A journal that cannot be used stops changes, with its reason, but not reading.
    pub fn repair(&self, confinement: &Confinement) {
        if !self.read_only
            && let Err(error) = crate::change::repair(confinement, &self.journal)
        {
            tracing::warn!("{error}");
        }
    }

    pub fn call<'a>(
        &'a self,
        confinement: &'a Confinement,
        task: &'a Task,
        own_changes: &'a Mutex<Vec<String>>,
    ) -> Call<'a> {
        Call {
            confinement,
            task,
            own_changes,
            author: &self.author,
            journal: &self.journal,
            reply_bytes: self.reply_bytes,
            media_bytes: self.media_bytes,
            documents: &self.documents,
            tables: &self.tables,
            buffers: &self.buffers,
            pool: &self.pool,
        }
    }
}
