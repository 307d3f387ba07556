//! The real `fs-server` binary, driven over stdio.
#![allow(clippy::unwrap_used)]

mod changes;
mod confinement;
mod crashes;
mod edits;
mod harness;
mod install;
mod jobs;
mod journal;
mod properties;
mod protocol;
mod reading;
#[cfg(windows)]
mod windows;
