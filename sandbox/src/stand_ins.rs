//! The files that a program reads in place of others, and which of them it has read.

use std::io;
use std::path::{Path, PathBuf};

use crate::Scratch;

/// The stand-ins for one run. Dropping this removes them.
pub struct StandIns {
    folder: PathBuf,
    count: usize,
    #[cfg(target_os = "linux")]
    reads: crate::linux::Reads,
}

impl StandIns {
    /// There are none yet.
    pub fn new(scratch: &Scratch) -> io::Result<Self> {
        let mut folders = (0..).map(|number| scratch.path().join(format!("stand-ins-{number}")));
        let made = folders.find_map(|folder| match std::fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => None,
            made => Some(made.map(|()| folder)),
        });
        Ok(Self {
            folder: made.unwrap_or_else(|| Err(io::ErrorKind::AlreadyExists.into()))?,
            count: 0,
            #[cfg(target_os = "linux")]
            reads: Default::default(),
        })
    }

    /// Makes a file with `content` and the mode of the one at `path`. Returns the pair for [`crate::Policy::stand_ins`].
    pub fn add(&mut self, path: &Path, content: &[u8]) -> io::Result<(PathBuf, PathBuf)> {
        self.count += 1;
        let file = self.folder.join(self.count.to_string());
        std::fs::write(&file, content)?;
        if let Ok(meta) = path.metadata() {
            std::fs::set_permissions(&file, meta.permissions())?;
        }
        Ok((path.to_owned(), file))
    }

    /// From now on, a read of this pair's stand-in is noted.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux has stand-ins"))]
    pub fn watch(&mut self, (path, file): &(PathBuf, PathBuf)) {
        #[cfg(target_os = "linux")]
        self.reads.watch(file, path);
    }

    /// The paths whose watched stand-ins have been read.
    pub fn read(&self) -> Vec<PathBuf> {
        #[cfg(target_os = "linux")]
        return self.reads.take();
        #[cfg(not(target_os = "linux"))]
        Vec::new()
    }
}

impl Drop for StandIns {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}
