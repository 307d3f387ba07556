//! Mounts of its own for a program under Landlock, which can grant only whole folders. They need a user namespace.
#![expect(unsafe_code, reason = "rustix has no safe form of these calls")]

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::mount::{MountPropagationFlags, mount_bind_recursive, mount_change};
use rustix::thread::UnshareFlags;

use super::guards::Bind;

pub(super) struct Mounts {
    /// Each source, the path that it lies over, and whether it is writable.
    binds: Vec<(CString, CString, bool)>,
    /// The user and the group stay what they are.
    maps: [(&'static CStr, String); 3],
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Mounts {
    pub fn new(binds: impl Iterator<Item = Bind>) -> io::Result<Self> {
        let bind = |bind: Bind| Ok((c_path(&bind.source)?, c_path(&bind.target)?, bind.is_writable));
        let same = |id: u32| format!("{id} {id} 1");
        let maps = [
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", same(rustix::process::geteuid().as_raw())),
            (c"/proc/self/gid_map", same(rustix::process::getegid().as_raw())),
        ];
        Ok(Self { binds: binds.map(bind).collect::<io::Result<_>>()?, maps })
    }

    /// For a process with one thread. It only makes system calls, so it can follow a fork.
    pub fn lay(&self) -> io::Result<()> {
        // SAFETY: the table of descriptors is not unshared.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        for (file, text) in &self.maps {
            rustix::io::write(
                rustix::fs::open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
                text.as_bytes(),
            )?;
        }
        mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        for (source, path, is_writable) in &self.binds {
            match mount_bind_recursive(source.as_c_str(), path.as_c_str()) {
                // It has gone.
                Err(rustix::io::Errno::NOENT) => continue,
                outcome => outcome?,
            }
            if *is_writable {
                continue;
            }
            let wanted =
                libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
            // SAFETY: the name and the struct live for the call.
            if unsafe {
                libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), 0, &wanted, size_of_val(&wanted))
            } < 0
            {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}
