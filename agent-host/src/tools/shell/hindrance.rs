//! Telling where the sandbox has got in a command's way, so that a model does not mend code that is sound.

use std::path::{Path, PathBuf};

use sandbox::{Policy, Sandbox};

use super::process::{Ending, Ran};
use crate::tools::watch::some_of;

/// What the C library and the usual runtimes print for each kind of error, in lower case.
const WRITE_ERRORS: &[&str] =
    &["read-only file system", "device or resource busy", "erofs", "ebusy", "cross-device link"];
const REFUSALS: &[&str] = &["permission denied", "operation not permitted", "eacces", "eperm", "accessdeniedexception"];
#[rustfmt::skip]
const NETWORK_ERRORS: &[&str] = &[
    "network is unreachable", "enetunreach", "name resolution", "could not resolve", "couldn't resolve", "eai_again", "enotfound",
    "unknownhost", "unknown host", "name or service not known", "nodename nor servname", "connection refused", "econnrefused",
    "failed to connect", "no such host", "dns error",
];
/// Only so many words of the output are tried as paths.
const MAX_PATHS: usize = 200;

/// A way in which the sandbox may have changed what came of a command.
#[derive(Debug, PartialEq)]
pub(crate) enum Hindrance {
    /// It read stand-ins for these, or was kept from them.
    Secrets(Vec<String>),
    /// It names these, which are there but which it cannot see.
    Unseen(Vec<String>),
    Write,
    Network,
    /// It was refused something, in a sandbox that has no sockets and shows no processes.
    Basic,
}

impl std::fmt::Display for Hindrance {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Secrets(paths) => {
                write!(out, "The sandbox kept the real content of {} from this command, since it may hold secrets.", some_of(paths))
            }
            Self::Unseen(paths) => write!(out, "The sandbox keeps commands from {}.", some_of(paths)),
            Self::Write => out.write_str(
                "The sandbox may be the cause: a command can write only in the folder and in $TMPDIR, and not to git's hooks and settings.",
            ),
            Self::Network => out.write_str(
                "The sandbox may be the cause: a command has no network, and reaches no server but those that it starts itself.",
            ),
            Self::Basic => out.write_str(
                "The sandbox may be the cause: bubblewrap does not work here, so a command has no sockets, no loopback and no /proc.",
            ),
        }
    }
}

/// The absolute paths in a command line or its output.
fn paths_in(text: &str) -> impl Iterator<Item = PathBuf> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`‘’()[]<>,;:=|&".contains(letter));
    let is_path = |word: &&str| word.len() > 2 && ["/", "~/", "../"].iter().any(|start| word.starts_with(start));
    words.filter(is_path).take(MAX_PATHS).map(|word| plumbing::home::expand(word.trim_end_matches('.')))
}

/// `read` are the secrets whose stand-ins the command has read.
pub(super) fn find(
    line: &str,
    ran: &Ran,
    policy: &Policy,
    sandbox: &Sandbox,
    mut read: Vec<PathBuf>,
) -> Vec<Hindrance> {
    let name = |path: &Path| path.strip_prefix(&policy.folder).unwrap_or(path).to_string_lossy().into_owned();
    let has_failed = !matches!(ran.ending, Ending::Exited(0) | Ending::Cancelled);
    let output = ran.output.to_lowercase();
    let says = |errors: &[&str]| has_failed && errors.iter().any(|error| output.contains(error));
    let is_named = |path: &&PathBuf| path.file_name().is_some_and(|name| ran.output.contains(&*name.to_string_lossy()));
    // git goes on after a write that fails, and ends with status 0.
    let is_unwritten = says(WRITE_ERRORS) || WRITE_ERRORS[..2].iter().any(|error| output.contains(error));
    let is_secret = |path: &&PathBuf| path.starts_with(&policy.folder) && !path.iter().any(|name| name == ".git");
    let refused: Vec<_> = policy.stand_ins.iter().map(|(path, _)| path).filter(is_secret).filter(is_named).collect();
    if is_unwritten || (!sandbox.has_stand_ins() && says(REFUSALS)) {
        read.extend(refused.iter().copied().cloned());
        read.sort_unstable();
        read.dedup();
    }
    let mut unseen: Vec<_> = paths_in(line).chain(paths_in(&ran.output)).filter(|_| has_failed).collect();
    unseen = unseen.iter().filter_map(|path| policy.folder.join(path).canonicalize().ok()).collect();
    unseen.retain(|path| !policy.shows(path) && !policy.folder.starts_with(path) && path != Path::new("/tmp"));
    unseen.extend(policy.closed.iter().filter(|_| says(REFUSALS)).filter(is_named).cloned());
    unseen.sort_unstable();
    unseen.dedup();
    let mut found = Vec::new();
    found.extend((!read.is_empty()).then(|| Hindrance::Secrets(read.iter().map(|path| name(path)).collect())));
    found.extend((!unseen.is_empty()).then(|| Hindrance::Unseen(unseen.iter().map(|path| name(path)).collect())));
    found.extend((!policy.network && says(NETWORK_ERRORS)).then_some(Hindrance::Network));
    let is_refused = found.is_empty() && says(REFUSALS);
    found.extend(((is_unwritten && refused.is_empty()) || is_refused).then_some(Hindrance::Write));
    found.extend((is_refused && matches!(sandbox, Sandbox::Landlock { .. })).then_some(Hindrance::Basic));
    found
}
