//! Confining a program's files, network and processes. python-server and agent-host's commands share it.
//!
//! On Linux it uses bubblewrap, or where that does not work, Landlock. On macOS it uses `sandbox-exec`.
//! This crate is internal to the workspace: its API may change in any release.

mod error;
#[cfg(target_os = "linux")]
mod linux;
mod policy;
#[cfg(any(target_os = "macos", all(unix, test)))]
mod seatbelt;
mod stand_ins;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use error::Error;
use error::Result;
pub use plumbing::scratch::Scratch;
pub use policy::{Launch, Policy};
pub use stand_ins::StandIns;

/// A way of confining programs that works on this machine.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Sandbox {
    /// The program has its own processes, `/proc`, `/tmp` and loopback.
    Bubblewrap {
        /// Where `bwrap` is.
        program: PathBuf,
        /// Whether it can keep the program from making user namespaces, from version 0.8 on.
        bars_nesting: bool,
        /// Whether it can lay a private folder over a shared one, from version 0.10 on.
        has_overlays: bool,
    },
    /// The program has no sockets, and sees no process.
    Landlock {
        /// Whether it gets mounts of its own, which need a user namespace.
        has_mounts: bool,
    },
    /// The program shares the Mac's loopback, but reaches no port that was open when it started.
    Seatbelt,
}

/// The program `name` on the PATH. One in `folder` does not count, since a confined program may have put it there.
pub fn find_program(name: &str, folder: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_trusted = |path: &Path| path.is_absolute() && (!path.starts_with(folder) || folder.parent().is_none());
    let programs = std::env::split_paths(&path).filter(|dir| is_trusted(dir)).map(|dir| dir.join(name));
    programs.filter_map(|program| program.canonicalize().ok()).find(|real| real.is_file() && is_trusted(real))
}

/// Takes the user's files and TCP away from this thread and those that it starts, where Linux has Landlock.
/// It is for a process that works on its standard streams alone.
pub fn confine_self() -> Result<()> {
    #[cfg(target_os = "linux")]
    linux::confine_self()?;
    Ok(())
}

/// Whether a program that does nothing runs in `sandbox`.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn works(sandbox: &Sandbox, scratch: &Scratch) -> bool {
    use std::process::Stdio;
    let [folder, cache] = ["trial", "trial-cache"].map(|name| scratch.path().join(name));
    let is_made = [&folder, &cache].iter().all(|path| std::fs::create_dir_all(path).is_ok());
    let policy = Policy { folder, caches: vec![cache], is_metered: true, ..Policy::default() };
    let launch = Launch { words: ["/bin/sh", "-c", ":"].map(Into::into).into(), variables: Vec::new() };
    let run = |mut command: Command| command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    is_made && sandbox.spawn(&policy, scratch, launch, run).is_ok_and(|status| status.success())
}

#[cfg(target_os = "linux")]
fn find_on_linux(folder: &Path, scratch: &Scratch) -> Result<Sandbox> {
    let versions = |program: PathBuf| {
        let with =
            |(bars_nesting, has_overlays)| Sandbox::Bubblewrap { program: program.clone(), bars_nesting, has_overlays };
        [(true, true), (true, false), (false, false)].map(with)
    };
    let bubblewrap = find_program("bwrap", folder).into_iter().flat_map(versions);
    let mut all = bubblewrap.chain([true, false].map(|has_mounts| Sandbox::Landlock { has_mounts }));
    all.find(|sandbox| works(sandbox, scratch)).ok_or(Error::NoneOnLinux)
}

impl Sandbox {
    /// Tries each way, the best first. `folder` is where its programs will write.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux looks for a program"))]
    pub fn find(folder: &Path) -> Result<Self> {
        #[cfg(target_os = "linux")]
        return find_on_linux(folder, &Scratch::new()?);
        #[cfg(target_os = "macos")]
        return if works(&Self::Seatbelt, &Scratch::new()?) { Ok(Self::Seatbelt) } else { Err(Error::NoneOnMac) };
        #[cfg(not(any(target_os = "linux", target_os = "macos")))]
        Err(Error::Unsupported)
    }

    /// Whether it keeps to [`Policy::closed`], [`Policy::stand_ins`] and [`Policy::read_only`].
    pub fn guards_single_paths(&self) -> bool {
        !matches!(self, Self::Landlock { has_mounts: false })
    }

    /// Whether a program reads a stand-in in place of its file. Otherwise it can read neither.
    pub fn has_stand_ins(&self) -> bool {
        matches!(self, Self::Bubblewrap { .. } | Self::Landlock { has_mounts: true })
    }

    /// Whether what a program writes to [`Policy::caches`] stays in the scratch folder.
    pub fn has_private_caches(&self) -> bool {
        matches!(self, Self::Bubblewrap { has_overlays: true, .. })
    }

    /// Has `spawn` start the confined program. What that writes to its temporary folder lasts as long as `scratch`.
    #[cfg_attr(not(any(target_os = "linux", target_os = "macos")), expect(unused_variables, reason = "there is none"))]
    pub fn spawn<T: Send>(
        &self,
        policy: &Policy,
        scratch: &Scratch,
        launch: Launch,
        spawn: impl FnOnce(Command) -> io::Result<T> + Send,
    ) -> Result<T> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap { program, bars_nesting, has_overlays } => {
                let bubblewrap =
                    linux::Bubblewrap { program, bars_nesting: *bars_nesting, has_overlays: *has_overlays };
                Ok(spawn(bubblewrap.command(policy, scratch, launch)?)?)
            }
            #[cfg(target_os = "linux")]
            Self::Landlock { has_mounts } => linux::spawn_with_landlock(policy, scratch, *has_mounts, launch, spawn),
            #[cfg(target_os = "macos")]
            Self::Seatbelt => Ok(spawn(seatbelt::command(policy, scratch, launch)?)?),
            _ => Err(Error::Unsupported),
        }
    }
}
