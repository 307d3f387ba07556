//! One walk of the folders, which notes each entry and the terms that are in it.

use parking_lot::Mutex;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cap_std::fs::Dir;

use super::terms::{self, Term};
use crate::call::Call;
use crate::confinement::Intent;
use crate::error::Result;
use crate::os::{self, Access, Kind};
use crate::secrets::{is_private_key, is_secret_name};
use crate::text::Charset;
use crate::walk::{Item, Visitor, Walk};

/// How much of each file is searched.
pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;
const SAMPLE_BYTES: u64 = 64 << 10;
const MAX_ENTRIES: usize = 300_000;
/// A request in a home folder must not wait for all of it. After this, only names are noted; after twice this, nothing.
const READING_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Seen {
    pub path: String,
    pub is_folder: bool,
    pub is_text: bool,
    pub is_secret: bool,
    /// It is a document or a picture, and some or all of it gave no text.
    pub has_gaps: bool,
    pub size: usize,
    /// A bit for each term.
    pub in_text: u32,
    pub in_path: u32,
    /// In its own name, without the extension.
    pub in_name: u32,
}

#[derive(Default)]
struct Worker {
    seen: Vec<Seen>,
    buffer: Vec<u8>,
}

pub(super) struct Scan<'a> {
    call: &'a Call<'a>,
    terms: &'a [Term],
    reads: bool,
    /// Whether a term has letters outside ASCII that have capitals.
    folds_unicode: bool,
    start: Instant,
    count: AtomicUsize,
    is_partial: AtomicBool,
    workers: Vec<Mutex<Worker>>,
}

impl<'a> Scan<'a> {
    pub fn new(call: &'a Call<'a>, terms: &'a [Term], reads: bool) -> Self {
        let is_cased = |letter: char| !letter.is_ascii() && letter.is_lowercase();
        Self {
            call,
            terms,
            reads: reads && !terms.is_empty(),
            folds_unicode: terms.iter().any(|term| term.text.contains(is_cased)),
            start: Instant::now(),
            count: AtomicUsize::new(0),
            is_partial: AtomicBool::new(false),
            workers: Vec::new(),
        }
    }

    /// The entries, and whether it stopped at a limit.
    pub fn run(mut self) -> Result<(Vec<Seen>, bool)> {
        let Call { confinement, task, .. } = *self.call;
        let pool = self.call.pool()?;
        self.workers.resize_with(pool.current_num_threads(), Mutex::default);
        let mut entries = Vec::new();
        for root in confinement.tops() {
            if let Ok(dir) = confinement.follow(&root.path, Intent::Read).and_then(|place| place.folder()) {
                entries.extend((root.path != confinement.roots[0].path).then(|| Seen {
                    path: confinement.brief(&root.path),
                    is_folder: true,
                    ..Seen::default()
                }));
                Walk::new(confinement, task, &root.path, &[], false)?.run(pool, dir, &self)?;
            }
        }
        for worker in self.workers {
            entries.extend(worker.into_inner().seen);
        }
        Ok((entries, self.is_partial.into_inner()))
    }

    fn is_within(&self, time: Duration) -> bool {
        let is_within = self.start.elapsed() < time && self.count.load(Ordering::Relaxed) < MAX_ENTRIES;
        if !is_within {
            self.is_partial.store(true, Ordering::Relaxed);
        }
        is_within
    }

    /// A file that cannot be read is just a name.
    fn search(&self, dir: &Dir, item: &Item, path: &Path, buffer: &mut Vec<u8>, seen: &mut Seen) -> Option<()> {
        (!crate::cloud::is_placeholder(dir, &item.name)).then_some(())?;
        let file = os::open(dir, &item.name, Access::Read).ok()?;
        buffer.clear();
        buffer.reserve(SAMPLE_BYTES as usize);
        let is_whole = ((&file).take(SAMPLE_BYTES).read_to_end(buffer).ok()? as u64) < SAMPLE_BYTES;
        seen.is_secret = is_private_key(buffer);
        let keep_waiting = || self.is_within(READING_TIME);
        let document = crate::content::document_while(self.call, &file, path, buffer, &keep_waiting);
        seen.has_gaps = matches!(document, Err(crate::Error::Document(_))) || infer::is_image(buffer);
        let charset = match document.ok()? {
            Some(text) => {
                seen.has_gaps = !text.gaps.is_empty();
                *buffer = plumbing::text::clip(&text.markdown, MAX_FILE_BYTES as usize).into();
                Charset::UTF_8
            }
            None => {
                let charset = Charset::detect(buffer, is_whole).filter(|_| !seen.is_secret)?;
                // A picture's signature may also begin a sentence.
                seen.has_gaps = false;
                if !is_whole {
                    (&file).seek(SeekFrom::Start(SAMPLE_BYTES)).ok()?;
                    file.take(MAX_FILE_BYTES - SAMPLE_BYTES).read_to_end(buffer).ok()?;
                }
                charset
            }
        };
        seen.is_text = !buffer.is_empty();
        seen.size = buffer.len();
        if self.folds_unicode || charset.encoding != encoding_rs::UTF_8 {
            *buffer = charset.decode(buffer).to_lowercase().into_bytes();
        } else {
            buffer.make_ascii_lowercase();
        }
        seen.in_text = terms::mask(self.terms, |term| term.find(buffer).is_some());
        Some(())
    }
}

impl Visitor for Scan<'_> {
    fn wants(&self, _: &Path) -> bool {
        self.is_within(READING_TIME * 2)
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if self.count.fetch_add(1, Ordering::Relaxed) >= MAX_ENTRIES {
            return self.is_partial.store(true, Ordering::Relaxed);
        }
        let mut seen =
            Seen { path: self.call.confinement.brief(path), is_folder: item.kind == Kind::Folder, ..Seen::default() };
        let lower = seen.path.to_lowercase();
        seen.in_path = terms::mask(self.terms, |term| term.is_in_path(&lower));
        if seen.in_path != 0 {
            let name = terms::base_name(&lower);
            seen.in_name =
                terms::mask(self.terms, |term| term.is_in_path(name.rsplit_once('.').map_or(name, |(stem, _)| stem)));
        }
        seen.is_secret = is_secret_name(path);
        let worker = &self.workers[rayon::current_thread_index().unwrap_or(0)];
        let mut worker = worker.lock();
        if self.reads && item.kind == Kind::File && !seen.is_secret && self.is_within(READING_TIME) {
            self.search(dir, item, path, &mut worker.buffer, &mut seen);
        }
        worker.seen.push(seen);
    }
}
