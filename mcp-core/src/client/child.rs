//! A server that runs as a child process.

use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::MAX_MESSAGE_BYTES;
use super::framed::Framed;
use crate::config::Program;
use plumbing::family::Family;

/// How long a server may take to exit once its input has ended.
const EXIT_GRACE: Duration = Duration::from_secs(1);
const STDERR_TAIL_BYTES: usize = 4000;

/// Dropping this ends the process and all that it started.
pub(super) struct Child {
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
    /// Closes once the process and its family are gone.
    status: watch::Receiver<Option<ExitStatus>>,
    stderr: Arc<Mutex<VecDeque<u8>>>,
}

impl Child {
    pub fn spawn(name: &str, program: &Program) -> Result<(Self, Framed), String> {
        let mut child =
            Family::spawn(command(program)?).map_err(|error| format!("cannot run `{}`: {error}", program.command))?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("its pipes could not be opened".to_owned());
        };
        let tail = Arc::default();
        let draining = tokio::spawn(drain(name.to_owned(), stderr, Arc::clone(&tail)));
        let stop = CancellationToken::new();
        let gone = CancellationToken::new();
        let (report, status) = watch::channel(None);
        let stopped = stop.clone();
        let gone_guard = gone.clone().drop_guard();
        tokio::spawn(async move {
            let overdue = async {
                stopped.cancelled().await;
                tokio::time::sleep(EXIT_GRACE).await;
            };
            let exit = tokio::select! { exit = child.wait() => exit.ok(), () = overdue => None };
            child.end().await;
            let _ = tokio::time::timeout(Duration::from_millis(200), draining).await;
            report.send_replace(exit);
            drop(report);
            // A descendant that got away may hold the pipe open, so its end cannot be waited for.
            tokio::time::sleep(Duration::from_millis(500)).await;
            drop(gone_guard);
        });
        let frames = crate::frame::lines(stdout, MAX_MESSAGE_BYTES).take_until(gone.cancelled_owned()).boxed();
        let child = Self { _stop_on_drop: stop.clone().drop_guard(), stop, status, stderr: tail };
        Ok((child, Framed::over_lines(frames, stdin)))
    }

    /// Ends the process, and tells how it ended and what it last wrote.
    pub async fn finish(&self) -> String {
        self.stop.cancel();
        let mut status = self.status.clone();
        while status.changed().await.is_ok() {}
        let mut text = match *status.borrow() {
            Some(status) => match status.code() {
                Some(code) => format!("it exited with code {code}"),
                None => format!("it was ended by {status}"),
            },
            None => "it was stopped".to_owned(),
        };
        let tail = Vec::from(self.stderr.lock().clone());
        let tail = String::from_utf8_lossy(&tail);
        if !tail.trim().is_empty() {
            text.push_str("; its stderr ends with:");
            for line in tail.trim().lines() {
                text.push_str("\n    ");
                text.extend(line.chars().filter(|c| !c.is_control() || *c == '\t'));
            }
        }
        text
    }
}

fn command(program: &Program) -> Result<Command, String> {
    let cwd = program.cwd.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
    if program.cwd.is_some() && !cwd.is_dir() {
        return Err(format!("its working folder {} does not exist", cwd.display()));
    }
    let own_path = program
        .env
        .iter()
        .rev()
        .find(|(name, _)| name == "PATH" || (cfg!(windows) && name.eq_ignore_ascii_case("PATH")))
        .and_then(|(_, path)| path.clone());
    let path = own_path.map(OsString::from).or_else(|| std::env::var_os("PATH"));
    // `which` also finds `npx.cmd` for `npx` on Windows.
    let executable = which::which_in(&program.command, path, &cwd).map_err(|_| {
        let name = &program.command;
        let advice = match () {
            () if cwd.join(name).is_file() => "it exists but is not executable, or needs ./ before it",
            () if name.contains(' ') => "put its arguments in `args`, and the program alone in `command`",
            () => "install it, or give its full path as `command`",
        };
        format!("the command `{name}` was not found; {advice}")
    })?;
    let mut command = Command::new(executable);
    command.args(&program.args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(plumbing::variables::is_inherited)));
    for (name, value) in &program.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    if program.cwd.is_some() {
        command.current_dir(cwd);
    }
    Ok(command)
}

/// An unread pipe would block the server once it is full.
async fn drain(server: String, mut stderr: ChildStderr, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        tracing::debug!(server, "stderr: {:?}", String::from_utf8_lossy(&buffer[..length]));
        let mut tail = tail.lock();
        tail.extend(&buffer[..length]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}
