//! How much the journal holds, and dropping changes: by age, to make room, or when the user says so.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::record::Record;
use super::{CHANGES, Journal, LOCK_WAIT, PENDING, Slot, now};
use crate::error::{At, Result, refuse};
use crate::os;
use crate::task::Task;

/// No change is dropped to make room before it is this old.
const SAFE_SECONDS: u64 = 7 * 86_400;
/// Assumed where the system does not tell.
const UNKNOWN_FREE_BYTES: u64 = 64 << 30;

/// Kept in the lock file. It is derived from the changes, and counted again if it is damaged or says no.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    last: u64,
    /// The bytes of the changes made under each limit.
    used: Vec<(Option<u64>, u64)>,
    /// When something will have expired, in milliseconds since 1970.
    sweep_at: Option<u64>,
}

impl Tally {
    fn add(&mut self, slot: &Slot, record: &Record) {
        self.last = self.last.max(slot.number);
        match self.used.iter_mut().find(|(limit, _)| *limit == record.max_bytes) {
            Some((_, used)) => *used = used.saturating_add(record.bytes),
            None => self.used.push((record.max_bytes, record.bytes)),
        }
        // The slack makes a sweep, which reads every record, a daily event.
        let seconds = record.max_seconds.saturating_add(record.max_seconds / 30 + 1);
        let due = slot.number.saturating_add(seconds.saturating_mul(1000));
        self.sweep_at = Some(self.sweep_at.map_or(due, |other| other.min(due)));
    }

    fn used(&self, wanted: Option<u64>) -> u64 {
        self.used.iter().find(|(limit, _)| *limit == wanted).map_or(0, |(_, used)| *used)
    }
}

impl Journal {
    fn tally(&self, mut lock: &File) -> Result<Tally> {
        let mut text = Vec::new();
        lock.rewind().and_then(|()| lock.read_to_end(&mut text)).at(&self.folder)?;
        serde_json::from_slice(&text).or_else(|_| self.recount(lock, 0))
    }

    fn recount(&self, lock: &File, last: u64) -> Result<Tally> {
        let pending = self.slots_in(PENDING)?.last().map_or(0, |slot| slot.number);
        let mut tally = Tally { last: last.max(pending), ..Tally::default() };
        for slot in self.slots_in(CHANGES)? {
            tally.add(&slot, &slot.record().unwrap_or_else(|_| self.new_record("")));
        }
        self.write(lock, &tally)?;
        Ok(tally)
    }

    fn write(&self, mut lock: &File, tally: &Tally) -> Result<()> {
        let mut write = || {
            let text = serde_json::to_vec(tally)?;
            lock.rewind()?;
            lock.write_all(&text)?;
            lock.set_len(text.len() as u64)
        };
        write().at(&self.folder)
    }

    pub(super) fn next_number(&self, lock: &File) -> Result<u64> {
        let mut tally = self.tally(lock)?;
        tally.last = now().max(tally.last + 1);
        self.write(lock, &tally)?;
        Ok(tally.last)
    }

    pub(super) fn count(&self, lock: &File, slot: &Slot, record: &Record) -> Result<()> {
        let mut tally = self.tally(lock)?;
        tally.add(slot, record);
        self.write(lock, &tally)
    }

    /// Drops the changes that `is_unwanted` picks, oldest first. Returns how many, and their bytes.
    fn drop_where(&self, mut is_unwanted: impl FnMut(&Slot, &Record) -> bool) -> Result<(usize, u64)> {
        let mut count = 0;
        let mut bytes = 0;
        for slot in self.slots_in(CHANGES)? {
            // One without a record was being dropped at a kill.
            let record = slot.record().unwrap_or_else(|_| self.new_record(""));
            if !slot.has_record() || is_unwanted(&slot, &record) {
                match slot.discard() {
                    Ok(()) => (count, bytes) = (count + 1, bytes + record.bytes),
                    Err(error) => tracing::warn!("cannot drop change {}: {error}", slot.id()),
                }
            }
        }
        let lock = self.lock(LOCK_WAIT, &Task::default())?;
        self.recount(&lock, self.tally(&lock)?.last)?;
        Ok((count, bytes))
    }

    /// Drops the changes that have expired, each by the limit that it was made under.
    pub(crate) fn sweep_if_due(&self, wait: Duration) -> Result<()> {
        let due = self.tally(&self.lock(wait, &Task::default())?)?.sweep_at;
        if due.is_some_and(|due| due <= now()) {
            self.drop_where(|slot, record| slot.age_in_seconds() > record.max_seconds)?;
        }
        Ok(())
    }

    /// Drops every change that is at least `age` old. Returns how many, and the bytes that they took.
    pub(crate) fn drop_older(&self, age: Duration) -> Result<(usize, u64)> {
        if !self.exists(LOCK_WAIT)? {
            return Ok((0, 0));
        }
        self.drop_where(|slot, _| slot.age_in_seconds() >= age.as_secs())
    }

    /// How many bytes must go before a change fits that takes `bytes`, of which it has yet to copy `copied`.
    fn shortfall(&self, bytes: u64, copied: u64) -> Result<u64> {
        Ok(match self.max_bytes {
            Some(limit) => self.used()?.saturating_add(bytes).saturating_sub(limit),
            // What is renamed into the journal takes no more disk than it did.
            None => copied.saturating_mul(2).saturating_sub(os::free_bytes(&self.folder).unwrap_or(UNKNOWN_FREE_BYTES)),
        })
    }

    fn used(&self) -> Result<u64> {
        Ok(self.tally(&self.lock(LOCK_WAIT, &Task::default())?)?.used(self.max_bytes))
    }

    /// Drops old changes if that is needed for a new one, and refuses the new one if it is not enough.
    pub(crate) fn make_room(&self, bytes: u64, copied: u64) -> Result<()> {
        let mut missing = self.shortfall(bytes, copied)?;
        if missing == 0 {
            return Ok(());
        }
        let may_go =
            |slot: &Slot, record: &Record| record.max_bytes == self.max_bytes && slot.age_in_seconds() > SAFE_SECONDS;
        let old = self.slots_in(CHANGES)?.into_iter().filter(|slot| slot.age_in_seconds() > SAFE_SECONDS);
        let gain =
            old.filter_map(|slot| slot.record().ok().filter(|record| may_go(&slot, record))).map(|record| record.bytes);
        let is_enough = gain.sum::<u64>() >= missing;
        // Where nothing goes, this still counts afresh.
        self.drop_where(|slot, record| {
            let goes = is_enough && missing > 0 && may_go(slot, record);
            missing = missing.saturating_sub(if goes { record.bytes } else { 0 });
            goes
        })?;
        if self.shortfall(bytes, copied)? == 0 {
            return Ok(());
        }
        let other_way = match self.max_bytes {
            Some(_) => {
                format!("start fs-server with --journal-max-mb {} or more", ((self.used()? + bytes) >> 20) + 1)
            }
            None => format!(
                "free {} MB on the disk of {}",
                self.shortfall(bytes, copied)?.div_ceil(1 << 20),
                self.folder.display()
            ),
        };
        refuse!(
            "The journal has no room for this change, so it could not be undone. Nothing was changed. \
             To make room, the user can run `fs-server prune`, which drops earlier changes, or {other_way}."
        )
    }
}
