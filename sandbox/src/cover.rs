//! Keeping a program from some files in a folder that it may use.
//!
//! Landlock grants whole folders. So the program gets mounts of its own, in which an empty, unreadable file or folder
//! lies over each of these. That needs a user namespace, which some systems do not allow.
#![expect(unsafe_code, reason = "rustix has no safe form of these calls")]

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::mount::{MountPropagationFlags, mount_bind, mount_change};
use rustix::thread::UnshareFlags;

/// What is to lie over which paths.
pub struct Covers {
    /// Each cover, and the path that it lies over.
    mounts: Vec<(CString, CString)>,
    shared_memory: Option<CString>,
    /// The user and the group stay what they are.
    maps: [(&'static CStr, String); 3],
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Covers {
    /// The covers are made in `scratch`, an empty folder that the program cannot reach.
    pub fn new(paths: &[PathBuf], scratch: &Path) -> io::Result<Self> {
        let file = scratch.join("file");
        let folder = scratch.join("folder");
        std::fs::File::options().write(true).create_new(true).mode(0o0).open(&file)?;
        // With no right at all, it could not be cleared away.
        std::fs::DirBuilder::new().mode(0o500).create(&folder)?;
        let mount = |path: &PathBuf| Ok((c_path(if path.is_dir() { &folder } else { &file })?, c_path(path)?));
        let same = |id: u32| format!("{id} {id} 1");
        let maps = [
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", same(rustix::process::geteuid().as_raw())),
            (c"/proc/self/gid_map", same(rustix::process::getegid().as_raw())),
        ];
        Ok(Self { mounts: paths.iter().map(mount).collect::<io::Result<_>>()?, shared_memory: None, maps })
    }

    /// Also lays `folder` over /dev/shm, where Python's multiprocessing and others keep their locks.
    pub fn with_shared_memory(self, folder: &Path) -> io::Result<Self> {
        Ok(Self { shared_memory: Some(c_path(folder)?), ..self })
    }

    /// Whether this system allows them. `scratch` is as for [`Self::new`].
    pub fn are_possible(scratch: &Path) -> bool {
        let Ok(covers) = Self::new(&[scratch.join("file")], scratch) else { return false };
        let mut trial = Command::new("/bin/sh");
        // SAFETY: see `lay`.
        unsafe { trial.args(["-c", ":"]).pre_exec(move || covers.lay()) }.status().is_ok_and(|status| status.success())
    }

    /// For a process with one thread. It only makes system calls, so it can follow a fork.
    pub(crate) fn lay(&self) -> io::Result<()> {
        // SAFETY: the table of descriptors is not unshared.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        for (file, text) in &self.maps {
            rustix::io::write(
                rustix::fs::open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
                text.as_bytes(),
            )?;
        }
        mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        if let Some(folder) = &self.shared_memory {
            // Most programs do without it.
            let _ = mount_bind(folder.as_c_str(), c"/dev/shm");
        }
        for (cover, path) in &self.mounts {
            match mount_bind(cover.as_c_str(), path.as_c_str()) {
                // It has gone, or lies under another cover.
                Err(rustix::io::Errno::NOENT) => continue,
                outcome => outcome?,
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
