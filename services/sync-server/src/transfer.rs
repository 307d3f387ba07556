//! One job: checking its source, keeping what it replaces, and following rclone's log.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use plumbing::family::Family;
use plumbing::text::abridged;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::jobs::Job;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;

use crate::rclone::{BACKUPS, Rclone, without_passwords};

const LOGGING: [&str; 4] = ["--use-json-log", "--verbose=1", "--stats=500ms", "--retries=2"];
const SHOWN_LINKS: usize = 20;
/// A job's figures, and rclone's names for them.
const FIGURES: [(&str, &str); 5] = [
    ("bytes", "bytes"),
    ("total_bytes", "totalBytes"),
    ("files", "transfers"),
    ("deleted", "deletes"),
    ("errors", "errors"),
];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Copy,
    Sync,
}

pub struct Transfer {
    rclone: Rclone,
    source: String,
    destination: String,
    backup: String,
    mode: Mode,
    dry_run: bool,
}

/// An entry of rclone's log, as a line.
fn worded(entry: &Value) -> String {
    let object = entry["object"].as_str().map(|name| format!("{name}: ")).unwrap_or_default();
    object + &without_passwords(entry["msg"].as_str().unwrap_or_default())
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
            "bytes": 0, "total_bytes": 0, "files": 0, "deleted": 0, "errors": 0, "skipped_links": 0, "links": [],
        })
    }

    pub async fn run(&self, job: &Job) -> Result<()> {
        job.stop.run_until_cancelled(self.transfer(job)).await.context("stopped")?
    }

    async fn transfer(&self, job: &Job) -> Result<()> {
        let about: Value = serde_json::from_str(&self.rclone.query(&["lsjson", "--stat", "--", &self.source]).await?)?;
        let is_folder = about["IsDir"] == true;
        // A bucket has no folders, so a prefix that it lacks shows as an empty one.
        if is_folder && (self.mode == Mode::Sync || !Path::new(&self.source).is_absolute()) {
            ensure!(
                self.has_a_file().await?,
                "{} is missing or has no files, so nothing was copied or removed",
                self.source
            );
        }
        let mut options = Vec::from_iter(self.dry_run.then(|| "--dry-run".to_owned()));
        if self.can_set_aside().await? {
            options.push(format!("--backup-dir={}", self.backup));
        } else if !self.dry_run {
            self.copy_to_backup(is_folder).await.context("what the job would replace could not be backed up")?;
        }
        let mut detail = self.detail();
        let note = |entry: &Value| {
            if let stats @ Value::Object(_) = &entry["stats"] {
                for (ours, theirs) in FIGURES {
                    detail[ours] = stats[theirs].clone();
                }
                return Ok(job.set_detail(&detail)?);
            } else if entry["msg"].as_str().is_some_and(|text| text.contains("follow symlink")) {
                detail["skipped_links"] = (detail["skipped_links"].as_u64().unwrap_or(0) + 1).into();
                if let Some(links) = detail["links"].as_array_mut().filter(|links| links.len() < SHOWN_LINKS) {
                    links.push(entry["object"].clone());
                }
                job.set_detail(&detail)?;
            }
            job.log(&worded(entry));
            Ok(())
        };
        self.follow(self.command(is_folder, &options), note).await
    }

    fn command(&self, is_folder: bool, options: &[String]) -> Command {
        let mut command = self.rclone.command();
        command.args(LOGGING);
        command.args(if self.mode == Mode::Sync { &["sync"][..] } else { &["copy", "--update"] });
        // rclone takes no filter with a single file.
        command.args(is_folder.then(|| format!("--exclude=/{BACKUPS}/**")));
        command.args(options).args(["--", &self.source, &self.destination]);
        command
    }

    async fn has_a_file(&self) -> Result<bool> {
        let mut command = self.rclone.command();
        command.args(["lsf", "--recursive", "--files-only", &format!("--exclude=/{BACKUPS}/**"), "--", &self.source]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        if child.stdout.take().context("no pipe")?.read(&mut [0]).await? > 0 {
            return Ok(true);
        }
        ensure!(child.wait().await?.success(), "{} cannot be listed", self.source);
        Ok(false)
    }

    /// Whether the destination can move or copy a file within itself, which rclone's own backup needs.
    async fn can_set_aside(&self) -> Result<bool> {
        let about: Value =
            serde_json::from_str(&self.rclone.query(&["backend", "features", "--", &self.destination]).await?)?;
        Ok(about["Features"]["Move"] == true || about["Features"]["Copy"] == true)
    }

    /// Copies the files that the job would replace or remove, through this machine.
    async fn copy_to_backup(&self, is_folder: bool) -> Result<()> {
        let mut names = tempfile::NamedTempFile::new()?;
        let mut count = 0;
        let note = |entry: &Value| {
            if let (Some("copy" | "delete"), Some(name)) = (entry["skipped"].as_str(), entry["object"].as_str()) {
                writeln!(names, "{name}")?;
                count += 1;
            }
            Ok(())
        };
        self.follow(self.command(is_folder, &["--dry-run".to_owned()]), note).await?;
        if count == 0 {
            return Ok(());
        }
        self.rclone.query(&["mkdir", "--", &self.destination]).await?;
        let mut command = self.rclone.command();
        command.args(LOGGING).arg("copy").arg("--files-from-raw").arg(names.path()).args([
            "--",
            &self.destination,
            &self.backup,
        ]);
        self.follow(command, |_| Ok(())).await
    }

    /// Runs rclone, and gives each entry of its log to `note`.
    async fn follow(&self, mut command: Command, mut note: impl FnMut(&Value) -> Result<()>) -> Result<()> {
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        // If this future is dropped, the family is told to end, and rclone gets a moment to clear a half-written file.
        let mut child = Family::spawn(command).with_context(|| self.rclone.missing())?;
        let mut lines = BufReader::new(child.stderr.take().context("no pipe")?).split(b'\n');
        let mut last_error = String::new();
        while let Some(line) = lines.next_segment().await? {
            let entry = serde_json::from_slice(&line)
                .unwrap_or_else(|_| json!({"level": "error", "msg": String::from_utf8_lossy(&line)}));
            note(&entry)?;
            if entry["level"] != "info" && entry["stats"].is_null() {
                last_error = worded(&entry);
            }
        }
        let status = child.wait().await?;
        child.end().await;
        ensure!(status.success(), "rclone ended with {status}: {}", abridged(&last_error, 400));
        Ok(())
    }
}
