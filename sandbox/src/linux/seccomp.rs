//! The system calls that a confined program may not make.

use std::collections::BTreeMap;
use std::io;

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::{Policy, Result};

/// Newer than the libc crate's tables, and numbered alike on every architecture.
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const OPEN_TREE_ATTR: c_long = 467;
const FILE_SETATTR: c_long = 469;
/// The user's keys, and the parts of the kernel that no namespace divides.
const NEVER: [c_long; 7] =
    [SYS_keyctl, SYS_add_key, SYS_request_key, SYS_io_uring_setup, SYS_bpf, SYS_perf_event_open, SYS_userfaultfd];
/// Memory that other programs have too, or that would outlive this one.
#[rustfmt::skip]
const SHARED_MEMORY: [c_long; 10] =
    [SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_semget, SYS_semctl, SYS_mq_open];

/// For each call, when it is refused. With no rule, it always is.
pub(super) type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

pub(super) fn always(calls: impl IntoIterator<Item = c_long>) -> Rules {
    calls.into_iter().map(|call| (call, Vec::new())).collect()
}

pub(super) fn filter(mut rules: Rules, errno: c_int) -> Result<BpfProgram> {
    if cfg!(target_arch = "x86_64") {
        // The x32 calls have the same numbers with one more bit.
        rules.extend(rules.clone().into_iter().map(|(call, rule)| (call | 0x4000_0000, rule)));
    }
    let refusal = SeccompAction::Errno(errno as u32);
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()?)
}

/// It only makes system calls, so it can follow a fork.
pub(super) fn apply(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

/// A rule that matches when the argument is none of `allowed`.
fn unless(argument: u8, allowed: &[c_int]) -> Result<Vec<SeccompRule>> {
    let differs =
        |value: &c_int| SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, *value as u64);
    Ok(vec![SeccompRule::new(allowed.iter().map(differs).collect::<std::result::Result<_, _>>()?)?])
}

/// What both kinds of sandbox refuse. `families` are those of the sockets that it may make.
fn common(policy: &Policy, families: &[c_int]) -> Result<Rules> {
    let mut rules = always(NEVER);
    rules.insert(SYS_socket, if families.is_empty() { Vec::new() } else { unless(0, families)? });
    if !families.contains(&AF_UNIX) {
        // A datagram socket of a pair could send to any address.
        let flags = [0, SOCK_CLOEXEC, SOCK_NONBLOCK, SOCK_CLOEXEC | SOCK_NONBLOCK];
        let kinds = [SOCK_STREAM, SOCK_SEQPACKET].map(|kind| flags.map(|flags| kind | flags));
        rules.insert(SYS_socketpair, unless(1, kinds.as_flattened())?);
    }
    if policy.is_metered {
        rules.extend(always(SHARED_MEMORY.into_iter().chain([SYS_memfd_create])));
        // Shared anonymous memory counts against neither the data limit nor, once unmapped, the resident size.
        let shared = (MAP_SHARED | MAP_ANONYMOUS) as u64;
        let is_shared = SeccompCondition::new(3, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(shared), shared)?;
        rules.insert(SYS_mmap, vec![SeccompRule::new(vec![is_shared])?]);
    }
    Ok(rules)
}

/// For bubblewrap and all that it starts.
pub(super) fn in_namespaces(policy: &Policy, has_unix_sockets: bool) -> Result<BpfProgram> {
    let families = [AF_INET, AF_INET6, AF_NETLINK, AF_UNIX];
    filter(common(policy, &families[..3 + usize::from(has_unix_sockets)])?, EPERM)
}

/// For a program that shares the machine's processes and sockets. With `has_signals`, Landlock keeps those to its own.
pub(super) fn beside_landlock(policy: &Policy, has_signals: bool) -> Result<[BpfProgram; 2]> {
    // A Unix socket could reach the user's session bus or Docker, so there is none even with the network.
    let mut rules = common(policy, if policy.network { &[AF_INET, AF_INET6] } else { &[] })?;
    rules.extend(always(SHARED_MEMORY));
    rules.extend(always([SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd]));
    rules.extend(always([SYS_setpriority, SYS_ioprio_set]));
    // These would give a view of a folder without what covers its files.
    rules.extend(always([SYS_unshare, SYS_setns, SYS_open_tree, OPEN_TREE_ATTR, SYS_mount_setattr]));
    rules.insert(SYS_prlimit64, unless(0, &[0])?);
    if !has_signals {
        let signals =
            [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_pidfd_send_signal];
        rules.extend(always(signals));
    }
    if policy.is_metered {
        rules.extend(always([SYS_setsid, SYS_setpgid]));
    }
    // Landlock does not guard a file's attributes. Programs that copy files pass over this error.
    let setting = [SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SETXATTRAT, FILE_SETATTR];
    let removing = [SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, REMOVEXATTRAT];
    Ok([filter(rules, EPERM)?, filter(always(setting.into_iter().chain(removing)), EOPNOTSUPP)?])
}
