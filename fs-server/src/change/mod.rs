//! Changing files. A change has any number of steps, and lands whole or not at all.
//!
//! Each step is first staged: its old data goes into the journal, and its new data into a draft beside its place.
//! Then the record is saved, and the steps are applied, mostly by a rename each. Until the last has been, a failure
//! or a kill takes all of them back; the same code runs after both, and learns from the disk how far each had got.

mod apply;
pub(crate) mod diff;
mod entries;
pub(crate) mod folder_history;
mod history;
mod in_place;
mod moves;
pub(crate) mod observed;
mod patch;
mod repair;
mod settle;
mod staged;
pub(crate) mod tree;
mod undo;
mod write;

use parking_lot::{RwLock, RwLockReadGuard};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub(crate) use entries::check_vacant;
pub(crate) use repair::repair;
pub(crate) use undo::{Wanted, paths_to_undo, undo};
pub(crate) use write::{Content, MAX_EDIT_BYTES, Opened};

use crate::confinement::{Confinement, Place};
use crate::error::{At, Result};
use crate::journal::record::{Action, Record, Step, common_ancestor};
use crate::journal::{Claim, Journal, LOCK_WAIT, Maker, Mark, Obstacle, Slot, patiently};
use crate::os::Flush;
use crate::task::Task;
use crate::{Details, FileChange};

/// What a step is taken to cost besides its data.
const STEP_BYTES: u64 = 300;
/// A change this small is checked for room once, when it is complete.
const UNCHECKED_BYTES: u64 = 1 << 20;

/// Beyond this many, a change's paths are claimed by the folder that holds them all.
const MAX_CLAIMED: usize = 16;
/// The most paths in a result's data.
const MAX_LISTED: usize = 5000;

/// One server as the maker of changes.
#[derive(Default)]
pub(crate) struct Author {
    maker: OnceLock<Option<Maker>>,
    /// Each change holds this for reading.
    working: RwLock<()>,
}

impl Author {
    /// Waits until no change is being made.
    pub fn wait(&self) {
        drop(self.working.write());
    }

    fn name(&self) -> Option<&str> {
        Some(&self.maker.get()?.as_ref()?.name)
    }
}

/// Where and for whom changes are made.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub confinement: &'a Confinement,
    pub journal: &'a Journal,
    pub author: &'a Author,
    pub task: &'a Task,
}

/// A change that has landed.
pub(crate) struct Landed {
    pub id: String,
    steps: Vec<Step>,
    /// What it did, if its steps do not say.
    pub listed: Option<Vec<FileChange>>,
}

impl Landed {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.steps.iter().map(|step| &*step.path)
    }

    pub fn details(self, confinement: &Confinement) -> Details {
        let of_step = |step: &Step| step.file_change(&|path| confinement.brief(path));
        let mut changes = self.listed.unwrap_or_else(|| self.steps.iter().take(MAX_LISTED).map(of_step).collect());
        changes.truncate(MAX_LISTED);
        Details { changes, change_id: Some(self.id), ..Details::default() }
    }
}

/// One change in the making. Dropping it takes back all that it has done.
pub(crate) struct Changer<'a> {
    scope: Scope<'a>,
    slot: Slot,
    claim: Option<Claim>,
    record: Record,
    /// For each step, what applying it needs besides its record.
    staged: Vec<staged::Staged>,
    /// How many steps staging has begun on.
    opened: usize,
    /// How many steps have been started on.
    reached: usize,
    checked_bytes: u64,
    flush: Flush,
    _working: RwLockReadGuard<'a, ()>,
}

impl<'a> Changer<'a> {
    /// Claims `paths`. What is at them must be looked at only after this.
    pub fn begin(scope: Scope<'a>, tool: &str, paths: &[&Path]) -> Result<Self> {
        let Scope { confinement, journal, author, task } = scope;
        let all = [common_ancestor(paths.iter().copied())];
        let paths = if paths.len() > MAX_CLAIMED { &all } else { paths };
        let working = author.working.read();
        let mut unsettled = Vec::<PathBuf>::new();
        let claim = patiently(paths.first().unwrap_or(&Path::new("")), LOCK_WAIT, task, || {
            let is_ours =
                |claim: &Claim| !unsettled.contains(&claim.slot.folder) && settle::is_within(confinement, claim);
            match journal.try_claim(paths, task, is_ours)? {
                Ok(claim) => return Ok(Some(claim)),
                Err(Obstacle::Busy) => {}
                Err(Obstacle::Abandoned(claims)) => {
                    unsettled.extend(claims.iter().map(|claim| claim.slot.folder.clone()));
                    settle::abandoned(confinement, journal, claims);
                }
            }
            Ok(None)
        })?;
        author.maker.get_or_init(|| journal.register(&claim.slot));
        Ok(Self {
            scope,
            slot: claim.slot.clone(),
            claim: Some(claim),
            record: Record {
                maker: author.name().map(str::to_owned),
                caller: task.caller.clone(),
                ..journal.new_record(tool)
            },
            staged: Vec::new(),
            opened: 0,
            reached: 0,
            checked_bytes: 0,
            flush: Flush::default(),
            _working: working,
        })
    }

    /// Starts a step at `place`, and makes the folders above it.
    fn open_step(&mut self, place: &mut Place, action: Action) -> Result<Step> {
        self.scope.task.check()?;
        self.opened += 1;
        let step =
            Step { number: self.staged.len(), path: place.path.clone(), new_parents: place.missing.len(), action };
        if let Some(claim) = &self.claim {
            claim.note(&step)?;
        }
        self.record.bytes += STEP_BYTES;
        place.make_parents(&mut self.flush)?;
        Ok(step)
    }

    fn close_step(&mut self, step: Step, staged: staged::Staged) {
        self.record.steps.push(step);
        self.staged.push(staged);
    }

    /// Counts `bytes` more for the journal, of which `copied` will be new on its disk.
    fn reserve(&mut self, bytes: u64, copied: u64) -> Result<()> {
        self.record.bytes = self.record.bytes.saturating_add(bytes);
        if self.record.bytes - self.checked_bytes < UNCHECKED_BYTES {
            return Ok(());
        }
        self.checked_bytes = self.record.bytes;
        self.make_room(copied)
    }

    /// An undo is never refused for its size.
    fn make_room(&self, copied: u64) -> Result<()> {
        if self.record.is_undo { Ok(()) } else { self.scope.journal.make_room(self.record.bytes, copied) }
    }

    /// Applies the steps. It cannot be cancelled once it has begun on them.
    pub fn commit(mut self) -> Result<Landed> {
        self.scope.task.check()?;
        self.make_room(0)?;
        self.flush.finish().at(&self.slot.folder)?;
        self.slot.save(&self.record)?;
        self.open_circles()?;
        for staged in std::mem::take(&mut self.staged) {
            self.reached += 1;
            self.apply(self.reached - 1, staged)?;
        }
        self.flush.finish().at(&self.slot.folder)?;
        self.slot.mark(Mark::Landed)?;
        Ok(self.land())
    }

    /// Keeps a change that is marked as landed.
    fn land(mut self) -> Landed {
        self.slot.sync();
        let Scope { confinement, journal, .. } = self.scope;
        if let Some(claim) = self.claim.take()
            && let Err(error) =
                settle::finish(confinement, journal, claim, &self.record).and_then(|()| journal.sweep_if_due(LOCK_WAIT))
        {
            tracing::warn!("change {} has landed, but is not cleared up: {error}", self.slot.id());
        }
        Landed { id: self.slot.id(), steps: std::mem::take(&mut self.record.steps), listed: None }
    }
}

impl Drop for Changer<'_> {
    fn drop(&mut self) {
        if let Some(claim) = self.claim.take()
            && let Err(error) = settle::roll_back(self.scope.confinement, self.scope.journal, claim, self.reached)
        {
            tracing::warn!("change {} is left for the next start to settle: {error}", self.slot.id());
        }
    }
}
