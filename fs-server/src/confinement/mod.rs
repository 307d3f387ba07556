//! The allowed folders, and the one way from a typed path to a handle inside them.
//!
//! A path is first resolved by name and checked. It is then opened from its allowed folder, one
//! part at a time and without following links, so a link that is swapped in meanwhile fails the call.

mod deny;
mod place;
mod root;
pub(crate) mod spelling;

use std::path::{Path, PathBuf};

use globset::GlobSet;
pub(crate) use place::{Place, descend, read_at};

use crate::error::{Error, Result, refuse};
use crate::git_paths::{is_git_code, is_git_dir};
pub(crate) use root::Root;
pub(crate) use spelling::slashed;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intent {
    Read,
    /// Looks at the entry itself, which may be a link.
    ReadEntry,
    Write,
    /// Moves, creates or deletes the entry itself.
    WriteEntry,
}

pub(crate) struct Confinement {
    pub roots: Vec<Root>,
    /// Where relative paths start, if the first folder that was named is missing.
    pub missing_base: Option<PathBuf>,
    /// Whether a call may write git's hooks and settings.
    pub allows_git_hooks: bool,
    denied: GlobSet,
    /// Those of the journal's and the documents' folders that the allowed folders reach, in lower case.
    private: Vec<PathBuf>,
}

impl Confinement {
    pub fn new(roots: Vec<Root>, deny: &[String], journal: &Path) -> Result<Self> {
        let denied = deny::compile(deny, &roots)?;
        let real = |folder: &Path| spelling::real(Path::new(""), folder, true, |_| Ok(()));
        // The cache has the text of documents that are denied, or outside the allowed folders.
        let cache = documents::Reader::cache_folder().and_then(|folder| real(&folder).ok());
        let mut private: Vec<_> =
            cache.iter().chain([&real(journal)?]).map(|folder| PathBuf::from(caseless(folder))).collect();
        let tops: Vec<_> = roots.iter().map(|root| PathBuf::from(caseless(&root.path))).collect();
        private.retain(|folder| tops.iter().any(|top| folder.starts_with(top) || top.starts_with(folder)));
        Ok(Self { roots, missing_base: None, allows_git_hooks: false, denied, private })
    }

    /// Whether this entry is hidden, given that its parents are not.
    pub fn hides_entry(&self, path: &Path) -> bool {
        self.hides_anything() && {
            let path = caseless(path);
            self.private.iter().any(|folder| folder == Path::new(&path)) || self.denied.is_match(path)
        }
    }

    /// A path for a model to read: relative and with `/`, if it is inside the first folder.
    pub fn brief(&self, path: &Path) -> String {
        let base = self.roots.first().filter(|_| self.missing_base.is_none());
        let path = base.and_then(|root| path.strip_prefix(&root.path).ok()).unwrap_or(path);
        let text = spelling::shown(path).replace(std::path::MAIN_SEPARATOR, "/");
        match text.as_str() {
            "" => ".".to_owned(),
            _ if path.starts_with("~") => format!("./{text}"),
            _ => text,
        }
    }

    /// The allowed folders that lie inside no other.
    pub fn tops(&self) -> Vec<&Root> {
        let is_inside_another = |index: usize, root: &Root| {
            let holds = |(at, other): (usize, &Root)| {
                root.path.starts_with(&other.path) && (root.path != other.path || at < index)
            };
            self.roots.iter().enumerate().any(holds)
        };
        self.roots
            .iter()
            .enumerate()
            .filter(|(index, root)| !is_inside_another(*index, root))
            .map(|(_, root)| root)
            .collect()
    }

    pub fn hides_anything(&self) -> bool {
        !self.private.is_empty() || !self.denied.is_empty()
    }

    fn check_visible(&self, path: &Path, shown: &Path) -> Result<()> {
        if self.hides_anything() && path.ancestors().any(|path| self.hides_entry(path)) {
            return Err(Error::Denied(format!("{} is hidden by this server's settings.", shown.display())));
        }
        Ok(())
    }

    /// The innermost allowed folder that holds `path`. Of two equal ones, the read-only one.
    pub fn root_of(&self, path: &Path) -> Option<&Root> {
        let holding = self.roots.iter().filter(|root| path.starts_with(&root.path));
        holding.max_by_key(|root| (root.path.as_os_str().len(), !root.writable))
    }

    pub fn resolve(&self, typed: &str, intent: Intent) -> Result<Place> {
        let Some(first) = self.roots.first() else {
            let advice = "no directory is allowed. Start fs-server with a folder, or use a client that sends roots.";
            return Err(Error::Denied(advice.to_owned()));
        };
        self.follow(&spelling::absolute(typed, self.missing_base.as_ref().unwrap_or(&first.path))?, intent)
    }

    /// Like [`Self::resolve`], for a path that is absolute and clean already.
    pub fn follow(&self, path: &Path, intent: Intent) -> Result<Place> {
        self.check_visible(path, path)?;
        let start = self.root_of(path).map_or(Path::new(""), |root| &root.path);
        let rest = path.strip_prefix(start).unwrap_or(path);
        let follow_last = matches!(intent, Intent::Read | Intent::Write);
        let real = spelling::real(start, rest, follow_last, |link| self.check_visible(link, path))?;
        let root = self.admit(&real, path, matches!(intent, Intent::Write | Intent::WriteEntry))?;
        let place = Self::open(root, &real)?;
        let plants = match intent {
            Intent::Read | Intent::ReadEntry => false,
            Intent::Write => is_git_code(&real) || is_git_dir(&real),
            Intent::WriteEntry => is_git_code(&real) || (is_git_dir(&real) && place.meta.is_none()),
        };
        if plants && !self.allows_git_hooks {
            return Err(Error::Denied(format!(
                "git runs what {} says with all of the user's rights. The user can allow such writes with --allow-git-hooks.",
                path.display()
            )));
        }
        Ok(place)
    }

    /// Opens a real path from the journal for writing. No link is followed.
    pub fn exact(&self, path: &Path) -> Result<Place> {
        Self::open(self.admit(path, path, true)?, path)
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.admit(path, path, false).is_ok()
    }

    pub fn may_write(&self, path: &Path) -> bool {
        self.admit(path, path, true).is_ok()
    }

    fn open(root: &Root, real: &Path) -> Result<Place> {
        Place::open(root.open()?, real.strip_prefix(&root.path).unwrap_or(real), real.to_owned())
    }

    fn admit(&self, real: &Path, shown: &Path, write: bool) -> Result<&Root> {
        let clean = !real.components().any(|part| part == std::path::Component::ParentDir);
        let Some(root) = self.root_of(real).filter(|_| clean) else {
            let allowed: Vec<_> = self.roots.iter().map(|root| root.path.to_string_lossy()).collect();
            let shown = shown.display();
            let allowed = allowed.join(", ");
            return Err(Error::Denied(format!("{shown} is outside the allowed directories: {allowed}")));
        };
        self.check_visible(real, shown)?;
        if write && !root.writable {
            return Err(Error::Denied(format!("{} is in a read-only directory.", shown.display())));
        }
        Ok(root)
    }

    /// Refuses to move or delete an allowed folder, or a folder that holds one.
    pub fn check_removable(&self, path: &Path) -> Result<()> {
        match self.roots.iter().find(|root| root.path.starts_with(path)) {
            Some(root) => refuse!("{} is an allowed directory, which cannot be moved or deleted.", root.path.display()),
            None => Ok(()),
        }
    }
}

/// What is hidden stays so in any case, also before it exists and has a spelling of its own.
fn caseless(path: &Path) -> String {
    spelling::fold(&path.to_string_lossy()).to_lowercase()
}
