//! The text that the editor has for a file, saved or not.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::*;
use parking_lot::Mutex;

use super::updates::Updates;

const ANSWER_TIME: Duration = Duration::from_secs(10);
/// An editor that has not answered is left alone for this long.
const REST: Duration = Duration::from_secs(120);

pub struct Buffers {
    updates: Arc<Updates>,
    can_write: bool,
    /// The editor's own name for the folder, and its real path, by which the file tools go.
    folder: (PathBuf, PathBuf),
    runtime: tokio::runtime::Handle,
    silent_since: Mutex<Option<Instant>>,
}

impl Buffers {
    pub fn new(updates: Arc<Updates>, folder: &Path, can_write: bool) -> Self {
        let folder = (folder.to_owned(), dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned()));
        Self { updates, can_write, folder, runtime: tokio::runtime::Handle::current(), silent_since: Mutex::default() }
    }

    fn as_opened(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.folder.1).map_or_else(|_| path.to_owned(), |inside| self.folder.0.join(inside))
    }

    /// The file tools ask from threads of their own. An editor answers with an error for a file outside its project.
    fn wait<T>(&self, answer: impl Future<Output = agent_client_protocol::Result<T>>) -> Option<T> {
        let answer = self.runtime.block_on(async { tokio::time::timeout(ANSWER_TIME, answer).await });
        if answer.is_err() {
            self.updates.note("The editor does not answer, so files are read as they were last saved.");
            *self.silent_since.lock() = Some(Instant::now());
        }
        answer.ok()?.ok()
    }
}

impl agent_host::Editor for Buffers {
    fn text(&self, path: &Path) -> Option<String> {
        if self.silent_since.lock().is_some_and(|since| since.elapsed() < REST) {
            return None;
        }
        let request = ReadTextFileRequest::new(self.updates.id.clone(), self.as_opened(path));
        Some(self.wait(self.updates.connection.send_request(request).block_task())?.content)
    }

    fn note_saved(&self, path: &Path) {
        self.updates.note(&format!("Your unsaved text in {} was saved first.", self.as_opened(path).display()));
    }

    fn replace_text(&self, path: &Path, text: &str) {
        if self.can_write {
            let request = WriteTextFileRequest::new(self.updates.id.clone(), self.as_opened(path), text);
            self.wait(self.updates.connection.send_request(request).block_task());
        }
    }
}
