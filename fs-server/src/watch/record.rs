//! From the difference between the mirror and the folder to changes in the journal.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::Recorded;
use super::difference::{Difference, subtree};
use super::mirror::Mirror;
use super::scan::Copy;
use crate::call::Call;
use crate::change::Changer;
use crate::error::{At, Result};
use crate::journal::record::Entry;

impl Mirror {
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
        let Difference { removed, made, rewritten, .. } = difference;
        for path in rewritten {
            match (self.copy_of(path), call.confinement.exact(path)) {
                (Some(copy), Ok(place)) if place.file(crate::os::Access::Read).is_ok() => {
                    changer.adopt_write(&place, copy.entry.size, |file| self.write_out(&[copy], file, path))?;
                }
                _ => lost.push(path.clone()),
            }
        }
        let mut whole: Option<&Path> = None;
        for path in made {
            // A new folder goes when the last of its entries has. One in another entry's place must go with its ignored files.
            let goes_whole = removed.contains(path) && !difference.has_older_below(path);
            if whole.is_some_and(|top| path.starts_with(top)) || (!goes_whole && subtree(made, path).nth(1).is_some()) {
                continue;
            }
            let Ok(place) = call.confinement.exact(path) else { continue };
            let holds_ignored = place.folder().is_ok_and(|dir| dir.entries().is_ok_and(|mut all| all.next().is_some()));
            if goes_whole || !holds_ignored {
                whole = Some(path);
                lost.extend(changer.adopt_creation(&place, difference.new_parents(path)).err().map(|_| path.clone()));
            }
        }
        Ok(())
    }

    /// No two steps of a change may overlap. So it can take several changes, in an order in which they could have been made.
    pub fn record(&self, call: &Call, top: &Path, difference: &Difference, tool: &str) -> Result<Recorded> {
        let mut recorded = Recorded::default();
        let mut lost: Vec<_> = difference.arrived.iter().chain(&difference.vanished).cloned().collect();
        if difference.has_steps() {
            let mut commit = |changer: Changer| {
                changer.commit_adopted().map(|landed| {
                    let Some(landed) = landed else { return };
                    let count = landed.steps.len();
                    let details = call.details(landed);
                    recorded.unlisted += count - details.changes.len();
                    recorded.changes.push(details);
                })
            };
            let removed = &difference.removed - &difference.moved.values().cloned().collect();
            let leaves_removed = |from: &Path| from.ancestors().any(|above| removed.contains(above));
            let adopt_moves = |is_early: bool, lost: &mut Vec<PathBuf>| {
                let mut changer = call.begin(tool, &[top])?;
                for (path, from) in difference.moved.iter().filter(|(_, from)| leaves_removed(from) == is_early) {
                    let place = call.confinement.exact(path);
                    let adopted =
                        place.and_then(|place| changer.adopt_move(from, &place, difference.new_parents(path)));
                    lost.extend(adopted.err().map(|_| from.clone()));
                }
                Result::Ok(changer)
            };
            let has_moves = !difference.moved.is_empty();
            if has_moves {
                commit(adopt_moves(true, &mut lost)?)?;
            }
            let mut changer = call.begin(tool, &[top])?;
            self.adopt_removals(&mut changer, &removed, &mut lost)?;
            if has_moves || !removed.is_disjoint(&difference.made) {
                commit(changer)?;
                if has_moves {
                    commit(adopt_moves(false, &mut lost)?)?;
                }
                changer = call.begin(tool, &[top])?;
            }
            self.adopt_the_rest(call, &mut changer, difference, &mut lost)?;
            commit(changer)?;
        }
        lost.sort_unstable();
        recorded.lost = lost.iter().map(|path| call.confinement.brief(path)).collect();
        Ok(recorded)
    }
}
