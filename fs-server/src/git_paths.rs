//! What a path in a repository's `.git` is.

use std::path::Path;

/// The `.git` at or above `path`, and the rest of the path.
pub(crate) fn split(path: &Path) -> Option<(&Path, &Path)> {
    let is_git = |name: &std::ffi::OsStr| name.eq_ignore_ascii_case(".git");
    let dir = path.ancestors().find(|above| above.file_name().is_some_and(is_git))?;
    Some((dir, path.strip_prefix(dir).ok()?))
}

/// The names from `.git` down to `path`, in lower case, up to any that a branch or a tag could have.
pub(crate) fn own_names(path: &Path) -> Option<Vec<String>> {
    let names = split(path)?.1.iter().map(|name| name.to_string_lossy().to_lowercase());
    Some(names.take_while(|name| name != "refs").collect())
}

/// Whether git runs what is at `path`, or what that names, with all of the user's rights: hooks and settings.
pub fn is_git_code(path: &Path) -> bool {
    let is_code = |name: &String| matches!(name.as_str(), "hooks" | "config" | "config.worktree" | "commondir");
    own_names(path).is_some_and(|names| names.iter().any(is_code))
}

/// Whether `path` is a `.git` itself. What is put there or into it can bring hooks along.
pub fn is_git_dir(path: &Path) -> bool {
    split(path).is_some_and(|(dir, _)| dir == path)
}
