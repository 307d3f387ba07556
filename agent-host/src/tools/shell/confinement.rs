//! What one command may reach in the sandbox.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use fs_server::watch::{Baseline, Repository};
use sandbox::{Policy, Sandbox, Scratch, StandIns};

use super::{credentials, git, toolchains};

/// How much a command may reach.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Sandbox,
    /// In the sandbox, with the folder's secrets.
    Secrets,
    Outside,
}

/// Tools such as Vite open `.env` as they start, and fail if they cannot. This is a comment in most such files.
const BLANK: &[u8] = b"# This file may hold secrets, so the sandbox shows this line in its place.\n";

/// Each is a mount, and bubblewrap takes under 3,000.
const MAX_STAND_INS: usize = 500;

pub(super) struct Confinement {
    pub policy: Policy,
    pub stand_ins: StandIns,
    /// What git fills a new repository from, if that must ignore some secrets.
    pub git_template: Option<PathBuf>,
}

/// What a confinement is worked out from.
pub(super) struct Situation<'a> {
    pub folder: &'a Path,
    /// What may be read outside the folder, besides programs.
    pub readable: &'a [PathBuf],
    /// The host's own files in the folder.
    pub private: &'a [PathBuf],
    pub has_network: bool,
    pub sandbox: &'a Sandbox,
    pub scratch: &'a Scratch,
    pub baseline: Option<&'a Baseline>,
    pub access: Access,
    pub variables: &'a [(OsString, OsString)],
}

impl Confinement {
    pub async fn new(situation: &Situation<'_>) -> io::Result<Self> {
        let Situation { folder, readable, private, has_network, scratch, baseline, access, .. } = *situation;
        let policy = Policy {
            folder: folder.to_owned(),
            readable: toolchains::programs().into_iter().chain(readable.iter().cloned()).collect(),
            caches: toolchains::caches(),
            replaced: toolchains::replaced(),
            closed: private.iter().cloned().chain(baseline.iter().flat_map(|it| it.hidden.clone())).collect(),
            network: has_network,
            ..Policy::default()
        };
        let mut this = Self { policy, stand_ins: StandIns::new(scratch)?, git_template: None };
        let repository = Repository::of(folder);
        this.add_repositories(repository.as_ref(), situation)?;
        let git = git::settings(folder, repository.is_some()).await;
        this.policy.readable.extend(git.named);
        for file in git.files.iter().cloned().chain(toolchains::settings()) {
            // git stops at settings that it cannot read.
            let is_readable = this.redact(&file, situation.sandbox)? || git.files.contains(&file);
            this.policy.readable.extend(is_readable.then_some(file));
        }
        if let Some(baseline) = baseline.filter(|_| access == Access::Sandbox) {
            this.cover_secrets(&baseline.secrets, situation).await?;
        }
        Ok(this)
    }

    /// Has a command read the settings at `path` without their passwords. Returns false if it would see one.
    fn redact(&mut self, path: &Path, sandbox: &Sandbox) -> io::Result<bool> {
        let Some(clean) = credentials::stand_in(path) else { return Ok(true) };
        if sandbox.has_stand_ins() {
            let (_, file) = self.stand_ins.add(path, &clean)?;
            self.policy.read_only.retain(|other| other != path);
            self.policy.stand_ins.push((path.to_owned(), file));
        }
        Ok(sandbox.has_stand_ins())
    }

    /// git can work from a subfolder, but nothing that it later runs with all rights can be changed.
    fn add_repositories(&mut self, repository: Option<&Repository>, situation: &Situation) -> io::Result<()> {
        let mut paths: Vec<_> = situation.baseline.iter().flat_map(|baseline| baseline.git.clone()).collect();
        if let Some(Repository { root, git_dir }) = repository {
            self.policy.readable.push(root.clone());
            self.policy.writable.extend(Some(git_dir.clone()).filter(|dir| !dir.starts_with(&self.policy.folder)));
            // Only what is there can be made read-only.
            let _ = std::fs::create_dir(git_dir.join("hooks"));
            let own = [git_dir.clone(), git_dir.join("hooks"), git_dir.join("config")];
            paths.extend(own.into_iter().filter(|path| !path.is_symlink()));
        }
        paths.sort_unstable();
        paths.dedup();
        let is_writable = |path: &PathBuf| {
            [&self.policy.folder].into_iter().chain(&self.policy.writable).any(|top| path.starts_with(top))
        };
        let is_git_dir = |path: &PathBuf| path.is_dir() && !fs_server::watch::is_git_code(path);
        let configs: Vec<_> = paths.iter().filter(|path| path.ends_with("config")).cloned().collect();
        (self.policy.pinned, self.policy.read_only) = paths.into_iter().filter(is_writable).partition(is_git_dir);
        for config in configs.iter().filter(|_| situation.access == Access::Sandbox) {
            self.redact(config, situation.sandbox)?;
        }
        Ok(())
    }

    /// A tracked file reads as git has it, which a command could ask git for anyway. Otherwise git would take its
    /// stand-in for a change, and commit that.
    async fn cover_secrets(&mut self, secrets: &[PathBuf], situation: &Situation<'_>) -> io::Result<()> {
        let Situation { sandbox, scratch, variables, .. } = *situation;
        let crowded = crowded_folders(secrets, &self.policy.folder);
        let secrets = secrets.iter().filter(|secret| !crowded.iter().any(|folder| secret.starts_with(folder)));
        self.policy.closed.extend(crowded.iter().cloned());
        let mut by_root = BTreeMap::<_, Vec<_>>::new();
        for secret in secrets.clone() {
            let root = secret.ancestors().find(|above| above.join(".git").exists());
            by_root.entry(root).or_default().push(secret);
        }
        let closed = self.policy.closed.iter().chain(secrets).cloned().collect();
        let while_asking = Policy { closed, network: false, ..self.policy.clone() };
        let git = git::Confined { sandbox, policy: &while_asking, scratch, variables };
        for (root, files) in by_root {
            let staged = match root {
                Some(root) => git.staged(root, &files).await,
                None => vec![None; files.len()],
            };
            let mut untracked = Vec::new();
            for (file, staged) in files.into_iter().zip(staged) {
                let has_size = |bytes: &&Vec<u8>| file.metadata().is_ok_and(|meta| meta.len() == bytes.len() as u64);
                if staged
                    .as_ref()
                    .filter(has_size)
                    .is_some_and(|bytes| std::fs::read(file).is_ok_and(|own| own == *bytes))
                {
                    continue;
                }
                untracked.extend(staged.is_none().then_some(file));
                let settings = file.ends_with(".npmrc").then(|| credentials::stand_in(file));
                let content = match (staged, settings) {
                    (_, Some(None)) => continue,
                    (Some(staged), _) => staged,
                    (None, clean) => clean.flatten().unwrap_or_else(|| BLANK.to_vec()),
                };
                let pair = self.stand_ins.add(file, &content)?;
                self.stand_ins.watch(&pair);
                self.policy.stand_ins.push(pair);
            }
            untracked.retain(|file| self.policy.stand_ins.iter().any(|(path, _)| path == *file));
            if let Some(repository) = root.and_then(Repository::of).filter(|_| sandbox.has_stand_ins()) {
                let exclude = repository.git_dir.join("info/exclude");
                if let Some(list) = git::with_ignored(&exclude, &repository.root, &untracked) {
                    self.policy.stand_ins.push(self.stand_ins.add(&exclude, &list)?);
                }
            } else if root.is_none() && !untracked.is_empty() {
                let template = git::template_ignoring(&untracked, scratch)?;
                self.policy.readable.push(template.clone());
                self.git_template = Some(template);
            }
        }
        Ok(())
    }
}

/// The folders to close as a whole, the fullest first, so that the other secrets can be covered one by one.
fn crowded_folders(secrets: &[PathBuf], top: &Path) -> Vec<PathBuf> {
    let mut counts = BTreeMap::<_, usize>::new();
    for folder in secrets.iter().filter_map(|secret| secret.parent()).filter(|folder| !top.starts_with(folder)) {
        *counts.entry(folder).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let mut mounts = secrets.len();
    let is_needed = |(_, count): &(&Path, usize)| {
        let were_too_many = mounts > MAX_STAND_INS;
        mounts -= count - 1;
        were_too_many
    };
    counts.into_iter().take_while(is_needed).map(|(folder, _)| folder.to_owned()).collect()
}
