//! One command's process, its output and its end.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use plumbing::ends::Ends;
use plumbing::family::Family;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::sync::CancellationToken;

/// The most output that is shown while a command runs.
const SHOWN_BYTES: usize = 1 << 20;
/// A process that got away may hold the output open.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

/// What came of a command.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Ran {
    /// Its output and errors together. Of a long one, the start and the end.
    pub output: String,
    /// How it ended.
    pub ending: Ending,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// By itself, with this status.
    Exited(i32),
    /// By a signal.
    Killed,
    /// It took longer than this.
    TimedOut(Duration),
    /// The user stopped it.
    Cancelled,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(status) => write!(out, "The command ended with status {status}."),
            Self::Killed => write!(out, "The command was ended by a signal."),
            Self::TimedOut(time) => write!(out, "The command was stopped after its timeout of {} s.", time.as_secs()),
            Self::Cancelled => write!(out, "The user stopped the command."),
        }
    }
}

/// How it ended, and then its output.
impl std::fmt::Display for Ran {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.output.trim_end() {
            "" => write!(out, "{} It printed nothing.", self.ending),
            output => write!(out, "{}\n{output}", self.ending),
        }
    }
}

/// The words that have a Unix shell run `line`.
pub(super) fn words(line: &str) -> Vec<OsString> {
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    // One pipe keeps output and errors in their order. With the trap, a read of the terminal fails and does not hang.
    [shell, "-c", &format!("exec 2>&1; trap '' TTIN TTOU; {line}")].map(OsString::from).into()
}

pub(super) fn unconfined(line: &str, folder: &Path) -> Command {
    let mut command = if cfg!(windows) {
        plumbing::program::shell(line).into_std()
    } else {
        let words = words(line);
        let mut shell = Command::new(&words[0]);
        shell.args(&words[1..]);
        shell
    };
    command.current_dir(folder);
    command
}

pub(super) fn start(mut command: Command) -> std::io::Result<Family> {
    // On Windows, Python does not go by the console's code page.
    command.env("NO_COLOR", "1").envs(cfg!(windows).then_some(("PYTHONIOENCODING", "utf-8")));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Family::spawn(command.into())
}

async fn pump(stream: Option<impl AsyncRead + Unpin>, take: &(dyn Fn(&str) + Sync)) {
    let Some(mut stream) = stream else { return };
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut buffer = vec![0; 16 << 10];
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        let mut text = String::with_capacity(3 * count + 16);
        let _ = decoder.decode_to_string(&buffer[..count], &mut text, false);
        take(&text);
    }
}

/// Whatever the command has started ends with it.
pub(super) async fn follow(
    mut family: Family,
    timeout: Duration,
    output_bytes: usize,
    show: &(dyn Fn(&str) + Sync),
    cancel: &CancellationToken,
) -> Ran {
    let kept = parking_lot::Mutex::new((Ends::new(output_bytes), 0));
    let take = |text: &str| {
        let (ends, shown) = &mut *kept.lock();
        let _ = ends.write_all(text.as_bytes());
        if *shown < SHOWN_BYTES {
            *shown += text.len();
            show(text);
            (*shown >= SHOWN_BYTES).then(|| show("\n[The rest is not shown.]\n"));
        }
    };
    let reading = futures::future::join(pump(family.stdout.take(), &take), pump(family.stderr.take(), &take));
    let mut reading = std::pin::pin!(futures::future::maybe_done(reading));
    let mut running = std::pin::pin!(async {
        let ending = match cancel.run_until_cancelled(tokio::time::timeout(timeout, family.wait())).await {
            None => Ending::Cancelled,
            Some(Err(_)) => Ending::TimedOut(timeout),
            Some(Ok(status)) => status.ok().and_then(|status| status.code()).map_or(Ending::Killed, Ending::Exited),
        };
        family.end().await;
        ending
    });
    let ending = tokio::select! {
        ending = &mut running => ending,
        () = &mut reading => running.await,
    };
    let _ = tokio::time::timeout(LAST_OUTPUT, reading).await;
    let output = kept.lock().0.to_string();
    Ran { output, ending }
}
