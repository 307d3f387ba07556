//! From a caller's text to an argument that rclone can only read as a permitted path.

use std::path::{Component, Path, PathBuf, is_separator};

use anyhow::{Context, Result, bail, ensure};

const MAX_PATH_BYTES: usize = 4096;

pub struct Places(Vec<PathBuf>);

/// `path` with every link resolved. Its last parts need not exist.
fn real(path: &Path) -> Result<PathBuf> {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).context("the path does not exist")?;
    let resolved = dunce::canonicalize(existing).with_context(|| format!("cannot resolve {}", existing.display()))?;
    Ok(resolved.components().chain(path.strip_prefix(existing)?.components()).collect())
}

impl Places {
    pub fn new(folders: &[PathBuf]) -> Result<Self> {
        let real = |folder: &PathBuf| {
            dunce::canonicalize(plumbing::home::expand(folder))
                .ok()
                .filter(|path| path.is_dir())
                .with_context(|| format!("{} is not a folder", folder.display()))
        };
        Ok(Self(folders.iter().map(real).collect::<Result<_>>()?))
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|folder| folder.display().to_string()).collect()
    }

    /// An absolute local path, or a configured remote and a path in it. Neither can be a flag or define a remote.
    fn resolve(&self, given: &str, remotes: &[String]) -> Result<String> {
        ensure!(
            !given.is_empty() && given.len() <= MAX_PATH_BYTES && !given.contains(char::is_control),
            "A path must be one line of 1 to {MAX_PATH_BYTES} bytes."
        );
        ensure!(!given.starts_with('-'), "A path cannot start with `-`. Write ./{given} for a file of that name.");
        // rclone reads these full-width dots as plain ones.
        ensure!(
            !given.split(['/', '\\', ':']).any(|part| matches!(part, ".." | "．．")),
            "A path cannot contain `..`."
        );
        let is_drive = matches!(Path::new(given).components().next(), Some(Component::Prefix(_)));
        if let Some((name, path)) = given.split_once(':').filter(|(name, _)| !name.contains(is_separator) && !is_drive)
        {
            ensure!(
                remotes.iter().any(|remote| remote == name),
                "That is not a configured remote. The remotes are: {remotes:?}"
            );
            return Ok(format!("{name}:{path}"));
        }
        let path = real(
            &self.0.first().context("This server has no local folder.")?.join(plumbing::home::expand(Path::new(given))),
        )?;
        ensure!(
            self.0.iter().any(|folder| path.starts_with(folder)),
            "{given} is outside the allowed folders: {:?}",
            self.names()
        );
        let path = path.to_str().context("The path is not valid Unicode.")?;
        // rclone decodes these into other characters, and would then open another path than the one checked.
        let is_encoded = path.contains(|letter| matches!(letter, '\u{2400}'..='\u{2421}' | '‛' | '／'))
            || path.split(is_separator).any(|part| part == "．");
        ensure!(!is_encoded, "{given} has a character that rclone reads as another.");
        Ok(path.to_owned())
    }

    pub async fn pair(&self, source: &str, destination: &str, remotes: &[String]) -> Result<(String, String)> {
        let source = self.resolve(source, remotes)?;
        let destination = self.resolve(destination, remotes)?;
        let from = Path::new(&source);
        let to = Path::new(&destination);
        ensure!(!from.is_absolute() || from.exists(), "{source} does not exist.");
        ensure!(
            !destination.split(['/', '\\', ':']).any(|part| part.eq_ignore_ascii_case(crate::rclone::BACKUPS)),
            "A backup folder cannot be a destination."
        );
        let parts = |place: &str| -> Vec<_> {
            place
                .replacen(':', ":/", 1)
                .split(is_separator)
                .filter(|part| !matches!(*part, "" | "."))
                .map(str::to_owned)
                .collect()
        };
        let is_apart = from.is_absolute() != to.is_absolute()
            || parts(&source).iter().zip(&parts(&destination)).any(|(a, b)| a != b);
        ensure!(is_apart, "The source and the destination overlap.");
        if to.is_absolute() && to.exists() {
            ensure!(to.is_dir(), "{destination} is a file. The destination is the folder to copy into.");
            let top = to.to_owned();
            let allowed = self.0.clone();
            tokio::task::spawn_blocking(move || check_links(top, &allowed)).await??;
        }
        Ok((source, destination))
    }
}

/// rclone passes over links in a source, but writes through those in a destination.
fn check_links(top: PathBuf, allowed: &[PathBuf]) -> Result<()> {
    let mut pending = vec![top];
    let mut followed = std::collections::HashSet::new();
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            match (entry.file_type()?, entry.path()) {
                (kind, path) if kind.is_dir() => pending.push(path),
                (kind, path) if kind.is_symlink() => match dunce::canonicalize(&path) {
                    Ok(target) if allowed.iter().any(|folder| target.starts_with(folder)) => {
                        pending.extend(followed.insert(target.clone()).then_some(target))
                    }
                    _ => bail!(
                        "{} is a link that leads outside the allowed folders or nowhere, and a copy could write through it.",
                        path.display()
                    ),
                },
                _ => {}
            }
        }
    }
    Ok(())
}
