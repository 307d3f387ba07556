//! One allowed folder.

use super::{descend, spelling};
use crate::error::{At, Result, refuse};
use crate::os;
use cap_std::fs::{Dir, Metadata};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone)]
pub(crate) struct Root {
    pub path: PathBuf,
    pub writable: bool,
    pub is_local: bool,
    pub(super) identity: Option<(u64, u64)>,
}

impl Root {
    pub fn new(given: &Path, writable: bool) -> Result<Self> {
        let given = spelling::of_setting(given)?;
        let absolute = std::path::absolute(&given).at(&given)?;
        let path = spelling::real(Path::new(""), &absolute, true, |_| Ok(()))?;
        let meta = Metadata::from_just_metadata(path.metadata().at(&given)?);
        if !meta.is_dir() {
            refuse!("{} is not a directory. Name the folder that holds it.", given.display());
        }
        Ok(Self { is_local: os::is_local(&path), path, writable, identity: os::identity(&meta) })
    }

    /// The handle is not kept, so that a folder which is deleted and made again goes on working.
    pub(super) fn open(&self) -> Result<Dir> {
        let dir = Dir::open_ambient_dir(&self.path, cap_std::ambient_authority()).at(&self.path)?;
        let identity = os::identity(&dir.dir_metadata().at(&self.path)?);
        if identity.is_some() && identity == self.identity {
            return Ok(dir);
        }
        let top = self.path.ancestors().last().unwrap_or(&self.path);
        let dir = Dir::open_ambient_dir(top, cap_std::ambient_authority()).at(top)?;
        descend(&dir, self.path.strip_prefix(top).unwrap_or(Path::new(""))).at(&self.path)
    }
}
