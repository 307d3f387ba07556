//! The commands on the journal: `history`, `diff`, `undo` and `prune`.

use std::path::PathBuf;
use std::time::Duration;

use fs_server::{Change, Journal, Left};

use crate::options::Failure;

fn age(change: &Change) -> Duration {
    change.time.elapsed().unwrap_or_default()
}

fn rows(changes: &[Change]) -> String {
    changes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

/// The recent changes under the current folder that still stand, newest first, and that folder.
fn recent(journal: &Journal, since: Duration) -> Result<(Vec<Change>, PathBuf), Failure> {
    let here = std::env::current_dir()?;
    let counts =
        |change: &Change| !change.undone && !change.is_undo && change.paths.iter().any(|path| path.starts_with(&here));
    let changes = journal.changes()?.take_while(|change| age(change) <= since).filter(counts).collect();
    Ok((changes, here))
}

fn confirm(plan: &str, yes: bool) -> Result<(), Failure> {
    eprintln!("{}", printable(plan));
    if yes {
        return Ok(());
    }
    eprint!("Go ahead? [y/N] ");
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err("nothing was done. To go ahead unasked, add --yes".into()),
    }
}

pub fn history(journal: &Journal) -> Result<String, Failure> {
    let changes = journal.history()?;
    Ok(if changes.is_empty() { "No changes are recorded.".to_owned() } else { rows(&changes) })
}

pub fn diff(journal: &Journal, since: Duration) -> Result<String, Failure> {
    match recent(journal, since)? {
        (changes, here) if changes.is_empty() => {
            Ok(format!("Nothing has changed under {} in that time.", here.display()))
        }
        (changes, _) => Ok(journal.diff(&changes)?.trim_end().to_owned()),
    }
}

pub fn undo(journal: &Journal, id: Option<&str>) -> Result<String, Failure> {
    let change = if id.is_some() { journal.undo(id) } else { journal.undo_under(&std::env::current_dir()?) }?;
    report(&change)
}

/// An undo that is not whole counts as a failure.
fn report(Change { id, summary, left, .. }: &Change) -> Result<String, Failure> {
    match Left::are_harmless(left) {
        true => Ok(format!("Undid {id}: {summary}{}", Left::report(left))),
        false => Err(format!("Undid a part of {id}: {summary}{}", Left::report(left)).into()),
    }
}

/// A change that cannot be undone does not stop the earlier ones, each of which checks its own files.
pub fn undo_since(journal: &Journal, since: Duration, yes: bool) -> Result<String, Failure> {
    let (changes, here) = recent(journal, since)?;
    if changes.is_empty() {
        return Ok(format!("There is no change to undo under {} in that time.", here.display()));
    }
    confirm(&format!("This undoes {} changes:\n{}", changes.len(), rows(&changes)), yes)?;
    let failures: Vec<_> = changes
        .iter()
        .filter_map(|change| journal.undo(Some(&change.id)).map_err(Failure::from).and_then(|it| report(&it)).err())
        .map(|error| error.to_string())
        .collect();
    let done = format!("Undid {} of {} changes.", changes.len() - failures.len(), changes.len());
    if failures.is_empty() { Ok(done) } else { Err(format!("{done}\n{}", failures.join("\n")).into()) }
}

pub fn prune(journal: &Journal, older_than: Duration, yes: bool) -> Result<String, Failure> {
    let count = journal.changes()?.filter(|change| age(change) >= older_than).count();
    if count > 0 {
        confirm(&format!("This drops {count} changes, in all folders. They can then never be undone."), yes)?;
    }
    Ok(match journal.prune(older_than)? {
        (0, 0) => "There is no change to drop.".to_owned(),
        (count, bytes) => format!("Dropped {count} changes, which took {} MB.", bytes.div_ceil(1 << 20)),
    })
}

/// File names may hold escape codes, which must not reach the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .flat_map(|letter| {
            if letter.is_control() && !matches!(letter, '\n' | '\t') {
                letter.escape_default().collect()
            } else {
                vec![letter]
            }
        })
        .collect()
}
