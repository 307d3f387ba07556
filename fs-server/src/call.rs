//! What a tool works with.

use crate::Details;
use crate::change::{Author, Changer, Landed, Scope};
use crate::confinement::Confinement;
use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::reply::Reply;
use crate::task::Task;
use parking_lot::Mutex;
use std::path::Path;
use std::sync::OnceLock;

/// The part of a reply's size that is kept for its notes.
const NOTE_BYTES: usize = 2500;

pub(crate) struct Call<'a> {
    pub confinement: &'a Confinement,
    pub journal: &'a Journal,
    pub task: &'a Task,
    pub author: &'a Author,
    /// The ids of the changes that this client has made, oldest first.
    pub own_changes: &'a Mutex<Vec<String>>,
    pub reply_bytes: usize,
    pub media_bytes: u64,
    pub documents: &'a documents::Reader,
    pub tables: &'a crate::table_cache::TableCache,
    pub buffers: &'a crate::editor::Buffers,
    pub pool: &'a OnceLock<Option<rayon::ThreadPool>>,
}

impl<'a> Call<'a> {
    pub fn scope(&self) -> Scope<'a> {
        Scope { confinement: self.confinement, journal: self.journal, author: self.author, task: self.task }
    }

    pub fn begin(&self, tool: &str, paths: &[&Path]) -> Result<Changer<'a>> {
        self.save_unsaved(paths)?;
        Changer::begin(self.scope(), tool, paths)
    }

    /// The reply to a call that has made a change.
    pub fn changed(&self, landed: Landed, mut reply: Reply) -> Reply {
        self.own_changes.lock().push(landed.id.clone());
        self.tell_editor(landed.paths());
        let Details { change_id, changes, .. } = landed.details(self.confinement);
        reply.details = Details { change_id, changes, ..reply.details };
        reply
    }

    /// A heading, and as many rows as fit in a reply.
    pub fn listed(&self, heading: String, rows: impl ExactSizeIterator<Item = String>) -> String {
        let mut left = rows.len();
        let mut text = heading;
        for row in rows {
            if text.len() + row.len() > self.budget() / 2 {
                return format!("{text}\nand {left} more");
            }
            text.extend(["\n", &row]);
            left -= 1;
        }
        text
    }

    /// How much text a reply may hold besides its notes.
    pub fn budget(&self) -> usize {
        self.reply_bytes - NOTE_BYTES.min(self.reply_bytes / 4)
    }

    /// The threads that walk folders, started on first use.
    pub fn pool(&self) -> Result<&rayon::ThreadPool> {
        let threads = || std::thread::available_parallelism().map_or(2, |count| count.get().min(12));
        let pool = self.pool.get_or_init(|| rayon::ThreadPoolBuilder::new().num_threads(threads()).build().ok());
        pool.as_ref()
            .ok_or_else(|| Error::Refused("The system allows no more threads, so nothing can be searched.".into()))
    }
}
