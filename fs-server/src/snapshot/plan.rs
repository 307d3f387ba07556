//! Deciding which paths of an observation can go back. Nothing is to be removed that may be the last copy of anything.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::compare::read_content;
use super::node::{MAX_FILE_BYTES, Node, Transition, is_same};
use super::observation::Observation;
use super::store::Store;
use super::{databases, git};
use crate::confinement::{Confinement, Place};
use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access, Kind};
use crate::task::Task;
use crate::{LeftReason, git_paths};

/// What is to happen at one path.
pub(super) struct Step {
    pub path: PathBuf,
    pub now: Option<Node>,
    pub wanted: Option<Node>,
    pub twin: PathBuf,
    /// The step at whose path `wanted` is now, if it has no copy.
    pub source: Option<usize>,
    /// Whether `now` is to be moved to another step's path.
    pub is_source: bool,
}

impl Step {
    /// Whether only its mode is to change.
    pub fn keeps_content(&self) -> bool {
        self.now.as_ref().zip(self.wanted.as_ref()).is_some_and(|(now, wanted)| now.has_content_of(wanted))
    }

    /// What is at the path, if that is to go for good.
    pub fn displaced(&self) -> Option<&Node> {
        self.now.as_ref().filter(|_| !self.is_source && !self.keeps_content())
    }
}

pub(crate) struct Plan {
    /// In the order of their paths. Those that are in `left` are not to be carried out.
    pub(super) steps: Vec<Step>,
    pub left: BTreeMap<PathBuf, LeftReason>,
}

/// What is at `place` under that very name, without its content.
pub(super) fn node_at(place: &Place) -> Option<Node> {
    let meta = place.meta.as_ref()?;
    let listed = os::listed_name(&place.path, &place.path.symlink_metadata().ok()?);
    let is_spelt_so = listed.is_none_or(|name| Some(name.as_os_str()) == place.path.file_name());
    is_spelt_so.then(|| Node::of(&place.dir, &place.name, meta))
}

/// What is at the transition's path, with as much of its content as a comparison needs.
fn look(confinement: &Confinement, Transition { path, before, after, .. }: &Transition) -> Result<Option<Node>> {
    let place = match confinement.exact(path) {
        // A file stands where a folder above it was.
        Err(Error::Refused(_)) => return Ok(None),
        place => place?,
    };
    let Some(mut node) = node_at(&place) else { return Ok(None) };
    let states = || [after, before].into_iter().flatten();
    let may_match = |state: &Node| state.staged.is_some() || (state.content.is_some() && state.size == node.size);
    if node.kind == Kind::File && states().any(may_match) {
        read_content(&mut node, &place);
    } else if node.is_folder() {
        node.opaque =
            states().find(|state| state.origin == node.origin).or(after.as_ref()).and_then(|state| state.opaque);
    }
    Ok(Some(node))
}

impl Plan {
    /// With `has_losses`, data without a copy has gone from the folder, by this change or a later one.
    pub fn new(observation: &Observation, confinement: &Confinement, has_losses: bool, task: &Task) -> Result<Self> {
        let mut plan = Self { steps: Vec::new(), left: BTreeMap::new() };
        let mut not_folders = HashSet::new();
        // The contents that will be in the folder again, and whether any that has left it will not.
        let mut restored = HashSet::new();
        let mut is_missing_data = has_losses;
        for transition in &observation.transitions {
            task.advance(1)?;
            let Transition { path, before, after, twin, stays } = transition;
            let is_cut_off = path.parent().is_some_and(|parent| not_folders.contains(parent));
            let now = if is_cut_off { Ok(None) } else { look(confinement, transition) };
            if now.as_ref().is_ok_and(|now| !now.as_ref().is_some_and(Node::is_folder)) {
                not_folders.insert(path.as_path());
            }
            let is_plain_folder =
                |node: &Option<Node>| node.as_ref().is_some_and(|it| it.is_folder() && it.is_copied());
            let reason = match &now {
                Err(_) => Some(LeftReason::Failed),
                Ok(Some(_)) if *stays == Some(LeftReason::Rebuildable) => *stays,
                Ok(now) if is_same(now.as_ref(), before.as_ref()) => None,
                Ok(now) if stays.is_some() && (now.is_some() || *stays == Some(LeftReason::Outside)) => *stays,
                Ok(now) if now.is_none() || is_same(now.as_ref(), after.as_ref()) => {
                    let (path, twin) = (path.clone(), twin.clone());
                    plan.steps.push(Step {
                        path,
                        now: now.clone(),
                        wanted: before.clone(),
                        twin,
                        source: None,
                        is_source: false,
                    });
                    None
                }
                Ok(now) if is_plain_folder(now) && is_plain_folder(before) => None,
                Ok(_) => Some(LeftReason::ChangedSince),
            };
            let old_file = before.as_ref().filter(|node| node.kind == Kind::File);
            match reason {
                None => restored.extend(old_file.and_then(|node| node.content.as_deref())),
                Some(reason) => {
                    let was_removed = old_file.is_some() && after.as_ref().is_none_or(|node| node.kind != Kind::File);
                    is_missing_data |= was_removed && reason != LeftReason::Outside;
                    plan.left.insert(path.clone(), reason);
                }
            }
        }
        for path in databases::held_back(&observation.transitions, &plan.left, confinement) {
            plan.left.entry(path).or_insert(LeftReason::ChangedSince);
        }
        plan.find_sources(observation);
        plan.spare(|node| is_missing_data && node.content.as_deref().is_none_or(|content| !restored.contains(content)));
        plan.check_git(observation, confinement).map(|()| plan)
    }

    /// What has no copy can only be moved back.
    fn find_sources(&mut self, observation: &Observation) {
        let origin_now = |(index, step): (usize, &Step)| Some((step.displaced()?.origin?, index));
        let mut present: HashMap<_, _> = self.steps.iter().enumerate().filter_map(origin_now).collect();
        let lost: HashSet<_> = observation.uncopied().map(|transition| transition.path.as_path()).collect();
        for index in 0..self.steps.len() {
            let step = &self.steps[index];
            let Some(wanted) = step.wanted.as_ref().filter(|node| !node.is_copied() && !step.keeps_content()) else {
                continue;
            };
            let is_as_it_was =
                |source: &usize| self.steps[*source].now.as_ref().is_some_and(|now| now.is_untouched(wanted));
            match wanted.origin.and_then(|origin| present.remove(&origin)).filter(is_as_it_was) {
                Some(source) => (self.steps[index].source, self.steps[source].is_source) = (Some(source), true),
                None => {
                    let reason = match () {
                        () if wanted.is_derived() => LeftReason::Rebuildable,
                        () if wanted.kind == Kind::Special || lost.contains(step.path.as_path()) => LeftReason::NoCopy,
                        () => LeftReason::ChangedSince,
                    };
                    self.left.insert(step.path.clone(), reason);
                }
            }
        }
    }

    /// Leaves what cannot be copied before it goes, and the new or grown files that `may_be_last` picks.
    fn spare(&mut self, may_be_last: impl Fn(&Node) -> bool) {
        for step in &self.steps {
            let Some(now) = step.displaced() else { continue };
            let has_grown = step.wanted.as_ref().is_none_or(|old| old.kind != Kind::File || old.size < now.size);
            let is_spared = has_grown && git_paths::split(&step.path).is_none() && may_be_last(now);
            let reason = match now.kind {
                Kind::Folder if now.is_derived() => LeftReason::Rebuildable,
                Kind::Folder if now.opaque.is_some() => LeftReason::OnlyCopy,
                Kind::File if now.size > MAX_FILE_BYTES || is_spared => LeftReason::OnlyCopy,
                _ => continue,
            };
            self.left.entry(step.path.clone()).or_insert(reason);
        }
    }

    /// HEAD, the index and the stash go back with the files, or nothing does.
    fn check_git(&self, observation: &Observation, confinement: &Confinement) -> Result<()> {
        let is_followed = |dir: &PathBuf| observation.repositories.iter().any(|shift| shift.dir.0 == *dir);
        if let Some(step) = self.steps.iter().find(|step| !git::checkouts_of(&step.path).iter().all(is_followed)) {
            let branch = step.path.file_name().unwrap_or_default().display();
            refuse!(
                "Nothing was undone: the branch {branch} has been checked out since. Leave it with `git switch -`, and undo again."
            );
        }
        for shift in &observation.repositories {
            let name = confinement.brief(&shift.dir.0);
            let is_at_odds = |(path, reason): &(&PathBuf, &LeftReason)| {
                **reason != LeftReason::Rebuildable && git_paths::split(path).is_none() && shift.moves_head()
            };
            if shift.has_moved_on() {
                refuse!("Nothing was undone: git has been used on {name} since. {}", shift.advice());
            } else if let Some((path, reason)) = self.left.iter().find(is_at_odds) {
                let path = confinement.brief(path);
                refuse!(
                    "Nothing was undone, or git would be at odds with {path}, which cannot go back: {reason}. {}",
                    shift.advice()
                );
            }
        }
        Ok(())
    }

    /// Copies each file that is to go, so that the undo can be undone. One that cannot be copied stays.
    pub fn keep_displaced(&mut self, store: &Store, confinement: &Confinement, task: &Task) -> Result<()> {
        let keep = |path: &Path, node: &mut Node| {
            let place = confinement.exact(path)?;
            if node.is_folder() {
                node.attributes =
                    place.folder().ok().and_then(|dir| os::attributes(&dir.into_std_file()).ok()).map(Box::new);
            } else if node.kind == Kind::File {
                let (file, _) = place.file(Access::Read)?;
                node.attributes = Some(os::attributes(&file).at(path)?.into());
                node.content = Some(store.keep(&file, node.size, path, task)?.to_string());
            }
            Ok(())
        };
        store.transaction(|| {
            for step in &mut self.steps {
                let is_displaced = step.displaced().is_some() && !self.left.contains_key(&step.path);
                let Some(node) = &mut step.now else { continue };
                if step.is_source || step.wanted.as_ref().is_some_and(|wanted| wanted.content.is_none()) {
                    node.content = None;
                }
                match is_displaced.then(|| keep(&step.path, node)) {
                    Some(Err(Error::Io { path, .. })) if path == step.path => {
                        _ = self.left.insert(path, LeftReason::OnlyCopy)
                    }
                    outcome => outcome.unwrap_or(Ok(()))?,
                }
            }
            Ok(())
        })
    }

    /// What the undo is about to do.
    pub fn intended(&self) -> Vec<Transition> {
        let steps = self.steps.iter().filter(|step| !self.left.contains_key(&step.path));
        steps.map(|step| Transition::new(step.path.clone(), step.now.clone(), step.wanted.clone())).collect()
    }
}
