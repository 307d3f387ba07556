//! The editor in which the user has files open, and what we know of each of those.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use parking_lot::Mutex;

const MAX_KNOWN_FILES: usize = 10_000;

/// The program in which the user has files open. Its methods may block.
pub trait Editor: Send + Sync {
    /// The text that it shows for a file. `None` if it does not say.
    fn text(&self, path: &Path) -> Option<String>;

    /// Tells it that its unsaved text has been saved, since the file is about to be changed.
    fn note_saved(&self, path: &Path);

    /// Tells it what that change has made of the text.
    fn replace_text(&self, path: &Path, text: &str);
}

#[derive(Default)]
pub(crate) struct Buffers {
    pub editor: OnceLock<Arc<dyn Editor>>,
    pub known: Mutex<HashMap<PathBuf, Known>>,
}

#[derive(Default)]
pub(crate) struct Known {
    /// When the editor last showed what was on the disk.
    pub agreed: Option<SystemTime>,
    /// The unsaved text that the last read was of, and that of which a read has given all.
    pub opened: Option<blake3::Hash>,
    pub read: Option<blake3::Hash>,
    /// We have saved its text, so the editor will not reload it by itself.
    pub needs_telling: bool,
}

impl Buffers {
    pub fn known<T>(&self, path: &Path, use_it: impl FnOnce(&mut Known) -> T) -> T {
        let mut known = self.known.lock();
        if known.len() > MAX_KNOWN_FILES {
            known.clear();
        }
        use_it(known.entry(path.to_owned()).or_default())
    }
}
