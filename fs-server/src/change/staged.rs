//! What staging a step and applying it both need.

use cap_std::fs::Metadata;

use crate::confinement::Place;
use crate::error::{Error, Result};
use crate::journal::record::Entry;
use crate::os;
use std::io;

/// What tells that another program has written to a file.
#[derive(PartialEq)]
pub(super) struct Stamp(Option<(u64, u64)>, u64, Option<i64>);

impl Stamp {
    pub fn of(meta: &Metadata) -> Self {
        Self(os::identity(meta), meta.len(), os::modified(meta))
    }

    pub(super) fn check(&self, place: &Place) -> Result<()> {
        let is_same = place.dir.symlink_metadata(&place.name).is_ok_and(|meta| Self::of(&meta) == *self);
        if is_same { Ok(()) } else { Err(Error::Contended(place.path.clone())) }
    }
}

pub(super) enum Staged {
    /// A draft takes a name that is free.
    Draft,
    /// A draft takes the place of a file.
    Replacement(Stamp),
    InPlace(Stamp),
    Append,
    /// These entries move: to another path, into the journal, or out of it.
    Tree(Vec<Entry>),
}

pub(super) fn rename(from: &Place, to: &Place) -> io::Result<()> {
    if is_recased(from, to) {
        return from.dir.rename(&from.name, &to.dir, &to.name);
    }
    os::rename_new(&from.dir, &from.name, &to.dir, &to.name)
}

/// Where the file system ignores case, a change of case finds the file itself at the destination.
pub(super) fn is_recased(source: &Place, destination: &Place) -> bool {
    let listed = |place: &Place| {
        let listed = os::listed_name(&place.path, &place.path.symlink_metadata().ok()?);
        Some(listed.map_or(place.path.clone(), |name| place.path.with_file_name(name)))
    };
    source.name != destination.name && destination.meta.is_some() && listed(source) == listed(destination)
}
