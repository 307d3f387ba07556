//! A checked path, held by the handle of its folder.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};

use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access, Flush, Kind};
use std::io::{Read, Seek, SeekFrom};

pub(crate) struct Place {
    /// The real path: absolute, with no link before its last part.
    pub path: PathBuf,
    /// The parent folder, or its deepest ancestor that exists.
    pub dir: Dir,
    /// The folders between `dir` and `name`, which do not exist.
    pub missing: Vec<OsString>,
    /// `.` for an allowed folder itself.
    pub name: OsString,
    pub meta: Option<Metadata>,
}

/// Opens the folder at `relative`, refusing a link at every step.
pub(crate) fn descend(base: &Dir, relative: &Path) -> io::Result<Dir> {
    relative.iter().try_fold(base.try_clone()?, |dir, name| dir.open_dir_nofollow(name))
}

/// Windows calls a name with a wildcard invalid, where it may be a glob.
fn is_absent(error: &io::Error, name: &OsStr) -> bool {
    error.kind() == io::ErrorKind::NotFound || (cfg!(windows) && name.to_string_lossy().contains(['*', '?']))
}

impl Place {
    pub(super) fn open(mut dir: Dir, relative: &Path, path: PathBuf) -> Result<Self> {
        let mut missing = Vec::new();
        for name in relative.parent().into_iter().flatten() {
            if !missing.is_empty() {
                missing.push(name.to_owned());
                continue;
            }
            match dir.open_dir_nofollow(name) {
                Ok(next) => dir = next,
                Err(error) if is_absent(&error, name) => missing.push(name.to_owned()),
                Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                    refuse!("{}: {} is not a directory.", path.display(), name.display())
                }
                Err(error) => return Err(error).at(&path),
            }
        }
        let name = relative.file_name().unwrap_or(OsStr::new(".")).to_owned();
        let meta = match missing.is_empty().then(|| dir.symlink_metadata(&name)) {
            None => None,
            Some(Err(error)) if is_absent(&error, &name) => None,
            Some(meta) => Some(meta.at(&path)?),
        };
        Ok(Self { path, dir, missing, name, meta })
    }

    /// A path inside the journal, which lies outside every confinement.
    pub fn ambient(path: &Path) -> Result<Self> {
        let dir = Dir::open_ambient_dir(path.parent().unwrap_or(path), cap_std::ambient_authority()).at(path)?;
        Self::open(dir, Path::new(path.file_name().unwrap_or_default()), path.to_owned())
    }

    pub fn kind(&self) -> Option<Kind> {
        self.meta.as_ref().map(|meta| meta.file_type().into())
    }

    pub fn is_read_only_file(&self) -> bool {
        self.meta.as_ref().is_some_and(|meta| meta.is_file() && meta.permissions().readonly())
    }

    pub fn existing(&self) -> Result<&Metadata> {
        self.meta.as_ref().ok_or_else(|| Error::NotFound(self.path.clone()))
    }

    /// Opens a regular file. Anything else is refused unopened, since opening a device can act on it.
    pub fn file(&self, access: Access) -> Result<(File, Metadata)> {
        let path = self.path.display();
        match self.existing()?.file_type().into() {
            Kind::File => {}
            Kind::Folder => refuse!("{path} is a directory, not a file. Use list_directory to see what it holds."),
            Kind::Link | Kind::Special => {
                refuse!("{path} is not a regular file (it is a FIFO, socket, device or link).")
            }
        }
        let file = os::open(&self.dir, &self.name, access).at(&self.path)?;
        let meta = Metadata::from_file(&file).at(&self.path)?;
        if !meta.is_file() {
            refuse!("{path} is not a regular file.");
        }
        Ok((file, meta))
    }

    pub fn folder(&self) -> Result<Dir> {
        if !self.existing()?.is_dir() {
            refuse!("{} is not a directory. Read it as a file.", self.path.display());
        }
        os::open_folder(&self.dir, &self.name).at(&self.path)
    }

    pub fn make_parents(&mut self, flush: &mut Flush) -> Result<()> {
        for name in std::mem::take(&mut self.missing) {
            match os::make_folder(&self.dir, &name, false) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => made.at(&self.path)?,
            }
            flush.add_folder(&self.dir);
            self.dir = self.dir.open_dir_nofollow(&name).at(&self.path)?;
        }
        Ok(())
    }
}

pub(crate) fn read_at(mut file: &File, start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(256 << 10) as usize);
    file.seek(SeekFrom::Start(start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
