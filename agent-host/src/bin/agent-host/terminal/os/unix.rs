//! Linux and macOS.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Read, stderr, stdin};
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::termios::{self, QueueSelector};
use tokio::signal::unix::{SignalKind, signal};

/// A Mac cannot wait for a terminal to become readable, so it is looked at this often.
const POLL: Duration = Duration::from_millis(20);

/// The terminal in its ordinary line mode, read so that a question can be withdrawn.
pub struct Keyboard(File);

impl Keyboard {
    /// With piped input it is the terminal of stderr, if this program is in its foreground.
    pub fn open() -> Option<Self> {
        let is_piped = rustix::fs::fstat(stdin())
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) != FileType::CharacterDevice);
        let name = if stdin().is_terminal() {
            termios::ttyname(stdin(), Vec::new())
        } else if is_piped && termios::tcgetpgrp(stderr()) == Ok(rustix::process::getpgrp()) {
            termios::ttyname(stderr(), Vec::new())
        } else {
            return None;
        };
        // It is opened afresh, because the shell's own descriptor must not become non-blocking.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let opened = name.and_then(|name| rustix::fs::open(name, flags, Mode::empty()));
        Some(Self(opened.or_else(|_| rustix::fs::open("/dev/tty", flags, Mode::empty())).ok()?.into()))
    }

    pub fn discard(&mut self) {
        let _ = termios::tcflush(&self.0, QueueSelector::IFlush);
    }

    /// `None` at the end of the input.
    pub async fn line(&mut self) -> Option<String> {
        let mut line = Vec::new();
        let mut buffer = [0; 4096];
        while !matches!(line.last(), Some(b'\n' | b'\r')) {
            match self.0.read(&mut buffer) {
                Ok(count @ 1..) => line.extend(&buffer[..count]),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    tokio::time::sleep(POLL).await
                }
                _ => return None,
            }
        }
        Some(String::from_utf8_lossy(&line).into_owned())
    }
}

/// Starts listening at once.
pub fn interrupt(on_terminate: bool) -> impl Future<Output = ()> {
    let kinds = [SignalKind::interrupt()].into_iter().chain(on_terminate.then(SignalKind::terminate));
    let waits: Vec<_> = kinds
        .filter_map(|kind| signal(kind).ok())
        .map(|mut signal| Box::pin(async move { signal.recv().await }))
        .collect();
    async {
        if waits.is_empty() { std::future::pending().await } else { drop(futures::future::select_all(waits).await) }
    }
}

/// Nothing needs setting up here.
pub struct Console;

impl Console {
    pub fn set_up() -> Self {
        Self
    }
}
