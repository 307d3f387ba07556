//! The path of this program that a client's config can rely on.

use std::fs;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::options::Failure;

/// npx, pnpm dlx, uvx and `pipx run` start a program from a cache that they may empty.
fn is_in_a_cache(program: &Path) -> bool {
    let of_node = program.iter().any(|folder| folder == "_npx" || folder == "dlx");
    let environment = program.ancestors().nth(2).filter(|folder| folder.join("pyvenv.cfg").exists());
    let mut above = environment.into_iter().flat_map(|environment| environment.ancestors().skip(1));
    of_node || above.any(|folder| folder.join("CACHEDIR.TAG").exists())
}

/// This program's own path, or that of a copy in the user's data folder.
pub fn lasting_path() -> Result<PathBuf, Failure> {
    let program = std::env::current_exe()?;
    if !is_in_a_cache(&program) {
        return Ok(program);
    }
    let folder = etcetera::base_strategy::Xdg::new()?.data_dir().join("fs-server").join("bin");
    let copy = folder.join("fs-server").with_extension(std::env::consts::EXE_EXTENSION);
    if fs::read(&copy).ok() != Some(fs::read(&program)?) {
        let replace = || {
            fs::create_dir_all(&folder)?;
            let part = tempfile::NamedTempFile::new_in(&folder)?.into_temp_path();
            fs::copy(&program, &part)?;
            part.persist(&copy).map_err(|error| error.error)
        };
        replace().map_err(|error| format!("cannot write {}: {error}. Quit the clients that run it", copy.display()))?;
    }
    Ok(copy)
}
