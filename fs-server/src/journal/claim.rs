//! Who is working where. A change claims its paths, and waits only for changes whose paths overlap.
//!
//! A claim is a pending slot and a locked file beside it, so it ends with its process.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::record::{Record, Step};
use super::{CHANGES, Journal, LOCK_WAIT, MAKERS, PENDING, Slot, create_private, load_json, open_private, try_lock};
use crate::error::{At, Result};
use crate::os;
use crate::task::Task;

const PATHS: &str = "claim.json";
const STAGED: &str = "staged.jsonl";

/// A pending slot that this process holds.
pub(crate) struct Claim {
    pub slot: Slot,
    _lock: File,
}

/// Why paths could not be claimed yet.
pub(crate) enum Obstacle {
    Busy,
    /// Changes whose makers have died, and that the caller now holds in order to settle them.
    Abandoned(Vec<Claim>),
}

/// A running server's name in the journal.
pub(crate) struct Maker {
    pub name: String,
    path: PathBuf,
    _lock: File,
}

impl Drop for Maker {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Case is left out, since a name that does not exist yet may be spelt in two ways.
fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

fn lock_path(slot: &Slot) -> PathBuf {
    slot.folder.with_extension("lock")
}

impl Claim {
    /// `None` while its maker holds it.
    fn take(slot: Slot) -> Result<Option<Self>> {
        let path = lock_path(&slot);
        let lock = open_private(&path).at(&path)?;
        Ok(try_lock(&lock, &path)?.then_some(Self { slot, _lock: lock }))
    }

    /// Notes a step before anything is put beside the user's files for it, so that a repair can clear that away.
    pub fn note(&self, step: &Step) -> Result<()> {
        let path = self.slot.folder.join(STAGED);
        let mut line = serde_json::to_vec(step).map_err(std::io::Error::from).at(&path)?;
        line.push(b'\n');
        let file = File::options().append(true).open(&path).or_else(|_| create_private(&path));
        file.and_then(|mut file| file.write_all(&line)).at(&path)
    }

    /// The steps of its record, or before there is one, those that were noted.
    pub fn steps(&self) -> Result<Vec<Step>> {
        if self.slot.has_record() {
            return Ok(self.slot.record()?.steps);
        }
        let Ok(file) = File::open(self.slot.folder.join(STAGED)) else { return Ok(Vec::new()) };
        Ok(BufReader::new(file).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()).collect())
    }

    /// Ends a claim that came to nothing.
    pub fn discard(self) -> Result<()> {
        self.slot.discard()?;
        let _ = fs::remove_file(lock_path(&self.slot));
        Ok(())
    }
}

impl Journal {
    /// Claims `paths` and all below them. `can_settle` says whether an abandoned change is the caller's to repair.
    pub(crate) fn try_claim(
        &self,
        paths: &[&Path],
        task: &Task,
        can_settle: impl Fn(&Claim) -> bool,
    ) -> Result<Result<Claim, Obstacle>> {
        let lock = self.lock(LOCK_WAIT, task)?;
        let paths: Vec<_> = paths.iter().map(|path| folded(path)).collect();
        let mut abandoned = Vec::new();
        for slot in self.slots_in(PENDING)? {
            let theirs: Vec<PathBuf> = load_json(&slot.folder.join(PATHS)).unwrap_or_default();
            let overlaps =
                |ours: &PathBuf| theirs.iter().any(|other| other.starts_with(ours) || ours.starts_with(other));
            match Claim::take(slot)? {
                Some(claim) => abandoned.extend(Some(claim).filter(&can_settle)),
                None if paths.iter().any(overlaps) => return Ok(Err(Obstacle::Busy)),
                None => {}
            }
        }
        if !abandoned.is_empty() {
            return Ok(Err(Obstacle::Abandoned(abandoned)));
        }
        let slot = self.slot_in(PENDING, self.next_number(&lock)?);
        let Some(claim) = Claim::take(slot)? else { return Ok(Err(Obstacle::Busy)) };
        os::make_private_folders(&claim.slot.folder).at(&claim.slot.folder)?;
        claim.slot.store_json(&claim.slot.folder.join(PATHS), &paths)?;
        Ok(Ok(claim))
    }

    /// The changes whose makers have died.
    pub(crate) fn abandoned(&self, wait: Duration) -> Result<Vec<Claim>> {
        if self.slots_in(PENDING)?.is_empty() {
            return Ok(Vec::new());
        }
        let _lock = self.lock(wait, &Task::default())?;
        self.slots_in(PENDING)?.into_iter().filter_map(|slot| Claim::take(slot).transpose()).collect()
    }

    /// Ends a claim by keeping its change.
    pub(crate) fn keep(&self, claim: Claim, record: &Record) -> Result<()> {
        let lock = self.lock(LOCK_WAIT, &Task::default())?;
        let Slot { number, folder } = &claim.slot;
        for name in [PATHS, STAGED] {
            let _ = fs::remove_file(folder.join(name));
        }
        fs::rename(folder, self.slot_in(CHANGES, *number).folder).at(folder)?;
        let _ = fs::remove_file(lock_path(&claim.slot));
        self.count(&lock, &claim.slot, record)
    }

    /// Names a server after its first change.
    pub(crate) fn register(&self, first: &Slot) -> Option<Maker> {
        let _lock = self.lock(LOCK_WAIT, &Task::default()).ok()?;
        let folder = self.folder.join(MAKERS);
        for entry in folder.read_dir().ok()?.flatten() {
            if !self.is_running(&entry.file_name().to_string_lossy()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let path = folder.join(first.id());
        let lock = create_private(&path).ok()?;
        lock.try_lock().ok()?;
        Some(Maker { name: first.id(), path, _lock: lock })
    }

    pub(crate) fn is_running(&self, maker: &str) -> bool {
        File::open(self.folder.join(MAKERS).join(maker)).is_ok_and(|file| file.try_lock_shared().is_err())
    }
}
