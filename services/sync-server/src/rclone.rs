//! Running rclone.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use plumbing::text::abridged;
use tokio::process::Command;

pub const BACKUPS: &str = ".sync-backup";
const QUERY_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Rclone {
    pub program: PathBuf,
    /// The remotes that the operator allows. Empty allows all.
    pub only: Vec<String>,
}

/// rclone quotes URLs in its errors, and a URL may hold a password.
pub fn without_passwords(text: &str) -> String {
    let word = |word: &str| {
        word.split_once("://")
            .zip(word.rsplit_once('@'))
            .map_or(word.to_owned(), |((scheme, _), (_, rest))| format!("{scheme}://{rest}"))
    };
    text.trim().split(' ').map(word).collect::<Vec<_>>().join(" ")
}

impl Rclone {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(["--ask-password=false", "--contimeout=20s", "--low-level-retries=3"])
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    pub fn missing(&self) -> String {
        format!("cannot run {}. Install rclone, or give --rclone", self.program.display())
    }

    pub async fn query(&self, arguments: &[&str]) -> Result<String> {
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
