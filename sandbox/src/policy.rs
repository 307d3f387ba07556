//! What a program may reach.

use std::path::{Path, PathBuf};

/// The system's programs, libraries and settings.
#[cfg(not(target_os = "macos"))]
pub(crate) const SYSTEM: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/snap", "/nix/store", "/gnu/store"];
#[cfg(target_os = "macos")]
pub(crate) const SYSTEM: &[&str] = MAC_SYSTEM;
/// Users' data lies below `/System/Volumes`, so `/System` is not given whole.
#[cfg(any(target_os = "macos", all(unix, test)))]
#[rustfmt::skip]
pub(crate) const MAC_SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/opt", "/nix/store", "/Applications", "/Library", "/System/Cryptexes", "/System/Library", "/System/iOSSupport",
    "/System/Volumes/Preboot/Cryptexes", "/private/etc", "/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select",
];

/// What a program may reach, besides the system's own files. A path that does not exist is passed over.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The real path at which it starts, and in which it may write.
    pub folder: PathBuf,
    /// The real paths of further folders in which it may write.
    pub writable: Vec<PathBuf>,
    /// What it may read and run.
    pub readable: Vec<PathBuf>,
    /// The folders that it shares with the user's own builds, and needs to write.
    pub caches: Vec<PathBuf>,
    /// Where it gets an empty folder of its own, if the sandbox can give it one.
    pub replaced: Vec<PathBuf>,
    /// What it may not change, although it lies in a writable folder.
    pub read_only: Vec<PathBuf>,
    /// The writable folders that it may not move or replace.
    pub pinned: Vec<PathBuf>,
    /// What it may neither read nor change.
    pub closed: Vec<PathBuf>,
    /// Files that it may not read, each with what it reads in its place.
    pub stand_ins: Vec<(PathBuf, PathBuf)>,
    /// Whether it may use the network, this machine's loopback included.
    pub network: bool,
    /// Whether it may take only memory that can be counted, and make no process that cannot be found.
    pub is_metered: bool,
}

impl Policy {
    /// Its folder, and the other writable ones.
    pub(crate) fn all_writable(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.folder].into_iter().chain(&self.writable)
    }

    /// Each readable path that exists, with its real one. A link that the program could have made opens nothing up.
    pub(crate) fn real_readable(&self) -> impl Iterator<Item = (&Path, PathBuf)> {
        let home = plumbing::home::expand("~").canonicalize().unwrap_or_default();
        let is_fixed = |path: &&PathBuf| path.is_absolute() && !self.all_writable().any(|own| path.starts_with(own));
        let real = self.readable.iter().filter(is_fixed).filter_map(|path| Some((&**path, path.canonicalize().ok()?)));
        // Whatever a variable says, the home folder as a whole is no toolchain.
        real.filter(move |(_, real)| !home.starts_with(real))
    }

    /// Whether the program finds at `path` what the user would.
    pub fn shows(&self, path: &Path) -> bool {
        let is_below = |top: &Path| path.starts_with(top);
        SYSTEM.iter().chain(&["/dev", "/proc"]).any(|top| is_below(top.as_ref()))
            || self.all_writable().chain(&self.caches).any(|top| is_below(top))
            || self.real_readable().any(|(given, real)| is_below(given) || is_below(&real))
    }
}

/// Makes the folder `name` in `scratch`, if it is not there yet.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub(crate) fn folder_in(scratch: &crate::Scratch, name: impl AsRef<Path>) -> std::io::Result<PathBuf> {
    let path = scratch.path().join(name);
    std::fs::create_dir_all(&path).map(|()| path)
}

/// The variables that lead programs to `temporary`. Java and clang do not go by `TMPDIR`.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub(crate) fn set_temporary(command: &mut std::process::Command, temporary: &Path) {
    let given = command.get_envs().find(|(name, _)| *name == "JAVA_TOOL_OPTIONS").and_then(|(_, value)| value);
    let mut options = given.unwrap_or_default().to_owned();
    options.push(format!(" -XX:-UsePerfData -Djava.io.tmpdir=\"{}\"", temporary.display()));
    command.env("TMPDIR", temporary).env("JAVA_TOOL_OPTIONS", options);
    command.env("CLANG_MODULE_CACHE_PATH", temporary.join("clang-modules"));
}

/// A program to run.
pub struct Launch {
    /// The program and its arguments.
    pub words: Vec<std::ffi::OsString>,
    /// All of its environment. The sandbox adds its temporary folder.
    pub variables: Vec<(std::ffi::OsString, std::ffi::OsString)>,
}
