//! Staging moves. In a list, one may take the name that another gives up.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::Changer;
use super::entries::check_pair;
use super::staged::{Staged, is_recased};
use super::tree::{MOVED_BYTES, Tree};
use crate::cloud;
use crate::error::{Error, Result, refuse};
use crate::journal::record::{Action, Chain};
use crate::os;

/// No path may be a source twice or a destination twice, or lie inside another that moves.
fn check_apart(pairs: &[(PathBuf, PathBuf)]) -> Result<()> {
    let mut ends = BTreeMap::<&Path, [usize; 2]>::new();
    for (from, to) in pairs {
        ends.entry(from).or_default()[0] += 1;
        ends.entry(to).or_default()[1] += 1;
    }
    match ends.iter().find(|(_, counts)| counts.iter().any(|count| *count > 1)) {
        Some((path, [(2..), _])) => refuse!("{} is to be moved twice. Nothing was changed.", path.display()),
        Some((path, _)) => {
            return Err(Error::Exists(format!("Two entries are to become {}. Nothing was changed.", path.display())));
        }
        None => {}
    }
    match ends.keys().zip(ends.keys().skip(1)).find(|(outer, inner)| inner.starts_with(outer)) {
        Some((outer, inner)) if pairs.len() > 1 => {
            refuse!(
                "{} lies inside {}, which is in the list too. Nothing was changed. Use two calls.",
                inner.display(),
                outer.display()
            )
        }
        _ => Ok(()),
    }
}

/// The moves in an order in which each finds its destination free. One of each circle comes with `true`: its source
/// is set aside first.
fn in_order(pairs: &[(PathBuf, PathBuf)], by_source: &HashMap<&Path, usize>) -> Vec<(usize, bool)> {
    let mut is_taken = vec![false; pairs.len()];
    let mut order = Vec::new();
    for first in 0..pairs.len() {
        let mut chain = Vec::new();
        let mut next = Some(first);
        while let Some(index) = next.filter(|index| !std::mem::replace(&mut is_taken[*index], true)) {
            chain.push(index);
            next = by_source.get(&*pairs[index].1).copied();
        }
        let is_circle = next == Some(first);
        order.extend(chain.into_iter().rev().map(|index| (index, is_circle && index == first)));
    }
    order
}

impl Changer<'_> {
    /// Each pair is a source and its destination.
    pub fn rename(&mut self, pairs: &[(PathBuf, PathBuf)]) -> Result<()> {
        let confinement = self.scope.confinement;
        check_apart(pairs)?;
        let by_source: HashMap<_, _> = pairs
            .iter()
            .enumerate()
            .filter(|(_, (from, to))| from != to)
            .map(|(index, (from, _))| (&**from, index))
            .collect();
        let is_chained = pairs.iter().any(|(_, to)| by_source.contains_key(&**to));
        for (index, closes_circle) in in_order(pairs, &by_source) {
            let (source, mut destination) = (confinement.exact(&pairs[index].0)?, confinement.exact(&pairs[index].1)?);
            confinement.check_removable(&source.path)?;
            if by_source.contains_key(&*destination.path) {
                destination.meta = None;
            }
            if !is_recased(&source, &destination) {
                check_pair(&source, &destination)?;
            }
            let mut tree = Tree::at(&source, self.scope.task);
            let entries = tree.scan()?;
            cloud::check_no_stub(&source.path, &entries)?;
            self.check_all_visible(&source.path, &entries)?;
            self.check_all_visible(&destination.path, &entries)?;
            let fingerprint = tree.fingerprint(&entries, MOVED_BYTES)?;
            let number = source.meta.as_ref().and_then(os::identity).map(|(_, number)| number);
            let chain = is_chained.then_some(Chain { number, closes_circle });
            let step =
                self.open_step(&mut destination, Action::Move { from: source.path.clone(), fingerprint, chain })?;
            self.close_step(step, Staged::Tree(entries));
        }
        Ok(())
    }
}
