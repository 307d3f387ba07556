//! Changing a file's mode or times for confined code, inside its writable folders alone.
//!
//! Landlock does not guard these calls, and seccomp cannot see a path. So seccomp hands each to the supervisor, which
//! opens the file, looks where it is, and makes the change through that descriptor.
#![expect(unsafe_code, reason = "seccompiler has no notifications")]

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::seccomp::{always, filter};

/// Newer than the libc crate's tables, and numbered alike on every architecture.
const FCHMODAT2: c_long = 452;

fn calls() -> Vec<c_long> {
    let mut calls = vec![SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_fchown, SYS_fchownat, SYS_utimensat];
    #[cfg(target_arch = "x86_64")]
    calls.extend([SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat]);
    calls
}

/// Runs `spawn`, so that what it starts can change modes and times only in `folders`, which are real paths.
/// If another program holds the one listener that a process can have, as in some containers, they cannot be changed at all.
pub(super) fn start<T: Send>(
    folders: Vec<PathBuf>,
    spawn: impl FnOnce() -> std::io::Result<T> + Send,
) -> crate::Result<T> {
    let refusing = filter(always(calls()), EPERM)?;
    // A filter binds the thread that installs it, and what that starts.
    let start = move || -> crate::Result<_> {
        let mut handing = refusing.clone();
        for step in handing.iter_mut().filter(|step| step.k == SECCOMP_RET_ERRNO | EPERM as u32) {
            step.k = SECCOMP_RET_USER_NOTIF;
        }
        rustix::thread::set_no_new_privs(true).map_err(std::io::Error::from)?;
        let program = sock_fprog { len: handing.len() as u16, filter: handing.as_mut_ptr().cast() };
        // SAFETY: `program` points to instructions in the kernel's layout, which live for the call.
        let listener =
            unsafe { syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program) };
        if listener < 0 {
            seccompiler::apply_filter(&refusing)?;
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let listener = (listener >= 0).then(|| unsafe { OwnedFd::from_raw_fd(listener as c_int) });
        Ok((spawn()?, listener))
    };
    let started = std::thread::scope(|scope| scope.spawn(start).join());
    let (child, listener) = started.map_err(|_| std::io::Error::other("the program could not be started"))??;
    if let Some(listener) = listener {
        std::thread::spawn(move || serve(&listener, &folders));
    }
    Ok(child)
}

/// Ends when the last process that has the filter does.
fn serve(listener: &OwnedFd, folders: &[PathBuf]) {
    loop {
        let mut waiting = pollfd { fd: listener.as_raw_fd(), events: POLLIN, revents: 0 };
        // SAFETY: it is given one struct.
        if unsafe { poll(&mut waiting, 1, -1) } < 0 {
            continue;
        } else if waiting.revents & POLLIN == 0 && waiting.revents & POLLERR == 0 {
            return;
        }
        // SAFETY: the kernel wants this struct zeroed, and fills it in.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request is for a struct of this type.
        if unsafe { ioctl(listener.as_raw_fd(), SECCOMP_IOCTL_NOTIF_RECV, &mut call) } < 0 {
            match std::io::Error::last_os_error().raw_os_error() {
                // The caller was killed meanwhile.
                Some(ENOENT | EINTR) => std::thread::sleep(std::time::Duration::from_millis(1)),
                _ => return,
            }
            continue;
        }
        let error = Caller { process: call.pid, folders }.perform(call.data.nr.into(), call.data.args).err();
        let mut reply =
            seccomp_notif_resp { id: call.id, val: 0, error: error.map_or(0, |error| -error.raw_os_error()), flags: 0 };
        // SAFETY: the request is for a struct of this type.
        unsafe { ioctl(listener.as_raw_fd(), SECCOMP_IOCTL_NOTIF_SEND, &mut reply) };
    }
}

struct Caller<'a> {
    process: u32,
    folders: &'a [PathBuf],
}

fn path_of(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

impl Caller<'_> {
    fn perform(&self, call: c_long, [first, second, third, fourth, fifth, _]: [u64; 6]) -> Result<(), Errno> {
        #[cfg(target_arch = "x86_64")]
        let here = AT_FDCWD as u64;
        #[expect(non_upper_case_globals, reason = "libc names them so")]
        match call {
            SYS_fchmod => set_mode(&self.open(first, 0, 0)?, second),
            SYS_fchmodat => set_mode(&self.open(first, second, 0)?, third),
            FCHMODAT2 => set_mode(&self.open(first, second, fourth)?, third),
            SYS_fchown => keep_owner(&self.open(first, 0, 0)?, second, third),
            SYS_fchownat => keep_owner(&self.open(first, second, fifth)?, third, fourth),
            SYS_utimensat => self.set_times(&self.open(first, second, fourth)?, third),
            #[cfg(target_arch = "x86_64")]
            SYS_chmod => set_mode(&self.open(here, first, 0)?, second),
            #[cfg(target_arch = "x86_64")]
            SYS_chown => keep_owner(&self.open(here, first, 0)?, second, third),
            #[cfg(target_arch = "x86_64")]
            SYS_lchown => keep_owner(&self.open(here, first, AT_SYMLINK_NOFOLLOW as u64)?, second, third),
            _ => Err(Errno::PERM),
        }
    }

    /// As much of `buffer` as the caller has at `address`.
    fn read<'b>(&self, address: u64, buffer: &'b mut [u8]) -> Result<&'b [u8], Errno> {
        let memory = File::open(format!("/proc/{}/mem", self.process)).map_err(|_| Errno::PERM)?;
        let length = memory.read_at(buffer, address).map_err(|_| Errno::FAULT)?;
        Ok(&buffer[..length])
    }

    /// The file that the caller means by a descriptor and the address of a path, if it is the user's own and in one of the folders.
    fn open(&self, descriptor: u64, path: u64, flags: u64) -> Result<OwnedFd, Errno> {
        let mut buffer = [0; PATH_MAX as usize];
        let name = if path == 0 { &[][..] } else { self.read(path, &mut buffer)? };
        let name = Path::new(OsStr::from_bytes(name.split(|byte| *byte == 0).next().unwrap_or_default()));
        if path != 0 && name.as_os_str().is_empty() && flags & AT_EMPTY_PATH as u64 == 0 {
            return Err(Errno::NOENT);
        }
        let process = Path::new("/proc").join(self.process.to_string());
        let start = process.join(if descriptor as c_int == AT_FDCWD {
            "cwd".into()
        } else {
            format!("fd/{}", descriptor as c_int)
        });
        let mut how = OFlags::PATH | OFlags::CLOEXEC;
        let whole = if name.as_os_str().is_empty() {
            start
        } else {
            how.set(OFlags::NOFOLLOW, flags & AT_SYMLINK_NOFOLLOW as u64 != 0);
            name.strip_prefix("/proc/self").map_or_else(|_| start.join(name), |rest| process.join(rest))
        };
        let file = rustix::fs::open(whole, how, Mode::empty())?;
        let is_inside = std::fs::read_link(path_of(&file))
            .is_ok_and(|real| self.folders.iter().any(|folder| real.starts_with(folder)));
        let is_own = rustix::fs::fstat(&file)?.st_uid == rustix::process::geteuid().as_raw();
        if is_inside && is_own { Ok(file) } else { Err(Errno::PERM) }
    }

    /// `address` has two `timespec`s, or is null for the present.
    fn set_times(&self, file: &OwnedFd, address: u64) -> Result<(), Errno> {
        let mut numbers = [0, UTIME_NOW, 0, UTIME_NOW];
        if address != 0 {
            let mut buffer = [0; 32];
            let words: [[u8; 8]; 4] =
                self.read(address, &mut buffer)?.as_chunks().0.try_into().map_err(|_| Errno::FAULT)?;
            numbers = words.map(i64::from_ne_bytes);
        }
        let times = Timestamps {
            last_access: Timespec { tv_sec: numbers[0], tv_nsec: numbers[1] },
            last_modification: Timespec { tv_sec: numbers[2], tv_nsec: numbers[3] },
        };
        rustix::fs::utimensat(CWD, path_of(file), &times, AtFlags::empty())
    }
}

/// No program is made to run with its owner's rights.
fn set_mode(file: &OwnedFd, mode: u64) -> Result<(), Errno> {
    let mode = Mode::from_raw_mode(mode as u32);
    let is_folder = rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(file)?.st_mode).is_dir();
    if mode.intersects(Mode::SUID | Mode::SGID) && !is_folder {
        return Err(Errno::PERM);
    }
    rustix::fs::chmod(path_of(file), mode)
}

/// Succeeds only if the file has that owner already. -1 asks for no change.
fn keep_owner(file: &OwnedFd, user: u64, group: u64) -> Result<(), Errno> {
    let now = rustix::fs::fstat(file)?;
    let stays = |wanted: u64, current: u32| wanted as u32 == u32::MAX || wanted as u32 == current;
    if stays(user, now.st_uid) && stays(group, now.st_gid) { Ok(()) } else { Err(Errno::PERM) }
}
