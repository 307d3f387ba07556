//! The store of changes: a folder for each, under `pending` while it is made and under `changes` afterwards.
//!
//! No change lists the others, so each costs the same however many there are.

#[cfg(windows)]
mod app_data;
mod change;
mod claim;
mod migrate;
pub(crate) mod record;
mod room;
mod slot;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use cap_std::fs::Dir;
pub(crate) use claim::{Claim, Maker, Obstacle};
use etcetera::BaseStrategy;
pub(crate) use slot::{Mark, Part, Slot, load_json};

use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access};
use crate::task::Task;
pub use change::Change;

const FORMAT: u32 = 3;
const CHANGES: &str = "changes";
const PENDING: &str = "pending";
const MAKERS: &str = "makers";
pub(crate) const LOCK_WAIT: Duration = Duration::from_secs(120);

/// Where changes are recorded so that they can be undone, and how much is kept.
#[derive(Debug, Clone)]
pub struct Journal {
    pub(crate) folder: PathBuf,
    max_bytes: Option<u64>,
    pub(crate) max_age: Duration,
}

impl Journal {
    /// A journal in `folder`, which is made when first needed. It keeps changes for 30 days, and its room follows
    /// the free disk.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        Self { folder, max_bytes: None, max_age: Duration::from_secs(30 * 86_400) }
    }

    /// The journal that all of this user's servers share, in `~/.local/state`. Where that cannot be
    /// written, it is in a private temporary folder.
    pub fn for_user() -> Result<Self> {
        // Also on Windows, where a packaged client gives its children an AppData that a terminal does not see.
        let state = etcetera::base_strategy::Xdg::new().ok().and_then(|base| base.state_dir());
        let usual = state.map(|state| state.join("fs-server").join("journal"));
        #[cfg(windows)]
        let usual = usual.map(app_data::move_to);
        let stand_in = os::stand_in_for(usual.as_deref()).map(|folder| folder.join("journal"));
        stand_in.iter().for_each(|folder| {
            tracing::warn!("the home folder cannot be written, so the journal is in {}", folder.display())
        });
        let Some(folder) = stand_in.or(usual) else {
            refuse!("The home folder is unknown, so the journal has no place. Set HOME, or use --journal DIR.");
        };
        Ok(Self::new(folder))
    }

    /// Sets its room. Changes older than 7 days are dropped to keep within it, and then a new change is refused.
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes: Some(max_bytes), ..self }
    }

    /// Sets the age beyond which changes are dropped.
    pub fn max_age(self, max_age: Duration) -> Self {
        Self { max_age, ..self }
    }

    /// A record with this journal's limits.
    pub(crate) fn new_record(&self, tool: &str) -> record::Record {
        let max_seconds = self.max_age.as_secs();
        record::Record { tool: tool.to_owned(), max_bytes: self.max_bytes, max_seconds, ..Default::default() }
    }

    /// `None` if nothing has been recorded here.
    fn format(&self) -> Result<Option<u32>> {
        let format = fs::read_to_string(self.folder.join("format")).ok().and_then(|text| text.trim().parse().ok());
        if let Some(format) = format.filter(|format| *format > FORMAT) {
            let folder = self.folder.display();
            refuse!(
                "The journal in {folder} has format {format}, from a newer fs-server. Upgrade, or use --journal DIR."
            );
        }
        Ok(format)
    }

    /// Whether there is a journal to read, which is then in the current format.
    pub(crate) fn exists(&self, wait: Duration) -> Result<bool> {
        let format = self.format()?;
        if format.is_some() && !self.is_current(format) {
            self.lock(wait, &Task::default())?;
        }
        Ok(format.is_some())
    }

    /// Sets it up, if there is none yet.
    pub(crate) fn prepare(&self, task: &Task) -> Result<()> {
        self.lock(LOCK_WAIT, task).map(drop)
    }

    /// The folder of makers is the last thing that setting up and migrating make.
    fn is_current(&self, format: Option<u32>) -> bool {
        format == Some(FORMAT) && self.folder.join(MAKERS).exists()
    }

    fn slots_in(&self, part: &str) -> Result<Vec<Slot>> {
        let folder = self.folder.join(part);
        let mut slots: Vec<_> =
            folder.read_dir().at(&folder)?.flatten().filter_map(|entry| Slot::parse(entry.path())).collect();
        slots.sort_by_key(|slot| slot.number);
        Ok(slots)
    }

    /// Every finished change, oldest first.
    pub(crate) fn slots(&self) -> Result<Vec<Slot>> {
        if self.exists(LOCK_WAIT)? { self.slots_in(CHANGES) } else { Ok(Vec::new()) }
    }

    /// The finished change with this id.
    pub(crate) fn slot(&self, id: &str) -> Option<Slot> {
        let number = u64::from_str_radix(id, 16).ok()?;
        Some(self.slot_in(CHANGES, number)).filter(Slot::has_record)
    }

    fn slot_in(&self, part: &str, number: u64) -> Slot {
        Slot { number, folder: self.folder.join(part).join(format!("{number:x}")) }
    }

    /// Takes the right to number, claim and count changes. It is never held while one is made.
    fn lock(&self, wait: Duration, task: &Task) -> Result<File> {
        self.format()?;
        let open = || {
            os::make_private_folders(&self.folder)?;
            open_private(&self.folder.join("lock"))
        };
        let file = open().map_err(|error| {
            let folder = self.folder.display();
            Error::Refused(format!(
                "Cannot use the journal in {folder}: {error}. Nothing was changed. Use --journal DIR."
            ))
        })?;
        lock_file(&file, &self.folder, wait, task)?;
        if !self.is_current(self.format()?) {
            self.set_up()?;
        }
        Ok(file)
    }
}

/// Milliseconds since 1970.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}

fn create_private(path: &Path) -> io::Result<File> {
    let dir = Dir::open_ambient_dir(path.parent().unwrap_or(path), cap_std::ambient_authority())?;
    os::open(&dir, path.file_name().unwrap_or_default(), Access::CreatePrivate)
}

/// Opens a file for reading and writing, and makes it if need be.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let open = || File::options().read(true).write(true).open(path);
    open().or_else(|_| create_private(path)).or_else(|error| open().or(Err(error)))
}

/// Tries `attempt` until it gives something, or `wait` has passed.
pub(crate) fn patiently<T>(
    path: &Path,
    wait: Duration,
    task: &Task,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt()? {
            return Ok(value);
        } else if start.elapsed() > wait {
            refuse!("Another change has held {} for {wait:?}. Nothing was changed. Try again.", path.display());
        }
        task.check()?;
        std::thread::sleep(Duration::from_millis(3));
    }
}

/// False if someone else holds the lock.
fn try_lock(file: &File, path: &Path) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).at(path),
    }
}

pub(crate) fn lock_file(file: &File, path: &Path, wait: Duration, task: &Task) -> Result<()> {
    patiently(path, wait, task, || Ok(try_lock(file, path)?.then_some(())))
}
