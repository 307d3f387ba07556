//! Staging the creation, copy or deletion of files and folders.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::Changer;
use super::staged::Staged;
use super::tree::{CREATED_BYTES, MOVED_BYTES, Tree, below};
use crate::confinement::Place;
use crate::error::{Error, Result, refuse};
use crate::journal::record::{Action, Entry};
use crate::os::{self, Kind};

fn size(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| entry.size).sum()
}

pub(crate) fn check_vacant(place: &Place) -> Result<()> {
    if place.meta.is_some() {
        return Err(Error::Exists(format!(
            "{} already exists, and is never overwritten. Give another name.",
            place.path.display()
        )));
    }
    Ok(())
}

pub(super) fn check_pair(source: &Place, destination: &Place) -> Result<()> {
    source.existing()?;
    if source.path == destination.path {
        refuse!("{} is both the source and the destination, so nothing was changed.", source.path.display());
    }
    // Models write this as they would for `cp`, and must not be told to delete the folder.
    if destination.kind() == Some(Kind::Folder) && destination.name != source.name {
        let folder = destination.path.display();
        let inside = destination.path.join(&source.name);
        return Err(Error::Exists(format!(
            "{folder} already exists, as a directory. To put it inside, call again with destination {inside:?}."
        )));
    }
    check_vacant(destination)?;
    if destination.path.starts_with(&source.path) {
        refuse!("{} cannot be put inside itself.", source.path.display());
    }
    Ok(())
}

impl Changer<'_> {
    /// Refuses a tree that has, or would have at `top`, an entry that the server may not touch. An unreadable folder might.
    pub(super) fn check_all_visible(&self, top: &Path, entries: &[Entry]) -> Result<()> {
        self.check_paths(top, entries, |entry| entry.kind == Kind::Folder && entry.attributes.is_none())
    }

    fn check_paths(&self, top: &Path, entries: &[Entry], is_unknown: fn(&Entry) -> bool) -> Result<()> {
        let hidden = |entry: &Entry| is_unknown(entry) || !self.scope.confinement.may_write(&below(top, &entry.path));
        if self.scope.confinement.hides_anything() && entries.iter().any(hidden) {
            return Err(Error::Denied(format!(
                "this would touch files in {} that the server's settings hide.",
                top.display()
            )));
        }
        Ok(())
    }

    pub fn make_folder(&mut self, mut place: Place) -> Result<()> {
        // The change is the topmost new folder, with the others inside it.
        let mut names = std::mem::take(&mut place.missing);
        names.push(place.name.clone());
        place.name = names.remove(0);
        place.path = place.path.ancestors().nth(names.len()).unwrap_or(&place.path).to_owned();
        let folder = |depth| {
            let path = names[..depth].iter().collect();
            Entry { path, kind: Kind::Folder, size: 0, modified: None, target: PathBuf::new(), attributes: None }
        };
        self.create(place, &(0..=names.len()).map(folder).collect::<Vec<_>>(), |_, _| Ok(()))
    }

    /// Builds `entries` under a temporary name.
    pub fn create(
        &mut self,
        mut place: Place,
        entries: &[Entry],
        content: impl FnMut(&Entry, &mut File) -> Result<()>,
    ) -> Result<()> {
        check_vacant(&place)?;
        self.check_paths(&place.path, entries, |_| false)?;
        let mut step = self.open_step(&mut place, Action::Create { fingerprint: String::new(), kept: None })?;
        let name = self.slot.draft_name(&step);
        let mut draft = Tree::beside(&place, &name, self.scope.task);
        let fingerprint = draft.build(entries, content, CREATED_BYTES, &mut self.flush)?;
        step.action = Action::Create { fingerprint, kept: None };
        self.close_step(step, Staged::Draft);
        Ok(())
    }

    /// Brings back what lies at `kept` in the journal.
    pub(super) fn restore(&mut self, mut place: Place, kept: &Path) -> Result<()> {
        check_vacant(&place)?;
        let source = Place::ambient(kept)?;
        let mut tree = Tree::at(&source, self.scope.task);
        let entries = tree.scan()?;
        self.check_all_visible(&place.path, &entries)?;
        let fingerprint = tree.fingerprint(&entries, MOVED_BYTES)?;
        let kept = kept.strip_prefix(&self.scope.journal.folder).ok().map(Path::to_owned);
        let step = self.open_step(&mut place, Action::Create { fingerprint, kept })?;
        self.close_step(step, Staged::Tree(entries));
        Ok(())
    }

    pub fn copy(&mut self, source: &Place, destination: Place) -> Result<()> {
        check_pair(source, &destination)?;
        let confinement = self.scope.confinement;
        let mut tree = Tree::at(source, self.scope.task);
        let mut entries = tree.scan()?;
        if confinement.hides_anything() {
            entries.retain(|entry| {
                !below(&source.path, &entry.path).ancestors().any(|path| confinement.hides_entry(path))
            });
        }
        tree.check_copyable(&entries)?;
        for attributes in entries.iter_mut().filter_map(|entry| entry.attributes.as_mut()) {
            // A copy belongs to whoever makes it, so it must not run as its owner.
            attributes.owner = None;
            attributes.mode = attributes.mode.map(|mode| mode & 0o777);
        }
        self.create(destination, &entries, |entry, file| tree.copy_content(entry, file))
    }

    pub fn delete(&mut self, mut place: Place) -> Result<()> {
        self.scope.confinement.check_removable(&place.path)?;
        let mut tree = Tree::at(&place, self.scope.task);
        let entries = tree.scan()?;
        self.check_all_visible(&place.path, &entries)?;
        tree.check_local(&entries)?;
        tree.check_emptiable(&entries)?;
        drop(tree);
        let bytes = size(&entries);
        self.reserve(bytes, if os::share_a_disk(&place.path, &self.slot.folder) { 0 } else { bytes })?;
        let step = self.open_step(&mut place, Action::Delete)?;
        self.close_step(step, Staged::Tree(entries));
        Ok(())
    }
}
