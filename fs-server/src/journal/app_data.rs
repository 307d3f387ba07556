//! The journal's earlier place on Windows.

use std::path::PathBuf;

use etcetera::BaseStrategy;

/// Moves a journal from `%LOCALAPPDATA%` to `folder`. Returns where it is, which is the old place while that is in use.
pub(super) fn move_to(folder: PathBuf) -> PathBuf {
    let old = etcetera::choose_base_strategy().map(|base| base.cache_dir().join("fs-server").join("journal"));
    let Some(old) = old.ok().filter(|old| old.is_dir() && !folder.exists()) else { return folder };
    let moved = std::fs::create_dir_all(folder.with_file_name("")).and_then(|()| std::fs::rename(&old, &folder));
    if moved.is_ok() || folder.exists() { folder } else { old }
}
