//! The Linux sandbox: Landlock for files, and seccomp for what Landlock does not cover.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use libc::*;
use rustix::process::{Resource, Rlimit, setrlimit};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::settings::Confinement;

const MAX_FILE_BYTES: u64 = 1 << 30;
/// Programs, libraries and public data. The rest of /etc and /proc can hold secrets.
const SYSTEM: [&str; 21] = [
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/fonts",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
    "/dev/random",
    "/dev/urandom",
];
/// Newer than the libc crate's tables, and numbered alike on every architecture.
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

/// Landlock's third version is the first that guards truncation.
fn required() -> Result<Ruleset> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_all(ABI::V3)).context("it needs Landlock, from Linux 6.2 on")
}

pub fn check() -> Result<()> {
    required()?.create()?;
    filter(BTreeMap::from([(SYS_ptrace, Vec::new())]), EPERM).map(drop)
}

pub fn filter(mut rules: BTreeMap<c_long, Vec<SeccompRule>>, errno: c_int) -> Result<BpfProgram> {
    if cfg!(target_arch = "x86_64") {
        // The x32 calls have the same numbers with one more bit.
        rules.extend(rules.clone().into_iter().map(|(call, rule)| (call | 0x4000_0000, rule)));
    }
    Ok(SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()?)
}

/// A rule that matches when the argument is none of `allowed`.
fn unless(argument: u8, allowed: &[c_int]) -> Result<Vec<SeccompRule>> {
    let differs =
        |value: &c_int| SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, *value as u64);
    Ok(vec![SeccompRule::new(allowed.iter().map(differs).collect::<Result<_, _>>()?)?])
}

pub fn enter(confinement: &Confinement) -> Result<()> {
    // The supervisor watches the sum; this makes one large allocation a MemoryError.
    for (resource, most) in
        [(Resource::Data, confinement.memory_bytes), (Resource::Fsize, MAX_FILE_BYTES), (Resource::Core, 0)]
    {
        let most = rustix::process::getrlimit(resource).maximum.unwrap_or(most).min(most);
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    if !confinement.sandboxed {
        return Ok(());
    }
    let scopes_signals =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok();
    let read = AccessFs::from_read(ABI::V3);
    let all = AccessFs::from_all(ABI::V3);
    let ruleset = required()?.set_compatibility(CompatLevel::BestEffort).scope(Scope::from_all(ABI::V6))?.create()?;
    let ruleset = ruleset
        .add_rules(path_beneath_rules(SYSTEM, read))?
        .add_rules(path_beneath_rules(&confinement.readable, read))?;
    ruleset
        .add_rules(path_beneath_rules([confinement.folder.as_path(), "/dev/null".as_ref()], all))?
        .restrict_self()?;
    let none = rustix::thread::CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        rustix::thread::CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;

    let mut denied = vec![
        // Staying in the process group is what lets the supervisor count and end everything.
        SYS_setsid,
        SYS_setpgid,
        SYS_unshare,
        SYS_setns,
        SYS_ptrace,
        SYS_process_vm_readv,
        SYS_process_vm_writev,
        SYS_pidfd_getfd,
        SYS_io_uring_setup,
        SYS_bpf,
        SYS_perf_event_open,
        SYS_userfaultfd,
        SYS_keyctl,
        SYS_add_key,
        SYS_request_key,
        // Memory that would not be counted, or would outlive the call.
        SYS_memfd_create,
        SYS_shmget,
        SYS_shmat,
        SYS_shmctl,
        SYS_msgget,
        SYS_msgsnd,
        SYS_msgrcv,
        SYS_msgctl,
        SYS_semget,
        SYS_semctl,
        SYS_mq_open,
        SYS_setpriority,
        SYS_ioprio_set,
    ];
    if !scopes_signals {
        denied.extend([
            SYS_kill,
            SYS_tkill,
            SYS_tgkill,
            SYS_rt_sigqueueinfo,
            SYS_rt_tgsigqueueinfo,
            SYS_pidfd_send_signal,
        ]);
    }
    let mut rules: BTreeMap<_, _> = denied.into_iter().map(|call| (call, Vec::new())).collect();
    // A Unix socket could reach the user's session bus or Docker, so there is none even with the network.
    rules.insert(SYS_socket, if confinement.network { unless(0, &[AF_INET, AF_INET6])? } else { Vec::new() });
    rules.insert(
        SYS_socketpair,
        unless(1, &[0, SOCK_CLOEXEC, SOCK_NONBLOCK, SOCK_CLOEXEC | SOCK_NONBLOCK].map(|flags| SOCK_STREAM | flags))?,
    );
    // Shared anonymous memory counts against neither the data limit nor, once unmapped, the resident size.
    let shared = (MAP_SHARED | MAP_ANONYMOUS) as u64;
    let is_shared = SeccompCondition::new(3, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(shared), shared)?;
    rules.insert(SYS_mmap, vec![SeccompRule::new(vec![is_shared])?]);
    rules.insert(SYS_prlimit64, unless(0, &[0])?);
    seccompiler::apply_filter(&filter(rules, EPERM)?)?;

    // Landlock does not guard a file's attributes. Programs that copy files pass over this error.
    let unsupported = [
        SYS_setxattr,
        SYS_lsetxattr,
        SYS_fsetxattr,
        SYS_removexattr,
        SYS_lremovexattr,
        SYS_fremovexattr,
        SETXATTRAT,
        REMOVEXATTRAT,
        FILE_SETATTR,
    ];
    Ok(seccompiler::apply_filter(&filter(unsupported.map(|call| (call, Vec::new())).into(), EOPNOTSUPP)?)?)
}
