//! Paths that begin at the user's home folder.

use std::path::{Path, PathBuf};

/// `path` with a first part of `~` replaced by the home folder. `~name` and any later `~` stay as they are.
pub fn expand(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) if rest.as_os_str().is_empty() => home,
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_first_part_is_expanded() {
        let home = std::env::home_dir().unwrap();
        assert_eq!(expand("~").as_os_str(), home.as_os_str());
        assert_eq!(expand("~/a/~"), home.join("a/~"));
        for other in ["~ann/a", "old~/a", "./~/a", ""] {
            assert_eq!(expand(other).as_os_str(), other);
        }
    }
}
