//! The command line of `bwrap`. Nothing is in the program's file system but what is named here.
#![expect(unsafe_code, reason = "code that runs after a fork")]

use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{CompatLevel, Compatible, Ruleset, RulesetAttr, Scope};

use super::{guards, seccomp};
use crate::policy::{SYSTEM, folder_in};
use crate::{Error, Launch, Policy, Result, Scratch};

/// These are often links that lead out of the system's folders.
const LINKED: [&str; 3] = ["/etc/resolv.conf", "/etc/localtime", "/run/current-system"];

/// bubblewrap takes 9,000, with the program's.
const MAX_WORDS: usize = 8900;

pub(crate) struct Bubblewrap<'a> {
    pub program: &'a Path,
    pub bars_nesting: bool,
    pub has_overlays: bool,
}

/// Each mount's place, and the words before that.
#[derive(Default)]
struct Mounts {
    all: Vec<(PathBuf, Vec<OsString>)>,
    /// The places that show what the user has there.
    shown: Vec<PathBuf>,
}

impl Mounts {
    fn add(&mut self, flag: &str, source: &Path, target: &Path) {
        self.all.push((target.to_owned(), vec![flag.into(), source.into()]));
    }

    fn is_shown(&self, path: &Path) -> bool {
        self.shown.iter().any(|top| path.starts_with(top))
    }

    fn show(&mut self, flag: &str, source: &Path, target: &Path) {
        self.add(flag, source, target);
        self.shown.push(target.to_owned());
    }
}

/// A folder in `scratch` that is the same each time for `path`.
fn private_folder(scratch: &Scratch, path: &Path, part: &str) -> std::io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    folder_in(scratch, format!("{part}-{:x}", hasher.finish()))
}

/// A file with these words, each ended by a NUL.
fn in_memory(words: &[OsString]) -> std::io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create("bwrap", rustix::fs::MemfdFlags::CLOEXEC)?);
    if words.iter().any(|word| word.as_encoded_bytes().contains(&0)) {
        return Err(std::io::ErrorKind::InvalidFilename.into());
    }
    file.write_all(&words.iter().flat_map(|word| [word.as_encoded_bytes(), b"\0"]).collect::<Vec<_>>().concat())?;
    file.rewind().map(|()| file)
}

impl Bubblewrap<'_> {
    fn mounts(&self, policy: &Policy, scratch: &Scratch) -> Result<Vec<(PathBuf, Vec<OsString>)>> {
        let mut mounts = Mounts::default();
        for (place, name) in [("/tmp", "t"), ("/var/tmp", "t"), ("/dev/shm", "shm")] {
            mounts.add("--bind", &folder_in(scratch, name)?, Path::new(place));
        }
        for path in SYSTEM.iter().map(Path::new).filter(|path| path.exists()) {
            match path.read_link() {
                Ok(target) => mounts.show("--symlink", &target, path),
                Err(_) => mounts.show("--ro-bind", path, path),
            }
        }
        policy.all_writable().for_each(|path| mounts.show("--bind", path, path));
        let is_own = |path: &&PathBuf| policy.all_writable().any(|top| path.starts_with(top));
        for path in policy.replaced.iter().filter(|path| !is_own(path) && !mounts.is_shown(path)).collect::<Vec<_>>() {
            mounts.add("--bind", &private_folder(scratch, path, "own")?, path);
        }
        let linked = LINKED.iter().map(Path::new).filter_map(|path| Some((path, path.canonicalize().ok()?)));
        let places = |(given, real): (&Path, PathBuf)| [(real.clone(), real.clone()), (given.to_owned(), real)];
        let mut readable: Vec<_> = linked.chain(policy.real_readable()).flat_map(places).collect();
        // Folders go before what is in them, which needs no mount then, and may be a link, which can take none.
        readable.sort_by_key(|(target, _)| target.iter().count());
        for (target, real) in readable {
            if !mounts.is_shown(&target) {
                mounts.show("--ro-bind", &real, &target);
            }
        }
        for cache in policy.caches.iter().filter(|path| !is_own(path)) {
            match cache.canonicalize() {
                Ok(real) if self.has_overlays && real.is_dir() => {
                    let [upper, work] =
                        [private_folder(scratch, cache, "upper")?, private_folder(scratch, cache, "work")?];
                    let words = ["--overlay-src".into(), real.into(), "--overlay".into(), upper.into(), work.into()];
                    mounts.all.push((cache.clone(), words.into()));
                }
                Ok(real) => mounts.add("--bind", &real, cache),
                Err(_) if mounts.is_shown(cache) => {}
                Err(_) => mounts.add("--bind", &private_folder(scratch, cache, "own")?, cache),
            }
        }
        for bind in guards::binds(policy, &guards::private_settings(), scratch)? {
            mounts.add(if bind.is_writable { "--bind" } else { "--ro-bind" }, &bind.source, &bind.target);
        }
        // A mount hides the earlier ones below it.
        mounts.all.sort_by_key(|(target, _)| target.iter().count());
        Ok(mounts.all)
    }

    fn options(&self, policy: &Policy, scratch: &Scratch) -> Result<Vec<OsString>> {
        let mut flags =
            vec!["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
        flags.extend(policy.network.then_some("--share-net"));
        // In a namespace of its own, a program could mount memory that nothing counts.
        flags.extend((policy.is_metered && self.bars_nesting).then_some("--disable-userns"));
        let mut options: Vec<OsString> = flags.into_iter().map(Into::into).collect();
        let mounts = self.mounts(policy, scratch)?;
        let (whole, parts) = mounts.split_at(mounts.partition_point(|(target, _)| target.parent().is_none()));
        let words = |mounts: &[(PathBuf, Vec<OsString>)]| {
            mounts.iter().flat_map(|(target, words)| words.iter().cloned().chain([target.into()])).collect::<Vec<_>>()
        };
        options.extend(words(whole).into_iter().chain(["--proc", "/proc", "--dev", "/dev"].map(Into::into)));
        options.extend(words(parts));
        // A write to any other place must fail, and not vanish in silence.
        for place in ["/dev"].into_iter().chain(whole.is_empty().then_some("/")) {
            options.extend(["--remount-ro", place].map(Into::into));
        }
        options.extend(["--chdir".into(), policy.folder.clone().into()]);
        if options.len() > MAX_WORDS { Err(Error::TooManyPaths) } else { Ok(options) }
    }

    pub fn command(&self, policy: &Policy, scratch: &Scratch, launch: Launch) -> Result<Command> {
        // On the command line they would fill the output of `ps` in the sandbox.
        let options = in_memory(&self.options(policy, scratch)?)?;
        let mut command = Command::new(self.program);
        command.args(["--args", &options.as_raw_fd().to_string(), "--"]).args(launch.words);
        command.current_dir(&policy.folder).env_clear().envs(launch.variables).env("TMPDIR", "/tmp");
        // With the machine's network come its abstract sockets, such as the X server's.
        let scope = || {
            Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .scope(Scope::AbstractUnixSocket)?
                .create()
        };
        let scope = policy.network.then(scope).and_then(|ruleset| ruleset.ok());
        let filter = seccomp::in_namespaces(policy, !policy.network || scope.is_some())?;
        let enter = move || {
            rustix::io::fcntl_setfd(&options, rustix::io::FdFlags::empty())?;
            if let Some(scope) = &scope {
                scope.try_clone()?.restrict_self().map_err(|_| std::io::Error::last_os_error())?;
            }
            seccomp::apply(&filter)
        };
        // SAFETY: it only makes system calls, with what was made before the fork.
        unsafe { command.pre_exec(enter) };
        Ok(command)
    }
}
