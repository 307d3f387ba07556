//! The note that a program is running in a folder. If it is still there when nobody holds the store, the program's
//! changes have yet to be recorded.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::area::Area;
use super::git::State;
use super::node::Stored;
use super::store::Store;
use crate::error::{At, Result};
use crate::journal::{load_json, open_private};
use crate::os;

const NOTE: &str = "running.json";
const BEAT: Duration = Duration::from_millis(500);
/// How long after the last beat a killed host's program may still have been at work.
const LAST_WRITES: Duration = Duration::from_millis(1500);

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub area: Area,
    pub tool: String,
    /// By this, whoever started the program finds its change.
    pub token: String,
    /// Whether it can write nowhere but where the area covers.
    pub is_confined: bool,
    /// In nanoseconds since 1970, by the clock that files' times come from.
    pub started: i64,
    pub repositories: Vec<(Stored, State)>,
}

/// Keeps the note's time at the present, until it is dropped.
pub(crate) struct Heartbeat {
    _stop: mpsc::Sender<()>,
}

fn note(store_folder: &Path) -> PathBuf {
    store_folder.join(NOTE)
}

fn written_at(file: &File) -> io::Result<i64> {
    Ok(os::nanoseconds(file.metadata()?.modified()?).unwrap_or(0))
}

impl Run {
    /// Sets `started`, and stores the note durably.
    pub fn start(&mut self, store: &Store) -> Result<Heartbeat> {
        let draft = store.folder.join("draft");
        let _ = fs::remove_file(&draft);
        self.started = os::nanoseconds(SystemTime::now()).unwrap_or(0);
        let mut write = || {
            let mut file = open_private(&draft)?;
            self.started = written_at(&file)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.sync_all()?;
            fs::rename(&draft, note(&store.folder))?;
            let (stop, stopped) = mpsc::channel();
            std::thread::Builder::new().spawn(move || {
                while stopped.recv_timeout(BEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let _ = file.set_modified(SystemTime::now());
                }
            })?;
            io::Result::Ok(Heartbeat { _stop: stop })
        };
        write().at(&store.folder)
    }

    pub fn is_noted(store_folder: &Path) -> bool {
        note(store_folder).exists()
    }

    /// A run that was not recorded, and the time after which no change can be its program's.
    pub fn unfinished(store_folder: &Path) -> Result<(Self, i64)> {
        let path = note(store_folder);
        let last_beat = File::open(&path).and_then(|file| written_at(&file)).at(&path)?;
        Ok((load_json(&path)?, last_beat + LAST_WRITES.as_nanos() as i64))
    }

    pub fn end(store: &Store) -> Result<()> {
        match fs::remove_file(note(&store.folder)) {
            // The disk was too full for the note.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.at(&store.folder),
        }
    }
}
