//! A whole command line in `command`, as Cursor takes it.

use std::path::Path;

const SHELL_WORDS: [&str; 7] = ["&&", "||", "|", ";", ">", ">>", "<"];

/// The words of `line`, if it is a command line. `whole` is `line` with its variables filled in, which may be the path
/// of a program with spaces in it.
pub(super) fn split(line: &str, whole: &str, folder: &Path) -> Result<Option<Vec<String>>, String> {
    let exists = |path: &str| folder.join(plumbing::home::expand(path)).is_file() || which::which(path).is_ok();
    let first = whole.split_whitespace().next().unwrap_or_default();
    let is_path = first.contains(['/', '\\']) && !first.starts_with(['"', '\'']) && !exists(first);
    if !line.trim().contains(char::is_whitespace) || is_path || exists(whole) {
        return Ok(None);
    }
    // On Windows a backslash escapes nothing.
    let line = if cfg!(windows) { line.replace('\\', "\\\\") } else { line.to_owned() };
    let words = shlex::split(&line).ok_or("its `command` has a quote that is not closed")?;
    if words.iter().any(|word| SHELL_WORDS.contains(&word.as_str())) {
        return Err(
            "its `command` needs a shell; write \"command\": \"sh\", \"args\": [\"-c\", \"THE LINE\"]".to_owned()
        );
    }
    Ok(Some(words))
}
