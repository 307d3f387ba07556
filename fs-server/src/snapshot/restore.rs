//! Carrying out a plan. Each path changes by one rename or removal, so after a kill the same undo can go on.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::io::Seek;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;

use super::compare::read_content;
use super::node::{Node, Origin, Transition};
use super::plan::{Plan, Step, node_at};
use super::store::Store;
use crate::LeftReason;
use crate::confinement::spelling::fold;
use crate::confinement::{Confinement, Place};
use crate::error::{At, Error, Result};
use crate::os::{self, Access, Flush, Kind};

/// How far a step is.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    /// What was at its path has gone.
    Cleared,
    Done,
    /// It is not to be carried out.
    Left,
}

struct Restorer<'a> {
    steps: &'a [Step],
    progress: Vec<Progress>,
    store: &'a Store,
    confinement: &'a Confinement,
    draft: &'a OsStr,
    flush: Flush,
    /// The files with several names that have been written.
    rewritten: HashSet<Origin>,
}

fn caseless(path: &Path) -> String {
    fold(&path.to_string_lossy()).to_lowercase()
}

/// A file that had several names is written where it lies, so that it keeps them.
fn is_in_place(step: &Step) -> bool {
    let pair = step.now.as_ref().zip(step.wanted.as_ref());
    pair.is_some_and(|(now, wanted)| wanted.has_links && wanted.is_copied() && now.origin == wanted.origin)
}

fn set_mode(place: &Place, node: &Node) -> Result<()> {
    let mode = node.attributes.as_ref().and_then(|attributes| attributes.mode).unwrap_or(node.mode);
    os::set_mode(&place.dir, &place.name, mode).at(&place.path)
}

impl Restorer<'_> {
    /// The step's place, if it still has what the plan expects.
    fn place(&self, index: usize) -> Result<Place> {
        let Step { path, now, .. } = &self.steps[index];
        let place = self.confinement.exact(path)?;
        let is_as_expected = match (now.as_ref().filter(|_| self.progress[index] == Progress::Waiting), node_at(&place))
        {
            (Some(expected), Some(found)) => found.is_untouched(expected),
            (expected, found) => expected.is_none() && found.is_none(),
        };
        if !is_as_expected {
            return Err(Error::Contended(path.clone()));
        } else if cfg!(windows) && place.is_read_only_file() {
            os::set_mode(&place.dir, &place.name, 0o666).at(path)?;
        }
        Ok(place)
    }

    fn clear(&mut self, index: usize) -> Result<()> {
        let place = self.place(index)?;
        let Place { dir, name, path, .. } = &place;
        if place.kind() == Some(Kind::Folder) { dir.remove_dir(name) } else { dir.remove_file_or_symlink(name) }
            .at(path)?;
        self.progress[index] = if self.steps[index].wanted.is_some() { Progress::Cleared } else { Progress::Done };
        Ok(())
    }

    fn put(&mut self, index: usize, wanted: &Node) -> Result<()> {
        let step = &self.steps[index];
        if is_in_place(step) && wanted.origin.is_some_and(|origin| self.rewritten.contains(&origin)) {
            return Ok(());
        }
        let mut place = self.place(index)?;
        let is_vacant = step.now.is_none() || self.progress[index] == Progress::Cleared;
        if step.keeps_content() {
            return if wanted.is_folder() { Ok(()) } else { set_mode(&place, wanted) };
        } else if !is_vacant && (step.is_source || step.source.is_some() || wanted.is_folder()) {
            return Err(Error::Contended(place.path));
        }
        place.make_parents(&mut self.flush)?;
        let Place { dir, name, path, .. } = &place;
        match step.source {
            Some(source) => self.move_back(source, &place, wanted)?,
            None if wanted.is_folder() => os::make_folder(dir, name, true).at(path)?,
            None if is_in_place(step) => self.write_in_place(&place, wanted)?,
            None => {
                let made = self.make_draft(&place, step, wanted);
                let put = || {
                    if is_vacant {
                        os::rename_new(dir, self.draft, dir, name)
                    } else {
                        dir.rename(self.draft, dir, name)
                    }
                };
                let outcome = made.and_then(|()| put().at(path));
                // A rename onto another name of the same file leaves both.
                let _ = dir.remove_file_or_symlink(self.draft);
                outcome?;
            }
        }
        self.flush.add_folder(dir);
        Ok(())
    }

    fn move_back(&mut self, source: usize, to: &Place, wanted: &Node) -> Result<()> {
        let from = self.place(source)?;
        // Where case is ignored, the old name finds the file itself.
        let is_recased = to.meta.as_ref().map(os::identity) == from.meta.as_ref().map(os::identity);
        match is_recased {
            true => from.dir.rename(&from.name, &to.dir, &to.name),
            false => os::rename_new(&from.dir, &from.name, &to.dir, &to.name),
        }
        .at(&to.path)?;
        self.progress[source] = match self.progress[source] {
            Progress::Left => Progress::Left,
            _ if self.steps[source].wanted.is_some() => Progress::Cleared,
            _ => Progress::Done,
        };
        let _ = set_mode(to, wanted);
        Ok(())
    }

    fn fill(&mut self, file: &mut std::fs::File, wanted: &Node, path: &Path) -> Result<()> {
        self.store.read(wanted.content.as_deref().unwrap_or_default(), file)?;
        file.stream_position().and_then(|size| file.set_len(size)).at(path)?;
        os::dress(file, wanted.modified, wanted.attributes.as_deref(), path);
        self.flush.add(file).at(path)
    }

    fn write_in_place(&mut self, place: &Place, wanted: &Node) -> Result<()> {
        self.store.read(wanted.content.as_deref().unwrap_or_default(), &mut std::io::sink())?;
        let _ = os::set_mode(&place.dir, &place.name, wanted.mode | 0o600);
        self.fill(&mut place.file(Access::Update)?.0, wanted, &place.path)?;
        self.rewritten.extend(wanted.origin);
        Ok(())
    }

    fn make_draft(&mut self, Place { dir, path, .. }: &Place, step: &Step, wanted: &Node) -> Result<()> {
        if wanted.kind == Kind::Link {
            return os::make_link(dir, self.draft, &wanted.target).at(path);
        }
        let has_the_content = |twin: &Place| {
            let read = |mut node: Node| {
                read_content(&mut node, twin);
                node.has_content_of(wanted) && node.mode == wanted.mode
            };
            node_at(twin).is_some_and(read)
        };
        let twin = step.twin.is_absolute().then(|| self.confinement.exact(&step.twin).ok()).flatten();
        if twin.filter(has_the_content).is_some_and(|twin| twin.dir.hard_link(&twin.name, dir, self.draft).is_ok()) {
            return Ok(());
        }
        self.fill(&mut os::open(dir, self.draft, Access::CreatePrivate).at(path)?, wanted, path)
    }

    /// The steps whose entry must go before another can come: at its path, above it, or under another case of its name.
    fn obstacles(&self) -> Vec<usize> {
        let wanted: HashSet<_> =
            self.steps.iter().filter(|step| step.wanted.is_some()).map(|step| caseless(&step.path)).collect();
        let mut above: Option<&Path> = None;
        let mut obstacles = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let Some(now) = step.displaced() else { continue };
            let is_in_the_way = match &step.wanted {
                Some(wanted) => now.is_folder() || wanted.is_folder() || step.source.is_some(),
                None => wanted.contains(&caseless(&step.path)),
            };
            let is_inside = above.is_some_and(|above| step.path.starts_with(above));
            if is_in_the_way && !is_inside {
                above = Some(&step.path);
            }
            obstacles.extend((is_in_the_way || is_inside).then_some(index));
        }
        obstacles
    }

    /// Puts back all that can be put back. One step may have to wait for another, so it goes round until none gets on.
    fn put_all(&mut self) {
        let obstacles = self.obstacles();
        let mut order: Vec<_> = (0..self.steps.len()).collect();
        order.sort_by_key(|index| {
            let step = &self.steps[*index];
            if is_in_place(step) { 1 } else { 2 * u8::from(step.twin.is_absolute()) }
        });
        loop {
            let start = self.progress.clone();
            for index in obstacles.iter().rev().filter(|index| start[**index] == Progress::Waiting) {
                let _ = self.clear(*index);
            }
            for index in order.iter().copied() {
                if let (Some(wanted), Progress::Waiting | Progress::Cleared) =
                    (&self.steps[index].wanted, self.progress[index])
                    && self.put(index, wanted).inspect_err(|error| tracing::debug!("{error}")).is_ok()
                {
                    self.progress[index] = Progress::Done;
                }
            }
            if self.progress == start {
                break;
            }
        }
    }

    /// Makes each read-only folder writable in which an entry is to change. Returns them with their modes.
    fn open_parents(&self) -> Vec<(Place, u32)> {
        let parents: HashSet<_> = self.steps.iter().filter_map(|step| step.path.parent()).collect();
        let open = |path: &Path| {
            let place = self.confinement.exact(path).ok().filter(|place| place.kind() == Some(Kind::Folder))?;
            let mode =
                Some(os::permission_bits(place.meta.as_ref()?)).filter(|mode| cfg!(unix) && mode & 0o200 == 0)?;
            os::set_mode(&place.dir, &place.name, mode | 0o200).ok().map(|()| (place, mode))
        };
        parents.into_iter().filter_map(open).collect()
    }

    /// A folder is opened up while its entries change, and gets its own mode last.
    fn set_folder_modes(&self, are_final: bool) {
        let mut steps: Vec<_> = self.steps.iter().zip(&self.progress).collect();
        are_final.then(|| steps.reverse());
        for (step, progress) in steps.into_iter().filter(|(_, progress)| **progress != Progress::Left) {
            let node = if are_final && *progress == Progress::Done { &step.wanted } else { &step.now };
            let Some(node) = node.as_ref().filter(|node| node.is_folder()) else { continue };
            let Some(place) = self.confinement.exact(&step.path).ok().filter(|it| it.kind() == Some(Kind::Folder))
            else {
                continue;
            };
            let is_new = are_final && !step.keeps_content() && *progress == Progress::Done;
            if let Some(folder) = is_new.then(|| os::folder_file(&place.folder().ok()?)).flatten() {
                os::dress(&folder, None, node.attributes.as_deref(), &place.path);
            }
            let _ = if are_final {
                set_mode(&place, node)
            } else {
                os::set_mode(&place.dir, &place.name, node.mode | 0o700).at(&place.path)
            };
        }
    }
}

impl Plan {
    /// Returns what it has done, and what it has left. New files are first written under the name `draft`.
    pub fn restore(
        self,
        store: &Store,
        confinement: &Confinement,
        draft: &OsStr,
    ) -> (Vec<Transition>, BTreeMap<PathBuf, LeftReason>) {
        let Self { steps, mut left } = self;
        let start = |step: &Step| if left.contains_key(&step.path) { Progress::Left } else { Progress::Waiting };
        let progress = steps.iter().map(start).collect();
        let (flush, rewritten) = Default::default();
        let mut restorer = Restorer { steps: &steps, progress, store, confinement, draft, flush, rewritten };
        restorer.set_folder_modes(false);
        let opened = restorer.open_parents();
        restorer.put_all();
        // What the program made goes last, and only if all that it took is safely back.
        let is_open = |progress: Progress| matches!(progress, Progress::Waiting | Progress::Cleared);
        let is_owed = |(step, progress): (&Step, &Progress)| step.wanted.is_some() && is_open(*progress);
        let is_all_back = restorer.flush.finish().is_ok() && !steps.iter().zip(&restorer.progress).any(is_owed);
        for (index, step) in steps.iter().enumerate().rev() {
            if is_open(restorer.progress[index]) && step.wanted.is_none() && !step.is_source && is_all_back {
                let _ = restorer.clear(index);
            }
            let holds_what_stays =
                || left.range(step.path.clone()..).next().is_some_and(|(path, _)| path.starts_with(&step.path));
            if is_open(restorer.progress[index]) && !(step.wanted.is_none() && holds_what_stays()) {
                let reason = match &step.now {
                    _ if step.wanted.is_some() => LeftReason::Failed,
                    _ if !is_all_back || step.is_source => LeftReason::OnlyCopy,
                    Some(node) if node.is_folder() => LeftReason::ChangedSince,
                    _ => LeftReason::Failed,
                };
                left.insert(step.path.clone(), reason);
            }
        }
        opened.iter().for_each(|(place, mode)| _ = os::set_mode(&place.dir, &place.name, *mode));
        restorer.set_folder_modes(true);
        let progress = restorer.progress;
        let done = |(step, progress): (Step, Progress)| match progress {
            Progress::Done => Some(Transition::new(step.path, step.now, step.wanted)),
            Progress::Cleared => Some(Transition::new(step.path, step.now, None)),
            Progress::Waiting | Progress::Left => None,
        };
        (steps.into_iter().zip(progress).filter_map(done).collect(), left)
    }
}
