//! The real `fs-server` binary, driven over stdio.
#![allow(clippy::unwrap_used)]

mod archives;
mod batches;
mod changes;
mod confinement;
mod crashes;
mod edits;
mod extension;
mod file_table;
mod harness;
mod install;
mod jobs;
mod journal;
mod new_files;
mod plain;
mod properties;
mod protocol;
mod reading;
#[cfg(windows)]
mod windows;
