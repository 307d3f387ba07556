//! The sandbox that needs no namespace: Landlock for files, and seccomp for what Landlock does not cover.
#![expect(unsafe_code, reason = "code that runs after a fork")]

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::guards::{self, Bind};
use super::mounts::Mounts;
use super::{attributes, seccomp};
use crate::policy::{SYSTEM, folder_in, set_temporary};
use crate::{Launch, Policy, Result, Scratch};

/// The rest of /proc shows other programs' command lines.
#[rustfmt::skip]
const SPECIAL: [&str; 9] = [
    "/proc/cpuinfo", "/proc/loadavg", "/proc/meminfo", "/proc/stat", "/proc/version", "/dev/random", "/dev/urandom", "/dev/zero",
    "/etc/resolv.conf",
];

/// The paths that together are `top` without those in `closed`.
fn without(top: &Path, closed: &[PathBuf]) -> Vec<PathBuf> {
    match closed.iter().filter(|path| path.starts_with(top)).min_by_key(|path| path.as_os_str().len()) {
        None => vec![top.to_owned()],
        Some(path) if path == top => Vec::new(),
        Some(_) => {
            let entries = top.read_dir().into_iter().flatten().flatten();
            let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            real.flat_map(|entry| without(&entry.path(), closed)).collect()
        }
    }
}

fn ruleset(policy: &Policy, writable: &[PathBuf]) -> Result<RulesetCreated> {
    let (read, all) = (AccessFs::from_read(ABI::V3), AccessFs::from_all(ABI::V3));
    // The third version is the first that guards truncation.
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
    let ruleset = ruleset.set_compatibility(CompatLevel::BestEffort).scope(Scope::from_all(ABI::V6))?.create()?;
    let private = guards::private_settings();
    let system = SYSTEM.iter().flat_map(|top| without(Path::new(top), &private));
    let stand_ins = policy.stand_ins.iter().map(|(_, stand_in)| stand_in.clone());
    let readable = system.chain(SPECIAL.map(PathBuf::from)).chain(policy.real_readable().map(|(_, real)| real));
    Ok(ruleset
        .add_rules(path_beneath_rules(readable.chain(stand_ins), read))?
        .add_rules(path_beneath_rules(["/dev/null"], all))?
        .add_rules(path_beneath_rules(writable, all))?)
}

/// A kernel without Landlock leaves this undone.
pub(crate) fn confine_self() -> Result<()> {
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(ABI::V5))?;
    let ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V4))?.scope(Scope::from_all(ABI::V6))?.create()?;
    let readable = path_beneath_rules(["/proc/self", "/usr/share"], AccessFs::from_read(ABI::V5));
    ruleset.add_rules(readable)?.restrict_self()?;
    Ok(())
}

pub(crate) fn spawn<T: Send>(
    policy: &Policy,
    scratch: &Scratch,
    has_mounts: bool,
    Launch { words, variables }: Launch,
    spawn: impl FnOnce(Command) -> io::Result<T> + Send,
) -> Result<T> {
    let [temporary, shared_memory] = [folder_in(scratch, "t")?, folder_in(scratch, "shm")?];
    let own = [temporary.clone(), shared_memory.clone()];
    let writable: Vec<_> =
        policy.all_writable().chain(&policy.caches).flat_map(std::fs::canonicalize).chain(own).collect();
    let ruleset = ruleset(policy, &writable)?;
    let has_signals = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok();
    let filters = seccomp::beside_landlock(policy, has_signals)?;
    // Python's multiprocessing and others keep their locks there.
    let for_locks = Bind { source: shared_memory, target: "/dev/shm".into(), is_writable: true };
    let mounts = has_mounts.then(|| Mounts::new(guards::binds(policy, &[], scratch)?.into_iter().chain([for_locks])));
    let mounts = mounts.transpose()?;
    let enter = move || {
        mounts.iter().try_for_each(Mounts::lay)?;
        ruleset.try_clone()?.restrict_self().map_err(|_| io::Error::last_os_error())?;
        let none = rustix::thread::CapabilitySet::empty();
        let sets = rustix::thread::CapabilitySets { effective: none, permitted: none, inheritable: none };
        rustix::thread::set_capabilities(None, sets)?;
        filters.iter().try_for_each(seccomp::apply)
    };
    let mut command = Command::new(words.first().ok_or(io::Error::from(io::ErrorKind::InvalidInput))?);
    set_temporary(command.args(&words[1..]).current_dir(&policy.folder).env_clear().envs(variables), &temporary);
    // SAFETY: it only makes system calls, with what was made before the fork.
    unsafe { command.pre_exec(enter) };
    attributes::start(writable, move || spawn(command))
}
