//! Carrying out a staged step. Nothing of the user's is destroyed here: it is renamed into the journal, or aside.

use std::io::{self, Seek};
use std::path::Path;

use super::Changer;
use super::in_place::overwrite;
use super::staged::rename;
use super::staged::{Staged, Stamp};
use super::tree::{MOVED_BYTES, Tree};
use crate::confinement::Place;
use crate::error::{At, Error, Result};
use crate::journal::Part;
use crate::journal::record::{Action, Entry, Step};
use crate::os::{self, Access};
use crate::task::Task;

fn crosses_disks(outcome: &io::Result<()>) -> bool {
    outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::CrossesDevices)
}

impl Changer<'_> {
    /// Sets one source of each circle of moves aside, so that its name is free.
    pub(super) fn open_circles(&mut self) -> Result<()> {
        for (step, from) in self.record.steps.iter().filter_map(|step| Some((step, step.circle_source()?))) {
            let Place { dir, name, .. } = self.scope.confinement.exact(from)?;
            os::rename_new(&dir, &name, &dir, &self.slot.aside_name(step)).at(from)?;
        }
        Ok(())
    }

    pub(super) fn apply(&mut self, index: usize, staged: Staged) -> Result<()> {
        let step = self.record.steps[index].clone();
        let place = self.scope.confinement.exact(&step.path)?;
        let Place { dir, name, path, .. } = &place;
        let draft = self.slot.draft_name(&step);
        match staged {
            Staged::Draft => os::rename_new(dir, &draft, dir, name).at(path)?,
            Staged::Replacement(stamp) => {
                stamp.check(&place)?;
                match dir.rename(&draft, dir, name) {
                    Err(error) if os::is_pinned(&error) => {
                        let mut new = os::open(dir, &draft, Access::Read).at(path)?;
                        self.prepare_in_place(&step, &place.file(Access::Read)?.0, &mut new)?;
                        dir.remove_file(&draft).and_then(|()| self.flush.finish()).at(path)?;
                        self.slot.sync();
                        self.write_in_place(&step, &place, &stamp)?;
                    }
                    renamed => renamed.at(path)?,
                }
            }
            Staged::InPlace(stamp) => self.write_in_place(&step, &place, &stamp)?,
            Staged::Append => self.extend(index, &place)?,
            Staged::Tree(entries) => match &step.action {
                Action::Move { from, .. } => self.shift(&step, from, &place, &entries)?,
                Action::Create { kept: Some(kept), .. } => {
                    let source = Place::ambient(&self.scope.journal.folder.join(kept))?;
                    match rename(&source, &place) {
                        renamed if crosses_disks(&renamed) => self.copy_into_place(&step, &source, &place, &entries)?,
                        renamed => renamed.at(path)?,
                    }
                }
                _ => self.remove(&step, &place, &entries)?,
            },
        }
        self.flush.add_folder(dir);
        Ok(())
    }

    /// The step gives way, and so is not among those to take back.
    fn give_way(&mut self, error: Error) -> Error {
        self.reached -= 1;
        error
    }

    fn write_in_place(&mut self, step: &Step, place: &Place, stamp: &Stamp) -> Result<()> {
        let Action::Write { offset, .. } = step.action else { return Ok(()) };
        let new = self.slot.open(step, Part::After)?;
        let (file, _) = place.file(Access::Update)?;
        stamp.check(place).map_err(|error| self.give_way(error))?;
        overwrite(&file, offset, new).at(&place.path)
    }

    fn extend(&mut self, index: usize, place: &Place) -> Result<()> {
        let path = &place.path;
        // In one write, so that another writer's lines cannot come between its parts.
        let content = std::fs::read(self.slot.part(&self.record.steps[index], Part::After)).at(path)?;
        let (mut file, _) = place.file(Access::Append)?;
        io::Write::write_all(&mut file, &content).and_then(|()| file.sync_all()).at(path)?;
        // The log's writer may have come first.
        let start = file.stream_position().at(path)?.saturating_sub(content.len() as u64);
        if let Action::Write { offset, .. } = &mut self.record.steps[index].action
            && start > *offset
        {
            *offset = start;
            self.slot.save(&self.record)?;
        }
        Ok(())
    }

    fn remove(&mut self, step: &Step, place: &Place, entries: &[Entry]) -> Result<()> {
        if rename(place, &Place::ambient(&self.slot.part(step, Part::Kept))?).is_ok() {
            return Ok(());
        }
        // The journal is on another disk, or the folder is read-only and so cannot get a new parent.
        let mut tree = Tree::at(place, self.scope.task);
        tree.check_copyable(entries)?;
        let mut files = entries.iter().filter(|entry| entry.kind == os::Kind::File);
        self.keep(step, Part::Before, |copy| files.try_for_each(|entry| tree.copy_content(entry, copy)))?;
        let listing = self.slot.store_json(&self.slot.part(step, Part::Entries), &entries)?;
        self.flush.add(&listing).at(&self.slot.folder)?;
        drop(tree);
        self.set_aside(step, place, entries)
    }

    fn shift(&mut self, step: &Step, from: &Path, place: &Place, entries: &[Entry]) -> Result<()> {
        let source = self.scope.confinement.exact(from)?;
        let renamed = match step.circle_source() {
            Some(_) => os::rename_new(&source.dir, &self.slot.aside_name(step), &place.dir, &place.name),
            None => rename(&source, place),
        };
        // A chain is taken back by its entries' numbers, which a copy to another disk does not keep.
        if !crosses_disks(&renamed) || matches!(step.action, Action::Move { chain: Some(_), .. }) {
            self.flush.add_folder(&source.dir);
            return renamed.at(&place.path).map_err(|error| self.give_way(error));
        }
        Tree::at(&source, self.scope.task).check_emptiable(entries)?;
        self.keep(step, Part::Copied, |_| Ok(()))?;
        self.copy_into_place(step, &source, place, entries)?;
        self.set_aside(step, &source, entries)
    }

    fn copy_into_place(&mut self, step: &Step, source: &Place, place: &Place, entries: &[Entry]) -> Result<()> {
        let mut tree = Tree::at(source, self.scope.task);
        tree.check_copyable(entries)?;
        let draft = self.slot.draft_name(step);
        let content = |entry: &Entry, file: &mut _| tree.copy_content(entry, file);
        let copied =
            Tree::beside(place, &draft, self.scope.task).build(entries, content, MOVED_BYTES, &mut self.flush)?;
        if let Action::Move { fingerprint, .. } | Action::Create { fingerprint, .. } = &step.action
            && copied != *fingerprint
        {
            return Err(Error::Contended(source.path.clone()));
        }
        os::rename_new(&place.dir, &draft, &place.dir, &place.name).at(&place.path)
    }

    /// Takes away a tree of which a copy exists. It is compared with `entries` only once no other program can find it.
    fn set_aside(&mut self, step: &Step, place: &Place, entries: &[Entry]) -> Result<()> {
        let aside = self.slot.aside_name(step);
        os::rename_new(&place.dir, &place.name, &place.dir, &aside).at(&place.path)?;
        self.flush.add_folder(&place.dir);
        if Tree::beside(place, &aside, &Task::default()).scan()? != entries {
            return Err(Error::Contended(place.path.clone()));
        }
        Ok(())
    }
}
