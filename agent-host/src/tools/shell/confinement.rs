//! What a command may reach in the sandbox: the folder, the programs that the user has, and their caches.

use std::path::{Path, PathBuf};

use plumbing::family::Family;
use plumbing::home::expand;
use sandbox::{Covers, Policy};
use tokio::process::Command;

use super::Shell;

/// Toolchains, and settings that hold no password.
#[rustfmt::skip]
const READABLE: &[&str] = &[
    "/sbin", "/lib32", "/nix/store", "/snap", "/dev/zero", "/proc/stat", "/proc/loadavg", "/proc/version", "/sys/fs/cgroup",
    "/etc/group", "/etc/gitconfig", "/etc/timezone", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/protocols", "/etc/services",
    "/etc/debian_version", "/etc/lsb-release", "/etc/perl", "/etc/php", "/etc/crypto-policies", "/etc/ca-certificates",
    "~/.gitconfig", "~/.config/git/config", "~/.config/git/ignore", "~/.config/git/attributes", "~/.config/go/env",
    "~/.rustup", "~/.nvm", "~/.volta", "~/.pyenv", "~/.rbenv", "~/.asdf", "~/.sdkman/candidates", "~/.dotnet",
    "~/.local/lib", "~/.local/pipx", "~/.local/share/pipx", "~/.local/share/uv/python", "~/.local/share/uv/tools",
    "~/.local/share/mise", "~/.local/share/virtualenvs", "~/.cache/pypoetry/virtualenvs",
];
/// Folders in /etc with a version in their name.
const VERSIONED: [&str; 2] = ["java", "python"];
#[rustfmt::skip]
const CACHES: &[&str] = &[
    "~/.npm/_cacache", "~/.npm/_logs", "~/.local/share/pnpm/store", "~/.bun/install/cache", "~/go/pkg/mod", "~/.m2/repository",
    "~/.gradle/caches", "~/.nuget/packages", "~/.ccache", "~/.cache/ccache", "~/.cache/sccache", "~/.cache/go-build", "~/.cache/pip",
    "~/.cache/uv", "~/.cache/yarn", "~/.cache/pnpm", "~/.cache/deno", "~/.cache/zig",
];
const CARGO_CACHES: [&str; 5] = ["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"];
const TOOLCHAIN_VARIABLES: [&str; 6] =
    ["CONDA_PREFIX", "GOROOT", "JAVA_HOME", "PYENV_ROOT", "RUSTUP_HOME", "VIRTUAL_ENV"];
/// Beside a folder of programs, these hold what the programs need.
const BESIDE_PROGRAMS: [&str; 6] = ["include", "lib", "lib64", "libexec", "pyvenv.cfg", "x86_64-conda-linux-gnu"];

fn toolchains() -> Vec<PathBuf> {
    let mut paths: Vec<_> = READABLE.iter().map(expand).collect();
    paths.extend(TOOLCHAIN_VARIABLES.iter().filter_map(std::env::var_os).map(PathBuf::from));
    let settings = Path::new("/etc").read_dir().into_iter().flatten().flatten();
    let is_versioned = |name: &str| VERSIONED.iter().any(|start| name.starts_with(start));
    paths.extend(settings.filter(|entry| is_versioned(&entry.file_name().to_string_lossy())).map(|entry| entry.path()));
    for programs in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        paths.extend(
            BESIDE_PROGRAMS.iter().filter(|_| programs.ends_with("bin")).map(|name| programs.with_file_name(name)),
        );
        paths.push(programs);
    }
    // Whatever a variable says, the home folder as a whole is no toolchain.
    let home = expand("~");
    paths.retain(|path| path.is_absolute() && !home.starts_with(path));
    paths
}

impl Shell {
    /// `scratch` must last as long as the command.
    pub(super) fn spawn_confined(
        &self,
        mut command: Command,
        guarded: &[PathBuf],
        scratch: &Path,
    ) -> Result<Family, sandbox::Error> {
        let temporary = scratch.join("tmp");
        std::fs::create_dir(&temporary)?;
        command.env("TMPDIR", &temporary);
        let shared_memory = scratch.join("shm");
        std::fs::create_dir(&shared_memory)?;
        let cargo = std::env::var_os("CARGO_HOME").map_or_else(|| expand("~/.cargo"), PathBuf::from);
        let mut readable = toolchains();
        readable.extend(["config.toml", "config"].map(|name| cargo.join(name)));
        readable.extend(self.readable.iter().cloned());
        let caches = CACHES.iter().map(expand).chain(CARGO_CACHES.map(|name| cargo.join(name)));
        let writable: Vec<_> = caches
            .chain([self.folder.clone(), temporary, shared_memory.clone()])
            .flat_map(std::fs::canonicalize)
            .collect();
        let policy = Policy { readable, writable, network: self.has_network(), is_metered: false };
        let covers = self
            .has_own_mounts()
            .then(|| Covers::new(guarded, scratch)?.with_shared_memory(&shared_memory))
            .transpose()?;
        sandbox::confine(command.as_std_mut(), policy.prepare()?, covers);
        let runtime = tokio::runtime::Handle::current();
        sandbox::start(policy.writable, move || {
            let _entered = runtime.enter();
            Family::spawn(command)
        })
    }
}
