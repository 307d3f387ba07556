//! The files whose whole text the model has been shown. Only those may be overwritten unasked.

use std::collections::{HashMap, HashSet};

/// A file of one server.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct File {
    server: String,
    uri: String,
}

impl File {
    pub fn new(server: &str, uri: &str) -> Self {
        Self { server: server.to_owned(), uri: uri.to_owned() }
    }
}

#[derive(Default)]
pub(crate) struct SeenFiles {
    seen: HashSet<File>,
    /// Those in results that the model has yet to be sent.
    unsent: Vec<File>,
    /// By the id of a result that was cut, those that the model will have seen once it has had the end of that.
    being_read: HashMap<String, Vec<File>>,
}

impl SeenFiles {
    pub fn has(&self, file: &File) -> bool {
        self.seen.contains(file)
    }

    /// For files that go with a request.
    pub fn add(&mut self, files: Vec<File>) {
        self.seen.extend(files);
    }

    /// The result `id` has all of `files`. `is_shown` is whether its first page has.
    pub fn start_reading(&mut self, id: &str, files: Vec<File>, is_shown: bool) {
        if is_shown {
            self.unsent.extend(files);
        } else if !files.is_empty() {
            self.being_read.insert(id.to_owned(), files);
        }
    }

    pub fn finish_reading(&mut self, id: &str) {
        self.unsent.extend(self.being_read.remove(id).into_iter().flatten());
    }

    /// The results so far are about to go to the model.
    pub fn send(&mut self) {
        self.seen.extend(self.unsent.drain(..));
    }
}
