//! Process groups and resource limits.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::Result;

use crate::settings::Confinement;

const MAX_FILE_BYTES: u64 = 1 << 30;

/// On Linux this still works after the binary has been replaced by an upgrade.
pub fn this_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

#[cfg_attr(not(unix), allow(unused_variables))]
pub fn lead_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// Makes the run's orphans this process's children, so that it can count them and wait for them to end.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// The threads and the resident bytes of all this process's descendants. Without /proc both are 0.
pub fn usage() -> (u64, u64) {
    let fields = |folder: &Path| {
        let stat = String::from_utf8_lossy(&std::fs::read(folder.join("stat")).ok()?).into_owned();
        Some(stat.rsplit_once(") ")?.1.split(' ').map(|field| field.parse().unwrap_or(0)).collect::<Vec<u64>>())
    };
    let mut children = HashMap::<u64, Vec<_>>::new();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(id) = entry.file_name().to_str().and_then(|name| name.parse::<u64>().ok()) else { continue };
        if let Some(own) = fields(&entry.path()).filter(|own| own.len() > 21) {
            children.entry(own[1]).or_default().push((id, entry.path(), own[17], own[21]));
        }
    }
    let (mut tasks, mut pages) = (0, 0);
    let mut pending = vec![u64::from(std::process::id())];
    while let Some(parent) = pending.pop() {
        for (id, folder, threads, resident) in children.remove(&parent).unwrap_or_default() {
            // Once a process's first thread has ended, only its other threads show its memory.
            let mut of_threads = folder.join("task").read_dir().into_iter().flatten().flatten();
            let of_a_thread =
                || of_threads.find_map(|task| fields(&task.path())?.get(21).copied().filter(|it| *it > 0));
            pages += Some(resident).filter(|pages| *pages > 0).or_else(of_a_thread).unwrap_or(0);
            tasks += threads;
            pending.push(id);
        }
    }
    #[cfg(target_os = "linux")]
    let page = rustix::param::page_size() as u64;
    #[cfg(not(target_os = "linux"))]
    let page = 0;
    (tasks, pages * page)
}

/// Kills the group that `child` leads, and returns the child's exit status.
#[cfg(unix)]
pub fn end_group(child: &mut Child) -> Result<i32> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};
    let group = Pid::from_child(child);
    let _ = kill_process_group(group, Signal::KILL);
    let status = child.wait()?;
    while waitpgid(group, WaitOptions::empty()).is_ok() {}
    Ok(status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1))
}

#[cfg(not(unix))]
pub fn end_group(child: &mut Child) -> Result<i32> {
    let _ = child.kill();
    Ok(child.wait()?.code().unwrap_or(-1))
}

/// The words that run the program which comes on stdin, on Linux with its limits.
pub fn python(confinement: &Confinement) -> Vec<OsString> {
    // The supervisor watches the sum. This makes one large allocation a MemoryError. A limit that is lower already stays.
    let (kilobytes, blocks) = (confinement.memory_bytes >> 10, MAX_FILE_BYTES / 512);
    let limits = format!("{{ ulimit -d {kilobytes}; ulimit -f {blocks}; ulimit -c 0; }} 2>/dev/null; exec \"$@\"");
    let shell = cfg!(target_os = "linux").then(|| ["/bin/sh", "-c", &limits, "sh"].map(OsString::from));
    let flags = ["-u", "-B", "-s", "-X", "utf8", "-"].map(OsString::from);
    shell.into_iter().flatten().chain([confinement.python.clone().into()]).chain(flags).collect()
}
