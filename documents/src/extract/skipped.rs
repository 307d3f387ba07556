//! What anydoc leaves out of a document, which it tells only to the log.
//!
//! The logger is a global. It is set only in the child, which ends with its one document.

use parking_lot::Mutex;

const MAX_WARNINGS: usize = 20;
const MAX_LETTERS: usize = 200;

struct Collector(Mutex<Vec<String>>);

static COLLECTOR: Collector = Collector(Mutex::new(Vec::new()));

impl log::Log for Collector {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::Level::Warn && metadata.target().starts_with("anydoc")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            self.0
                .lock()
                .push(record.args().to_string().replace(char::is_control, " ").chars().take(MAX_LETTERS).collect());
        }
    }

    fn flush(&self) {}
}

pub(super) fn listen() {
    if log::set_logger(&COLLECTOR).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// A sentence with the warnings so far, if there are any.
pub(super) fn gap() -> Option<String> {
    let mut warnings = std::mem::take(&mut *COLLECTOR.0.lock());
    warnings.dedup();
    let more = warnings
        .len()
        .checked_sub(MAX_WARNINGS)
        .filter(|more| *more > 0)
        .map_or(String::new(), |more| format!("; and {more} more"));
    warnings.truncate(MAX_WARNINGS);
    (!warnings.is_empty())
        .then(|| format!("Parts of it are damaged, and may be left out: {}{more}.", warnings.join("; ")))
}
