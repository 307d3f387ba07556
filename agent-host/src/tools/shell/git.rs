//! What git needs in order to work in the sandbox.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use plumbing::family::Family;
use plumbing::home::expand;
use sandbox::{Launch, Policy, Sandbox, Scratch};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const WAIT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// The keys whose values are paths that git reads.
const PATH_KEYS: [&str; 6] = [
    "core.excludesfile",
    "core.attributesfile",
    "core.hookspath",
    "commit.template",
    "init.templatedir",
    "blame.ignorerevsfile",
];

/// The files of the user's own git settings, and the paths that those name.
#[derive(Default)]
pub(super) struct Settings {
    pub files: Vec<PathBuf>,
    pub named: Vec<PathBuf>,
}

/// What a program prints for `input`.
async fn output(mut family: Family, input: Vec<u8>) -> Option<Vec<u8>> {
    let (stdin, stdout) = (family.stdin.take(), family.stdout.take()?);
    let mut printed = Vec::new();
    let write = async move { stdin?.write_all(&input).await.ok() };
    let mut stdout = stdout.take(MAX_OUTPUT_BYTES);
    let read = tokio::time::timeout(WAIT, futures::future::join(write, stdout.read_to_end(&mut printed))).await;
    family.end().await;
    read.ok()?.1.ok().map(|_| printed)
}

fn start(command: std::process::Command) -> std::io::Result<Family> {
    let mut command = tokio::process::Command::from(command);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    Family::spawn(command)
}

/// A repository's own settings do not count, since a command may have written them.
pub(super) async fn settings(folder: &Path, has_repository: bool) -> Settings {
    let mut settings = Settings::default();
    // Without its developer tools, a Mac answers any call of git with a dialog.
    let is_used = has_repository || ["~/.gitconfig", "~/.config/git"].iter().any(|path| expand(path).exists());
    let Some(git) = sandbox::find_program("git", folder).filter(|_| is_used) else { return settings };
    let mut command = std::process::Command::new(git);
    command.args(["config", "--list", "--show-scope", "--show-origin", "-z"]).current_dir(folder);
    let Ok(family) = start(command) else { return settings };
    let listed = String::from_utf8_lossy(&output(family, Vec::new()).await.unwrap_or_default()).into_owned();
    for [scope, origin, entry] in listed.split('\0').collect::<Vec<_>>().as_chunks().0 {
        let Some(file) = origin.strip_prefix("file:").filter(|_| matches!(*scope, "global" | "system")) else {
            continue;
        };
        if settings.files.iter().all(|other| other != Path::new(file)) {
            settings.files.push(file.into());
        }
        settings
            .named
            .extend(entry.split_once('\n').filter(|(key, _)| PATH_KEYS.contains(key)).map(|(_, path)| expand(path)));
    }
    settings
}

/// Takes the answer to one name off the front of what `git cat-file --batch` has printed.
fn next_blob<'a>(printed: &mut &'a [u8]) -> Option<&'a [u8]> {
    let header = printed.split_off(..=printed.iter().position(|byte| *byte == b'\n')?)?;
    let [_, kind, size] = std::str::from_utf8(header).ok()?.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let size: usize = size.parse().ok()?;
    let body = printed.split_off(..size.checked_add(1)?)?;
    (kind == "blob").then(|| &body[..size])
}

/// Runs git in the sandbox, since a repository's settings can make it start programs.
pub(super) struct Confined<'a> {
    pub sandbox: &'a Sandbox,
    pub policy: &'a Policy,
    pub scratch: &'a Scratch,
    pub variables: &'a [(OsString, OsString)],
}

impl Confined<'_> {
    /// For each of `files` in the work tree at `root`, what git has of it, if it is tracked.
    pub async fn staged(&self, root: &Path, files: &[&PathBuf]) -> Vec<Option<Vec<u8>>> {
        let name = |file: &&PathBuf| {
            let name = file.strip_prefix(root).unwrap_or(file).as_os_str().as_encoded_bytes();
            [&b":0:"[..], if name.contains(&b'\n') { &[] } else { name }, b"\n"].concat()
        };
        let words = ["git".as_ref(), "-C".as_ref(), root.as_os_str(), "cat-file".as_ref(), "--batch".as_ref()];
        let launch = Launch { words: words.map(OsString::from).into(), variables: self.variables.to_vec() };
        let runtime = tokio::runtime::Handle::current();
        let spawn = move |command| {
            let _entered = runtime.enter();
            start(command)
        };
        let printed = match self.sandbox.spawn(self.policy, self.scratch, launch, spawn) {
            Ok(family) => output(family, files.iter().flat_map(name).collect()).await.unwrap_or_default(),
            Err(_) => Vec::new(),
        };
        let mut rest = &printed[..];
        files.iter().map(|_| next_blob(&mut rest).map(<[u8]>::to_vec)).collect()
    }
}

/// The repository's list of ignored files with `files` added, so that no stand-in is committed or cleaned away.
pub(super) fn with_ignored(exclude: &Path, root: &Path, files: &[&PathBuf]) -> Option<Vec<u8>> {
    exclude.symlink_metadata().ok().filter(|meta| meta.is_file() && !files.is_empty())?;
    let mut list = std::fs::read(exclude).ok()?;
    for name in files.iter().filter_map(|file| file.strip_prefix(root).ok()) {
        list.extend(b"\n/".iter().copied().chain(pattern_for(name.as_os_str())));
    }
    Some(list)
}

/// A template for `git init` by which a new repository ignores files with these names.
pub(super) fn template_ignoring(files: &[&PathBuf], scratch: &Scratch) -> std::io::Result<PathBuf> {
    let template = scratch.path().join("git-template");
    std::fs::create_dir_all(template.join("info"))?;
    let mut list = b"# These may hold secrets.\n".to_vec();
    for name in files.iter().filter_map(|file| file.file_name()) {
        list.extend(b"**/".iter().copied().chain(pattern_for(name)).chain([b'\n']));
    }
    std::fs::write(template.join("info/exclude"), list).map(|()| template)
}

fn pattern_for(name: &std::ffi::OsStr) -> Vec<u8> {
    let escaped = |byte: &u8| match byte {
        b'\n' => vec![b'?'],
        b'*' | b'?' | b'[' | b'\\' | b' ' => vec![b'\\', *byte],
        _ => vec![*byte],
    };
    name.as_encoded_bytes().iter().flat_map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_answer_goes_with_its_name(blobs in prop::collection::vec(prop::option::of("[a \n0-9]{0,20}"), 0..6)) {
            let answer = |blob: &Option<String>| blob.as_ref().map_or(":0:a b missing\n".to_owned(), |text| format!("f0 blob {}\n{text}\n", text.len()));
            let printed: String = blobs.iter().map(answer).collect();
            let mut rest = printed.as_bytes();
            for blob in &blobs {
                prop_assert_eq!(next_blob(&mut rest), blob.as_ref().map(String::as_bytes));
            }
        }
    }
}
