//! Creating, copying, moving and deleting files and folders.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::Changer;
use super::tree::{CREATED_BYTES, MOVED_BYTES, Tree, below};
use crate::error::{At, Error, Result, refuse};
use crate::journal::Slot;
use crate::journal::record::{Action, Entry};
use crate::os::{self, Kind};
use crate::sandbox::Place;
use crate::task::Task;

fn size(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| entry.size).sum()
}

fn check_vacant(place: &Place) -> Result<()> {
    if place.meta.is_some() {
        refuse!(
            "{} already exists, and is never overwritten. Give a new name, or delete it first.",
            place.path.display()
        );
    }
    Ok(())
}

fn check_pair(source: &Place, destination: &Place) -> Result<()> {
    source.existing()?;
    // Models write this as they would for `cp`, and must not be told to delete the folder.
    if destination.kind() == Some(Kind::Folder) && destination.name != source.name {
        let (folder, inside) = (destination.path.display(), destination.path.join(&source.name));
        refuse!("{folder} already exists, as a directory. To put it inside, call again with destination {inside:?}.");
    }
    check_vacant(destination)?;
    if destination.path.starts_with(&source.path) {
        refuse!("{} cannot be put inside itself.", source.path.display());
    }
    Ok(())
}

impl Changer<'_> {
    /// Refuses a tree that has, or would have at `top`, an entry that the server may not touch.
    fn check_all_visible(&self, top: &Path, entries: &[Entry]) -> Result<()> {
        let unknown = |entry: &Entry| entry.kind == Kind::Folder && entry.attributes.is_none();
        let hidden = |entry: &Entry| unknown(entry) || !self.sandbox.may_write(&below(top, &entry.path));
        if self.sandbox.hides_anything() && entries.iter().any(hidden) {
            return Err(Error::Denied(format!(
                "this would touch files in {} that the server's settings hide.",
                top.display()
            )));
        }
        Ok(())
    }

    pub fn make_folder(&self, mut place: Place) -> Result<String> {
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

    /// Builds `entries` under a temporary name, and renames them into place.
    pub(super) fn create(
        &self,
        mut place: Place,
        entries: &[Entry],
        content: impl FnMut(&Entry, &mut File) -> Result<()>,
    ) -> Result<String> {
        check_vacant(&place)?;
        self.check_all_visible(&place.path, entries)?;
        let mut record = self.record(&place, Action::Create { fingerprint: String::new() });
        self.run(|slot| {
            slot.save(&record)?;
            place.make_parents()?;
            let name = slot.temporary_name();
            let mut draft = Tree::beside(&place, &name, self.task);
            draft.build(entries, content)?;
            record.action = Action::Create { fingerprint: draft.current_fingerprint(CREATED_BYTES)? };
            drop(draft);
            slot.save(&record)?;
            os::rename_new(&place.dir, &name, &place.dir, &place.name).at(&place.path)?;
            place.sync_folder();
            Ok(())
        })
    }

    pub fn copy(&self, source: &Place, destination: Place) -> Result<String> {
        check_pair(source, &destination)?;
        let mut tree = Tree::at(source, self.task);
        let mut entries = tree.scan()?;
        if self.sandbox.hides_anything() {
            entries.retain(|entry| {
                !below(&source.path, &entry.path).ancestors().any(|path| self.sandbox.hides_entry(path))
            });
        }
        tree.check_copyable(&entries)?;
        self.check_fits(&source.path, size(&entries))?;
        for attributes in entries.iter_mut().filter_map(|entry| entry.attributes.as_mut()) {
            // A copy belongs to whoever makes it, so it must not run as its owner.
            (attributes.owner, attributes.mode) = (None, attributes.mode.map(|mode| mode & 0o777));
        }
        self.create(destination, &entries, |entry, file| tree.copy_content(entry, file))
    }

    pub fn delete(&self, place: &Place) -> Result<String> {
        self.sandbox.check_removable(&place.path)?;
        let mut tree = Tree::at(place, self.task);
        let entries = tree.scan()?;
        self.check_all_visible(&place.path, &entries)?;
        tree.check_copyable(&entries)?;
        tree.check_emptiable(&entries)?;
        self.check_fits(&place.path, size(&entries))?;
        self.run(|slot| {
            let mut files = entries.iter().filter(|entry| entry.kind == Kind::File);
            slot.store("before", |copy| files.try_for_each(|entry| tree.copy_content(entry, copy)))?;
            drop(tree);
            slot.store_json("entries.json", &entries)?;
            slot.save(&self.record(place, Action::Delete))?;
            self.retire(place, &entries, slot)
        })
    }

    /// Removes a tree of which a copy exists, unless it has changed since `entries` were listed.
    fn retire(&self, place: &Place, entries: &[Entry], slot: &Slot) -> Result<()> {
        if Tree::at(place, self.task).scan()? != entries {
            return Err(Error::Contended(place.path.clone()));
        }
        let name = slot.temporary_name();
        os::rename_new(&place.dir, &place.name, &place.dir, &name).at(&place.path)?;
        place.sync_folder();
        Tree::beside(place, &name, &Task::default()).remove().map_err(|error| {
            let (path, left) = (place.path.display(), place.path.with_file_name(&name));
            Error::Refused(format!(
                "{path} is gone, and undo_change brings it back. But a part could not be removed, and stays in {}: {error}",
                left.display()
            ))
        })
    }

    pub fn rename(&self, source: &Place, mut destination: Place) -> Result<String> {
        self.sandbox.check_removable(&source.path)?;
        // Where the file system ignores case, a change of case finds the file itself at the destination.
        let lower = |place: &Place| place.path.to_string_lossy().to_lowercase();
        let identity = |place: &Place| {
            place.meta.as_ref().filter(|meta| meta.is_dir() || os::link_count(meta) == 1).map(os::identity)
        };
        let recased = source.name != destination.name
            && lower(source) == lower(&destination)
            && identity(source).is_some()
            && identity(source) == identity(&destination);
        if !recased {
            check_pair(source, &destination)?;
        }
        let mut tree = Tree::at(source, self.task);
        let entries = tree.scan()?;
        self.check_all_visible(&source.path, &entries)?;
        self.check_all_visible(&destination.path, &entries)?;
        let fingerprint = tree.fingerprint(&entries, MOVED_BYTES)?;
        drop(tree);
        let action = |copied| Action::Move { from: source.path.clone(), fingerprint: fingerprint.clone(), copied };
        let mut record = self.record(&destination, action(false));
        self.run(|slot| {
            slot.save(&record)?;
            destination.make_parents()?;
            let Place { dir, name, path, .. } = &destination;
            let renamed = if recased {
                source.dir.rename(&source.name, dir, name)
            } else {
                os::rename_new(&source.dir, &source.name, dir, name)
            };
            match renamed {
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
                renamed => return renamed.inspect(|()| destination.sync_folder()).at(path),
            }
            let mut tree = Tree::at(source, self.task);
            tree.check_copyable(&entries)?;
            tree.check_emptiable(&entries)?;
            record.action = action(true);
            slot.save(&record)?;
            let draft = slot.temporary_name();
            Tree::beside(&destination, &draft, self.task)
                .build(&entries, |entry, file| tree.copy_content(entry, file))?;
            drop(tree);
            os::rename_new(dir, &draft, dir, name).at(path)?;
            destination.sync_folder();
            self.retire(source, &entries, slot)
        })
    }
}
