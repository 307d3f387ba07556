//! The `.gitignore` rules in force in a folder.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::confinement::descend;
use crate::os::{self, Access};
use crate::text::Charset;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The rules of each folder, outermost first.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Vec<Arc<Gitignore>>);

impl Ignores {
    pub fn with_rules_of(&self, dir: &Dir, path: &Path) -> Self {
        let mut builder = GitignoreBuilder::new(path);
        let private = descend(dir, Path::new(".git/info")).ok().and_then(|info| read(&info, "exclude"));
        for text in [private, read(dir, ".gitignore")].into_iter().flatten() {
            for line in text.lines() {
                // Git passes over a line that is not a valid pattern, too.
                let _ = builder.add_line(None, line);
            }
        }
        // A repository inside another does not take the outer one's rules.
        let mut all = if dir.symlink_metadata(".git").is_ok() { Vec::new() } else { self.0.clone() };
        all.extend(builder.build().ok().filter(|rules| !rules.is_empty()).map(Arc::new));
        Self(all)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hide(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

fn read(dir: &Dir, name: &str) -> Option<String> {
    dir.symlink_metadata(name).ok().filter(|meta| meta.is_file())?;
    let mut bytes = Vec::new();
    os::open(dir, name.as_ref(), Access::Read).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let charset = Charset::detect(&bytes, true)?;
    Some(charset.decode(&bytes[charset.bom..]).into_owned())
}
