//! From the difference between the mirror and the folder to changes in the journal.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::Recorded;
use super::mirror::Mirror;
use super::scan::{Copy, Scan};
use crate::call::Call;
use crate::change::Changer;
use crate::error::{At, Result};
use crate::journal::record::Entry;
use crate::os::Kind;

#[derive(Default)]
struct Difference {
    /// With all that was below them. One that is in `made` too has become something else.
    removed: BTreeSet<PathBuf>,
    made: BTreeSet<PathBuf>,
    rewritten: BTreeSet<PathBuf>,
}

/// `top` and the paths below it, parents first.
fn subtree<'a>(paths: &'a BTreeSet<PathBuf>, top: &'a PathBuf) -> impl Iterator<Item = &'a PathBuf> {
    paths.range::<PathBuf, _>(top..).take_while(move |path| path.starts_with(top))
}

impl Mirror {
    fn difference(&self, call: &Call, scan: Scan) -> Difference {
        let mut difference = Difference::default();
        for seen in scan.changed {
            let Some(known) = self.known.get(&seen.path) else {
                if !seen.path.ancestors().any(|path| self.left_out.contains(path)) {
                    difference.made.insert(seen.path);
                }
                continue;
            };
            let is_same = |copy: &Copy| call.sandbox.exact(&seen.path).is_ok_and(|place| self.is_same(copy, &place));
            if known.kind == seen.kind && known.copy.as_ref().is_some_and(is_same) {
                continue;
            } else if known.kind == Kind::File && seen.kind == Kind::File {
                difference.rewritten.insert(seen.path);
            } else {
                difference.removed.insert(seen.path.clone());
                difference.made.insert(seen.path);
            }
        }
        for path in scan.gone.into_iter().collect::<BTreeSet<_>>() {
            let went_with_parent = path.parent().is_some_and(|parent| difference.removed.contains(parent));
            if went_with_parent || call.sandbox.exact(&path).is_ok_and(|place| place.meta.is_none()) {
                difference.removed.insert(path);
            }
        }
        difference
    }

    fn copy_of(&self, path: &Path) -> Option<&Copy> {
        self.known.get(path)?.copy.as_ref()
    }

    fn write_out(&self, copies: &[&Copy], file: &mut File, path: &Path) -> Result<()> {
        copies.iter().try_for_each(|copy| io::copy(&mut self.content(copy)?, file).map(drop)).at(path)
    }

    fn adopt_removals(
        &self,
        changer: &mut Changer,
        removed: &BTreeSet<PathBuf>,
        lost: &mut Vec<PathBuf>,
    ) -> Result<()> {
        for top in removed.iter().filter(|path| path.parent().is_none_or(|parent| !removed.contains(parent))) {
            let mut copies = Vec::new();
            let mut entries = Vec::new();
            for path in subtree(removed, top) {
                match (self.copy_of(path), path.strip_prefix(top)) {
                    (Some(copy), Ok(below)) => {
                        entries.push(Entry { path: below.to_owned(), ..copy.entry.clone() });
                        copies.push(copy);
                    }
                    _ => lost.push(path.clone()),
                }
            }
            if self.copy_of(top).is_some() {
                changer.adopt_deletion(top, &entries, |file| self.write_out(&copies, file, top))?;
            }
        }
        Ok(())
    }

    fn adopt_the_rest(
        &self,
        call: &Call,
        changer: &mut Changer,
        difference: &Difference,
        lost: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let Difference { removed, made, rewritten } = difference;
        for path in rewritten {
            match (self.copy_of(path), call.sandbox.exact(path)) {
                (Some(copy), Ok(place)) if place.file(crate::os::Access::Read).is_ok() => {
                    changer.adopt_write(&place, copy.entry.size, |file| self.write_out(&[copy], file, path))?;
                }
                _ => lost.push(path.clone()),
            }
        }
        // A new folder goes when the last of its entries has.
        for path in made.iter().filter(|path| subtree(made, path).nth(1).is_none()) {
            let new_parents = path.ancestors().skip(1).take_while(|parent| made.contains(*parent)).count();
            let Ok(place) = call.sandbox.exact(path) else { continue };
            let holds_ignored = place.folder().is_ok_and(|dir| dir.entries().is_ok_and(|mut all| all.next().is_some()));
            if (!holds_ignored || removed.contains(path)) && changer.adopt_creation(&place, new_parents).is_err() {
                lost.push(path.clone());
            }
        }
        Ok(())
    }

    /// No two steps of a change may have one path, so where something has been replaced, the removals are a change by themselves.
    pub fn record(&self, call: &Call, top: &Path, scan: Scan, tool: &str) -> Result<Recorded> {
        let difference = self.difference(call, scan);
        let mut recorded = Recorded::default();
        if [&difference.removed, &difference.made, &difference.rewritten].iter().all(|paths| paths.is_empty()) {
            return Ok(recorded);
        }
        let mut lost = Vec::new();
        let mut commit = |changer: Changer| {
            changer.commit_adopted().map(|landed| recorded.changes.extend(landed.map(|landed| call.details(landed))))
        };
        let mut changer = call.begin(tool, &[top])?;
        self.adopt_removals(&mut changer, &difference.removed, &mut lost)?;
        if !difference.removed.is_disjoint(&difference.made) {
            commit(changer)?;
            changer = call.begin(tool, &[top])?;
        }
        self.adopt_the_rest(call, &mut changer, &difference, &mut lost)?;
        commit(changer)?;
        recorded.lost = lost.iter().map(|path| call.sandbox.brief(path)).collect();
        Ok(recorded)
    }
}
