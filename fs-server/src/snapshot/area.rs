//! What is watched for a folder: itself, and the repository that it lies in.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::Repository;
use super::node::Stored;
use crate::confinement::{Confinement, Root};
use crate::error::Result;
use crate::git_paths;
use crate::journal::Journal;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Area {
    pub folder: Stored,
    /// The root of its repository, or else the folder. It names the store.
    pub top: Stored,
    /// Where that repository keeps its history, which may be outside the top.
    pub git_dir: Option<Stored>,
    /// The host's own files, which change during every command.
    pub private: Vec<Stored>,
}

impl Area {
    /// `folder` is a real path.
    pub fn new(folder: &Path, private: &[PathBuf], journal: &Journal) -> Self {
        let repository = Repository::of(folder);
        let own = private.iter().cloned().chain([journal.folder.clone()]).chain(documents::Reader::cache_folder());
        Self {
            folder: Stored(folder.to_owned()),
            top: Stored(repository.as_ref().map_or(folder, |repository| &repository.root).to_owned()),
            git_dir: repository.map(|repository| Stored(repository.git_dir)),
            private: own.map(|path| Stored(dunce::canonicalize(&path).unwrap_or(path))).collect(),
        }
    }

    /// The folders to list.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        let outside = self.git_dir.iter().filter(|dir| !dir.0.starts_with(&self.top.0));
        [&self.top].into_iter().chain(outside).map(|root| root.0.as_path())
    }

    /// Whether a change at `path` can be undone. The rest of a repository is only looked at.
    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.folder.0) || self.git_dir.as_ref().is_some_and(|dir| path.starts_with(&dir.0))
    }

    pub fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|own| own.0.as_os_str() == path.as_os_str())
    }

    /// It spells paths from the folder, and reaches the whole disk, since a program may remove the folder itself.
    pub fn confinement(&self, journal: &Journal) -> Result<Confinement> {
        let disks = self.roots().filter_map(|root| root.ancestors().last());
        let roots = [self.folder.0.as_path()].into_iter().chain(disks).filter_map(|root| Root::new(root, true).ok());
        Confinement::new(roots.collect(), &[], &journal.folder)
    }

    /// The name under which a user knows `path`: all that git keeps is one thing.
    pub fn outward(path: &Path) -> &Path {
        git_paths::split(path).map_or(path, |(dir, _)| dir)
    }
}
