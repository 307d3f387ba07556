//! What undo and a sandbox must know of git. It reads git's files, and never runs it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::git_index;
use super::node::{Node, Stored, Transition};
use crate::git_paths::{is_git_code, own_names, split};

const MAX_FILE_BYTES: u64 = 512 << 20;

/// The repository that a folder lies in.
#[derive(Debug, Clone, PartialEq)]
pub struct Repository {
    /// The top of its work tree.
    pub root: PathBuf,
    /// Its `.git`. For a linked worktree or a submodule, it is that of the main repository.
    pub git_dir: PathBuf,
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(|meta| meta.is_file() && meta.len() <= MAX_FILE_BYTES)?;
    std::fs::read(path).ok()
}

fn read_text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read(path)?).trim().to_owned())
}

impl Repository {
    /// `folder` is a real path. A repository of all the home folder does not count for a folder in it.
    pub fn of(folder: &Path) -> Option<Self> {
        let home = dunce::canonicalize(plumbing::home::expand("~")).unwrap_or_default();
        let mut above = folder.ancestors().take_while(|path| *path == folder || !home.starts_with(path));
        let (root, meta) = above.find_map(|root| Some((root, root.join(".git").symlink_metadata().ok()?)))?;
        let own = root.join(".git");
        if meta.is_dir() {
            return Some(Self { root: root.to_owned(), git_dir: own });
        }
        let named = dunce::canonicalize(root.join(read_text(&own)?.strip_prefix("gitdir:")?.trim())).ok()?;
        let (main, below) = split(&named)?;
        // A command can write such a file, so the repository that it names must know of this folder.
        let linked = read_text(&named.join("gitdir")).and_then(|back| dunce::canonicalize(named.join(back)).ok());
        let is_submodule = below.starts_with("modules") && main.parent().is_some_and(|top| root.starts_with(top));
        (is_submodule || linked == Some(own)).then(|| Self { root: root.to_owned(), git_dir: main.to_owned() })
    }
}

/// Tells which folders hold tracked files. Each index is read once, when it is first needed.
#[derive(Default)]
pub(super) struct Tracked(Mutex<HashMap<PathBuf, BTreeSet<Vec<u8>>>>);

impl Tracked {
    pub fn has_files_in(&self, folder: &Path) -> bool {
        let Some(root) = folder.ancestors().skip(1).find(|above| above.join(".git").exists()) else { return false };
        let folders = || {
            let own = root.join(".git");
            let named = read_text(&own).and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
            git_index::folders(&read(&named.unwrap_or(own).join("index"))?)
        };
        let names: Vec<_> = folder.strip_prefix(root).into_iter().flatten().map(OsStr::as_encoded_bytes).collect();
        self.0
            .lock()
            .entry(root.to_owned())
            .or_insert_with(|| folders().unwrap_or_default())
            .contains(&names.join(&b'/'))
    }
}

/// If `path` is a branch, the folders whose `HEAD` is on it: the `.git`, or those of its worktrees.
pub(super) fn checkouts_of(path: &Path) -> Vec<PathBuf> {
    let Some(dir) =
        path.ancestors().find(|above| above.ends_with("refs/heads")).and_then(|heads| heads.ancestors().nth(2))
    else {
        return Vec::new();
    };
    let linked = dir.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_on_it = |own: &PathBuf| {
        read_text(&own.join("HEAD"))
            .is_some_and(|head| head.strip_prefix("ref: ").is_some_and(|it| dir.join(it) == path))
    };
    linked.chain([dir.to_owned()]).filter(is_on_it).collect()
}

/// Whether a program has made git run something, by what it has left at `path`.
pub(crate) fn is_planted(path: &Path) -> bool {
    let runs_nothing = |line: &str| {
        let word = line.trim().split([' ', '=', ']']).next().unwrap_or_default().to_lowercase();
        let section = word.strip_prefix('[');
        section.is_none_or(|name| matches!(name, "branch" | "core" | "extensions" | "remote" | "submodule" | "user"))
            && !["command", "editor", "fsmonitor", "hook", "pack", "pager", "proxy"]
                .iter()
                .any(|key| word.contains(key))
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_git_code(path)
        && !path.is_dir()
        && match &*name {
            "config" | "config.worktree" => read_text(path).is_some_and(|text| !text.lines().all(runs_nothing)),
            "commondir" => read_text(path).is_none_or(|text| text != "../.."),
            _ => !name.ends_with(".sample"),
        }
}

/// Whether git only adds to what is at `path`, or rewrites it on the side. An undo can leave that as it is.
pub(super) fn is_bookkeeping(path: &Path) -> bool {
    let Some(names) = own_names(path).filter(|_| !path.ends_with("logs/refs/stash")) else { return false };
    let is_noise = |name: &String| {
        matches!(name.as_str(), "objects" | "lfs" | "logs" | "fetch_head" | "orig_head" | "commit_editmsg" | "gc.log")
            || name.starts_with("fsmonitor")
    };
    let is_remote = split(path).is_some_and(|(_, rest)| rest.starts_with("refs/remotes"));
    is_remote || names.iter().any(is_noise)
}

/// Later commits may rest on the objects that a program has added, so only what it has removed is to come back. A
/// repository that it has made or removed counts whole.
pub(super) fn leave_out_bookkeeping(transitions: &mut Vec<Transition>) {
    let is_whole = |transition: &&Transition| {
        dir_of_head(&transition.path).is_some() && (transition.before.is_none() || transition.after.is_none())
    };
    let whole: Vec<_> =
        transitions.iter().filter(is_whole).filter_map(|head| head.path.parent().map(Path::to_owned)).collect();
    transitions.retain(|Transition { path, before, after, .. }| {
        let can_come_back = after.is_none() && before.as_ref().is_some_and(Node::is_copied);
        !is_bookkeeping(path) || can_come_back || whole.iter().any(|dir| path.starts_with(dir))
    });
}

/// The folder of which `path` is the `HEAD`: a `.git`, or that of a worktree or a submodule in one.
pub(crate) fn dir_of_head(path: &Path) -> Option<&Path> {
    let is_head = path.ends_with("HEAD") && own_names(path)?.last()? == "head" && !is_bookkeeping(path);
    path.parent().filter(|_| is_head)
}

/// If `path` is an index, the hash of what it stages.
pub(super) fn staged(path: &Path) -> Option<String> {
    (path.ends_with("index") && own_names(path)?.last()? == "index").then(|| git_index::staged(&read(path)?))?
}

/// Where a repository stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    branch: Option<String>,
    commit: Option<String>,
    stash: Option<String>,
    staged: Option<String>,
    /// The tables of a repository that keeps its refs in those.
    tables: Option<String>,
}

impl State {
    pub fn of(dir: &Path) -> Option<Self> {
        let head = read_text(&dir.join("HEAD"))?;
        let common = dir.join(read_text(&dir.join("commondir")).unwrap_or_default());
        let is_id = |text: &String| text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let resolve = |name: &str| {
            let packed = || {
                let refs = read_text(&common.join("packed-refs"))?;
                refs.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
            };
            read_text(&common.join(name)).or_else(packed).filter(is_id)
        };
        let branch = head.strip_prefix("ref: refs/heads/").filter(|name| !name.contains(".."));
        Some(Self {
            commit: branch.map_or(Some(head.clone()).filter(is_id), |name| resolve(&format!("refs/heads/{name}"))),
            branch: branch.map(str::to_owned),
            stash: resolve("refs/stash"),
            staged: staged(&dir.join("index")),
            tables: read_text(&common.join("reftable/tables.list")),
        })
    }
}

/// How a repository has changed. It has no state before it is made, or after it is removed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Shift {
    pub dir: Stored,
    before: Option<State>,
    after: Option<State>,
}

impl Shift {
    /// `None` if it stands where it did.
    pub(super) fn new(dir: &Path, before: Option<State>) -> Option<Self> {
        let after = State::of(dir);
        (before != after).then(|| Self { dir: Stored(dir.to_owned()), before, after })
    }

    pub fn reversed(&self) -> Self {
        Self { dir: self.dir.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    /// Whether git has been used since, so that putting its files back would leave them at odds.
    pub(super) fn has_moved_on(&self) -> bool {
        let now = State::of(&self.dir.0);
        let place = |state: &Option<State>| state.clone().map(|state| State { staged: None, ..state });
        // What has been staged since can stay, unless it rests on a commit that is to go.
        let can_keep_index = self.before.is_some() && !self.moves_head();
        now != self.after
            && place(&now) != place(&self.before)
            && !(can_keep_index && place(&now) == place(&self.after))
    }

    /// Whether the work tree's files went with it to another commit.
    pub(super) fn moves_head(&self) -> bool {
        let head = |state: &State| (state.branch.clone(), state.commit.clone());
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(before, after)| head(before) != head(after))
    }

    /// The git commands that would take it back.
    pub(super) fn advice(&self) -> String {
        let (Some(before), Some(after)) = (&self.before, &self.after) else {
            return "The command made or removed this repository, which no git command takes back.".to_owned();
        };
        let is_plain = |name: &&String| name.chars().all(|letter| letter.is_alphanumeric() || "-_./+".contains(letter));
        let mut commands = Vec::new();
        match (before.branch.as_ref().filter(is_plain), &before.commit) {
            (Some(branch), _) if before.branch != after.branch => commands.push(format!("git switch {branch}")),
            (_, Some(commit)) if before.branch != after.branch => {
                commands.push(format!("git switch --detach {commit}"))
            }
            (_, Some(commit)) if before.commit != after.commit => commands.push(format!("git reset --soft {commit}")),
            _ => {}
        }
        let common = self.dir.0.join(read_text(&self.dir.0.join("commondir")).unwrap_or_default());
        let stashes = read_text(&common.join("logs/refs/stash")).unwrap_or_default();
        match &before.stash {
            old if *old == after.stash => {}
            Some(old) if !stashes.contains(old) => commands.push(format!("git stash store {old}")),
            _ => commands.push("git stash pop".to_owned()),
        }
        match commands.is_empty() {
            true => "`git reflog` shows the way back. From there, the undo can be tried again.".to_owned(),
            false => format!("To go back with git: `{}`. Then undo again for the files.", commands.join("`, then `")),
        }
    }
}
