//! The commands on the journal: `history`, `diff`, `undo` and `prune`.

use std::path::PathBuf;
use std::time::Duration;

use fs_server::{Change, Journal};

use crate::{Failure, printable};

/// Reads a span such as `90s`, `10m`, `2h` or `7d`.
pub fn span(text: &str) -> Result<Duration, String> {
    let (number, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let seconds = match unit.trim().to_lowercase().as_str() {
        "s" | "sec" => Some(1),
        "m" | "min" => Some(60),
        "h" => Some(3600),
        "d" => Some(86_400),
        _ => None,
    };
    let span = number.parse::<u64>().ok().zip(seconds).and_then(|(number, seconds)| number.checked_mul(seconds));
    span.map(Duration::from_secs).ok_or_else(|| "give a number and s, m, h or d, as in 10m".to_owned())
}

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
    Ok(format!("Undid {}: {}", change.id, change.summary))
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
        .filter_map(|change| journal.undo(Some(&change.id)).err())
        .map(|error| error.to_string())
        .collect();
    let done = format!("Undid {} of {} changes.", changes.len() - failures.len(), changes.len());
    if failures.is_empty() { Ok(done) } else { Err(format!("{done}\n{}", failures.join("\n")).into()) }
}

pub fn prune(journal: &Journal, older_than: Duration, yes: bool) -> Result<String, Failure> {
    let count = journal.changes()?.filter(|change| age(change) >= older_than).count();
    if count == 0 {
        return Ok("There is no change to drop.".to_owned());
    }
    confirm(&format!("This drops {count} changes, in all folders. They can then never be undone."), yes)?;
    let (count, bytes) = journal.prune(older_than)?;
    Ok(format!("Dropped {count} changes, which took {} MB.", bytes.div_ceil(1 << 20)))
}
