//! Why a program cannot be confined.

use std::io;

/// Why a program cannot be confined.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Error {
    #[error("it needs bubblewrap and user namespaces, or else Landlock, from Linux 6.2 on")]
    NoneOnLinux,
    #[error("sandbox-exec does not work here")]
    NoneOnMac,
    #[error("the folder has more secrets, hidden files and repositories than the sandbox can guard, about 2,900")]
    TooManyPaths,
    #[error("there is none for this system")]
    Unsupported,
    #[cfg(target_os = "linux")]
    #[error("Landlock failed: {0}")]
    Landlock(#[from] landlock::RulesetError),
    #[cfg(target_os = "linux")]
    #[error("seccomp failed: {0}")]
    Seccomp(#[from] seccompiler::Error),
    #[cfg(target_os = "linux")]
    #[error("seccomp cannot take the filter: {0}")]
    Filter(#[from] seccompiler::BackendError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
