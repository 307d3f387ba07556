//! Noting what a command or a tool without a journal does to the folder, so that it can be undone.

use fs_server::watch::{Recorded, Watcher, Watching};

use crate::error::{Error, Result};
use crate::event::Reporter;

const NAMED_FILES: usize = 3;

/// Runs a watcher's work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, fs_server::Error> + Send + 'static,
) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(|error| Error::Invalid(error.to_string()))??)
}

/// A clone of the agent's watcher, if it has one.
pub(crate) fn watcher(watcher: Option<&Watcher>) -> Result<Watcher> {
    watcher.cloned().ok_or_else(|| Error::Invalid("this agent has no folder with a journal".into()))
}

/// Waits for any other watched call to end, and notes how the folder is. The error says why a change to it could not
/// be undone.
pub(super) async fn start(own: Option<&Watcher>, reporter: &Reporter<'_>) -> Result<Watching> {
    let watcher = watcher(own)?;
    reporter.progress("noting how the folder is, once no other command runs in it");
    let cancel = reporter.cancel.clone();
    blocking(move || watcher.before(cancel)).await
}

/// Puts what `tool` has changed into the journal, and tells the user what they must know of that.
pub(super) async fn stop(watching: Watching, tool: &str, reporter: &Reporter<'_>) -> Option<Recorded> {
    let postponed = |error: &Error| {
        let later = "The next command, /undo or start tries again";
        reporter.notice(format!("what {tool} did to the folder is not on record yet. {later}. The cause: {error}"));
    };
    let recorded = blocking(move || watching.finish()).await.inspect_err(postponed).ok()?;
    if !recorded.lost.is_empty() {
        reporter.notice(format!("what {tool} did to {} cannot be undone", some_of(&recorded.lost)));
    }
    if !recorded.planted.is_empty() {
        let paths = some_of(&recorded.planted);
        reporter.notice(format!(
            "{tool} wrote {paths}, by which git can run programs with all of your rights. Read it before you use git"
        ));
    }
    Some(recorded)
}

/// A few of `paths`, and how many more there are.
pub(super) fn some_of(paths: &[String]) -> String {
    let named = paths.iter().take(NAMED_FILES).map(|path| format!("{path:?}")).collect::<Vec<_>>().join(", ");
    if paths.len() > NAMED_FILES { format!("{named} and {} more", paths.len() - NAMED_FILES) } else { named }
}

/// What the user must know before the call, if not all that it may do can be undone.
pub(super) fn caution(watching: &Result<Watching>) -> Option<String> {
    match watching.as_ref().map(|watching| &watching.baseline.uncopied) {
        Ok(uncopied) if uncopied.is_empty() => None,
        Ok(uncopied) => {
            Some(format!("A change to {} cannot be undone: too large to copy, or unreadable.", some_of(uncopied)))
        }
        Err(error) => Some(format!("What it does cannot be undone: {error}.")),
    }
}
