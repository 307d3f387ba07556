//! Running a command line in a folder.

#[cfg(target_os = "linux")]
mod confinement;
mod process;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use plumbing::family::Family;
pub use process::{Ending, Ran};
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// What is kept of the output of the user's own command.
const OWN_OUTPUT_BYTES: usize = 8000;

/// Where an agent's commands run. On Linux they run in a sandbox. A clone is the same shell.
#[derive(Clone)]
pub struct Shell {
    folder: PathBuf,
    network: Arc<AtomicBool>,
    has_own_mounts: OnceLock<bool>,
    /// What a command may read outside the folder, besides programs.
    pub(crate) readable: Vec<PathBuf>,
    /// The host's own files, which a command may not reach even inside the folder.
    pub(crate) private: Vec<PathBuf>,
}

/// A command of the model's.
pub(crate) struct Order<'a> {
    pub line: &'a str,
    pub timeout: Duration,
    pub output_bytes: usize,
    /// The files in the folder that it may not read.
    pub guarded: &'a [PathBuf],
}

fn cannot_start(error: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("the command could not be started: {error}"))
}

impl Shell {
    /// Commands start in `folder`. In the sandbox they have no network.
    pub fn new(folder: &Path) -> Result<Self> {
        let real =
            dunce::canonicalize(folder).map_err(|error| Error::Invalid(format!("{}: {error}", folder.display())))?;
        Ok(Self {
            folder: real,
            network: Arc::default(),
            has_own_mounts: OnceLock::new(),
            readable: Vec::new(),
            private: Vec::new(),
        })
    }

    /// Whether this machine can confine a command. If not, a command has all of the user's rights.
    pub fn has_sandbox() -> bool {
        #[cfg(target_os = "linux")]
        return sandbox::check().is_ok();
        #[cfg(not(target_os = "linux"))]
        false
    }

    /// Whether a command in the sandbox gets mounts of its own, which keep it from single files in the folder.
    pub(crate) fn has_own_mounts(&self) -> bool {
        *self.has_own_mounts.get_or_init(|| {
            #[cfg(target_os = "linux")]
            return tempfile::tempdir().is_ok_and(|scratch| sandbox::Covers::are_possible(scratch.path()));
            #[cfg(not(target_os = "linux"))]
            false
        })
    }

    /// Whether commands in the sandbox may use the network.
    pub fn has_network(&self) -> bool {
        self.network.load(Ordering::Relaxed)
    }

    /// Grants the network, or takes it away, from the next command on.
    pub fn set_network(&self, is_granted: bool) {
        self.network.store(is_granted, Ordering::Relaxed);
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The host's own files that lie in the folder.
    pub(crate) fn private_inside(&self) -> impl Iterator<Item = PathBuf> {
        self.private
            .iter()
            .filter_map(|path| dunce::canonicalize(path).ok())
            .filter(|path| path.starts_with(&self.folder))
    }

    /// Runs the user's own command, with the user's rights, until it ends or `cancel` fires.
    pub async fn run_as_user(
        folder: &Path,
        line: &str,
        show: &(dyn Fn(&str) + Sync),
        cancel: &CancellationToken,
    ) -> Result<Ran> {
        let family = Family::spawn(process::command(line, folder)).map_err(cannot_start)?;
        Ok(process::follow(family, Duration::MAX, OWN_OUTPUT_BYTES, show, cancel).await)
    }

    pub(crate) async fn run(
        &self,
        order: Order<'_>,
        show: &(dyn Fn(&str) + Sync),
        cancel: &CancellationToken,
    ) -> Result<Ran> {
        let mut command = process::command(order.line, &self.folder);
        for (name, value) in std::env::vars_os() {
            if plumbing::secrets::is_secret_variable(&name.to_string_lossy(), &value.to_string_lossy()) {
                command.env_remove(name);
            }
        }
        #[cfg(target_os = "linux")]
        if Self::has_sandbox() {
            let scratch = tempfile::tempdir().map_err(cannot_start)?;
            let family = self.spawn_confined(command, order.guarded, scratch.path()).map_err(cannot_start)?;
            return Ok(process::follow(family, order.timeout, order.output_bytes, show, cancel).await);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = order.guarded;
        let family = Family::spawn(command).map_err(cannot_start)?;
        Ok(process::follow(family, order.timeout, order.output_bytes, show, cancel).await)
    }
}
