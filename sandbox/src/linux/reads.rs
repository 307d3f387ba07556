//! Noting which files have been read.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

#[derive(Default)]
pub(crate) struct Reads {
    events: Option<OwnedFd>,
    names: HashMap<i32, PathBuf>,
    /// Those that could not be watched, and so may have been read.
    unwatched: Vec<PathBuf>,
}

impl Reads {
    /// A read of `file` will be reported as `name`.
    pub fn watch(&mut self, file: &Path, name: &Path) {
        self.events = self.events.take().or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
        let add = |events| inotify::add_watch(events, file, WatchFlags::ACCESS | WatchFlags::ONESHOT).ok();
        match self.events.as_ref().and_then(add) {
            Some(watch) => _ = self.names.insert(watch, name.to_owned()),
            None => self.unwatched.push(name.to_owned()),
        }
    }

    pub fn take(&self) -> Vec<PathBuf> {
        let mut read = self.unwatched.clone();
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        if let Some(mut reader) = self.events.as_ref().map(|events| inotify::Reader::new(events, &mut buffer)) {
            while let Ok(event) = reader.next() {
                read.extend(
                    self.names.get(&event.wd()).filter(|_| event.events().contains(ReadFlags::ACCESS)).cloned(),
                );
            }
        }
        read.sort_unstable();
        read
    }
}
