//! Walking folders through handles, in parallel, without following links.

mod expand;
mod ignores;
mod page;
mod pattern;

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cap_std::fs::Dir;
pub(crate) use expand::{Expansion, base_of, is_glob};
pub(crate) use ignores::Ignores;
pub(crate) use page::Page;
pub(crate) use pattern::Patterns;

use crate::confinement::Confinement;
use crate::error::{At, Error, Result};
use crate::os::{self, Kind};
use crate::task::Task;

const MAX_DEPTH: usize = 200;
const SHOWN_PROBLEMS: usize = 5;
/// A folder's entries go to the threads in batches of this size, so that one large folder uses them all.
const BATCH: usize = 256;

pub(crate) struct Item {
    pub name: OsString,
    pub kind: Kind,
}

/// What a parallel walk does with the entries that it finds.
pub(crate) trait Visitor: Sync {
    /// Whether anything in the folder at this path can still matter.
    fn wants(&self, folder: &Path) -> bool;
    /// `path` is the entry's full path, and `dir` the folder that holds it.
    fn visit(&self, dir: &Dir, item: &Item, path: &Path);
    /// An entry that is hidden, excluded or ignored.
    fn pass_over(&self, _dir: &Dir, _item: &Item, _path: &Path) {}
}

pub(crate) struct Walk<'a> {
    confinement: &'a Confinement,
    task: &'a Task,
    top: &'a Path,
    excluded: Patterns,
    use_ignores: bool,
    ignored: AtomicUsize,
    /// For each kind, how many were passed over, and the first few.
    passed: Mutex<BTreeMap<Passed, (usize, Vec<String>)>>,
}

/// Why an entry was not searched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Passed {
    Unreadable,
    Secret,
    Cloud,
    Link,
    Binary,
    Large,
    Document,
    Gaps,
}

impl<'a> Walk<'a> {
    pub fn new(
        confinement: &'a Confinement,
        task: &'a Task,
        top: &'a Path,
        exclude: &[String],
        include_ignored: bool,
    ) -> Result<Self> {
        let excluded = Patterns::globs(exclude, top)?;
        Ok(Self {
            confinement,
            task,
            top,
            excluded,
            use_ignores: !include_ignored,
            ignored: 0.into(),
            passed: Mutex::default(),
        })
    }

    /// The ignore rules that the folders above the top, inside the allowed one, put on it.
    pub fn inherited_ignores(&self) -> Ignores {
        let parents: Vec<_> =
            self.top.ancestors().skip(1).take_while(|path| self.confinement.root_of(path).is_some()).collect();
        parents.into_iter().rev().filter(|_| self.use_ignores).fold(Ignores::default(), |ignores, path| {
            match self.confinement.follow(path, crate::confinement::Intent::Read).and_then(|place| place.folder()) {
                Ok(dir) => ignores.with_rules_of(&dir, path),
                Err(_) => ignores,
            }
        })
    }

    /// The entries of one folder that the walk shows, unsorted, and the ignore rules below it.
    pub fn read(&self, dir: &Dir, path: &Path, inherited: &Ignores) -> Result<(Vec<Item>, Ignores)> {
        self.sift(dir, path, inherited, |_, _| {})
    }

    fn sift(
        &self,
        dir: &Dir,
        path: &Path,
        inherited: &Ignores,
        pass_over: impl Fn(&Item, &Path),
    ) -> Result<(Vec<Item>, Ignores)> {
        let mut items = Vec::new();
        let mut has_rules = false;
        os::list(dir, |name, kind| {
            has_rules |= name == ".gitignore" || name == ".git";
            items.push(Item { name: name.to_owned(), kind });
            items.len() % 4096 != 0 || self.task.check().is_ok()
        })
        .at(path)?;
        self.task.advance(items.len())?;
        let ignores =
            if has_rules && self.use_ignores { inherited.with_rules_of(dir, path) } else { inherited.clone() };
        if has_rules || !ignores.is_empty() || !self.excluded.is_empty() || self.confinement.hides_anything() {
            items.retain(|item| {
                let path = path.join(&item.name);
                let is_barred = self.confinement.hides_entry(&path) || self.excluded.matches(&path);
                let is_ignored = !is_barred
                    && self.use_ignores
                    && (item.name == ".git" || ignores.hide(&path, item.kind == Kind::Folder));
                self.ignored.fetch_add(is_ignored.into(), Ordering::Relaxed);
                if is_barred || is_ignored {
                    pass_over(item, &path);
                }
                !is_barred && !is_ignored
            });
        }
        Ok((items, ignores))
    }

    /// Notes something that could not be read.
    pub fn skip(&self, error: &Error) {
        self.note(Passed::Unreadable, || error.to_string());
    }

    /// Notes an entry that was not searched.
    pub fn pass(&self, why: Passed, path: &Path) {
        self.note(why, || self.confinement.brief(path).replace(char::is_control, "?"));
    }

    fn note(&self, why: Passed, name: impl FnOnce() -> String) {
        let mut passed = self.passed.lock();
        let (count, names) = passed.entry(why).or_default();
        *count += 1;
        if names.len() < SHOWN_PROBLEMS {
            names.push(plumbing::text::clip(&name(), if why == Passed::Unreadable { 200 } else { 60 }).to_owned());
        }
    }

    /// What the caller should know was left out, besides what is ignored.
    pub fn problems(&self) -> Vec<String> {
        let passed = self.passed.lock();
        let note = |(why, (count, names)): (&Passed, &(usize, Vec<String>))| {
            let what = match why {
                Passed::Unreadable => "unreadable entries",
                Passed::Secret => "files that may hold secrets",
                Passed::Cloud => "files that are only in the cloud, which are fetched only by name",
                Passed::Link => "links, which are followed only when given as path",
                Passed::Binary => "binary files",
                Passed::Large => "files that are too large",
                Passed::Document => {
                    "documents that have the text but cannot be changed so (for a workbook, use edit_table)"
                }
                Passed::Gaps => "documents' unreadable parts, such as scanned pages, which a read of the file names",
            };
            format!("Skipped {count} {what}: {}{}", names.join("; "), if *count > names.len() { "; …" } else { "" })
        };
        passed.iter().map(note).collect()
    }

    /// How many entries were ignored, and how many were left out for another reason.
    pub fn counts(&self) -> (usize, usize) {
        (self.ignored.load(Ordering::Relaxed), self.passed.lock().values().map(|(count, _)| count).sum())
    }

    /// All that the caller should know was left out.
    pub fn notes(&self) -> Vec<String> {
        self.notes_with(" Set includeIgnored to true to see them.")
    }

    /// The same, for a tool that cannot be made to include what is ignored.
    pub fn plain_notes(&self) -> Vec<String> {
        self.notes_with("")
    }

    fn notes_with(&self, advice: &str) -> Vec<String> {
        let ignored = self.ignored.load(Ordering::Relaxed);
        let note = format!("Skipped {ignored} ignored entries (.gitignore or .git).{advice}");
        (ignored > 0).then_some(note).into_iter().chain(self.problems()).collect()
    }

    pub fn run(&self, pool: &rayon::ThreadPool, dir: Dir, visitor: &impl Visitor) -> Result<()> {
        pool.scope(|scope| self.spread(scope, dir, self.top.to_owned(), &self.inherited_ignores(), 0, visitor))?;
        self.task.check()
    }

    /// Each thread takes its newest job first, so few folders are open at a time however wide the tree is.
    fn spread<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        dir: Dir,
        path: PathBuf,
        inherited: &Ignores,
        depth: usize,
        visitor: &'s impl Visitor,
    ) -> Result<()> {
        let (mut items, ignores) =
            self.sift(&dir, &path, inherited, |item, path| visitor.pass_over(&dir, item, path))?;
        let folder = Arc::new((dir, path, ignores));
        let mut subfolders: Vec<_> =
            items.iter().filter(|item| item.kind == Kind::Folder).map(|item| item.name.clone()).collect();
        subfolders.sort_unstable();
        for name in subfolders.into_iter().rev() {
            let parent = folder.clone();
            scope.spawn(move |scope| {
                let path = parent.1.join(&name);
                if self.task.check().is_err() || !visitor.wants(&path) {
                    return;
                } else if depth >= MAX_DEPTH {
                    return self.skip(&Error::Refused(format!("over {MAX_DEPTH} levels deep: {}", path.display())));
                }
                let dir = os::open_folder(&parent.0, &name).at(&path);
                let ignores = parent.2.clone();
                drop(parent);
                if let Err(error) = dir.and_then(|dir| self.spread(scope, dir, path, &ignores, depth + 1, visitor)) {
                    self.skip(&error);
                }
            });
        }
        let visit = move |folder: &(Dir, PathBuf, Ignores), items: &[Item]| {
            let mut path = folder.1.clone();
            for item in items.iter().take_while(|_| self.task.check().is_ok()) {
                path.push(&item.name);
                visitor.visit(&folder.0, item, &path);
                path.pop();
            }
        };
        while items.len() > BATCH {
            let batch = items.split_off(items.len() - BATCH);
            let folder = folder.clone();
            scope.spawn(move |_| visit(&folder, &batch));
        }
        visit(&folder, &items);
        Ok(())
    }
}
