//! The one line on stderr that shows what is being waited for.

use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::{brief, clean, complain};

/// It draws nothing unless stderr is a terminal.
#[derive(Clone, Default)]
pub struct Status(Arc<Mutex<Option<ProgressBar>>>);

impl Status {
    pub fn new() -> Self {
        Self::default()
    }

    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock()
    }

    fn replace(&self, bar: ProgressBar, template: &str) {
        self.hide();
        let bar =
            bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        *self.bar() = Some(bar);
    }

    pub fn show(&self, text: &str) {
        if self.bar().as_ref().is_none_or(|bar| bar.length().is_some()) {
            self.replace(ProgressBar::no_length(), "{spinner} {elapsed} {wide_msg}");
        }
        self.bar().iter().for_each(|bar| bar.set_message(clean(&brief(text, 100))));
    }

    pub fn download(&self, name: &str, done: u64, total: u64) {
        if self.bar().as_ref().is_none_or(|bar| bar.length() != Some(total)) {
            self.hide();
            complain(&format!("Downloading {name} ({})", indicatif::HumanBytes(total)));
            self.replace(
                ProgressBar::new(total).with_position(done),
                "{wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}",
            );
        }
        self.bar().iter().for_each(|bar| bar.set_position(done));
    }

    pub fn hide(&self) {
        self.bar().take().inspect(ProgressBar::finish_and_clear);
    }

    /// Prints without disturbing the line.
    pub fn above(&self, print: impl FnOnce()) {
        match &*self.bar() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
