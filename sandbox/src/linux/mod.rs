//! Linux: bubblewrap, and Landlock for where that is missing or may not make namespaces.

mod attributes;
mod bubblewrap;
mod guards;
mod landlock;
mod mounts;
mod reads;
mod seccomp;

pub(crate) use bubblewrap::Bubblewrap;
pub(crate) use landlock::{confine_self, spawn as spawn_with_landlock};
pub(crate) use reads::Reads;
