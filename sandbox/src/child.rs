//! Confining a command between its fork and its start.
#![expect(unsafe_code, reason = "code that runs after a fork")]

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::{Covers, Prepared};

/// Makes `command` start confined. Spawn it inside [`start`](crate::start).
pub fn confine(command: &mut Command, prepared: Prepared, covers: Option<Covers>) {
    // SAFETY: both only make system calls, with what was made before the fork.
    unsafe { command.pre_exec(move || covers.iter().try_for_each(Covers::lay).and_then(|()| prepared.enter())) };
}
