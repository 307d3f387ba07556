//! What all connections to one server share.

use crate::sandbox::Sandbox;
use crate::tools::Spec;
use crate::{Journal, call::Call, task::Task};
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

pub(crate) struct Settings {
    pub sandbox: Arc<Sandbox>,
    pub deny: Vec<String>,
    pub read_only: bool,
    pub uses_client_roots: bool,
    pub journal: Journal,
    pub author: crate::change::Author,
    pub reply_bytes: usize,
    pub media_bytes: u64,
    pub documents: documents::Reader,
    pub tools: Vec<Spec>,
    pub pool: OnceLock<Option<rayon::ThreadPool>>,
}

impl Settings {
    /// A journal that cannot be used stops changes, with its reason, but not reading.
    pub fn repair(&self, sandbox: &Sandbox) {
        if !self.read_only
            && let Err(error) = crate::change::repair(sandbox, &self.journal)
        {
            tracing::warn!("{error}");
        }
    }

    pub fn call<'a>(&'a self, sandbox: &'a Sandbox, task: &'a Task, own_changes: &'a Mutex<Vec<String>>) -> Call<'a> {
        Call {
            sandbox,
            task,
            own_changes,
            author: &self.author,
            journal: &self.journal,
            reply_bytes: self.reply_bytes,
            media_bytes: self.media_bytes,
            documents: &self.documents,
            pool: &self.pool,
        }
    }
}
