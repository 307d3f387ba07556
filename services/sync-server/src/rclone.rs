//! Running rclone, and reading its progress.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use plumbing::family::Family;
use plumbing::text::abridged;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::jobs::Job;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

pub const BACKUPS: &str = ".sync-backup";
const QUERY_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Copy,
    Sync,
}

#[derive(Clone)]
pub struct Rclone {
    pub program: PathBuf,
    /// The remotes that the operator allows. Empty allows all.
    pub only: Vec<String>,
}

pub struct Transfer {
    rclone: Rclone,
    source: String,
    destination: String,
    backup: String,
    mode: Mode,
    dry_run: bool,
}

/// rclone quotes URLs in its errors, and a URL may hold a password.
fn without_passwords(text: &str) -> String {
    let word = |word: &str| {
        word.split_once("://")
            .zip(word.rsplit_once('@'))
            .map_or(word.to_owned(), |((scheme, _), (_, rest))| format!("{scheme}://{rest}"))
    };
    text.trim().split(' ').map(word).collect::<Vec<_>>().join(" ")
}

impl Rclone {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(["--ask-password=false", "--contimeout=20s", "--low-level-retries=3"])
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    fn missing(&self) -> String {
        format!("cannot run {}. Install rclone, or give --rclone", self.program.display())
    }

    async fn query(&self, arguments: &[&str]) -> Result<String> {
        let output = tokio::time::timeout(QUERY_WAIT, self.command().args(arguments).output())
            .await
            .context("rclone did not answer in a minute")?;
        let output = output.with_context(|| self.missing())?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "rclone failed: {}",
            abridged(&without_passwords(complaint.lines().last().unwrap_or_default()), 400)
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub async fn remotes(&self) -> Result<Vec<String>> {
        let listed = self.query(&["listremotes", "--long"]).await?;
        // A remote of the type `local` is the whole disk, so it counts only if the operator names it.
        let allowed = |(name, kind): &(&str, &str)| match self.only.is_empty() {
            true => kind.split_whitespace().next() != Some("local"),
            false => self.only.iter().any(|only| only == name),
        };
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once(':'))
            .filter(allowed)
            .map(|(name, _)| name.to_owned())
            .collect())
    }
}

impl Transfer {
    pub fn new(rclone: Rclone, source: String, destination: String, mode: Mode, dry_run: bool) -> Self {
        let separator = if destination.ends_with([':', '/']) { "" } else { "/" };
        let backup = format!("{destination}{separator}{BACKUPS}/{}", chrono::Utc::now().format("%Y%m%dT%H%M%S%.6fZ"));
        Self { rclone, source, destination, backup, mode, dry_run }
    }

    pub fn detail(&self) -> Value {
        let Self { source, destination, backup, mode, dry_run, .. } = self;
        json!({
            "source": source, "destination": destination, "mode": mode, "dry_run": dry_run, "backup": backup,
            "bytes": 0, "total_bytes": 0, "files": 0, "deleted": 0, "errors": 0,
        })
    }

    pub async fn run(&self, job: &Job) -> Result<()> {
        job.stop.run_until_cancelled(self.transfer(job)).await.context("stopped")?
    }

    async fn transfer(&self, job: &Job) -> Result<()> {
        let about: Value = serde_json::from_str(&self.rclone.query(&["lsjson", "--stat", "--", &self.source]).await?)?;
        let mut command = self.rclone.command();
        command.args([
            if self.mode == Mode::Sync { "sync" } else { "copy" },
            "--use-json-log",
            "-v",
            "--stats=500ms",
            "--retries=2",
        ]);
        // rclone takes no filter with a single file.
        command
            .arg(format!("--backup-dir={}", self.backup))
            .args((about["IsDir"] == true).then(|| format!("--exclude=/{BACKUPS}/**")));
        command
            .args(self.dry_run.then_some("--dry-run"))
            .args(["--", &self.source, &self.destination])
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        // If this future is dropped, the family is told to end, and rclone gets a moment to clear a half-written file.
        let mut child = Family::spawn(command).with_context(|| self.rclone.missing())?;
        let mut lines = BufReader::new(child.stderr.take().context("no pipe")?).split(b'\n');
        let mut detail = self.detail();
        let mut last_error = String::new();
        while let Some(line) = lines.next_segment().await? {
            let entry = serde_json::from_slice(&line)
                .unwrap_or_else(|_| json!({"level": "error", "msg": String::from_utf8_lossy(&line)}));
            if let stats @ Value::Object(_) = &entry["stats"] {
                for (ours, theirs) in [
                    ("bytes", "bytes"),
                    ("total_bytes", "totalBytes"),
                    ("files", "transfers"),
                    ("deleted", "deletes"),
                    ("errors", "errors"),
                ] {
                    detail[ours] = stats[theirs].clone();
                }
                job.set_detail(&detail)?;
                continue;
            }
            let object = entry["object"].as_str().map(|name| format!("{name}: ")).unwrap_or_default();
            let text = object + &without_passwords(entry["msg"].as_str().unwrap_or_default());
            job.log(&text);
            if entry["level"] != "info" {
                last_error = text;
            }
        }
        let status = child.wait().await?;
        child.end().await;
        ensure!(status.success(), "rclone ended with {status}: {}", abridged(&last_error, 400));
        Ok(())
    }
}
