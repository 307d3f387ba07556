//! The store of changes: a folder for each, whose name holds its id, size, limits and state.

pub(crate) mod record;

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use cap_std::fs::Dir;
use etcetera::BaseStrategy;
use record::Record;

use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access};
use crate::task::Task;

const FORMAT: u32 = 1;
const MAX_CHANGES: usize = 10_000;
const RECORD: &str = "change.json";
pub(crate) const LOCK_WAIT: Duration = Duration::from_secs(120);

/// Where changes are recorded so that they can be undone, and how much is kept.
#[derive(Debug, Clone)]
pub struct Journal {
    pub(crate) folder: PathBuf,
    max_bytes: u64,
    max_age: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum State {
    Pending,
    Done,
    Undone,
}

/// The folder of one change.
#[derive(Debug, Clone)]
pub(crate) struct Slot {
    /// Milliseconds since 1970, made unique.
    pub number: u64,
    pub state: State,
    bytes: u64,
    max_bytes: u64,
    max_seconds: u64,
    folder: PathBuf,
}

impl Journal {
    /// A journal in `folder`, which is made when first needed. It keeps 1 GiB for 30 days.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        Self { folder, max_bytes: 1 << 30, max_age: Duration::from_secs(30 * 86_400) }
    }

    /// The journal that all of this user's servers share, in the platform's state folder. Where that cannot be
    /// written, it is in a private temporary folder.
    pub fn for_user() -> Result<Self> {
        let base = etcetera::choose_base_strategy().ok();
        let usual =
            base.map(|base| base.state_dir().unwrap_or_else(|| base.cache_dir()).join("fs-server").join("journal"));
        let stand_in = os::stand_in_for(usual.as_deref()).map(|folder| folder.join("journal"));
        stand_in.iter().for_each(|folder| {
            tracing::warn!("the home folder cannot be written, so the journal is in {}", folder.display())
        });
        let Some(folder) = stand_in.or(usual) else {
            refuse!("The home folder is unknown, so the journal has no place. Set HOME, or use --journal DIR.");
        };
        Ok(Self::new(folder))
    }

    /// Sets the size beyond which the oldest changes are dropped. A larger single change is refused.
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// Sets the age beyond which changes are dropped.
    pub fn max_age(self, max_age: Duration) -> Self {
        Self { max_age, ..self }
    }

    pub(crate) fn check_fits(&self, path: &Path, bytes: u64) -> Result<()> {
        if bytes > self.max_bytes {
            let (path, needed) = (path.display(), bytes.div_ceil(1 << 20));
            refuse!(
                "This change to {path} is too large for the journal, so it could not be undone. Nothing was changed. \
                 To allow it, start fs-server with --journal-max-mb {needed} or more."
            );
        }
        Ok(())
    }

    /// Every change, oldest first.
    pub(crate) fn slots(&self) -> Result<Vec<Slot>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.at(&self.folder)?,
        };
        let marker = self.folder.join("format");
        if let Some(format) = fs::read_to_string(&marker).ok().and_then(|text| text.trim().parse::<u32>().ok())
            && format > FORMAT
        {
            let folder = self.folder.display();
            refuse!(
                "The journal in {folder} has format {format}, from a newer fs-server. Upgrade, or use --journal DIR."
            );
        }
        let mut slots: Vec<_> = entries.flatten().filter_map(|entry| Slot::parse(entry.path())).collect();
        slots.sort_by_key(|slot| slot.number);
        Ok(slots)
    }

    /// Takes the right to make changes, which one thread of one process holds at a time.
    pub(crate) fn lock(&self, wait: Duration, task: &Task) -> Result<File> {
        let marker = self.folder.join("format");
        let open = || {
            os::make_private_folders(&self.folder)?;
            if !marker.exists() {
                create_private(&marker)
                    .and_then(|mut file| writeln!(file, "{FORMAT}"))
                    .or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
            }
            let lock = self.folder.join("lock");
            create_private(&lock).or_else(|_| File::options().write(true).open(lock))
        };
        let file = open().map_err(|error| {
            let folder = self.folder.display();
            Error::Refused(format!(
                "Cannot use the journal in {folder}: {error}. Nothing was changed. Use --journal DIR."
            ))
        })?;
        lock_file(&file, &self.folder, wait, task)?;
        Ok(file)
    }

    /// Starts a change that is newer than all of `slots`.
    pub(crate) fn begin(&self, slots: &[Slot]) -> Result<Slot> {
        let number = now().max(slots.last().map_or(0, |slot| slot.number + 1));
        let (max_bytes, max_seconds) = (self.max_bytes, self.max_age.as_secs());
        let mut slot = Slot { number, state: State::Pending, bytes: 0, max_bytes, max_seconds, folder: PathBuf::new() };
        slot.folder = self.folder.join(slot.name(0, "pending"));
        os::make_private_folders(&slot.folder).at(&slot.folder)?;
        Ok(slot)
    }

    /// Drops changes until the limits hold: each those that it was made under, since servers with different
    /// settings share the journal. Changes that await repair stay.
    pub(crate) fn prune(&self) -> Result<()> {
        let mut slots = self.slots()?;
        slots.retain(|slot| slot.state != State::Pending);
        slots.extract_if(.., |slot| slot.has_expired()).try_for_each(|slot| slot.discard())?;
        slots.sort_by_key(|slot| slot.max_bytes);
        for group in slots.chunk_by_mut(|a, b| a.max_bytes == b.max_bytes) {
            let (mut bytes, mut count, limit) =
                (group.iter().map(|slot| slot.bytes).sum::<u64>(), group.len(), group[0].max_bytes);
            if bytes <= limit && count <= MAX_CHANGES {
                continue;
            }
            // What has been undone, and the undo itself, make room before any change that still stands.
            let is_spent =
                |slot: &Slot| slot.state == State::Undone || slot.record().is_ok_and(|record| record.undoes.is_some());
            if bytes > limit {
                group.sort_by_cached_key(|slot| !is_spent(slot));
            }
            for slot in &group[..count - 1] {
                if bytes <= limit && count <= MAX_CHANGES {
                    break;
                }
                slot.discard()?;
                (bytes, count) = (bytes - slot.bytes, count - 1);
            }
        }
        Ok(())
    }
}

impl Slot {
    fn parse(folder: PathBuf) -> Option<Self> {
        let mut parts = folder.file_name()?.to_str()?.split('.');
        let number = u64::from_str_radix(parts.next()?, 16).ok()?;
        let mut count = || parts.next()?.parse().ok();
        let (bytes, max_bytes, max_seconds) = (count()?, count()?, count()?);
        let state = match parts.next()? {
            "pending" => State::Pending,
            "done" => State::Done,
            "undone" => State::Undone,
            _ => return None,
        };
        Some(Self { number, state, bytes, max_bytes, max_seconds, folder })
    }

    fn name(&self, bytes: u64, state: &str) -> String {
        format!("{}.{bytes}.{}.{}.{state}", self.id(), self.max_bytes, self.max_seconds)
    }

    pub fn has_expired(&self) -> bool {
        now().saturating_sub(self.number) / 1000 > self.max_seconds
    }

    pub fn id(&self) -> String {
        format!("{:x}", self.number)
    }

    /// The name under which this change keeps unfinished work beside the user's file.
    pub fn temporary_name(&self) -> std::ffi::OsString {
        format!(".fs-server-{}.tmp", self.id()).into()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Writes one of the change's files, whole or not at all.
    pub fn store(&self, name: &str, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let draft = self.file("draft");
        let mut file = create_private(&draft).at(&draft)?;
        fill(&mut file)?;
        file.sync_all().at(&draft)?;
        fs::rename(&draft, self.file(name)).at(&draft)
    }

    pub fn store_bytes(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.store(name, |file| file.write_all(bytes).at(&self.folder))
    }

    pub fn store_json(&self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        self.store_bytes(name, &serde_json::to_vec(value).map_err(io::Error::from).at(&self.folder)?)
    }

    /// Stores the record durably. The user's files may be touched only after this.
    pub fn save(&self, record: &Record) -> Result<()> {
        self.store_json(RECORD, record)?;
        for folder in self.folder.ancestors().take(2) {
            // Not every system can sync a folder.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }

    pub fn load_json<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.file(name);
        serde_json::from_slice(&fs::read(&path).at(&path)?).map_err(io::Error::from).at(&path)
    }

    pub fn has_record(&self) -> bool {
        self.file(RECORD).exists()
    }

    pub fn record(&self) -> Result<Record> {
        self.load_json(RECORD)
    }

    pub fn mark(&self, state: State) -> Result<()> {
        let files = fs::read_dir(&self.folder).at(&self.folder)?.flatten();
        let bytes: u64 = files.filter_map(|file| file.metadata().ok()).map(|meta| meta.len()).sum();
        let state = if state == State::Undone { "undone" } else { "done" };
        fs::rename(&self.folder, self.folder.with_file_name(self.name(bytes, state))).at(&self.folder)
    }

    pub fn discard(&self) -> Result<()> {
        // The record goes first, so that a half-removed change is never taken for a whole one.
        let _ = fs::remove_file(self.file(RECORD));
        fs::remove_dir_all(&self.folder).at(&self.folder)
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}

fn create_private(path: &Path) -> io::Result<File> {
    let dir = Dir::open_ambient_dir(path.parent().unwrap_or(path), cap_std::ambient_authority())?;
    os::open(&dir, path.file_name().unwrap_or_default(), Access::CreatePrivate)
}

pub(crate) fn lock_file(file: &File, path: &Path, wait: Duration, task: &Task) -> Result<()> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error).at(path),
            Err(TryLockError::WouldBlock) if start.elapsed() > wait => {
                refuse!("Another change has held {} for {wait:?}. Nothing was changed. Try again.", path.display())
            }
            Err(TryLockError::WouldBlock) => task.check()?,
        }
        std::thread::sleep(Duration::from_millis(3));
    }
}
