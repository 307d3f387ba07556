//! Linux: bubblewrap, and Landlock for where that is missing or may not make namespaces.

mod attributes;
mod bubblewrap;
mod guards;
mod landlock;
mod mounts;
mod reads;
mod seccomp;

use std::path::Path;

pub(crate) use bubblewrap::Bubblewrap;
pub(crate) use landlock::{confine_self, spawn as spawn_with_landlock};
pub(crate) use reads::Reads;

use crate::{Error, Result, Sandbox, Scratch};

pub(crate) fn find(folder: &Path, scratch: &Scratch) -> Result<Sandbox> {
    let versions = |program: std::path::PathBuf| {
        let with =
            |(bars_nesting, has_overlays)| Sandbox::Bubblewrap { program: program.clone(), bars_nesting, has_overlays };
        [(true, true), (true, false), (false, false)].map(with)
    };
    let bubblewrap = crate::find_program("bwrap", folder).into_iter().flat_map(versions);
    let mut all = bubblewrap.chain([true, false].map(|has_mounts| Sandbox::Landlock { has_mounts }));
    all.find(|sandbox| crate::works(sandbox, scratch)).ok_or(Error::NoneOnLinux)
}
