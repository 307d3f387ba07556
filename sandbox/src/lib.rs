//! Confining a program's files, sockets and signals. python-server and agent-host's commands share it.
//!
//! This crate is internal to the workspace: its API may change in any release. On other systems than Linux it is empty.
#![cfg(target_os = "linux")]

mod attributes;
mod child;
mod confine;
mod cover;

pub use attributes::start;
pub use child::confine;
pub use confine::{Policy, Prepared, check};
pub use cover::Covers;

/// Why a program cannot be confined.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Error {
    #[error("it needs Landlock, from Linux 6.2 on")]
    NoLandlock,
    #[error("Landlock failed: {0}")]
    Landlock(#[from] landlock::RulesetError),
    #[error("seccomp failed: {0}")]
    Seccomp(#[from] seccompiler::Error),
    #[error("seccomp cannot take the filter: {0}")]
    Filter(#[from] seccompiler::BackendError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

type Result<T> = std::result::Result<T, Error>;
