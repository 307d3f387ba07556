//! Landlock for files, and seccomp for what Landlock does not cover.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::{Error, Result};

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
const OPEN_TREE_ATTR: c_long = 467;
const FILE_SETATTR: c_long = 469;

/// Landlock's third version is the first that guards truncation.
fn required() -> Result<Ruleset> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_all(ABI::V3)).map_err(|_| Error::NoLandlock)
}

/// Fails if this machine has no sandbox.
pub fn check() -> Result<()> {
    required()?.create()?;
    filter(BTreeMap::from([(SYS_ptrace, Vec::new())]), EPERM).map(drop)
}

pub(crate) fn filter(mut rules: BTreeMap<c_long, Vec<SeccompRule>>, errno: c_int) -> Result<BpfProgram> {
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
    Ok(vec![SeccompRule::new(allowed.iter().map(differs).collect::<std::result::Result<_, _>>()?)?])
}

/// What a program may reach, besides the system's programs and libraries. A path that does not exist is passed over.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// What it may read and run.
    pub readable: Vec<PathBuf>,
    /// What it may change too.
    pub writable: Vec<PathBuf>,
    /// Whether it may use the network, loopback included.
    pub network: bool,
    /// Whether it must stay in its process group, and take only memory that can be counted.
    pub is_metered: bool,
}

/// A [`Policy`] in the kernel's form.
pub struct Prepared {
    ruleset: RulesetCreated,
    filters: [BpfProgram; 2],
}

impl Policy {
    /// Opens the paths, and compiles the filters.
    pub fn prepare(&self) -> Result<Prepared> {
        let read = AccessFs::from_read(ABI::V3);
        let all = AccessFs::from_all(ABI::V3);
        let ruleset =
            required()?.set_compatibility(CompatLevel::BestEffort).scope(Scope::from_all(ABI::V6))?.create()?;
        let ruleset = ruleset
            .add_rules(path_beneath_rules(SYSTEM, read))?
            .add_rules(path_beneath_rules(&self.readable, read))?
            .add_rules(path_beneath_rules(["/dev/null"], all))?
            .add_rules(path_beneath_rules(&self.writable, all))?;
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
        let unsupported = filter(unsupported.map(|call| (call, Vec::new())).into(), EOPNOTSUPP)?;
        Ok(Prepared { ruleset, filters: [filter(self.refused()?, EPERM)?, unsupported] })
    }

    fn refused(&self) -> Result<BTreeMap<c_long, Vec<SeccompRule>>> {
        let mut denied = vec![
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
            // These would give a view of a folder without what covers its files.
            SYS_open_tree,
            OPEN_TREE_ATTR,
            SYS_mount_setattr,
            // Memory that other programs have too, or that would outlive this one.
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
        if Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_err() {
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
        rules.insert(SYS_socket, if self.network { unless(0, &[AF_INET, AF_INET6])? } else { Vec::new() });
        // A datagram socket of a pair could send to any address.
        let flags = [0, SOCK_CLOEXEC, SOCK_NONBLOCK, SOCK_CLOEXEC | SOCK_NONBLOCK];
        let kinds = [SOCK_STREAM, SOCK_SEQPACKET].map(|kind| flags.map(|flags| kind | flags));
        rules.insert(SYS_socketpair, unless(1, kinds.as_flattened())?);
        rules.insert(SYS_prlimit64, unless(0, &[0])?);
        if self.is_metered {
            rules.extend([SYS_setsid, SYS_setpgid, SYS_memfd_create].map(|call| (call, Vec::new())));
            // Shared anonymous memory counts against neither the data limit nor, once unmapped, the resident size.
            let shared = (MAP_SHARED | MAP_ANONYMOUS) as u64;
            let is_shared = SeccompCondition::new(3, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(shared), shared)?;
            rules.insert(SYS_mmap, vec![SeccompRule::new(vec![is_shared])?]);
        }
        Ok(rules)
    }
}

impl Prepared {
    /// Confines this thread and all that it starts, for good. It only makes system calls, so it can follow a fork.
    pub fn enter(&self) -> io::Result<()> {
        self.ruleset.try_clone()?.restrict_self().map_err(|_| io::Error::last_os_error())?;
        let none = rustix::thread::CapabilitySet::empty();
        let sets = rustix::thread::CapabilitySets { effective: none, permitted: none, inheritable: none };
        rustix::thread::set_capabilities(None, sets)?;
        self.filters
            .iter()
            .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()))
    }
}
