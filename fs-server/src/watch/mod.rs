//! Putting what another program does to a folder into the journal. It is for agent-host, and not part of the API.
//!
//! The folder's files are copied once. After that, a listing before the program brings the copy up to date, and a
//! listing after it finds what has changed. Ignored and hidden files are left out.

mod difference;
mod mirror;
mod record;
mod scan;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use difference::Difference;
use mcp_core::rmcp::model::CallToolResult;
use mirror::Mirror;
use tokio_util::sync::CancellationToken;

use crate::error::{Result, refuse};
use crate::os::Kind;
use crate::task::Task;
use crate::{Details, FsServer, is_secret_name};

/// Watches the first folder of a server, by its rules and into its journal. Its methods block.
pub struct Watcher {
    server: FsServer,
    mirror: Option<Mirror>,
    /// The numbers of the changes that the journal had before the program started.
    journaled: HashSet<u64>,
}

/// What is known before a program runs.
#[derive(Debug, Default)]
pub struct Baseline {
    /// The files that have no copy, since they are too large or cannot be read.
    pub uncopied: Vec<String>,
    /// The entries that may hold secrets, or are hidden. In an ignored folder, only those at its top are found.
    pub guarded: Vec<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Recorded {
    /// Oldest first.
    pub changes: Vec<Details>,
    /// The files whose change cannot be undone.
    pub lost: Vec<String>,
    /// How many more files the changes have than they list.
    pub unlisted: usize,
}

impl Watcher {
    pub fn new(server: FsServer) -> Self {
        Self { server, mirror: None, journaled: HashSet::new() }
    }

    fn top(&self) -> Result<PathBuf> {
        let Some(root) = self.server.settings.confinement.roots.first() else { refuse!("there is no folder to watch") };
        Ok(root.path.clone())
    }

    /// Brings the copy up to date. Call it before the program starts.
    pub fn before(&mut self, cancel: CancellationToken) -> Result<Baseline> {
        let top = self.top()?;
        let task = Task::new(cancel);
        let call = self.server.call(&self.server.settings.confinement, &task);
        let mut mirror = match self.mirror.take().filter(|mirror| !mirror.is_stale()) {
            Some(mirror) => mirror,
            None => Mirror::new(&call.journal.folder)?,
        };
        self.journaled = call.journal.slots()?.iter().map(|slot| slot.number).collect();
        let scan = scan::scan(&call, &top, &mirror.known)?;
        let mut baseline = Baseline::default();
        let is_guarded = |path: &Path| call.confinement.hides_entry(path) || (is_secret_name(path) && path.is_file());
        for (path, (kind, _)) in &scan.left_out {
            if is_guarded(path) {
                baseline.guarded.push(path.clone());
            } else if *kind == Kind::Folder {
                let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
                baseline.guarded.extend(inside.filter(|path| is_guarded(path)));
            }
        }
        mirror.update(call.confinement, &task, scan)?;
        for (path, known) in &mirror.known {
            baseline.uncopied.extend(known.copy.is_none().then(|| call.confinement.brief(path)));
            baseline.guarded.extend(known.is_secret.then(|| path.clone()));
        }
        baseline.uncopied.sort_unstable();
        baseline.guarded.sort_unstable();
        self.mirror = Some(mirror);
        Ok(baseline)
    }

    /// Records what has changed since [`Self::before`], as the work of `tool`.
    pub fn after(&mut self, tool: &str) -> Result<Recorded> {
        let top = self.top()?;
        let task = Task::default();
        let call = self.server.call(&self.server.settings.confinement, &task);
        let Some(mirror) = &self.mirror else { refuse!("the folder was not copied") };
        let mut difference = Difference::new(mirror, call.confinement, scan::scan(&call, &top, &mirror.known)?);
        // What an fs-server has done meanwhile is somebody else's work, and has its own undo.
        let others = call.journal.slots()?.into_iter().filter(|slot| !self.journaled.contains(&slot.number));
        let others: Vec<_> = others.filter_map(|slot| slot.record().ok()).collect();
        difference.forget(&others.iter().flat_map(|record| record.paths()).map(Path::to_owned).collect());
        mirror.record(&call, &top, &difference, tool)
    }

    /// Answers as `undo_change` does, but undoes what it can of a change in which some files have changed since.
    pub fn undo(&self, id: &str) -> CallToolResult {
        let task = Task::default();
        let call = self.server.call(&self.server.settings.confinement, &task);
        crate::tools::undo(&call, id)
    }

    /// What these changes did, which are given oldest first.
    pub fn diff(&self, ids: &[String]) -> Result<String> {
        let journal = &self.server.settings.journal;
        let slots = ids.iter().rev().filter_map(|id| journal.slot(id));
        let changes: Vec<_> = slots.filter_map(|slot| Some(crate::Change::new(&slot, &slot.record().ok()?))).collect();
        journal.diff(&changes)
    }
}
