//! Running a command line in a folder.

mod confinement;
mod credentials;
mod git;
mod hindrance;
mod process;
mod toolchains;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) use confinement::Access;
use confinement::{Confinement, Situation};
use fs_server::watch::Baseline;
pub(crate) use hindrance::Hindrance;
use mcp_core::ToolGlob;
use plumbing::family::Family;
pub use process::{Ending, Ran};
use sandbox::{Launch, Sandbox, Scratch};
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// What is kept of the output of the user's own command.
const OWN_OUTPUT_BYTES: usize = 8000;

/// Where an agent's commands run. On Linux and macOS they run in a sandbox. A clone is the same shell.
#[derive(Clone)]
pub struct Shell {
    folder: PathBuf,
    shared: Arc<Shared>,
    /// What a command may read outside the folder, besides programs.
    pub(crate) readable: Vec<PathBuf>,
    /// The host's own files, which a command may not reach even inside the folder.
    pub(crate) private: Vec<PathBuf>,
    /// The variables that the user passes on, besides the usual ones.
    pub(crate) variables: Vec<ToolGlob>,
}

#[derive(Default)]
struct Shared {
    network: AtomicBool,
    sandbox: OnceLock<Result<Sandbox, String>>,
    /// It holds the commands' `/tmp`, which lasts from one to the next.
    scratch: tokio::sync::OnceCell<Scratch>,
}

/// A command of the model's.
pub(crate) struct Order<'a> {
    pub line: &'a str,
    pub timeout: Duration,
    pub output_bytes: usize,
    pub access: Access,
    /// What is to be guarded in the folder, if that could be looked at.
    pub baseline: Option<&'a Baseline>,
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
            shared: Arc::default(),
            readable: Vec::new(),
            private: Vec::new(),
            variables: Vec::new(),
        })
    }

    /// Whether this machine can confine a command. If not, a command has all of the user's rights.
    pub fn has_sandbox() -> bool {
        std::env::current_dir().is_ok_and(|here| Sandbox::find(&here).is_ok())
    }

    /// The error says why there is none.
    pub(crate) fn sandbox(&self) -> Result<&Sandbox, &str> {
        let find = || Sandbox::find(&self.folder).map_err(|error| error.to_string());
        self.shared.sandbox.get_or_init(find).as_ref().map_err(String::as_str)
    }

    /// How its commands are confined, in a few words.
    pub fn confinement(&self) -> String {
        let network = if self.has_network() { "with the network" } else { "with no network" };
        match self.sandbox() {
            Err(why) => format!("with no sandbox: {why}"),
            Ok(Sandbox::Landlock { .. }) => {
                format!("in the basic sandbox, {network}. Many test runners need the full one, which needs bubblewrap")
            }
            Ok(_) => format!("in the sandbox, {network}"),
        }
    }

    /// Whether commands in the sandbox may use the network.
    pub fn has_network(&self) -> bool {
        self.shared.network.load(Ordering::Relaxed)
    }

    /// Grants the network, or takes it away, from the next command on.
    pub fn set_network(&self, is_granted: bool) {
        self.shared.network.store(is_granted, Ordering::Relaxed);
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

    /// Whether a command in the sandbox can write to a cache that the user's own builds read.
    pub(crate) fn shares_caches(&self) -> bool {
        self.sandbox().is_ok_and(|sandbox| !sandbox.has_private_caches())
            && toolchains::caches().iter().any(|cache| cache.is_dir())
    }

    /// Runs the user's own command, with the user's rights, until it ends or `cancel` fires.
    pub async fn run_as_user(
        folder: &Path,
        line: &str,
        show: &(dyn Fn(&str) + Sync),
        cancel: &CancellationToken,
    ) -> Result<Ran> {
        let family = process::start(process::unconfined(line, folder)).map_err(cannot_start)?;
        Ok(process::follow(family, Duration::MAX, OWN_OUTPUT_BYTES, show, cancel).await)
    }

    pub(crate) async fn run(
        &self,
        Order { line, timeout, output_bytes, access, baseline }: Order<'_>,
        show: &(dyn Fn(&str) + Sync),
        cancel: &CancellationToken,
    ) -> Result<(Ran, Vec<Hindrance>)> {
        let follow = async |family: Family| process::follow(family, timeout, output_bytes, show, cancel).await;
        let mut variables = variables::for_command(&self.variables, access == Access::Outside);
        let Some(sandbox) = self.sandbox().ok().filter(|_| access != Access::Outside) else {
            let mut command = process::unconfined(line, &self.folder);
            command.env_clear().envs(variables);
            return Ok((follow(process::start(command).map_err(cannot_start)?).await, Vec::new()));
        };
        let scratch = self.shared.scratch.get_or_try_init(async || Scratch::new()).await.map_err(cannot_start)?;
        let private: Vec<_> = self.private_inside().collect();
        let situation = Situation {
            folder: &self.folder,
            readable: &self.readable,
            private: &private,
            has_network: self.has_network(),
            sandbox,
            scratch,
            baseline,
            access,
            variables: &variables,
        };
        let Confinement { policy, stand_ins, git_template } =
            Confinement::new(&situation).await.map_err(cannot_start)?;
        let runtime = tokio::runtime::Handle::current();
        let start = move |command| {
            let _entered = runtime.enter();
            process::start(command)
        };
        variables.extend(git_template.map(|template| ("GIT_TEMPLATE_DIR".into(), template.into())));
        let launch = Launch { words: process::words(line), variables };
        let ran = follow(sandbox.spawn(&policy, scratch, launch, start).map_err(cannot_start)?).await;
        let hindrances = hindrance::find(line, &ran, &policy, sandbox, stand_ins.read());
        Ok((ran, hindrances))
    }
}
