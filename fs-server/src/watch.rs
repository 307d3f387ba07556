//! Putting what another program does to a folder into the journal. It is for agent-host, and not part of the API.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use mcp_core::rmcp::model::CallToolResult;
use tokio_util::sync::CancellationToken;

use crate::change::{self, Author, Scope, Wanted, observed};
use crate::confinement::{Confinement, Root};
use crate::error::Result;
pub use crate::git_paths::{is_git_code, is_git_dir};
use crate::os::Kind;
use crate::snapshot::area::Area;
use crate::snapshot::capture::{Captured, capture};
pub use crate::snapshot::git::Repository;
use crate::snapshot::git::{self, State};
use crate::snapshot::node::Stored;
use crate::snapshot::run::{Heartbeat, Run};
use crate::snapshot::store::Store;
use crate::task::Task;
use crate::{FileChange, Journal, git_paths, is_secret_name};

/// A little over the longest that a command may run.
const TURN_WAIT: Duration = Duration::from_secs(3700);
const REPLY_BYTES: usize = 100_000;

/// Watches one folder. Its methods block.
#[derive(Clone)]
pub struct Watcher(Arc<Settings>);

struct Settings {
    journal: Journal,
    author: Author,
    folder: PathBuf,
    private: Vec<PathBuf>,
    /// It knows what the user has hidden.
    hiding: Option<Confinement>,
}

/// What is known before a program runs.
#[derive(Debug, Default)]
pub struct Baseline {
    /// The files that have no copy, since they are too large or cannot be read.
    pub uncopied: Vec<String>,
    /// The files that may hold secrets. In a folder that can be made again, only those at its top are found.
    pub secrets: Vec<PathBuf>,
    /// What the user has hidden, the host's own files, and sockets.
    pub hidden: Vec<PathBuf>,
    /// Each `.git`, and the hooks and settings in it.
    pub git: Vec<PathBuf>,
}

/// A folder whose copy is up to date. No other call is watched in it, by any process, until this is dropped.
pub struct Watching {
    pub baseline: Baseline,
    settings: Arc<Settings>,
    run: Run,
    heartbeat: Option<Heartbeat>,
    store: parking_lot::Mutex<Store>,
}

#[derive(Debug, Default)]
pub struct Recorded {
    /// There is none if nothing has changed.
    pub id: Option<String>,
    pub changes: Vec<FileChange>,
    /// The files whose earlier content had no copy.
    pub lost: Vec<String>,
    /// The hooks and settings by which git will run something.
    pub planted: Vec<String>,
}

impl std::fmt::Debug for Watcher {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Watcher").field(&self.0.folder).finish()
    }
}

impl Watcher {
    /// `private` are the host's own files, and `hidden` the globs of what no program is to see.
    pub fn new(folder: &Path, private: Vec<PathBuf>, hidden: &[String]) -> Result<Self> {
        let (root, journal) = (Root::new(folder, true)?, Journal::for_user()?);
        let hiding = (!hidden.is_empty()).then(|| Confinement::new(vec![root.clone()], hidden, &journal.folder));
        let hiding = hiding.transpose()?;
        Ok(Self(Arc::new(Settings { journal, author: Author::default(), folder: root.path, private, hiding })))
    }

    /// Whether the user has hidden the file at this real path.
    pub fn hides(&self, path: &Path) -> bool {
        path.starts_with(&self.0.folder) && self.0.hiding.as_ref().is_some_and(|hiding| !hiding.may_read(path))
    }

    fn area(&self) -> Area {
        Area::new(&self.0.folder, &self.0.private, &self.0.journal)
    }

    /// Records a run that was cut short here, unless the folder is in use.
    pub fn repair(&self) -> Result<()> {
        change::repair(&self.area().confinement(&self.0.journal)?, &self.0.journal)
    }

    /// Waits for its turn, and brings the copy up to date.
    pub fn before(&self, cancel: CancellationToken) -> Result<Watching> {
        let Settings { journal, hiding, .. } = &*self.0;
        let task = Task::new(cancel);
        journal.prepare(&task)?;
        let area = self.area();
        let store = Store::lock(journal, &area.top.0, TURN_WAIT, &task)?;
        observed::finish_run(journal, &store)?;
        let confinement = area.confinement(journal)?;
        let mut baseline = Baseline::default();
        let mut repositories = Vec::new();
        for Captured { path, kind, is_at_risk, is_key } in capture(&store, &area, &confinement, &task)? {
            baseline.uncopied.extend(is_at_risk.then(|| confinement.brief(Area::outward(&path))));
            if kind == Kind::Special || hiding.as_ref().is_some_and(|hiding| hiding.hides_entry(&path)) {
                baseline.hidden.push(path);
            } else if let Some((_, inside)) = git_paths::split(&path) {
                let state = git::dir_of_head(&path).and_then(|dir| Some((Stored(dir.to_owned()), State::of(dir)?)));
                repositories.extend(state);
                let is_top = is_git_code(&path) && !path.parent().is_some_and(is_git_code);
                baseline.git.extend((kind != Kind::Link && (is_top || inside == Path::new(""))).then_some(path));
            } else if kind == Kind::File && (is_key || is_secret_name(&path)) {
                baseline.secrets.push(path);
            } else if kind == Kind::Link && is_secret_name(&path) {
                let is_inside = |real: &PathBuf| real.is_file() && real.starts_with(&area.top.0);
                baseline.secrets.extend(dunce::canonicalize(path).ok().filter(is_inside));
            }
        }
        let is_inside = |path: &&PathBuf| area.roots().any(|root| path.starts_with(root)) && path.exists();
        baseline.hidden.extend(area.private.iter().map(|own| &own.0).filter(is_inside).cloned());
        baseline.uncopied.sort_unstable();
        baseline.uncopied.dedup();
        baseline.secrets.sort_unstable();
        baseline.secrets.dedup();
        if let Err(error) = observed::collect_if_due(journal, &store) {
            tracing::warn!("old copies could not be dropped: {error}");
        }
        let run = Run { area, tool: String::new(), token: String::new(), is_confined: false, started: 0, repositories };
        Ok(Watching { baseline, settings: self.0.clone(), run, heartbeat: None, store: store.into() })
    }

    /// The change of the run that [`Watching::begin`] gave this token, if it made one.
    pub fn find(&self, token: &str) -> Result<Option<String>> {
        let journal = &self.0.journal;
        observed::finish_run(journal, &Store::lock(journal, &self.area().top.0, TURN_WAIT, &Task::default())?)?;
        Ok(observed::find(journal, token)?.map(|slot| slot.id()))
    }

    /// The change that has made the one with this id again, if that was undone and then redone, and the redo stands.
    pub fn redo_of(&self, id: &str) -> Result<Option<String>> {
        let mut latest = (id.to_owned(), false);
        let first = self.0.journal.slot(id).map_or(u64::MAX, |slot| slot.number);
        for slot in self.0.journal.slots()?.iter().filter(|slot| slot.number > first) {
            if let Some(record) = slot.record().ok().filter(|record| record.reverts.as_ref() == Some(&latest.0)) {
                latest = (slot.id(), !record.is_undo);
            }
        }
        Ok(latest.1.then_some(latest.0))
    }

    /// Answers as `undo_change` does.
    pub fn undo(&self, id: &str) -> CallToolResult {
        let Settings { journal, author, .. } = &*self.0;
        let undo = |confinement: Confinement| {
            let scope = Scope { confinement: &confinement, journal, author, task: &Task::default() };
            change::undo(scope, Wanted::Id(id)).map(|undone| undone.reply(&confinement))
        };
        let reply = self.area().confinement(journal).and_then(undo);
        reply.map_or_else(|error| crate::reply::failure(&error, REPLY_BYTES), Into::into)
    }

    /// What these changes did, which are given oldest first.
    pub fn diff(&self, ids: &[String]) -> Result<String> {
        let journal = &self.0.journal;
        let slots = ids.iter().rev().filter_map(|id| journal.slot(id));
        let changes: Vec<_> = slots.filter_map(|slot| Some(crate::Change::new(&slot, &slot.record().ok()?))).collect();
        journal.diff(&changes)
    }
}

impl Watching {
    /// Notes durably that `tool` is about to run, so that its change is recorded even after a kill. Returns a token for
    /// [`Watcher::find`]. With `is_confined`, it can write only in the folder and its repository's `.git`.
    pub fn begin(&mut self, tool: &str, is_confined: bool) -> Result<String> {
        let token = format!("{:x}-{:x}", crate::journal::now(), std::process::id());
        (self.run.tool, self.run.token, self.run.is_confined) = (tool.to_owned(), token.clone(), is_confined);
        self.heartbeat = Some(self.run.start(self.store.get_mut())?);
        Ok(token)
    }

    /// Ends a run whose changes have been recorded by other means.
    pub fn abandon(mut self) {
        let _ = Run::end(self.store.get_mut());
    }

    /// Records what has changed since [`Self::begin`]. After an error, the next start tries again.
    pub fn finish(mut self) -> Result<Recorded> {
        drop(self.heartbeat.take());
        let Settings { journal, author, .. } = &*self.settings;
        let confinement = &self.run.area.confinement(journal)?;
        let scope = Scope { confinement, journal, author, task: &Task::default() };
        let (observation, landed) = observed::record(scope, self.store.get_mut(), &self.run, None)?;
        let present = observation.transitions.iter().filter(|transition| transition.after.is_some());
        let planted = present.filter(|transition| git::is_planted(&transition.path));
        let (id, changes) = landed.map(|landed| (landed.id, landed.listed)).unzip();
        Ok(Recorded {
            id,
            changes: changes.flatten().unwrap_or_default(),
            lost: observation.uncopied().map(|transition| confinement.brief(&transition.path)).collect(),
            planted: planted.map(|transition| confinement.brief(&transition.path)).collect(),
        })
    }
}
